/* NVRTC or hipRTC. Neither needs a device. */
#include "device/gpu/gpu.h"

#include "kit/cache.h"

#include <dlfcn.h>

const char *sb_gpu_find(void *library, const sb_gpu_symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return symbols[i].name;
        memcpy(symbols[i].member, &function, sizeof function);
    }
    return NULL;
}

/* hipRTC gives every release the same version, so the name of its file tells them apart. */
char *sb_gpu_compiler(void)
{
    int major = 0;
    int minor = 0;
    Dl_info library = {0};
    (void)RTC(Version)(&major, &minor);
    (void)dladdr(G_GNUC_EXTENSION(void *) RTC_FUNCTION, &library);
    g_autofree char *path = library.dli_fname ? realpath(library.dli_fname, NULL) : NULL;
    g_autofree char *file = g_path_get_basename(path ? path : "");
    return g_strdup_printf(RTC_NAME " %d.%d (%s), built with " GPU_TOOLKIT, major, minor, file);
}

static char *flags_for(bool strict, const char *arch, const char *more)
{
    return g_strstrip(g_strdup_printf("--gpu-architecture=%s %s %s", arch,
                                      strict ? sb_this_vendor.strict_flags : sb_this_vendor.flags,
                                      more));
}

static char *read_log(rtc_program program)
{
    size_t bytes = 0;
    (void)RTC(GetProgramLogSize)(program, &bytes);
    char *log = g_malloc0(bytes + 1);
    if (bytes > 0)
        (void)RTC(GetProgramLog)(program, log);
    return log;
}

/* The caller frees the code and the log, whatever the status. */
static sb_status translate(const char *source, const char *arch, const char *flags, GBytes **code,
                           char **log, sb_error *err)
{
    g_auto(GStrv) options = g_strsplit(flags, " ", -1);
    rtc_program program = NULL;
    rtc_result result = RTC(CreateProgram)(&program, source, "program.cu", 0, NULL, NULL);
    if (result == RTC_SUCCESS) {
        result = RTC(CompileProgram)(program, (int)g_strv_length(options), (const char **)options);
        *log = read_log(program);
        if (result == RTC_SUCCESS)
            result = sb_gpu_read_code(program, arch, code);
        (void)RTC(DestroyProgram)(&program);
    }
    if (result != RTC_SUCCESS && *log && strstr(*log, "stack frame size"))
        return sb_fail(err, SB_ERR_UNSUPPORTED,
                       "a work item needs more private memory than %s allows:\n%s", arch, *log);
    if (result != RTC_SUCCESS)
        return sb_fail(err, SB_ERR_FAILED, RTC_NAME " failed (%s) with %s:\n%s",
                       RTC(GetErrorString)(result), flags, *log ? *log : "");
    return SB_OK;
}

sb_status sb_gpu_compile(const char *source, bool strict, const char *arch, GBytes **code,
                         sb_error *err)
{
    g_autofree char *flags = flags_for(strict, arch, "");
    g_autofree char *compiler = sb_gpu_compiler();
    g_autofree char *path = sb_cache_path(source, flags, compiler, NULL);
    *code = sb_cache_read(path);
    if (*code)
        return SB_OK;
    g_autofree char *log = NULL;
    const sb_status status = translate(source, arch, flags, code, &log, err);
    if (status == SB_OK)
        sb_cache_write(path, *code);
    else
        g_clear_pointer(code, g_bytes_unref);
    return status;
}

bool sb_gpu_knows_architecture(const char *arch)
{
    g_autoptr(GBytes) code = NULL;
    sb_error ignored;
    return sb_gpu_compile("extern \"C\" __global__ void probe() {}", false, arch, &code,
                          &ignored) == SB_OK;
}

sb_status sb_device_inspect(const char *source, bool strict, const char *arch, GString *report,
                            sb_error *err)
{
    sb_status status = sb_gpu_load_compiler(err);
    if (status != SB_OK)
        return status;
    g_autofree char *flags = flags_for(strict, arch, sb_this_vendor.report_flags);
    g_autofree char *compiler = sb_gpu_compiler();
    g_autoptr(GBytes) code = NULL;
    g_autofree char *log = NULL;
    const bool plausible = sb_gpu_arch_plausible(arch);
    if (plausible)
        status = translate(source, arch, flags, &code, &log, err);
    if (plausible && status == SB_OK) {
        g_string_append_printf(report, "compiled for %s by %s: %zu bytes\n", arch, compiler,
                               g_bytes_get_size(code));
        sb_gpu_report(log, code, report);
        return SB_OK;
    }
    if (plausible && sb_gpu_knows_architecture(arch))
        return status;
    return sb_fail(err, SB_ERR_INPUT,
                   RTC_NAME " knows no architecture '%s': one that it knows is %s", arch,
                   sb_this_vendor.arch_example);
}
