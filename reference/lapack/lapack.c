/* The pseudoinverse by LAPACK's gesdd and one GEMM.
 *
 * LAPACK is column-major, so it sees the transpose, of m x n, and the transpose of that one's
 * pseudoinverse is the answer. */
#include <solvebench/kit.h>

#include <cblas.h>
#include <lapack.h>

typedef struct job {
    sb_kit_job kit;
    bool f64;
    lapack_int m, n, k, work_entries;
    void *matrix, *u, *values, *vt, *work;
    lapack_int *integers;
    size_t peak_bytes;
} job;

/* A routine in the job's precision. */
#define LAPACK(j, name, ...) ((j)->f64 ? LAPACK_d##name(__VA_ARGS__) : LAPACK_s##name(__VA_ARGS__))
#define BLAS(j, name, ...) ((j)->f64 ? cblas_d##name(__VA_ARGS__) : cblas_s##name(__VA_ARGS__))

static double entry(const job *j, const void *array, lapack_int i)
{
    return j->f64 ? ((const double *)array)[i] : (double)((const float *)array)[i];
}

static void *reserve(job *j, size_t entries)
{
    const size_t size = sb_type_bytes(j->kit.spec->precision);
    j->peak_bytes += entries * size;
    return sb_kit_alloc(&j->kit, entries, size);
}

static lapack_int decompose(const job *j, void *work, lapack_int work_entries)
{
    lapack_int info = 0;
    LAPACK(j, gesdd, "S", &j->m, &j->n, j->matrix, &j->m, j->values, j->u, &j->m, j->vt, &j->k,
           work, &work_entries, j->integers, &info);
    return info;
}

static sb_status open_backend(const sb_host *host, const char *selector, void **device,
                              sb_error *err)
{
    host->fact(host, "library", openblas_get_config());
    return sb_kit_open(host, selector, device, err);
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    return sb_kit_job_new(device, spec, sizeof(job), created, err);
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = handle;
    const sb_array *a = sb_case_input(j->kit.spec, "a");
    const size_t m = a->cols, n = a->rows, k = m < n ? m : n;
    if (k == 0)
        return SB_OK;
    if (m * n + 5 * k * k > INT32_MAX)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%zu x %zu is too large for LAPACK's integers", n,
                       m);
    j->f64 = a->type == SB_F64;
    j->m = (lapack_int)m;
    j->n = (lapack_int)n;
    j->k = (lapack_int)k;
    j->matrix = reserve(j, m * n);
    j->u = reserve(j, m * k);
    j->values = reserve(j, k);
    j->vt = reserve(j, k * n);
    j->integers = reserve(j, 8 * k);
    if (j->matrix && j->u && j->values && j->vt && j->integers && decompose(j, j->u, -1) == 0) {
        const double wanted = entry(j, j->u, 0) * (1 + 0x1p-20) + 1; /* f32 may round it down. */
        j->work_entries = wanted < INT32_MAX ? (lapack_int)wanted : INT32_MAX;
        j->work = reserve(j, (size_t)j->work_entries);
    }
    if (j->work == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for the SVD of %zu x %zu", n, m);
    j->kit.host->metric(j->kit.host, "peak_bytes", (double)(j->peak_bytes + 2 * sb_array_bytes(a)));
    return SB_OK;
}

/* Divides each column of U by its singular value, as far as the cut, and returns how many. */
static lapack_int divide_columns(const job *j)
{
    const double cut = sb_case_setting(j->kit.spec, "cutoff", 0) * entry(j, j->values, 0);
    lapack_int rank = 0;
    for (; rank < j->k && entry(j, j->values, rank) > cut; rank++) {
        const double factor = 1 / entry(j, j->values, rank);
        if (j->f64)
            cblas_dscal(j->m, factor, (double *)j->u + rank * j->m, 1);
        else
            cblas_sscal(j->m, (float)factor, (float *)j->u + rank * j->m, 1);
    }
    return rank;
}

static sb_status run(void *handle, SB_UNUSED double *device_time_s, sb_error *err)
{
    const job *j = handle;
    const sb_case *spec = j->kit.spec;
    int exponent = 0;
    if (!sb_kit_pinv_screen(spec, &exponent))
        return SB_OK;
    sb_kit_rescale(sb_case_input(spec, "a"), -exponent, j->matrix);
    openblas_set_num_threads((int)j->kit.threads);
    const lapack_int info = decompose(j, j->work, j->work_entries);
    if (info != 0)
        return sb_fail(err, SB_ERR_FAILED, "LAPACK's gesdd failed with info = %d", (int)info);
    const lapack_int rank = divide_columns(j);
    BLAS(j, gemm, CblasColMajor, CblasTrans, CblasTrans, j->n, j->m, rank, 1, j->vt, j->k, j->u,
         j->m, 0, sb_case_output(spec, "x")->data, j->n);
    sb_kit_pinv_conclude(spec, exponent, SB_PINV_SOLVED);
    return SB_OK;
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {{"pinv", "gesdd", SB_F64 | SB_F32, SB_METHOD_DEFAULT,
                                         "threads", "the SVD by divide and conquer, then a GEMM"}};
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "lapack",
        .summary = "LAPACK's SVD, from OpenBLAS",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_backend,
        .create = create,
        .prepare = prepare,
        .run = run,
    };
    return &backend;
}
