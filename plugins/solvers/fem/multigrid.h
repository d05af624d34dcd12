/* The solve's preconditioner on the device: its levels, and its cycle. */
#ifndef SB_SOLVERS_FEM_MULTIGRID_H
#define SB_SOLVERS_FEM_MULTIGRID_H

#include "solvers/fem/slices.h"

/* Each level has at most half the nodes of the one before. */
enum { SB_MOST_LEVELS = 34, SB_MOST_PARTS = 1024 };

typedef struct sb_level {
    sb_matrix network, up, down; /* up comes from the next level, and down goes to it. */
    sb_buffer *b, *x, *spare;
} sb_level;

typedef struct sb_multigrid {
    int count;
    double scale; /* The first network is K times this. */
    sb_level levels[SB_MOST_LEVELS];
} sb_multigrid;

void sb_multigrid_source(sb_job *job);
/* From the host's copy of K. */
void sb_multigrid_build(sb_job *job, sb_multigrid *multigrid);
void sb_multigrid_discard(sb_job *job, sb_multigrid *multigrid);
/* Sets the first level's x to an estimate of its network's inverse times its b. */
void sb_multigrid_cycle(sb_job *job, sb_multigrid *multigrid);

/* The parts of a launch over so many rows. */
int64_t sb_solve_parts(const sb_job *job, int64_t rows);
void sb_solve_launch(sb_job *job, const char *kernel, const sb_arg *args, size_t count);
/* Every kernel of the solve starts with its first row and its number of rows. */
#define SB_ROW_ARGS(rows, ...)                                                                     \
    (sb_arg[]){sb_arg_i64(0), sb_arg_i64(rows), __VA_ARGS__},                                      \
        2 + sizeof((const sb_arg[]){__VA_ARGS__}) / sizeof(sb_arg)
#define SB_OVER_ROWS(job, kernel, rows, ...)                                                       \
    sb_solve_launch((job), (kernel), SB_ROW_ARGS(rows, __VA_ARGS__))

#endif
