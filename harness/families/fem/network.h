/* The verifier's own linear solver, which turns a residual into the error that it stands for.
 *
 * The rows of a stiffness matrix sum to 0, so it acts on differences, like a network of conductors:
 * (K x)_i is the sum of K_ij (x_j - x_i). In that form no contrast of conductivity cancels. */
#ifndef SB_FAMILIES_FEM_NETWORK_H
#define SB_FAMILIES_FEM_NETWORK_H

#include "base/base.h"

#include <solvebench/fem.h>

typedef struct sb_network sb_network;

/* Borrows the pattern and the values. NULL, with a message, when memory runs out. */
sb_network *sb_network_new(const sb_fem *fem, const double *stiffness, const int32_t *fixed,
                           sb_error *err);
void sb_network_free(sb_network *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_network, sb_network_free)

/* Solves K x = b to about two digits, with x = 0 at the fixed nodes, where b must be 0 too. The
 * answer lasts until the next call. NULL if the iteration does not settle. */
const double *sb_network_solve(sb_network *network, const double *b);

#endif
