/* Keeps every OpenCL driver but one out of the process. The loader opens them all to list their
 * devices, and two that bring LLVM, such as PoCL and AMD's, abort when one of them then compiles.
 * So a child process makes the choice, and the loader here is told of that driver alone. */
#include "opencl/opencl.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

/* What the child leaves for its parent. */
typedef struct choice {
    sb_status status;
    sb_error err;
    char library[PATH_MAX];
    cl_uint position; /* Among that library's devices. */
} choice;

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
    while (i < count && !(sb_opencl_number(devices[i], CL_DEVICE_TYPE) & type))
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
        g_autofree char *name = sb_opencl_text(devices[i], CL_DEVICE_NAME);
        g_string_append_printf(names, "%s%u (%s)", i ? ", " : "", i, name);
    }
    return sb_fail(err, SB_ERR_UNAVAILABLE, "no device '%s': OpenCL has %s", selector, names->str);
}

/* By cl_khr_icd, every object starts with a pointer to its driver's table of functions, and the
 * fourth of those is clGetDeviceInfo. */
static const char *library_of(cl_device_id id)
{
    Dl_info info = {0};
    return dladdr((*(void ***)id)[3], &info) ? info.dli_fname : "";
}

static void choose(const char *selector, choice *made)
{
    cl_device_id id = NULL;
    cl_device_id devices[MOST_DEVICES];
    made->status = select_device(selector, &id, &made->err);
    if (made->status != SB_OK)
        return;
    g_strlcpy(made->library, library_of(id), sizeof made->library);
    const cl_uint count = list_devices(devices);
    for (cl_uint i = 0; i < count && devices[i] != id; i++)
        made->position += strcmp(library_of(devices[i]), made->library) == 0;
}

static choice choose_in_child(const char *selector)
{
    choice made = {SB_ERR_UNAVAILABLE, {"an OpenCL driver crashed while listing devices"}, "", 0};
    choice *shared =
        mmap(NULL, sizeof made, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return made;
    *shared = made;
    const pid_t child = fork();
    if (child == 0) {
        choose(selector, shared);
        _exit(0);
    }
    if (child > 0)
        (void)waitpid(child, NULL, 0);
    made = *shared;
    (void)munmap(shared, sizeof made);
    return made;
}

/* The loader reads its folder once, at the first call. */
static sb_status select_alone(const choice *made, cl_device_id *id, sb_error *err)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("solvebench-icd-XXXXXX", &error);
    g_autofree char *file = folder ? g_build_filename(folder, "chosen.icd", NULL) : NULL;
    if (!folder)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "%s", error->message);
    g_autofree char *position = g_strdup_printf("%u", made->position);
    g_setenv("OCL_ICD_VENDORS", folder, TRUE);
    sb_status status = SB_ERR_UNAVAILABLE;
    if (g_file_set_contents(file, made->library, -1, &error))
        status = select_device(position, id, err);
    else
        sb_error_set(err, "%s", error->message);
    (void)g_remove(file);
    (void)g_rmdir(folder);
    return status;
}

static unsigned count_drivers(void)
{
    const char *folder = g_getenv("OCL_ICD_VENDORS");
    g_autoptr(GDir) listing = g_dir_open(folder ? folder : "/etc/OpenCL/vendors", 0, NULL);
    unsigned count = 0;
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));)
        count += g_str_has_suffix(name, ".icd") ? 1 : 0;
    return count;
}

sb_status sb_opencl_select(const char *selector, cl_device_id *id, sb_error *err)
{
    if (count_drivers() <= 1)
        return select_device(selector, id, err);
    const choice made = choose_in_child(selector);
    if (made.status != SB_OK)
        return sb_fail(err, made.status, "%s", made.err.message);
    return select_alone(&made, id, err);
}
