/* The pseudoinverse by each of cuSOLVER's SVDs, and one GEMM.
 *
 * cuSOLVER is column-major, and gesvd takes only tall matrices. So it decomposes T = U S V^T, of
 * m x n, where T is A or, if A is wide, A^T. */
#include "job.h"

#define BOTH (SB_F64 | SB_F32)

static const sb_method methods[] = {
    [GESVDP] = {"pinv", "gesvdp", BOTH, 0, NULL, "the SVD by polar decomposition"},
    [GESVD] = {"pinv", "gesvd", BOTH, 0, NULL, "the SVD by QR iteration"},
    [GESVDJ] = {"pinv", "gesvdj", BOTH, 0, "+batch", "the SVD by Jacobi rotations"},
    [BEST] = {"pinv", "best", BOTH, SB_METHOD_DEFAULT | SB_METHOD_VARIES, "+batch",
              "whichever of the three is fastest on the matrix"},
};

/* Copies from pinned memory are quicker. Where the driver refuses, they still work. */
static void *pin(const sb_array *array, unsigned flags)
{
    if (cudaHostRegister(array->data, sb_array_bytes(array), flags) == cudaSuccess)
        return array->data;
    (void)cudaGetLastError();
    return NULL;
}

static void reserve_work(job *j, route r)
{
    const sb_cusolver *api = j->api;
    const cudaDataType type = j->f64 ? CUDA_R_64F : CUDA_R_32F;
    const cusolverEigMode_t vectors = CUSOLVER_EIG_MODE_VECTOR;
    size_t bytes = 0, host_bytes = 0;
    int entries = 0;
    cusolverStatus_t code;
    if (r == GESVD)
        code = api->solver.cusolverDnXgesvd_bufferSize(
            api->handle, api->params, 'S', 'S', j->m, j->n, type, j->t, j->m, type, j->s, type,
            j->u, j->m, type, j->v, j->n, type, &bytes, &host_bytes);
    else if (r == GESVDP)
        code = api->solver.cusolverDnXgesvdp_bufferSize(
            api->handle, api->params, vectors, 1, j->m, j->n, type, j->t, j->m, type, j->s, type,
            j->u, j->m, type, j->v, j->n, type, &bytes, &host_bytes);
    else if (j->f64)
        code = api->solver.cusolverDnDgesvdj_bufferSize(api->handle, vectors, 1, j->m, j->n, j->t,
                                                        j->m, j->s, j->u, j->m, j->v, j->n,
                                                        &entries, api->jacobi);
    else
        code = api->solver.cusolverDnSgesvdj_bufferSize(api->handle, vectors, 1, j->m, j->n, j->t,
                                                        j->m, j->s, j->u, j->m, j->v, j->n,
                                                        &entries, api->jacobi);
    check(j, "the query of cuSOLVER's workspace", (int)code);

    (void)cudaFree(j->work);
    j->peak_bytes -= j->work_bytes;
    j->work_bytes = bytes + (size_t)entries * sb_type_bytes(j->spec->precision);
    j->work = allocate(j, j->work_bytes);
    j->host_work_bytes = host_bytes;
    j->host_work = g_realloc(j->host_work, host_bytes);
    j->route = r;
}

/* gesvd leaves V^T in v, and the other two leave V. */
static void decompose(job *j)
{
    const sb_cusolver *api = j->api;
    const cudaDataType type = j->f64 ? CUDA_R_64F : CUDA_R_32F;
    const cusolverEigMode_t vectors = CUSOLVER_EIG_MODE_VECTOR;
    const int entries = (int)(j->work_bytes / sb_type_bytes(j->spec->precision));
    j->perturbation = 0;
    cusolverStatus_t code;
    if (j->route == GESVD)
        code = api->solver.cusolverDnXgesvd(api->handle, api->params, 'S', 'S', j->m, j->n, type,
                                            j->t, j->m, type, j->s, type, j->u, j->m, type, j->v,
                                            j->n, type, j->work, j->work_bytes, j->host_work,
                                            j->host_work_bytes, j->info);
    else if (j->route == GESVDP)
        code = api->solver.cusolverDnXgesvdp(api->handle, api->params, vectors, 1, j->m, j->n, type,
                                             j->t, j->m, type, j->s, type, j->u, j->m, type, j->v,
                                             j->n, type, j->work, j->work_bytes, j->host_work,
                                             j->host_work_bytes, j->info, &j->perturbation);
    else if (j->f64)
        code = api->solver.cusolverDnDgesvdj(api->handle, vectors, 1, j->m, j->n, j->t, j->m, j->s,
                                             j->u, j->m, j->v, j->n, j->work, entries, j->info,
                                             api->jacobi);
    else
        code = api->solver.cusolverDnSgesvdj(api->handle, vectors, 1, j->m, j->n, j->t, j->m, j->s,
                                             j->u, j->m, j->v, j->n, j->work, entries, j->info,
                                             api->jacobi);
    check(j, methods[j->route].name, (int)code);
    int info = 0;
    copy(j, &info, j->info, sizeof info, cudaMemcpyDeviceToHost);
    check(j, methods[j->route].name, MIN(info, 0));
    j->converged = info == 0;
}

/* Replaces each singular value by its reciprocal, or below the cut by 0. */
static void invert_values(job *j)
{
    const size_t bytes = (size_t)j->n * sb_type_bytes(j->spec->precision);
    copy(j, j->host_s, j->s, bytes, cudaMemcpyDeviceToHost);
    const double cutoff = sb_case_setting(j->spec, "cutoff", 0);
    const double largest = j->f64 ? *(double *)j->host_s : (double)*(float *)j->host_s;
    j->converged = j->converged && j->perturbation <= cutoff * largest;
    (void)reciprocals(j, j->host_s, j->n, cutoff, j->host_s);
    copy(j, j->s, j->host_s, bytes, cudaMemcpyHostToDevice);
}

static void invert(job *j)
{
    const int m = j->m, n = j->n;
    if (j->status != SB_OK)
        return;
    if (j->wide)
        copy(j, j->t, j->a, sb_array_bytes(sb_case_input(j->spec, "a")), cudaMemcpyDeviceToDevice);
    else
        BLAS(j, geam, CUBLAS_OP_T, CUBLAS_OP_N, m, n, number(j, 1), j->a, n, number(j, 0), j->u, m,
             j->t, m);
    decompose(j);
    invert_values(j);
    BLAS(j, dgmm, CUBLAS_SIDE_RIGHT, m, n, j->u, m, j->s, 1, j->t, m);
    /* The row-major X is a column-major X^T: V (U / S)^T if A is wide, and else (U / S) V^T. */
    const bool has_vt = j->route == GESVD;
    if (j->wide)
        BLAS(j, gemm, has_vt ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_T, n, m, n, number(j, 1), j->v,
             n, j->t, m, number(j, 0), j->x, n);
    else
        BLAS(j, gemm, CUBLAS_OP_N, has_vt ? CUBLAS_OP_N : CUBLAS_OP_T, m, n, n, number(j, 1), j->t,
             m, j->v, n, number(j, 0), j->x, m);
}

/* By the GPU's own timer, as the backends that this one races are timed. */
static double timed_invert(job *j)
{
    float milliseconds = 0;
    check(j, "cudaEventRecord", (int)cudaEventRecord(j->api->started, NULL));
    (j->count > 0 ? sb_cusolver_invert_batch : invert)(j);
    check(j, "cudaEventRecord", (int)cudaEventRecord(j->api->stopped, NULL));
    check(j, "the GPU", (int)cudaEventSynchronize(j->api->stopped));
    check(j, "cudaEventElapsedTime",
          (int)cudaEventElapsedTime(&milliseconds, j->api->started, j->api->stopped));
    return 1e-3 * (double)milliseconds;
}

static sb_status create(void *device, const sb_case *spec, void **created,
                        G_GNUC_UNUSED sb_error *err)
{
    const sb_array *a = sb_case_input(spec, "a");
    job *j = g_new(job, 1);
    *j = (job){.api = device,
               .spec = spec,
               .f64 = spec->precision == SB_F64,
               .count = (int)sb_case_setting(spec, "batch", 0),
               .wide = a->rows < a->cols,
               .m = (int)MAX(a->rows, a->cols),
               .n = (int)MIN(a->rows, a->cols)};
    while (j->route < BEST && strcmp(methods[j->route].name, spec->method) != 0)
        j->route++;
    *created = j;
    return SB_OK;
}

/* Screening is ours and not cuSOLVER's, so it stays out of time_s. */
static sb_status upload(void *handle, sb_error *err)
{
    job *j = handle;
    const sb_array *a = sb_case_input(j->spec, "a");
    if (j->count > 0) {
        sb_cusolver_upload_batch(j);
        return result(j, err);
    }
    if (!j->needed) {
        (void)sb_kit_pinv_screen(j->spec, &j->exponent);
        return SB_OK;
    }
    g_autofree void *scaled = j->exponent != 0 ? g_malloc(sb_array_bytes(a)) : NULL;
    if (scaled != NULL)
        sb_kit_rescale(a, -j->exponent, scaled);
    copy(j, j->a, scaled != NULL ? scaled : a->data, sb_array_bytes(a), cudaMemcpyHostToDevice);
    check(j, "the GPU", (int)cudaDeviceSynchronize());
    return result(j, err);
}

/* Infinity if the route fails or gives up. A first run loads the kernels, so a quick one is
 * repeated. */
static double trial_seconds(job *j, route r)
{
    double seconds = 0;
    reserve_work(j, r);
    for (int round = 0; round < 2 && seconds < 2; round++)
        seconds = timed_invert(j);
    const bool usable = j->status == SB_OK && j->converged;
    j->status = SB_OK;
    g_autofree char *metric = g_strconcat(methods[r].name, "_trial_s", NULL);
    if (usable)
        j->api->host->metric(j->api->host, metric, seconds);
    return usable ? seconds : G_MAXDOUBLE;
}

static route fastest_route(job *j)
{
    route best = GESVD;
    double least = G_MAXDOUBLE;
    for (route r = 0; r < BEST; r++) {
        const double seconds = trial_seconds(j, r);
        best = seconds < least ? r : best;
        least = MIN(seconds, least);
    }
    return best;
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = handle;
    if (j->count > 0) {
        j->needed = true;
        sb_cusolver_prepare_batch(j);
        return result(j, err);
    }
    j->needed = sb_kit_pinv_screen(j->spec, &j->exponent);
    if (!j->needed)
        return SB_OK;
    const size_t column = (size_t)j->n * sb_type_bytes(j->spec->precision);
    void **whole[] = {&j->a, &j->x, &j->t, &j->u};
    for (size_t i = 0; i < SB_COUNT(whole); i++)
        *whole[i] = allocate(j, (size_t)j->m * column);
    j->v = allocate(j, (size_t)j->n * column);
    j->s = allocate(j, column);
    j->info = allocate(j, sizeof(int));
    j->host_s = g_malloc0(column);
    j->pinned[0] = pin(sb_case_input(j->spec, "a"), cudaHostRegisterReadOnly);
    j->pinned[1] = pin(sb_case_output(j->spec, "x"), cudaHostRegisterDefault);
    if (upload(j, err) != SB_OK)
        return j->status;
    reserve_work(j, j->route == BEST ? fastest_route(j) : j->route);
    j->api->host->metric(j->api->host, "peak_bytes", (double)j->peak_bytes);
    return result(j, err);
}

static sb_status clear(void *handle, sb_error *err)
{
    job *j = handle;
    if (j->needed)
        check(j, "cudaMemset",
              (int)cudaMemset(j->x, 0xff, sb_array_bytes(sb_case_output(j->spec, "x"))));
    check(j, "the GPU", (int)cudaDeviceSynchronize());
    return result(j, err);
}

/* Reading a large buffer leaves the L2 cache cold, and with nothing to write back. */
static sb_status flush_cache(void *handle, sb_error *err)
{
    job *j = handle;
    const sb_cusolver *api = j->api;
    float sum = 0;
    check(j, "cuBLAS's asum",
          (int)api->blas.cublasSasum(api->blas_handle, (int)(api->eviction_bytes / sizeof sum),
                                     api->eviction, 1, &sum));
    return result(j, err);
}

static sb_status run(void *handle, double *device_time_s, sb_error *err)
{
    job *j = handle;
    const double seconds = j->needed ? timed_invert(j) : 0;
    if (seconds > 0)
        *device_time_s = seconds;
    return result(j, err);
}

/* The routes differ in accuracy and none tests its result, so the harness's test decides. */
static sb_status download(void *handle, sb_error *err)
{
    job *j = handle;
    const sb_array *x = sb_case_output(j->spec, "x");
    if (j->count > 0) {
        sb_cusolver_download_batch(j);
    } else if (j->needed) {
        copy(j, x->data, j->x, sb_array_bytes(x), cudaMemcpyDeviceToHost);
        sb_kit_pinv_conclude(j->spec, j->exponent, SB_PINV_UNCLAIMED);
    }
    return result(j, err);
}

static void release(void *handle)
{
    job *j = handle;
    void *buffers[] = {j->a, j->x, j->t, j->u, j->v, j->s, j->info, j->work};
    for (size_t i = 0; i < SB_COUNT(buffers); i++)
        (void)cudaFree(buffers[i]);
    for (size_t i = 0; i < SB_COUNT(j->pinned); i++)
        if (j->pinned[i])
            (void)cudaHostUnregister(j->pinned[i]);
    g_free(j->host_work);
    g_free(j->host_s);
    g_free(j->items);
    g_free(j->staging);
    g_free(j);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_backend backend = {
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "cusolver",
        .summary = "NVIDIA's SVDs",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = sb_cusolver_open,
        .close = sb_cusolver_close,
        .create = create,
        .prepare = prepare,
        .clear = clear,
        .upload = upload,
        .flush_cache = flush_cache,
        .run = run,
        .download = download,
        .release = release,
    };
    return &backend;
}
