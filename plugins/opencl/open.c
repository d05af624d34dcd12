/* Opening an OpenCL device, and learning what it can do. */
#include "opencl/opencl.h"

#include <ftw.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { TEXT_BYTES = 256 };

/* From cl_nv_device_attribute_query and cl_amd_device_attribute_query. */
enum {
    NVIDIA_WARP_SIZE = 0x4003,
    NVIDIA_PCI_BUS = 0x4008,
    NVIDIA_PCI_SLOT = 0x4009,
    NVIDIA_PCI_DOMAIN = 0x400a,
    AMD_WAVEFRONT_WIDTH = 0x4043
};

#define PRIVATE_STACK_BYTES ((size_t)256 << 20)

const sb_platform sb_this_platform = {
    .name = "opencl",
    .summary = "any OpenCL 1.2 device, a GPU if there is one",
    .kind = SB_KIND_GPU,
    .prelude = (const char *const[]){"prelude/opencl.h", "prelude/common.h", "prelude/one-lane.h",
                                     "prelude/derived.h", NULL},
};

/* 0 for a property that the device lacks. */
static cl_uint narrow_property(cl_device_id id, cl_device_info name)
{
    cl_uint value = 0;
    return clGetDeviceInfo(id, name, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

cl_ulong sb_opencl_number(cl_device_id id, cl_device_info name)
{
    cl_ulong value = 0;
    return clGetDeviceInfo(id, name, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

char *sb_opencl_text(cl_device_id id, cl_device_info name)
{
    size_t bytes = 0;
    (void)clGetDeviceInfo(id, name, 0, NULL, &bytes);
    char *text = g_malloc0(bytes + 1);
    (void)clGetDeviceInfo(id, name, bytes, text, NULL);
    return g_strstrip(text);
}

static bool is_nvidia(cl_device_id id)
{
    g_autofree char *extensions = sb_opencl_text(id, CL_DEVICE_EXTENSIONS);
    return strstr(extensions, "cl_nv_device_attribute_query");
}

void sb_device_nominal(G_GNUC_UNUSED const char *arch, sb_traits *traits)
{
    *traits = sb_traits_of_gpu(32);
}

static void read_traits(cl_device_id id, sb_traits *traits)
{
    g_autofree char *extensions = sb_opencl_text(id, CL_DEVICE_EXTENSIONS);
    const cl_ulong single = sb_opencl_number(id, CL_DEVICE_SINGLE_FP_CONFIG);
    size_t largest_group = 1;
    (void)clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof largest_group, &largest_group,
                          NULL);
    unsigned warp = 32;
    if (is_nvidia(id))
        warp = narrow_property(id, NVIDIA_WARP_SIZE);
    if (strstr(extensions, "cl_amd_device_attribute_query"))
        warp = narrow_property(id, AMD_WAVEFRONT_WIDTH);

    *traits = sb_traits_of_gpu(MAX(warp, 1));
    (void)clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof traits->name, traits->name, NULL);
    traits->host_processor = sb_opencl_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    traits->units = MAX(narrow_property(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    traits->largest_group = (unsigned)largest_group;
    traits->group = MIN(traits->host_processor ? 16 : traits->group, traits->largest_group);
    traits->resident = traits->units * traits->group * (traits->host_processor ? 1 : 16);
    traits->warp = traits->host_processor ? 1 : traits->warp;
    traits->shared_bytes = sb_opencl_number(id, CL_DEVICE_LOCAL_MEM_SIZE);
    traits->cache_bytes = sb_opencl_number(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    traits->memory_bytes = sb_opencl_number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    traits->largest_buffer_bytes = sb_opencl_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    traits->private_bytes = sb_private_bytes(traits, is_nvidia(id));
    traits->f64 = strstr(extensions, "cl_khr_fp64");
    traits->atomics_f64 = traits->f64 && strstr(extensions, "cl_khr_int64_base_atomics");
    traits->exact_f32_division = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    traits->f32_subnormals = single & CL_FP_DENORM;
}

static void identify(const sb_host *host, sb_device *device)
{
    cl_platform_id platform = NULL;
    char platform_name[TEXT_BYTES] = "";
    (void)clGetDeviceInfo(device->id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    (void)clGetPlatformInfo(platform, CL_PLATFORM_NAME, TEXT_BYTES, platform_name, NULL);
    g_autofree char *name = sb_opencl_text(device->id, CL_DEVICE_NAME);
    g_autofree char *driver = sb_opencl_text(device->id, CL_DRIVER_VERSION);
    g_autofree char *language = sb_opencl_text(device->id, CL_DEVICE_OPENCL_C_VERSION);
    host->fact(host, "device", name);
    host->fact(host, "platform", platform_name);
    host->fact(host, "driver", driver);
    host->fact(host, "compiler", language);
    host->fact(host, "flags", SB_OPENCL_FLAGS);

    /* PoCL has a cache of its own, and to give us a binary it would compile every kernel again.
     * Oclgrind needs the source for its reports. */
    device->oclgrind = strstr(platform_name, "Oclgrind");
    if (!strstr(platform_name, "Portable Computing Language") && !device->oclgrind)
        device->identity = g_strjoin("\n", platform_name, name, driver, NULL);
    if (is_nvidia(device->id))
        g_snprintf(device->nvml_address, sizeof device->nvml_address, "%08x:%02x:%02x.0",
                   narrow_property(device->id, NVIDIA_PCI_DOMAIN),
                   narrow_property(device->id, NVIDIA_PCI_BUS),
                   narrow_property(device->id, NVIDIA_PCI_SLOT) >> 3);
}

/* PoCL keeps the private arrays of a whole work-group on the stack of one of its threads. */
static void enlarge_stacks(void)
{
    pthread_attr_t attributes;
    if (pthread_getattr_default_np(&attributes) != 0)
        return;
    if (pthread_attr_setstacksize(&attributes, PRIVATE_STACK_BYTES) == 0)
        (void)pthread_setattr_default_np(&attributes);
    (void)pthread_attr_destroy(&attributes);
}

static char *lent_folder;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static void remove_lent_folder(void)
{
    (void)nftw(lent_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* PoCL offers no device unless it can make its cache folder. */
static void lend_cache_folder(void)
{
    g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), "pocl", NULL);
    if (g_getenv("POCL_CACHE_DIR") ||
        (g_mkdir_with_parents(usual, 0700) == 0 && access(usual, W_OK) == 0))
        return;
    lent_folder = g_dir_make_tmp("solvebench-pocl-XXXXXX", NULL);
    if (lent_folder) {
        g_setenv("POCL_CACHE_DIR", lent_folder, FALSE);
        (void)atexit(remove_lent_folder);
    }
}

sb_status sb_device_open(const sb_host *host, const char *selector, sb_device **out,
                         sb_traits *traits, sb_error *err)
{
    enlarge_stacks();
    lend_cache_folder();
    /* Unbound, PoCL's threads may share a processor. It binds them from processor 0 on. */
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
        CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_ONLN))
        g_setenv("POCL_AFFINITY", "1", FALSE);
    cl_device_id id = NULL;
    const sb_status status = sb_opencl_select(selector, &id, err);
    if (status != SB_OK)
        return status;

    sb_device *device = g_new0(sb_device, 1);
    cl_int code = CL_SUCCESS;
    device->id = id;
    device->context = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        device->queue = clCreateCommandQueue(device->context, id, CL_QUEUE_PROFILING_ENABLE, &code);
    if (code == CL_SUCCESS)
        device->tick = clCreateBuffer(device->context, CL_MEM_READ_WRITE, 4, NULL, &code);
    const char *what = !device->context && is_nvidia(id)
                           ? "opening the card, which in exclusive-process mode serves one process"
                           : "opening the device";
    if (sb_opencl_check(code, what, err) != SB_OK) {
        sb_device_close(device);
        return SB_ERR_UNAVAILABLE;
    }
    read_traits(id, traits);
    device->exact_f32_division = traits->exact_f32_division;
    identify(host, device);
    *out = device;
    return SB_OK;
}

void sb_device_close(sb_device *device)
{
    g_clear_pointer(&device->started, clReleaseEvent);
    if (device->mapped)
        (void)clEnqueueUnmapMemObject(device->queue, device->staging, device->mapped, 0, NULL,
                                      NULL);
    if (device->queue)
        (void)clFinish(device->queue);
    g_clear_pointer(&device->staging, clReleaseMemObject);
    g_clear_pointer(&device->tick, clReleaseMemObject);
    g_clear_pointer(&device->queue, clReleaseCommandQueue);
    g_clear_pointer(&device->context, clReleaseContext);
    g_free(device->identity);
    g_free(device);
}

sb_native sb_device_native(const sb_device *device)
{
    return (sb_native){.context = device->context, .queue = device->queue, .device = device->id};
}

const char *sb_device_nvml_address(const sb_device *device)
{
    return device->nvml_address;
}
