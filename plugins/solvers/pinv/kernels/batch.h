/* The pseudoinverses of many small matrices, one to a lane.
 *
 * Operations on the columns of [A; I] turn it into [W; V], where W = A V has orthogonal columns.
 * Then X is the sum of v w^T / |w|^2 over the columns. Gram-Schmidt gets there in a fixed number of
 * steps, and is right if the rank is full, which the size of its X shows. If any lane needs more,
 * Jacobi rotations start again. Their V is orthogonal, so the lengths of W's columns are the
 * singular values, and those below the cut are dropped.
 *
 * The driver defines ROWS >= COLUMNS; WIDE if memory holds the transposes of A and X; the statuses
 * SOLVED, UNCLAIMED, NOT_FINITE and TOO_LARGE; ON_HOST; and IN_REGISTERS. Without that, a fixed
 * number of workers keep their columns in a workspace, interleaved on a GPU. */
#include "../prelude/moves.h"

enum { MOST_SWEEPS = 40 };

/* A column is w, then v, then its weight: 1 / |w|^2, or 0 if it is dropped. */
#define WEIGHT (ROWS + COLUMNS)

#if IN_REGISTERS
typedef struct {
    real at[COLUMNS][WEIGHT + 1];
} columns;
#define FOR(i, from, to) UNROLL for (int i = (from); i < (to); i++)
/* AMD's compiler keeps an array in registers only if every loop over it has a fixed length. */
#define FOR_BELOW(i, limit, most) FOR(i, 0, most) if (i < (limit))
#define GET(j, i) (c->at[j][i])
#define PUT(j, i, x) (c->at[j][i] = (x))
#else
typedef struct {
    GLOBAL scalar *own;
    i64 step;
} columns;
#define FOR(i, from, to) for (int i = (from); i < (to); i++)
#define FOR_BELOW(i, limit, most) FOR(i, 0, limit)
#define PLACE(j, i) (c->own + ((j) * (WEIGHT + 1) + (i)) * (ON_HOST ? LANES : c->step))
#define GET(j, i) load_all(PLACE(j, i))
#define PUT(j, i, x) store_all(PLACE(j, i), x)
#endif

/* Of entries from `from` to `to` of two columns. */
FUNCTION real inner(const columns *c, int j, int k, int from, int to)
{
    real even = REAL(0), odd = REAL(0);
    FOR_BELOW(pair, (to - from) / 2, ROWS / 2)
    {
        const int i = from + 2 * pair;
        even += GET(j, i) * GET(k, i);
        odd += GET(j, i + 1) * GET(k, i + 1);
    }
    return (to - from) % 2 ? even + GET(j, to - 1) * GET(k, to - 1) + odd : even + odd;
}

typedef struct {
    real scale;   /* The power of two by which A has been multiplied. */
    real squares; /* The sum of its entries' squares. */
    mask finite;  /* The other lanes hold zeros. */
} matrix_size;

FUNCTION matrix_size read_matrix(columns *c, GLOBAL const scalar *a, i64 count, mask valid)
{
    real largest = splat(SMALLEST_NORMAL), poison = REAL(0);
    FOR(j, 0, COLUMNS) FOR(i, 0, ROWS)
    {
        GLOBAL const scalar *from = a + (WIDE ? j * ROWS + i : i * COLUMNS + j) * count;
        const real x = load(from, valid);
        prefetch(from + 2 * LANES);
        PUT(j, i, x);
        largest = r_max(r_abs(x), largest);
        poison += x * LIT(0);
    }
    matrix_size size;
    largest = r_min(largest, splat(1 / SMALLEST_NORMAL));
    size.scale = LIT(1) / from_bits(to_bits(largest) & to_bits(REAL(INFINITY)));
    size.finite = eq(poison, REAL(0));
    size.squares = REAL(0);
    FOR(j, 0, COLUMNS)
    {
        FOR(i, 0, ROWS) PUT(j, i, where(size.finite, GET(j, i) * size.scale, REAL(0)));
        FOR(i, 0, COLUMNS) PUT(j, ROWS + i, splat(i == j ? LIT(1) : LIT(0)));
        size.squares += inner(c, j, j, 0, ROWS);
    }
    return size;
}

/* Twice, which leaves the columns orthogonal to rounding. Returns the sum of X's squares. */
FUNCTION real gram_schmidt(columns *c)
{
    real squares = REAL(0);
    FOR(j, 0, COLUMNS)
    {
        FOR(pass, 0, 2) FOR_BELOW(k, j, COLUMNS)
        {
            const real share = inner(c, j, k, 0, ROWS) * GET(k, WEIGHT);
            FOR_BELOW(i, ROWS + k + 1, WEIGHT) PUT(j, i, GET(j, i) - share * GET(k, i));
        }
        PUT(j, WEIGHT, LIT(1) / inner(c, j, j, 0, ROWS));
        squares += inner(c, j, j, ROWS, WEIGHT) * GET(j, WEIGHT);
    }
    return squares;
}

/* Makes two neighbours orthogonal and swaps them. Returns the lanes in which they were not. */
FUNCTION mask rotate_pair(columns *c, int j, real negligible)
{
    const int k = j + 1;
    const real first = inner(c, j, j, 0, ROWS), second = inner(c, k, k, 0, ROWS);
    const real both = inner(c, j, k, 0, ROWS);
    const scalar tolerance = EPSILON * LIBM(sqrt)(LIT(ROWS));
    const mask askew =
        gt(r_abs(both), tolerance * r_sqrt(first * second)) & gt(r_min(first, second), negligible);
    const real cotangent = (second - first) / (both + both); /* Of twice the angle. */
    const real size = LIT(1) / (r_abs(cotangent) + r_sqrt(cotangent * cotangent + LIT(1)));
    const real tangent = where(askew, r_copysign(size, cotangent), REAL(0));
    const real cosine = LIT(1) / r_sqrt(tangent * tangent + LIT(1)), sine = cosine * tangent;
    FOR(i, 0, WEIGHT)
    {
        const real x = GET(j, i), y = GET(k, i);
        PUT(k, i, cosine * x - sine * y);
        PUT(j, i, sine * x + cosine * y);
    }
    return askew;
}

/* Returns the lanes that did not converge. */
FUNCTION mask jacobi(columns *c, real squares, scalar cutoff)
{
    /* A column this short is both rounding and below the cut, and would only shrink for ever. */
    const scalar below_cut = cutoff / (2 * COLUMNS),
                 tiny = below_cut < EPSILON ? below_cut : EPSILON;
    const real negligible = tiny * tiny * squares;
    mask askew = mask_if(1);
    NO_UNROLL for (int sweep = 0; sweep < MOST_SWEEPS && any_lane(askew); sweep++)
    {
        askew = mask_if(0);
        /* With the swaps, every two columns meet as neighbours in COLUMNS rounds, even pairs and
         * odd ones by turns. So the loop's body is short, and its pairs are independent. */
        NO_UNROLL for (int round = 0; round < COLUMNS; round += 2)
        {
            FOR(pair, 0, COLUMNS / 2) askew |= rotate_pair(c, 2 * pair, negligible);
            FOR(pair, 0, (COLUMNS - 1) / 2) askew |= rotate_pair(c, 2 * pair + 1, negligible);
        }
    }
    real largest = REAL(0);
    FOR(j, 0, COLUMNS) largest = r_max(inner(c, j, j, 0, ROWS), largest);
    FOR(j, 0, COLUMNS)
    {
        const real square = inner(c, j, j, 0, ROWS);
        PUT(j, WEIGHT, where(gt(square, cutoff * cutoff * largest), LIT(1) / square, REAL(0)));
    }
    return askew;
}

/* Returns the lanes in which X is finite. */
FUNCTION mask write_inverse(columns *c, real scale, GLOBAL scalar *x, i64 count, mask valid)
{
    real poison = REAL(0);
    FOR(j, 0, COLUMNS)
    {
        FOR(k, 0, COLUMNS) PUT(k, ROWS + j, GET(k, ROWS + j) * GET(k, WEIGHT));
        FOR(i, 0, ROWS)
        {
            real sum = REAL(0);
            FOR(k, 0, COLUMNS) sum += GET(k, ROWS + j) * GET(k, i);
            sum *= scale;
            poison += sum * LIT(0);
            GLOBAL scalar *to = x + (WIDE ? i * COLUMNS + j : j * ROWS + i) * count;
            /* The barrier that ends the launch also ends the streams. */
            if (LANES > 1 && count % LANES == 0)
                stream(to, sum);
            else
                store(to, sum, valid);
        }
    }
    return eq(poison, REAL(0));
}

FUNCTION void invert_matrices(columns *c, i64 item, i64 count, GLOBAL const scalar *a,
                              scalar cutoff, GLOBAL scalar *x, GLOBAL i32 *status, GLOBAL i32 *rank)
{
    const mask valid = first_lanes(count - item);
    const matrix_size size = read_matrix(c, a + item, count, valid);
    /* The two Frobenius norms bound the condition number. */
    const scalar limit = 2 * (cutoff > 8 * EPSILON ? cutoff : 8 * EPSILON);
    const mask full = le(gram_schmidt(c) * size.squares * (limit * limit), REAL(1));
    mask doubtful = mask_if(0);
    if (any_lane(valid & mask_not(full))) {
        read_matrix(c, a + item, count, valid);
        doubtful = jacobi(c, size.squares, cutoff);
    }
    integer kept = i_splat(0), outcome = i_where(doubtful, i_splat(UNCLAIMED), i_splat(SOLVED));
    FOR(j, 0, COLUMNS) kept = i_count(kept, gt(GET(j, WEIGHT), REAL(0)));
    const mask in_range = write_inverse(c, size.scale, x + item, count, valid);
    outcome = i_where(in_range, outcome, i_splat(TOO_LARGE));
    i_store(status + item, i_where(size.finite, outcome, i_splat(NOT_FINITE)), valid);
    i_store(rank + item, kept, valid);
}

KERNEL(invert_batch, (i64 count, GLOBAL const scalar *RESTRICT a, scalar cutoff,
                      GLOBAL scalar *RESTRICT x, GLOBAL i32 *RESTRICT status,
                      GLOBAL i32 *RESTRICT rank, GLOBAL scalar *workspace, i64 workers))
{
    if (work_item() >= workers)
        return;
    columns c;
#if IN_REGISTERS
    invert_matrices(&c, first_item(), count, a, cutoff, x, status, rank);
#else
    c.own = workspace + first_item() * (ON_HOST ? COLUMNS * (WEIGHT + 1) : 1);
    c.step = workers;
    for (i64 item = first_item(); item < count; item += workers * LANES)
        invert_matrices(&c, item, count, a, cutoff, x, status, rank);
#endif
}
