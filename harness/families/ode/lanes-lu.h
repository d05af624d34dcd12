/* LU factors of I - h J for many tasks side by side. Entry i of lane l is at i * stride + l.
 * Entries that are zero in every lane are skipped, so a sparse model costs what its factors hold.
 */
#ifndef SB_FAMILIES_ODE_LANES_LU_H
#define SB_FAMILIES_ODE_LANES_LU_H

#include "base/base.h"

typedef struct sb_lanes_lu sb_lanes_lu;

/* `pattern` is the Jacobian's n x n graph outputs by rows, and is borrowed. */
sb_lanes_lu *sb_lanes_lu_new(size_t n, size_t stride, const uint32_t *pattern);
void sb_lanes_lu_free(sb_lanes_lu *lu);

void sb_lanes_lu_factorise(sb_lanes_lu *lu, size_t lanes, const double *h, const double *jacobian);
/* Replaces x by the solution, in the lanes that were last factorised. */
void sb_lanes_lu_solve(const sb_lanes_lu *lu, double *x);

#endif
