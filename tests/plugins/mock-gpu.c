#include "mock-gpu.h"

#include "api.h"

#include <glib.h>
#include <string.h>

mock_state mock;
static bool current;

#ifdef __HIP_PLATFORM_AMD__
#define API(cuda, hip) hip
#else
#define API(cuda, hip) cuda
#endif
#define MOCK(name) gpu_result API(cu##name, hip##name)
#define INVALID API(CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue)
#define REQUIRE(condition)                                                                         \
    if (!(condition))                                                                              \
    return INVALID

/* Every handle is a block that starts with this. */
typedef struct object {
    _Alignas(16) bool recorded;
} object;

static gpu_result create(void *handle, size_t bytes)
{
    REQUIRE(current);
    object *made = g_malloc0(sizeof *made + bytes);
    memcpy(handle, &made, sizeof made);
    mock.live++;
    return GPU_SUCCESS;
}

static gpu_result destroy(void *handle)
{
    REQUIRE(current && handle);
    g_free(handle);
    mock.live--;
    return GPU_SUCCESS;
}

static gpu_result queue(gpu_stream stream)
{
    REQUIRE(current && stream);
    mock.busy = true;
    return GPU_SUCCESS;
}

static gpu_result drain(void)
{
    const bool fault = mock.fault && mock.busy;
    mock.fault &= !fault;
    mock.busy = false;
    return fault ? API(CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress) : GPU_SUCCESS;
}

static gpu_result move(void *to, const void *from, size_t bytes, gpu_stream stream)
{
    memmove(to, from, bytes);
    return queue(stream);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): there are two headers. */
/* clang-format off */
MOCK(Init)(unsigned flags) { return flags ? INVALID : GPU_SUCCESS; }
MOCK(DriverGetVersion)(int *version) { *version = 99000; return GPU_SUCCESS; }
gpu_result API(cuDeviceGetCount, hipGetDeviceCount)(int *count) { *count = 2; return GPU_SUCCESS; }
MOCK(DeviceGet)(gpu_device *device, int index) { *device = index; return GPU_SUCCESS; }
MOCK(DeviceGetName)(char *name, int bytes, gpu_device device) { g_snprintf(name, bytes, "Mock %d", device); return GPU_SUCCESS; }
MOCK(DeviceGetPCIBusId)(char *text, int bytes, gpu_device device) { g_snprintf(text, bytes, "0000:0%d:00.0", device); return GPU_SUCCESS; }
MOCK(DeviceTotalMem)(size_t *bytes, G_GNUC_UNUSED gpu_device device) { *bytes = MOCK_MEMORY_BYTES; return GPU_SUCCESS; }
gpu_result API(cuStreamCreate, hipStreamCreateWithFlags)(gpu_stream *stream, G_GNUC_UNUSED unsigned flags) { return create(stream, 0); }
gpu_result API(cuEventCreate, hipEventCreateWithFlags)(gpu_event *event, unsigned flags) { return flags ? INVALID : create(event, 0); }
MOCK(StreamDestroy)(gpu_stream stream) { return destroy(stream); }
MOCK(EventDestroy)(gpu_event event) { return destroy(event); }
MOCK(ModuleUnload)(gpu_module module) { return mock.busy ? INVALID : destroy(module); }
MOCK(StreamSynchronize)(gpu_stream stream) { return stream ? drain() : INVALID; }
MOCK(EventSynchronize)(gpu_event event) { return ((object *)event)->recorded ? drain() : INVALID; }
MOCK(EventRecord)(gpu_event event, gpu_stream stream) { ((object *)event)->recorded = true; return queue(stream); }
MOCK(MemsetD8Async)(gpu_pointer to, unsigned char byte, size_t bytes, gpu_stream stream) { memset((void *)to, byte, bytes); return queue(stream); }
MOCK(MemcpyHtoDAsync)(gpu_pointer to, API(const, ) void *from, size_t bytes, gpu_stream stream) { return move((void *)to, from, bytes, stream); }
MOCK(MemcpyDtoHAsync)(void *to, gpu_pointer from, size_t bytes, gpu_stream stream) { return move(to, (void *)from, bytes, stream); }
MOCK(MemcpyDtoDAsync)(gpu_pointer to, gpu_pointer from, size_t bytes, gpu_stream stream) { return move((void *)to, (void *)from, bytes, stream); }
gpu_result API(cuMemFree, hipFree)(gpu_pointer pointer) { return mock.busy ? INVALID : destroy((object *)pointer - 1); }
gpu_result API(cuMemAllocHost(void **pointer, size_t bytes), hipHostMalloc(void **pointer, size_t bytes, G_GNUC_UNUSED unsigned flags)) { return create(pointer, bytes); }
gpu_result API(cuMemFreeHost, hipHostFree)(void *pointer) { return destroy(pointer); }
gpu_result API(cuMemHostRegister, hipHostRegister)(G_GNUC_UNUSED void *pointer, G_GNUC_UNUSED size_t bytes, G_GNUC_UNUSED unsigned flags) { return INVALID; }
gpu_result API(cuMemHostUnregister, hipHostUnregister)(G_GNUC_UNUSED void *pointer) { return INVALID; }
MOCK(FuncGetAttribute)(int *value, G_GNUC_UNUSED API(CUfunction_attribute, hipFunction_attribute) attribute, G_GNUC_UNUSED gpu_function function) { *value = 0; return GPU_SUCCESS; }
/* clang-format on */

gpu_result API(cuMemAlloc, hipMalloc)(gpu_pointer *pointer, size_t bytes)
{
    object *made = NULL;
    if (bytes > MOCK_MEMORY_BYTES)
        return GPU_OUT_OF_MEMORY;
    REQUIRE(bytes > 0 && create(&made, bytes) == GPU_SUCCESS);
    *pointer = (gpu_pointer)(made + 1);
    return GPU_SUCCESS;
}

MOCK(DeviceGetAttribute)(int *value, gpu_attribute attribute, G_GNUC_UNUSED gpu_device device)
{
    static const int rows[][2] = {
        {GPU_WARP, API(32, 64)},
        {GPU_UNITS, 10},
        {GPU_THREADS_PER_UNIT, 1536},
        {GPU_LARGEST_GROUP, 1024},
        {GPU_SHARED_BYTES, 49152},
        {GPU_CACHE_BYTES, 1 << 18},
#ifndef __HIP_PLATFORM_AMD__
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 8},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 6},
#endif
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        *value = rows[i][1];
        if (rows[i][0] == (int)attribute)
            return GPU_SUCCESS;
    }
    return INVALID;
}

MOCK(EventElapsedTime)(float *milliseconds, gpu_event from, gpu_event to)
{
    REQUIRE(!mock.busy && ((object *)from)->recorded && ((object *)to)->recorded && from != to);
    *milliseconds = 1.5F;
    return GPU_SUCCESS;
}

MOCK(ModuleLoadData)(gpu_module *module, const void *code)
{
    REQUIRE(memcmp(code, "\177ELF", 4) == 0);
    return create(module, 0);
}

MOCK(ModuleGetFunction)(gpu_function *function, gpu_module module, const char *name)
{
    REQUIRE(module && strstr("operations evict hold", name));
    *function = (gpu_function)module;
    return GPU_SUCCESS;
}

gpu_result API(cuLaunchKernel,
               hipModuleLaunchKernel)(gpu_function function, unsigned groups, unsigned groups_y,
                                      unsigned groups_z, unsigned group, unsigned group_y,
                                      unsigned group_z, unsigned shared, gpu_stream stream,
                                      void **arguments, void **extra)
{
    REQUIRE(function && groups > 0 && group > 0 && groups_y * groups_z * group_y * group_z == 1);
    REQUIRE(shared == 0 && arguments && !extra);
    if (group == 1)
        return queue(stream);
    mock.launches++;
    mock.groups = groups;
    mock.group = group;
    mock.first_argument = *(int64_t *)arguments[0];
    mock.second_argument = *(void **)arguments[1];
    return queue(stream);
}

#ifdef __HIP_PLATFORM_AMD__

hipError_t hipSetDevice(int device)
{
    current = true;
    return device < 2 ? hipSuccess : INVALID;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, G_GNUC_UNUSED int device)
{
    g_strlcpy(properties->gcnArchName, "gfx90a:sramecc+:xnack-", sizeof properties->gcnArchName);
    return hipSuccess;
}

#else

/* clang-format off */
MOCK(GetErrorString)(G_GNUC_UNUSED CUresult result, const char **text) { *text = "mock"; return GPU_SUCCESS; }
/* NVRTC asks for this, to reach the driver's cache. */
MOCK(GetExportTable)(G_GNUC_UNUSED const void **table, G_GNUC_UNUSED const CUuuid *id) { return INVALID; }
MOCK(CtxSetCurrent)(CUcontext context) { current = context != NULL; return GPU_SUCCESS; }
MOCK(DevicePrimaryCtxRetain)(CUcontext *context, G_GNUC_UNUSED CUdevice device) { *context = (CUcontext)&mock; mock.live++; return GPU_SUCCESS; }
MOCK(DevicePrimaryCtxRelease)(G_GNUC_UNUSED CUdevice device) { mock.live--; return GPU_SUCCESS; }
/* clang-format on */

#endif
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
