/* The regression behind `sorted`: the logarithm of a task's attempts, from its parameters. */
#ifndef SB_SOLVERS_ODE_FIT_H
#define SB_SOLVERS_ODE_FIT_H

#include <solvebench/plugin.h>

#include <stdbool.h>

enum { SB_ODE_PILOT = 256, SB_ODE_MOST_TERMS = SB_ODE_PILOT / 2 };

typedef struct sb_ode_fit {
    const sb_array *parameters;
    unsigned features, terms;
    bool quadratic;
    int32_t columns[2 * SB_ODE_MOST_TERMS]; /* Each feature's parameter; then 1 for a logarithm. */
    double mean[SB_ODE_MOST_TERMS], inverse_spread[SB_ODE_MOST_TERMS];
    /* The intercept; then for each feature a its own weight, and those of x_a x_b for b <= a. */
    double weights[SB_ODE_MOST_TERMS];
    double least, most; /* The range of the predictions over the pilot. */
} sb_ode_fit;

/* Chooses the features. It keeps within SB_ODE_MOST_TERMS by leaving out first the products, and
 * then the last parameters. */
void sb_ode_fit_init(sb_ode_fit *fit, const sb_case *spec, bool quadratic);

/* Least squares over up to SB_ODE_PILOT tasks. False if the result tells no tasks apart. */
bool sb_ode_fit_train(sb_ode_fit *fit, const int32_t *tasks, const int32_t *attempts, size_t count);

double sb_ode_fit_predict(const sb_ode_fit *fit, uint64_t task);

#endif
