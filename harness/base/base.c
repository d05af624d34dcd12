#include "base/base.h"

#include <math.h>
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

/* The number after `label` in a file; infinity if the file, the label or the number is absent. */
static double number_in_file(const char *path, const char *label)
{
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (at == NULL)
        return HUGE_VAL;
    at += strlen(label);
    char *end = NULL;
    double value = g_ascii_strtod(at, &end);
    return end == at ? HUGE_VAL : value;
}

double sb_memory_available(void)
{
    return fmin(1024 * number_in_file("/proc/meminfo", "MemAvailable:"),
                number_in_file("/sys/fs/cgroup/memory.max", ""));
}

sb_status sb_memory_check(double bytes, const char *what, sb_error *err)
{
    double available = sb_memory_available();
    if (bytes <= available)
        return SB_OK;
    return sb_fail(err, SB_ERR_INPUT, "%s needs about %.3g GB of memory, and %.3g GB is available",
                   what, bytes / 1e9, available / 1e9);
}
