/* row-owner for triangles of order 1: a row of K and its load, by one walk round its vertex.
 *
 * The triangles at a vertex form a fan, in which each lies between two neighbouring vertices. An
 * entry of the row comes from just the two triangles beside its edge. So a lane that steps from
 * neighbour to neighbour loads each once and has each entry complete after two steps, with no sums
 * in memory, no colours and no atomics. The price is that each triangle is computed three times,
 * which costs less than the memory traffic that it saves.
 *
 * Rows are walked in slices of SLICE: a vector of lanes, or a work-group. A slice's pattern is its
 * tables, counted from its own first row, cell and entry, so that slices which are connected alike
 * share one. Step 0 is the vertex itself, and the last leads back to the first neighbour. Step s
 * has, with the row fastest:
 *     links[2 s]      a neighbour;
 *     links[2 s + 1]  the cell between it and the next neighbour;
 *     places[s]       the neighbour's entry. The CPU has the inverse: each entry's step and row.
 * Bit s of `present` says whether step s has a cell: a gap at the boundary has none, and nor has
 * the padding of a short fan. Links and places are `wide` if they outgrow their narrow types.
 *
 * A step is near if its lanes' neighbours are consecutive and their cells lie within two vectors,
 * as in a grid: loads and shuffles then do the gathering. A slice is regular if every row has six
 * cells in a loop and every step is near. The CPU compiles the walk again for those, with no
 * branches.
 *
 * Needs SLICE, NARROW_SLICE, REGULAR_STEPS, and what element.h does. */
#include "../prelude/moves.h"
#include "element.h"

typedef struct {
    i32 first_step, steps, pattern;
    i32 near; /* A bit for each step that is near, or -1 if the slice is regular. */
    i32 first_cell, first_entry, last_vertex, last_cell;
} fan_slice;

typedef struct {
    GLOBAL const u8 *links, *places;
    int wide, near, regular;
} fan_tables;

#define LINK_FORMAT(t) ((t).wide ? INDEX_I32 : INDEX_I16)
#define PLACE_FORMAT(t) ((t).wide || SLICE > NARROW_SLICE ? INDEX_U16 : INDEX_U8)

FUNCTION GLOBAL const u8 *links_at(fan_tables t, i64 row)
{
    return t.links + row * SLICE * INDEX_BYTES(LINK_FORMAT(t));
}

#if SHUFFLES
#define NEAR(t, step) ((t).regular || (t).near >> (step)&1)

FUNCTION i64 first_link(fan_tables t, i64 row)
{
    return table_index(links_at(t, row), LINK_FORMAT(t), 0);
}

FUNCTION void near_points(const scalar *from, real *x)
{
    const real a = load_all(from), b = load_all(from + LANES);
    UNROLL for (int k = 0; k < SPACE; k++)
    {
        const integer at = SPACE * lane_ids() + k;
        x[k] = shuffle(a, b, at);
        if (SPACE == 3)
            x[k] = where(i_lt(at, i_splat(2 * LANES)), x[k],
                         shuffle(load_all(from + 2 * LANES), a, at));
    }
}

FUNCTION real near_cells(fan_tables t, i64 row, const scalar *values)
{
    const i64 first = first_link(t, row);
    const integer links = i_load_table(links_at(t, row), LINK_FORMAT(t));
    return shuffle(load_all(values + first), load_all(values + first + LANES),
                   links - (scalar_bits)first);
}
#endif

/* A GPU puts a step's entries in their places at once. The CPU keeps them as a vector for now. */
#if ON_CPU
#define STAGED
#define place(t, step, stage, value) store_all((stage) + (step)*LANES, value)
#else
#define STAGED IN_SHARED
#define place(t, step, stage, value)                                                               \
    ((stage)[table_index((t).places, PLACE_FORMAT(t), (step)*SLICE)] = (value))
#endif

/* The tables from a slice's first step on, for the lanes from `lane` on. */
FUNCTION fan_tables tables_at(GLOBAL const u8 *links, GLOBAL const u8 *places, int wide,
                              GLOBAL const fan_slice *slice, int lane)
{
    const i64 step = slice->first_step;
    fan_tables t;
    t.near = slice->near;
    t.links = links + (2 * step * SLICE + lane) * (wide ? 4 : 2);
    t.places = places + (step * SLICE + lane) * (wide || SLICE > NARROW_SLICE ? 2 : 1);
    t.wide = wide;
    t.regular = 0;
    return t;
}

typedef struct {
    real x[SPACE], f;
} spoke;

FUNCTION spoke read_spoke(fan_tables t, int step, GLOBAL const scalar *coordinates,
                          GLOBAL const scalar *source, const real *centre)
{
    spoke s;
#ifdef NEAR
    if (NEAR(t, step)) {
        near_points(coordinates + first_link(t, 2 * step) * SPACE, s.x);
        s.f = load_all(source + first_link(t, 2 * step));
    } else
#endif
    {
        gather_tuples(coordinates, links_at(t, 2 * step), LINK_FORMAT(t), SPACE, s.x);
        s.f = gather_by(source, links_at(t, 2 * step), LINK_FORMAT(t), 1);
    }
    UNROLL for (int k = 0; k < SPACE; k++) s.x[k] -= centre[k];
    return s;
}

FUNCTION real read_cells(fan_tables t, int step, GLOBAL const scalar *values)
{
#ifdef NEAR
    if (NEAR(t, step))
        return near_cells(t, 2 * step + 1, values);
#endif
    return gather_by(values, links_at(t, 2 * step + 1), LINK_FORMAT(t), 1);
}

typedef struct {
    real to_a, to_b, load;
} wedge;

FUNCTION mask has_cell(fan_tables t, integer present, int step)
{
    return t.regular ? mask_if(1) : i_ne(present & i_splat(1 << step), i_splat(0));
}

/* What the cell between two spokes gives to their entries, and to 24 times the load. */
FUNCTION wedge read_wedge(fan_tables t, int step, GLOBAL const scalar *conductivity,
                          integer present, const spoke *a, const spoke *b, real twice_f)
{
    const mask there = has_cell(t, present, step);
    const real area = where(there, twice_area(a->x, b->x), REAL(0));
    const real scale = where(there, read_cells(t, step, conductivity) / (area + area), REAL(0));
    real rim[SPACE];
    UNROLL for (int k = 0; k < SPACE; k++) rim[k] = b->x[k] - a->x[k];
    wedge w;
    w.to_a = -scale * inner(b->x, rim);
    w.to_b = scale * inner(a->x, rim);
    w.load = area * (twice_f + a->f + b->f);
    return w;
}

#define FAN_FIELDS                                                                                 \
    GLOBAL const scalar *coordinates, GLOBAL const scalar *conductivity, GLOBAL const scalar *source

typedef struct {
    spoke centre, first, at;
    real carried, closing, sum, total;
} walk;

FUNCTION void take_step(walk *w, fan_tables t, int step, int steps, integer present, FAN_FIELDS,
                        STAGED scalar *stage)
{
    const spoke next =
        step + 1 < steps ? read_spoke(t, step + 1, coordinates, source, w->centre.x) : w->first;
    const wedge cell =
        read_wedge(t, step, conductivity, present, &w->at, &next, w->centre.f + w->centre.f);
    /* Padding goes to the diagonal's place. The last cell always ends at the first spoke. */
    place(t, step, stage, w->carried + cell.to_a);
    w->closing = where(has_cell(t, present, step), cell.to_b, w->closing);
    w->carried = cell.to_b;
    w->sum += cell.to_a + cell.to_b;
    w->total += cell.load;
    w->at = next;
}

/* Stages the rows, and returns their loads. The fields start at the slice's first row or cell. */
FUNCTION real walk_fans(fan_tables t, int steps, integer present, FAN_FIELDS, STAGED scalar *stage)
{
    const real origin[3] = {REAL(0), REAL(0), REAL(0)};
    walk w;
    w.centre = read_spoke(t, 0, coordinates, source, origin);
    w.first = read_spoke(t, 1, coordinates, source, w.centre.x);
    w.at = read_spoke(t, 2, coordinates, source, w.centre.x);
    const wedge opening =
        read_wedge(t, 1, conductivity, present, &w.first, &w.at, w.centre.f + w.centre.f);
    w.carried = w.closing = opening.to_b;
    w.sum = opening.to_a + opening.to_b;
    w.total = opening.load;
    if (t.regular) {
        UNROLL for (int step = 2; step < REGULAR_STEPS; step++) take_step(
            &w, t, step, REGULAR_STEPS, present, coordinates, conductivity, source, stage);
    } else {
        NO_UNROLL for (int step = 2; step < steps; step++)
            take_step(&w, t, step, steps, present, coordinates, conductivity, source, stage);
    }
    place(t, 1, stage, opening.to_a + w.closing);
    place(t, 0, stage, -w.sum);
    return w.total * (1 / LIT(24));
}

#define FAN_PARAMETERS                                                                             \
    FIELDS, GLOBAL const fan_slice *RESTRICT slices, GLOBAL const u8 *RESTRICT links,              \
        GLOBAL const u8 *RESTRICT places, GLOBAL const i32 *RESTRICT present, i64 rows
#define FAN_ARGUMENTS                                                                              \
    coordinates, conductivity, source, stiffness, loads, slices, links, places, present, rows
