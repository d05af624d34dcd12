#include "api.h"

#include <stdbool.h>

static sb_status select_gpu(sb_cusolver *api, const char *selector, sb_error *err)
{
    const sb_host *host = api->host;
    int count = 0;
    cudaError_t code = cudaGetDeviceCount(&count);
    if (code != cudaSuccess || count == 0)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no usable NVIDIA GPU: %s",
                       cudaGetErrorString(code));
    guint64 index = 0;
    if (*selector != '\0' && strcmp(selector, "gpu") != 0 &&
        !g_ascii_string_to_unsigned(selector, 10, 0, (guint64)count - 1, &index, NULL))
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no device '%s': the GPUs are numbered 0 to %d",
                       selector, count - 1);
    struct cudaDeviceProp properties;
    int mode = cudaComputeModeDefault;
    (void)cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, (int)index);
    const bool exclusive = mode == cudaComputeModeExclusiveProcess;
    code = cudaGetDeviceProperties(&properties, (int)index);
    if (code == cudaSuccess)
        code = cudaSetDevice((int)index);
    if (code == cudaSuccess)
        code = cudaEventCreate(&api->started);
    if (code == cudaSuccess)
        code = cudaEventCreate(&api->stopped);
    if (code != cudaSuccess)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "%s: %s",
                       exclusive
                           ? "the card is in exclusive-process mode, and another process has it"
                           : "CUDA",
                       cudaGetErrorString(code));
    api->eviction_bytes = 2 * (size_t)properties.l2CacheSize;
    if (cudaMalloc(&api->eviction, api->eviction_bytes) != cudaSuccess ||
        cudaMemset(api->eviction, 0, api->eviction_bytes) != cudaSuccess)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "the GPU has no free memory");
    host->fact(host, "device", properties.name);
    host->fact(host, "gpu", "1");
    if (exclusive)
        host->fact(host, "exclusive", "1");
    return SB_OK;
}

static sb_status start_libraries(sb_cusolver *api, sb_error *err)
{
    static const char *const blas[] = {BLAS_FUNCTIONS(NAME_OF)};
    static const char *const solver[] = {SOLVER_FUNCTIONS(NAME_OF)};
    if (sb_kit_load("libcublas.so." G_STRINGIFY(CUBLAS_VER_MAJOR), blas, SB_COUNT(blas), &api->blas,
                    err) != SB_OK ||
        sb_kit_load("libcusolver.so." G_STRINGIFY(CUSOLVER_VER_MAJOR), solver, SB_COUNT(solver),
                    &api->solver, err) != SB_OK)
        return SB_ERR_UNAVAILABLE;
    if (api->blas.cublasCreate(&api->blas_handle) != CUBLAS_STATUS_SUCCESS ||
        api->solver.cusolverDnCreate(&api->handle) != CUSOLVER_STATUS_SUCCESS ||
        api->solver.cusolverDnCreateParams(&api->params) != CUSOLVER_STATUS_SUCCESS ||
        api->solver.cusolverDnCreateGesvdjInfo(&api->jacobi) != CUSOLVER_STATUS_SUCCESS)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "cuBLAS or cuSOLVER did not start");
    int version[3] = {0};
    (void)api->solver.cusolverGetProperty(MAJOR_VERSION, &version[0]);
    (void)api->solver.cusolverGetProperty(MINOR_VERSION, &version[1]);
    (void)api->solver.cusolverGetProperty(PATCH_LEVEL, &version[2]);
    g_autofree char *name =
        g_strdup_printf("cuSOLVER %d.%d.%d", version[0], version[1], version[2]);
    api->host->fact(api->host, "library", name);
    return SB_OK;
}

sb_status sb_cusolver_open(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    sb_cusolver *api = g_new0(sb_cusolver, 1);
    api->host = host;
    sb_status status = select_gpu(api, selector, err);
    if (status == SB_OK)
        status = start_libraries(api, err);
    if (status == SB_OK)
        *device = api;
    else
        sb_cusolver_close(api);
    return status;
}

void sb_cusolver_close(void *device)
{
    sb_cusolver *api = device;
    if (api->jacobi)
        (void)api->solver.cusolverDnDestroyGesvdjInfo(api->jacobi);
    if (api->params)
        (void)api->solver.cusolverDnDestroyParams(api->params);
    if (api->handle)
        (void)api->solver.cusolverDnDestroy(api->handle);
    if (api->blas_handle)
        (void)api->blas.cublasDestroy(api->blas_handle);
    if (api->started)
        (void)cudaEventDestroy(api->started);
    if (api->stopped)
        (void)cudaEventDestroy(api->stopped);
    if (api->eviction)
        (void)cudaFree(api->eviction);
    g_free(api);
}
