/* What every part of the harness shares. */
#ifndef SB_BASE_BASE_H
#define SB_BASE_BASE_H

#include <glib.h>
#include <inttypes.h>
#include <solvebench/plugin.h>
#include <stdbool.h>

/* Returns a failed status to the caller. Only for functions whose resources are g_auto. */
#define SB_TRY(call)                                                                               \
    do {                                                                                           \
        sb_status tried = (call);                                                                  \
        if (tried != SB_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

/* Seconds on a monotonic clock. */
double sb_clock_s(void);

/* Prints "solvebench: ..." and a newline to standard error. */
SB_PRINTF(1, 2) void sb_notice(const char *format, ...);

/* Puts text in front of the message in err. */
SB_PRINTF(2, 3) void sb_error_prefix(sb_error *err, const char *format, ...);

/* "f64", "f32" or "i32". */
const char *sb_type_name(sb_type type);

/* Element `index` of an array of any type, as a double; and the store that rounds to its type. */
static inline double sb_array_get(const sb_array *array, size_t index)
{
    if (array->type == SB_F64)
        return ((const double *)array->data)[index];
    if (array->type == SB_F32)
        return (double)((const float *)array->data)[index];
    return ((const int32_t *)array->data)[index];
}

static inline void sb_array_set(const sb_array *array, size_t index, double value)
{
    if (array->type == SB_F64)
        ((double *)array->data)[index] = value;
    else if (array->type == SB_F32)
        ((float *)array->data)[index] = (float)value;
    else
        ((int32_t *)array->data)[index] = (int32_t)value;
}

/* Bytes that this process can still allocate, within the machine's and its cgroup's limits. */
double sb_memory_available(void);

/* SB_ERR_INPUT, naming `what` and both amounts, if `bytes` are more than are available. */
sb_status sb_memory_check(double bytes, const char *what, sb_error *err);

#endif
