#include "kit/cache.h"

#include <string.h>

enum { SEAL_BYTES = 64 };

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
    return g_bytes_new_take(g_steal_pointer(&entry), bytes);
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
}
