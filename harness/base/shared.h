/* Arrays in memory that another process can map, with guard bytes on both sides. */
#ifndef SB_BASE_SHARED_H
#define SB_BASE_SHARED_H

#include "base/base.h"

typedef struct sb_shared_array {
    sb_array array;
    int fd;
} sb_shared_array;

/* A zeroed array with the name, type and extent of `shape`. NULL when memory runs out. */
sb_shared_array *sb_shared_new(const sb_array *shape, sb_error *err);

/* Maps an array that sb_shared_new made elsewhere. It does not keep fd. */
sb_shared_array *sb_shared_map(const sb_array *shape, int fd, bool writable, sb_error *err);

void sb_shared_free(void *memory);

/* Sets every byte to 0xff, and renews the guard bytes. */
void sb_shared_poison(const sb_shared_array *shared);
bool sb_shared_guards_intact(const sb_shared_array *shared);

/* Mixes the contents into a running hash. It tells answers apart, and resists no forgery. */
uint64_t sb_shared_hash(const sb_shared_array *shared, uint64_t hash);

#endif
