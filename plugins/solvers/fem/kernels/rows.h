/* row-owner on a GPU, for any element: a work item computes one row of K, and its load.
 *
 * It visits each cell at its node and computes just that row of the cell's matrix. Geometry is
 * repeated for every node, but arithmetic is cheap beside memory, and no two work items add to one
 * place. Rows are summed in a stage in shared memory, and the group writes them out in whole lines.
 *
 * A group is its first row and the start of its table. For each step, with the row fastest, that
 * has cell * NODES + i (or -1), and then WORDS words with the entries' places within the row.
 *
 * Needs GROUP, STAGE, LONG_ROWS, OFFSET_BITS, and what element.h does. */
#include "element.h"

#define PER_WORD (32 / OFFSET_BITS)
#define WORDS ((NODES + PER_WORD - 1) / PER_WORD)

/* Adds row i of the cell, but only what falls within the stage. Returns its load. */
FUNCTION scalar add_row(const cell_shape *shape, int i, GLOBAL const i32 *nodes,
                        GLOBAL const scalar *source, GLOBAL const scalar *factors,
                        GLOBAL const i32 *words, int stride, IN_SHARED scalar *stage, int start)
{
    scalar load = 0;
    UNROLL for (int j = 0; j < NODES; j++)
    {
        /* The tables are symmetric, and this way round a warp reads one line of each. */
        GLOBAL const scalar *factor = factors + j * NODES + i;
        scalar value = LIT(-0.0);
        UNROLL for (int edge = 0; edge < EDGES; edge++) value +=
            shape->weights[edge] * factor[edge * ENTRIES];
        load += factor[EDGES * ENTRIES] * source[nodes[j]];
        const u32 word = words[j / PER_WORD * stride];
        const u32 at = start + (word >> (j % PER_WORD * OFFSET_BITS) & ((1 << OFFSET_BITS) - 1));
        if (!LONG_ROWS || at < STAGE)
            stage[at] += value;
    }
    return load * shape->measure;
}

GROUP_KERNEL(own_rows, GROUP,
             (FIELDS, GLOBAL const i32 *RESTRICT cells, GLOBAL const i32 *RESTRICT row_starts,
              GLOBAL const i32 *RESTRICT groups, GLOBAL const i32 *RESTRICT table,
              GLOBAL const scalar *RESTRICT factors))
{
    SHARED scalar stage[STAGE];
    GLOBAL const i32 *group = groups + 2 * group_id();
    const int me = local_id(), rows = group[2] - group[0], row = group[0] + me;
    const int end = row_starts[group[2]];
    /* Only a row that is longer than the stage, and so alone, takes more than one turn. */
    int base = row_starts[group[0]];
    do {
        const int count = end - base < STAGE ? end - base : STAGE;
        for (int k = me; k < count; k += GROUP)
            stage[k] = 0;
        group_barrier();
        if (me < rows) {
            const int start = row_starts[row] - base;
            scalar total = 0;
            for (int at = group[1] + me; at < group[3] && table[at] >= 0;
                 at += (1 + WORDS) * rows) {
                const int cell = table[at] / NODES;
                GLOBAL const i32 *nodes = cells + cell * NODES;
                const cell_shape shape = shape_at(coordinates, nodes, conductivity[cell]);
                total += add_row(&shape, table[at] % NODES, nodes, source, factors,
                                 table + at + rows, rows, stage, start);
            }
            loads[row] = total;
        }
        group_barrier();
        for (int k = me; k < count; k += GROUP)
            stiffness[base + k] = stage[k];
        base += count;
    } while (LONG_ROWS && base < end);
}
