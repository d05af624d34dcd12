/* How the CPU's kernels read their tables, and write an output from their workspace. */
#include "../prelude/moves.h"

/* Tables are read from memory this many bytes ahead of their use. */
#define READ_AHEAD 2048

/* A row of a table has an index for each lane. */
FUNCTION const u8 *next_row(const u8 **table, int format)
{
    const u8 *row = *table;
    *table += LANES * INDEX_BYTES(format);
    prefetch(row + READ_AHEAD);
    return row;
}

/* The table has a row for each aligned vector that the range touches. Only the ends of a thread's
 * last and first ranges share a vector with another thread. */
FUNCTION void write_range(const u8 **table, int format, const scalar *values, i64 from, i64 to,
                          scalar *out)
{
    for (i64 at = from / LANES * LANES; at < to; at += LANES) {
        if (at >= from)
            for (; at + LANES <= to; at += LANES)
                stream(out + at, gather_by(values, next_row(table, format), format, 1));
        if (at < to)
            store(out + at, gather_by(values, next_row(table, format), format, 1),
                  first_lanes(to - at) & mask_not(first_lanes(from - at)));
    }
}
