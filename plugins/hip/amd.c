/* Compiling for AMD's GPUs. */
#include "device/gpu/gpu.h"

#include <dlfcn.h>

/* Hardware atomics are safe on memory from hipMalloc. A kernel that must allow for groups of 1024
 * gets at most half of the registers. */
#define FLAGS                                                                                      \
    "-O3 -w -munsafe-fp-atomics --gpu-max-threads-per-block=" G_STRINGIFY(                         \
        SB_LARGEST_PLAIN_GROUP) " -fno-gpu-flush-denormals-to-zero "                               \
                                "-fhip-fp32-correctly-rounded-divide-sqrt"

const sb_gpu_vendor sb_this_vendor = {
    .name = "amd",
    .arch_example = "gfx90a",
    .flags = FLAGS " -ffp-contract=fast",
    .strict_flags = FLAGS " -ffp-contract=off",
    .report_flags = "",
};

/* hipRTC crashes on a processor that it does not know, so ask the library beneath it. */
bool sb_gpu_arch_plausible(const char *arch)
{
    typedef int isa_name_function(size_t index, const char **name);
    if (!g_regex_match_simple("^gfx[0-9a-f]+$", arch, G_REGEX_DOLLAR_ENDONLY, 0))
        return false;
    void *comgr = sb_rocm_open_comgr();
    isa_name_function *isa_name =
        comgr ? G_GNUC_EXTENSION(isa_name_function *) dlsym(comgr, "amd_comgr_get_isa_name") : NULL;
    const char *name = NULL;
    for (size_t i = 0; isa_name && isa_name(i, &name) == 0; i++)
        if (g_str_has_suffix(name, arch))
            return true;
    return !isa_name;
}

/* A device's architecture ends in its features, as in gfx90a:sramecc+:xnack-. */
sb_status sb_gpu_choose_target(sb_device *device, sb_error *err)
{
    g_autofree char *processor = g_strndup(device->arch, strcspn(device->arch, ":"));
    g_autofree char *compiler = sb_gpu_compiler();
    if (!sb_gpu_arch_plausible(processor) || !sb_gpu_knows_architecture(device->arch))
        return sb_fail(err, SB_ERR_UNAVAILABLE,
                       "%s cannot compile for the card, %s: set ROCM_PATH to a newer ROCm",
                       compiler, processor);
    g_strlcpy(device->target, device->arch, sizeof device->target);
    return SB_OK;
}

rtc_result sb_gpu_read_code(rtc_program program, G_GNUC_UNUSED const char *target, GBytes **code)
{
    size_t bytes = 0;
    (void)RTC(GetCodeSize)(program, &bytes);
    char *data = g_malloc0(bytes + 1);
    *code = g_bytes_new_take(data, bytes);
    return RTC(GetCode)(program, data);
}

/* A code object describes its kernels in MessagePack, with each key once a kernel and in
 * alphabetical order (LLVM's "User Guide for AMDGPU Backend", code object V3 and later). */
typedef struct cursor {
    const uint8_t *at, *end;
} cursor;

static bool skip_key(cursor *c, const char *key)
{
    const uint8_t *found = memmem(c->at, (size_t)(c->end - c->at), key, strlen(key));
    c->at = found ? found + strlen(key) : c->end;
    return c->at < c->end;
}

static size_t read_big_endian(cursor *c, size_t bytes)
{
    size_t value = 0;
    while (bytes-- > 0 && c->at < c->end)
        value = value << 8 | *c->at++;
    return value;
}

static size_t read_number(cursor *c, const char *key)
{
    if (!skip_key(c, key))
        return 0;
    const uint8_t tag = *c->at++;
    return tag < 0x80 ? tag : read_big_endian(c, (size_t)1 << (tag & 3));
}

static char *read_text(cursor *c, const char *key)
{
    if (!skip_key(c, key))
        return NULL;
    const uint8_t tag = *c->at++;
    const size_t length = tag < 0xc0 ? tag & 0x1fU : read_big_endian(c, tag == 0xd9 ? 1 : 2);
    return g_strndup((const char *)c->at, MIN(length, (size_t)(c->end - c->at)));
}

void sb_gpu_report(G_GNUC_UNUSED const char *log, GBytes *code, GString *report)
{
    const uint8_t *start = g_bytes_get_data(code, NULL);
    cursor c = {start, start + g_bytes_get_size(code)};
    for (;;) {
        const size_t shared = read_number(&c, ".group_segment_fixed_size");
        g_autofree char *name = read_text(&c, ".name");
        if (!name)
            return;
        const size_t local = read_number(&c, ".private_segment_fixed_size");
        const size_t scalars = read_number(&c, ".sgpr_count");
        const size_t vectors = read_number(&c, ".vgpr_count");
        const size_t spills = read_number(&c, ".vgpr_spill_count");
        g_string_append_printf(report,
                               "%s: %zu registers, %zu bytes spilled, %zu bytes local, "
                               "%zu bytes shared, %zu scalar registers\n",
                               name, vectors, 4 * spills, local, shared, scalars);
    }
}
