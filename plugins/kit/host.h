/* The host's processor and its C compiler, for the openmp backend and the peers. The compiler is
 * the command in $SOLVEBENCH_CC, or cc. */
#ifndef SB_KIT_HOST_H
#define SB_KIT_HOST_H

#include <solvebench/plugin.h>

#include <glib.h>
#include <stdbool.h>

/* The first value of a key in /proc/cpuinfo, or "". Free it with g_free. */
char *sb_host_cpuinfo(const char *key);
/* Refuses any device but 0 and "cpu", and reports the processor as the device. */
sb_status sb_host_select(const sb_host *host, const char *selector, sb_error *err);
unsigned sb_host_threads(void);
/* Reads an option that is a whole number from 1 to `most`. Leaves `value` alone if it is absent. */
sb_status sb_host_count_option(const sb_case *spec, const char *key, unsigned most, unsigned *value,
                               sb_error *err);

/* Reports the compiler and its flags. SB_ERR_UNAVAILABLE if it does not run. */
sb_status sb_host_report_compiler(const sb_host *host, sb_error *err);
/* Whether programs get VECTOR_LIBM: glibc's libmvec, with all that the prelude needs. */
bool sb_host_vector_libm(void);

typedef struct sb_host_library sb_host_library;
typedef void sb_host_function(void);

/* Compiles C, or finds it in the cache, and loads it. */
sb_status sb_host_compile(const char *source, bool strict, sb_host_library **library,
                          sb_error *err);
/* The same for C or C++ that may have constructors, with more flags. The C++ compiler is the
 * command in $SOLVEBENCH_CXX, or c++. */
sb_status sb_host_build(const char *source, bool cxx, const char *more_flags,
                        sb_host_library **library, sb_error *err);
/* NULL if there is none. */
sb_host_function *sb_host_library_find(const sb_host_library *library, const char *name);
void sb_host_library_free(sb_host_library *library);
/* Appends the assembly for -march=ARCH. */
sb_status sb_host_assembly(const char *source, bool strict, const char *arch, GString *out,
                           sb_error *err);

#endif
