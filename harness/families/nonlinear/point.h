/* A problem's functions at one point, as the verifier's interpreter finds them. */
#ifndef SB_FAMILIES_NONLINEAR_POINT_H
#define SB_FAMILIES_NONLINEAR_POINT_H

#include "families/nonlinear/nonlinear.h"
#include "model/eval.h"

/* One thread's interpreters. */
typedef struct sb_equations {
    size_t n, m; /* Unknowns and residuals. */
    size_t input_count;
    sb_evaluator *residual, *jacobian;
    sb_evaluator *noise; /* The residual, with `thresholds` as further inputs. */
    GArray *thresholds;
} sb_equations;

typedef struct sb_point {
    double *x; /* The unknowns, and then the parameters. */
    double *f;
    double *jacobian; /* By rows. An entry that is not finite is held as 0. */
    /* The most that rounding can leave in each f at the double nearest to a root: the rounding of
     * the operations, and that of x itself. */
    double *noise;
} sb_point;

sb_equations *sb_equations_new(const sb_nonlinear *system);
void sb_equations_free(sb_equations *equations);

sb_point sb_point_new(const sb_equations *equations);
void sb_point_clear(sb_point *point);

/* These fill the point from its x: f alone; f and J; and all three. The last says whether x and f
 * are finite. */
void sb_point_evaluate(const sb_equations *equations, sb_point *point);
void sb_point_linearise(const sb_equations *equations, sb_point *point);
bool sb_point_examine(const sb_equations *equations, sb_point *point);

#endif
