/* Batches of small systems f(x, p) = 0, and of fits that minimise |f|. See
 * docs/families/nonlinear.md. */
#ifndef SB_FAMILIES_NONLINEAR_H
#define SB_FAMILIES_NONLINEAR_H

#include "families/inputs.h"
#include "families/interval/krawczyk.h"

#include <solvebench/nonlinear.h>

enum { SB_NONLINEAR_MAX_UNKNOWNS = 256 };

typedef enum sb_starts { SB_STARTS_NEAR, SB_STARTS_RELATIVE, SB_STARTS_UNIT } sb_starts;

/* A problem's state. */
typedef struct sb_nonlinear {
    sb_script *script;
    sb_inputs *inputs;
    uint32_t unknowns, parameter_count;
    bool fits;       /* The goal is least squares. */
    bool simulates;  /* The file makes up its readings, since --inputs gives none. */
    char **names;    /* x1, x2, ... */
    GArray *start;   /* At the nominal parameters. */
    sb_graph *exact; /* The residual as it was traced, with exact constants. */
    sb_graph *residual, *jacobian;
    sb_graph *curvature, *magnitude; /* A fit has neither. */
    double tolerance;                /* 0 unless the user gave one. */
    int64_t max_iterations;
    double scale;
    sb_starts starts;
    sb_prover *prover; /* With -P prove=1. */
} sb_nonlinear;

/* A workload's state. */
typedef struct sb_nonlinear_batch {
    const sb_nonlinear *system;
    const sb_array *starts, *parameters;
    unsigned round; /* Of the last call to `vary`. */
} sb_nonlinear_batch;

extern const sb_family sb_nonlinear_family;

sb_status sb_nonlinear_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                              sb_error *err);
sb_status sb_nonlinear_print(sb_workload *workload, const sb_answer *answer, FILE *out,
                             sb_error *err);

#endif
