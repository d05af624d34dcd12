/* row-owner for triangles of order 1. A lane walks once round its vertex, so it loads each
 * neighbour once, and each entry of its row is complete after two steps.
 *
 * A slice is SLICE consecutive rows, and a header: the start of its steps, its first cell, its
 * first entry, a bit for each step that is near (see below), and its highest vertex and cell.
 * Step s has, with the row fastest:
 *     links[2 s]      a neighbour, counted from the slice's first row;
 *     links[2 s + 1]  the cell between it and the next neighbour, counted from the first cell;
 *     places[s]       the neighbour's entry, counted from the first.
 * Step 0 is the vertex itself, and the last step leads back to the first neighbour. Bit s of
 * `present` says whether step s has a cell: gaps in a fan and padding have none. Links and places
 * come in two widths. */

#define HEADER 6

typedef struct {
    GLOBAL const u8 *links, *places;
    int wide, near;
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
#define NEAR(t, step) ((t).near >> (step)&1)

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

/* A GPU puts a step's entries in their places at once. The CPU keeps them as a vector for now, so
 * that no long queue of stores waits for the division. */
#if ON_CPU
#define STAGED
#define place(t, step, stage, value) store_all((stage) + (step)*LANES, value)
#else
#define STAGED IN_SHARED
#define place(t, step, stage, value) ((stage)[place_of(t, (step)*SLICE)] = (value))
#endif

/* The tables from a slice's first step on, for the lanes from `lane` on. */
FUNCTION fan_tables tables_at(GLOBAL const u8 *links, GLOBAL const u8 *places, int wide,
                              GLOBAL const i32 *slice, int lane)
{
    const i64 step = slice[0];
    fan_tables t;
    t.near = slice[3];
    t.links = links + (2 * step * SLICE + lane) * (wide ? 4 : 2);
    t.places = places + (step * SLICE + lane) * (wide || SLICE > NARROW_SLICE ? 2 : 1);
    t.wide = wide;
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

/* What the cell between two spokes gives to their entries, and to 24 times the load. */
FUNCTION wedge read_wedge(fan_tables t, int step, GLOBAL const scalar *conductivity,
                          integer present, const spoke *a, const spoke *b, real twice_f)
{
    const mask there = i_ne(present & i_splat(1 << step), i_splat(0));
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

/* Stages the rows, and returns their loads. The fields start at the slice's first row or cell. */
FUNCTION real walk_fans(fan_tables t, int steps, integer present, GLOBAL const scalar *coordinates,
                        GLOBAL const scalar *conductivity, GLOBAL const scalar *source,
                        STAGED scalar *stage)
{
    const real origin[3] = {REAL(0), REAL(0), REAL(0)};
    const spoke centre = read_spoke(t, 0, coordinates, source, origin);
    const real twice_f = centre.f + centre.f;
    const spoke first = read_spoke(t, 1, coordinates, source, centre.x);
    spoke a = read_spoke(t, 2, coordinates, source, centre.x);
    wedge w = read_wedge(t, 1, conductivity, present, &first, &a, twice_f);
    const real opening = w.to_a;
    real closing = w.to_b, sum = w.to_a + w.to_b, total = w.load;
    NO_UNROLL for (int step = 2; step < steps; step++)
    {
        const spoke b =
            step + 1 < steps ? read_spoke(t, step + 1, coordinates, source, centre.x) : first;
        const real carried = w.to_b;
        w = read_wedge(t, step, conductivity, present, &a, &b, twice_f);
        /* Padding goes to the diagonal's place. The last cell always ends at the first spoke. */
        place(t, step, stage, carried + w.to_a);
        closing = where(i_ne(present & i_splat(1 << step), i_splat(0)), w.to_b, closing);
        sum += w.to_a + w.to_b;
        total += w.load;
        a = b;
    }
    place(t, 1, stage, opening + closing);
    place(t, 0, stage, -sum);
    return total * (1 / LIT(24));
}

#define FAN_PARAMETERS                                                                             \
    FIELDS, GLOBAL const i32 *RESTRICT slices, GLOBAL const u8 *RESTRICT links,                    \
        GLOBAL const u8 *RESTRICT places, GLOBAL const i32 *RESTRICT present, i64 rows
#define FAN_ARGUMENTS                                                                              \
    coordinates, conductivity, source, stiffness, loads, slices, links, places, present, rows

#if ON_GPU

/* A macro, since Oclgrind cannot run a function with restrict parameters once it is inlined. */
#define FAN_KERNEL(name, wide)                                                                     \
    GROUP_KERNEL(name, SLICE, (FAN_PARAMETERS))                                                    \
    {                                                                                              \
        SHARED scalar stage[SLICE_ENTRIES];                                                        \
        GLOBAL const i32 *slice = slices + HEADER * group_id();                                    \
        const i64 first = group_id() * SLICE;                                                      \
        const int me = local_id();                                                                 \
        if (first + me < rows)                                                                     \
            loads[first + me] =                                                                    \
                walk_fans(tables_at(links, places, wide, slice, me), slice[HEADER] - slice[0],     \
                          present[first + me], coordinates + first * SPACE,                        \
                          conductivity + slice[1], source + first, stage);                         \
        group_barrier();                                                                           \
        for (int k = me; k < slice[HEADER + 2] - slice[2]; k += SLICE)                             \
            stiffness[slice[2] + k] = stage[k];                                                    \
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

/* The diagonal goes last, over the padding. */
FUNCTION void unpack(fan_tables t, int steps, const scalar *RESTRICT kept, scalar *RESTRICT stage)
{
    NO_UNROLL for (i64 at = (steps - 1) * LANES; at >= 0; at -= LANES)
    {
        UNROLL for (int lane = 0; lane < LANES; lane++)
            __builtin_memcpy(stage + place_of(t, at + lane), kept + at + lane, sizeof *kept);
    }
}

#define AHEAD 8

FUNCTION void fetch(const void *from, i64 bytes)
{
    for (i64 k = 0; k < bytes; k += 64)
        __builtin_prefetch((const char *)from + k);
}

/* A slice's tables, and the fields beyond those of the slices before it. */
FUNCTION void fetch_ahead(FAN_PARAMETERS, int wide, i64 index)
{
    const i32 *slice = slices + HEADER * index;
    const fan_tables t = tables_at(links, places, wide, slice, 0);
    fetch(t.links, 8 * 2 * SLICE * (wide ? 4 : 2));
    fetch(t.places, 8 * SLICE * (wide ? 2 : 1));
    fetch(coordinates + (i64)slice[4] * SPACE, SPACE * sizeof(real));
    fetch(source + slice[4], sizeof(real));
    fetch(conductivity + slice[5], 2 * sizeof(real));
    __builtin_prefetch(present + index * SLICE);
    __builtin_prefetch(slice + HEADER * AHEAD);
}

/* A tile is TILE slices. Entries are staged, as they are aligned in K, one slice late, and
 * streamed out after another, when the stores that made them have left the processor's queue. */
FUNCTION void assemble_tile(FAN_PARAMETERS, int wide, i64 tile)
{
    real vectors[TILE * SLICE_ENTRIES / LANES + 2];
    const i64 slice_count = (rows + SLICE - 1) / SLICE, begin = tile * TILE;
    const i64 end = begin + TILE < slice_count ? begin + TILE : slice_count;
    const i64 head = slices[HEADER * begin + 2], tail = slices[HEADER * end + 2];
    const i64 base = head / LANES * LANES, body = (head + LANES - 1) / LANES * LANES;
    scalar *stage = (scalar *)vectors;
    real kept[2][SLICE_ENTRIES / LANES];
    i64 done = body;
    for (i64 index = begin; index < end; index++) {
        const i32 *slice = slices + HEADER * index;
        const i64 first = index * SLICE;
        if (index + AHEAD < slice_count)
            fetch_ahead(FAN_ARGUMENTS, wide, index + AHEAD);
        const real total =
            walk_fans(tables_at(links, places, wide, slice, 0), slice[HEADER] - slice[0],
                      i_load(present + first, mask_if(1)), coordinates + first * SPACE,
                      conductivity + slice[1], source + first, (scalar *)kept[index & 1]);
        if (first + LANES <= rows)
            stream(loads + first, total);
        else
            store(loads + first, total, first_lanes(rows - first));
        if (index == begin)
            continue;
        slice -= HEADER;
        for (; done + LANES <= slice[2]; done += LANES)
            stream(stiffness + done, load_all(stage + (done - base)));
        unpack(tables_at(links, places, wide, slice, 0), slice[HEADER] - slice[0],
               (scalar *)kept[~index & 1], stage + (slice[2] - base));
    }
    const i32 *last = slices + HEADER * (end - 1);
    unpack(tables_at(links, places, wide, last, 0), last[HEADER] - last[0],
           (scalar *)kept[~end & 1], stage + (last[2] - base));
    for (; done + LANES <= tail; done += LANES)
        stream(stiffness + done, load_all(stage + (done - base)));
    for (i64 k = head; k < body && k < tail; k++)
        stiffness[k] = stage[k - base];
    for (; done < tail; done++)
        stiffness[done] = stage[done - base];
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
