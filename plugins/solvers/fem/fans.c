/* row-owner for triangles of order 1: the walks of kernels/fem/fans.h. */
#include "solvers/fem/assembly.h"

enum {
    MOST_STEPS = 31,
    REGULAR_STEPS = 7,
    NARROW_SLICE = 16,
    TILE = 128,
    REMEMBERED = 4096,
    NONE = -1
};

/* Step 0 is the vertex itself. */
typedef struct fan {
    int steps;
    int32_t vertices[MOST_STEPS], cells[MOST_STEPS], slots[MOST_STEPS];
} fan;

/* The cells at a vertex, as links between the entries of its row. */
typedef struct rim {
    int degrees[MOST_STEPS], others[MOST_STEPS][2];
    int32_t cells[MOST_STEPS][2];
    bool seen[MOST_STEPS];
} rim;

static int64_t slice_rows(const sb_job *job)
{
    return job->traits->kind == SB_KIND_CPU ? job->lanes : job->traits->group;
}

/* A flat mesh averages 7 entries a row. A GPU has no shared memory to spare for the worst case. */
static int64_t slice_entries(const sb_job *job)
{
    return slice_rows(job) * (job->traits->kind == SB_KIND_CPU ? MOST_STEPS : 10);
}

void sb_fans_source(sb_job *job)
{
    sb_job_define(job, "SLICE", slice_rows(job));
    sb_job_define(job, "SLICE_ENTRIES", slice_entries(job));
    sb_job_define(job, "NARROW_SLICE", NARROW_SLICE);
    sb_job_define(job, "REGULAR_STEPS", REGULAR_STEPS);
    sb_job_define(job, "TILE", TILE);
    sb_job_include(job, job->traits->kind == SB_KIND_CPU ? "fem/fans-cpu.h" : "fem/fans-gpu.h");
}

static bool link_rim(const sb_fem *fem, const sb_uses *u, int32_t row, rim *r)
{
    for (int32_t k = u->starts[row]; k < u->starts[row + 1]; k++) {
        const int32_t cell = u->uses[k] / 3, i = u->uses[k] % 3;
        int32_t slots[SB_FEM_MOST_NODES] = {0};
        sb_fem_slots(fem, cell, i, slots);
        for (int side = 1; side <= 2; side++) {
            const int from = slots[(i + side) % 3] - fem->row_starts[row];
            if (r->degrees[from] == 2)
                return false;
            r->others[from][r->degrees[from]] = slots[(i + 3 - side) % 3] - fem->row_starts[row];
            r->cells[from][r->degrees[from]++] = cell;
        }
    }
    return true;
}

/* Appends the steps from an entry to the end of its path, or once round its loop. */
static void follow(rim *r, int entry, fan *f)
{
    for (int32_t cell = NONE; !r->seen[entry]; f->steps++) {
        const int way = r->cells[entry][0] == cell;
        cell = way < r->degrees[entry] ? r->cells[entry][way] : NONE;
        r->seen[entry] = true;
        f->slots[f->steps] = entry;
        f->cells[f->steps] = cell;
        if (cell != NONE)
            entry = r->others[entry][way];
    }
}

static void move_last_to_front(int32_t *items, int count)
{
    const int32_t last = items[count - 1];
    memmove(items + 1, items, (size_t)(count - 1) * sizeof *items);
    items[0] = last;
}

/* A fan is one loop of cells, or any number of paths. */
static bool find_fan(const sb_fem *fem, const sb_uses *u, int32_t row, fan *f)
{
    const int32_t start = fem->row_starts[row], length = fem->row_starts[row + 1] - start;
    rim r;
    memset(r.degrees, 0, sizeof r.degrees);
    memset(r.seen, 0, sizeof r.seen);
    if (length > MOST_STEPS || !link_rim(fem, u, row, &r))
        return false;
    f->steps = 1;
    f->slots[0] = 0;
    f->cells[0] = NONE;
    for (int entry = 0; entry < length; entry++) {
        if (r.degrees[entry] == 0)
            f->slots[0] = entry;
        if (r.degrees[entry] == 1)
            follow(&r, entry, f);
    }
    if (f->steps == 1)
        follow(&r, f->slots[0] == 0, f);
    /* A path ends with a gap, and the kernel wants a cell last. */
    if (f->cells[f->steps - 1] == NONE) {
        move_last_to_front(f->slots + 1, f->steps - 1);
        move_last_to_front(f->cells + 1, f->steps - 1);
    }
    for (int step = 0; step < f->steps; step++) {
        f->slots[step] += start;
        f->vertices[step] = fem->columns[f->slots[step]];
    }
    return f->steps == length;
}

typedef struct pattern {
    int64_t first_step, steps, number;
} pattern;

typedef struct tables {
    sb_list slices, links, places, present;
    pattern recent[REMEMBERED]; /* By the hash of their links. */
    bool wide;
    double steps, near_steps;
} tables;

static void tables_clear(tables *t)
{
    sb_list_clear(&t->slices);
    sb_list_clear(&t->links);
    sb_list_clear(&t->places);
    sb_list_clear(&t->present);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tables, tables_clear)

/* `links` has the step's neighbours and then its cells, which are all below `cell_end`. */
static bool is_near(const int32_t *links, int64_t size, int32_t cell_end)
{
    const int32_t *cells = links + size;
    for (int64_t lane = 0; lane < size; lane++)
        if (links[lane] != links[0] + lane || cells[lane] < cells[0] ||
            cells[lane] >= cells[0] + 2 * size)
            return false;
    return cells[0] + 2 * size <= cell_end;
}

static bool ends_with_copy(const sb_list *list, size_t of, size_t bytes)
{
    const char *data = list->data;
    return memcmp(data + of, data + list->bytes - bytes, bytes) == 0;
}

/* Takes the pattern just added back out of the tables, if an earlier one is the same. */
static pattern share_pattern(tables *t, pattern added, size_t size)
{
    const size_t link_bytes = 2 * size * sizeof(int32_t), place_bytes = size * sizeof(uint16_t);
    const size_t present_bytes = size * sizeof(int32_t), steps = (size_t)added.steps;
    g_autoptr(GBytes) links = g_bytes_new_static(
        (const char *)t->links.data + (size_t)added.first_step * link_bytes, steps * link_bytes);
    pattern *earlier = t->recent + g_bytes_hash(links) % REMEMBERED;
    if (earlier->steps == added.steps &&
        ends_with_copy(&t->links, (size_t)earlier->first_step * link_bytes, steps * link_bytes) &&
        ends_with_copy(&t->places, (size_t)earlier->first_step * place_bytes,
                       steps * place_bytes) &&
        ends_with_copy(&t->present, (size_t)earlier->number * present_bytes, present_bytes)) {
        t->links.bytes -= steps * link_bytes;
        t->places.bytes -= steps * place_bytes;
        t->present.bytes -= present_bytes;
    } else {
        *earlier = added;
    }
    return *earlier;
}

/* The CPU reads up to a vector of places before a slice's own, and after them. */
static void add_margin(sb_job *job, tables *t)
{
    sb_list_extend(job, &t->links, (size_t)(2 * slice_rows(job)), sizeof(int32_t));
    sb_list_extend(job, &t->places, (size_t)slice_rows(job), sizeof(uint16_t));
}

/* Lanes past the last row repeat it, and short fans are padded with their first neighbour. */
static void add_slice(sb_job *job, const fan *fans, int64_t count, tables *t)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const int64_t size = slice_rows(job);
    const int32_t row = fans[0].vertices[0], entry = fem->row_starts[row];
    int32_t steps = 0, first_cell = INT32_MAX, last_cell = 0, last_vertex = 0, near = 0;
    for (const fan *f = fans; f < fans + count; f++) {
        steps = MAX(steps, f->steps);
        for (int step = 0; step < f->steps; step++) {
            last_vertex = MAX(last_vertex, f->vertices[step]);
            last_cell = MAX(last_cell, f->cells[step]);
            if (f->cells[step] != NONE)
                first_cell = MIN(first_cell, f->cells[step]);
        }
    }
    const pattern added = {sb_list_words(&t->links) / (2 * size), steps,
                           sb_list_words(&t->present) / size};
    int32_t *links = sb_list_extend(job, &t->links, (size_t)(2 * size * steps), sizeof *links);
    uint16_t *places = sb_list_extend(job, &t->places, (size_t)(size * steps), sizeof *places);
    int32_t *present = sb_list_extend(job, &t->present, (size_t)size, sizeof *present);
    if (!links || !places || !present)
        return;
    for (int step = 0; step < steps; step++, links += size) {
        for (int64_t lane = 0; lane < size; lane++, links++) {
            const fan *f = fans + MIN(lane, count - 1);
            const bool padding = step >= f->steps, there = !padding && f->cells[step] != NONE;
            links[0] = f->vertices[padding ? 1 : step] - row;
            links[size] = there ? f->cells[step] - first_cell : 0;
            const int64_t at = step * size + lane, place = f->slots[padding ? 0 : step] - entry;
            if (job->traits->kind != SB_KIND_CPU)
                places[at] = (uint16_t)place;
            else if (!padding && lane < count)
                places[place] = (uint16_t)at;
            present[lane] |= there << step;
            t->wide = t->wide || MAX(ABS(links[0]), links[size]) > INT16_MAX ||
                      (size <= NARROW_SLICE && at > UINT8_MAX);
        }
        near |= is_near(links - size, size, step == 0 ? INT32_MAX : fem->cell_count - first_cell)
                << step;
        t->near_steps += step > 0 && near >> step;
    }
    t->steps += steps - 1;
    bool regular = count == size && steps == REGULAR_STEPS && near == (1 << steps) - 1;
    for (int64_t lane = 0; lane < size; lane++)
        regular = regular && present[lane] == near - 1;
    const pattern shared = share_pattern(t, added, (size_t)size);
    SB_LIST_ADD(job, &t->slices, shared.first_step, steps, shared.number, regular ? -1 : near,
                first_cell, entry, last_vertex, last_cell);
}

bool sb_fans_prepare(sb_job *job, sb_fans *fans)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const int64_t size = slice_rows(job);
    g_autofree fan *slice = g_new(fan, size);
    g_auto(tables) t = {0};
    g_auto(sb_uses) u = {0};
    if (!sb_uses_build(job, &u))
        return false;
    add_margin(job, &t);
    for (int64_t first = 0; first < fem->node_count; first += size) {
        const int64_t count = MIN(size, fem->node_count - first);
        if (fem->row_starts[first + count] - fem->row_starts[first] > slice_entries(job))
            return false;
        for (int64_t k = 0; k < count; k++)
            if (!find_fan(fem, &u, (int32_t)(first + k), slice + k))
                return false;
        add_slice(job, slice, count, &t);
    }
    if (job->traits->kind == SB_KIND_CPU) {
        sb_job_metric(job, "near_share", t.near_steps / t.steps);
        if (2 * t.near_steps < t.steps)
            return false;
    }
    add_margin(job, &t);
    add_margin(job, &t);
    SB_LIST_ADD(job, &t.slices, 0, 0, 0, 0, 0, fem->nonzero_count, 0, 0);
    if (!t.wide)
        sb_list_narrow(&t.links, sizeof(int32_t));
    if (!t.wide && size <= NARROW_SLICE)
        sb_list_narrow(&t.places, sizeof(uint16_t));
    fans->wide = t.wide;
    fans->slices = sb_list_upload(job, &t.slices);
    fans->links = sb_list_upload(job, &t.links);
    fans->places = sb_list_upload(job, &t.places);
    fans->present = sb_list_upload(job, &t.present);
    return true;
}

void sb_fans_run(sb_job *job, const sb_fans *fans)
{
    const sb_assembly *a = job->state;
    const int64_t rows = a->fem.node_count, tile = TILE * slice_rows(job);
    const int64_t items = job->traits->kind == SB_KIND_CPU ? (rows + tile - 1) / tile : rows;
    SB_LAUNCH(job, fans->wide ? "wide_fans" : "narrow_fans", (uint64_t)items, job->traits->group,
              SB_FIELDS(a), sb_arg_buffer(fans->slices), sb_arg_buffer(fans->links),
              sb_arg_buffer(fans->places), sb_arg_buffer(fans->present), sb_arg_i64(rows));
}
