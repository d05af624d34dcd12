/* Proving that a system of equations has a root near an approximate one. */
#ifndef SB_FAMILIES_INTERVAL_KRAWCZYK_H
#define SB_FAMILIES_INTERVAL_KRAWCZYK_H

#include "model/graph.h"

typedef struct sb_prover sb_prover;

/* The residual has its exact constants, and as many unknowns, its first inputs, as outputs. */
sb_status sb_prover_new(const sb_graph *residual, sb_prover **prover, sb_error *err);
void sb_prover_free(sb_prover *prover);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_prover, sb_prover_free)

/* `inputs` is x and then the parameters. Returns a radius r such that exactly one root differs from
 * x by at most r in every component, even once x and r are printed to 17 digits; that root is
 * simple. Returns NaN if nothing is proved, which does not mean that there is no root. */
double sb_prove_root(sb_prover *prover, const double *inputs);

#endif
