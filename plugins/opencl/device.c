/* Programs, buffers and commands on an OpenCL device. */
#include "opencl/opencl.h"

#include "kit/cache.h"

struct sb_program {
    cl_program program;
    GHashTable *kernels;
};

sb_status sb_opencl_check(cl_int code, const char *what, sb_error *err)
{
    switch (code) {
    case CL_SUCCESS:
        return SB_OK;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:
        return sb_fail(err, SB_ERR_MEMORY, "%s: out of memory (OpenCL error %d)", what, code);
    case CL_INVALID_WORK_GROUP_SIZE:
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s: the device cannot run a work-group this large",
                       what);
    default:
        return sb_fail(err, SB_ERR_FAILED, "%s: OpenCL error %d", what, code);
    }
}

sb_status sb_device_inspect(G_GNUC_UNUSED const char *source, G_GNUC_UNUSED bool strict,
                            const char *arch, G_GNUC_UNUSED GString *report, sb_error *err)
{
    return sb_fail(err, SB_ERR_UNSUPPORTED,
                   "OpenCL compiles only for a device that is present, so not for %s: "
                   "--compile works with cuda, hip and openmp",
                   arch);
}

/* NULL if there is no entry, or the driver refuses it. */
static cl_program load_cached(const sb_device *device, const char *path, const char *flags)
{
    g_autoptr(GBytes) entry = sb_cache_read(path);
    if (!entry)
        return NULL;
    gsize bytes = 0;
    const unsigned char *binary = g_bytes_get_data(entry, &bytes);
    cl_program program =
        clCreateProgramWithBinary(device->context, 1, &device->id, &bytes, &binary, NULL, NULL);
    if (program && clBuildProgram(program, 1, &device->id, flags, NULL, NULL) != CL_SUCCESS)
        g_clear_pointer(&program, clReleaseProgram);
    return program;
}

static void store_cached(const char *path, cl_program program)
{
    size_t bytes = 0;
    (void)clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    void *binary = g_malloc(bytes);
    g_autoptr(GBytes) entry = g_bytes_new_take(binary, bytes);
    if (bytes > 0 &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        sb_cache_write(path, entry);
}

static sb_status build(const sb_device *device, const char *source, const char *flags,
                       cl_program *program, sb_error *err)
{
    cl_int code = CL_SUCCESS;
    *program = clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (code != CL_SUCCESS)
        return sb_opencl_check(code, "creating a program", err);
    code = clBuildProgram(*program, 1, &device->id, flags, NULL, NULL);
    if (code == CL_SUCCESS)
        return SB_OK;

    size_t bytes = 0;
    (void)clGetProgramBuildInfo(*program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    g_autofree char *log = g_malloc0(bytes + 1);
    (void)clGetProgramBuildInfo(*program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    g_clear_pointer(program, clReleaseProgram);
    return sb_fail(err, SB_ERR_FAILED, "the OpenCL compiler failed (error %d):\n%s", code, log);
}

static void release_kernel(void *kernel)
{
    (void)clReleaseKernel(kernel);
}

sb_status sb_device_compile(sb_device *device, const char *source, bool strict,
                            sb_program **program, sb_error *err)
{
    g_autofree char *flags = g_strconcat(
        SB_OPENCL_FLAGS,
        strict && device->exact_f32_division ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
        device->oclgrind ? " -DON_OCLGRIND" : "", NULL);
    g_autofree char *path =
        device->identity ? sb_cache_path(source, flags, device->identity, NULL) : NULL;
    cl_program built = path ? load_cached(device, path, flags) : NULL;
    if (!built) {
        const sb_status status = build(device, source, flags, &built, err);
        if (status != SB_OK)
            return status;
        if (path)
            store_cached(path, built);
    }
    *program = g_new(sb_program, 1);
    (*program)->program = built;
    (*program)->kernels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_kernel);
    return SB_OK;
}

void sb_device_unload(G_GNUC_UNUSED sb_device *device, sb_program *program)
{
    g_hash_table_unref(program->kernels);
    (void)clReleaseProgram(program->program);
    g_free(program);
}

sb_status sb_device_alloc(sb_device *device, sb_buffer *buffer, G_GNUC_UNUSED void *host,
                          sb_error *err)
{
    cl_int code = CL_SUCCESS;
    buffer->native =
        clCreateBuffer(device->context, CL_MEM_READ_WRITE, MAX(buffer->bytes, 8), NULL, &code);
    g_autofree char *what = g_strdup_printf("allocating %zu bytes", buffer->bytes);
    return sb_opencl_check(code, what, err);
}

void sb_device_free(G_GNUC_UNUSED sb_device *device, sb_buffer *buffer)
{
    (void)clReleaseMemObject(buffer->native);
}

sb_status sb_device_fill(sb_device *device, const sb_buffer *to, size_t offset, size_t bytes,
                         uint8_t byte, sb_error *err)
{
    /* Drivers write a pattern at a time, so take the widest that fits. */
    uint8_t pattern[16];
    memset(pattern, byte, sizeof pattern);
    size_t width = sizeof pattern;
    while ((offset | bytes) % width != 0)
        width /= 2;
    return sb_opencl_check(clEnqueueFillBuffer(device->queue, to->native, pattern, width, offset,
                                               bytes, 0, NULL, NULL),
                           "filling a buffer", err);
}

/* NVIDIA's and AMD's drivers pin a buffer that they allocate on the host. */
sb_status sb_device_staging(sb_device *device, size_t bytes, void **memory, sb_error *err)
{
    cl_int code = CL_SUCCESS;
    device->staging = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                     bytes, NULL, &code);
    if (code == CL_SUCCESS)
        device->mapped =
            clEnqueueMapBuffer(device->queue, device->staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                               0, bytes, 0, NULL, NULL, &code);
    *memory = device->mapped;
    return sb_opencl_check(code, "allocating pinned memory", err);
}

/* A command need not start until its queue is flushed. */
static cl_int started(const sb_device *device, cl_int queued)
{
    return queued == CL_SUCCESS ? clFlush(device->queue) : queued;
}

sb_status sb_device_write(sb_device *device, const sb_buffer *to, size_t offset, size_t bytes,
                          const void *from, sb_error *err)
{
    const cl_int code = clEnqueueWriteBuffer(device->queue, to->native, CL_FALSE, offset, bytes,
                                             from, 0, NULL, NULL);
    return sb_opencl_check(started(device, code), "copying to the device", err);
}

sb_status sb_device_read(sb_device *device, const sb_buffer *from, size_t offset, size_t bytes,
                         void *to, sb_error *err)
{
    const cl_int code = clEnqueueReadBuffer(device->queue, from->native, CL_FALSE, offset, bytes,
                                            to, 0, NULL, NULL);
    return sb_opencl_check(started(device, code), "copying from the device", err);
}

sb_status sb_device_copy(sb_device *device, const sb_buffer *to, size_t to_offset,
                         const sb_buffer *from, size_t from_offset, size_t bytes, sb_error *err)
{
    return sb_opencl_check(clEnqueueCopyBuffer(device->queue, from->native, to->native, from_offset,
                                               to_offset, bytes, 0, NULL, NULL),
                           "copying on the device", err);
}

/* HIP depends on it, and this is where a kernel is tested without a GPU. */
static bool has_fixed_group(const sb_device *device, cl_kernel kernel)
{
    size_t size[3] = {0};
    (void)clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                   sizeof size, size, NULL);
    return size[0] > 0;
}

sb_status sb_device_launch(sb_device *device, sb_program *program, const sb_launch *launch,
                           sb_error *err)
{
    cl_int code = CL_SUCCESS;
    cl_kernel kernel = g_hash_table_lookup(program->kernels, launch->kernel);
    if (!kernel) {
        kernel = clCreateKernel(program->program, launch->kernel, &code);
        if (code != CL_SUCCESS)
            return sb_fail(err, SB_ERR_FAILED, "the program has no kernel %s (OpenCL error %d)",
                           launch->kernel, code);
        g_hash_table_insert(program->kernels, g_strdup(launch->kernel), kernel);
    }
    if (launch->group > SB_LARGEST_PLAIN_GROUP && !has_fixed_group(device, kernel))
        return sb_fail(err, SB_ERR_FAILED, "groups of %u need %s to be a GROUP_KERNEL",
                       launch->group, launch->kernel);
    for (cl_uint i = 0; i < launch->arg_count && code == CL_SUCCESS; i++)
        code = clSetKernelArg(kernel, i, launch->args[i].bytes, &launch->args[i].value);

    const size_t local = launch->group;
    const size_t global = (launch->work_items + local - 1) / local * local;
    if (code == CL_SUCCESS)
        code =
            clEnqueueNDRangeKernel(device->queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    return sb_opencl_check(code, launch->kernel, err);
}

sb_status sb_device_wait(sb_device *device, sb_error *err)
{
    return sb_opencl_check(clFinish(device->queue), "waiting for the device", err);
}

/* Drivers differ in what times they give a marker, so a run lies between two small fills. */
static cl_int tick(const sb_device *device, cl_event *event)
{
    const cl_uint zero = 0;
    return clEnqueueFillBuffer(device->queue, device->tick, &zero, sizeof zero, 0, sizeof zero, 0,
                               NULL, event);
}

sb_status sb_device_timer_start(sb_device *device, sb_error *err)
{
    g_clear_pointer(&device->started, clReleaseEvent);
    const cl_int code = started(device, tick(device, &device->started));
    return sb_opencl_check(code, "starting the timer", err);
}

sb_status sb_device_timer_stop(sb_device *device, double *seconds, sb_error *err)
{
    cl_event stopped = NULL;
    cl_ulong from_ns = 0;
    cl_ulong to_ns = 0;
    cl_int code = tick(device, &stopped);
    if (code == CL_SUCCESS)
        code = clFinish(device->queue);
    if (code == CL_SUCCESS)
        code = clGetEventProfilingInfo(device->started, CL_PROFILING_COMMAND_END, sizeof from_ns,
                                       &from_ns, NULL);
    if (code == CL_SUCCESS)
        code = clGetEventProfilingInfo(stopped, CL_PROFILING_COMMAND_START, sizeof to_ns, &to_ns,
                                       NULL);
    g_clear_pointer(&stopped, clReleaseEvent);
    if (code == CL_SUCCESS && to_ns > from_ns)
        *seconds = (double)(to_ns - from_ns) * 1e-9;
    return sb_opencl_check(code, "running the kernels", err);
}
