#include "run/loader.h"

#include "base/paths.h"
#include "run/python.h"

#include <dlfcn.h>

#define KIT_LIBRARY "libsolvebench-kit.so.1"

/* Names become parts of a case's name and of file names. */
static bool is_name(const char *text)
{
    return text != NULL && g_regex_match_simple("^[A-Za-z0-9_-]{1,64}$", text,
                                                G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}

static sb_status check_table(const sb_backend *table, sb_error *err)
{
    if (!table->open || !table->close || !table->create || !table->run || !table->release)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "it lacks open, close, create, run or release");
    if (!is_name(table->name))
        return sb_fail(err, SB_ERR_UNAVAILABLE, "its name must be letters, digits, '-' and '_'");
    for (uint32_t i = 0; i < table->method_count; i++)
        if (table->methods == NULL || !is_name(table->methods[i].family) ||
            !is_name(table->methods[i].name))
            return sb_fail(err, SB_ERR_UNAVAILABLE,
                           "method %u needs a family and a name of letters, digits, '-' and '_'",
                           i + 1);
    return SB_OK;
}

/* A plugin need not know where the kit is: it gets this program's. */
static void *open_library(const char *path, sb_error *err)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library != NULL)
        return library;
    sb_error_set(err, "%s", dlerror());
    if (strstr(err->message, KIT_LIBRARY) == NULL)
        return NULL;
    g_autofree char *kit = sb_library_path(KIT_LIBRARY);
    if (dlopen(kit, RTLD_NOW | RTLD_LOCAL) != NULL)
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL)
        sb_error_set(err, "%s", dlerror());
    return library;
}

static const sb_backend *provided_table;
static const char *provided_reason;

void sb_loader_provide(const sb_backend *table, const char *reason)
{
    provided_table = table;
    provided_reason = reason;
}

static const sb_backend *find_table(const char *path, sb_error *err)
{
    if (sb_is_python(path)) {
        sb_error_set(err, "%s",
                     provided_reason != NULL
                         ? provided_reason
                         : "a backend in Python runs in its interpreter, and not --in-process");
        return provided_table;
    }
    void *library = open_library(path, err);
    if (library == NULL)
        return NULL;
    const sb_backend *(*entry)(void) = NULL;
    *(void **)&entry = dlsym(library, "solvebench_backend");
    sb_error_set(err, "%s gives no table through solvebench_backend()", path);
    return entry != NULL ? entry() : NULL;
}

sb_status sb_loader_load(const char *path, sb_backend *backend, sb_error *err)
{
    sb_error why;
    const sb_backend *table = find_table(path, &why);
    if (table == NULL)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "%s", why.message);
    if (table->abi_major != SB_ABI_MAJOR)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "%s is built for ABI %u, and this program has %u",
                       path, table->abi_major, SB_ABI_MAJOR);
    memset(backend, 0, sizeof *backend);
    memcpy(backend, table, MIN(table->struct_size, sizeof *backend));
    sb_status status = check_table(backend, err);
    if (status != SB_OK)
        sb_error_prefix(err, "%s: ", path);
    return status;
}
