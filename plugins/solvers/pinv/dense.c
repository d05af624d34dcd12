#include "solvers/pinv/blas.h"

#include <float.h>
#include <math.h>

/* The entries that a work item of the CPU takes at a time. */
enum { CPU_RUN = 1024 };
/* The side of a tile that is transposed. */
enum { TILE = 32 };
/* A GPU finds a maximum in two rounds, with this many parts and then that many. */
enum { MANY_PARTS = 1 << 17, FEW_PARTS = 512 };

static bool on_cpu(const sb_dense *dense)
{
    return dense->job->traits->kind == SB_KIND_CPU;
}

uint64_t sb_dense_runs(const sb_dense *dense, size_t entries)
{
    return on_cpu(dense) ? (entries + CPU_RUN - 1) / CPU_RUN : entries;
}

static void choose_gemm(sb_dense *dense)
{
    const char *choice = sb_case_option(dense->job->spec, "gemm");
    if (choice == NULL || strcmp(choice, "auto") == 0)
        dense->gemm = sb_this_blas.gemm ? SB_GEMM_AUTO : SB_GEMM_TILED;
    else if (strcmp(choice, "tiled") == 0)
        dense->gemm = SB_GEMM_TILED;
    else if (strcmp(choice, "library") != 0)
        sb_job_fail(dense->job, SB_ERR_INPUT, "gemm=%s: choose auto, library or tiled", choice);
    else if (sb_this_blas.gemm)
        dense->gemm = SB_GEMM_LIBRARY;
    else
        sb_job_fail(dense->job, SB_ERR_UNSUPPORTED, "%s has no library of products",
                    sb_this_platform.name);
}

void sb_dense_source(sb_dense *dense, sb_job *job)
{
    dense->job = job;
    dense->entry_bytes = sb_type_bytes(job->spec->precision);
    dense->epsilon = job->spec->precision == SB_F64 ? DBL_EPSILON : (double)FLT_EPSILON;
    dense->team = on_cpu(dense) ? 1 : 256;
    choose_gemm(dense);

    sb_job_define(job, "RUN", on_cpu(dense) ? CPU_RUN : 1);
    sb_job_define(job, "TILE", TILE);
    sb_job_define(job, "TEAM", dense->team);
    sb_job_include(job, "pinv/entries.h");
    sb_product_source(dense);
}

void sb_dense_create(sb_dense *dense, size_t order)
{
    dense->order = order;
    if (dense->gemm == SB_GEMM_AUTO && order < sb_this_blas.least_side)
        dense->gemm = SB_GEMM_TILED;
    if (dense->gemm == SB_GEMM_TILED)
        return;
    dense->library_open = true;
    sb_this_blas.open(dense);
}

void sb_dense_prepare(sb_dense *dense, size_t entries)
{
    dense->vector = sb_dense_scratch(dense, MAX(dense->order, FEW_PARTS));
    if (!on_cpu(dense))
        dense->parts = sb_dense_scratch(dense, MIN(entries / 16, MANY_PARTS));
    sb_product_prepare(dense);
}

void sb_dense_release(sb_dense *dense)
{
    if (dense->library_open && sb_this_blas.close)
        sb_this_blas.close(dense);
    g_free(dense->staging);
}

sb_buffer *sb_dense_scratch(sb_dense *dense, size_t entries)
{
    return sb_job_scratch(dense->job, entries * dense->entry_bytes);
}

static void gather_transposed(sb_dense *dense, sb_view from, const sb_buffer *order, bool mirroring,
                              double for_zero, sb_view to)
{
    const size_t tiles = sb_pieces(to.rows, TILE) * sb_pieces(to.cols, TILE);
    SB_LAUNCH(dense->job, "gather_transposed", tiles * dense->team, dense->team,
              sb_arg_size(to.rows), sb_arg_size(to.cols), SB_VIEW_ARGS(from), sb_arg_buffer(order),
              sb_arg_i32(order != NULL), sb_arg_i32(from.shape == SB_UPPER), sb_arg_i32(mirroring),
              sb_arg_scalar(dense->job, for_zero), SB_VIEW_ARGS(to));
}

void sb_gather(sb_dense *dense, sb_view from, const sb_buffer *order, sb_view to)
{
    const bool by_rows = to.transposed;
    if (by_rows) {
        from = sb_transposed(from);
        to = sb_transposed(to);
    }
    if (from.transposed && from.rows > 1) {
        gather_transposed(dense, from, order, false, 0, to);
        return;
    }
    SB_LAUNCH(dense->job, "gather_entries", to.rows * sb_dense_runs(dense, to.cols), 0,
              sb_arg_size(to.rows), sb_arg_size(to.cols), sb_arg_buffer(from.buffer),
              sb_arg_size(from.at), sb_arg_size(from.transposed ? 1 : from.ld),
              sb_arg_size(from.transposed ? from.ld : 1), sb_arg_buffer(order),
              sb_arg_i32(order != NULL && by_rows), sb_arg_i32(order != NULL && !by_rows),
              sb_arg_i32(from.shape == SB_UPPER), SB_VIEW_ARGS(to));
}

void sb_copy(sb_dense *dense, sb_view from, sb_view to)
{
    sb_gather(dense, from, NULL, to);
}

void sb_mirror(sb_dense *dense, sb_view a, double for_zero)
{
    a.shape = SB_FULL;
    gather_transposed(dense, sb_transposed(a), NULL, true, for_zero, a);
}

void sb_unit_columns(sb_dense *dense, const sb_buffer *order, sb_view to)
{
    SB_LAUNCH(dense->job, "unit_columns", to.rows * sb_dense_runs(dense, to.cols), 0,
              sb_arg_size(to.rows), sb_arg_size(to.cols), sb_arg_buffer(order),
              sb_arg_i32(order != NULL), SB_VIEW_ARGS(to));
}

void sb_add_parts(sb_dense *dense, const sb_buffer *from, size_t parts, double beta, sb_view c)
{
    SB_LAUNCH(dense->job, "add_parts", c.rows * sb_dense_runs(dense, c.cols), 0,
              sb_arg_size(c.rows), sb_arg_size(c.cols), sb_arg_size(parts), sb_arg_buffer(from),
              sb_arg_i32(c.shape == SB_UPPER), sb_arg_scalar(dense->job, beta), SB_VIEW_ARGS(c));
}

void sb_scale_diagonal(sb_dense *dense, sb_view a, double factor)
{
    SB_LAUNCH(dense->job, "scale_diagonal", a.rows, 0, sb_arg_size(a.rows), SB_VIEW_ARGS(a),
              sb_arg_scalar(dense->job, factor));
}

void sb_scale(sb_dense *dense, const sb_buffer *from, size_t entries, double sign, int exponent,
              sb_buffer *to)
{
    SB_LAUNCH(dense->job, "scale", sb_dense_runs(dense, entries), 0, sb_arg_size(entries),
              sb_arg_buffer(from), sb_arg_scalar(dense->job, ldexp(sign, exponent / 2)),
              sb_arg_scalar(dense->job, ldexp(1, exponent - exponent / 2)), sb_arg_buffer(to));
}

void sb_write(sb_dense *dense, const double *from, size_t entries, sb_buffer *to, size_t at)
{
    g_autofree float *narrow = dense->entry_bytes == 8 ? NULL : g_new(float, entries);
    for (size_t i = 0; narrow != NULL && i < entries; i++)
        narrow[i] = (float)from[i];
    sb_job_write(dense->job, to, at * dense->entry_bytes, entries * dense->entry_bytes,
                 narrow != NULL ? (const void *)narrow : from);
}

void sb_clear(sb_dense *dense, sb_buffer *buffer, size_t entries)
{
    sb_job_fill(dense->job, buffer, 0, entries * dense->entry_bytes, 0);
}

/* Reads entries back as they are. The room only grows, so only the first run allocates. */
static const void *stage(sb_dense *dense, const sb_buffer *from, size_t entries)
{
    const size_t bytes = entries * dense->entry_bytes;
    if (!sb_job_ok(dense->job))
        return NULL;
    if (on_cpu(dense))
        return from->native;
    if (bytes > dense->staging_bytes) {
        dense->staging = g_realloc(dense->staging, bytes);
        dense->staging_bytes = bytes;
    }
    sb_job_read(dense->job, from, 0, bytes, dense->staging);
    return sb_job_ok(dense->job) ? dense->staging : NULL;
}

static double staged_entry(const sb_dense *dense, const void *staged, size_t i)
{
    if (staged == NULL)
        return (double)NAN;
    return dense->entry_bytes == 8 ? ((const double *)staged)[i]
                                   : (double)((const float *)staged)[i];
}

void sb_read(sb_dense *dense, const sb_buffer *from, size_t entries, double *to)
{
    const void *staged = stage(dense, from, entries);
    for (size_t i = 0; i < entries; i++)
        to[i] = staged_entry(dense, staged, i);
}

static sb_trace sum_up_vector(sb_dense *dense, size_t entries)
{
    const void *staged = stage(dense, dense->vector, entries);
    sb_trace trace = {.largest = staged ? 0 : (double)NAN};
    for (size_t i = 0; i < entries; i++) {
        const double x = staged_entry(dense, staged, i);
        trace.sum += x;
        trace.largest = fmax(trace.largest, x);
        trace.positive += x > 0;
    }
    return trace;
}

static void reduce(sb_dense *dense, const sb_buffer *from, size_t entries, size_t parts,
                   sb_buffer *to)
{
    SB_LAUNCH(dense->job, "largest", parts, 0, sb_arg_size(entries), sb_arg_buffer(from),
              sb_arg_size(parts), sb_arg_buffer(to));
}

double sb_largest(sb_dense *dense, const sb_buffer *buffer, size_t entries)
{
    if (dense->parts != NULL && dense->parts->bytes > FEW_PARTS * dense->entry_bytes) {
        const size_t parts = dense->parts->bytes / dense->entry_bytes;
        reduce(dense, buffer, entries, parts, dense->parts);
        buffer = dense->parts;
        entries = parts;
    }
    const size_t parts =
        MIN(sb_dense_runs(dense, entries), on_cpu(dense) ? dense->job->threads : FEW_PARTS);
    reduce(dense, buffer, entries, MIN(parts, FEW_PARTS), dense->vector);
    return sum_up_vector(dense, MIN(parts, FEW_PARTS)).largest;
}

sb_trace sb_trace_of(sb_dense *dense, sb_view a)
{
    sb_copy(dense, sb_diagonal(a), sb_view_of(dense->vector, 1, a.rows));
    return sum_up_vector(dense, a.rows);
}
