/* Compiling for NVIDIA's GPUs. */
#include "device/gpu/gpu.h"

#include <nvrtc.h>

#define FLAGS "--ftz=false --prec-div=true --prec-sqrt=true -w"

const sb_gpu_vendor sb_this_vendor = {
    .name = "nvidia",
    .arch_example = "sm_90",
    .flags = FLAGS " --fmad=true",
    .strict_flags = FLAGS " --fmad=false",
#if CUDA_VERSION >= 12090
    /* With a driver present, NVRTC could otherwise answer from its own cache and skip ptxas. */
    .report_flags = "--ptxas-options=-v --no-cache",
#else
    .report_flags = "--ptxas-options=-v",
#endif
    .nvidia = true,
};

sb_status sb_gpu_load_compiler(G_GNUC_UNUSED sb_error *err)
{
    return SB_OK; /* It is linked. */
}

/* A card that NVRTC knows gets machine code. A newer one gets the PTX of the newest architecture
 * before it, which its driver translates. */
sb_status sb_gpu_choose_target(sb_device *device, sb_error *err)
{
    int count = 0;
    (void)nvrtcGetNumSupportedArchs(&count);
    g_autofree int *known = g_new0(int, (size_t)count + 1);
    (void)nvrtcGetSupportedArchs(known);
    const long own = strtol(device->arch + strlen("sm_"), NULL, 10);
    int nearest = 0;
    for (int i = 0; i < count; i++)
        nearest = known[i] <= own ? MAX(nearest, known[i]) : nearest;
    g_autofree char *compiler = sb_gpu_compiler();
    if (nearest == 0)
        return sb_fail(err, SB_ERR_UNAVAILABLE,
                       "the card is %s, and the oldest that %s knows is sm_%d: build with an "
                       "older toolkit",
                       device->arch, compiler, known[0]);
    g_snprintf(device->target, sizeof device->target, "%s_%d", nearest == own ? "sm" : "compute",
               nearest);
    return SB_OK;
}

rtc_result sb_gpu_read_code(rtc_program program, const char *target, GBytes **code)
{
    const bool ptx = g_str_has_prefix(target, "compute");
    size_t bytes = 0;
    (void)(ptx ? nvrtcGetPTXSize : nvrtcGetCUBINSize)(program, &bytes);
    char *data = g_malloc0(bytes + 1);
    *code = g_bytes_new_take(data, bytes);
    return (rtc_result)(ptx ? nvrtcGetPTX : nvrtcGetCUBIN)(program, data);
}

bool sb_gpu_arch_plausible(const char *arch)
{
    return g_regex_match_simple("^sm_[0-9]+[a-z]?$", arch, G_REGEX_DOLLAR_ENDONLY, 0);
}

/* The first number that is followed by these words, or 0. */
static unsigned long number_before(const char *text, const char *words)
{
    const char *at = strstr(text, words);
    if (!at)
        return 0;
    while (at > text && g_ascii_isdigit(at[-1]))
        at--;
    return strtoul(at, NULL, 10);
}

void sb_gpu_report(const char *log, G_GNUC_UNUSED GBytes *code, GString *report)
{
    g_auto(GStrv) entries = g_strsplit(log, "Compiling entry function '", -1);
    for (guint i = 1; i < g_strv_length(entries); i++) {
        const char *entry = entries[i];
        g_string_append_printf(
            report, "%.*s: %lu registers, %lu bytes spilled, %lu bytes local, %lu bytes shared\n",
            (int)strcspn(entry, "'"), entry, number_before(entry, " registers"),
            number_before(entry, " bytes spill stores"), number_before(entry, " bytes stack frame"),
            number_before(entry, " bytes smem"));
    }
}
