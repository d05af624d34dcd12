/* row-owner for triangles of order 1. A lane walks once round its vertex, so it loads each
 * neighbour once, and each entry of its row is complete after two steps.
 *
 * A slice is SLICE consecutive rows, and a header. Its pattern counts everything from the slice's
 * first row, cell and entry, so slices that look alike share one. Step s has, with the row fastest:
 *     links[2 s]      a neighbour;
 *     links[2 s + 1]  the cell between it and the next neighbour;
 *     places[s]       the neighbour's entry. The CPU has the inverse: each entry's step and row.
 * Step 0 is the vertex itself, and the last step leads back to the first neighbour. Bit s of
 * `present` says whether step s has a cell: gaps in a fan and padding have none. Links and places
 * come in two widths.
 *
 * A slice is regular if each row has six cells in a loop and every step is near. The CPU compiles
 * the walk a second time for those, with no branches. */

typedef struct {
    i32 first_step, steps, pattern;
    i32 near; /* A bit for each step that is near (see below), or -1 if the slice is regular. */
    i32 first_cell, first_entry, last_vertex, last_cell;
} fan_slice;

typedef struct {
    GLOBAL const u8 *links, *places;
    int wide, near, regular;
} fan_tables;

FUNCTION void read_links(fan_tables t, i64 row, i64 *at)
{
    UNROLL for (int lane = 0; lane < LANES; lane++) at[lane] =
        t.wide ? ((GLOBAL const i32 *)t.links)[row * SLICE + lane]
               : ((GLOBAL const short *)t.links)[row * SLICE + lane];
}

/* In a step that is near, the lanes' neighbours are consecutive and their cells lie within two
 * vectors, so loads and shuffles do the gathering. The first step always is; on a mesh that is
 * numbered like a grid, most are. */
#if LANES > 1 && SB_AVX512
#define NEAR(t, step) ((t).regular || (t).near >> (step)&1)

FUNCTION i64 first_link(fan_tables t, i64 row)
{
    return t.wide ? ((const i32 *)t.links)[row * SLICE] : ((const short *)t.links)[row * SLICE];
}

FUNCTION void near_points(const scalar *from, real *x)
{
    const real a = load_all(from), b = load_all(from + LANES);
    UNROLL for (int k = 0; k < SPACE; k++)
    {
        const integer at = SPACE * lane_ids() + k;
        x[k] = __builtin_shuffle(a, b, at);
        if (SPACE == 3)
            x[k] = where(i_lt(at, i_splat(2 * LANES)), x[k],
                         __builtin_shuffle(load_all(from + 2 * LANES), at));
    }
}

FUNCTION real near_cells(fan_tables t, i64 row, const scalar *values)
{
    const i64 first = first_link(t, row);
    typedef short shorts __attribute__((vector_size(2 * LANES), may_alias));
    const integer links = t.wide ? i_load((const i32 *)t.links + row * SLICE, SB_ALL)
                                 : (integer)SB_PICK(pmovsxwq512_mask, pmovsxwd512_mask)(
                                       ((const shorts *)t.links)[row], (sb_signed){0}, SB_ALL);
    return __builtin_shuffle(load_all(values + first), load_all(values + first + LANES),
                             links - (scalar_bits)first);
}
#endif

FUNCTION u32 place_of(fan_tables t, i64 at)
{
    return t.wide || SLICE > NARROW_SLICE ? ((GLOBAL const u16 *)t.places)[at] : t.places[at];
}

/* A GPU puts a step's entries in their places at once. The CPU keeps them as a vector for now. */
#if ON_CPU
#define STAGED
#define place(t, step, stage, value) store_all((stage) + (step)*LANES, value)
#else
#define STAGED IN_SHARED
#define place(t, step, stage, value) ((stage)[place_of(t, (step)*SLICE)] = (value))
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
        i64 at[LANES];
        read_links(t, 2 * step, at);
        pick_points(coordinates, at, s.x);
        s.f = pick(source, at);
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
    i64 at[LANES];
    read_links(t, 2 * step + 1, at);
    return pick(values, at);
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

#if ON_GPU

/* A macro, since Oclgrind cannot run a function with restrict parameters once it is inlined. */
#define FAN_KERNEL(name, wide)                                                                     \
    GROUP_KERNEL(name, SLICE, (FAN_PARAMETERS))                                                    \
    {                                                                                              \
        SHARED scalar stage[SLICE_ENTRIES];                                                        \
        GLOBAL const fan_slice *slice = slices + group_id();                                       \
        const i64 first = group_id() * SLICE;                                                      \
        const int me = local_id();                                                                 \
        if (first + me < rows)                                                                     \
            loads[first + me] =                                                                    \
                walk_fans(tables_at(links, places, wide, slice, me), slice->steps,                 \
                          present[(i64)slice->pattern * SLICE + me], coordinates + first * SPACE,  \
                          conductivity + slice->first_cell, source + first, stage);                \
        group_barrier();                                                                           \
        for (int k = me; k < slice[1].first_entry - slice->first_entry; k += SLICE)                \
            stiffness[slice->first_entry + k] = stage[k];                                          \
    }

#else

/* A store that does not read the line first. */
FUNCTION void stream(scalar *to, real x)
{
#if LANES > 1 && SB_AVX512
    SB_X86(movnt, 512)(to, x);
#elif LANES > 1 && defined(__clang__)
    __builtin_nontemporal_store(x, (real *)to);
#elif LANES > 1 && defined(SB_X86)
    SB_X86(movnt)(to, x);
#else
    store_all(to, x);
#endif
}

/* The slice's entries from `at` on. Those before or after its own are of no use. */
FUNCTION real entries_at(fan_tables t, i64 at, int steps, const real *kept)
{
#if LANES > 1 && SB_AVX512
    if (steps <= 8) {
        typedef char bytes __attribute__((vector_size(16), aligned(1), may_alias));
        typedef short shorts __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
        const integer from =
            (integer)(t.wide ? SB_PICK(pmovzxwq512_mask, pmovzxwd512_mask)(
                                   *(const shorts *)(t.places + 2 * at), (sb_signed){0}, SB_ALL)
                             : SB_PICK(pmovzxbq512_mask, pmovzxbd512_mask)(
                                   *(const bytes *)(t.places + at), (sb_signed){0}, SB_ALL));
        real pairs[4];
        UNROLL for (int k = 0; k < 4; k++) pairs[k] =
            __builtin_shuffle(kept[2 * k], kept[2 * k + 1], from);
        const mask odd = i_ne(from & i_splat(2 * LANES), i_splat(0));
        return where(i_lt(from, i_splat(4 * LANES)), where(odd, pairs[1], pairs[0]),
                     where(odd, pairs[3], pairs[2]));
    }
#endif
    i64 from[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) from[lane] = place_of(t, at + lane);
    return pick((const scalar *)kept, from);
}

#define AHEAD 16

FUNCTION void fetch(const void *from, i64 bytes)
{
    for (i64 k = 0; k < bytes; k += 64)
        __builtin_prefetch((const char *)from + k);
}

/* A slice's tables, and the fields beyond those of the slices before it. */
FUNCTION void fetch_ahead(FAN_PARAMETERS, int wide, i64 index)
{
    const fan_slice *slice = slices + index;
    if (slice->first_step != slice[-1].first_step) {
        const fan_tables t = tables_at(links, places, wide, slice, 0);
        fetch(t.links, 8 * 2 * SLICE * (wide ? 4 : 2));
        fetch(t.places, 8 * SLICE * (wide ? 2 : 1));
        __builtin_prefetch(present + (i64)slice->pattern * SLICE);
    }
    fetch(coordinates + (i64)slice->last_vertex * SPACE, SPACE * sizeof(real));
    fetch(source + slice->last_vertex, sizeof(real));
    fetch(conductivity + slice->last_cell, 2 * sizeof(real));
    __builtin_prefetch(slice + AHEAD);
}

/* K is written in aligned vectors, from `head` on. The one at `done` is partly made. */
typedef struct {
    i64 head, done;
    real partial;
} writer;

FUNCTION void assemble_slice(FAN_PARAMETERS, fan_tables t, i64 index, real *kept, writer *w)
{
    const fan_slice *slice = slices + index;
    const i64 first = index * SLICE, entry = slice->first_entry;
    const int steps = t.regular ? REGULAR_STEPS : slice->steps;
    const real total =
        walk_fans(t, steps, i_load(present + (i64)slice->pattern * SLICE, mask_if(1)),
                  coordinates + first * SPACE, conductivity + slice->first_cell, source + first,
                  (scalar *)kept);
    if (t.regular || first + LANES <= rows)
        stream(loads + first, total);
    else
        store(loads + first, total, first_lanes(rows - first));
    w->partial = where(first_lanes(entry - w->done), w->partial,
                       entries_at(t, w->done - entry, steps, kept));
    const i64 whole = t.regular ? REGULAR_STEPS : (slice[1].first_entry - w->done) / LANES;
    for (i64 k = 0; k < whole; k++) {
        if (k > 0 || w->done >= w->head)
            stream(stiffness + w->done, w->partial);
        else
            store(stiffness + w->done, w->partial, mask_not(first_lanes(w->head - w->done)));
        w->done += LANES;
        w->partial = entries_at(t, w->done - entry, steps, kept);
    }
}

/* A tile is TILE slices. It shares only its first and last vector of K with other tiles. */
FUNCTION void assemble_tile(FAN_PARAMETERS, int wide, i64 tile)
{
    const i64 slice_count = (rows + SLICE - 1) / SLICE, begin = tile * TILE;
    const i64 end = begin + TILE < slice_count ? begin + TILE : slice_count;
    const i64 head = slices[begin].first_entry;
    writer w = {head, head / LANES * LANES, REAL(0)};
    real kept[SLICE_ENTRIES / LANES];
    UNROLL for (int step = 0; step < 8; step++) kept[step] = REAL(0);
    for (i64 index = begin; index < end; index++) {
        fan_tables t = tables_at(links, places, wide, slices + index, 0);
        if (index + AHEAD < slice_count)
            fetch_ahead(FAN_ARGUMENTS, wide, index + AHEAD);
        if (t.near >= 0) {
            assemble_slice(FAN_ARGUMENTS, t, index, kept, &w);
        } else {
            t.regular = 1;
            assemble_slice(FAN_ARGUMENTS, t, index, kept, &w);
        }
    }
    store(stiffness + w.done, w.partial,
          first_lanes(slices[end].first_entry - w.done) & mask_not(first_lanes(head - w.done)));
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

#define FAN_KERNEL(name, wide)                                                                     \
    KERNEL(name, (FAN_PARAMETERS))                                                                 \
    {                                                                                              \
        assemble_tile(FAN_ARGUMENTS, wide, work_item());                                           \
    }

#endif

FAN_KERNEL(narrow_fans, 0)
FAN_KERNEL(wide_fans, 1)
