/* global-nz and shared-nz: every cell writes its matrix and load as a record, and then each entry
 * of K and F is summed from the records by one work item.
 *
 * No two work items write one place, so there are no colours or atomics. The sums differ in length,
 * so the host deals them out evenly as a reduction list. Work item t of a group of B reads words t,
 * t + B, ... of it, which a warp does in whole lines. A word w > 0 adds value w - 1 of the records
 * to a sum, w < 0 stores the sum as output -w - 1, and 0 is padding. A record is the upper
 * triangle, row by row, and then the load.
 *
 * Needs GROUP and what element.h does. global-nz also needs BLOCK, CELL_GROUP, CHUNK, PART_VERTICES
 * and PART_NODES, and shared-nz needs SLOT_SIZE and PART_CELLS. */
#include "element.h"

#define WRITE_RECORD(record, stride, shape, f)                                                     \
    do {                                                                                           \
        int at = 0;                                                                                \
        OVER_ROWS for (int i = 0; i < NODES; i++)                                                  \
        {                                                                                          \
            OVER_ROWS for (int j = i; j < NODES; j++)(record)[(stride)*at++] =                     \
                stiffness_entry(&(shape), i, j);                                                   \
            (record)[(stride) * (PAIRS + i)] = load_entry(&(shape), f, i);                         \
        }                                                                                          \
    } while (0)

#ifdef BLOCK

/* global-nz, step 1. A part is its first cell, the start of its nodes, and how many of those are
 * vertices. Records go to scratch with the cell index fastest, within blocks of BLOCK cells. */
GROUP_KERNEL(write_records, CELL_GROUP,
             (FIELDS, GLOBAL const i32 *RESTRICT parts, GLOBAL const i32 *RESTRICT part_nodes,
              GLOBAL const u16 *RESTRICT local_nodes, GLOBAL scalar *RESTRICT records))
{
    SHARED scalar points[PART_VERTICES * SPACE];
    SHARED scalar values[PART_NODES];
    GLOBAL const i32 *part = parts + 3 * group_id();
    for (int k = local_id(); k < part[4] - part[1]; k += CELL_GROUP) {
        const i64 node = part_nodes[part[1] + k];
        values[k] = source[node];
        if (k < part[2])
            UNROLL for (int c = 0; c < SPACE; c++) points[k * SPACE + c] =
                coordinates[node * SPACE + c];
    }
    group_barrier();

    const i64 cell = part[0] + local_id(), block = cell / BLOCK * BLOCK;
    if (cell >= part[3])
        return;
    GLOBAL const u16 *nodes = local_nodes + block * NODES + cell % BLOCK;
    scalar x[CORNERS * SPACE], f[NODES];
    UNROLL for (int k = 0; k < CORNERS * SPACE; k++) x[k] =
        points[nodes[k / SPACE * BLOCK] * SPACE + k % SPACE];
    UNROLL for (int j = 0; j < NODES; j++) f[j] = values[nodes[j * BLOCK]];
    const cell_shape shape = shape_of(x, conductivity[cell]);
    WRITE_RECORD(records + block * RECORD + cell % BLOCK, BLOCK, shape, f);
}

/* Step 2. A chunk is its first row, its first entry and the start of its list. Its outputs are its
 * entries of K and then those of F. */
GROUP_KERNEL(reduce_records, GROUP,
             (FIELDS, GLOBAL const i32 *RESTRICT chunks, GLOBAL const i32 *RESTRICT lists,
              GLOBAL const scalar *RESTRICT records))
{
    SHARED scalar outputs[CHUNK];
    GLOBAL const i32 *chunk = chunks + 3 * group_id();
    const int rows = chunk[3] - chunk[0], entries = chunk[4] - chunk[1];
    scalar sum = 0;
    for (i64 k = chunk[2]; k < chunk[5]; k++) {
        const i32 word = lists[k * GROUP + local_id()];
        if (word > 0)
            sum += records[word - 1];
        if (word < 0) {
            outputs[-word - 1] = sum;
            sum = 0;
        }
    }
    group_barrier();
    for (int k = local_id(); k < entries; k += GROUP)
        stiffness[chunk[1] + k] = outputs[k];
    for (int k = local_id(); k < rows; k += GROUP)
        loads[chunk[0] + k] = outputs[entries + k];
}

#else

/* shared-nz. A part is the start of its cells, of its scatter list and of its reduction list. Each
 * cell has SLOT_SIZE values: first f at its nodes and its coordinates, and later its record. */
GROUP_KERNEL(assemble_parts, GROUP,
             (FIELDS, GLOBAL const i32 *RESTRICT parts, GLOBAL const i32 *RESTRICT part_cells,
              GLOBAL const i32 *RESTRICT lists, i32 vertices, i32 nonzeros))
{
    SHARED scalar records[PART_CELLS * SLOT_SIZE];
    GLOBAL const i32 *part = parts + 3 * group_id();

    /* Here w < 0 loads node -w - 1, and w > 0 stores it as node w - 1 of the part's cells. */
    scalar value = 0, point[SPACE] = {0};
    for (i64 k = part[1]; k < part[2]; k++) {
        const i32 word = lists[k * GROUP + local_id()];
        if (word < 0) {
            const i64 node = -word - 1;
            value = source[node];
            if (node < vertices)
                UNROLL for (int c = 0; c < SPACE; c++) point[c] = coordinates[node * SPACE + c];
        }
        if (word > 0) {
            IN_SHARED scalar *slot = records + (word - 1) / NODES * SLOT_SIZE;
            const int i = (word - 1) % NODES;
            slot[i] = value;
            if (i < CORNERS)
                UNROLL for (int c = 0; c < SPACE; c++) slot[NODES + i * SPACE + c] = point[c];
        }
    }
    group_barrier();

    for (int cell = local_id(); cell < part[3] - part[0]; cell += GROUP) {
        IN_SHARED scalar *slot = records + cell * SLOT_SIZE;
        scalar x[CORNERS * SPACE], f[NODES];
        UNROLL for (int j = 0; j < NODES; j++) f[j] = slot[j];
        UNROLL for (int k = 0; k < CORNERS * SPACE; k++) x[k] = slot[NODES + k];
        const cell_shape shape = shape_of(x, conductivity[part_cells[part[0] + cell]]);
        WRITE_RECORD(slot, 1, shape, f);
    }
    group_barrier();

    scalar sum = 0;
    for (i64 k = part[2]; k < part[4]; k++) {
        const i32 word = lists[k * GROUP + local_id()], output = -word - 1;
        if (word > 0)
            sum += records[word - 1];
        if (word < 0) {
            *(output < nonzeros ? stiffness + output : loads + (output - nonzeros)) = sum;
            sum = 0;
        }
    }
}

#endif
