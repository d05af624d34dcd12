/* Finds ROCm when the backend is first used, so that one build serves releases 5, 6 and 7. They
 * keep the functions, constants and structs of the older headers that this backend uses. */
#include "device/gpu/gpu.h"

#include <dlfcn.h>

sb_rocm_functions sb_rocm;
static const char *found_in; /* The folder, with its slash, or "". */

/* The newest release in a folder, or with "" in the system's own folders. Its major number, or 0.
 */
static int open_runtime(const char *folder)
{
    for (int major = MAX(7, HIP_VERSION_MAJOR); major >= MAX(5, HIP_VERSION_MAJOR); major--) {
        g_autofree char *runtime = g_strdup_printf("%slibamdhip64.so.%d", folder, major);
        g_autofree char *compiler = g_strdup_printf("%slibhiprtc.so.%d", folder, major);
        if (!dlopen(runtime, RTLD_NOW | RTLD_GLOBAL))
            continue;
        /* Before 5.3, hipRTC is within the runtime. */
        (void)dlopen(compiler, RTLD_NOW | RTLD_GLOBAL);
        found_in = g_intern_string(folder);
        return major;
    }
    return 0;
}

static int open_rocm(void)
{
    const char *const roots[] = {g_getenv("ROCM_PATH"), SB_ROCM_ROOT};
    for (size_t i = 0; i < SB_COUNT(roots); i++) {
        g_autofree char *folder = roots[i] ? g_strconcat(roots[i], "/lib/", NULL) : NULL;
        const int major = folder ? open_runtime(folder) : 0;
        if (major)
            return major;
    }
    return open_runtime("");
}

sb_status sb_gpu_load_compiler(sb_error *err)
{
#define ROW(name) {G_STRINGIFY(name), &sb_rocm.name},
    static const sb_gpu_symbol symbols[] = {SB_ROCM_FUNCTIONS(ROW)};
#undef ROW
    if (sb_rocm.major)
        return SB_OK;
    const int major = open_rocm();
    if (!major)
        return sb_fail(err, SB_ERR_UNAVAILABLE,
                       "no libamdhip64 of ROCm %d or later in $ROCM_PATH, " SB_ROCM_ROOT
                       " or the system's libraries",
                       HIP_VERSION_MAJOR);
    const char *missing = sb_gpu_find(RTLD_DEFAULT, symbols, SB_COUNT(symbols));
    if (missing)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "ROCm %d here lacks %s", major, missing);
    sb_rocm.major = major;
    return SB_OK;
}

/* Its version went from 2 to 3 within ROCm 6. */
void *sb_rocm_open_comgr(void)
{
    void *library = NULL;
    for (int version = sb_rocm.major > 5 ? 3 : 2; version >= 2 && !library; version--) {
        g_autofree char *path = g_strdup_printf("%slibamd_comgr.so.%d", found_in, version);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}
