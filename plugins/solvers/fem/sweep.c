/* row-owner on the CPU: sharing the rows and cells among the threads of kernels/sweep.h. */
#include "solvers/fem/sweep.h"

/* A block's records are about this large: enough that most sums end within their block, and few
 * enough to stay near the processor and within 16-bit indices. */
enum { BLOCK_BYTES = 64 << 10 };

/* Where each class of node starts among a cell's nodes. Returns how many classes it has. */
static int32_t find_classes(const sb_fem *fem, int32_t *starts)
{
    const int32_t corners = fem->dimension + 1, order = fem->lattice[0];
    starts[0] = 0;
    starts[1] = corners;
    starts[2] = corners + (order - 1) * fem->dimension * corners / 2;
    starts[3] = fem->cell_nodes;
    return MIN(order, SB_NODE_CLASSES);
}

static int32_t block_vectors(const sb_job *job)
{
    const sb_assembly *a = job->state;
    return (int32_t)(BLOCK_BYTES / (a->real_bytes * job->lanes)) / sb_record_size(&a->fem);
}

void sb_sweep_source(sb_job *job)
{
    int32_t starts[SB_NODE_CLASSES + 1];
    sb_job_define(job, "CLASSES", find_classes(&((const sb_assembly *)job->state)->fem, starts));
    sb_job_define(job, "BLOCK_VECTORS", block_vectors(job));
    sb_job_include(job, "fem/sweep.h");
}

/* Thread k would have the k-th share of the cells. It owns the nodes from the lowest that those and
 * later cells use, so it need only start earlier, and never ends later. A cell's nodes of this
 * class are those from `from` to `to`. */
static void share_class(const sb_sweep_plan *plan, int kind, int32_t from, int32_t to,
                        sb_sweep_share *shares)
{
    const sb_fem *fem = plan->fem;
    const int64_t threads = plan->job->threads;
    int32_t lowest = 0;
    for (int32_t cell = 0; cell < fem->cell_count; cell++)
        lowest = MAX(lowest, sb_fem_cell(fem, cell)[to - 1] + 1);
    for (int64_t k = threads - 1, cell = fem->cell_count - 1; k >= 0; k--) {
        shares[k].ends[kind] = lowest;
        shares[k].end_block = (int32_t)((cell + plan->block_cells) / plan->block_cells);
        for (; cell >= k * fem->cell_count / threads; cell--)
            lowest = MIN(lowest, sb_fem_cell(fem, cell)[from]);
        shares[k].begins[kind] = lowest;
    }
    int32_t first = 0;
    for (sb_sweep_share *share = shares; share < shares + threads; share++) {
        while (first < fem->cell_count && sb_fem_cell(fem, first)[to - 1] < share->begins[kind])
            first++;
        const int32_t block = first / plan->block_cells;
        share->first_block = kind == 0 ? block : MIN(share->first_block, block);
    }
}

/* Lanes past the last cell repeat it. */
static void list_nodes(const sb_sweep_plan *plan, sb_sweep *sweep)
{
    const sb_fem *fem = plan->fem;
    const int64_t n = fem->cell_nodes, lanes = plan->lanes;
    g_auto(sb_list) bases = {0};
    g_auto(sb_list) nodes = {0};
    int32_t *table = sb_list_extend(plan->job, &nodes, (size_t)((fem->cell_count + lanes) * n), 4);
    for (int64_t first = 0; table && first < fem->cell_count; first += plan->block_cells) {
        const int64_t end = MIN(first + plan->block_cells, fem->cell_count);
        for (int64_t j = 0; j < n; j++) {
            int32_t base = INT32_MAX;
            for (int64_t cell = first; cell < end; cell++)
                base = MIN(base, sb_fem_cell(fem, cell)[j]);
            SB_LIST_ADD(plan->job, &bases, base);
            for (int64_t vector = first; vector < end; vector += lanes)
                for (int64_t lane = 0; lane < lanes; lane++)
                    table[vector * n + j * lanes + lane] =
                        sb_fem_cell(fem, MIN(vector + lane, end - 1))[j] - base;
        }
    }
    sweep->wide_nodes = !sb_list_try_narrowing(&nodes);
    sweep->bases = sb_list_upload(plan->job, &bases);
    sweep->nodes = sb_list_upload(plan->job, &nodes);
}

static void plan_shares(sb_sweep_plan *plan, const sb_sweep_share *shares, sb_sweep *sweep)
{
    sb_job *job = plan->job;
    const sb_assembly *a = job->state;
    g_auto(sb_list) parts = {0};
    int64_t values = 0, blocks = 0;
    for (const sb_sweep_share *share = shares; share < shares + job->threads; share++) {
        const int64_t part[] = {share->first_block,          share->end_block,
                                sb_list_words(&plan->steps), (int64_t)plan->near.bytes / 2,
                                sb_list_words(&plan->far),   values};
        int64_t *to = sb_list_extend(job, &parts, 1, sizeof part);
        if (!to)
            break;
        memcpy(to, part, sizeof part);
        /* Threads keep to cache lines of their own. */
        values += (sb_sweep_plan_share(plan, share) + 31) / 32 * 32;
        blocks += MAX(share->end_block - share->first_block, 0);
    }
    const int64_t needed = ((int64_t)a->fem.cell_count + plan->block_cells - 1) / plan->block_cells;
    sb_job_metric(job, "redundancy", (double)blocks / (double)needed);
    sweep->wide_far = !sb_list_try_narrowing(&plan->far);
    sweep->parts = sb_list_upload(job, &parts);
    sweep->steps = sb_list_upload(job, &plan->steps);
    sweep->near = sb_list_upload(job, &plan->near);
    sweep->far = sb_list_upload(job, &plan->far);
    sweep->workspace = sb_assembly_workspace(job, values);
}

void sb_sweep_prepare(sb_job *job, sb_sweep *sweep)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const size_t rows = (size_t)fem->node_count;
    g_autofree int32_t *last_cells = sb_assembly_alloc(job, rows, sizeof *last_cells);
    g_autofree int32_t *places =
        sb_assembly_alloc(job, rows + (size_t)fem->nonzero_count, sizeof *places);
    g_autofree sb_sweep_share *shares = sb_assembly_alloc(job, job->threads, sizeof *shares);
    if (!last_cells || !places || !shares)
        return;
    for (int32_t cell = 0; cell < fem->cell_count; cell++)
        for (int32_t j = 0; j < fem->cell_nodes; j++)
            last_cells[sb_fem_cell(fem, cell)[j]] = cell;

    int32_t starts[SB_NODE_CLASSES + 1];
    sb_sweep_plan plan = {.job = job,
                          .fem = fem,
                          .lanes = (int32_t)job->lanes,
                          .block_cells = block_vectors(job) * (int32_t)job->lanes,
                          .classes = find_classes(fem, starts),
                          .last_cells = last_cells,
                          .places = places};
    for (int kind = 0; kind < plan.classes; kind++) {
        for (int32_t j = starts[kind]; j < starts[kind + 1]; j++)
            plan.class_of[j] = kind;
        share_class(&plan, kind, starts[kind], starts[kind + 1], shares);
    }
    list_nodes(&plan, sweep);
    plan_shares(&plan, shares, sweep);
}

void sb_sweep_run(sb_job *job, const sb_sweep *s)
{
    const sb_assembly *a = job->state;
    SB_LAUNCH(job, "sweep", job->threads, 0, SB_FIELDS(a), sb_arg_buffer(s->parts),
              sb_arg_buffer(s->bases), sb_arg_buffer(s->nodes), sb_arg_buffer(s->steps),
              sb_arg_buffer(s->near), sb_arg_buffer(s->far), sb_arg_buffer(s->workspace),
              sb_arg_i32(s->wide_nodes), sb_arg_i32(s->wide_far), sb_arg_i64(a->fem.cell_count));
}
