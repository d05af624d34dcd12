/* local-elem, shared-elem and atomic: colours and slot maps for kernels/fem/by-element.h. */
#include "solvers/fem/assembly.h"

/* First fit cannot need more: a cell has four corners. */
enum { MOST_COLOURS = 4 * SB_FEM_MOST_VALENCE, ENTRIES_PER_THREAD = 16 };

typedef struct by_element {
    bool atomic, split_rows;
    int64_t block, shared_cells;
    sb_buffer *cells, *order, *slots, *factors;
    int32_t colours;
    int32_t starts[MOST_COLOURS + 2]; /* Of each colour, in the order. */
} by_element;

static void write_source(sb_job *job, bool atomic, bool shared)
{
    const sb_assembly *a = job->state;
    by_element *s = a->own;
    const int64_t n = a->fem.cell_nodes, group = job->traits->group;
    job->lanes = 1;
    s->atomic = atomic;
    s->split_rows = atomic && job->traits->kind == SB_KIND_GPU && n > 6;
    s->block = shared ? 1 : job->traits->warp;
    s->shared_cells = shared ? CLAMP(ENTRIES_PER_THREAD * group / (n * n), 1, group) : 0;
    sb_job_define(job, "ATOMIC", atomic);
    sb_job_define(job, "SPLIT_ROWS", s->split_rows);
    sb_job_define(job, "BLOCK", s->block);
    sb_job_define(job, "SHARED_CELLS", s->shared_cells);
    sb_job_define(job, "GROUP", group);
    sb_job_include(job, "fem/by-element.h");
}

static void local_source(sb_job *job)
{
    write_source(job, false, false);
}

static void shared_source(sb_job *job)
{
    write_source(job, false, true);
}

static void atomic_source(sb_job *job)
{
    if (job->spec->precision == SB_F64 && !job->traits->atomics_f64)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "the device has no 64-bit atomics");
    write_source(job, true, false);
}

/* Gives each cell the lowest colour that no earlier cell at its corners has. */
static void sort_by_colour(sb_job *job, int32_t *order)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    by_element *s = a->own;
    g_autofree uint16_t *colours = sb_assembly_alloc(job, (size_t)fem->cell_count, sizeof *colours);
    g_autofree int32_t *taken = g_new0(int32_t, MOST_COLOURS);
    g_auto(sb_uses) u = {0};
    if (!colours || !sb_uses_build(job, &u))
        return;
    for (int32_t cell = 0; cell < fem->cell_count; cell++) {
        const int32_t *corners = sb_fem_cell(fem, cell);
        for (int c = 0; c <= fem->dimension; c++)
            for (int32_t k = u.starts[corners[c]]; u.uses[k] < cell * fem->cell_nodes; k++)
                taken[colours[u.uses[k] / fem->cell_nodes]] = cell + 1;
        while (taken[colours[cell]] == cell + 1)
            colours[cell]++;
        s->colours = MAX(s->colours, colours[cell] + 1);
        s->starts[colours[cell] + 2]++;
    }
    for (int32_t colour = 0; colour < s->colours; colour++)
        s->starts[colour + 2] += s->starts[colour + 1];
    for (int32_t cell = 0; cell < fem->cell_count; cell++)
        order[s->starts[colours[cell] + 1]++] = cell;
    sb_job_metric(job, "colours", s->colours);
}

static sb_buffer *map_slots(sb_job *job, const int32_t *order, int64_t block)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const int32_t n = fem->cell_nodes;
    g_auto(sb_list) list = {0};
    int32_t *map = sb_list_extend(job, &list, (size_t)((fem->cell_count + block) * n * n), 4);
    for (int64_t place = 0; map && place < fem->cell_count; place++) {
        int32_t *to = map + place / block * block * n * n + place % block;
        for (int32_t i = 0; i < n; i++) {
            int32_t slots[SB_FEM_MOST_NODES];
            sb_fem_slots(fem, order ? order[place] : place, i, slots);
            for (int32_t j = 0; j < n; j++, to += block)
                *to = slots[j];
        }
    }
    return sb_list_upload(job, &list);
}

static void prepare(sb_job *job)
{
    const sb_assembly *a = job->state;
    by_element *s = a->own;
    g_auto(sb_list) order = {0};
    if (s->atomic) {
        s->colours = 1;
        s->starts[1] = a->fem.cell_count;
    } else if (sb_list_extend(job, &order, (size_t)a->fem.cell_count, sizeof(int32_t))) {
        sort_by_colour(job, order.data);
    }
    s->slots = map_slots(job, order.data, s->block);
    s->order = sb_list_upload(job, &order);
    s->cells = sb_job_input(job, "cells");
    if (s->shared_cells)
        s->factors = sb_job_input(job, "tables");
}

static void zero(sb_job *job, const sb_buffer *buffer, int64_t count)
{
    if (job->traits->kind == SB_KIND_CPU)
        SB_LAUNCH(job, "zero", job->threads, 0, sb_arg_i64(count), sb_arg_buffer(buffer));
    else
        sb_job_fill(job, buffer, 0, buffer->bytes, 0);
}

static void run(sb_job *job)
{
    const sb_assembly *a = job->state;
    const by_element *s = a->own;
    zero(job, a->stiffness, a->fem.nonzero_count);
    zero(job, a->load, a->fem.node_count);
    for (int32_t colour = 0; colour < s->colours; colour++) {
        const int64_t first = s->starts[colour], end = s->starts[colour + 1];
        const sb_arg args[] = {SB_FIELDS(a),
                               sb_arg_buffer(s->cells),
                               sb_arg_buffer(s->order),
                               sb_arg_buffer(s->slots),
                               sb_arg_i64(first),
                               sb_arg_i64(end),
                               sb_arg_buffer(s->factors)};
        int64_t items = end - first;
        if (s->split_rows)
            items = (items + s->block - 1) / s->block * s->block * a->fem.cell_nodes;
        if (s->shared_cells)
            items = (items + s->shared_cells - 1) / s->shared_cells * job->traits->group;
        sb_job_launch(job, s->shared_cells ? "share_cells" : "add_cells", (uint64_t)items,
                      s->shared_cells ? job->traits->group : 0, args,
                      SB_COUNT(args) - !s->shared_cells);
    }
}

const sb_strategy sb_local_elem = {sizeof(by_element), local_source, prepare, run};
const sb_strategy sb_shared_elem = {sizeof(by_element), shared_source, prepare, run};
const sb_strategy sb_atomic = {sizeof(by_element), atomic_source, prepare, run};
