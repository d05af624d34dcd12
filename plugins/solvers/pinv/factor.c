#include "solvers/pinv/factor.h"

/* The order up to which a block is a leaf, factored with no products, and the pivots that one
 * launch takes of it. Three tiles of a GPU's step fit the least shared memory that OpenCL allows.
 */
enum { CPU_LEAF = 64, GPU_LEAF = 256, GPU_STEP = 32 };

static size_t leaf_of(const sb_dense *dense)
{
    return dense->team == 1 ? CPU_LEAF : GPU_LEAF;
}

static size_t step_of(const sb_dense *dense)
{
    return dense->team == 1 ? CPU_LEAF : GPU_STEP;
}

void sb_factor_source(sb_dense *dense)
{
    sb_job_define(dense->job, "STEP", (int64_t)step_of(dense));
    sb_job_include(dense->job, "pinv/cholesky.h");
    sb_job_include(dense->job, "pinv/pivots.h");
}

typedef struct quarters {
    sb_view q11, q12, q21, q22;
} quarters;

/* Splits near the middle, so that every block but the last is aligned. */
static quarters quarter(sb_view a)
{
    const size_t k = sb_pieces(a.rows, SB_ALIGNED) / 2 * SB_ALIGNED, rest = a.rows - k;
    return (quarters){sb_block(a, 0, 0, k, k), sb_block(a, 0, k, k, rest),
                      sb_block(a, k, 0, rest, k), sb_block(a, k, k, rest, rest)};
}

typedef struct cholesky {
    sb_dense *dense;
    double relative, absolute;
} cholesky;

/* `at` is the place of the block's first pivot among them all. */
static void factor_leaf(const cholesky *c, sb_view g, sb_view u, sb_view y, size_t at)
{
    sb_dense *dense = c->dense;
    const size_t step = step_of(dense), across = sb_pieces(g.rows, step);
    for (size_t done = 0; done < across; done++) {
        /* Repeating the chain of pivots is free only on a multiprocessor that would be idle. */
        const size_t teams = MIN((across - done) * across, MAX(dense->job->traits->units, 1));
        SB_LAUNCH(dense->job, "cholesky_step", teams * dense->team, dense->team,
                  sb_arg_i32((int32_t)g.rows), sb_arg_i32((int32_t)(done * step)), SB_VIEW_ARGS(g),
                  SB_VIEW_ARGS(y), sb_arg_i32(u.buffer != NULL), SB_VIEW_ARGS(u),
                  sb_arg_buffer(dense->vector), sb_arg_size(at),
                  sb_arg_scalar(dense->job, c->relative), sb_arg_scalar(dense->job, c->absolute));
    }
}

static void factor_block(const cholesky *c, sb_view whole_g, sb_view whole_u, sb_view whole_y,
                         size_t at)
{
    sb_dense *dense = c->dense;
    if (whole_g.rows <= leaf_of(dense)) {
        factor_leaf(c, whole_g, whole_u, whole_y, at);
        return;
    }
    const quarters g = quarter(whole_g), u = quarter(whole_u), y = quarter(whole_y);
    /* The quarter of g below the diagonal is free. */
    const sb_view u12 = whole_u.buffer != NULL ? u.q12 : sb_transposed(g.q21);
    factor_block(c, g.q11, u.q11, y.q11, at);
    sb_product(dense, sb_transposed(sb_upper(y.q11)), g.q12, u12);
    sb_multiply(dense, -1, sb_transposed(u12), u12, 1, sb_upper(g.q22));
    factor_block(c, g.q22, u.q22, y.q22, at + g.q11.rows);
    sb_product(dense, u12, sb_upper(y.q22), g.q12);
    sb_multiply(dense, -1, sb_upper(y.q11), g.q12, 0, y.q12);
}

size_t sb_cholesky(sb_dense *dense, sb_view g, double relative, double absolute, const sb_view *u,
                   sb_view y)
{
    const sb_view no_factor = sb_view_of(NULL, g.rows, g.cols);
    sb_copy(dense, sb_diagonal(g), sb_view_of(dense->vector, 1, g.rows));
    sb_clear(dense, y.buffer, y.rows * y.cols);
    factor_block(&(cholesky){dense, relative, absolute}, g, u != NULL ? *u : no_factor, y, 0);
    return sb_trace_of(dense, y).positive;
}

/* With B = inv(T11), D = B T12 and S = inv(T22 - T21 D), the inverse is [B + D S D^T, -D S; ., S].
 * Symmetry saves two of Strassen's six products. */
void sb_block_inverse(sb_dense *dense, sb_view whole, sb_buffer *spare)
{
    if (whole.rows <= leaf_of(dense)) {
        const sb_view y = sb_upper(sb_view_of(spare, whole.rows, whole.rows));
        (void)sb_cholesky(dense, whole, 0, 0, NULL, y);
        sb_product(dense, y, sb_transposed(y), sb_upper(whole));
    } else {
        const quarters t = quarter(whole);
        const sb_view d = sb_transposed(t.q21);
        sb_block_inverse(dense, t.q11, spare);
        sb_product(dense, t.q11, t.q12, d);
        sb_multiply(dense, -1, sb_transposed(t.q12), d, 1, sb_upper(t.q22));
        sb_block_inverse(dense, t.q22, spare);
        sb_multiply(dense, -1, d, t.q22, 0, t.q12);
        sb_multiply(dense, -1, t.q12, sb_transposed(d), 1, sb_upper(t.q11));
    }
    sb_mirror(dense, whole, 0);
}

sb_pivoting sb_pivoting_new(sb_dense *dense, size_t order)
{
    const size_t step = step_of(dense);
    return (sb_pivoting){sb_dense_scratch(dense, step * order), sb_dense_scratch(dense, 2 * order),
                         sb_job_scratch(dense->job, step * sizeof(int32_t))};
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
    const size_t step = step_of(dense), n = h.rows;
    const bool on_gpu = dense->team > 1;
    if (on_gpu)
        sb_mirror(dense, h, 0);
    sb_copy(dense, sb_diagonal(h), sb_view_of(pivoting->remains, 1, n));
    size_t taken = 0;
    for (int32_t turn = 0;; turn = 1 - turn) {
        SB_LAUNCH(job, "pivot_round", on_gpu ? n : 1, dense->team, sb_arg_i32((int32_t)n),
                  sb_arg_i32(turn), sb_arg_buffer(h.buffer), sb_arg_buffer(pivoting->remains),
                  sb_arg_scalar(job, least), sb_arg_buffer(pivoting->panel),
                  sb_arg_buffer(pivoting->chosen));
        int32_t chosen[MAX(CPU_LEAF, GPU_STEP)];
        sb_job_read(job, pivoting->chosen, 0, step * sizeof *chosen, chosen);
        size_t found = 0;
        while (sb_job_ok(job) && found < step && chosen[found] >= 0)
            order[taken++] = chosen[found++];
        if (found == 0 || taken == n)
            break;
        const sb_view panel = sb_view_of(pivoting->panel, found, n);
        sb_multiply(dense, -1, sb_transposed(panel), panel, 1, on_gpu ? h : sb_upper(h));
    }
    append_the_rest(order, taken, h.rows);
    return taken;
}
