/* Choosing an OpenCL device, and learning what it can do. */
#include "opencl/opencl.h"

#include <ftw.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64, TEXT_BYTES = 256 };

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

/* Each gives 0 for a property that the device lacks. */
static cl_uint narrow_property(cl_device_id id, cl_device_info name)
{
    cl_uint value = 0;
    return clGetDeviceInfo(id, name, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

static cl_ulong wide_property(cl_device_id id, cl_device_info name)
{
    cl_ulong value = 0;
    return clGetDeviceInfo(id, name, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

static char *text_property(cl_device_id id, cl_device_info name)
{
    size_t bytes = 0;
    (void)clGetDeviceInfo(id, name, 0, NULL, &bytes);
    char *text = g_malloc0(bytes + 1);
    (void)clGetDeviceInfo(id, name, bytes, text, NULL);
    return g_strstrip(text);
}

static cl_uint list_devices(cl_device_id *devices)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    cl_uint count = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < MIN(platform_count, MOST_PLATFORMS) && count < MOST_DEVICES; i++) {
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count, devices + count,
                           &found) == CL_SUCCESS)
            count = MIN(count + found, MOST_DEVICES);
    }
    return count;
}

static cl_uint first_of_type(const cl_device_id *devices, cl_uint count, cl_device_type type)
{
    cl_uint i = 0;
    while (i < count && !(wide_property(devices[i], CL_DEVICE_TYPE) & type))
        i++;
    return i;
}

static sb_status select_device(const char *selector, cl_device_id *id, sb_error *err)
{
    cl_device_id devices[MOST_DEVICES];
    const cl_uint count = list_devices(devices);
    if (count == 0)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no OpenCL driver offers a device");

    guint64 index = first_of_type(devices, count, CL_DEVICE_TYPE_GPU);
    if (!*selector)
        index = index < count ? index : 0;
    else if (strcmp(selector, "cpu") == 0)
        index = first_of_type(devices, count, CL_DEVICE_TYPE_CPU);
    else if (strcmp(selector, "gpu") != 0 &&
             !g_ascii_string_to_unsigned(selector, 10, 0, G_MAXUINT, &index, NULL))
        return sb_fail(err, SB_ERR_INPUT, "no device '%s': give a number, gpu or cpu", selector);
    if (index < count) {
        *id = devices[index];
        return SB_OK;
    }

    g_autoptr(GString) names = g_string_new(NULL);
    for (cl_uint i = 0; i < count; i++) {
        g_autofree char *name = text_property(devices[i], CL_DEVICE_NAME);
        g_string_append_printf(names, "%s%u (%s)", i ? ", " : "", i, name);
    }
    return sb_fail(err, SB_ERR_UNAVAILABLE, "no device '%s': OpenCL has %s", selector, names->str);
}

void sb_device_nominal(G_GNUC_UNUSED const char *arch, sb_traits *traits)
{
    *traits = sb_traits_of_gpu(32);
}

static void read_traits(cl_device_id id, sb_traits *traits)
{
    g_autofree char *extensions = text_property(id, CL_DEVICE_EXTENSIONS);
    const cl_ulong single = wide_property(id, CL_DEVICE_SINGLE_FP_CONFIG);
    size_t largest_group = 1;
    (void)clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof largest_group, &largest_group,
                          NULL);
    unsigned warp = 32;
    if (strstr(extensions, "cl_nv_device_attribute_query"))
        warp = narrow_property(id, NVIDIA_WARP_SIZE);
    if (strstr(extensions, "cl_amd_device_attribute_query"))
        warp = narrow_property(id, AMD_WAVEFRONT_WIDTH);

    *traits = sb_traits_of_gpu(MAX(warp, 1));
    traits->host_processor = wide_property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    traits->units = MAX(narrow_property(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    traits->largest_group = (unsigned)largest_group;
    traits->group = MIN(traits->host_processor ? 16 : traits->group, traits->largest_group);
    traits->resident = traits->units * traits->group * (traits->host_processor ? 1 : 16);
    traits->warp = traits->host_processor ? 1 : traits->warp;
    traits->shared_bytes = wide_property(id, CL_DEVICE_LOCAL_MEM_SIZE);
    traits->cache_bytes = wide_property(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    traits->memory_bytes = wide_property(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    traits->largest_buffer_bytes = wide_property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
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
    g_autofree char *name = text_property(device->id, CL_DEVICE_NAME);
    g_autofree char *driver = text_property(device->id, CL_DRIVER_VERSION);
    g_autofree char *language = text_property(device->id, CL_DEVICE_OPENCL_C_VERSION);
    g_autofree char *extensions = text_property(device->id, CL_DEVICE_EXTENSIONS);
    host->fact(host, "device", name);
    host->fact(host, "platform", platform_name);
    host->fact(host, "driver", driver);
    host->fact(host, "compiler", language);
    host->fact(host, "flags", SB_OPENCL_FLAGS);

    /* PoCL has a cache of its own, and to give us a binary it would compile every kernel again.
     * Oclgrind needs the source for its reports. */
    if (!strstr(platform_name, "Portable Computing Language") && !strstr(platform_name, "Oclgrind"))
        device->identity = g_strjoin("\n", platform_name, name, driver, NULL);
    if (strstr(extensions, "cl_nv_device_attribute_query"))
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
    const sb_status status = select_device(selector, &id, err);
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
    if (sb_opencl_check(code, "opening the device", err) != SB_OK) {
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
