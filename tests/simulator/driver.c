/* CUDA's driver API, or HIP's runtime. A call that breaks a documented rule of the real one fails.
 */
#include "vendor.h"

typedef BY_VENDOR(CUresult, hipError_t) result;
typedef BY_VENDOR(CUdeviceptr, hipDeviceptr_t) pointer;
typedef BY_VENDOR(CUstream, hipStream_t) stream;
typedef BY_VENDOR(CUevent, hipEvent_t) event;
typedef BY_VENDOR(CUmodule, hipModule_t) module;
typedef BY_VENDOR(CUfunction, hipFunction_t) function;

#define CALL(name) result BY_VENDOR(cu##name, hip##name)
#define NAMED(cuda, hip) result BY_VENDOR(cuda, hip)
#define ATTRIBUTE(cuda, hip) BY_VENDOR(CU_DEVICE_ATTRIBUTE_##cuda, hipDeviceAttribute##hip)
#define OF_KERNEL(name) BY_VENDOR(CU_FUNC_ATTRIBUTE_##name, HIP_FUNC_ATTRIBUTE_##name)
/* For a call that needs a context. */
#define IN_CONTEXT(status) (result)(current ? (status) : SIM_NO_CONTEXT)

enum { EXCLUSIVE_PROCESS = 3, REGISTER_READ_ONLY = 8 };

static sim_card card;
static bool current;

static sim_status check_device(int device)
{
    return device >= 0 && device < card.count ? SIM_OK : SIM_INVALID_DEVICE;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): there are two headers. */

/* ---- Devices ---- */

CALL(Init)(unsigned flags)
{
    card = sim_card_read(BY_VENDOR(true, false));
    return (result)(flags ? SIM_INVALID_VALUE : sim.fault);
}

CALL(DriverGetVersion)(int *version)
{
    *version = BY_VENDOR(CUDA_VERSION, HIP_VERSION);
    return (result)SIM_OK;
}

NAMED(cuDeviceGetCount, hipGetDeviceCount)(int *count)
{
    BY_VENDOR(, SIM_TRY(hipInit(0));)
    *count = card.count;
    return (result)check_device(0);
}

CALL(DeviceGet)(int *device, int index)
{
    *device = index;
    return (result)check_device(index);
}

CALL(DeviceGetName)(char *name, int bytes, int device)
{
    sim_card_name(&card, device, name, (size_t)bytes);
    return (result)check_device(device);
}

CALL(DeviceGetPCIBusId)(char *text, int bytes, int device)
{
    g_snprintf(text, (gulong)bytes, "0000:%02x:00.0", device);
    return (result)check_device(device);
}

CALL(DeviceTotalMem)(size_t *bytes, int device)
{
    *bytes = card.memory_bytes;
    return (result)check_device(device);
}

CALL(DeviceGetAttribute)
(int *value, BY_VENDOR(CUdevice_attribute, hipDeviceAttribute_t) attribute, int device)
{
    const int rows[][2] = {
        {ATTRIBUTE(WARP_SIZE, WarpSize), card.warp},
        {ATTRIBUTE(MULTIPROCESSOR_COUNT, MultiprocessorCount), card.units},
        {ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR, MaxThreadsPerMultiProcessor),
         card.threads_per_unit},
        {ATTRIBUTE(MAX_THREADS_PER_BLOCK, MaxThreadsPerBlock), SIM_LARGEST_GROUP},
        {ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK, MaxSharedMemoryPerBlock), (int)card.shared_bytes},
        {ATTRIBUTE(MAX_REGISTERS_PER_BLOCK, MaxRegistersPerBlock), SIM_REGISTERS_PER_GROUP},
        {ATTRIBUTE(L2_CACHE_SIZE, L2CacheSize), SIM_CACHE_BYTES},
        {ATTRIBUTE(COMPUTE_MODE, ComputeMode), card.exclusive ? EXCLUSIVE_PROCESS : 0},
        {ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR, ComputeCapabilityMajor), card.capability / 10},
        {ATTRIBUTE(COMPUTE_CAPABILITY_MINOR, ComputeCapabilityMinor), card.capability % 10},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i][0] == (int)attribute) {
            *value = rows[i][1];
            return (result)check_device(device);
        }
    }
    return (result)sim_refuse(SIM_INVALID_VALUE, "unknown attribute %d of a device", attribute);
}

#ifdef __HIP_PLATFORM_AMD__

const char *hipGetErrorString(hipError_t status)
{
    return sim_status_text((sim_status)status);
}

/* Its context lasts as long as the process. */
hipError_t hipSetDevice(int device)
{
    SIM_TRY(check_device(device));
    if (!current) {
        SIM_TRY(sim_card_retain(&card));
        sim.live--;
    }
    current = true;
    return (result)sim.fault;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    *properties = (hipDeviceProp_t){.warpSize = card.warp, .totalGlobalMem = card.memory_bytes};
    sim_card_name(&card, device, properties->name, sizeof properties->name);
    g_strlcpy(properties->gcnArchName, card.arch, sizeof properties->gcnArchName);
    return (result)check_device(device);
}

hipError_t hipHostMalloc(void **host, size_t bytes, G_GNUC_UNUSED unsigned flags)
{
    return IN_CONTEXT(sim_alloc_pinned(host, bytes));
}

#else

CUresult cuGetErrorString(CUresult status, const char **text)
{
    *text = sim_status_text((sim_status)status);
    return CUDA_SUCCESS;
}

/* NVRTC asks for this, to reach the driver's cache. */
CUresult cuGetExportTable(G_GNUC_UNUSED const void **table, G_GNUC_UNUSED const CUuuid *id)
{
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    SIM_TRY(check_device(device));
    *context = (CUcontext)&card;
    return (result)sim_card_retain(&card);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    sim_card_release();
    return (result)check_device(device);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current = context != NULL;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **host, size_t bytes)
{
    return IN_CONTEXT(sim_alloc_pinned(host, bytes));
}

#endif

/* ---- Streams and events ---- */

NAMED(cuStreamCreate, hipStreamCreateWithFlags)(stream *made, G_GNUC_UNUSED unsigned flags)
{
    return IN_CONTEXT(sim_handle_new(made));
}

CALL(StreamDestroy)(stream queue)
{
    return IN_CONTEXT(sim_handle_free(queue));
}

CALL(StreamSynchronize)(G_GNUC_UNUSED stream queue)
{
    return IN_CONTEXT(sim_wait());
}

NAMED(cuEventCreate, hipEventCreateWithFlags)(event *made, G_GNUC_UNUSED unsigned flags)
{
    return IN_CONTEXT(sim_handle_new(made));
}

CALL(EventDestroy)(event mark)
{
    return IN_CONTEXT(sim_handle_free(mark));
}

CALL(EventRecord)(event mark, G_GNUC_UNUSED stream queue)
{
    return IN_CONTEXT(sim_record((sim_event *)mark));
}

CALL(EventSynchronize)(event mark)
{
    return IN_CONTEXT(sim_wait_for((sim_event *)mark));
}

CALL(EventElapsedTime)(float *milliseconds, event from, event to)
{
    return IN_CONTEXT(sim_elapsed((sim_event *)from, (sim_event *)to, milliseconds));
}

/* ---- Memory ---- */

NAMED(cuMemAlloc, hipMalloc)(pointer *buffer, size_t bytes)
{
    return IN_CONTEXT(sim_alloc(&card, bytes, (uint64_t *)buffer));
}

/* HIP promises to wait for the kernels that use it, and CUDA does not. */
NAMED(cuMemFree, hipFree)(pointer buffer)
{
    if (card.nvidia && sim_busy())
        return (result)sim_refuse(SIM_INVALID_VALUE, "a buffer is freed while work is queued");
    return IN_CONTEXT(buffer ? sim_free((uint64_t)buffer) : sim.fault);
}

CALL(MemGetInfo)(size_t *free_bytes, size_t *total_bytes)
{
    *free_bytes = sim_free_bytes(&card);
    *total_bytes = card.memory_bytes;
    return IN_CONTEXT(sim.fault);
}

NAMED(cuMemFreeHost, hipHostFree)(void *host)
{
    return IN_CONTEXT(sim_free_pinned(host));
}

NAMED(cuMemHostRegister, hipHostRegister)(void *host, size_t bytes, unsigned flags)
{
    return IN_CONTEXT(sim_pin(host, bytes, card.nvidia && flags & REGISTER_READ_ONLY));
}

NAMED(cuMemHostUnregister, hipHostUnregister)(void *host)
{
    return IN_CONTEXT(sim_unpin(host));
}

CALL(MemsetD8Async)(pointer to, unsigned char byte, size_t bytes, G_GNUC_UNUSED stream queue)
{
    return IN_CONTEXT(sim_fill((uint64_t)to, byte, bytes));
}

CALL(MemcpyHtoDAsync)
(pointer to, BY_VENDOR(const, ) void *from, size_t bytes, G_GNUC_UNUSED stream queue)
{
    return IN_CONTEXT(sim_copy((uint64_t)to, (uint64_t)from, bytes, SIM_TO_DEVICE));
}

CALL(MemcpyDtoHAsync)(void *to, pointer from, size_t bytes, G_GNUC_UNUSED stream queue)
{
    return IN_CONTEXT(sim_copy((uint64_t)to, (uint64_t)from, bytes, SIM_TO_HOST));
}

CALL(MemcpyDtoDAsync)(pointer to, pointer from, size_t bytes, G_GNUC_UNUSED stream queue)
{
    return IN_CONTEXT(sim_copy((uint64_t)to, (uint64_t)from, bytes, SIM_WITHIN_DEVICE));
}

/* ---- Kernels ---- */

CALL(ModuleLoadData)(module *loaded, const void *image)
{
    return IN_CONTEXT(sim_module_load(&card, image, (sim_module **)loaded));
}

CALL(ModuleUnload)(module loaded)
{
    if (sim_busy())
        return (result)sim_refuse(SIM_INVALID_VALUE, "a module is unloaded while work is queued");
    sim_module_free((sim_module *)loaded);
    return IN_CONTEXT(sim.fault);
}

CALL(ModuleGetFunction)(function *kernel, module loaded, const char *name)
{
    *kernel = (function)sim_module_kernel((sim_module *)loaded, name);
    return IN_CONTEXT(*kernel ? sim.fault : SIM_NOT_FOUND);
}

CALL(FuncGetAttribute)
(int *value, BY_VENDOR(CUfunction_attribute, hipFunction_attribute) attribute, function kernel)
{
    const sim_needs *needs = sim_kernel_needs((sim_kernel *)kernel);
    const unsigned fitting = SIM_REGISTERS_PER_GROUP / MAX(needs->registers, 1) / 32 * 32;
    if (attribute == OF_KERNEL(LOCAL_SIZE_BYTES))
        *value = (int)needs->frame_bytes;
    else if (attribute == OF_KERNEL(SHARED_SIZE_BYTES))
        *value = (int)needs->shared_bytes;
    else if (attribute == OF_KERNEL(NUM_REGS))
        *value = (int)needs->registers;
    else if (attribute == OF_KERNEL(MAX_THREADS_PER_BLOCK))
        *value = (int)(card.nvidia ? MIN(needs->largest_group, fitting) : needs->largest_group);
    else
        return (result)sim_refuse(SIM_INVALID_VALUE, "unknown attribute %d of a kernel", attribute);
    return IN_CONTEXT(sim.fault);
}

NAMED(cuLaunchKernel, hipModuleLaunchKernel)
(function kernel, unsigned groups, unsigned groups_y, unsigned groups_z, unsigned group,
 unsigned group_y, unsigned group_z, unsigned shared_bytes, G_GNUC_UNUSED stream queue,
 void **arguments, void **extra)
{
    if (groups_y * groups_z * group_y * group_z != 1 || extra)
        return (result)sim_refuse(SIM_INVALID_VALUE, "a launch has one dimension, and no `extra`");
    return IN_CONTEXT(
        sim_launch(&card, (sim_kernel *)kernel, groups, group, shared_bytes, arguments));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
