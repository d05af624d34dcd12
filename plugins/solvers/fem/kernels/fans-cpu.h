/* The walks of fans.h on the CPU. Memory limits them, so the entries are put in order while they
 * are in registers, K is streamed out in aligned vectors without being read, and the inputs are
 * fetched ahead. A work item is a tile of TILE slices.
 *
 * Needs TILE, SLICE_ENTRIES, and what fans.h does. */
#include "../prelude/moves.h"
#include "fans.h"

/* The slice's entries from `at` on. Those before or after its own are of no use. */
FUNCTION real entries_at(fan_tables t, i64 at, int steps, const real *kept)
{
    const u8 *places = t.places + at * INDEX_BYTES(PLACE_FORMAT(t));
#if SHUFFLES
    if (steps <= 8) {
        const integer from = i_load_table(places, PLACE_FORMAT(t));
        real pairs[4];
        UNROLL for (int k = 0; k < 4; k++) pairs[k] = shuffle(kept[2 * k], kept[2 * k + 1], from);
        const mask odd = i_ne(from & i_splat(2 * LANES), i_splat(0));
        return where(i_lt(from, i_splat(4 * LANES)), where(odd, pairs[1], pairs[0]),
                     where(odd, pairs[3], pairs[2]));
    }
#endif
    return gather_by((const scalar *)kept, places, PLACE_FORMAT(t), 1);
}

#define AHEAD 16

FUNCTION void fetch(const void *from, i64 bytes)
{
    for (i64 k = 0; k < bytes; k += 64)
        prefetch((const char *)from + k);
}

/* A slice's tables, and the fields beyond those of the slices before it. */
FUNCTION void fetch_ahead(FAN_PARAMETERS, int wide, i64 index)
{
    const fan_slice *slice = slices + index;
    if (slice->first_step != slice[-1].first_step) {
        const fan_tables t = tables_at(links, places, wide, slice, 0);
        fetch(t.links, 8 * 2 * SLICE * (wide ? 4 : 2));
        fetch(t.places, 8 * SLICE * (wide ? 2 : 1));
        prefetch(present + (i64)slice->pattern * SLICE);
    }
    fetch(coordinates + (i64)slice->last_vertex * SPACE, SPACE * sizeof(real));
    fetch(source + slice->last_vertex, sizeof(real));
    fetch(conductivity + slice->last_cell, 2 * sizeof(real));
    prefetch(slice + AHEAD);
}

/* K is written in aligned vectors, from `head` on. The one at `done` is partly made. */
typedef struct {
    i64 head, done;
    real partial;
} writer;

FUNCTION void assemble_slice(FAN_PARAMETERS, fan_tables t, i64 index, real *kept, writer *w)
{
    const fan_slice *slice = slices + index;
    const i64 first = index * SLICE, entry = slice->first_entry;
    const int steps = t.regular ? REGULAR_STEPS : slice->steps;
    const real total =
        walk_fans(t, steps, i_load(present + (i64)slice->pattern * SLICE, mask_if(1)),
                  coordinates + first * SPACE, conductivity + slice->first_cell, source + first,
                  (scalar *)kept);
    if (t.regular || first + LANES <= rows)
        stream(loads + first, total);
    else
        store(loads + first, total, first_lanes(rows - first));
    w->partial = where(first_lanes(entry - w->done), w->partial,
                       entries_at(t, w->done - entry, steps, kept));
    const i64 whole = t.regular ? REGULAR_STEPS : (slice[1].first_entry - w->done) / LANES;
    for (i64 k = 0; k < whole; k++) {
        if (k > 0 || w->done >= w->head)
            stream(stiffness + w->done, w->partial);
        else
            store(stiffness + w->done, w->partial, mask_not(first_lanes(w->head - w->done)));
        w->done += LANES;
        w->partial = entries_at(t, w->done - entry, steps, kept);
    }
}

/* A tile shares only its first and last vector of K with other tiles. */
FUNCTION void assemble_tile(FAN_PARAMETERS, int wide, i64 tile)
{
    const i64 slice_count = (rows + SLICE - 1) / SLICE, begin = tile * TILE;
    const i64 end = begin + TILE < slice_count ? begin + TILE : slice_count;
    const i64 head = slices[begin].first_entry;
    writer w = {head, head / LANES * LANES, REAL(0)};
    real kept[SLICE_ENTRIES / LANES];
    UNROLL for (int step = 0; step < 8; step++) kept[step] = REAL(0);
    for (i64 index = begin; index < end; index++) {
        fan_tables t = tables_at(links, places, wide, slices + index, 0);
        if (index + AHEAD < slice_count)
            fetch_ahead(FAN_ARGUMENTS, wide, index + AHEAD);
        if (t.near >= 0) {
            assemble_slice(FAN_ARGUMENTS, t, index, kept, &w);
        } else {
            t.regular = 1;
            assemble_slice(FAN_ARGUMENTS, t, index, kept, &w);
        }
    }
    store(stiffness + w.done, w.partial,
          first_lanes(slices[end].first_entry - w.done) & mask_not(first_lanes(head - w.done)));
    end_streams();
}

#define FAN_KERNEL(name, wide)                                                                     \
    KERNEL(name, (FAN_PARAMETERS))                                                                 \
    {                                                                                              \
        assemble_tile(FAN_ARGUMENTS, wide, work_item());                                           \
    }

FAN_KERNEL(narrow_fans, 0)
FAN_KERNEL(wide_fans, 1)
