/* row-owner on the CPU at order 1: the tables of kernels/fem/edges.h. */
#include "solvers/fem/assembly.h"

/* The gap keeps the threads' rings in cache lines of their own. */
enum { RING_GAP = 16, SMALL_RINGS = 1 << 20, RINGS_FOR_AN_ENTRY = 4, DIAGONAL = -1 };

void sb_edges_source(sb_job *job)
{
    sb_job_define(job, "EDGE_BLOCK", SB_EDGE_BLOCK);
    sb_job_define(job, "RING_GAP", RING_GAP);
    sb_job_include(job, "fem/edges.h");
}

/* Gives each entry its edge, and each row the lowest edge that it or a later row has. */
static void number_edges(const sb_fem *fem, int32_t *edges, int32_t *lowest)
{
    /* Rows meet their edges to a lower vertex in the order in which it numbered them. */
    int32_t *next = lowest, count = 0;
    for (int32_t row = 0; row < fem->node_count; row++) {
        next[row] = count;
        for (int32_t k = fem->row_starts[row]; k < fem->row_starts[row + 1]; k++) {
            const int32_t column = fem->columns[k];
            edges[k] = column < row ? next[column]++ : column > row ? count++ : DIAGONAL;
        }
    }
    for (int32_t row = fem->node_count - 1; row >= 0; row--) {
        const int32_t *first = edges + fem->row_starts[row];
        count = MIN(count, first[first[0] == DIAGONAL]);
        lowest[row] = count;
    }
}

/* Lists the edges of the cells and the ends of the blocks. Returns the size that a ring needs. */
static int64_t list_edges(const sb_fem *fem, const int32_t *edges, const int32_t *lowest,
                          int32_t *of_cells, int32_t *block_ends)
{
    int64_t size = 1;
    int32_t end = 0;
    for (int64_t cell = 0; cell < fem->cell_count; cell++) {
        for (int32_t i = 0; i < fem->dimension; i++) {
            int32_t slots[SB_FEM_MOST_NODES];
            sb_fem_slots(fem, cell, i, slots);
            for (int32_t j = i + 1; j < fem->cell_nodes; j++) {
                *of_cells++ = edges[slots[j]];
                end = MAX(end, edges[slots[j]] + 1);
            }
        }
        block_ends[cell / SB_EDGE_BLOCK] = end;
        while (size < end - lowest[sb_fem_cell(fem, cell - cell % SB_EDGE_BLOCK)[0]])
            size *= 2;
    }
    return size;
}

static sb_buffer *upload_places(sb_job *job, sb_list *edges, int64_t ring_size)
{
    int32_t *at = edges->data;
    for (int64_t k = 0; k < sb_list_words(edges); k++)
        at[k] = (int32_t)(at[k] == DIAGONAL ? ring_size : at[k] & (ring_size - 1));
    return sb_list_upload(job, edges);
}

bool sb_edges_prepare(sb_job *job, sb_edges *s)
{
    sb_assembly *a = job->state;
    const sb_fem *fem = &a->fem;
    const size_t cells = (size_t)fem->cell_count, word = sizeof(int32_t);
    g_auto(sb_list) of_entries = {0};
    g_auto(sb_list) of_cells = {0};
    g_auto(sb_list) block_ends = {0};
    g_autofree int32_t *lowest = sb_assembly_alloc(job, (size_t)fem->node_count, word);
    sb_list_extend(job, &of_entries, (size_t)fem->nonzero_count, word);
    sb_list_extend(job, &of_cells, cells * (size_t)(fem->dimension * fem->cell_nodes / 2), word);
    if (!sb_list_extend(job, &block_ends, cells / SB_EDGE_BLOCK + 1, word) || !lowest)
        return false;
    number_edges(fem, of_entries.data, lowest);
    s->ring_size = list_edges(fem, of_entries.data, lowest, of_cells.data, block_ends.data);
    const int64_t places = (s->ring_size + RING_GAP) * job->threads;
    if (places > SMALL_RINGS + (int64_t)RINGS_FOR_AN_ENTRY * fem->nonzero_count)
        return false;
    s->block_ends = sb_list_upload(job, &block_ends);
    s->of_cells = upload_places(job, &of_cells, s->ring_size);
    s->of_entries = upload_places(job, &of_entries, s->ring_size);
    s->cells = sb_job_input(job, "cells");
    s->row_starts = sb_job_input(job, "row_starts");
    s->columns = sb_job_input(job, "columns");
    const size_t bytes = (size_t)places * 2 * a->real_bytes;
    s->rings = sb_job_scratch(job, bytes);
    a->setup_bytes += (double)bytes;
    sb_job_metric(job, "edge_ring", (double)s->ring_size);
    return true;
}

void sb_edges_run(sb_job *job, const sb_edges *s, sb_buffer *parts)
{
    const sb_assembly *a = job->state;
    SB_LAUNCH(job, "sweep_edges", job->threads, 0, SB_FIELDS(a), sb_arg_buffer(s->cells),
              sb_arg_buffer(s->row_starts), sb_arg_buffer(s->columns), sb_arg_buffer(parts),
              sb_arg_buffer(s->block_ends), sb_arg_buffer(s->of_cells),
              sb_arg_buffer(s->of_entries), sb_arg_buffer(s->rings), sb_arg_i64(s->ring_size),
              sb_arg_i64(a->fem.cell_count));
}
