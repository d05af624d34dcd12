/* HIP's names for plugins/device/gpu. */
#ifndef SB_HIP_API_H
#define SB_HIP_API_H

/* HIP's headers use bool without including it, and define a __noinline__ that breaks GLib's. */
#include <glib.h>
#include <stdbool.h>

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hip/hiprtc.h>

typedef hipError_t gpu_result;
typedef hipDevice_t gpu_device;
typedef hipDeviceAttribute_t gpu_attribute;
typedef hipDeviceptr_t gpu_pointer;
typedef hipStream_t gpu_stream;
typedef hipEvent_t gpu_event;
typedef hipModule_t gpu_module;
typedef hipFunction_t gpu_function;
typedef hiprtcProgram rtc_program;
typedef hiprtcResult rtc_result;

#ifdef __HIP_PLATFORM_AMD__

/* From ROCm 6 on, the headers map some names to versioned symbols. */
/* clang-format off */
#define SB_ROCM_FUNCTIONS(X)                                                                       \
    X(hipInit) X(hipDriverGetVersion) X(hipGetErrorString) X(hipSetDevice)                         \
    X(hipGetDeviceCount) X(hipDeviceGet) X(hipDeviceGetName) X(hipDeviceGetAttribute)              \
    X(hipDeviceGetPCIBusId) X(hipDeviceTotalMem) X(hipGetDeviceProperties)                         \
    X(hipStreamCreateWithFlags) X(hipStreamDestroy) X(hipStreamSynchronize)                        \
    X(hipEventCreateWithFlags) X(hipEventDestroy) X(hipEventRecord) X(hipEventSynchronize)         \
    X(hipEventElapsedTime) X(hipFuncGetAttribute)                                                  \
    X(hipModuleLoadData) X(hipModuleUnload) X(hipModuleGetFunction) X(hipModuleLaunchKernel)       \
    X(hipMalloc) X(hipFree) X(hipMemsetD8Async)                                                    \
    X(hipHostMalloc) X(hipHostFree) X(hipHostRegister) X(hipHostUnregister)                        \
    X(hipMemcpyHtoDAsync) X(hipMemcpyDtoHAsync) X(hipMemcpyDtoDAsync)                              \
    X(hiprtcVersion) X(hiprtcGetErrorString) X(hiprtcCreateProgram) X(hiprtcDestroyProgram)        \
    X(hiprtcCompileProgram) X(hiprtcGetProgramLogSize) X(hiprtcGetProgramLog)                      \
    X(hiprtcGetCodeSize) X(hiprtcGetCode)
/* clang-format on */

#define SB_ROCM_MEMBER(name) __typeof__(name) *name;
typedef struct sb_rocm_functions {
    int major; /* Of the release that was found. 0 until then. */
    SB_ROCM_FUNCTIONS(SB_ROCM_MEMBER)
} sb_rocm_functions;

extern sb_rocm_functions sb_rocm;

/* The compiler library of the same release, which hipRTC stands on, or NULL. */
void *sb_rocm_open_comgr(void);

#define GPU(name) sb_rocm.hip##name
#define RTC_FUNCTION RTC(Version)
#else
/* The headers map each call to CUDA's runtime, its driver or NVRTC. */
#define GPU(name) hip##name
#define RTC_FUNCTION nvrtcVersion
#endif

#define GPU_NAME "HIP"
#define GPU_TOOLKIT                                                                                \
    "HIP " G_STRINGIFY(HIP_VERSION_MAJOR) "." G_STRINGIFY(HIP_VERSION_MINOR) "." G_STRINGIFY(      \
        HIP_VERSION_PATCH)
#define GPU_SUCCESS hipSuccess
#define GPU_OUT_OF_MEMORY hipErrorOutOfMemory
#define GPU_STREAM_CREATE GPU(StreamCreateWithFlags)
#define GPU_EVENT_CREATE GPU(EventCreateWithFlags)
#define GPU_LAUNCH GPU(ModuleLaunchKernel)
#define GPU_HOST_ALLOC(pointer, bytes) GPU(HostMalloc)((pointer), (bytes), hipHostMallocDefault)
#define GPU_HOST_FREE GPU(HostFree)
#define GPU_HOST_REGISTER GPU(HostRegister)
#define GPU_HOST_UNREGISTER GPU(HostUnregister)

#define GPU_WARP hipDeviceAttributeWarpSize
#define GPU_UNITS hipDeviceAttributeMultiprocessorCount
#define GPU_THREADS_PER_UNIT hipDeviceAttributeMaxThreadsPerMultiProcessor
#define GPU_LARGEST_GROUP hipDeviceAttributeMaxThreadsPerBlock
#define GPU_SHARED_BYTES hipDeviceAttributeMaxSharedMemoryPerBlock
#define GPU_CACHE_BYTES hipDeviceAttributeL2CacheSize
#define GPU_COMPUTE_MODE hipDeviceAttributeComputeMode
#define GPU_FRAME_BYTES HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES

#define RTC(name) GPU(rtc##name)
#define RTC_NAME "hipRTC"
#define RTC_SUCCESS HIPRTC_SUCCESS

#endif
