/* CUDA's names for plugins/device/gpu. The driver is found at run time, so that the plugin loads
 * and compiles without one. */
#ifndef SB_CUDA_API_H
#define SB_CUDA_API_H

#include <glib.h>

#include <cuda.h>
#include <nvrtc.h>

/* cuda.h maps each name to the symbol that has its prototype, such as cuMemAlloc_v2. */
/* clang-format off */
#define SB_CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuCtxSetCurrent)                         \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                  \
    X(cuDeviceGetPCIBusId) X(cuDeviceTotalMem)                                                     \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                                       \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize)                                    \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize)                      \
    X(cuEventElapsedTime)                                                                          \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)                 \
    X(cuMemAlloc) X(cuMemFree) X(cuMemsetD8Async)                                                  \
    X(cuMemAllocHost) X(cuMemFreeHost) X(cuMemHostRegister) X(cuMemHostUnregister)                 \
    X(cuFuncGetAttribute)                                                                          \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync)
/* clang-format on */

#define SB_CUDA_MEMBER(name) __typeof__(name) *name;
typedef struct sb_cuda_driver {
    SB_CUDA_FUNCTIONS(SB_CUDA_MEMBER)
} sb_cuda_driver;

extern sb_cuda_driver sb_cuda;

typedef CUresult gpu_result;
typedef CUdevice gpu_device;
typedef CUdevice_attribute gpu_attribute;
typedef CUdeviceptr gpu_pointer;
typedef CUstream gpu_stream;
typedef CUevent gpu_event;
typedef CUmodule gpu_module;
typedef CUfunction gpu_function;
typedef nvrtcProgram rtc_program;
typedef nvrtcResult rtc_result;

#define GPU(name) sb_cuda.cu##name
#define GPU_NAME "CUDA"
#define GPU_TOOLKIT "CUDA " G_STRINGIFY(CUDA_VERSION)
#define GPU_SUCCESS CUDA_SUCCESS
#define GPU_OUT_OF_MEMORY CUDA_ERROR_OUT_OF_MEMORY
#define GPU_STREAM_CREATE GPU(StreamCreate)
#define GPU_EVENT_CREATE GPU(EventCreate)
#define GPU_LAUNCH GPU(LaunchKernel)
#define GPU_HOST_ALLOC GPU(MemAllocHost)
#define GPU_HOST_FREE GPU(MemFreeHost)
#define GPU_HOST_REGISTER GPU(MemHostRegister)
#define GPU_HOST_UNREGISTER GPU(MemHostUnregister)

#define GPU_WARP CU_DEVICE_ATTRIBUTE_WARP_SIZE
#define GPU_UNITS CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
#define GPU_THREADS_PER_UNIT CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR
#define GPU_LARGEST_GROUP CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
#define GPU_SHARED_BYTES CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK
#define GPU_CACHE_BYTES CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
#define GPU_COMPUTE_MODE CU_DEVICE_ATTRIBUTE_COMPUTE_MODE
#define GPU_FRAME_BYTES CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES

#define RTC(name) nvrtc##name
#define RTC_NAME "NVRTC"
#define RTC_SUCCESS NVRTC_SUCCESS
#define RTC_FUNCTION nvrtcVersion

#endif
