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

/* Each step is a product with the matrix and one with its transpose. */
enum { SB_QUICK_STEPS = 1, SB_FULL_STEPS = 6 };

/* A lower estimate of the 2-norm, by the power method. */
double sb_probe_norm(sb_probes *probes, sb_view a, unsigned steps);

/* ||A||_F */
double sb_probe_size(sb_probes *probes, sb_view a);

double sb_probe_longest_column(sb_probes *probes, sb_view a);

/* ||A - Q Q^T A||_F */
double sb_probe_remainder(sb_probes *probes, sb_view q, sb_view a);

/* How many of B's first rows are together within `tolerance` ||A||_F of those of Q^T A. */
size_t sb_probe_right_rows(sb_probes *probes, sb_view q, sb_view a, sb_view b, double tolerance);

/* ||Q^T Q - I||_F */
double sb_probe_orthogonality(sb_probes *probes, sb_view q);

/* Replaces SB_THIN vectors on the host by their products with `m`, and then with `then` unless that
 * is NULL. They keep their length. */
void sb_probe_apply(sb_probes *probes, sb_view m, const sb_view *then, double *vectors);

/* ||A - A^T||_F / ||A||_F, for a square. */
double sb_probe_asymmetry(sb_probes *probes, sb_view a);

/* In the Frobenius norm, for a tall A. A NaN in X makes them NaN. */
typedef struct sb_residuals {
    double axa;      /* ||AXA - A|| / ||A|| */
    double xax;      /* ||XAX - X|| / ||X|| */
    double symmetry; /* The larger of ||AX - (AX)^T|| and ||XA - (XA)^T||, over sqrt(rank). */
    double identity; /* At full rank ||XA - I|| / sqrt(rank), and otherwise 0. */
} sb_residuals;

sb_residuals sb_probe_residuals(sb_probes *probes, sb_view a, sb_view x, size_t rank);

#endif
