/* The generated part of a least-squares program: what kernels/sums.h needs of the driver. */
#ifndef SB_SOLVERS_NONLINEAR_FIT_H
#define SB_SOLVERS_NONLINEAR_FIT_H

#include "device/driver.h"

/* What differs from row to row. It is no part of the program, which so serves other data too. */
typedef struct sb_fit_tables {
    GArray *constants; /* Of the case's precision. */
    GArray *places;    /* int32_t */
} sb_fit_tables;

/* Returns the reals that an item's values and interpreted graphs take. */
size_t sb_fit_write(sb_job *job, uint32_t unknowns, sb_fit_tables *tables);
void sb_fit_tables_clear(sb_fit_tables *tables);

#endif
