/* The pseudoinverse on the built-in backends: the steps before and after either method. */
#include "solvers/pinv/solver.h"

#include <math.h>

/* Scaling by a power of two changes no digit, so within this range it is left out. */
enum { HARMLESS_EXPONENT = 10 };
/* A run is hundreds of short steps, so a thread needs about a millisecond of work to pay for their
 * barriers. The certificate costs as much as PROBING_WORK more columns. */
enum { WORK_PER_THREAD = 1 << 24, PROBING_WORK = 100 };

#define BOTH (SB_F64 | SB_F32)
#define ROBUST_SUMMARY "CholeskyQR, pivoted if need be, and an SVD if that fails its certificate"
#define PAPER_SUMMARY "generalized Cholesky and Strassen's block inversion (Stanojević et al.)"

static const sb_driver_method methods[] = {
    {SB_KIND_CPU, SB_KIND_CPU, {NULL, "robust", BOTH, 0, "+batch", ROBUST_SUMMARY}},
    {SB_KIND_GPU, SB_KIND_GPU, {NULL, "robust", BOTH, 0, "gemm,+batch", ROBUST_SUMMARY}},
    {SB_KIND_CPU, 0, {NULL, "paper", BOTH, SB_METHOD_LOOSE, NULL, PAPER_SUMMARY}},
    {SB_KIND_GPU, 0, {NULL, "paper", BOTH, SB_METHOD_LOOSE, "gemm", PAPER_SUMMARY}},
};

static bool by_paper(const sb_job *job)
{
    return strcmp(job->spec->method, "paper") == 0;
}

static void write_source(sb_job *job)
{
    sb_pinv_solver *s = job->state;
    if (sb_pinv_batch_source(&s->batch, job))
        return;
    const sb_array *a = sb_case_input(job->spec, "a");
    s->wide = a->rows < a->cols;
    s->m = MAX(a->rows, a->cols);
    s->n = MIN(a->rows, a->cols);
    const double work = (double)s->m * (double)s->n * (double)(s->n + PROBING_WORK);
    job->threads = (unsigned)fmax(1, fmin(job->threads, work / WORK_PER_THREAD));
    sb_dense_source(&s->dense, job);
    sb_factor_source(&s->dense);
    s->cutoff = sb_case_setting(job->spec, "cutoff", (double)s->m * s->dense.epsilon);
    if (!by_paper(job))
        sb_skinny_source(&s->skinny, &s->dense, s->m, s->n, s->wide, s->cutoff);
}

static void create(sb_job *job)
{
    sb_pinv_solver *s = job->state;
    if (s->batch.count == 0)
        sb_dense_create(&s->dense, s->n);
}

static void prepare(sb_job *job)
{
    sb_pinv_solver *s = job->state;
    if (s->batch.count > 0) {
        sb_pinv_batch_prepare(&s->batch, job);
        return;
    }
    s->input = sb_job_input(job, "a");
    s->output = sb_job_output(job, "x");
    s->status = sb_job_output(job, "status");
    if (s->n == 0)
        return;
    sb_dense_prepare(&s->dense, s->m * s->n);
    if (s->skinny.dense != NULL)
        sb_skinny_prepare(&s->skinny);
    else
        sb_pinv_reserve(s);
}

static void invert(sb_pinv_solver *s, void (*method)(sb_pinv_solver *))
{
    const size_t entries = s->m * s->n;
    const double largest = entries > 0 ? sb_largest(&s->dense, s->input, entries) : 0;
    s->result = (sb_pinv_result){.status = isfinite(largest) ? SB_PINV_SOLVED : SB_PINV_NOT_FINITE};
    if (largest == 0 || !isfinite(largest)) {
        sb_clear(&s->dense, s->output, entries);
        return;
    }
    (void)frexp(largest, &s->exponent);
    if (abs(s->exponent) <= HARMLESS_EXPONENT)
        s->exponent = 0;
    s->w_is_scaled_input = false;
    method(s);
    if (s->exponent == 0)
        return;
    sb_scale(&s->dense, s->output, entries, 1, -s->exponent, s->output);
    if (s->result.status != SB_PINV_REJECTED && isinf(sb_largest(&s->dense, s->output, entries)))
        s->result.status = SB_PINV_OVERFLOW;
}

static void run(sb_job *job)
{
    sb_pinv_solver *s = job->state;
    if (s->batch.count > 0) {
        sb_pinv_batch_run(&s->batch, job);
        return;
    }
    const bool on_cpu = job->traits->kind == SB_KIND_CPU;
    const int usual_threads = on_cpu ? sb_blas_use_threads((int)job->threads) : 0;
    invert(s, by_paper(job) ? sb_pinv_paper : sb_pinv_robust);
    if (on_cpu)
        sb_blas_use_threads(usual_threads);
    const int32_t status = (int32_t)s->result.status;
    sb_job_write(job, s->status, 0, sizeof status, &status);
}

static void report_metrics(sb_job *job)
{
    const sb_pinv_solver *s = job->state;
    const sb_pinv_result *result = &s->result;
    const sb_residuals *r = &result->residuals;
    size_t bytes = s->svd ? sb_svd_bytes(s->svd) + s->output->bytes : 0;
    for (guint i = 0; i < job->buffers->len; i++)
        bytes += ((const sb_buffer *)job->buffers->pdata[i])->bytes;
    sb_job_metric(job, "peak_bytes", (double)bytes);
    if (s->batch.count > 0)
        return;
    sb_job_metric(job, "condition_estimate", result->condition);
    if (!result->as_skinny)
        sb_job_metric(job, "penrose_estimate", fmax(fmax(r->axa, r->xax), r->symmetry));
    if (result->tier > 0)
        sb_job_metric(job, "tier", result->tier);
    if (result->as_skinny || result->by_symmetry)
        sb_job_metric(job, result->as_skinny ? "skinny" : "symmetric", 1);
    if (result->tier == 1 && !result->by_symmetry)
        sb_job_metric(job, "passes", result->passes);
    if (result->tier == 2)
        sb_job_metric(job, "bands", result->bands);
    if (result->by_null_space)
        sb_job_metric(job, "null_space", 1);
}

static void release(sb_job *job)
{
    sb_pinv_solver *s = job->state;
    sb_dense_release(&s->dense);
    sb_skinny_release(&s->skinny);
    sb_svd_free(s->svd);
    g_free(s->host_order);
    g_free(s->host_x);
}

const sb_driver sb_pinv_driver = {
    .family = "pinv",
    .methods = methods,
    .method_count = SB_COUNT(methods),
    .state_bytes = sizeof(sb_pinv_solver),
    .no_lanes = true,
    .source = write_source,
    .create = create,
    .prepare = prepare,
    .run = run,
    .download = report_metrics,
    .release = release,
};
