/* row-owner: fans where the mesh suits them, and otherwise chains or the sweep on the CPU, and the
 * tables of kernels/rows.h on a GPU. */
#include "solvers/fem/assembly.h"

typedef struct row_owner {
    bool has_fans, has_chains;
    sb_fans fans;
    sb_chains chains;
    sb_sweep sweep;
    int32_t offset_bytes, stage;
    unsigned group;
    uint64_t work_items;
    sb_buffer *cells, *row_starts, *headers, *table, *factors;
} row_owner;

static void write_source(sb_job *job)
{
    const sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    row_owner *s = a->own;
    /* A vector must divide the 64 bytes to which the outputs are aligned. */
    job->lanes = MIN(job->lanes, (unsigned)(64 / a->real_bytes));
    if (fem->cell_nodes == 3)
        sb_fans_source(job);
    if (job->traits->kind == SB_KIND_CPU) {
        s->has_chains = sb_chains_suit(job);
        if (s->has_chains)
            sb_job_include(job, "fem/chains.h");
        else
            sb_sweep_source(job);
        return;
    }
    int32_t longest = 0;
    for (int32_t row = 0; row < fem->vertex_count; row++)
        longest = MAX(longest, fem->row_starts[row + 1] - fem->row_starts[row]);
    s->offset_bytes = longest <= UINT8_MAX + 1 ? 1 : 2;
    /* Small groups for long rows, so that most work items of a group have a row in the stage. */
    s->group = MIN(fem->cell_nodes > 6 ? 64 : 128, job->traits->largest_group);
    s->stage = fem->cell_nodes == 10 && fem->dimension == 2 ? 1280 : 2048;
    sb_job_define(job, "GROUP", s->group);
    sb_job_define(job, "STAGE", s->stage);
    sb_job_define(job, "LONG_ROWS", longest > s->stage);
    sb_job_define(job, "OFFSET_BITS", 8 * s->offset_bytes);
    sb_job_include(job, "fem/rows.h");
}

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

static void prepare_groups(sb_job *job)
{
    const sb_assembly *a = job->state;
    const int32_t *starts = a->fem.row_starts, rows = a->fem.node_count;
    row_owner *s = a->own;
    g_auto(sb_list) headers = {0};
    g_auto(sb_list) table = {0};
    g_auto(sb_uses) u = {0};
    if (!sb_uses_build(job, &u))
        return;
    for (int32_t first = 0, end = 1; first < rows; first = end++) {
        while (end < rows && end - first < (int32_t)s->group &&
               starts[end + 1] - starts[first] <= s->stage)
            end++;
        SB_LIST_ADD(job, &headers, first, sb_list_words(&table));
        add_group(job, &u, first, end - first, &table);
        s->work_items += s->group;
    }
    SB_LIST_ADD(job, &headers, rows, sb_list_words(&table));
    s->headers = sb_list_upload(job, &headers);
    s->table = sb_list_upload(job, &table);
    s->cells = sb_job_input(job, "cells");
    s->row_starts = sb_job_input(job, "row_starts");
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
    if (s->has_chains)
        sb_chains_prepare(job, &s->chains);
    else if (job->traits->kind == SB_KIND_CPU)
        sb_sweep_prepare(job, &s->sweep);
    else
        prepare_groups(job);
}

static void run(sb_job *job)
{
    const sb_assembly *a = job->state;
    const row_owner *s = a->own;
    if (s->has_fans)
        sb_fans_run(job, &s->fans);
    else if (s->has_chains)
        sb_chains_run(job, &s->chains);
    else if (job->traits->kind == SB_KIND_CPU)
        sb_sweep_run(job, &s->sweep);
    else
        SB_LAUNCH(job, "own_rows", s->work_items, s->group, SB_FIELDS(a), sb_arg_buffer(s->cells),
                  sb_arg_buffer(s->row_starts), sb_arg_buffer(s->headers), sb_arg_buffer(s->table),
                  sb_arg_buffer(s->factors));
}

const sb_strategy sb_row_owner = {sizeof(row_owner), write_source, prepare, run};
