/* The straight-line kernel of a CPU. A work item takes a strip of the batch, a vector at a time.
 *
 * Each vector writes a cache line to every row of `lo` and of `hi`, and that can cost more than the
 * arithmetic. If the batch's size is a power of two, all those lines also queue for the same part
 * of the caches and the memory. So each of these streams passes through a delay line, of 0 to 7
 * vectors in turn. The driver defines ROWS, and ALIGNED if the batch is whole vectors. */
#include "batch.h"

enum {
    STREAMS = FAST_FIELDS * ROWS,
    MOST_DELAYED = 64, /* More lines would push everything else out of the first cache. */
    DELAYS = STREAMS <= MOST_DELAYED && LANES > 1 && ALIGNED ? 8 : 1,
    CYCLE_VECTORS = DELAYS * (DELAYS - 1) / 2,
    HELD_VECTORS = (STREAMS / DELAYS + 1) * CYCLE_VECTORS + 1
};

typedef struct {
    i64 count, first; /* Boxes in the batch, and the strip's first. */
    scalar *lo, *hi;
    real *held; /* The delay lines, end to end. */
} strip;

/* Where a stream keeps the vector of this turn. Its delay must not be 0. */
FUNCTION real *held_at(strip s, u32 stream, u32 turn)
{
    const u32 delay = stream % DELAYS;
    return s.held + stream / DELAYS * CYCLE_VECTORS + delay * (delay - 1) / 2 + turn % delay;
}

FUNCTION void send(strip s, u32 stream, i64 item, real x, mask valid)
{
    scalar *rows = stream % FAST_FIELDS == 0 ? s.lo : s.hi;
    write_row(rows + stream / FAST_FIELDS * s.count + item, x, valid, ALIGNED);
}

FUNCTION void pass_on(strip s, u32 stream, u32 turn, real x, mask valid)
{
    const u32 delay = stream % DELAYS;
    const i64 item = s.first + (i64)turn * LANES;
    if (delay == 0) {
        send(s, stream, item, x, valid);
        return;
    }
    if (__builtin_expect(turn >= delay, 1))
        send(s, stream, item - delay * LANES, *held_at(s, stream, turn), mask_if(1));
    *held_at(s, stream, turn) = x;
}

FUNCTION void drain(strip s, u32 turns)
{
    for (u32 stream = 0; stream < STREAMS; stream++) {
        const u32 delay = stream % DELAYS;
        for (u32 turn = turns > delay ? turns - delay : 0; turn < turns; turn++) {
            const i64 item = s.first + (i64)turn * LANES;
            send(s, stream, item, *held_at(s, stream, turn), first_lanes(s.count - item));
        }
    }
    end_streams();
}

/* A store to a new page waits for its translation, and holds up the stores behind it. So the rows
 * take turns to touch their next page. */
FUNCTION void touch_pages(strip s, i64 turn)
{
    enum { PAGE_ITEMS = 4096 / sizeof(scalar), PAGE_TURNS = PAGE_ITEMS / LANES };
    const i64 item = s.first + turn * LANES + PAGE_ITEMS;
    for (i64 row = turn % PAGE_TURNS; item < s.count && row < ROWS; row += PAGE_TURNS) {
        prefetch_far(s.lo + row * s.count + item);
        if (!POINT)
            prefetch_far(s.hi + row * s.count + item);
    }
}

#define BEGIN_COMPILED                                                                             \
    KERNEL(fast, (i64 count, const scalar *RESTRICT box_lo, const scalar *RESTRICT box_hi,         \
                  scalar *RESTRICT lo, scalar *RESTRICT hi, i32 *RESTRICT smooth))                 \
    {                                                                                              \
        real held[HELD_VECTORS];                                                                   \
        const strip own = {count, work_item() * OWN_SHARE, lo, hi, held};                          \
        u32 turn = 0;                                                                              \
        FOR_OWN_ITEMS                                                                              \
        {                                                                                          \
            const mask valid = ALIGNED ? mask_if(1) : first_lanes(count - item);                   \
            mask ok = mask_if(1);                                                                  \
            touch_pages(own, turn);
#define RESULT(row, x)                                                                             \
    pass_on(own, FAST_FIELDS *(row), turn, (x).lo, valid);                                         \
    if (!POINT)                                                                                    \
    pass_on(own, FAST_FIELDS *(row) + 1, turn, UPPER(x), valid)
#define END_COMPILED                                                                               \
    FINISH(ok);                                                                                    \
    turn++;                                                                                        \
    }                                                                                              \
    drain(own, turn);                                                                              \
    }
