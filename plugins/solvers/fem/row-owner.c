/* row-owner: fans where the mesh has them, then edges on the CPU at order 1, and otherwise the
 * tables of kernels/fem/sweep.h on the CPU and of kernels/fem/rows.h on a GPU. */
#include "solvers/fem/assembly.h"

enum { CLASSES = 3, PART_WORDS = 2 + 2 * CLASSES };

typedef struct row_owner {
    bool has_fans;
    sb_fans fans;
    sb_edges edges;
    int32_t offset_bytes, stage;
    unsigned group;
    uint64_t work_items;
    sb_buffer *cells, *row_starts, *headers, *table, *factors;
} row_owner;

static bool may_use_edges(const sb_job *job)
{
    const sb_assembly *a = job->state;
    return job->traits->kind == SB_KIND_CPU && a->fem.cell_nodes == a->fem.dimension + 1;
}

/* Where each class of node starts among a cell's nodes. */
static void find_classes(const sb_fem *fem, int32_t *starts)
{
    const int32_t corners = fem->dimension + 1, order = fem->lattice[0];
    starts[0] = 0;
    starts[1] = corners;
    starts[2] = corners + (order - 1) * fem->dimension * corners / 2;
    starts[3] = fem->cell_nodes;
}

static void write_source(sb_job *job)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    row_owner *s = a->own;
    int32_t longest = 0, classes[CLASSES + 1];
    for (int32_t row = 0; row < fem->vertex_count; row++)
        longest = MAX(longest, fem->row_starts[row + 1] - fem->row_starts[row]);
    s->offset_bytes = longest <= UINT8_MAX + 1 ? 1 : 2;

    /* A vector must divide the 64 bytes to which the outputs are aligned. */
    job->lanes = MIN(job->lanes, (unsigned)(64 / a->real_bytes));
    sb_job_include(job, "fem/pick.h");
    if (fem->cell_nodes == 3)
        sb_fans_source(job);
    if (job->traits->kind == SB_KIND_CPU) {
        find_classes(fem, classes);
        sb_job_define(job, "EDGE_END", classes[2]);
        g_string_append_printf(job->source, "#define OFFSET u%d\n", 8 * s->offset_bytes);
        sb_job_include(job, "fem/sweep.h");
        if (may_use_edges(job))
            sb_edges_source(job);
        return;
    }
    /* Small groups for long rows, so that most work items of a group have a row in the stage. */
    s->group = MIN(fem->cell_nodes > 6 ? 64 : 128, job->traits->largest_group);
    s->stage = fem->cell_nodes == 10 && fem->dimension == 2 ? 1280 : 2048;
    sb_job_define(job, "GROUP", s->group);
    sb_job_define(job, "STAGE", s->stage);
    sb_job_define(job, "LONG_ROWS", longest > s->stage);
    sb_job_define(job, "OFFSET_BITS", 8 * s->offset_bytes);
    sb_job_include(job, "fem/rows.h");
}

/* ---- The CPU ---- */

/* Part k would have the k-th share of the cells. It owns the nodes from the lowest that those and
 * later cells use, so it need only start earlier, and never ends later. */
static void divide_class(const sb_fem *fem, int64_t parts, int32_t from, int32_t to, int kind,
                         int32_t *headers)
{
    int32_t lowest = 0;
    for (int32_t cell = 0; cell < fem->cell_count; cell++)
        lowest = MAX(lowest, sb_fem_cell(fem, cell)[to - 1] + 1);
    for (int64_t part = parts - 1, cell = fem->cell_count - 1; part >= 0; part--) {
        headers[part * PART_WORDS + 2 + CLASSES + kind] = lowest;
        for (; cell >= part * fem->cell_count / parts; cell--)
            lowest = MIN(lowest, sb_fem_cell(fem, cell)[from]);
        headers[part * PART_WORDS + 2 + kind] = lowest;
    }
    int32_t first = 0;
    for (int32_t *header = headers; header < headers + parts * PART_WORDS; header += PART_WORDS) {
        while (first < fem->cell_count && sb_fem_cell(fem, first)[to - 1] < header[2 + kind])
            first++;
        header[0] = kind == 0 ? first : MIN(header[0], first);
    }
}

/* A part's cells are counted in chunks of this many. */
static void divide(sb_job *job, int64_t chunk, sb_list *headers)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    const int64_t parts = job->threads;
    int32_t *part = sb_list_extend(job, headers, (size_t)parts * PART_WORDS, sizeof *part);
    if (!part)
        return;
    int32_t classes[CLASSES + 1];
    find_classes(fem, classes);
    for (int kind = 0; kind < CLASSES && classes[kind] < classes[kind + 1]; kind++)
        divide_class(fem, parts, classes[kind], classes[kind + 1], kind, part);
    double computed = 0;
    for (int64_t k = 0; k < parts; k++, part += PART_WORDS) {
        const int64_t end = (k + 1) * fem->cell_count / parts;
        computed += (double)MAX(end - part[0], 0);
        part[0] /= (int32_t)chunk;
        part[1] = (int32_t)((end + chunk - 1) / chunk);
    }
    sb_job_metric(job, "redundancy", computed / fem->cell_count);
    ((row_owner *)a->own)->work_items = (uint64_t)parts;
}

static void prepare_sweep(sb_job *job, sb_list *headers, sb_list *table)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    row_owner *s = a->own;
    const int64_t lanes = job->lanes, n = fem->cell_nodes;
    sb_job_metric(job, "edge_ring", 0);
    divide(job, lanes, headers);
    void *offsets = sb_list_extend(job, table, (size_t)((fem->cell_count + lanes) * n * n),
                                   (size_t)s->offset_bytes);
    for (int64_t cell = 0; offsets && cell < fem->cell_count; cell++) {
        for (int32_t i = 0; i < n; i++) {
            const int64_t at = ((cell / lanes * n + i) * lanes + cell % lanes) * n;
            const int32_t start = fem->row_starts[sb_fem_cell(fem, cell)[i]];
            int32_t slots[SB_FEM_MOST_NODES];
            sb_fem_slots(fem, cell, i, slots);
            for (int32_t j = 0; j < n && s->offset_bytes == 1; j++)
                ((uint8_t *)offsets)[at + j] = (uint8_t)(slots[j] - start);
            for (int32_t j = 0; j < n && s->offset_bytes == 2; j++)
                ((uint16_t *)offsets)[at + j] = (uint16_t)(slots[j] - start);
        }
    }
}

/* ---- A GPU ---- */

static void add_group(sb_job *job, const sb_uses *u, int32_t first, int32_t rows, sb_list *table)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    const int32_t n = fem->cell_nodes, bits = 8 * ((const row_owner *)a->own)->offset_bytes;
    const int32_t per_word = 32 / bits, words = 1 + (n + per_word - 1) / per_word;
    int32_t steps = 0;
    for (int32_t row = first; row < first + rows; row++)
        steps = MAX(steps, u->starts[row + 1] - u->starts[row]);
    uint32_t *to = sb_list_extend(job, table, (size_t)steps * (size_t)words, (size_t)rows * 4);
    for (int32_t step = 0; to && step < steps; step++, to += words * rows) {
        for (int32_t row = first; row < first + rows; row++) {
            const int32_t k = u->starts[row] + step, use = k < u->starts[row + 1] ? u->uses[k] : -1;
            to[row - first] = (uint32_t)use;
            if (use < 0)
                continue;
            int32_t slots[SB_FEM_MOST_NODES];
            sb_fem_slots(fem, use / n, use % n, slots);
            for (int32_t j = 0; j < n; j++)
                to[(1 + j / per_word) * rows + row - first] |=
                    (uint32_t)(slots[j] - fem->row_starts[row]) << (j % per_word * bits);
        }
    }
}

static void prepare_groups(sb_job *job, sb_list *headers, sb_list *table)
{
    const sb_assembly *a = job->state;
    const int32_t *starts = a->fem.row_starts, rows = a->fem.node_count;
    row_owner *s = a->own;
    g_auto(sb_uses) u = {0};
    if (!sb_uses_build(job, &u))
        return;
    for (int32_t first = 0, end = 1; first < rows; first = end++) {
        while (end < rows && end - first < (int32_t)s->group &&
               starts[end + 1] - starts[first] <= s->stage)
            end++;
        SB_LIST_ADD(job, headers, first, sb_list_words(table));
        add_group(job, &u, first, end - first, table);
        s->work_items += s->group;
    }
    SB_LIST_ADD(job, headers, rows, sb_list_words(table));
    s->factors = sb_job_input(job, "tables");
}

static void prepare(sb_job *job)
{
    const sb_assembly *a = job->state;
    row_owner *s = a->own;
    s->has_fans = a->fem.cell_nodes == 3 && sb_fans_prepare(job, &s->fans);
    sb_job_metric(job, "fans", s->has_fans);
    if (s->has_fans)
        return;
    g_auto(sb_list) headers = {0};
    if (may_use_edges(job) && sb_edges_prepare(job, &s->edges)) {
        divide(job, SB_EDGE_BLOCK, &headers);
    } else {
        g_auto(sb_list) table = {0};
        (job->traits->kind == SB_KIND_CPU ? prepare_sweep : prepare_groups)(job, &headers, &table);
        s->table = sb_list_upload(job, &table);
        s->cells = sb_job_input(job, "cells");
        s->row_starts = sb_job_input(job, "row_starts");
    }
    s->headers = sb_list_upload(job, &headers);
}

static void run(sb_job *job)
{
    const sb_assembly *a = job->state;
    const row_owner *s = a->own;
    const bool cpu = job->traits->kind == SB_KIND_CPU;
    if (s->has_fans)
        sb_fans_run(job, &s->fans);
    else if (s->edges.rings != NULL)
        sb_edges_run(job, &s->edges, s->headers);
    else
        SB_LAUNCH(job, cpu ? "sweep" : "own_rows", s->work_items, s->group, SB_FIELDS(a),
                  sb_arg_buffer(s->cells), sb_arg_buffer(s->row_starts), sb_arg_buffer(s->headers),
                  sb_arg_buffer(s->table),
                  cpu ? sb_arg_i64(a->fem.cell_count) : sb_arg_buffer(s->factors));
}

const sb_strategy sb_row_owner = {sizeof(row_owner), write_source, prepare, run};
