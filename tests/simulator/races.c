/* Two accesses race if one writes, they are not both atomic, and nothing orders them: the end of a
 * launch, a barrier within a group, or __syncwarp within a warp. Writing what is already there is
 * no race with its writer. The order in which the simulator ran them plays no part. */
#include "machine.h"

/* Beside a thread's number. */
enum { THREAD = 0x3ff, ATOMICALLY = 0x400, OTHERS_IN_WARP = 0x800, OTHERS_IN_GROUP = 0x1000 };

/* The last write, and a read that stands for all those that nothing has ordered since. */
typedef struct sim_history {
    uint32_t wrote, read;
    uint16_t writer, reader;
} history;

/* A region's history is as fine as its narrowest access. */
static void refine(sim_region *region, unsigned grain)
{
    const size_t count = (region->bytes >> grain) + 1;
    history *fine = g_new0(history, count);
    for (size_t i = 0; region->history && i < count; i++)
        fine[i] = region->history[i >> (region->grain - grain)];
    g_free(region->history);
    region->history = fine;
    region->grain = grain;
}

static inline bool in_warp(const sim_warp *warp, unsigned who)
{
    return !(who & OTHERS_IN_GROUP) && (who & THREAD) - warp->first_thread < warp->width;
}

/* Accesses before `since` are of an earlier launch, or of another group's shared memory. */
static inline bool ordered(const sim_warp *warp, unsigned me, uint32_t since, uint32_t when,
                           unsigned who)
{
    if (when < warp->group->began)
        return when < since;
    return when < warp->group->last_barrier || (who & ~ATOMICALLY) == me ||
           (when < warp->last_sync && in_warp(warp, who));
}

G_NORETURN static void report(const sim_warp *warp, unsigned lane, const sim_region *region,
                              size_t offset, const char *verb, uint32_t when, unsigned who,
                              const char *past)
{
    sim_fault(warp, lane, SIM_LAUNCH_FAILED, "race: it %s byte %zu of %s, which thread %u%s%s %s",
              verb, offset, region->name, who & THREAD,
              when < warp->group->began ? " of another group" : "",
              who & (OTHERS_IN_WARP | OTHERS_IN_GROUP) ? " and others" : "", past);
}

void sim_check_race(const sim_warp *warp, unsigned lane, sim_region *region, size_t offset,
                    size_t bytes, sim_access access, const void *value)
{
    const sim_group *group = warp->group;
    if (!region->history || bytes < 1U << region->grain)
        refine(region, (unsigned)__builtin_ctzll(bytes));
    const unsigned me = warp->first_thread + lane;
    const uint32_t since = region->space == SIM_SHARED ? group->began : group->launch_began;
    const bool reads = access == SIM_READ || access == SIM_ATOMIC_READ;
    const bool atomic = access == SIM_ATOMIC || access == SIM_ATOMIC_READ;
    history *h = region->history + (offset >> region->grain);
    for (const history *end = h + (bytes >> region->grain); h < end; h++) {
        if (!ordered(warp, me, since, h->wrote, h->writer) && !(atomic && h->writer & ATOMICALLY) &&
            !(value && memcmp(value, region->data + offset, bytes) == 0))
            report(warp, lane, region, offset, reads ? "reads" : "writes", h->wrote, h->writer,
                   "wrote");
        const bool after_reads = ordered(warp, me, since, h->read, h->reader);
        if (!reads) {
            if (!after_reads)
                report(warp, lane, region, offset, "writes", h->read, h->reader, "read");
            h->wrote = group->now;
            h->writer = (uint16_t)(me | (atomic ? ATOMICALLY : 0));
        } else if (!atomic && after_reads) {
            h->read = group->now;
            h->reader = (uint16_t)me;
        } else if (!atomic && h->read >= group->began) {
            h->read = group->now;
            h->reader |= in_warp(warp, h->reader) ? OTHERS_IN_WARP : OTHERS_IN_GROUP;
        }
    }
}
