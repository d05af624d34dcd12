/* Randomized estimates of norms and residuals, each in O(mn) work. The seed is fixed. */
#ifndef SB_SOLVERS_PINV_PROBE_H
#define SB_SOLVERS_PINV_PROBE_H

#include "solvers/pinv/dense.h"

typedef struct sb_probes {
    sb_dense *dense;
    sb_buffer *gaussian; /* A block of vectors, as rows, that never changes. */
    sb_buffer *blocks[3], *sums;
} sb_probes;

/* For matrices whose sides are at most `longer`. */
void sb_probes_prepare(sb_probes *probes, sb_dense *dense, size_t longer);

/* A lower estimate of the 2-norm, by the power method. */
double sb_probe_norm(sb_probes *probes, sb_view a, unsigned steps);

/* ||Q^T Q - I||_F / sqrt(n), for a Q of n columns. */
double sb_probe_orthogonality(sb_probes *probes, sb_view q);

/* In the Frobenius norm, for a tall A. A NaN in X makes them NaN. */
typedef struct sb_residuals {
    double axa;      /* ||AXA - A|| / ||A|| */
    double xax;      /* ||XAX - X|| / ||X|| */
    double symmetry; /* The larger of ||AX - (AX)^T|| and ||XA - (XA)^T||, over sqrt(rank). */
    double identity; /* At full rank ||XA - I|| / sqrt(rank), and otherwise 0. */
} sb_residuals;

sb_residuals sb_probe_residuals(sb_probes *probes, sb_view a, sb_view x, size_t rank);

#endif
