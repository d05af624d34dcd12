/* The levels' matrices on the device, in the form that kernels/sparse.h describes. */
#ifndef SB_SOLVERS_FEM_SLICES_H
#define SB_SOLVERS_FEM_SLICES_H

#include "solvers/fem/coarsen.h"

/* `rows` is a whole number of slices, and `entries` includes the padding. */
typedef struct sb_matrix {
    int64_t rows, entries;
    int64_t reach; /* In a network, no entry lies further from the diagonal. */
    sb_buffer *slices, *records;
    sb_buffer *inverse; /* Only of a network. */
    bool rough;
} sb_matrix;

/* The arguments that the kernels call MATRIX and NETWORK, but for the rows. */
#define SB_MATRIX(m) sb_arg_buffer((m).slices), sb_arg_buffer((m).records)
#define SB_NETWORK(m) SB_MATRIX(m), sb_arg_buffer((m).inverse), sb_arg_i32((m).rough)

/* A rough network's values keep only 8 significant bits. */
typedef enum sb_matrix_role {
    SB_ROLE_NETWORK,
    SB_ROLE_ROUGH_NETWORK,
    SB_ROLE_UP,
    SB_ROLE_DOWN
} sb_matrix_role;

int64_t sb_slice_rows(const sb_job *job);
sb_matrix sb_matrix_upload(sb_job *job, const sb_sparse *from, sb_matrix_role role);
void sb_matrix_discard(sb_job *job, const sb_matrix *matrix);

#endif
