/* A fit's linear model at one point, and the step that minimises it.
 *
 * Each row of [J r] is added to a small triangle as soon as it is computed, so no array grows with
 * the number of readings. The quick way sums the products of the rows' entries: the normal
 * equations. That squares the condition number, so the careful way also rotates each row into a
 * factor, with no square roots (Gentleman, 1973).
 *
 * A factor is U' D U, with D on the diagonal and the unit triangle U above it. The driver defines
 * ROWS, VALUES and OFFSET; `share`, which fills the values after the inputs; and `linearise_row`.
 */
#include "search.h"

enum { WIDTH = N + 1, TRIANGLE = WIDTH * (WIDTH + 1) / 2 };

/* Entry (i, j) of a triangle, for i <= j. Column N is the residual's. */
#define AT(i, j) ((i)*WIDTH - (i) * ((i) + 1) / 2 + (j))

#if N <= 10
#define SHORT_LOOP UNROLL
#else
#define SHORT_LOOP NO_UNROLL
#endif
#define EACH_BETWEEN(k, first, end) SHORT_LOOP for (int k = (first); k < (end); k++)

/* On the CPU a call such as r_exp spills every register, so a block of rows is computed before any
 * is summed. */
enum { BLOCK = ON_CPU ? AT_MOST(ROWS, 32) : 1 };

#define TABLE_PARAMETERS GLOBAL const scalar *constants, GLOBAL const i32 *places
#define TABLE_ARGUMENTS constants, places

typedef struct {
    real sums[TRIANGLE];   /* [J r]' [J r] */
    real factor[TRIANGLE]; /* Of the same, in the careful way only. */
} linear_model;

/* Adds `weight` times the square of a row, which is 0 before column `first`, and is used up. */
OUTLINED void rotate_in(real *factor, real *row, int first, real weight)
{
    ROLLED for (int i = first; i < N; i++)
    {
        const real before = factor[AT(i, i)], after = before + weight * row[i] * row[i];
        const mask turns = gt(after, splat(SMALLEST_NORMAL));
        const real inverse = LIT(1) / where(turns, after, REAL(1));
        const real kept = where(turns, before * inverse, REAL(1));
        const real taken = where(turns, weight * row[i] * inverse, REAL(0));
        factor[AT(i, i)] = after;
        weight *= kept;
        for (int j = i + 1; j < WIDTH; j++) {
            const real entry = row[j];
            row[j] -= row[i] * factor[AT(i, j)];
            factor[AT(i, j)] = kept * factor[AT(i, j)] + taken * entry;
        }
    }
}

/* A model's offset has a column of ones, which needs neither loads nor products. */
FUNCTION real row_entry(const real *row, int k)
{
    return k == OFFSET ? REAL(1) : row[k];
}

FUNCTION void add_products(real *sums, const real *row)
{
    EACH_BETWEEN (i, 0, WIDTH)
        EACH_BETWEEN (j, i, WIDTH)
            sums[AT(i, j)] += row_entry(row, i) * row_entry(row, j);
}

FUNCTION void sum_quickly(TAPE tape, TABLE_PARAMETERS, const real *values, linear_model *model)
{
    NO_UNROLL for (int first = 0; first < ROWS; first += BLOCK)
    {
        real block[BLOCK * WIDTH];
        const int count = AT_MOST(BLOCK, ROWS - first);
        NO_UNROLL for (int at = 0; at < count; at++)
            linearise_row(tape, TABLE_ARGUMENTS, values, first + at, block + at * WIDTH);
        NO_UNROLL for (int at = 0; at < count; at++) add_products(model->sums, block + at * WIDTH);
    }
}

/* A derivative that is not finite counts as 0. That is its limit in (dose / x)^h at a dose of 0. */
FUNCTION void sum_carefully(TAPE tape, TABLE_PARAMETERS, const real *values, linear_model *model)
{
    for (int at = 0; at < TRIANGLE; at++)
        model->factor[at] = REAL(0);
    NO_UNROLL for (int at = 0; at < ROWS; at++)
    {
        real row[WIDTH];
        linearise_row(tape, TABLE_ARGUMENTS, values, at, row);
        EACH_UNKNOWN (k)
            row[k] = where(is_finite(row[k]), row[k], REAL(0));
        add_products(model->sums, row);
        rotate_in(model->factor, row, 0, REAL(1));
    }
}

/* The model at the x that `values` starts with. */
FUNCTION void linearise_fit(TAPE tape, TABLE_PARAMETERS, int careful, real *values,
                            linear_model *model)
{
    share(tape, values, values + INPUTS);
    EACH_BETWEEN (i, 0, WIDTH)
        EACH_BETWEEN (j, i, WIDTH)
            model->sums[AT(i, j)] = REAL(0);
    if (careful)
        sum_carefully(tape, TABLE_ARGUMENTS, values, model);
    else
        sum_quickly(tape, TABLE_ARGUMENTS, values, model);
}

/* Replaces the model in some lanes. A careful one is in memory, and a quick one in registers. */
FUNCTION void take_model(int careful, mask lanes, linear_model *model, const linear_model *from)
{
    if (careful) {
        ROLLED for (int at = 0; at < TRIANGLE; at++)
        {
            model->sums[at] = where(lanes, from->sums[at], model->sums[at]);
            model->factor[at] = where(lanes, from->factor[at], model->factor[at]);
        }
        return;
    }
    EACH_BETWEEN (i, 0, WIDTH)
        EACH_BETWEEN (j, i, WIDTH)
            model->sums[AT(i, j)] = where(lanes, from->sums[AT(i, j)], model->sums[AT(i, j)]);
}

/* Cholesky's method. An unknown with no positive pivot is held still. */
FUNCTION void factor_sums(const real *sums, const real *penalties, real *factor)
{
    EACH_BETWEEN (i, 0, N)
        EACH_BETWEEN (j, i, WIDTH)
            factor[AT(i, j)] = i == j ? sums[AT(i, j)] + penalties[i] : sums[AT(i, j)];
    EACH_BETWEEN (k, 0, N) {
        const real pivot = factor[AT(k, k)];
        const real inverse = where(gt(pivot, splat(SMALLEST_NORMAL)), LIT(1) / pivot, REAL(0));
        EACH_BETWEEN (i, k + 1, N) {
            const real ratio = factor[AT(k, i)] * inverse;
            EACH_BETWEEN (j, i, WIDTH)
                factor[AT(i, j)] -= ratio * factor[AT(k, j)];
            factor[AT(k, i)] = ratio;
        }
        factor[AT(k, N)] *= inverse;
    }
}

OUTLINED void add_penalties(const real *plain, const real *penalties, real *factor)
{
    ROLLED for (int at = 0; at < TRIANGLE; at++) factor[at] = plain[at];
    EACH_LINE (k) {
        real row[WIDTH];
        for (int j = 0; j < WIDTH; j++)
            row[j] = j == k ? REAL(1) : REAL(0);
        rotate_in(factor, row, k, penalties[k]);
    }
}

/* Factors the model, with penalties[k] times the square of step k added to its sum of squares. */
FUNCTION void factor_model(int careful, const linear_model *model, const real *penalties,
                           real *factor)
{
    if (careful)
        add_penalties(model->factor, penalties, factor);
    else
        factor_sums(model->sums, penalties, factor);
}

/* The part of the sum of squares that the columns of J explain. */
FUNCTION real explained_part(const real *factor)
{
    real sum = REAL(0);
    EACH_BETWEEN (k, 0, N)
        sum += factor[AT(k, k)] * factor[AT(k, N)] * factor[AT(k, N)];
    return sum;
}

/* The model is least at x - move. */
FUNCTION void back_substitute(const real *factor, real *move)
{
    EACH_BETWEEN (done, 0, N) {
        const int k = N - 1 - done;
        move[k] = factor[AT(k, N)];
        EACH_BETWEEN (later, 0, done)
            move[k] -= factor[AT(k, N - 1 - later)] * move[N - 1 - later];
    }
}

/* Whether each column of J stands clear of those before it. */
FUNCTION mask has_full_rank(int careful, const linear_model *model, const real *factor)
{
    const scalar least =
        careful ? BY_PRECISION(LIT(1e-22), LIT(1e-11)) : BY_PRECISION(LIT(1e-12), LIT(1e-5));
    mask full = mask_if(1);
    EACH_BETWEEN (k, 0, N)
        full = full & gt(factor[AT(k, k)], least * model->sums[AT(k, k)]);
    return full;
}
