/* The pseudoinverse by LAPACK's gesdd on the host. */
#ifndef SB_SOLVERS_PINV_SVD_H
#define SB_SOLVERS_PINV_SVD_H

#include <solvebench/plugin.h>

typedef struct sb_svd sb_svd;

/* All the memory for a row-major matrix with no side of 0. */
sb_status sb_svd_new(sb_type type, size_t rows, size_t cols, sb_svd **svd, sb_error *err);
void sb_svd_free(sb_svd *svd);
size_t sb_svd_bytes(const sb_svd *svd);

/* Where the caller puts the matrix before each inversion. Its entries must be finite. */
void *sb_svd_matrix(sb_svd *svd);
/* Keeps the singular values above `cutoff` times the largest. */
sb_status sb_svd_invert(sb_svd *svd, double cutoff, void *x, size_t *rank, sb_error *err);
/* After an inversion: the first singular value over the last that it kept. */
double sb_svd_condition(const sb_svd *svd, size_t rank);

/* Sets the threads of OpenBLAS, and returns the number to restore: OpenMP shares the setting. */
int sb_blas_use_threads(int threads);

#endif
