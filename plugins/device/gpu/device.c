/* Devices, buffers and commands of CUDA and HIP. All work goes to one stream. */
#include "device/gpu/gpu.h"

enum {
    EXCLUSIVE_PROCESS = 3,  /* The compute mode, in both APIs. */
    REGISTER_READ_ONLY = 8, /* CUDA's flag, which HIP hands on. */
    LEAST_PINNED_BYTES = 1 << 16
};

struct sb_program {
    GBytes *code;
    gpu_module module;
    GHashTable *kernels;
};

static sb_status check(gpu_result result, const char *what, sb_error *err)
{
    if (result == GPU_SUCCESS)
        return SB_OK;
    return sb_fail(err, result == GPU_OUT_OF_MEMORY ? SB_ERR_MEMORY : SB_ERR_FAILED,
                   "%s: %s (" GPU_NAME " error %d)", what, sb_gpu_error_text(result), (int)result);
}

void sb_device_nominal(const char *arch, sb_traits *traits)
{
    /* RDNA, from gfx1010 on, has wavefronts of 32. */
    const bool narrow = sb_this_vendor.nvidia || (arch && g_str_has_prefix(arch, "gfx1"));
    *traits = sb_traits_of_gpu(narrow ? 32 : 64);
    /* LLVM's register allocator takes minutes once a long block overflows AMD's 512 registers. */
    traits->most_live_values = sb_this_vendor.nvidia ? 0 : 160;
    traits->directed_rounding = sb_this_vendor.nvidia;
}

static void read_traits(sb_device *device, sb_traits *traits)
{
    sb_device_nominal(device->arch, traits);
    (void)GPU(DeviceGetName)(traits->name, sizeof traits->name, device->id);
    traits->warp = sb_gpu_attribute(device, GPU_WARP);
    traits->units = sb_gpu_attribute(device, GPU_UNITS);
    traits->largest_group = sb_gpu_attribute(device, GPU_LARGEST_GROUP);
    traits->resident = traits->units * traits->group *
                       MAX(sb_gpu_attribute(device, GPU_THREADS_PER_UNIT) / traits->group, 1);
    traits->shared_bytes = sb_gpu_attribute(device, GPU_SHARED_BYTES);
    traits->cache_bytes = sb_gpu_attribute(device, GPU_CACHE_BYTES);
    (void)GPU(DeviceTotalMem)(&traits->memory_bytes, device->id);
    traits->largest_buffer_bytes = traits->memory_bytes;
    device->private_bytes = traits->private_bytes = sb_private_bytes(traits, sb_this_vendor.nvidia);
}

static bool is_exclusive(const sb_device *device)
{
    return sb_gpu_attribute(device, GPU_COMPUTE_MODE) == EXCLUSIVE_PROCESS;
}

static void identify(const sb_host *host, sb_device *device, const char *name)
{
    int version = 0;
    (void)GPU(DriverGetVersion)(&version);
    g_autofree char *driver = g_strdup_printf(GPU_NAME " %d", version);
    g_autofree char *compiler = sb_gpu_compiler();
    host->fact(host, "device", *name ? name : device->arch);
    host->fact(host, "architecture", device->arch);
    if (strcmp(device->target, device->arch) != 0)
        host->fact(host, "compiled_for", device->target);
    if (is_exclusive(device))
        host->fact(host, "exclusive", "1");
    host->fact(host, "platform", sb_this_vendor.name);
    host->fact(host, "driver", driver);
    host->fact(host, "compiler", compiler);
    host->fact(host, "flags", sb_this_vendor.flags);
    if (sb_this_vendor.nvidia)
        (void)GPU(DeviceGetPCIBusId)(device->nvml_address, sizeof device->nvml_address, device->id);
}

static sb_status select_device(const char *selector, int *index, sb_error *err)
{
    guint64 number = 0;
    if (strcmp(selector, "cpu") == 0)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no device 'cpu': " GPU_NAME " has only GPUs");
    if (*selector && strcmp(selector, "gpu") != 0 &&
        !g_ascii_string_to_unsigned(selector, 10, 0, G_MAXINT, &number, NULL))
        return sb_fail(err, SB_ERR_INPUT, "no device '%s': give a number or gpu", selector);
    int count = 0;
    const sb_status status = sb_gpu_start(&count, err);
    if (status != SB_OK)
        return status;
    *index = (int)number;
    if (*index >= count)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no device %d: " GPU_NAME " has %d", *index, count);
    return SB_OK;
}

sb_status sb_device_open(const sb_host *host, const char *selector, sb_device **out,
                         sb_traits *traits, sb_error *err)
{
    int index = 0;
    const sb_status status = select_device(selector, &index, err);
    if (status != SB_OK)
        return status;
    sb_device *device = g_new0(sb_device, 1);
    gpu_result result = GPU(DeviceGet)(&device->id, index);
    if (result == GPU_SUCCESS)
        result = sb_gpu_enter(device);
    /* Flags of 0: the stream keeps order with a library that uses the default one, and the events
     * keep time. */
    if (result == GPU_SUCCESS)
        result = GPU_STREAM_CREATE(&device->stream, 0);
    if (result == GPU_SUCCESS)
        result = GPU_EVENT_CREATE(&device->started, 0);
    if (result == GPU_SUCCESS)
        result = GPU_EVENT_CREATE(&device->stopped, 0);
    const char *what = result != GPU_SUCCESS && is_exclusive(device)
                           ? "the card is in exclusive-process mode, and another process has it"
                           : "opening the device";
    if (check(result, what, err) != SB_OK || sb_gpu_choose_target(device, err) != SB_OK) {
        sb_device_close(device);
        return SB_ERR_UNAVAILABLE;
    }
    read_traits(device, traits);
    identify(host, device, traits->name);
    *out = device;
    return SB_OK;
}

void sb_device_close(sb_device *device)
{
    if (device->staging)
        (void)GPU_HOST_FREE(device->staging);
    if (device->stopped)
        (void)GPU(EventDestroy)(device->stopped);
    if (device->started)
        (void)GPU(EventDestroy)(device->started);
    if (device->stream)
        (void)GPU(StreamDestroy)(device->stream);
    if (device->entered)
        sb_gpu_leave(device);
    g_free(device);
}

sb_native sb_device_native(const sb_device *device)
{
    return (sb_native){.queue = device->stream};
}

const char *sb_device_nvml_address(const sb_device *device)
{
    return device->nvml_address;
}

sb_status sb_device_compile(sb_device *device, const char *source, bool strict,
                            sb_program **program, sb_error *err)
{
    g_autoptr(GBytes) code = NULL;
    gpu_module module = NULL;
    sb_status status = sb_gpu_compile(source, strict, device->target, &code, err);
    if (status == SB_OK)
        status = check(GPU(ModuleLoadData)(&module, g_bytes_get_data(code, NULL)),
                       "loading the kernels", err);
    if (status != SB_OK)
        return status;
    *program = g_new(sb_program, 1);
    /* HIP may read the code as late as the first launch. */
    **program = (sb_program){g_steal_pointer(&code), module,
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return SB_OK;
}

void sb_device_unload(G_GNUC_UNUSED sb_device *device, sb_program *program)
{
    (void)GPU(ModuleUnload)(program->module);
    g_bytes_unref(program->code);
    g_hash_table_unref(program->kernels);
    g_free(program);
}

static gpu_pointer address(const sb_buffer *buffer, size_t offset)
{
    return (gpu_pointer)((char *)buffer->native + offset);
}

/* An input is mapped read-only, and not every card can pin that. What is not pinned is staged. */
static void pin(sb_buffer *buffer, void *host)
{
    if (GPU_HOST_REGISTER(host, buffer->bytes, 0) == GPU_SUCCESS ||
        GPU_HOST_REGISTER(host, buffer->bytes, REGISTER_READ_ONLY) == GPU_SUCCESS)
        buffer->pinned = host;
}

sb_status sb_device_alloc(G_GNUC_UNUSED sb_device *device, sb_buffer *buffer, void *host,
                          sb_error *err)
{
    g_autofree char *what = g_strdup_printf("allocating %zu bytes", buffer->bytes);
    const sb_status status = check(sb_gpu_alloc(&buffer->native, MAX(buffer->bytes, 8)), what, err);
    /* ROCm must not pin a mapped file: see transfer.c. */
    if (status == SB_OK && host && sb_this_vendor.nvidia && buffer->bytes >= LEAST_PINNED_BYTES)
        pin(buffer, host);
    return status;
}

void sb_device_free(sb_device *device, sb_buffer *buffer)
{
    /* CUDA does not promise to wait for the kernels that use it. */
    (void)GPU(StreamSynchronize)(device->stream);
    if (buffer->pinned)
        (void)GPU_HOST_UNREGISTER(buffer->pinned);
    sb_gpu_free(buffer->native);
}

sb_status sb_device_staging(sb_device *device, size_t bytes, void **memory, sb_error *err)
{
    const gpu_result result = GPU_HOST_ALLOC(&device->staging, bytes);
    *memory = device->staging;
    return check(result, "allocating pinned memory", err);
}

sb_status sb_device_fill(sb_device *device, const sb_buffer *to, size_t offset, size_t bytes,
                         uint8_t byte, sb_error *err)
{
    return check(GPU(MemsetD8Async)(address(to, offset), byte, bytes, device->stream),
                 "filling a buffer", err);
}

sb_status sb_device_write(sb_device *device, const sb_buffer *to, size_t offset, size_t bytes,
                          const void *from, sb_error *err)
{
    return check(GPU(MemcpyHtoDAsync)(address(to, offset), (void *)from, bytes, device->stream),
                 "copying to the device", err);
}

sb_status sb_device_read(sb_device *device, const sb_buffer *from, size_t offset, size_t bytes,
                         void *to, sb_error *err)
{
    return check(GPU(MemcpyDtoHAsync)(to, address(from, offset), bytes, device->stream),
                 "copying from the device", err);
}

sb_status sb_device_copy(sb_device *device, const sb_buffer *to, size_t to_offset,
                         const sb_buffer *from, size_t from_offset, size_t bytes, sb_error *err)
{
    return check(GPU(MemcpyDtoDAsync)(address(to, to_offset), address(from, from_offset), bytes,
                                      device->stream),
                 "copying on the device", err);
}

static sb_status find_kernel(const sb_device *device, sb_program *program, const char *name,
                             gpu_function *kernel, sb_error *err)
{
    *kernel = g_hash_table_lookup(program->kernels, name);
    if (*kernel)
        return SB_OK;
    int frame = 0;
    gpu_result result = GPU(ModuleGetFunction)(kernel, program->module, name);
    if (result == GPU_SUCCESS)
        result = GPU(FuncGetAttribute)(&frame, GPU_FRAME_BYTES, *kernel);
    if (result != GPU_SUCCESS)
        return check(result, name, err);
    if ((size_t)frame > device->private_bytes)
        return sb_fail(err, SB_ERR_UNSUPPORTED,
                       "%s needs %d bytes of private memory for each work item, and this card has "
                       "room for %zu",
                       name, frame, device->private_bytes);
    g_hash_table_insert(program->kernels, g_strdup(name), *kernel);
    return SB_OK;
}

sb_status sb_device_launch(sb_device *device, sb_program *program, const sb_launch *launch,
                           sb_error *err)
{
    gpu_function kernel = NULL;
    const sb_status status = find_kernel(device, program, launch->kernel, &kernel, err);
    if (status != SB_OK)
        return status;
    /* HIP counts a launch's threads in 32 bits, and CUDA its groups in 31. */
    const uint64_t groups = (launch->work_items + launch->group - 1) / launch->group;
    if (groups > G_MAXINT32 || groups * launch->group > G_MAXUINT32)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s: a launch is limited to 2^32 work items",
                       launch->kernel);
    void *values[SB_MAX_ARGS];
    for (size_t i = 0; i < launch->arg_count; i++)
        values[i] = (void *)&launch->args[i].value;
    return check(GPU_LAUNCH(kernel, (unsigned)groups, 1, 1, launch->group, 1, 1, 0, device->stream,
                            values, NULL),
                 launch->kernel, err);
}

sb_status sb_device_wait(sb_device *device, sb_error *err)
{
    return check(GPU(StreamSynchronize)(device->stream), "waiting for the device", err);
}

sb_status sb_device_timer_start(sb_device *device, sb_error *err)
{
    return check(GPU(EventRecord)(device->started, device->stream), "starting the timer", err);
}

sb_status sb_device_timer_stop(sb_device *device, double *seconds, sb_error *err)
{
    float milliseconds = 0;
    gpu_result result = GPU(EventRecord)(device->stopped, device->stream);
    if (result == GPU_SUCCESS)
        result = GPU(EventSynchronize)(device->stopped);
    if (result == GPU_SUCCESS)
        result = GPU(EventElapsedTime)(&milliseconds, device->started, device->stopped);
    if (milliseconds > 0)
        *seconds = (double)milliseconds * 1e-3;
    return check(result, "running the kernels", err);
}
