#include "solvers/fem/multigrid.h"

#include <math.h>

enum { GPU_GROUP = 256, ROWS_PER_THREAD = 2048, HOST_PARTS = 128 };
enum { BAND_ROWS_PER_THREAD = 4 * ROWS_PER_THREAD };

/* The first levels hold nearly all the entries, and are stored roughly. That costs few iterations,
 * as the next level is made from the exact values, and the cycle stays positive definite. It might
 * not if a rough level were visited twice, which would hand its rounding to the levels below. */
enum { ROUGH_LEVELS = 2 };

/* ---- Launches ---- */

static unsigned group_size(const sb_job *job)
{
    return job->traits->kind == SB_KIND_CPU ? 1 : MIN(GPU_GROUP, job->traits->largest_group);
}

/* On the CPU the parts ignore the threads, so that the answer does too. */
int64_t sb_solve_parts(const sb_job *job, int64_t rows)
{
    if (job->traits->host_processor)
        return CLAMP(rows / ROWS_PER_THREAD, 1, HOST_PARTS);
    return CLAMP((rows + group_size(job) - 1) / group_size(job), 1, SB_MOST_PARTS);
}

void sb_solve_launch(sb_job *job, const char *kernel, const sb_arg *args, size_t count)
{
    const uint64_t parts = (uint64_t)sb_solve_parts(job, args[1].value.i64);
    sb_job_launch(job, kernel, parts * group_size(job), group_size(job), args, count);
}

void sb_multigrid_source(sb_job *job)
{
    sb_job_define(job, "ROW_SLICE", sb_slice_rows(job));
    sb_job_define(job, "WHOLE_WEIGHT", SB_WHOLE_WEIGHT);
    sb_job_define(job, "SOLVE_GROUP", group_size(job));
    sb_job_include(job, "fem/multigrid.h");
}

/* ---- Levels ---- */

/* Uploads the level's two transfers, and makes the next level's network. False if there is none.
 * Elements of a higher order go down to order 1 first. */
static bool link_level(sb_job *job, const sb_sparse *network, sb_level *level, sb_sparse *next)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const bool to_vertices = network->row_count > fem->vertex_count && network->fixed;
    g_auto(sb_sparse) up = {0};
    g_auto(sb_sparse) down = {0};
    if (!(to_vertices ? sb_interpolate_vertices : sb_interpolate_aggregates)(job, network, &up) ||
        up.column_count == 1 || !sb_coarsen(job, network, &up, &down, next))
        return false;
    level->down = sb_matrix_upload(job, &down, SB_ROLE_DOWN);
    sb_sparse_clear(&down);
    level->up = sb_matrix_upload(job, &up, SB_ROLE_UP);
    return true;
}

/* A fresh page can cost more than all that is computed in it. So what lasts is made as late as it
 * can be, largest first, and takes the memory that the building has given up. */
void sb_multigrid_build(sb_job *job, sb_multigrid *m)
{
    g_auto(sb_sparse) network = sb_network_of_case(job);
    m->scale = network.scale;
    for (bool more = true; more;) {
        g_auto(sb_sparse) fine = network;
        network = (sb_sparse){0};
        sb_level *level = &m->levels[m->count++];
        more = m->count < SB_MOST_LEVELS && link_level(job, &fine, level, &network);
        level->network = sb_matrix_upload(
            job, &fine, m->count <= ROUGH_LEVELS ? SB_ROLE_ROUGH_NETWORK : SB_ROLE_NETWORK);
    }
    for (sb_level *level = m->levels; level < m->levels + m->count; level++) {
        const size_t bytes = (size_t)level->network.rows * sb_type_bytes(job->spec->precision);
        level->b = sb_job_packed_scratch(job, bytes);
        level->x = sb_job_packed_scratch(job, bytes);
        level->spare = sb_job_packed_scratch(job, bytes);
    }
}

void sb_multigrid_discard(sb_job *job, sb_multigrid *m)
{
    for (const sb_level *l = m->levels; l < m->levels + m->count; l++) {
        sb_matrix_discard(job, &l->network);
        sb_matrix_discard(job, &l->up);
        sb_matrix_discard(job, &l->down);
        sb_job_discard(job, l->b);
        sb_job_discard(job, l->x);
        sb_job_discard(job, l->spare);
    }
}

/* ---- The cycle ---- */

enum { STEPS = 2, DEEPEST_REPEAT = 3 };

/* Passes over a level. In each, a row reads what the pass before left at its neighbours. */
typedef struct wave {
    int count;
    struct pass {
        const char *kernel;
        sb_arg args[SB_MAX_ARGS];
        size_t arg_count;
    } passes[2 * STEPS];
} wave;

static void add_pass(wave *w, const char *kernel, const sb_arg *args, size_t count)
{
    struct pass *pass = &w->passes[w->count++];
    pass->kernel = kernel;
    pass->arg_count = count;
    memcpy(pass->args, args, count * sizeof *args);
}

#define ADD_PASS(w, kernel, ...) add_pass((w), (kernel), SB_ROW_ARGS(0, __VA_ARGS__))

/* On the CPU the passes go through the rows together, each a band behind the last, so that only the
 * first waits for memory. Neighbours are at most a band apart, so the result is the same. */
static void run_wave(sb_job *job, wave *w, const sb_matrix *network)
{
    const int64_t rows = network->rows, slice = sb_slice_rows(job);
    const int64_t least =
        job->traits->kind == SB_KIND_CPU ? BAND_ROWS_PER_THREAD * job->threads : rows + 1;
    const int64_t band = (MAX(least, network->reach) + slice - 1) / slice * slice;
    const int64_t bands = MAX(1, (rows + band - 1) / band);
    for (int64_t front = 0; front < bands + w->count - 1; front++) {
        for (int64_t k = MAX(0, front - bands + 1); k < w->count && k <= front; k++) {
            struct pass *pass = &w->passes[k];
            const int64_t first = (front - k) * band;
            pass->args[0] = sb_arg_i64(first);
            pass->args[1] = sb_arg_i64(MIN(band, rows - first));
            sb_solve_launch(job, pass->kernel, pass->args, pass->arg_count);
        }
    }
    w->count = 0;
}

/* Jacobi steps with these dampings make up the Chebyshev polynomial that is least on the part of
 * the spectrum that the next level misses. */
static double damping(int step)
{
    const double low = 0.15;
    return 2 / (1 + low + (1 - low) * cos(G_PI * (step + 0.5) / STEPS));
}

/* A second visit to the next level keeps the iterations from growing with the levels. It is made
 * where it is cheap, but not on every level, since it doubles the launches below it. */
static bool visits_twice(const sb_level *l, int depth)
{
    return depth + 1 >= ROUGH_LEVELS && depth <= DEEPEST_REPEAT &&
           3 * l[1].network.entries < l->network.entries;
}

static void smooth(sb_job *job, wave *w, sb_level *l, bool from_zero)
{
    if (from_zero)
        ADD_PASS(w, "first_guess", sb_arg_buffer(l->network.inverse),
                 sb_arg_scalar(job, damping(0)), sb_arg_buffer(l->b), sb_arg_buffer(l->x));
    for (int step = from_zero; step < STEPS; step++) {
        sb_buffer *next = l->spare;
        ADD_PASS(w, "relax", SB_NETWORK(l->network), sb_arg_scalar(job, damping(step)),
                 sb_arg_buffer(l->b), sb_arg_buffer(l->x), sb_arg_buffer(next));
        l->spare = l->x;
        l->x = next;
    }
}

static void cycle(sb_job *job, sb_multigrid *m, int depth, bool from_zero)
{
    sb_level *l = &m->levels[depth];
    wave w = {0};
    smooth(job, &w, l, from_zero);
    if (depth + 1 < m->count) {
        const sb_level *next = l + 1;
        ADD_PASS(&w, "find_residual", SB_NETWORK(l->network), sb_arg_buffer(l->b),
                 sb_arg_buffer(l->x), sb_arg_buffer(l->spare));
        run_wave(job, &w, &l->network);
        SB_OVER_ROWS(job, "transfer", l->down.rows, SB_MATRIX(l->down), sb_arg_buffer(l->spare),
                     sb_arg_buffer(next->b), sb_arg_i32(0));
        cycle(job, m, depth + 1, true);
        if (visits_twice(l, depth))
            cycle(job, m, depth + 1, false);
        ADD_PASS(&w, "transfer", SB_MATRIX(l->up), sb_arg_buffer(next->x), sb_arg_buffer(l->x),
                 sb_arg_i32(1));
    }
    smooth(job, &w, l, false);
    run_wave(job, &w, &l->network);
}

void sb_multigrid_cycle(sb_job *job, sb_multigrid *m)
{
    cycle(job, m, 0, true);
}
