/* Compiled kernels on disk, in $SOLVEBENCH_CACHE or else $XDG_CACHE_HOME/solvebench.
 * An entry is its payload followed by a checksum, and is replaced atomically. */
#ifndef SB_KIT_CACHE_H
#define SB_KIT_CACHE_H

#include <glib.h>

/* The path of the entry that depends on these strings. Free it with g_free. */
G_GNUC_NULL_TERMINATED char *sb_cache_path(const char *first, ...);
/* NULL if the entry is absent or damaged. */
GBytes *sb_cache_read(const char *path);
/* Does nothing if the cache cannot be written. Then evicts the entries that were used longest ago,
 * until the rest fit in $SOLVEBENCH_CACHE_MB mebibytes, or 1024. */
void sb_cache_write(const char *path, GBytes *payload);

#endif
