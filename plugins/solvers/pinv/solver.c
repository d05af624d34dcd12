#include "solvers/pinv/solver.h"

#include <math.h>

void sb_pinv_reserve(sb_pinv_solver *s)
{
    if (s->host_order != NULL)
        return;
    s->host_order = g_new(int32_t, s->n);
    s->order = sb_job_scratch(s->dense.job, s->n * sizeof(int32_t));
    s->q = sb_dense_scratch(&s->dense, s->m * s->n);
    s->y = sb_dense_scratch(&s->dense, s->n * s->n);
    sb_probes_prepare(&s->probes, &s->dense, s->m);
    s->orthogonaliser = sb_orthogonaliser_new(&s->dense, &s->probes, s->output, s->m);
}

void sb_pinv_begin(sb_pinv_solver *s)
{
    sb_pinv_reserve(s);
    s->norm = sb_probe_norm(&s->probes, sb_pinv_matrix(s), SB_QUICK_STEPS);
}

static sb_view oriented(const sb_pinv_solver *s, sb_buffer *buffer, size_t rows, size_t cols)
{
    return s->wide ? sb_transposed(sb_view_of(buffer, cols, rows)) : sb_view_of(buffer, rows, cols);
}

sb_view sb_pinv_matrix(sb_pinv_solver *s)
{
    if (s->exponent == 0)
        return oriented(s, s->input, s->m, s->n);
    if (!s->w_is_scaled_input)
        sb_scale(&s->dense, s->input, s->m * s->n, 1, -s->exponent, sb_pinv_borrow_w(s));
    s->w_is_scaled_input = true;
    return oriented(s, s->w, s->m, s->n);
}

sb_buffer *sb_pinv_borrow_w(sb_pinv_solver *s)
{
    if (s->w == NULL)
        s->w = sb_dense_scratch(&s->dense, s->m * s->n);
    s->w_is_scaled_input = false;
    return s->w;
}

sb_view sb_pinv_inverse(const sb_pinv_solver *s)
{
    return oriented(s, s->output, s->n, s->m);
}

static double norm_of_inverse(sb_pinv_solver *s, unsigned steps)
{
    return sb_probe_norm(&s->probes, sb_transposed(sb_pinv_inverse(s)), steps);
}

bool sb_pinv_certify(sb_pinv_solver *s, size_t rank, sb_pinv_test *test)
{
    sb_pinv_result *result = &s->result;
    result->rank = rank;
    result->residuals = sb_probe_residuals(&s->probes, sb_pinv_matrix(s), sb_pinv_inverse(s), rank);
    /* After p products, an estimate is low by a factor of about n^(1/2p) at worst. If the test
     * holds over that whole range, more steps could not change it. */
    result->condition = s->norm * norm_of_inverse(s, SB_QUICK_STEPS);
    const double doubt = 2 * pow((double)s->n, 1.0 / (2 * SB_QUICK_STEPS));
    if (test(s, &result->residuals, result->condition) &&
        test(s, &result->residuals, doubt * result->condition))
        return true;
    result->condition = sb_probe_norm(&s->probes, sb_pinv_matrix(s), SB_FULL_STEPS) *
                        norm_of_inverse(s, SB_FULL_STEPS);
    return test(s, &result->residuals, result->condition);
}
