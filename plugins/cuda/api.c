#include "device/gpu/gpu.h"

#include <dlfcn.h>

const sb_platform sb_this_platform = {
    .name = "cuda",
    .summary = "NVIDIA GPUs, through the driver API and NVRTC",
    .kind = SB_KIND_GPU,
    .prelude = (const char *const[]){"prelude/cuda.h", "prelude/common.h", "prelude/one-lane.h",
                                     "prelude/derived.h", NULL},
};

sb_cuda_driver sb_cuda;

static sb_status load_driver(sb_error *err)
{
#define ROW(name) {G_STRINGIFY(name), &sb_cuda.name},
    static const sb_gpu_symbol symbols[] = {SB_CUDA_FUNCTIONS(ROW)};
#undef ROW

    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no NVIDIA driver: %s", dlerror());
    const char *missing = sb_gpu_find(library, symbols, SB_COUNT(symbols));
    if (missing)
        return sb_fail(err, SB_ERR_UNAVAILABLE,
                       "the NVIDIA driver is too old for " GPU_TOOLKIT ": it lacks %s", missing);
    return SB_OK;
}

sb_status sb_gpu_start(int *count, sb_error *err)
{
    const sb_status status = load_driver(err);
    if (status != SB_OK)
        return status;
    int version = 0;
    CUresult result = GPU(Init)(0);
    if (result == CUDA_SUCCESS)
        result = GPU(DriverGetVersion)(&version);
    if (result == CUDA_SUCCESS)
        result = GPU(DeviceGetCount)(count);
    if (result != CUDA_SUCCESS)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no usable NVIDIA GPU: %s (CUDA error %d)",
                       sb_gpu_error_text(result), (int)result);
    /* Machine code loads on any driver of the toolkit's major version, or a later one. */
    if (version / 1000 < CUDA_VERSION / 1000)
        return sb_fail(err, SB_ERR_UNAVAILABLE,
                       "the NVIDIA driver is for CUDA %d, and this build needs %d or later",
                       version / 1000, CUDA_VERSION / 1000);
    return SB_OK;
}

const char *sb_gpu_error_text(gpu_result result)
{
    const char *text = NULL;
    return GPU(GetErrorString)(result, &text) == CUDA_SUCCESS && text ? text : "unknown error";
}

/* The primary context is the one that cuBLAS uses too. */
gpu_result sb_gpu_enter(sb_device *device)
{
    CUcontext context = NULL;
    const CUresult result = GPU(DevicePrimaryCtxRetain)(&context, device->id);
    if (result != CUDA_SUCCESS)
        return result;
    device->entered = true;
    g_snprintf(device->arch, sizeof device->arch, "sm_%u%u",
               sb_gpu_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
               sb_gpu_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    return GPU(CtxSetCurrent)(context);
}

void sb_gpu_leave(sb_device *device)
{
    (void)GPU(CtxSetCurrent)(NULL);
    (void)GPU(DevicePrimaryCtxRelease)(device->id);
}

gpu_result sb_gpu_alloc(void **pointer, size_t bytes)
{
    CUdeviceptr address = 0;
    const CUresult result = GPU(MemAlloc)(&address, bytes);
    *pointer = (void *)address;
    return result;
}

void sb_gpu_free(void *pointer)
{
    (void)GPU(MemFree)((CUdeviceptr)pointer);
}

unsigned sb_gpu_attribute(const sb_device *device, gpu_attribute attribute)
{
    int value = 0;
    (void)GPU(DeviceGetAttribute)(&value, attribute, device->id);
    return (unsigned)value;
}
