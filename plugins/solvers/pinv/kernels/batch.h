/* The pseudoinverses of many small matrices, one to a lane.
 *
 * Operations on the columns of [A; I] turn it into [W; V], where W = A V has orthogonal columns.
 * Then X is the sum of v w^T / |w|^2 over the columns that are kept. Gram-Schmidt gets there first,
 * and is right if no kept singular value is near the cut, which the size of its X shows. If any
 * lane needs more, Jacobi rotations start again.
 *
 * The driver defines WIDE if memory holds the transposes of A and X, and the statuses SOLVED,
 * UNCLAIMED, NOT_FINITE and TOO_LARGE. */
#include "../prelude/moves.h"
#include "gram-schmidt.h"
#include "jacobi.h"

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

FUNCTION real squares_of_inverse(const columns *c, int used)
{
    real squares = REAL(0);
    FOR_BELOW(k, used, COLUMNS) squares += inner(c, k, k, ROWS, WEIGHT) * GET(k, WEIGHT);
    return squares;
}

/* From a workspace X is summed a patch at a time, so that each load serves several sums. */
enum { PATCH_ROWS = IN_REGISTERS ? 1 : 3, PATCH_COLUMNS = IN_REGISTERS ? 1 : 4 };
#define EACH_OF_PATCH(e) UNROLL for (int e = 0; e < PATCH_ROWS * PATCH_COLUMNS; e++)

/* Past the edge of X, a patch repeats the last entry. */
FUNCTION int within(int place, int length)
{
    return place < length ? place : length - 1;
}

/* Returns 0 in the lanes where the patch is finite, and NaN in the others. */
FUNCTION real write_patch(const columns *c, int used, int top, int left, real scale,
                          GLOBAL scalar *x, i64 count, mask valid)
{
#define X_ROW(e) within(top + e / PATCH_COLUMNS, COLUMNS)
#define X_COLUMN(e) within(left + e % PATCH_COLUMNS, ROWS)
    real sums[PATCH_ROWS * PATCH_COLUMNS], poison = REAL(0);
    EACH_OF_PATCH(e) sums[e] = REAL(0);
    FOR_BELOW(k, used, COLUMNS)
    EACH_OF_PATCH(e) sums[e] += GET(k, ROWS + X_ROW(e)) * GET(k, X_COLUMN(e));
    EACH_OF_PATCH(e)
    {
        const int j = X_ROW(e), i = X_COLUMN(e);
        const real entry = sums[e] * scale;
        poison += entry * LIT(0);
        GLOBAL scalar *to = x + (WIDE ? i * COLUMNS + j : j * ROWS + i) * count;
        /* The barrier that ends the launch also ends the streams. */
        if (LANES > 1 && count % LANES == 0)
            stream(to, entry);
        else
            store(to, entry, valid);
    }
    return poison;
}

/* Returns the lanes in which X is finite. */
FUNCTION mask write_inverse(columns *c, int used, real scale, GLOBAL scalar *x, i64 count,
                            mask valid)
{
    real poison = REAL(0);
    FOR_BELOW(k, used, COLUMNS) FOR(i, ROWS, WEIGHT) PUT(k, i, GET(k, i) * GET(k, WEIGHT));
    FOR(down, 0, (COLUMNS + PATCH_ROWS - 1) / PATCH_ROWS)
    FOR(across, 0, (ROWS + PATCH_COLUMNS - 1) / PATCH_COLUMNS)
    poison +=
        write_patch(c, used, down * PATCH_ROWS, across * PATCH_COLUMNS, scale, x, count, valid);
    return eq(poison, REAL(0));
}

FUNCTION void invert_matrices(columns *c, i64 item, i64 count, GLOBAL const scalar *a,
                              scalar cutoff, GLOBAL scalar *x, GLOBAL i32 *status, GLOBAL i32 *rank)
{
    const mask valid = first_lanes(count - item);
    const matrix_size size = read_matrix(c, a + item, count, valid);
    /* The two Frobenius norms bound the condition number. */
    const scalar limit = 2 * (cutoff > 8 * EPSILON ? cutoff : 8 * EPSILON);
    int used = gram_schmidt(c, size.squares, cutoff, valid);
    const mask clear = le(squares_of_inverse(c, used) * size.squares * (limit * limit), REAL(1));
    mask doubtful = mask_if(0);
    if (any_lane(valid & mask_not(clear))) {
        read_matrix(c, a + item, count, valid);
        doubtful = jacobi(c, size.squares, cutoff);
        used = COLUMNS;
    }
    integer kept = i_splat(0), outcome = i_where(doubtful, i_splat(UNCLAIMED), i_splat(SOLVED));
    FOR(j, 0, COLUMNS) kept = i_count(kept, gt(GET(j, WEIGHT), REAL(0)));
    const mask in_range = write_inverse(c, used, size.scale, x + item, count, valid);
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
    c.own = workspace + first_item() * (ON_HOST ? COLUMNS * COLUMN_WORDS : 1);
    c.step = workers;
    for (i64 item = first_item(); item < count; item += workers * LANES)
        invert_matrices(&c, item, count, a, cutoff, x, status, rank);
#endif
}
