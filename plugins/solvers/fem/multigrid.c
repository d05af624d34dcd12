#include "solvers/fem/multigrid.h"

#include "solvers/fem/coarsen.h"

#include <math.h>

enum { GPU_SLICE = 32, GPU_GROUP = 256, ROWS_PER_THREAD = 2048, HOST_PARTS = 128 };

/* ---- Launches ---- */

static int64_t slice_rows(const sb_job *job)
{
    return job->traits->kind == SB_KIND_CPU ? job->lanes : GPU_SLICE;
}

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
    const uint64_t parts = (uint64_t)sb_solve_parts(job, args[0].value.i64);
    sb_job_launch(job, kernel, parts * group_size(job), group_size(job), args, count);
}

void sb_multigrid_source(sb_job *job)
{
    sb_job_define(job, "ROW_SLICE", slice_rows(job));
    sb_job_define(job, "SOLVE_GROUP", group_size(job));
    sb_job_include(job, "fem/multigrid.h");
}

/* ---- Levels ---- */

/* A buffer that the host fills: in place on the CPU, and otherwise through a copy. */
typedef struct filling {
    sb_buffer *buffer;
    sb_array host;
} filling;

static filling open_filling(sb_job *job, sb_type type, int64_t count)
{
    filling f = {sb_job_scratch(job, (size_t)count * sb_type_bytes(type)), {.type = type}};
    if (f.buffer)
        f.host.data = job->traits->kind == SB_KIND_CPU ? f.buffer->native
                                                       : sb_assembly_alloc(job, f.buffer->bytes, 1);
    return f;
}

static sb_buffer *close_filling(sb_job *job, const filling *f)
{
    if (f->buffer && job->traits->kind != SB_KIND_CPU) {
        sb_job_write(job, f->buffer, 0, f->buffer->bytes, f->host.data);
        g_free(f->host.data);
    }
    return f->buffer;
}

static int32_t row_length(const sb_sparse *matrix, int64_t row)
{
    return row < matrix->rows ? matrix->starts[row + 1] - matrix->starts[row] : 0;
}

/* Padding repeats a row's last column, which is in the cache. */
static void fill_slice(const sb_sparse *from, int64_t first, int64_t slice, const int32_t *starts,
                       int32_t *columns, const sb_array *values)
{
    for (int64_t row = first; row < first + slice; row++) {
        const int32_t length = row_length(from, row);
        const sb_entry *entries = from->entries + from->starts[MIN(row, from->rows)];
        int64_t at = starts[0] * slice + row - first;
        for (int32_t k = 0; k < length; k++, at += slice) {
            columns[at] = entries[k].column;
            sb_real_set(values, at, entries[k].value);
        }
        for (; at < starts[1] * slice; at += slice) {
            columns[at] = length > 0 ? entries[length - 1].column : 0;
            sb_real_set(values, at, 0);
        }
    }
}

static sb_matrix upload_matrix(sb_job *job, const sb_sparse *from)
{
    const int64_t slice = slice_rows(job), slices = (from->rows + slice - 1) / slice;
    const filling first = open_filling(job, SB_I32, slices + 1);
    int32_t *starts = first.host.data;
    if (!starts)
        return (sb_matrix){0};
    starts[0] = 0;
    for (int64_t s = 0; s < slices; s++) {
        int32_t longest = 0;
        for (int64_t row = s * slice; row < (s + 1) * slice; row++)
            longest = MAX(longest, row_length(from, row));
        starts[s + 1] = starts[s] + longest;
    }
    const int64_t entries = starts[slices] * slice;
    const filling columns = open_filling(job, SB_I32, entries + 1);
    const filling values = open_filling(job, job->spec->precision, entries + 1);
    for (int64_t s = 0; s < slices && columns.host.data && values.host.data; s++)
        fill_slice(from, s * slice, slice, starts + s, columns.host.data, &values.host);
    return (sb_matrix){slices * slice, entries, close_filling(job, &first),
                       close_filling(job, &columns), close_filling(job, &values)};
}

static void upload_level(sb_job *job, const sb_sparse *network, sb_level *level)
{
    level->network = upload_matrix(job, network);
    const int64_t rows = level->network.rows;
    const filling inverse = open_filling(job, job->spec->precision, rows);
    for (int64_t row = 0; inverse.host.data && row < rows; row++) {
        double diagonal = 0, others = 0;
        for (int32_t k = 0; k < row_length(network, row); k++) {
            diagonal -= network->entries[network->starts[row] + k].value;
            others += fabs(network->entries[network->starts[row] + k].value);
        }
        sb_real_set(&inverse.host, row, diagonal > 0 ? 1 / (diagonal + others) : 0);
    }
    level->inverse = close_filling(job, &inverse);
    const size_t bytes = (size_t)rows * sb_type_bytes(job->spec->precision);
    level->b = sb_job_scratch(job, bytes);
    level->x = sb_job_scratch(job, bytes);
    level->spare = sb_job_scratch(job, bytes);
}

/* Elements of a higher order go down to order 1 first. */
void sb_multigrid_build(sb_job *job, sb_multigrid *m)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    g_auto(sb_sparse) network = {0};
    if (!sb_network_of_case(job, &network, &m->scale))
        return;
    while (m->count < SB_MOST_LEVELS) {
        g_auto(sb_sparse) up = {0};
        g_auto(sb_sparse) down = {0};
        g_auto(sb_sparse) fine = network;
        network = (sb_sparse){0};
        sb_level *level = &m->levels[m->count++];
        upload_level(job, &fine, level);
        const bool to_vertices = m->count == 1 && fem->node_count > fem->vertex_count;
        if (!(to_vertices ? sb_interpolate_vertices : sb_interpolate_aggregates)(job, &fine, &up) ||
            up.columns == 1 || !sb_coarsen(job, &fine, &up, &down, &network))
            break;
        level->up = upload_matrix(job, &up);
        level->down = upload_matrix(job, &down);
    }
}

void sb_multigrid_discard(sb_job *job, sb_multigrid *m)
{
    for (const sb_level *l = m->levels; l < m->levels + m->count; l++) {
        const sb_matrix matrices[] = {l->network, l->up, l->down};
        for (size_t k = 0; k < SB_COUNT(matrices); k++) {
            sb_job_discard(job, matrices[k].starts);
            sb_job_discard(job, matrices[k].columns);
            sb_job_discard(job, matrices[k].values);
        }
        sb_buffer *const vectors[] = {l->inverse, l->b, l->x, l->spare};
        for (size_t k = 0; k < SB_COUNT(vectors); k++)
            sb_job_discard(job, vectors[k]);
    }
}

/* ---- The cycle ---- */

enum { STEPS = 2, DEEPEST_REPEAT = 3 };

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
    return depth >= 1 && depth <= DEEPEST_REPEAT && 3 * l[1].network.entries < l->network.entries;
}

static void smooth(sb_job *job, sb_level *l, bool from_zero)
{
    if (from_zero)
        SB_OVER_ROWS(job, "first_guess", l->network.rows, sb_arg_buffer(l->inverse),
                     sb_arg_scalar(job, damping(0)), sb_arg_buffer(l->b), sb_arg_buffer(l->x));
    for (int step = from_zero; step < STEPS; step++) {
        sb_buffer *next = l->spare;
        SB_OVER_ROWS(job, "relax", l->network.rows, SB_MATRIX(l->network),
                     sb_arg_buffer(l->inverse), sb_arg_scalar(job, damping(step)),
                     sb_arg_buffer(l->b), sb_arg_buffer(l->x), sb_arg_buffer(next));
        l->spare = l->x;
        l->x = next;
    }
}

static void cycle(sb_job *job, sb_multigrid *m, int depth, bool from_zero)
{
    sb_level *l = &m->levels[depth];
    smooth(job, l, from_zero);
    if (depth + 1 < m->count) {
        const sb_level *next = l + 1;
        SB_OVER_ROWS(job, "find_residual", l->network.rows, SB_MATRIX(l->network),
                     sb_arg_buffer(l->b), sb_arg_buffer(l->x), sb_arg_buffer(l->spare));
        SB_OVER_ROWS(job, "transfer", l->down.rows, SB_MATRIX(l->down), sb_arg_buffer(l->spare),
                     sb_arg_buffer(next->b), sb_arg_i32(0));
        cycle(job, m, depth + 1, true);
        if (visits_twice(l, depth))
            cycle(job, m, depth + 1, false);
        SB_OVER_ROWS(job, "transfer", l->up.rows, SB_MATRIX(l->up), sb_arg_buffer(next->x),
                     sb_arg_buffer(l->x), sb_arg_i32(1));
    }
    smooth(job, l, false);
}

void sb_multigrid_cycle(sb_job *job, sb_multigrid *m)
{
    cycle(job, m, 0, true);
}
