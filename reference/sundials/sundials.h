/* The sundials peer's two families. */
#ifndef SB_REFERENCE_SUNDIALS_H
#define SB_REFERENCE_SUNDIALS_H

#include <solvebench/kit.h>

#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>

/* What a thread's solver stands on. The matrix is by columns. */
typedef struct algebra {
    SUNContext context;
    N_Vector vector; /* A view of the kit's own array. */
    SUNMatrix matrix;
    SUNLinearSolver linear;
} algebra;

/* False if there is no memory. The job frees it all. */
bool algebra_init(algebra *own, sb_kit_job *job, size_t n, double *values);

sb_status cvode_create(const sb_host *host, const sb_case *spec, void **job, sb_error *err);
sb_status kinsol_create(const sb_host *host, const sb_case *spec, void **job, sb_error *err);

#endif
