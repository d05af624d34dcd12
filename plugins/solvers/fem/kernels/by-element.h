/* local-elem, shared-elem and atomic: each cell is computed once, and added into a zeroed K.
 *
 * Cells that share a node must not add at once. So a launch takes the cells of one colour, of which
 * no two touch, or else the sums are atomic. A slot map gives the place in K of each entry of each
 * cell, which saves searching its row. The map has the cell index fastest, within blocks of BLOCK
 * cells, so that a warp reads it in whole lines.
 *
 * Needs ATOMIC, SPLIT_ROWS, BLOCK, SHARED_CELLS, GROUP, and what element.h does. */
#include "../prelude/moves.h"
#include "element.h"

#define SLOT(slots, place, entry)                                                                  \
    slots[((place) / BLOCK * ENTRIES + (entry)) * BLOCK + (place) % BLOCK]

#if ON_CPU
KERNEL(zero, (i64 count, scalar *values))
{
    const i64 begin = count * work_item() / work_items();
    const i64 end = count * (work_item() + 1) / work_items();
    zero_bytes(values + begin, (end - begin) * sizeof *values);
}
#endif

#if !SHARED_CELLS

#if ATOMIC
#define ADD(to, amount) atomic_add_scalar(to, amount)
#else
#define ADD(to, amount) (*(to) += (amount))
#endif

/* local-elem, for the places from `first` to `end` of one colour; and atomic, for all cells in the
 * mesh's order. With SPLIT_ROWS a work item has one row of a cell. */
KERNEL(add_cells, (FIELDS, GLOBAL const i32 *RESTRICT cells, GLOBAL const i32 *RESTRICT order,
                   GLOBAL const i32 *RESTRICT slots, i64 first, i64 end))
{
    const i64 item = work_item();
    const i64 place = first + (SPLIT_ROWS ? item / (BLOCK * NODES) * BLOCK + item % BLOCK : item);
    if (place >= end)
        return;
    const i64 cell = ATOMIC ? place : order[place];
    GLOBAL const i32 *nodes = cells + cell * NODES;
    const cell_shape shape = shape_at(coordinates, nodes, conductivity[cell]);
    scalar f[NODES];
    UNROLL for (int j = 0; j < NODES; j++) f[j] = source[nodes[j]];

    OVER_ROWS for (int k = 0; k < (SPLIT_ROWS ? 1 : NODES); k++)
    {
        const int i = SPLIT_ROWS ? item / BLOCK % NODES : k;
        OVER_ROWS for (int j = 0; j < NODES; j++)
            ADD(stiffness + SLOT(slots, place, i * NODES + j), stiffness_entry(&shape, i, j));
        ADD(loads + nodes[i], load_entry(&shape, f, i));
    }
}

#else

/* shared-elem: a group stages SHARED_CELLS cells of one colour, and shares out their entries. */
GROUP_KERNEL(share_cells, GROUP,
             (FIELDS, GLOBAL const i32 *RESTRICT cells, GLOBAL const i32 *RESTRICT order,
              GLOBAL const i32 *RESTRICT slots, i64 first, i64 end,
              GLOBAL const scalar *RESTRICT factors))
{
    SHARED scalar shapes[SHARED_CELLS][EDGES + 1];
    SHARED scalar f[SHARED_CELLS * NODES];
    const i64 base = first + group_id() * SHARED_CELLS;
    const int count = end - base < SHARED_CELLS ? (int)(end - base) : SHARED_CELLS;
    const int me = local_id();

    if (me < count) {
        const i64 cell = order[base + me];
        const cell_shape shape = shape_at(coordinates, cells + cell * NODES, conductivity[cell]);
        UNROLL for (int edge = 0; edge < EDGES; edge++) shapes[me][edge] = shape.weights[edge];
        shapes[me][EDGES] = shape.measure;
    }
    NO_UNROLL for (int k = me; k < count * NODES; k += GROUP) f[k] =
        source[cells[(i64)order[base + k / NODES] * NODES + k % NODES]];
    group_barrier();

    NO_UNROLL for (int k = me; k < count * ENTRIES; k += GROUP)
    {
        scalar sum = 0;
        UNROLL for (int edge = 0; edge < EDGES; edge++) sum +=
            shapes[k / ENTRIES][edge] * factors[edge * ENTRIES + k % ENTRIES];
        stiffness[slots[base * ENTRIES + k]] += sum;
    }
    NO_UNROLL for (int k = me; k < count * NODES; k += GROUP)
    {
        const int cell = k / NODES, i = k % NODES;
        scalar sum = 0;
        for (int j = 0; j < NODES; j++)
            sum += factors[EDGES * ENTRIES + j * NODES + i] * f[cell * NODES + j];
        loads[cells[(i64)order[base + cell] * NODES + i]] += sum * shapes[cell][EDGES];
    }
}

#endif
