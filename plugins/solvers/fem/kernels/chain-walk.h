/* Walking a vector of the chains that chains.h describes.
 *
 * `table` is in the order of use, and each of its rows has an index for each lane. A walk reads
 *     for triangles, a single number: the place of its terms;
 *     a row for each corner of the first cell, and a single number: how many lanes are busy;
 *     at each step, the row of cells, and how many lanes are busy at the next; if any are, the row
 *         of new vertices; and for tetrahedra, the rows of the edges at the old vertex;
 *     for tetrahedra, the rows of the three edges that remain.
 *
 * Needs what element.h does. */
#include "element.h"
#include "ranges.h"

/* A cell's corners are the hinge's, and then these. */
enum { OLD = DIMENSION - 1, NEW };

/* Most edges of triangles are complete within their chain. So they are not added to the workspace
 * lane by lane, but stored as whole vectors of terms, and the few that have two are merged later.
 */
#define STORES_TERMS (DIMENSION == 2)

typedef struct {
    const scalar *points, *conductivity;
    scalar *values, *terms;
    const u8 *table;
    int format;
} chain_walker;

/* The cell that a lane is at, counted from its first corner, and the sums not yet put away. */
typedef struct {
    const u8 *vertices[CORNERS];
    real origin[SPACE], x[CORNERS * SPACE], f[CORNERS], entries[CORNERS][CORNERS], loads[CORNERS];
} chain_cell;

/* What a chain has given to a vertex, and to the edges from it. */
typedef struct {
    const u8 *vertices;
    real edges[DIMENSION], twins[2];
    int edge_count;
} corner_sums;

FUNCTION i64 next_number(chain_walker *w)
{
    const i64 number = table_index(w->table, w->format, 0);
    w->table += INDEX_BYTES(w->format);
    return number;
}

FUNCTION void read_corner(chain_walker *w, chain_cell *c, int corner)
{
    real point[4];
    c->vertices[corner] = next_row(&w->table, w->format);
    gather_quads(w->points, c->vertices[corner], w->format, point);
    UNROLL for (int k = 0; k < SPACE; k++)
    {
        if (corner == 0)
            c->origin[k] = point[k];
        c->x[corner * SPACE + k] = corner == 0 ? REAL(0) : point[k] - c->origin[k];
    }
    c->f[corner] = point[3];
    c->loads[corner] = REAL(-0.0);
    UNROLL for (int i = 0; i <= corner; i++) c->entries[i][corner] = REAL(-0.0);
}

/* A lane whose chain has ended walks to and fro over its last cell, and adds nothing. */
FUNCTION void add_cell(chain_walker *w, chain_cell *c, i64 busy_lanes)
{
    const mask there = i_lt(lane_ids(), i_splat(busy_lanes));
    const real conductivity =
        gather_by(w->conductivity, next_row(&w->table, w->format), w->format, 1);
    cell_shape shape = shape_of(c->x, where(there, conductivity, REAL(0)));
    shape.measure = where(there, shape.measure, REAL(0));
    UNROLL for (int i = 0; i < CORNERS; i++)
    {
        c->loads[i] += load_entry(&shape, c->f, i);
        UNROLL for (int j = i + 1; j < CORNERS; j++) c->entries[i][j] +=
            stiffness_entry(&shape, i, j);
    }
}

/* Finishes a corner and its edges to the others below `end`. A row of K sums to 0, so the diagonal
 * comes from the edges. */
FUNCTION corner_sums finish_corner(chain_cell *c, int corner, int end)
{
    corner_sums s = {.vertices = c->vertices[corner]};
    UNROLL for (int other = 0; other < end; other++) if (other != corner)
    {
        const real entry = other < corner ? c->entries[other][corner] : c->entries[corner][other];
        c->entries[corner][corner] -= entry;
        c->entries[other][other] -= entry;
        s.edges[s.edge_count++] = entry;
    }
    interleave(c->entries[corner][corner], c->loads[corner], s.twins);
    return s;
}

/* Lanes may share an edge or a vertex, so they add one at a time. */
FUNCTION void put_away(chain_walker *w, const corner_sums *s)
{
    UNROLL for (int edge = 0; edge < DIMENSION; edge++) if (edge < s->edge_count)
    {
        if (STORES_TERMS) {
            store_all(w->terms, s->edges[edge]);
            w->terms += LANES;
            continue;
        }
        const u8 *row = next_row(&w->table, w->format);
        UNROLL for (int k = 0; k < LANES; k++) w->values[lane_index(row, w->format, k)] +=
            LANE(s->edges[edge], k);
    }
    /* A vertex's index is the place of its point, and its twins take half that room. */
    UNROLL for (int k = 0; k < LANES; k++)
    {
        const i64 bytes = table_index(s->vertices, w->format, k) * (sizeof(scalar) / 2);
        *(scalar_pair *)((char *)w->values + bytes) += ((const scalar_pair *)s->twins)[k];
    }
}

FUNCTION void make_new_corner_old(chain_cell *c)
{
    c->vertices[OLD] = c->vertices[NEW];
    UNROLL for (int k = 0; k < SPACE; k++) c->x[OLD * SPACE + k] = c->x[NEW * SPACE + k];
    c->f[OLD] = c->f[NEW];
    c->loads[OLD] = c->loads[NEW];
    c->entries[OLD][OLD] = c->entries[NEW][NEW];
    UNROLL for (int i = 0; i < OLD; i++) c->entries[i][OLD] = c->entries[i][NEW];
}

/* Returns the rest of the table. */
FUNCTION const u8 *walk_chains(chain_walker w)
{
    chain_cell c;
    if (STORES_TERMS)
        w.terms = w.values + next_number(&w);
    UNROLL for (int corner = 0; corner < CORNERS; corner++) read_corner(&w, &c, corner);
    i64 busy_lanes = next_number(&w);
    do {
        add_cell(&w, &c, busy_lanes);
        const corner_sums left = finish_corner(&c, OLD, CORNERS);
        make_new_corner_old(&c);
        /* The next vertex is read first, since the sums are still waiting for their division. */
        busy_lanes = next_number(&w);
        if (busy_lanes > 0)
            read_corner(&w, &c, NEW);
        put_away(&w, &left);
    } while (busy_lanes > 0);
    UNROLL for (int corner = OLD; corner >= 0; corner--)
    {
        const corner_sums left = finish_corner(&c, corner, corner + 1);
        put_away(&w, &left);
    }
    return w.table;
}
