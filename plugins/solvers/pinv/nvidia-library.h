/* cuBLAS and cuSOLVER are loaded when a case needs them: they are large, and a node that runs the
 * other families need not have them. */
#ifndef SB_SOLVERS_PINV_NVIDIA_LIBRARY_H
#define SB_SOLVERS_PINV_NVIDIA_LIBRARY_H

#include <solvebench/plugin.h>

#include <dlfcn.h>
#include <glib.h>

/* For a list of functions written as an X macro: a struct's member, and its row for the loader. */
#define SB_LIBRARY_SLOT(name) __typeof__(name) *name;
#define SB_LIBRARY_NAME(name) G_STRINGIFY(name),

/* Fills a struct of nothing but such members. The library stays loaded. */
static inline sb_status sb_library_load(const char *file, const char *const *names, size_t count,
                                        void *slots, sb_error *err)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_NODELETE);
    for (size_t i = 0; i < count; i++) {
        void *function = library ? dlsym(library, names[i]) : NULL;
        if (function == NULL)
            return sb_fail(err, SB_ERR_UNAVAILABLE, "%s", dlerror());
        memcpy((char *)slots + i * sizeof function, &function, sizeof function);
    }
    return SB_OK;
}

#endif
