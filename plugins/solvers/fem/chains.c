/* row-owner on the CPU at order 1: sharing the rows among the threads of kernels/chains.h. */
#include "solvers/fem/chains.h"

/* A block has about this many cells: enough that its chains are long, and that those of like
 * length fill vectors. */
enum { BLOCK_CELLS = 2048 };

/* The threads' rings together may pass over each vertex this many times. */
enum { MOST_OVERLAP = 4 };

static void plan_clear(sb_chain_plan *plan)
{
    g_free(plan->first_cells);
    g_free(plan->first_edges);
    g_free(plan->reach);
    g_free(plan->edges);
    g_free(plan->homes);
    g_free(plan->taken);
    sb_uses_clear(&plan->uses);
    sb_list_clear(&plan->blocks);
    sb_list_clear(&plan->table);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_chain_plan, plan_clear)

static const sb_fem *fem_of(const sb_job *job)
{
    return &((const sb_assembly *)job->state)->fem;
}

static int32_t block_rows(const sb_job *job)
{
    const int64_t rows = (int64_t)BLOCK_CELLS * fem_of(job)->node_count / fem_of(job)->cell_count;
    return sb_round_up((int32_t)rows + 1, (int32_t)job->lanes);
}

static int32_t end_of_row(const sb_fem *fem, int32_t row)
{
    return fem->columns[fem->row_starts[row + 1] - 1] + 1;
}

/* Threads have whole blocks, so their number does not change the chains or the answer. */
static sb_chain_share share_of(const sb_job *job, int64_t thread)
{
    const sb_fem *fem = fem_of(job);
    const int32_t rows = block_rows(job), blocks = sb_round_up(fem->node_count, rows) / rows;
    sb_chain_share s = {
        .begin = (int32_t)(blocks * thread / job->threads) * rows,
        .end = MIN((int32_t)(blocks * (thread + 1) / job->threads) * rows, fem->node_count)};
    s.start = s.begin;
    for (int32_t row = s.begin; row < s.end; row++)
        s.start = MIN(s.start, fem->columns[fem->row_starts[row]]);
    s.start -= s.start % rows;
    return s;
}

bool sb_chains_suit(const sb_job *job)
{
    const sb_fem *fem = fem_of(job);
    if (fem->cell_nodes > fem->dimension + 1)
        return false;
    int64_t passed = 0;
    for (int32_t thread = 0, reach = 0; thread < (int32_t)job->threads; thread++) {
        const sb_chain_share s = share_of(job, thread);
        for (int32_t row = s.begin; row < s.end; row++)
            reach = MAX(reach, end_of_row(fem, row));
        passed += s.begin < s.end ? reach - s.start : 0;
    }
    return passed <= (int64_t)MOST_OVERLAP * fem->node_count;
}

/* Edges are numbered by their later vertex, so they are last read in the order of their numbers. */
static void survey(sb_chain_plan *plan)
{
    const sb_fem *fem = plan->fem;
    const size_t rows = (size_t)fem->node_count, entries = (size_t)fem->nonzero_count;
    plan->first_cells = sb_assembly_alloc(plan->job, rows + 1, sizeof(int32_t));
    plan->first_edges = sb_assembly_alloc(plan->job, rows + 1, sizeof(int32_t));
    plan->reach = sb_assembly_alloc(plan->job, rows + 1, sizeof(int32_t));
    plan->edges = sb_assembly_alloc(plan->job, entries, sizeof(int32_t));
    if (fem->dimension == 2)
        plan->homes = sb_assembly_alloc(plan->job, entries / 2, sizeof(int32_t));
    plan->taken = sb_assembly_alloc(plan->job, (size_t)fem->cell_count, sizeof(bool));
    /* Each row's next entry above the diagonal. */
    g_autofree int32_t *mirrors = sb_assembly_alloc(plan->job, rows, sizeof *mirrors);
    if (!mirrors || !sb_uses_build(plan->job, &plan->uses))
        return;
    for (int32_t row = 0, cell = 0, edge = 0; row < fem->node_count; row++) {
        int32_t entry = fem->row_starts[row];
        for (; fem->columns[entry] < row; entry++)
            plan->edges[entry] = plan->edges[mirrors[fem->columns[entry]]++] = edge++;
        mirrors[row] = entry + 1;
        while (cell < fem->cell_count && sb_fem_cell(fem, cell)[0] == row)
            cell++;
        plan->first_cells[row + 1] = cell;
        plan->first_edges[row + 1] = edge;
        plan->reach[row + 1] = MAX(plan->reach[row], end_of_row(fem, row));
    }
}

void sb_chains_prepare(sb_job *job, sb_chains *chains)
{
    const sb_assembly *a = job->state;
    g_auto(sb_chain_plan) plan = {
        .job = job, .fem = &a->fem, .lanes = (int32_t)job->lanes, .block_rows = block_rows(job)};
    g_auto(sb_list) parts = {0};
    int64_t values = 0;
    survey(&plan);
    for (int64_t thread = 0; thread < job->threads && sb_job_ok(job); thread++) {
        const int64_t first_block = sb_list_words(&plan.blocks) / SB_CHAIN_BLOCK_WORDS;
        const int64_t table = sb_list_words(&plan.table);
        sb_chain_share share = share_of(job, thread);
        sb_chains_plan_share(&plan, &share);
        const int64_t part[] = {first_block,
                                sb_list_words(&plan.blocks) / SB_CHAIN_BLOCK_WORDS,
                                table,
                                values,
                                share.vertex_ring,
                                share.edge_room};
        int64_t *to = sb_list_extend(job, &parts, 1, sizeof part);
        if (to)
            memcpy(to, part, sizeof part);
        /* Twins and points have six values a vertex. Threads keep to cache lines of their own. */
        values += (6 * (int64_t)share.vertex_ring + share.edge_room + 31) / 32 * 32;
    }
    /* The kernel looks one block ahead. */
    sb_list_extend(job, &plan.blocks, SB_CHAIN_BLOCK_WORDS, sizeof(int32_t));
    if (!sb_job_ok(job))
        return;
    sb_job_metric(job, "redundancy", (double)plan.cell_count / a->fem.cell_count);
    sb_job_metric(job, "chain_cells", (double)plan.cell_count / (double)plan.chain_count);
    chains->wide = !sb_list_try_narrowing(&plan.table);
    chains->parts = sb_list_upload(job, &parts);
    chains->blocks = sb_list_upload(job, &plan.blocks);
    chains->table = sb_list_upload(job, &plan.table);
    chains->workspace = sb_assembly_workspace(job, values);
}

void sb_chains_run(sb_job *job, const sb_chains *c)
{
    const sb_assembly *a = job->state;
    SB_LAUNCH(job, c->wide ? "wide_chains" : "narrow_chains", job->threads, 0, SB_FIELDS(a),
              sb_arg_buffer(c->parts), sb_arg_buffer(c->blocks), sb_arg_buffer(c->table),
              sb_arg_buffer(c->workspace), sb_arg_i64(a->fem.node_count));
}
