#include "base/shared.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_BYTES = 4096, GUARD_VALUE = 0xa5, HASH_STREAMS = 8 };
enum { HUGE_PAGE = 2 << 20, ADVISE_COLLAPSE = 25 /* MADV_COLLAPSE, from Linux 6.1. */ };

static size_t mapped_bytes(const sb_array *array)
{
    size_t bytes = sb_array_bytes(array) + 2 * (size_t)GUARD_BYTES;
    size_t page = bytes < HUGE_PAGE ? (size_t)sysconf(_SC_PAGESIZE) : HUGE_PAGE;
    return (bytes + page - 1) / page * page;
}

/* Populated now, so that no page fault falls inside a timed run. Large arrays get huge pages where
 * the system has them, as ordinary allocations do: shared memory must ask, and be aligned. */
static unsigned char *map_aligned(int fd, size_t bytes, int protection)
{
    unsigned char *room =
        mmap(NULL, bytes + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t skipped = HUGE_PAGE - (uintptr_t)room % HUGE_PAGE;
    unsigned char *base = room + skipped;
    if (mmap(base, bytes, protection, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) == MAP_FAILED) {
        munmap(room, bytes + HUGE_PAGE);
        return NULL;
    }
    munmap(room, skipped);
    if (skipped < HUGE_PAGE)
        munmap(base + bytes, HUGE_PAGE - skipped);
    madvise(base, bytes, ADVISE_COLLAPSE);
    for (size_t at = 0; at < bytes; at += HUGE_PAGE)
        (void)*(volatile unsigned char *)(base + at);
    return base;
}

static unsigned char *front_guard(const sb_array *array)
{
    return (unsigned char *)array->data - GUARD_BYTES;
}

static unsigned char *back_guard(const sb_array *array)
{
    return (unsigned char *)array->data + sb_array_bytes(array);
}

sb_shared_array *sb_shared_map(const sb_array *shape, int fd, bool writable, sb_error *err)
{
    unsigned char *base =
        map_aligned(fd, mapped_bytes(shape), PROT_READ | (writable ? PROT_WRITE : 0));
    if (base == NULL) {
        sb_error_set(err, "cannot map the array '%s': %s", shape->name, g_strerror(errno));
        return NULL;
    }
    sb_shared_array *shared = g_new(sb_shared_array, 1);
    shared->array = *shape;
    shared->array.struct_size = sizeof(sb_array);
    shared->array.name = g_intern_string(shape->name);
    shared->array.data = base + GUARD_BYTES;
    shared->fd = -1;
    return shared;
}

sb_shared_array *sb_shared_new(const sb_array *shape, sb_error *err)
{
    double bytes = (double)shape->rows * (double)shape->cols * (double)sb_type_bytes(shape->type);
    g_autofree char *what = g_strdup_printf("the array '%s'", shape->name);
    if (sb_memory_check(bytes, what, err) != SB_OK)
        return NULL;
    int fd = memfd_create(shape->name, MFD_CLOEXEC);
    sb_shared_array *shared = NULL;
    if (fd < 0 || ftruncate(fd, (off_t)mapped_bytes(shape)) != 0)
        sb_error_set(err, "cannot allocate %s: %s", what, g_strerror(errno));
    else
        shared = sb_shared_map(shape, fd, true, err);
    if (shared != NULL)
        shared->fd = fd;
    else if (fd >= 0)
        close(fd);
    return shared;
}

void sb_shared_free(void *memory)
{
    sb_shared_array *shared = memory;
    if (shared == NULL)
        return;
    munmap(front_guard(&shared->array), mapped_bytes(&shared->array));
    if (shared->fd >= 0)
        close(shared->fd);
    g_free(shared);
}

void sb_shared_poison(const sb_shared_array *shared)
{
    memset(front_guard(&shared->array), GUARD_VALUE, GUARD_BYTES);
    memset(shared->array.data, 0xff, sb_array_bytes(&shared->array));
    memset(back_guard(&shared->array), GUARD_VALUE, GUARD_BYTES);
}

bool sb_shared_guards_intact(const sb_shared_array *shared)
{
    unsigned char expected[GUARD_BYTES];
    memset(expected, GUARD_VALUE, sizeof expected);
    return memcmp(front_guard(&shared->array), expected, GUARD_BYTES) == 0 &&
           memcmp(back_guard(&shared->array), expected, GUARD_BYTES) == 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

uint64_t sb_shared_hash(const sb_shared_array *shared, uint64_t hash)
{
    /* Independent streams keep pace with memory. The last block ends inside the guard. */
    uint64_t streams[HASH_STREAMS] = {0};
    const unsigned char *bytes = shared->array.data;
    for (size_t at = 0; at < sb_array_bytes(&shared->array); at += sizeof streams) {
        uint64_t words[HASH_STREAMS];
        memcpy(words, bytes + at, sizeof words);
        for (size_t i = 0; i < HASH_STREAMS; i++)
            streams[i] = mix(streams[i], words[i]);
    }
    for (size_t i = 0; i < HASH_STREAMS; i++)
        hash = mix(hash, streams[i]);
    return hash;
}
