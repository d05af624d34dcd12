/* NVRTC or hipRTC. The real one compiles, and then its machine code is handed out behind an image
 * (simulator.h) of the last form before it. No real driver would load the two together. */
#include "vendor.h"

#include <dlfcn.h>
#include <ftw.h>
#include <stdio.h>

typedef BY_VENDOR(nvrtcProgram, hiprtcProgram) program;
typedef BY_VENDOR(nvrtcResult, hiprtcResult) result;

#define SUCCESS BY_VENDOR(NVRTC_SUCCESS, HIPRTC_SUCCESS)
#define FAILURE BY_VENDOR(NVRTC_ERROR_INTERNAL_ERROR, HIPRTC_ERROR_INTERNAL_ERROR)
#define COMPILE BY_VENDOR(nvrtcCompileProgram, hiprtcCompileProgram)
#define GET_CODE BY_VENDOR(nvrtcGetCUBIN, hiprtcGetCode)
#define GET_CODE_SIZE BY_VENDOR(nvrtcGetCUBINSize, hiprtcGetCodeSize)
#define REAL(name) ((__typeof__(name) *)real_function(G_STRINGIFY(name)))

/* Of the program that was compiled last. */
static program compiled;
static char *image;

static void *real_function(const char *name)
{
    g_autofree char *file = g_strdup_printf(BY_VENDOR("libnvrtc.so.%d", "libamdhip64.so.%d"),
                                            BY_VENDOR(CUDA_VERSION / 1000, HIP_VERSION_MAJOR));
    return dlsym(dlopen(file, RTLD_NOW), name);
}

#ifdef __HIP_PLATFORM_AMD__

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

/* amdgpu.py is part of this compiler, so a change to it must change the keys of the cache. */
result hiprtcVersion(int *major, int *minor)
{
    SIM_TRY(REAL(hiprtcVersion)(major, minor));
    *minor = (int)(sim_translator_hash("amdgpu.py") % 1000000);
    return SUCCESS;
}

/* ROCm 5 shows its bitcode only among the temporary files that it is told to keep. */
static result compile(program source, int count, const char **options, char **body)
{
    g_autofree char *before = g_strdup(g_get_tmp_dir());
    g_autofree char *folder = g_dir_make_tmp("simulated-XXXXXX", NULL);
    if (!folder)
        return FAILURE;
    g_setenv("AMD_COMGR_SAVE_TEMPS", "1", TRUE);
    g_setenv("TMPDIR", folder, TRUE);
    const result status = REAL(COMPILE)(source, count, options);
    g_setenv("TMPDIR", before, TRUE);
    if (status == SUCCESS)
        *body = sim_run_translator("amdgpu.py", folder);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}

#else

static char *read_text(program source, result (*get_size)(program, size_t *),
                       result (*get)(program, char *))
{
    size_t bytes = 0;
    get_size(source, &bytes);
    char *text = g_malloc0(bytes + 1);
    get(source, text);
    return text;
}

static result compile(program source, int count, const char *const *options, char **body)
{
    static const char verbose[] = "--ptxas-options=-v";
    g_autofree const char **more = g_new0(const char *, count + 2);
    memcpy(more, options, (size_t)count * sizeof *more);
    if (!g_strv_contains(more, verbose))
        more[count++] = verbose;
    SIM_TRY(REAL(COMPILE)(source, count, more));

    g_autofree char *log =
        read_text(source, REAL(nvrtcGetProgramLogSize), REAL(nvrtcGetProgramLog));
    g_autofree char *ptx = read_text(source, REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX));
    g_autoptr(GRegex) entry =
        g_regex_new("entry function '(\\w+)'.*?(\\d+) bytes stack frame.*?Used (\\d+) registers",
                    G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *text = g_string_new(NULL);
    for (g_regex_match(entry, log, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *needs = g_match_info_expand_references(match, "\\1 \\3 \\2\n", NULL);
        g_string_append(text, needs);
    }
    g_string_append_printf(text, "\n%s", ptx);
    *body = g_string_free(text, FALSE);
    return SUCCESS;
}

#endif

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): there are two headers. */

result COMPILE(program source, int count, const char *BY_VENDOR(const, ) * options)
{
    const char *arch = "";
    for (int i = 0; i < count; i++)
        if (g_str_has_prefix(options[i], "--gpu-architecture="))
            arch = strchr(options[i], '=') + 1;
    g_autofree char *body = NULL;
    compiled = NULL;
    SIM_TRY(compile(source, count, options, &body));
    if (!body)
        return FAILURE;
    g_free(image);
    image = g_strconcat(SIM_IMAGE_HEADING, arch, "\n", body, NULL);
    compiled = source;
    return SUCCESS;
}

result GET_CODE_SIZE(program source, size_t *bytes)
{
    if (source != compiled)
        return FAILURE;
    SIM_TRY(REAL(GET_CODE_SIZE)(source, bytes));
    *bytes += strlen(image) + 1;
    return SUCCESS;
}

result GET_CODE(program source, char *code)
{
    return source == compiled ? REAL(GET_CODE)(source, g_stpcpy(code, image) + 1) : FAILURE;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
