/* The kernels take a graph over a batch of boxes, one to a lane. `fast` assumes that nothing
 * unusual happens, which spares every operation its special cases, and `careful` does again the
 * boxes for which that was false. `fast` is straight-line code or, for a graph too large to
 * compile, an interpreter of a tape; `careful` is seldom needed, and always interprets.
 *
 * Straight-line code is BEGIN_COMPILED, a statement for each step, and END_COMPILED, which strips.h
 * or threads.h defines. The interpreters are in runs.h and teams.h. The driver defines POINT. */
#include "../prelude/moves.h"
#include "fast.h"
#include "point.h"

enum { AGAIN = 2 }; /* In `smooth`, between the two passes. */

#define BATCH_PARAMETERS                                                                           \
    i64 count, GLOBAL const scalar *RESTRICT box_lo, GLOBAL const scalar *RESTRICT box_hi,         \
        GLOBAL scalar *RESTRICT lo, GLOBAL scalar *RESTRICT hi, GLOBAL i32 *RESTRICT smooth

#if POINT
#define FAST_FIELDS 1
#define UPPER(x) (x).lo
#else
#define FAST_FIELDS 2
#define UPPER(x) (x).hi
#endif

/* A batch has more rows than a CPU's prefetcher has streams, and nothing reads the results soon. */
FUNCTION real read_row(GLOBAL const scalar *from, mask valid)
{
    prefetch(from + 2 * LANES);
    return load(from, valid);
}

FUNCTION void write_row(GLOBAL scalar *to, real x, mask valid, int aligned)
{
    if (LANES > 1 && aligned) {
        stream(to, x);
        return;
    }
    prefetch_far(to + 4 * LANES); /* An ordinary store reads its line first. */
    store(to, x, valid);
}

/* These need `item`, `valid` and `aligned`. */
#define INPUT(row)                                                                                 \
    fast_of(read_row(box_lo + (row)*count + item, valid),                                          \
            POINT ? REAL(0) : read_row(box_hi + (row)*count + item, valid))
#define OUTPUT(row, x)                                                                             \
    do {                                                                                           \
        write_row(lo + (row)*count + item, (x).lo, valid, aligned);                                \
        if (!POINT)                                                                                \
            write_row(hi + (row)*count + item, UPPER(x), valid, aligned);                          \
    } while (0)
#define FINISH(ok)                                                                                 \
    if (!POINT)                                                                                    \
    i_store(smooth + item, i_where(ok, i_splat(1), i_splat(AGAIN)), valid)

/* On the host's processor, each work item has an equal part of the batch. */
#define OWN_SHARE ((count + work_items() * LANES - 1) / (work_items() * LANES) * LANES)
#define FOR_OWN_ITEMS                                                                              \
    const i64 share = OWN_SHARE;                                                                   \
    for (i64 item = work_item() * share; item < count && item < (work_item() + 1) * share;         \
         item += LANES)
