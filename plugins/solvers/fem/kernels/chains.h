/* row-owner on the CPU, for order 1 on an unstructured mesh: K and F, from chains of cells.
 *
 * A cell of order 1 needs little arithmetic, so what counts is how many values move by an index.
 * A chain is a run of cells round a hinge, which is a vertex of triangles or an edge of tetrahedra.
 * Each cell has the hinge, an old vertex that the cell before it had too, and a new one. A lane
 * that walks a chain reads only the new vertex, and sums in registers what neighbouring cells give
 * to an entry. That halves the indexed moves, and still computes every cell once.
 *
 * A thread takes its rows a block at a time. It walks the chains of the cells that start in the
 * block, which completes its rows, and then gathers those in order and streams them to memory.
 * The sums meanwhile live in `values`, a workspace that stays in the cache because it holds only a
 * band of the mesh. It has
 *     a ring of each vertex's twins: its diagonal entry and its load;
 *     a ring of each edge's entry, or for triangles the terms that chain-walk.h stores;
 *     a ring of each vertex's point: its coordinates and its source, as a quad.
 * For each block, `table` has the walks; rows of places to merge into and from, in turn; and the
 * places of its entries of K.
 *
 * Needs what element.h does. */
#include "chain-walk.h"

typedef struct {
    i64 first_block, end_block, table, values, vertex_ring, edge_room;
} chain_part;

typedef struct {
    i32 first, end;
} span;

typedef struct {
    i32 walks, merges;
    span cells, vertices, edges; /* The vertices and edges are those that enter the rings. */
    span entries, rows;          /* To write. */
} chain_block;

FUNCTION i64 next_in_ring(i64 at, i64 size)
{
    return at + LANES == size ? 0 : at + LANES;
}

/* The points of `count` vertices, or of a vector of them if there are more. */
FUNCTION void pack_points(const scalar *coordinates, const scalar *source, i64 count, scalar *to)
{
#if LANES >= 4
    /* The last load reaches into the next vertices. */
    if (count >= 2 * LANES) {
        const real f = load_all(source);
        UNROLL for (int first = 0; first < LANES; first += LANES / 4)
        {
            const real x = load_all(coordinates + first * SPACE);
#define POINT(k) ((k) % 4 < SPACE ? (k) / 4 * SPACE + (k) % 4 : LANES + first + (k) / 4)
            store_all(to + 4 * first, fixed_shuffle(x, f, (integer){SB_LANE_LIST(LANES, POINT)}));
        }
        return;
    }
#endif
    for (i64 k = 0; k < 4 * LANES && k < 4 * count; k++)
        to[k] = k % 4 < SPACE ? coordinates[k / 4 * SPACE + k % 4] : source[k / 4];
}

FUNCTION void merge_terms(chain_walker *w, int rows)
{
    for (; rows > 0; rows--) {
        const u8 *to = next_row(&w->table, w->format), *from = next_row(&w->table, w->format);
        UNROLL for (int k = 0; k < LANES; k++) w->values[lane_index(to, w->format, k)] +=
            w->values[lane_index(from, w->format, k)];
    }
}

FUNCTION void write_loads(const scalar *twins, i64 ring, span rows, scalar *loads)
{
    for (i64 row = rows.first, at = row % ring; row < rows.end;
         row += LANES, at = next_in_ring(at, ring)) {
        const real x = fixed_shuffle(load_all(twins + 2 * at), load_all(twins + 2 * at + LANES),
                                     2 * lane_ids() + 1);
        if (row + LANES <= rows.end)
            stream(loads + row, x);
        else
            store(loads + row, x, first_lanes(rows.end - row));
    }
}

enum { LINE = 64, PAGE = 4096 };

/* Memory that is prefetched in equal parts, one before each walk. A larger burst would stall. */
typedef struct {
    const char *at;
    int lines;
} fetcher;

FUNCTION fetcher fetcher_of(const scalar *values, span range, i64 width, int walks)
{
    const i64 bytes = (range.end - range.first) * width * (i64)sizeof(scalar);
    return (fetcher){(const char *)(values + range.first * width),
                     bytes > 0 ? (bytes - 1) / LINE / walks + 1 : 0};
}

FUNCTION void fetch_part(fetcher *f)
{
    for (int k = 0; k < f->lines; k++, f->at += LINE)
        prefetch(f->at);
}

/* A walk needs every register, so it is compiled on its own. */
OUTLINED const u8 *walk_narrow(const scalar *points, const scalar *conductivity, scalar *values,
                               const u8 *table)
{
    return walk_chains((chain_walker){points, conductivity, values, 0, table, INDEX_U16});
}

OUTLINED const u8 *walk_wide(const scalar *points, const scalar *conductivity, scalar *values,
                             const u8 *table)
{
    return walk_chains((chain_walker){points, conductivity, values, 0, table, INDEX_I32});
}

/* Meanwhile the next block's inputs arrive, and the addresses of this one's pages of K. */
FUNCTION void walk_block(FIELDS, chain_walker *w, const chain_block *block)
{
    const int walks = block->walks;
    fetcher ahead[] = {fetcher_of(coordinates, block[1].vertices, SPACE, walks),
                       fetcher_of(source, block[1].vertices, 1, walks),
                       fetcher_of(conductivity, block[1].cells, 1, walks)};
    const char *page = (const char *)(stiffness + block->entries.first);
    for (int walk = 0; walk < walks; walk++, page += PAGE) {
        UNROLL for (int k = 0; k < 3; k++) fetch_part(ahead + k);
        if (page < (const char *)(stiffness + block->entries.end))
            prefetch(page);
        w->table = (w->format == INDEX_U16 ? walk_narrow : walk_wide)(
            w->points, conductivity + block->cells.first, w->values, w->table);
    }
}

#define CHAIN_PARAMETERS                                                                           \
    FIELDS, const chain_part *parts, const chain_block *blocks, const u8 *table,                   \
        scalar *workspace, i64 vertex_count

FUNCTION void assemble_part(CHAIN_PARAMETERS, int format, const chain_part *part)
{
    const i64 ring = part->vertex_ring, edge_ring = part->edge_room;
    scalar *twins = workspace + part->values, *edges = twins + 2 * ring,
           *points = edges + edge_ring;
    chain_walker w = {points, 0, twins, 0, table + part->table * INDEX_BYTES(format), format};
    for (const chain_block *b = blocks + part->first_block; b < blocks + part->end_block; b++) {
        for (i64 vertex = b->vertices.first, at = vertex % ring; vertex < b->vertices.end;
             vertex += LANES, at = next_in_ring(at, ring)) {
            pack_points(coordinates + vertex * SPACE, source + vertex, vertex_count - vertex,
                        points + 4 * at);
            UNROLL for (int k = 0; k < 2; k++) store_all(twins + 2 * at + k * LANES, REAL(0));
        }
        if (!STORES_TERMS)
            for (i64 edge = b->edges.first, at = edge % edge_ring; edge < b->edges.end;
                 edge += LANES, at = next_in_ring(at, edge_ring))
                store_all(edges + at, REAL(0));
        if (b->walks > 0)
            walk_block(coordinates, conductivity, source, stiffness, loads, &w, b);
        if (STORES_TERMS)
            merge_terms(&w, b->merges);
        write_range(&w.table, format, w.values, b->entries.first, b->entries.end, stiffness);
        write_loads(twins, ring, b->rows, loads);
    }
    end_streams();
}

#define CHAIN_KERNEL(name, format)                                                                 \
    KERNEL(name, (CHAIN_PARAMETERS))                                                               \
    {                                                                                              \
        assemble_part(coordinates, conductivity, source, stiffness, loads, parts, blocks, table,   \
                      workspace, vertex_count, format, parts + work_item());                       \
    }

CHAIN_KERNEL(narrow_chains, INDEX_U16)
CHAIN_KERNEL(wide_chains, INDEX_I32)
