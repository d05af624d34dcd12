#include "kit/cache.h"
#include "kit/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#define TARGET_FLAGS " -march=native -mprefer-vector-width=512"
#else
#define TARGET_FLAGS " -mcpu=native"
#endif

#define COMMON_FLAGS                                                                               \
    "-O2" TARGET_FLAGS " -fno-math-errno -fno-trapping-math -fno-stack-protector "                 \
    "-fPIC -fno-plt -pipe -Wno-psabi"
#define BASE_FLAGS "-std=gnu11 " COMMON_FLAGS " -Werror=implicit-function-declaration"
#define CXX_FLAGS "-std=gnu++17 " COMMON_FLAGS " -ffp-contract=fast -fno-semantic-interposition"

typedef struct toolchain {
    const char *language, *variable, *usual_command, *file_name;
    char version[256]; /* Empty until it has been asked. */
} toolchain;

static toolchain c_tools = {"C", "SOLVEBENCH_CC", "cc", "program.c", ""};
static toolchain cxx_tools = {"C++", "SOLVEBENCH_CXX", "c++", "program.cpp", ""};

struct sb_host_library {
    void *handle;
    int memory_fd; /* Or -1. The loader knows the library by this number, so it stays open. */
};

static const char *compiler(const toolchain *tools)
{
    const char *command = g_getenv(tools->variable);
    return command && *command ? command : tools->usual_command;
}

static const char *flags(bool strict)
{
    return strict ? BASE_FLAGS " -ffp-contract=off" : BASE_FLAGS " -ffp-contract=fast";
}

bool sb_host_vector_libm(void)
{
    /* Never closed: every program needs it. tanh came with the last of the functions, in 2.35. */
    static void *libmvec;
    if (!libmvec)
        libmvec = dlopen("libmvec.so.1", RTLD_LAZY);
    return libmvec && dlsym(libmvec, "_ZGVbN2v_tanh");
}

static sb_status run_compiler(const toolchain *tools, const char *arguments, char **out,
                              sb_error *err)
{
    g_autofree char *line = g_strjoin(" ", compiler(tools), arguments, NULL);
    g_auto(GStrv) argv = NULL;
    g_autofree char *log = NULL;
    g_autoptr(GError) error = NULL;
    int wait_status = 0;
    if (!g_shell_parse_argv(line, NULL, &argv, &error) ||
        !g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, out, &log, &wait_status,
                      &error))
        return sb_fail(err, SB_ERR_UNAVAILABLE,
                       "cannot run the %s compiler '%s' (%s names another): %s", tools->language,
                       compiler(tools), tools->variable, error->message);
    if (!g_spawn_check_wait_status(wait_status, NULL))
        return sb_fail(err, SB_ERR_FAILED, "%s failed:\n%s", compiler(tools), log);
    return SB_OK;
}

static sb_status ask_version(toolchain *tools, sb_error *err)
{
    if (*tools->version)
        return SB_OK;
    g_autofree char *out = NULL;
    if (run_compiler(tools, "--version", &out, err) != SB_OK)
        return SB_ERR_UNAVAILABLE;
    g_strlcpy(tools->version, out, MIN(sizeof tools->version, strcspn(out, "\n") + 1));
    return SB_OK;
}

sb_status sb_host_report_compiler(const sb_host *host, sb_error *err)
{
    const sb_status status = ask_version(&c_tools, err);
    if (status != SB_OK)
        return status;
    host->fact(host, "compiler", c_tools.version);
    host->fact(host, "flags", flags(false));
    return SB_OK;
}

static sb_status translate(const toolchain *tools, const char *source, const char *options,
                           GBytes **result, sb_error *err)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("solvebench-XXXXXX", &error);
    if (!folder)
        return sb_fail(err, SB_ERR_FAILED, "%s", error->message);
    g_autofree char *input = g_build_filename(folder, tools->file_name, NULL);
    g_autofree char *output = g_build_filename(folder, "program", NULL);
    g_autofree char *quoted_input = g_shell_quote(input);
    g_autofree char *quoted_output = g_shell_quote(output);
    g_autofree char *arguments = g_strjoin(" ", quoted_input, "-o", quoted_output, options, NULL);

    sb_status status = SB_OK;
    char *data = NULL;
    gsize bytes = 0;
    if (g_file_set_contents_full(input, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, &error))
        status = run_compiler(tools, arguments, NULL, err);
    if (!error && status == SB_OK && g_file_get_contents(output, &data, &bytes, &error))
        *result = g_bytes_new_take(data, bytes);
    (void)g_remove(input);
    (void)g_remove(output);
    (void)g_rmdir(folder);
    if (error)
        return sb_fail(err, SB_ERR_FAILED, "%s", error->message);
    return status;
}

sb_status sb_host_assembly(const char *source, bool strict, const char *arch, GString *out,
                           sb_error *err)
{
    g_autofree char *quoted = g_shell_quote(arch);
    g_autofree char *options = g_strdup_printf("%s -S -march=%s", flags(strict), quoted);
    g_autoptr(GBytes) text = NULL;
    if (translate(&c_tools, "int probe;", options, &text, err) != SB_OK)
        return sb_fail(err, SB_ERR_INPUT, "%s knows no architecture '%s': try native",
                       compiler(&c_tools), arch);
    g_clear_pointer(&text, g_bytes_unref);
    const sb_status status = translate(&c_tools, source, options, &text, err);
    if (status == SB_OK)
        g_string_append_len(out, g_bytes_get_data(text, NULL), (gssize)g_bytes_get_size(text));
    return status;
}

/* Profilers can name the functions of a library that is a file, so the cache's copy comes first.
 * The copy in memory serves when the cache is unwritable, or mounted noexec. */
static sb_status load(const char *path, GBytes *code, sb_host_library *library, sb_error *err)
{
    g_autoptr(GBytes) stored = sb_cache_read(path);
    if (stored)
        library->handle = dlopen(path, RTLD_NOW);
    if (library->handle)
        return SB_OK;

    gsize bytes = 0;
    const void *data = g_bytes_get_data(code, &bytes);
    library->memory_fd = memfd_create("solvebench-kernels", MFD_CLOEXEC);
    if (library->memory_fd < 0 || write(library->memory_fd, data, bytes) != (ssize_t)bytes)
        return sb_fail(err, SB_ERR_FAILED, "cannot hold compiled code: %s", g_strerror(errno));
    g_autofree char *name = g_strdup_printf("/proc/self/fd/%d", library->memory_fd);
    library->handle = dlopen(name, RTLD_NOW);
    if (!library->handle)
        return sb_fail(err, SB_ERR_FAILED, "cannot load compiled code: %s", dlerror());
    return SB_OK;
}

static sb_status build(toolchain *tools, const char *source, const char *base_flags,
                       const char *more_flags, sb_host_library **library, sb_error *err)
{
    sb_status status = ask_version(tools, err);
    if (status != SB_OK)
        return status;
    g_autofree char *options = g_strconcat(base_flags, " -shared ", more_flags,
                                           sb_host_vector_libm() ? " -lmvec" : "", " -lm", NULL);
    /* What "native" means: nodes of different kinds may share a home folder. */
    g_autofree char *model = sb_host_cpuinfo("(?:model name|CPU part)");
    g_autofree char *features = sb_host_cpuinfo("(?:flags|Features)");
    g_autofree char *path =
        sb_cache_path(source, options, compiler(tools), tools->version, model, features, NULL);

    g_autoptr(GBytes) code = sb_cache_read(path);
    if (!code) {
        status = translate(tools, source, options, &code, err);
        if (status != SB_OK)
            return status;
        sb_cache_write(path, code);
    }
    *library = g_new(sb_host_library, 1);
    **library = (sb_host_library){.memory_fd = -1};
    status = load(path, code, *library, err);
    if (status != SB_OK)
        g_clear_pointer(library, sb_host_library_free);
    return status;
}

sb_status sb_host_compile(const char *source, bool strict, sb_host_library **library, sb_error *err)
{
    return build(&c_tools, source, flags(strict), "-nostartfiles", library, err);
}

sb_status sb_host_build(const char *source, bool cxx, const char *more_flags,
                        sb_host_library **library, sb_error *err)
{
    return build(cxx ? &cxx_tools : &c_tools, source, cxx ? CXX_FLAGS : flags(false), more_flags,
                 library, err);
}

sb_host_function *sb_host_library_find(const sb_host_library *library, const char *name)
{
    return G_GNUC_EXTENSION(sb_host_function *) dlsym(library->handle, name);
}

void sb_host_library_free(sb_host_library *library)
{
    if (!library)
        return;
    if (library->handle)
        dlclose(library->handle);
    if (library->memory_fd >= 0)
        close(library->memory_fd);
    g_free(library);
}
