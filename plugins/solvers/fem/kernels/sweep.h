/* row-owner on the CPU, for any element on any mesh: K and F, with every value written once.
 *
 * Adding each cell's entries into K, as a serial loop does, cannot use vectors, because two lanes
 * may hit one entry. It also reads and writes K more than once. So the flow is turned round. A
 * thread takes its cells a block at a time, and goes through three stages that are all vectors:
 *   1. Each lane computes one cell's record: its load, and its matrix once for each pair of nodes.
 *   2. Each lane gathers what the block gives to one entry of K, and adds what earlier blocks gave.
 *   3. The rows that are now complete are gathered in order, and streamed to memory.
 * Records and sums live in `values`, a workspace that stays in the cache. sweep.c has worked out
 * every address from the connectivity, as a compiler allocates registers, so nothing is searched.
 *
 * `values` starts with two vectors of zeros, for lanes with nothing to add, and the block's records
 * follow. A node's diagonal entry and its load come from the same cells, so they are twins: they
 * lie side by side, and one index and one load serve both. For each block, `steps` has
 *   the number of runs, and for each run of like sums {twins, carries, terms, vectors} and then the
 *   place of each vector of sums; and the range of K and the range of F to write, for each class of
 *   node (vertices, on edges, inside).
 * `near` indexes records, and `far` anything in `values`. `nodes` has each cell's nodes, with the
 * lane fastest, counted from the block's `bases`.
 *
 * Needs CLASSES, BLOCK_VECTORS, and what element.h does. */
#include "element.h"
#include "ranges.h"

typedef struct {
    i64 first_block, end_block, steps, near, far, values;
} sweep_part;

typedef struct {
    const i32 *steps;
    const u8 *near, *far;
} sweep_tables;

FUNCTION void write_record(const scalar *coordinates, real conductivity, const scalar *source,
                           const i32 *bases, const u8 *nodes, int format, real *RESTRICT record)
{
    real x[CORNERS * SPACE], f[NODES];
    UNROLL for (int j = 0; j < NODES; j++)
    {
        const u8 *table = nodes + j * LANES * INDEX_BYTES(format);
        f[j] = gather_by(source + bases[j], table, format, 1);
        if (j < CORNERS)
            gather_tuples(coordinates + (i64)bases[j] * SPACE, table, format, SPACE, x + j * SPACE);
    }
    const cell_shape shape = shape_of(x, conductivity);
    OVER_ROWS for (int i = 0; i < NODES; i++)
    {
        interleave(stiffness_entry(&shape, i, i), load_entry(&shape, f, i), record);
        record += 2;
        OVER_ROWS for (int j = i + 1; j < NODES; j++) *record++ = stiffness_entry(&shape, i, j);
    }
}

FUNCTION void write_records(const scalar *coordinates, const scalar *conductivity,
                            const scalar *source, const i32 *bases, const u8 *nodes, int format,
                            i64 block, i64 cell_count, real *RESTRICT record)
{
    const i64 first = block * BLOCK_VECTORS * LANES, cell_bytes = NODES * INDEX_BYTES(format);
    for (i64 cell = first; cell < first + BLOCK_VECTORS * LANES && cell < cell_count;
         cell += LANES, record += RECORD) {
        UNROLL for (int k = 0; k < LANES * cell_bytes; k += 64)
            prefetch(nodes + cell * cell_bytes + READ_AHEAD + k);
        prefetch((const u8 *)(conductivity + cell) + READ_AHEAD);
        write_record(coordinates, load(conductivity + cell, first_lanes(cell_count - cell)), source,
                     bases + block * NODES, nodes + cell * cell_bytes, format, record);
    }
}

FUNCTION scalar *next_place(sweep_tables *t, scalar *values)
{
    prefetch((const u8 *)t->steps + READ_AHEAD / 4);
    return values + *t->steps++;
}

FUNCTION void add_entries(sweep_tables *t, int format, int carries, int terms, scalar *values)
{
    real sum = carries ? gather_by(values, next_row(&t->far, format), format, 1) : REAL(0);
    for (int term = 0; term < terms; term++)
        sum += gather_by(values, next_row(&t->near, INDEX_U16), INDEX_U16, 1);
    store_all(next_place(t, values), sum);
}

FUNCTION void add_twins(sweep_tables *t, int format, int carries, int terms, scalar *values)
{
    scalar_pair sums[LANES];
    /* Read as a table, the zeros that `values` starts with point to themselves. */
    const u8 *far = carries ? next_row(&t->far, format) : (const u8 *)values;
    UNROLL for (int k = 0; k < LANES; k++) sums[k] =
        *(const scalar_pair *)(values + table_index(far, format, k));
    for (int term = 0; term < terms; term++) {
        const u16 *near = (const u16 *)next_row(&t->near, INDEX_U16);
        UNROLL for (int k = 0; k < LANES; k++) sums[k] += *(const scalar_pair *)(values + near[k]);
    }
    scalar_pair *to = (scalar_pair *)next_place(t, values);
    UNROLL for (int k = 0; k < LANES; k++) to[k] = sums[k];
}

FUNCTION void finish_block(sweep_tables *t, int format, scalar *values, scalar *stiffness,
                           scalar *loads)
{
    for (int runs = *t->steps++; runs > 0; runs--) {
        const int twins = t->steps[0], carries = t->steps[1], terms = t->steps[2];
        const int vectors = t->steps[3];
        t->steps += 4;
        if (twins)
            for (int v = 0; v < vectors; v++)
                add_twins(t, format, carries, terms, values);
        else
            for (int v = 0; v < vectors; v++)
                add_entries(t, format, carries, terms, values);
    }
    NO_UNROLL for (int range = 0; range < 2 * CLASSES; range++, t->steps += 2) write_range(
        &t->far, format, values, t->steps[0], t->steps[1], range < CLASSES ? stiffness : loads);
}

KERNEL(sweep, (FIELDS, const sweep_part *parts, const i32 *bases, const u8 *nodes, const i32 *steps,
               const u16 *near, const u8 *far, scalar *workspace, i32 wide_nodes, i32 wide_far,
               i64 cell_count))
{
    const sweep_part *part = parts + work_item();
    sweep_tables t = {steps + part->steps, (const u8 *)(near + part->near),
                      far + part->far * (wide_far ? 4 : 2)};
    scalar *values = workspace + part->values;
    real *records = (real *)values + 2;
    records[-2] = records[-1] = REAL(0);
    for (i64 block = part->first_block; block < part->end_block; block++) {
        if (wide_nodes)
            write_records(coordinates, conductivity, source, bases, nodes, INDEX_I32, block,
                          cell_count, records);
        else
            write_records(coordinates, conductivity, source, bases, nodes, INDEX_U16, block,
                          cell_count, records);
        if (wide_far)
            finish_block(&t, INDEX_I32, values, stiffness, loads);
        else
            finish_block(&t, INDEX_U16, values, stiffness, loads);
    }
    end_streams();
}
