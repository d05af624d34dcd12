/* The pseudoinverse by LAPACK: an SVD, a complete orthogonal decomposition, or eigenvalues.
 *
 * LAPACK is column-major, so it sees the transpose, of m x n, and the transpose of that one's
 * pseudoinverse is the answer. */
#include <solvebench/kit.h>

#include <cblas.h>
#include <lapack.h>
#include <math.h>

typedef enum route { GESDD, GELSY, SYEVD } route;

#define BOTH (SB_F64 | SB_F32)

static const sb_method methods[] = {
    [GESDD] = {"pinv", "gesdd", BOTH, SB_METHOD_DEFAULT, "threads",
               "the SVD by divide and conquer, then a GEMM"},
    [GELSY] = {"pinv", "gelsy", BOTH, 0, "threads",
               "a complete orthogonal decomposition, by QR with pivoting"},
    [SYEVD] = {"pinv", "syevd", BOTH, 0, "threads",
               "a symmetric matrix's eigenvalues by divide and conquer, then a SYRK"},
};

typedef struct job {
    sb_kit_job kit;
    route route;
    bool f64;
    double cutoff;
    lapack_int m, n, k, work_entries, integer_count;
    void *matrix, *u, *values, *vt, *work, *x;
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

static void set_entry(const job *j, void *array, lapack_int i, double value)
{
    if (j->f64)
        ((double *)array)[i] = value;
    else
        ((float *)array)[i] = (float)value;
}

static void *column(const job *j, void *array, lapack_int index)
{
    return (char *)array + (size_t)(index * j->m) * sb_type_bytes(j->kit.spec->precision);
}

static void scale_column(const job *j, void *array, lapack_int index, double factor)
{
    if (j->f64)
        cblas_dscal(j->m, factor, column(j, array, index), 1);
    else
        cblas_sscal(j->m, (float)factor, column(j, array, index), 1);
}

/* With `work_entries` at -1, it only puts the room that it wants in `work`. */
static lapack_int decompose(const job *j, void *work, lapack_int work_entries)
{
    const float cutoff32 = (float)j->cutoff;
    const void *cutoff = j->f64 ? (const void *)&j->cutoff : &cutoff32;
    const lapack_int longer = j->m > j->n ? j->m : j->n;
    lapack_int info = 0, rank = 0;
    if (j->route == GESDD)
        LAPACK(j, gesdd, "S", &j->m, &j->n, j->matrix, &j->m, j->values, j->u, &j->m, j->vt, &j->k,
               work, &work_entries, j->integers, &info);
    else if (j->route == SYEVD)
        LAPACK(j, syevd, "V", "L", &j->n, j->matrix, &j->n, j->values, work, &work_entries,
               j->integers, &j->integer_count, &info);
    else
        LAPACK(j, gelsy, &j->k, &longer, &j->k, j->m > j->n ? j->u : j->matrix, &j->k,
               j->m > j->n ? j->matrix : j->x, &longer, j->integers, cutoff, &rank, work,
               &work_entries, &info);
    return info;
}

static lapack_int invert_by_gesdd(const job *j)
{
    const lapack_int info = decompose(j, j->work, j->work_entries);
    const double cut = j->cutoff * entry(j, j->values, 0);
    lapack_int rank = 0;
    for (; rank < j->k && entry(j, j->values, rank) > cut; rank++)
        scale_column(j, j->u, rank, 1 / entry(j, j->values, rank));
    BLAS(j, gemm, CblasColMajor, CblasTrans, CblasTrans, j->n, j->m, rank, 1, j->vt, j->k, j->u,
         j->m, 0, j->x, j->n);
    return info;
}

static void transpose(const job *j, void *from, void *to)
{
    BLAS(j, omatcopy, CblasColMajor, CblasTrans, j->m, j->n, 1, from, j->m, to, j->n);
}

/* It solves for the identity, and is given the wide form so that this is the small one. */
static lapack_int invert_by_gelsy(const job *j)
{
    const bool tall = j->m > j->n;
    const lapack_int longer = tall ? j->m : j->n;
    void *solution = tall ? j->matrix : j->x;
    if (tall)
        transpose(j, j->matrix, j->u);
    memset(solution, 0, sb_array_bytes(sb_case_output(j->kit.spec, "x")));
    for (lapack_int i = 0; i < j->k; i++)
        set_entry(j, solution, i * longer + i, 1);
    memset(j->integers, 0, (size_t)longer * sizeof *j->integers);
    const lapack_int info = decompose(j, j->work, j->work_entries);
    if (tall)
        transpose(j, solution, j->x);
    return info;
}

/* X = P P^T - N N^T, where P and N are the eigenvectors on each side of the cut, each divided by
 * the root of its eigenvalue's size. */
static lapack_int invert_by_syevd(const job *j)
{
    const lapack_int info = decompose(j, j->work, j->work_entries), n = j->n;
    const double cut = j->cutoff * fmax(-entry(j, j->values, 0), entry(j, j->values, n - 1));
    lapack_int negative = 0, positive = 0;
    for (lapack_int i = 0; i < n; i++) {
        const double value = entry(j, j->values, i);
        negative += value < -cut;
        positive += value > cut;
        if (fabs(value) > cut)
            scale_column(j, j->matrix, i, 1 / sqrt(fabs(value)));
    }
    BLAS(j, syrk, CblasColMajor, CblasLower, CblasNoTrans, n, positive, 1,
         column(j, j->matrix, n - positive), n, 0, j->x, n);
    BLAS(j, syrk, CblasColMajor, CblasLower, CblasNoTrans, n, negative, -1, j->matrix, n, 1, j->x,
         n);
    for (lapack_int col = 0; col < n; col++)
        for (lapack_int row = 0; row < col; row++)
            set_entry(j, j->x, col * n + row, entry(j, j->x, row * n + col));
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
    const sb_status status = sb_kit_job_new(device, spec, sizeof(job), created, err);
    if (status != SB_OK)
        return status;
    job *j = *created;
    const sb_array *a = sb_case_input(spec, "a");
    const size_t m = a->cols, n = a->rows, k = m < n ? m : n;
    if (m * n + 5 * k * k > INT32_MAX)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%zu x %zu is too large for LAPACK's integers", n,
                       m);
    while (j->route < SYEVD && strcmp(methods[j->route].name, spec->method) != 0)
        j->route++;
    if (j->route == SYEVD && m != n)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "syevd needs a symmetric matrix");
    j->f64 = a->type == SB_F64;
    j->cutoff = sb_case_setting(spec, "cutoff", 0);
    j->m = (lapack_int)m;
    j->n = (lapack_int)n;
    j->k = (lapack_int)k;
    j->x = sb_case_output(spec, "x")->data;
    return SB_OK;
}

static void *reserve(job *j, lapack_int entries)
{
    const size_t size = sb_type_bytes(j->kit.spec->precision);
    j->peak_bytes += (size_t)entries * size;
    return sb_kit_alloc(&j->kit, (size_t)entries + 1, size);
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = handle;
    const lapack_int m = j->m, n = j->n, k = j->k;
    if (k == 0)
        return SB_OK;
    j->matrix = reserve(j, m * n);
    j->u = reserve(j, j->route == GESDD || m > n ? m * k : 0);
    j->values = reserve(j, k);
    j->vt = reserve(j, j->route == GESDD ? k * n : 0);
    j->integer_count = j->route == GELSY ? m + n : 8 * k;
    j->integers = reserve(j, j->integer_count);
    if (j->matrix && j->u && j->values && j->vt && j->integers && decompose(j, j->vt, -1) == 0) {
        const double wanted = entry(j, j->vt, 0) * (1 + 0x1p-20) + 1; /* f32 may round it down. */
        j->work_entries = wanted < INT32_MAX ? (lapack_int)wanted : INT32_MAX;
        j->work = reserve(j, j->work_entries);
    }
    if (j->work == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory to decompose %d x %d", (int)n, (int)m);
    const size_t bytes = sb_array_bytes(sb_case_input(j->kit.spec, "a"));
    j->kit.host->metric(j->kit.host, "peak_bytes", (double)(j->peak_bytes + 2 * bytes));
    return SB_OK;
}

/* Whoever calls syevd knows that the matrix is symmetric, so this test is not timed. */
static sb_status upload(void *handle, sb_error *err)
{
    const job *j = handle;
    const void *a = sb_case_input(j->kit.spec, "a")->data;
    for (lapack_int col = 0; j->route == SYEVD && col < j->n; col++)
        for (lapack_int row = 0; row < col; row++)
            if (entry(j, a, col * j->n + row) != entry(j, a, row * j->n + col))
                return sb_fail(err, SB_ERR_UNSUPPORTED, "syevd needs a symmetric matrix");
    return SB_OK;
}

static sb_status run(void *handle, SB_UNUSED double *device_time_s, sb_error *err)
{
    static lapack_int (*const invert[])(const job *) = {
        [GESDD] = invert_by_gesdd, [GELSY] = invert_by_gelsy, [SYEVD] = invert_by_syevd};
    const job *j = handle;
    const sb_case *spec = j->kit.spec;
    int exponent = 0;
    if (!sb_kit_pinv_screen(spec, &exponent))
        return SB_OK;
    sb_kit_rescale(sb_case_input(spec, "a"), -exponent, j->matrix);
    openblas_set_num_threads((int)j->kit.threads);
    const lapack_int info = invert[j->route](j);
    if (info != 0)
        return sb_fail(err, SB_ERR_FAILED, "LAPACK's %s failed with info = %d", spec->method,
                       (int)info);
    /* gelsy only estimates the rank. */
    sb_kit_pinv_conclude(spec, exponent, j->route == GELSY ? SB_PINV_UNCLAIMED : SB_PINV_SOLVED);
    return SB_OK;
}

const sb_backend *solvebench_backend(void)
{
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "lapack",
        .summary = "LAPACK's decompositions, from OpenBLAS",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_backend,
        .create = create,
        .prepare = prepare,
        .upload = upload,
        .run = run,
    };
    return &backend;
}
