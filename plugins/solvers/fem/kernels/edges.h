/* row-owner on the CPU at order 1, where there are no fans. K and the mass matrix follow from their
 * entries above the diagonal, so a cell adds just one pair of numbers to each of its edges. The
 * sums live in a ring that stays in the cache. Once the sweep has passed a vertex, its row of K is
 * copied out of the ring, and its load is the row of the mass matrix applied to f.
 *
 * Parts are those of sweep.h, counted in blocks of EDGE_BLOCK cells. Edges are numbered by their
 * lower vertex, and a block uses only those below its `block_ends`. `cell_edges` and `entry_edges`
 * are places in the ring. The diagonal's is the one past its end, which stays 0. */

typedef scalar edge_sums __attribute__((vector_size(2 * sizeof(scalar))));

FUNCTION void add_to_edges(const scalar *coordinates, const scalar *conductivity, const i32 *cells,
                           const i32 *RESTRICT cell_edges, edge_sums *RESTRICT ring, i64 first,
                           int count)
{
    i32 padded[LANES * NODES];
    const i32 *nodes = chunk_nodes(cells + first * NODES, count, padded);
    const cell_shape shape = chunk_shape(coordinates, conductivity + first, nodes, count);
    UNROLL for (int lane = 0; lane < count; lane++)
    {
        u32 at[EDGES];
        UNROLL for (int k = 0; k < EDGES; k++) at[k] = cell_edges[(first + lane) * EDGES + k];
        UNROLL for (int k = 0; k < EDGES; k++) ring[at[k]] +=
            (edge_sums){LANE(shape.weights[k], lane), LANE(shape.measure, lane)};
    }
}

KERNEL(sweep_edges,
       (FIELDS, const i32 *RESTRICT cells, const i32 *RESTRICT row_starts,
        const i32 *RESTRICT columns, const i32 *RESTRICT parts, const i32 *RESTRICT block_ends,
        const i32 *RESTRICT cell_edges, const i32 *RESTRICT entry_edges, edge_sums *RESTRICT rings,
        i64 ring_size, i64 cell_count))
{
    const i32 *part = parts + 8 * work_item();
    edge_sums *ring = rings + work_item() * (ring_size + RING_GAP);
    ring[ring_size] = (edge_sums){0, 0};
    i64 row = part[2], zeroed = block_ends[part[0]] - ring_size;
    for (i64 block = part[0]; block < part[1]; block++) {
        for (; zeroed < block_ends[block]; zeroed++)
            ring[zeroed & (ring_size - 1)] = (edge_sums){0, 0};

        i64 cell = block * EDGE_BLOCK;
        const i64 end = cell + EDGE_BLOCK < cell_count ? cell + EDGE_BLOCK : cell_count;
        for (; cell + LANES <= end; cell += LANES)
            add_to_edges(coordinates, conductivity, cells, cell_edges, ring, cell, LANES);
        if (cell < end)
            add_to_edges(coordinates, conductivity, cells, cell_edges, ring, cell, end - cell);

        const i64 passed =
            end < cell_count && cells[end * NODES] < part[5] ? cells[end * NODES] : part[5];
        for (; row < passed; row++) {
            edge_sums total = {0, 0};
            scalar load = 0;
            i64 diagonal = 0;
            for (i64 k = row_starts[row]; k < row_starts[row + 1]; k++) {
                const edge_sums sums = ring[entry_edges[k]];
                stiffness[k] = -sums[0];
                total += sums;
                load += sums[1] * source[columns[k]];
                diagonal = columns[k] == row ? k : diagonal;
            }
            stiffness[diagonal] = total[0];
            loads[row] = (load + total[1] * source[row] * (LIT(2) / DIMENSION)) *
                         (LIT(1) / (NODES * (NODES + 1)));
        }
    }
}
