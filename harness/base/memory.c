#include "base/memory.h"

#include "base/base.h"

#include <math.h>
#include <sys/resource.h>

/* The number after `label` in a file, or the fallback if the file, label or number is absent. */
static double number_in(const char *folder, const char *name, const char *label, double fallback)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (at == NULL)
        return fallback;
    at += strlen(label);
    char *end = NULL;
    double value = g_ascii_strtod(at, &end);
    return end == at ? fallback : value;
}

typedef struct layout {
    const char *mount, *limit, *usage;
    const char *active, *inactive; /* Cached files, which the kernel gives up on demand. */
} layout;

static const layout version_1 = {"memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                                 "\ntotal_active_file ", "\ntotal_inactive_file "};
static const layout version_2 = {"", "memory.max", "memory.current", "\nactive_file ",
                                 "\ninactive_file "};

static double room_in(const char *root, const layout *names, const char *group)
{
    g_autofree char *folder = g_build_filename(root, names->mount, group, NULL);
    double room = number_in(folder, names->limit, "", HUGE_VAL);
    if (isfinite(room))
        room -= fmax(0, number_in(folder, names->usage, "", 0) -
                            number_in(folder, "memory.stat", names->active, 0) -
                            number_in(folder, "memory.stat", names->inactive, 0));
    g_autofree char *parent = g_path_get_dirname(group);
    return strcmp(parent, group) == 0 ? room : fmin(room, room_in(root, names, parent));
}

double sb_cgroup_room(const char *root, const char *membership)
{
    double room = HUGE_VAL;
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && fields[1][0] == '\0')
            room = fmin(room, room_in(root, &version_2, fields[2]));
        else if (g_strv_length(fields) == 3 && strstr(fields[1], "memory") != NULL)
            room = fmin(room, room_in(root, &version_1, fields[2]));
    }
    return room;
}

/* What `ulimit -v` or `ulimit -d` leaves. */
static double room_under(unsigned resource, const char *usage)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return HUGE_VAL;
    return (double)limit.rlim_cur - 1024 * number_in("/proc/self", "status", usage, 0);
}

double sb_memory_available(void)
{
    g_autofree char *membership = NULL;
    double room = 1024 * number_in("/proc", "meminfo", "MemAvailable:", HUGE_VAL);
    if (g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL))
        room = fmin(room, sb_cgroup_room("/sys/fs/cgroup", membership));
    room = fmin(room, room_under(RLIMIT_AS, "VmSize:"));
    return fmax(0, fmin(room, room_under(RLIMIT_DATA, "VmData:")));
}

sb_status sb_memory_check(double bytes, const char *what, sb_error *err)
{
    /* Asking takes several files, and so little is always there. */
    enum { NEGLIGIBLE_BYTES = 1 << 20 };
    double available = bytes <= NEGLIGIBLE_BYTES ? NEGLIGIBLE_BYTES : sb_memory_available();
    if (bytes <= available)
        return SB_OK;
    return sb_fail(err, SB_ERR_INPUT, "%s needs about %.3g GB of memory, and %.3g GB is available",
                   what, bytes / 1e9, available / 1e9);
}
