/* Evidence that a point is near a root, in a form that the units of the equations and of the
 * unknowns do not affect.
 *
 * Newton's method, in double precision, leads from the point to a witness: a point where every
 * residual is within its own rounding noise. The witness counts only if the residuals rise out of
 * that noise close by, since otherwise rounding may be all that made them small. */
#ifndef SB_FAMILIES_NONLINEAR_ROOT_H
#define SB_FAMILIES_NONLINEAR_ROOT_H

#include "families/nonlinear/point.h"

typedef enum sb_root_finding {
    SB_ROOT_NEAR,
    SB_ROOT_FAR,   /* No witness was found, or the one found is too far away. */
    SB_ROOT_HIDDEN /* Rounding hides f over a wide range of x. */
} sb_root_finding;

/* One thread's workspace. It borrows its arguments. */
typedef struct sb_root_finder sb_root_finder;

sb_root_finder *sb_root_finder_new(const sb_nonlinear *system, const sb_equations *equations,
                                   sb_type precision);
void sb_root_finder_free(sb_root_finder *finder);

/* `x` is the unknowns and then the parameters. With SB_ROOT_NEAR, `error` is the largest distance
 * from the witness, relative to the unknown's size. */
sb_root_finding sb_root_find(sb_root_finder *finder, const double *x, const double *start,
                             double *error);

#endif
