/* row-owner on the CPU, for any element. A thread owns a range of the rows of each class of node
 * (vertices, edges, insides). It sweeps the cells that touch them, LANES at a time, and zeroes
 * rows just ahead of itself, so the matrix passes through the cache once.
 *
 * A part is its first chunk of cells, its last plus 1, and the start and end of each range.
 * `offsets` has the place of each entry within its row, by chunk, row, lane and column. */

#define CLASSES (NODES == CORNERS ? 1 : NODES == EDGE_END ? 2 : 3)
#define CLASS_OF(i) ((i) < CORNERS ? 0 : (i) < EDGE_END ? 1 : 2)
#define LAST_OF(kind) (((kind) == 0 ? CORNERS : (kind) == 1 ? EDGE_END : NODES) - 1)
#define ROWS_AHEAD (256 / NODES)

/* The nodes of LANES cells. Where there are fewer, they repeat in `padded`. */
FUNCTION const i32 *chunk_nodes(const i32 *nodes, int count, i32 *padded)
{
    if (count == LANES)
        return nodes;
    for (int k = 0; k < LANES * NODES; k++)
        padded[k] = nodes[k % (count * NODES)];
    return padded;
}

FUNCTION cell_shape chunk_shape(const scalar *coordinates, const scalar *conductivity,
                                const i32 *nodes, int count)
{
    real x[CORNERS * SPACE];
    UNROLL for (int j = 0; j < CORNERS; j++)
    {
        i64 at[LANES];
        UNROLL for (int lane = 0; lane < LANES; lane++) at[lane] = nodes[lane * NODES + j];
        pick_points(coordinates, at, x + j * SPACE);
    }
    return shape_of(x, load(conductivity, first_lanes(count)));
}

KERNEL(sweep, (FIELDS, const i32 *RESTRICT cells, const i32 *RESTRICT row_starts,
               const i32 *RESTRICT parts, const OFFSET *RESTRICT offsets, i64 cell_count))
{
    const i32 *part = parts + 8 * work_item(), *begins = part + 2, *ends = part + 5;
    i32 zeroed[3] = {begins[0], begins[1], begins[2]};
    for (i64 chunk = part[0]; chunk < part[1]; chunk++) {
        const i64 first = chunk * LANES;
        const int count = cell_count - first < LANES ? cell_count - first : LANES;
        i32 padded[LANES * NODES];
        const i32 *nodes = chunk_nodes(cells + first * NODES, count, padded);

        UNROLL for (int kind = 0; kind < CLASSES; kind++)
        {
            i32 highest = 0;
            UNROLL for (int lane = 0; lane < LANES; lane++)
            {
                const i32 node = nodes[lane * NODES + LAST_OF(kind)];
                highest = node > highest ? node : highest;
            }
            const i32 from = zeroed[kind];
            if (highest < from || from == ends[kind])
                continue;
            const i32 to = highest < ends[kind] - ROWS_AHEAD ? highest + ROWS_AHEAD : ends[kind];
            __builtin_memset(stiffness + row_starts[from], 0,
                             (row_starts[to] - row_starts[from]) * sizeof(scalar));
            __builtin_memset(loads + from, 0, (to - from) * sizeof(scalar));
            zeroed[kind] = to;
        }

        real f[NODES];
        OVER_ROWS for (int j = 0; j < NODES; j++)
        {
            i64 at[LANES];
            UNROLL for (int lane = 0; lane < LANES; lane++) at[lane] = nodes[lane * NODES + j];
            f[j] = pick(source, at);
        }
        const cell_shape shape = chunk_shape(coordinates, conductivity + first, nodes, count);

        const OFFSET *offset = offsets + first * ENTRIES;
        OVER_ROWS for (int i = 0; i < NODES; i++)
        {
            real values[NODES + 1];
            UNROLL for (int j = 0; j < NODES; j++) values[j] = stiffness_entry(&shape, i, j);
            values[NODES] = load_entry(&shape, f, i);
            const u32 begin = begins[CLASS_OF(i)], owned = ends[CLASS_OF(i)] - begin;
            NO_UNROLL for (int lane = 0; lane < count; lane++)
            {
                const u32 node = nodes[lane * NODES + i];
                if (node - begin >= owned)
                    continue;
                scalar *row = stiffness + row_starts[node];
                UNROLL for (int j = 0; j < NODES; j++)
                    row[offset[(i * LANES + lane) * NODES + j]] += LANE(values[j], lane);
                loads[node] += LANE(values[NODES], lane);
            }
        }
    }
}
