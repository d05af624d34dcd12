/* Compiling for NVIDIA's GPUs. */
#include "device/gpu/gpu.h"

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
