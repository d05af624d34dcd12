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

#define GPU(name) hip##name
#define GPU_NAME "HIP"
#define GPU_TOOLKIT                                                                                \
    "HIP " G_STRINGIFY(HIP_VERSION_MAJOR) "." G_STRINGIFY(HIP_VERSION_MINOR) "." G_STRINGIFY(      \
        HIP_VERSION_PATCH)
#define GPU_SUCCESS hipSuccess
#define GPU_OUT_OF_MEMORY hipErrorOutOfMemory
#define GPU_STREAM_CREATE hipStreamCreateWithFlags
#define GPU_EVENT_CREATE hipEventCreateWithFlags
#define GPU_LAUNCH hipModuleLaunchKernel

#define GPU_WARP hipDeviceAttributeWarpSize
#define GPU_UNITS hipDeviceAttributeMultiprocessorCount
#define GPU_THREADS_PER_UNIT hipDeviceAttributeMaxThreadsPerMultiProcessor
#define GPU_LARGEST_GROUP hipDeviceAttributeMaxThreadsPerBlock
#define GPU_SHARED_BYTES hipDeviceAttributeMaxSharedMemoryPerBlock
#define GPU_CACHE_BYTES hipDeviceAttributeL2CacheSize

#define RTC(name) hiprtc##name
#define RTC_NAME "hipRTC"
#define RTC_SUCCESS HIPRTC_SUCCESS
#define RTC_CODE hiprtcGetCode
#define RTC_CODE_SIZE hiprtcGetCodeSize

#endif
