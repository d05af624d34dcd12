/* The walks of fans.h on a GPU. A work item's entries are scattered within its row, so the group
 * collects its rows in shared memory and then writes them out together, in whole lines.
 *
 * Needs SLICE_ENTRIES, and what fans.h does. */
#include "fans.h"

/* A macro, since Oclgrind cannot run a function with restrict parameters once it is inlined. */
#define FAN_KERNEL(name, wide)                                                                     \
    GROUP_KERNEL(name, SLICE, (FAN_PARAMETERS))                                                    \
    {                                                                                              \
        SHARED scalar stage[SLICE_ENTRIES];                                                        \
        GLOBAL const fan_slice *slice = slices + group_id();                                       \
        const i64 first = group_id() * SLICE;                                                      \
        const int me = local_id();                                                                 \
        if (first + me < rows)                                                                     \
            loads[first + me] =                                                                    \
                walk_fans(tables_at(links, places, wide, slice, me), slice->steps,                 \
                          present[(i64)slice->pattern * SLICE + me], coordinates + first * SPACE,  \
                          conductivity + slice->first_cell, source + first, stage);                \
        group_barrier();                                                                           \
        for (int k = me; k < slice[1].first_entry - slice->first_entry; k += SLICE)                \
            stiffness[slice->first_entry + k] = stage[k];                                          \
    }

FAN_KERNEL(narrow_fans, 0)
FAN_KERNEL(wide_fans, 1)
