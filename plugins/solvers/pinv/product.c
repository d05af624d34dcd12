/* Sends each product to a kernel of ours or to the backend's library, without a triangle's zeros.
 */
#include "solvers/pinv/blas.h"
#include "solvers/pinv/kernels/form.h"

/* A triangle is cut into at most this many strips, which leaves 9/16 of the full product's work. */
enum { STRIPS = 8, LEAST_STRIP = 256 };
/* The tiled kernel splits the inner dimension, into no less than this, to have that many groups. */
enum { LEAST_SPAN = 128, GROUPS_PER_UNIT = 4 };
/* Rows whose SB_THIN sums fit the registers of a CPU, and columns whose sums fit its first cache.
 */
enum { THIN_ROWS = 3, THIN_STRIP = 128 };
/* The rows of a CPU's tile. Threads share a product in blocks of at least this many multiply-adds.
 */
enum { CPU_TILE_ROWS = 6, LEAST_BLOCK_WORK = 1 << 19, BLOCKS_PER_THREAD = 2 };

typedef struct tile {
    const char *kernel;
    unsigned m, n, k, item_m, item_n; /* m / item_m * n / item_n is the team. */
} tile;

static const tile large = {"product_large", 128, 64, 16, 8, 4};
static const tile small = {"product_small", 32, 32, 32, 2, 2};
static const tile thin = {"product_thin", SB_THIN, 32, 64, 1, 1};

static void write_kernel(sb_job *job, const tile *t)
{
    g_string_append_printf(job->source, "#define PRODUCT %s\n", t->kernel);
    sb_job_define(job, "TILE_M", t->m);
    sb_job_define(job, "TILE_N", t->n);
    sb_job_define(job, "TILE_K", t->k);
    sb_job_define(job, "ITEM_M", t->item_m);
    sb_job_define(job, "ITEM_N", t->item_n);
    sb_job_instantiate(job, "pinv/product.h");
}

/* A tile's sums take three quarters of the registers, and a slice about half of the second cache.
 * Processors with vectors of 64 bytes have twice as much of both. */
static size_t cpu_tile_vectors(const sb_dense *dense)
{
    return dense->job->lanes * dense->entry_bytes >= 64 ? 4 : 2;
}

static size_t cpu_block_columns(const sb_dense *dense)
{
    return cpu_tile_vectors(dense) * 512 / dense->entry_bytes;
}

void sb_product_source(sb_dense *dense)
{
    sb_job *job = dense->job;
    if (job->traits->kind == SB_KIND_CPU) {
        sb_job_define(job, "THIN", SB_THIN);
        sb_job_define(job, "THIN_ROWS", THIN_ROWS);
        sb_job_define(job, "THIN_STRIP", THIN_STRIP);
        sb_job_include(job, "pinv/thin.h");
        sb_job_define(job, "TILE_ROWS", CPU_TILE_ROWS);
        sb_job_define(job, "TILE_VECTORS", (int64_t)cpu_tile_vectors(dense));
        sb_job_define(job, "BLOCK_COLUMNS", (int64_t)cpu_block_columns(dense));
        sb_job_include(job, "pinv/packed.h");
        return;
    }
    /* On a CPU, unrolling the whole slice only makes compilation slow. */
    g_string_append_printf(job->source, "#define UNROLL_DEPTH %s\n",
                           job->traits->host_processor ? "NO_UNROLL" : "UNROLL");
    write_kernel(job, &large);
    write_kernel(job, &small);
    write_kernel(job, &thin);
}

void sb_product_prepare(sb_dense *dense)
{
    const sb_traits *traits = dense->job->traits;
    if (traits->kind == SB_KIND_GPU)
        dense->spans = sb_dense_scratch(dense, GROUPS_PER_UNIT * traits->units * small.m * small.n);
}

static size_t tiles(const tile *t, sb_view c)
{
    return sb_pieces(c.rows, t->m) * sb_pieces(c.cols, t->n);
}

static sb_arg side_arg(size_t side)
{
    return sb_arg_i32((int32_t)side);
}

static sb_arg form_arg(sb_view a, sb_view b, sb_view c)
{
    return sb_arg_i32((a.transposed ? 0 : A_BY_DEPTH) | (b.transposed ? B_BY_DEPTH : 0) |
                      (a.shape == SB_UPPER ? A_UPPER : 0) | (a.shape == SB_LOWER ? A_LOWER : 0) |
                      (b.shape == SB_UPPER ? B_UPPER : 0) | (b.shape == SB_LOWER ? B_LOWER : 0) |
                      (c.shape == SB_UPPER ? C_UPPER : 0));
}

/* Each block packs its own factors, so the blocks are as few and as square as the threads allow. */
static void multiply_packed(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta,
                            sb_view c)
{
    sb_job *job = dense->job;
    const size_t tile_columns = cpu_tile_vectors(dense) * job->lanes;
    const size_t wanted = job->threads > 1 ? BLOCKS_PER_THREAD * job->threads : 1;
    size_t height = c.rows, width = MIN(c.cols, cpu_block_columns(dense));
    while (sb_pieces(c.rows, height) * sb_pieces(c.cols, width) < wanted &&
           height * width * a.cols >= 2 * LEAST_BLOCK_WORK && MAX(height, width) > tile_columns &&
           MAX(height, width) > CPU_TILE_ROWS) {
        if (height >= width)
            height = sb_pieces(height, 2 * CPU_TILE_ROWS) * CPU_TILE_ROWS;
        else
            width = sb_pieces(width, 2 * tile_columns) * tile_columns;
    }
    SB_LAUNCH(job, "product_packed", sb_pieces(c.rows, height) * sb_pieces(c.cols, width), 0,
              side_arg(c.rows), side_arg(c.cols), side_arg(a.cols), side_arg(height),
              side_arg(width), form_arg(a, b, c), sb_arg_scalar(job, alpha), SB_VIEW_ARGS(a),
              SB_VIEW_ARGS(b), sb_arg_scalar(job, beta), SB_VIEW_ARGS(c));
}

static void multiply_tiled(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta,
                           sb_view c)
{
    sb_job *job = dense->job;
    const bool fills_device = c.rows >= large.m && tiles(&large, c) >= job->traits->units;
    const tile *t = c.rows <= thin.m ? &thin : fills_device ? &large : &small;
    const size_t wanted = t == &large ? 1 : GROUPS_PER_UNIT * job->traits->units / tiles(t, c);
    const size_t parts = MAX(MIN(wanted, a.cols / LEAST_SPAN), 1);
    const sb_view to = parts > 1 ? sb_view_of(dense->spans, c.rows, c.cols) : c;
    SB_LAUNCH(job, t->kernel, parts * tiles(t, c) * dense->team, dense->team, side_arg(c.rows),
              side_arg(c.cols), side_arg(a.cols), side_arg(sb_pieces(a.cols, parts * t->k) * t->k),
              form_arg(a, b, c), sb_arg_scalar(job, alpha), sb_arg_buffer(a.buffer),
              sb_arg_size(a.at), side_arg(a.ld), sb_arg_buffer(b.buffer), sb_arg_size(b.at),
              side_arg(b.ld), sb_arg_scalar(job, parts > 1 ? 0 : beta), sb_arg_buffer(to.buffer),
              sb_arg_size(to.at), side_arg(to.ld));
    if (parts > 1)
        sb_add_parts(dense, to.buffer, parts, beta, c);
}

static void multiply_thin(sb_job *job, double alpha, sb_view a, sb_view b, sb_view c)
{
    SB_LAUNCH(job, b.transposed ? "thin_by_rows" : "thin_by_columns",
              sb_pieces(c.cols, b.transposed ? THIN_ROWS : THIN_STRIP), 0, side_arg(c.rows),
              sb_arg_size(c.cols), sb_arg_size(a.cols), sb_arg_scalar(job, alpha), SB_VIEW_ARGS(a),
              SB_VIEW_ARGS(b), SB_VIEW_ARGS(c));
}

static size_t strip_of(const sb_dense *dense, size_t length, bool triangular)
{
    size_t strip = triangular ? sb_pieces(length, STRIPS) : length;
    if (sb_this_blas.cuts > 0)
        strip = sb_pieces(MAX(length, dense->order), sb_this_blas.cuts);
    return MAX(sb_pieces(strip, SB_ALIGNED) * SB_ALIGNED, LEAST_STRIP);
}

static void multiply_in_strips(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta,
                               sb_view c)
{
    const size_t height = strip_of(dense, c.rows, a.shape != SB_FULL || c.shape == SB_UPPER);
    const size_t width = strip_of(dense, c.cols, b.shape != SB_FULL);
    for (size_t top = 0; top < c.rows; top += height) {
        const size_t rows = MIN(height, c.rows - top);
        for (size_t left = c.shape == SB_UPPER ? top : 0; left < c.cols; left += width) {
            const size_t cols = MIN(width, c.cols - left);
            const size_t end = MIN(a.shape == SB_LOWER ? top + rows : a.cols,
                                   b.shape == SB_UPPER ? left + cols : a.cols);
            size_t begin = MAX(a.shape == SB_UPPER ? top : 0, b.shape == SB_LOWER ? left : 0);
            begin = MIN(begin, end - 1);
            sb_this_blas.gemm(dense, alpha, sb_block(a, top, begin, rows, end - begin),
                              sb_block(b, begin, left, end - begin, cols), beta,
                              sb_block(c, top, left, rows, cols));
        }
    }
}

void sb_multiply(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c)
{
    g_assert(a.rows == c.rows && a.cols == b.rows && b.cols == c.cols);
    g_assert(a.cols > 0 || beta == 1 || c.rows * c.cols == 0);
    if (!sb_job_ok(dense->job) || c.rows == 0 || c.cols == 0 || a.cols == 0)
        return;
    if (c.transposed) {
        const sb_view first = sb_transposed(b);
        b = sb_transposed(a);
        a = first;
        c = sb_transposed(c);
    }
    const bool slight = MIN(c.rows, c.cols) < sb_this_blas.least_side;
    const bool on_cpu = dense->job->traits->kind == SB_KIND_CPU;
    if (on_cpu && c.rows <= SB_THIN && !a.transposed && beta == 0)
        multiply_thin(dense->job, alpha, a, b, c);
    else if (on_cpu)
        multiply_packed(dense, alpha, a, b, beta, c);
    else if (dense->gemm == SB_GEMM_TILED || (dense->gemm == SB_GEMM_AUTO && slight))
        multiply_tiled(dense, alpha, a, b, beta, c);
    else
        multiply_in_strips(dense, alpha, a, b, beta, c);
}
