/* Evidence that a point is near a minimum of a sum of squares, in a form that the units of the
 * residuals and of the unknowns do not affect.
 *
 * A small slope is not enough: a saddle, a plateau and a valley with a level floor all have one. So
 * the curvature is measured too, from J at nearby points. It must be positive in every direction,
 * and the step of Newton's method must then be short. */
#ifndef SB_FAMILIES_NONLINEAR_MINIMUM_H
#define SB_FAMILIES_NONLINEAR_MINIMUM_H

#include "families/nonlinear/point.h"

/* From better to worse. */
typedef enum sb_minimum_finding {
    SB_MINIMUM_NEAR,
    SB_MINIMUM_HIDDEN, /* Rounding hides the residuals over a wide range of x. */
    SB_MINIMUM_FAR,    /* Newton's step is long. */
    SB_MINIMUM_FLAT,   /* In some direction the sum is level, or falls. */
    SB_MINIMUM_SLOPED  /* Not even the test of a backend is met. */
} sb_minimum_finding;

/* One thread's workspace. It borrows the equations. */
typedef struct sb_minimum_finder sb_minimum_finder;

sb_minimum_finder *sb_minimum_finder_new(const sb_equations *equations, sb_type precision,
                                         double tolerance);
void sb_minimum_finder_free(sb_minimum_finder *finder);

/* `x` is the unknowns and then the parameters. `cosine` is the largest between r and a column of J,
 * and `limit` is what it may be. */
sb_minimum_finding sb_minimum_find(sb_minimum_finder *finder, const double *x, const double *start,
                                   double *cosine, double *limit);

/* The square roots of the diagonal of (J' J)^-1 |r|^2 / (m - n), at the last x that was judged.
 * They are NaN if m is n, and infinite if J lacks full rank. */
void sb_minimum_standard_errors(sb_minimum_finder *finder, double *errors);

#endif
