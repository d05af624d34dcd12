#include "base/base.h"

#include <time.h>

double sb_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sb_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "solvebench: %s\n", text);
}

void sb_error_prefix(sb_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *prefix = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *whole = g_strconcat(prefix, err->message, NULL);
    g_strlcpy(err->message, whole, sizeof err->message);
}

const char *sb_type_name(sb_type type)
{
    if (type == SB_I32)
        return "i32";
    return type == SB_F64 ? "f64" : "f32";
}
