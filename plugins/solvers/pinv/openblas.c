/* The products of the openmp backend. */
#include "solvers/pinv/blas.h"

#include "kit/peer.h"

#include <cblas.h>

enum { COPY_ROWS = 32, LEAST_TRMM = 128 };

static void *start_of(const sb_dense *dense, sb_view a)
{
    return (char *)a.buffer->native + a.at * dense->entry_bytes;
}

static enum CBLAS_TRANSPOSE operation(sb_view a)
{
    return a.transposed ? CblasTrans : CblasNoTrans;
}

static void open_library(sb_dense *dense)
{
    dense->job->host->fact(dense->job->host, "blas", openblas_get_config());
}

static void gemm(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c)
{
    if (dense->entry_bytes == 8)
        cblas_dgemm(CblasRowMajor, operation(a), operation(b), (int)c.rows, (int)c.cols,
                    (int)a.cols, alpha, start_of(dense, a), (int)a.ld, start_of(dense, b),
                    (int)b.ld, beta, start_of(dense, c), (int)c.ld);
    else
        cblas_sgemm(CblasRowMajor, operation(a), operation(b), (int)c.rows, (int)c.cols,
                    (int)a.cols, (float)alpha, start_of(dense, a), (int)a.ld, start_of(dense, b),
                    (int)b.ld, (float)beta, start_of(dense, c), (int)c.ld);
}

static void syrk(sb_dense *dense, double alpha, sb_view a, double beta, sb_view c)
{
    if (dense->entry_bytes == 8)
        cblas_dsyrk(CblasRowMajor, CblasUpper, operation(a), (int)c.rows, (int)a.cols, alpha,
                    start_of(dense, a), (int)a.ld, beta, start_of(dense, c), (int)c.ld);
    else
        cblas_ssyrk(CblasRowMajor, CblasUpper, operation(a), (int)c.rows, (int)a.cols, (float)alpha,
                    start_of(dense, a), (int)a.ld, (float)beta, start_of(dense, c), (int)c.ld);
}

typedef struct copying {
    const sb_dense *dense;
    sb_view from, to;
} copying;

static void copy_strips(void *context, G_GNUC_UNUSED unsigned thread, uint64_t begin, uint64_t end)
{
    const copying *c = context;
    for (size_t top = begin * COPY_ROWS; top < end * COPY_ROWS; top += COPY_ROWS) {
        const size_t rows = MIN(COPY_ROWS, c->to.rows - top);
        const sb_view from = sb_block(c->from, top, 0, rows, c->to.cols);
        const sb_view stored = from.transposed ? sb_transposed(from) : from;
        void *to = start_of(c->dense, sb_block(c->to, top, 0, rows, c->to.cols));
        if (c->dense->entry_bytes == 8)
            cblas_domatcopy(CblasRowMajor, operation(from), (int)stored.rows, (int)stored.cols, 1,
                            start_of(c->dense, from), (int)from.ld, to, (int)c->to.ld);
        else
            cblas_somatcopy(CblasRowMajor, operation(from), (int)stored.rows, (int)stored.cols, 1,
                            start_of(c->dense, from), (int)from.ld, to, (int)c->to.ld);
    }
}

/* TRMM works in place, so the other factor is first copied to the result. */
static void trmm(sb_dense *dense, double alpha, enum CBLAS_SIDE side, sb_view triangle,
                 sb_view other, sb_view c)
{
    sb_peer_batch(dense->job->threads, (c.rows + COPY_ROWS - 1) / COPY_ROWS, copy_strips,
                  &(copying){dense, other, c});
    const bool stored_upper = (triangle.shape == SB_UPPER) != triangle.transposed;
    const enum CBLAS_UPLO half = stored_upper ? CblasUpper : CblasLower;
    if (dense->entry_bytes == 8)
        cblas_dtrmm(CblasRowMajor, side, half, operation(triangle), CblasNonUnit, (int)c.rows,
                    (int)c.cols, alpha, start_of(dense, triangle), (int)triangle.ld,
                    start_of(dense, c), (int)c.ld);
    else
        cblas_strmm(CblasRowMajor, side, half, operation(triangle), CblasNonUnit, (int)c.rows,
                    (int)c.cols, (float)alpha, start_of(dense, triangle), (int)triangle.ld,
                    start_of(dense, c), (int)c.ld);
}

/* Two triangles, or a small one, do better in strips of GEMM. */
static bool shaped(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c)
{
    const bool gram = a.buffer == b.buffer && a.at == b.at && a.transposed != b.transposed;
    const bool one_triangle = (a.shape == SB_FULL) != (b.shape == SB_FULL);
    if (c.shape == SB_UPPER && gram && a.shape == SB_FULL)
        syrk(dense, alpha, a, beta, c);
    else if (!one_triangle || beta != 0 || a.cols < LEAST_TRMM)
        return false;
    else if (b.shape == SB_FULL)
        trmm(dense, alpha, CblasLeft, a, b, c);
    else
        trmm(dense, alpha, CblasRight, b, a, c);
    return true;
}

const sb_blas sb_this_blas = {.open = open_library, .gemm = gemm, .shaped = shaped};
