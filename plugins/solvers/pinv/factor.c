#include "solvers/pinv/factor.h"

/* Pivots that are found between two updates of the whole matrix. */
enum { PANEL = 64 };
/* Up to this order, one team finds a panel sooner than a launch for each pivot would. */
enum { LARGEST_FOR_ONE_TEAM = 512 };

void sb_factor_source(sb_dense *dense)
{
    sb_job_define(dense->job, "PANEL", PANEL);
    sb_job_include(dense->job, "pinv/blocks.h");
}

typedef struct quarters {
    sb_view q11, q12, q21, q22;
} quarters;

/* Splits near the middle, where a leaf ends, so that every block but the last is aligned. */
static quarters quarter(const sb_dense *dense, sb_view a)
{
    const size_t leaves = (a.rows + dense->leaf - 1) / dense->leaf;
    const size_t k = leaves / 2 * dense->leaf, rest = a.rows - k;
    return (quarters){sb_block(a, 0, 0, k, k), sb_block(a, 0, k, k, rest),
                      sb_block(a, k, 0, rest, k), sb_block(a, k, k, rest, rest)};
}

typedef struct cholesky {
    sb_dense *dense;
    double relative, absolute;
    bool keep_factor;
} cholesky;

static void factor_block(const cholesky *c, sb_view whole_g, sb_view whole_y, size_t first)
{
    sb_dense *dense = c->dense;
    if (whole_g.rows <= dense->leaf) {
        SB_LAUNCH(dense->job, "cholesky_leaf", dense->team, dense->team,
                  sb_arg_i32((int32_t)whole_g.rows), SB_VIEW_ARGS(whole_g), SB_VIEW_ARGS(whole_y),
                  sb_arg_buffer(dense->vector), sb_arg_size(first),
                  sb_arg_scalar(dense->job, c->relative), sb_arg_scalar(dense->job, c->absolute));
        return;
    }
    /* The quarter of g below the diagonal is free, and holds U12, transposed. */
    const quarters g = quarter(dense, whole_g), y = quarter(dense, whole_y);
    const sb_view u12 = sb_transposed(g.q21);
    factor_block(c, g.q11, y.q11, first);
    sb_product(dense, sb_transposed(sb_upper(y.q11)), g.q12, u12);
    sb_multiply(dense, -1, sb_transposed(u12), u12, 1, sb_upper(g.q22));
    factor_block(c, g.q22, y.q22, first + g.q11.rows);
    sb_product(dense, u12, sb_upper(y.q22), g.q12);
    sb_multiply(dense, -1, sb_upper(y.q11), g.q12, 0, y.q12);
    if (c->keep_factor)
        sb_copy(dense, u12, g.q12);
}

size_t sb_cholesky(sb_dense *dense, sb_view g, double relative, double absolute, bool keep_factor,
                   sb_view y)
{
    sb_copy(dense, sb_diagonal(g), sb_view_of(dense->vector, 1, g.rows));
    sb_clear(dense, y.buffer, y.rows * y.cols);
    factor_block(&(cholesky){dense, relative, absolute, keep_factor}, g, y, 0);
    return sb_trace_of(dense, y).positive;
}

/* With B = inv(T11), D = B T12 and S = inv(T22 - T21 D), the inverse is [B + D S D^T, -D S; ., S].
 * Symmetry saves two of Strassen's six products. */
void sb_block_inverse(sb_dense *dense, sb_view whole)
{
    if (whole.rows <= dense->leaf) {
        SB_LAUNCH(dense->job, "inverse_leaf", dense->team, dense->team,
                  sb_arg_i32((int32_t)whole.rows), SB_VIEW_ARGS(whole));
        return;
    }
    const quarters t = quarter(dense, whole);
    const sb_view d = sb_transposed(t.q21);
    sb_block_inverse(dense, t.q11);
    sb_product(dense, t.q11, t.q12, d);
    sb_multiply(dense, -1, sb_transposed(t.q12), d, 1, sb_upper(t.q22));
    sb_block_inverse(dense, t.q22);
    sb_multiply(dense, -1, d, t.q22, 0, t.q12);
    sb_multiply(dense, -1, t.q12, sb_transposed(d), 1, sb_upper(t.q11));
    sb_mirror(dense, whole, 0);
}

sb_pivoting sb_pivoting_new(sb_dense *dense, size_t order)
{
    return (sb_pivoting){sb_dense_scratch(dense, PANEL * order), sb_dense_scratch(dense, 2 * order),
                         sb_job_scratch(dense->job, PANEL * sizeof(int32_t))};
}

static void append_the_rest(int32_t *order, size_t taken, size_t n)
{
    g_autofree bool *is_taken = g_new0(bool, n);
    for (size_t i = 0; i < taken; i++)
        is_taken[order[i]] = true;
    for (size_t column = 0; column < n; column++)
        if (!is_taken[column])
            order[taken++] = (int32_t)column;
}

size_t sb_choose_pivots(sb_dense *dense, const sb_pivoting *pivoting, sb_view h, double least,
                        int32_t *order)
{
    sb_job *job = dense->job;
    const sb_view panel = sb_view_of(pivoting->panel, PANEL, h.rows);
    sb_copy(dense, sb_diagonal(h), sb_view_of(pivoting->remains, 1, h.rows));
    const bool spread = dense->team > 1 && h.rows > LARGEST_FOR_ONE_TEAM;
    const int32_t steps = spread ? 1 : PANEL;
    size_t taken = 0;
    for (;;) {
        for (int32_t first = 0; first < PANEL; first += steps)
            SB_LAUNCH(job, "pivot_panel", spread ? h.rows : dense->team, dense->team,
                      sb_arg_i32((int32_t)h.rows), sb_arg_i32(first), sb_arg_i32(steps),
                      sb_arg_buffer(h.buffer), sb_arg_buffer(pivoting->remains),
                      sb_arg_scalar(job, least), sb_arg_buffer(pivoting->panel),
                      sb_arg_buffer(pivoting->chosen));
        int32_t chosen[PANEL];
        sb_job_read(job, pivoting->chosen, 0, sizeof chosen, chosen);
        size_t found = 0;
        while (sb_job_ok(job) && found < PANEL && chosen[found] >= 0)
            order[taken++] = chosen[found++];
        if (found < PANEL || taken == h.rows)
            break;
        sb_multiply(dense, -1, sb_transposed(panel), panel, 1, sb_upper(h));
    }
    append_the_rest(order, taken, h.rows);
    return taken;
}
