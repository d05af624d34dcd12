#include "kit/cache.h"

#include <glib/gstdio.h>
#include <string.h>

enum { SEAL_BYTES = 64, NAME_BYTES = 64, USUAL_LIMIT_MIB = 1024 };

typedef struct stored {
    char name[NAME_BYTES + 1];
    double used_s;
    guint64 bytes;
} stored;

char *sb_cache_path(const char *first, ...)
{
    g_autoptr(GChecksum) key = g_checksum_new(G_CHECKSUM_SHA256);
    va_list parts;
    va_start(parts, first);
    for (const char *part = first; part; part = va_arg(parts, const char *))
        g_checksum_update(key, (const guchar *)part, (gssize)strlen(part) + 1);
    va_end(parts);

    const char *name = g_checksum_get_string(key);
    const char *folder = g_getenv("SOLVEBENCH_CACHE");
    if (folder && *folder)
        return g_build_filename(folder, name, NULL);
    return g_build_filename(g_get_user_cache_dir(), "solvebench", name, NULL);
}

/* It covers the key too, so that one entry cannot stand in for another. */
static char *seal_of(const char *path, const void *payload, size_t bytes)
{
    g_autofree char *key = g_path_get_basename(path);
    return g_compute_hmac_for_data(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), payload,
                                   bytes);
}

GBytes *sb_cache_read(const char *path)
{
    g_autofree char *entry = NULL;
    gsize bytes = 0;
    if (!g_file_get_contents(path, &entry, &bytes, NULL) || bytes <= SEAL_BYTES)
        return NULL;
    bytes -= SEAL_BYTES;
    g_autofree char *seal = seal_of(path, entry, bytes);
    if (memcmp(seal, entry + bytes, SEAL_BYTES) != 0)
        return NULL;
    (void)g_utime(path, NULL);
    return g_bytes_new_take(g_steal_pointer(&entry), bytes);
}

static guint64 limit_bytes(void)
{
    const char *text = g_getenv("SOLVEBENCH_CACHE_MB");
    guint64 mebibytes = USUAL_LIMIT_MIB;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, &mebibytes, NULL))
        g_printerr("solvebench: SOLVEBENCH_CACHE_MB=%s is no whole number, so it is ignored\n",
                   text);
    return mebibytes << 20;
}

static int latest_first(const void *a, const void *b)
{
    const double lead = ((const stored *)a)->used_s - ((const stored *)b)->used_s;
    return (lead < 0) - (lead > 0);
}

/* The folder may be one that holds the user's own files too, so only entries are listed. */
static GArray *list_entries(const char *folder)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(stored));
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        GStatBuf facts;
        if (strspn(name, "0123456789abcdef") != NAME_BYTES || name[NAME_BYTES] != '\0' ||
            g_lstat(path, &facts) != 0)
            continue;
        stored entry = {.used_s =
                            (double)facts.st_mtim.tv_sec + 1e-9 * (double)facts.st_mtim.tv_nsec,
                        .bytes = (guint64)facts.st_size};
        memcpy(entry.name, name, NAME_BYTES);
        g_array_append_val(entries, entry);
    }
    return entries;
}

static void evict(const char *folder)
{
    g_autoptr(GArray) entries = list_entries(folder);
    g_array_sort(entries, latest_first);
    const guint64 limit = limit_bytes();
    guint64 total = 0;
    for (guint i = 0; i < entries->len; i++) {
        const stored *entry = &g_array_index(entries, stored, i);
        g_autofree char *path = g_build_filename(folder, entry->name, NULL);
        if ((total += entry->bytes) > limit)
            (void)g_unlink(path);
    }
}

void sb_cache_write(const char *path, GBytes *payload)
{
    gsize bytes = 0;
    const char *data = g_bytes_get_data(payload, &bytes);
    g_autofree char *seal = seal_of(path, data, bytes);
    g_autoptr(GString) entry = g_string_new_len(data, (gssize)bytes);
    g_string_append(entry, seal);

    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0700) == 0)
        (void)g_file_set_contents_full(path, entry->str, (gssize)entry->len,
                                       G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    evict(folder);
}
