/* A basis for a fit's unknowns in which J has columns of length 1. Units do not affect it. */
#ifndef SB_FAMILIES_NONLINEAR_COLUMNS_H
#define SB_FAMILIES_NONLINEAR_COLUMNS_H

#include "base/base.h"

typedef struct sb_columns {
    size_t m, n;
    double *lengths;    /* Of J's own columns. */
    double *directions; /* n vectors of n changes in x. */
    double *images;     /* n vectors of m: J times each direction. */
} sb_columns;

sb_columns sb_columns_new(size_t m, size_t n);
void sb_columns_clear(sb_columns *columns);

/* Each direction moves one unknown. J is by rows. False if a column is 0. */
bool sb_columns_normalise(sb_columns *columns, const double *jacobian);
/* Then makes the images orthonormal. False if rounding cannot tell them from dependent ones. */
bool sb_columns_orthogonalise(sb_columns *columns);
/* How far unknown k can move while the image moves by 1, once the images are orthonormal. Its
 * square is entry k of the diagonal of (J' J)^-1. */
double sb_columns_reach(const sb_columns *columns, size_t k);

double sb_inner(const double *a, const double *b, size_t count);
/* The 2-norm, which overflows or underflows only if it must. */
double sb_length(const double *v, size_t count);

#endif
