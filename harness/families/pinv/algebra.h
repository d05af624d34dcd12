/* The f64 linear algebra with which matrices are generated and answers are checked. It is OpenBLAS,
 * loaded at first use so that no other command waits for it or shares a process with its threads.
 * Matrices are row-major and packed, and no side is 0. */
#ifndef SB_FAMILIES_PINV_ALGEBRA_H
#define SB_FAMILIES_PINV_ALGEBRA_H

#include "base/base.h"

/* Call it before the rest. */
sb_status sb_algebra_load(sb_error *err);
/* Stops the library's threads, which would otherwise spin while a backend is being timed. */
void sb_algebra_rest(void);

/* Zeroed. NULL, with a message, when memory runs out. */
double *sb_algebra_new(size_t entries, sb_error *err);

typedef struct sb_factor {
    const double *values;
    size_t rows, cols; /* After any transposition. */
    bool transposed;
} sb_factor;

static inline sb_factor sb_factor_transposed(sb_factor a)
{
    return (sb_factor){a.values, a.cols, a.rows, !a.transposed};
}

/* Stores a b in c, and returns that. */
sb_factor sb_algebra_product(sb_factor a, sb_factor b, double *c);
/* The Frobenius norm of a - b, or of a if b is NULL. */
double sb_algebra_distance(const double *a, const double *b, size_t entries);
/* Makes the rows orthonormal. There are no more of them than columns. */
sb_status sb_algebra_orthonormalise(double *a, size_t rows, size_t cols, sb_error *err);
/* a = u diag(values) vt, with k = min(rows, cols) values, largest first. Overwrites a. */
sb_status sb_algebra_svd(double *a, size_t rows, size_t cols, double *u, double *values, double *vt,
                         sb_error *err);

#endif
