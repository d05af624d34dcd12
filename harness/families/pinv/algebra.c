#include "families/pinv/algebra.h"

#include <dlfcn.h>
#include <math.h>

#define LIBRARY "libopenblas.so.0"

/* The Fortran interfaces. The length of each character argument follows all the others. */
static struct {
    void (*dgemm)(const char *, const char *, const int *m, const int *n, const int *k,
                  const double *alpha, const double *a, const int *lda, const double *b,
                  const int *ldb, const double *beta, double *c, const int *ldc, size_t, size_t);
    void (*dgesdd)(const char *, const int *m, const int *n, double *a, const int *lda, double *s,
                   double *u, const int *ldu, double *vt, const int *ldvt, double *work,
                   const int *lwork, int *iwork, int *info, size_t);
    void (*dgeqrf)(const int *m, const int *n, double *a, const int *lda, double *tau, double *work,
                   const int *lwork, int *info);
    void (*dorgqr)(const int *m, const int *n, const int *k, double *a, const int *lda,
                   const double *tau, double *work, const int *lwork, int *info);
    int (*pause_threads)(int kind); /* NULL unless it was built with OpenMP. */
} lapack;

static bool find(void *library, const char *name, void *slot)
{
    void *function = dlsym(library, name);
    memcpy(slot, &function, sizeof function);
    return function != NULL;
}

sb_status sb_algebra_load(sb_error *err)
{
    if (lapack.dorgqr != NULL)
        return SB_OK;
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    if (library == NULL || !find(library, "dgemm_", &lapack.dgemm) ||
        !find(library, "dgesdd_", &lapack.dgesdd) || !find(library, "dgeqrf_", &lapack.dgeqrf) ||
        !find(library, "dorgqr_", &lapack.dorgqr))
        return sb_fail(err, SB_ERR_UNAVAILABLE, "checking a pseudoinverse needs OpenBLAS: %s",
                       dlerror());
    (void)find(library, "omp_pause_resource_all", &lapack.pause_threads);
    return SB_OK;
}

void sb_algebra_rest(void)
{
    enum { OMP_PAUSE_SOFT = 1 };
    if (lapack.pause_threads != NULL)
        (void)lapack.pause_threads(OMP_PAUSE_SOFT);
}

double *sb_algebra_new(size_t entries, sb_error *err)
{
    double *values = g_try_new0(double, entries + 1);
    if (values == NULL)
        sb_error_set(err, "no memory for a matrix of %zu entries", entries);
    return values;
}

/* Fortran sees each matrix transposed, so it forms c^T = b^T a^T. */
sb_factor sb_algebra_product(sb_factor a, sb_factor b, double *c)
{
    const int m = (int)a.rows, n = (int)b.cols, k = (int)a.cols;
    const double one = 1, zero = 0;
    lapack.dgemm(b.transposed ? "T" : "N", a.transposed ? "T" : "N", &n, &m, &k, &one, b.values,
                 b.transposed ? &k : &n, a.values, a.transposed ? &m : &k, &zero, c, &n, 1, 1);
    return (sb_factor){c, a.rows, b.cols, false};
}

double sb_algebra_distance(const double *a, const double *b, size_t entries)
{
    double sum = 0;
    for (size_t i = 0; i < entries; i++) {
        const double difference = a[i] - (b != NULL ? b[i] : 0);
        sum += difference * difference;
    }
    return sqrt(sum);
}

sb_status sb_algebra_orthonormalise(double *a, size_t rows, size_t cols, sb_error *err)
{
    enum { BLOCK = 64 };
    const int m = (int)cols, n = (int)rows, work_entries = BLOCK * n;
    g_autofree double *tau = g_new(double, rows + (size_t)work_entries);
    int info = 0;
    lapack.dgeqrf(&m, &n, a, &m, tau, tau + rows, &work_entries, &info);
    if (info == 0)
        lapack.dorgqr(&m, &n, &n, a, &m, tau, tau + rows, &work_entries, &info);
    return info == 0 ? SB_OK : sb_fail(err, SB_ERR_FAILED, "LAPACK's QR failed: info = %d", info);
}

/* Fortran decomposes a^T, whose left vectors are a's right ones. */
sb_status sb_algebra_svd(double *a, size_t rows, size_t cols, double *u, double *values, double *vt,
                         sb_error *err)
{
    const int m = (int)cols, n = (int)rows, k = MIN(m, n);
    g_autofree int *integers = g_new(int, 8 * (size_t)k);
    double wanted = 0;
    int work_entries = -1, info = 0;
    lapack.dgesdd("S", &m, &n, a, &m, values, vt, &m, u, &k, &wanted, &work_entries, integers,
                  &info, 1);
    work_entries = (int)wanted;
    g_autofree double *work = sb_algebra_new((size_t)work_entries, err);
    if (work == NULL)
        return SB_ERR_MEMORY;
    lapack.dgesdd("S", &m, &n, a, &m, values, vt, &m, u, &k, work, &work_entries, integers, &info,
                  1);
    return info == 0 ? SB_OK : sb_fail(err, SB_ERR_FAILED, "LAPACK's SVD failed: info = %d", info);
}
