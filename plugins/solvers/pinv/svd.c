#include "solvers/pinv/svd.h"

#include "kit/host.h"

#include <cblas.h>
#include <glib.h>
#include <lapack.h>

/* In LAPACK's column-major terms, the matrix is B = A^T, of m x n, and x is B's pseudoinverse. */
struct sb_svd {
    sb_type type;
    lapack_int m, n, k, work_entries;
    char *b, *values, *u, *vt, *work;
    lapack_int *integers;
    size_t bytes;
};

static lapack_int gesdd(sb_svd *s, void *work, lapack_int work_entries)
{
    lapack_int info = 0;
    if (s->type == SB_F64)
        LAPACK_dgesdd("S", &s->m, &s->n, (void *)s->b, &s->m, (void *)s->values, (void *)s->u,
                      &s->m, (void *)s->vt, &s->k, work, &work_entries, s->integers, &info);
    else
        LAPACK_sgesdd("S", &s->m, &s->n, (void *)s->b, &s->m, (void *)s->values, (void *)s->u,
                      &s->m, (void *)s->vt, &s->k, work, &work_entries, s->integers, &info);
    return info;
}

static double entry(const sb_svd *s, const void *array, size_t i)
{
    return s->type == SB_F64 ? ((const double *)array)[i] : (double)((const float *)array)[i];
}

static void *allocate(sb_svd *s, size_t entries)
{
    s->bytes += entries * sb_type_bytes(s->type);
    return g_try_malloc_n(entries, sb_type_bytes(s->type));
}

sb_status sb_svd_new(sb_type type, size_t rows, size_t cols, sb_svd **svd, sb_error *err)
{
    const size_t k = MIN(rows, cols);
    if (rows * cols + 5 * k * k > INT32_MAX)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%zu x %zu is too large for LAPACK's integers",
                       rows, cols);
    sb_svd *s = g_new(sb_svd, 1);
    *s = (sb_svd){.type = type, .m = (lapack_int)cols, .n = (lapack_int)rows, .k = (lapack_int)k};
    s->b = allocate(s, rows * cols);
    s->values = allocate(s, k);
    s->u = allocate(s, cols * k);
    s->vt = allocate(s, k * rows);
    s->integers = allocate(s, 8 * k);
    union {
        double f64;
        float f32;
    } wanted = {0};
    if (s->b && s->values && s->u && s->vt && s->integers && gesdd(s, &wanted, -1) == 0) {
        /* In f32 the answer may have been rounded down. */
        s->work_entries = (lapack_int)MIN(entry(s, &wanted, 0) * (1 + 0x1p-20) + 1, INT32_MAX);
        s->work = allocate(s, (size_t)s->work_entries);
    }
    if (s->work == NULL) {
        sb_svd_free(s);
        return sb_fail(err, SB_ERR_MEMORY, "no memory for the SVD of %zu x %zu", rows, cols);
    }
    *svd = s;
    return SB_OK;
}

void sb_svd_free(sb_svd *svd)
{
    if (svd == NULL)
        return;
    void *parts[] = {svd->b, svd->values, svd->u, svd->vt, svd->work, svd->integers, svd};
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        g_free(parts[i]);
}

size_t sb_svd_bytes(const sb_svd *svd)
{
    return svd->bytes;
}

void *sb_svd_matrix(sb_svd *svd)
{
    return svd->b;
}

sb_status sb_svd_invert(sb_svd *svd, double cutoff, void *x, size_t *rank, sb_error *err)
{
    const lapack_int info = gesdd(svd, svd->work, svd->work_entries);
    if (info != 0)
        return sb_fail(err, SB_ERR_FAILED, "LAPACK's gesdd failed with info = %d", (int)info);
    const size_t column_bytes = (size_t)svd->m * sb_type_bytes(svd->type);
    size_t r = 0;
    for (; r < (size_t)svd->k; r++) {
        const double value = entry(svd, svd->values, r);
        if (value <= cutoff * entry(svd, svd->values, 0))
            break;
        void *column = svd->u + r * column_bytes;
        if (svd->type == SB_F64)
            cblas_dscal(svd->m, 1 / value, column, 1);
        else
            cblas_sscal(svd->m, (float)(1 / value), column, 1);
    }
    *rank = r;
    if (r == 0)
        memset(x, 0, column_bytes * (size_t)svd->n);
    else if (svd->type == SB_F64)
        cblas_dgemm(CblasColMajor, CblasTrans, CblasTrans, svd->n, svd->m, (int)r, 1,
                    (void *)svd->vt, svd->k, (void *)svd->u, svd->m, 0, x, svd->n);
    else
        cblas_sgemm(CblasColMajor, CblasTrans, CblasTrans, svd->n, svd->m, (int)r, 1,
                    (void *)svd->vt, svd->k, (void *)svd->u, svd->m, 0, x, svd->n);
    return SB_OK;
}

double sb_svd_condition(const sb_svd *svd, size_t rank)
{
    return rank > 0 ? entry(svd, svd->values, 0) / entry(svd, svd->values, rank - 1) : 0;
}

int sb_blas_use_threads(int threads)
{
    const int before = (int)sb_host_threads();
    openblas_set_num_threads(threads);
    return before;
}
