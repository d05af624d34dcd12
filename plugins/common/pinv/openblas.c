/* The products of the openmp backend. */
#include "common/pinv/blas.h"

#include <cblas.h>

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

static bool shaped(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c)
{
    const bool gram = a.buffer == b.buffer && a.at == b.at && a.transposed != b.transposed;
    if (c.shape != SB_UPPER || !gram || a.shape != SB_FULL)
        return false;
    if (dense->entry_bytes == 8)
        cblas_dsyrk(CblasRowMajor, CblasUpper, operation(a), (int)c.rows, (int)a.cols, alpha,
                    start_of(dense, a), (int)a.ld, beta, start_of(dense, c), (int)c.ld);
    else
        cblas_ssyrk(CblasRowMajor, CblasUpper, operation(a), (int)c.rows, (int)a.cols, (float)alpha,
                    start_of(dense, a), (int)a.ld, (float)beta, start_of(dense, c), (int)c.ld);
    return true;
}

const sb_blas sb_this_blas = {.open = open_library, .gemm = gemm, .shaped = shaped};
