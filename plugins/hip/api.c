#include "device/gpu/gpu.h"

const sb_platform sb_this_platform = {
    .name = "hip",
#ifdef __HIP_PLATFORM_AMD__
    .summary = "AMD GPUs, through the HIP runtime and hipRTC",
#else
    .summary = "NVIDIA GPUs, through HIP's NVIDIA platform",
#endif
    .kind = SB_KIND_GPU,
    .prelude = (const char *const[]){"prelude/cuda.h", "prelude/common.h", "prelude/one-lane.h",
                                     "prelude/derived.h", NULL},
};

sb_status sb_gpu_start(int *count, sb_error *err)
{
    const sb_status status = sb_gpu_load_compiler(err);
    if (status != SB_OK)
        return status;
    hipError_t result = GPU(GetDeviceCount)(count);
    if (result == hipSuccess)
        result = GPU(Init)(0);
    if (result != hipSuccess)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no usable %s GPU: %s (HIP error %d)",
                       sb_this_vendor.nvidia ? "NVIDIA" : "AMD", sb_gpu_error_text(result),
                       (int)result);
    return SB_OK;
}

const char *sb_gpu_error_text(gpu_result result)
{
    return GPU(GetErrorString)(result);
}

gpu_result sb_gpu_enter(sb_device *device)
{
    const hipError_t result = GPU(SetDevice)(device->id);
    if (result != hipSuccess)
        return result;
#ifdef __HIP_PLATFORM_AMD__
    /* A later release may have added fields at the end. */
    hipDeviceProp_t properties[2] = {0};
    const hipError_t read = GPU(GetDeviceProperties)(properties, device->id);
    g_strlcpy(device->arch, properties->gcnArchName, sizeof device->arch);
    return read;
#else
    g_snprintf(device->arch, sizeof device->arch, "sm_%u%u",
               sb_gpu_attribute(device, hipDeviceAttributeComputeCapabilityMajor),
               sb_gpu_attribute(device, hipDeviceAttributeComputeCapabilityMinor));
    /* Modules go to CUDA's driver API, which needs the context that this makes current. */
    return GPU(Free)(NULL);
#endif
}

void sb_gpu_leave(G_GNUC_UNUSED sb_device *device)
{
}

gpu_result sb_gpu_alloc(void **pointer, size_t bytes)
{
    return GPU(Malloc)(pointer, bytes);
}

void sb_gpu_free(void *pointer)
{
    (void)GPU(Free)(pointer);
}

unsigned sb_gpu_attribute(const sb_device *device, gpu_attribute attribute)
{
    int value = 0;
    (void)GPU(DeviceGetAttribute)(&value, attribute, device->id);
    return (unsigned)value;
}
