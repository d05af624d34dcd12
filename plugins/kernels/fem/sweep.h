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

KERNEL(sweep, (FIELDS, const i32 *RESTRICT cells, const i32 *RESTRICT row_starts,
               const i32 *RESTRICT parts, const OFFSET *RESTRICT offsets, i64 cell_count))
{
    const i32 *part = parts + 8 * work_item(), *begins = part + 2, *ends = part + 5;
    i32 zeroed[3] = {begins[0], begins[1], begins[2]};
    for (i64 chunk = part[0]; chunk < part[1]; chunk++) {
        const i64 first = chunk * LANES;
        const int count = cell_count - first < LANES ? cell_count - first : LANES;
        const i32 *nodes = cells + first * NODES;
        i32 padded[LANES * NODES];
        if (count < LANES) {
            for (int k = 0; k < LANES * NODES; k++)
                padded[k] = nodes[k % (count * NODES)];
            nodes = padded;
        }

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

        real x[CORNERS * SPACE], f[NODES];
        i64 at[LANES];
        UNROLL for (int j = 0; j < CORNERS; j++)
        {
            UNROLL for (int lane = 0; lane < LANES; lane++) at[lane] = nodes[lane * NODES + j];
            pick_points(coordinates, at, x + j * SPACE);
            f[j] = pick(source, at);
        }
        OVER_ROWS for (int j = CORNERS; j < NODES; j++)
        {
            UNROLL for (int lane = 0; lane < LANES; lane++) at[lane] = nodes[lane * NODES + j];
            f[j] = pick(source, at);
        }
        const cell_shape shape = shape_of(x, load(conductivity + first, first_lanes(count)));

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
