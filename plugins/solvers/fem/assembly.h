/* What the strategies of finite element assembly share. */
#ifndef SB_SOLVERS_FEM_ASSEMBLY_H
#define SB_SOLVERS_FEM_ASSEMBLY_H

#include "device/driver.h"

#include <solvebench/fem.h>

typedef struct sb_strategy {
    size_t state_bytes;
    void (*source)(sb_job *job);
    void (*prepare)(sb_job *job);
    void (*run)(sb_job *job);
} sb_strategy;

extern const sb_strategy sb_row_owner, sb_local_elem, sb_shared_elem, sb_atomic, sb_global_nz,
    sb_shared_nz;

/* A job's state. */
typedef struct sb_assembly {
    sb_fem fem;
    size_t real_bytes;
    sb_buffer *coordinates, *conductivity, *source, *stiffness, *load;
    void *own; /* The strategy's: state_bytes, zeroed. */
    double setup_bytes;
} sb_assembly;

/* The arguments that the kernels call FIELDS. */
#define SB_FIELDS(a)                                                                               \
    sb_arg_buffer((a)->coordinates), sb_arg_buffer((a)->conductivity), sb_arg_buffer((a)->source), \
        sb_arg_buffer((a)->stiffness), sb_arg_buffer((a)->load)

/* An element of an array of reals, and the store that rounds to its type. */
static inline double sb_real_at(const sb_array *array, int64_t at)
{
    return array->type == SB_F64 ? ((const double *)array->data)[at]
                                 : (double)((const float *)array->data)[at];
}

static inline void sb_real_set(const sb_array *array, int64_t at, double value)
{
    if (array->type == SB_F64)
        ((double *)array->data)[at] = value;
    else
        ((float *)array->data)[at] = (float)value;
}

/* The values of one cell: the upper triangle of its matrix, and its load. */
static inline int32_t sb_record_size(const sb_fem *fem)
{
    return fem->cell_nodes * (fem->cell_nodes + 3) / 2;
}

/* ---- lists.c: tables that are built on the host. Once the job has failed, NULL comes back. ----
 */

typedef struct sb_list {
    void *data;
    size_t bytes, room;
} sb_list;

void sb_list_clear(sb_list *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_list, sb_list_clear)

/* Appends zeroed items, and returns the first. */
void *sb_list_extend(sb_job *job, sb_list *list, size_t count, size_t item_bytes);
/* Appends numbers, which must fit in 32 bits: SB_LIST_ADD(job, &list, 1, 2, 3). */
void sb_list_add(sb_job *job, sb_list *list, const int64_t *values, size_t count);
#define SB_LIST_ADD(job, list, ...)                                                                \
    sb_list_add((job), (list), (const int64_t[]){__VA_ARGS__},                                     \
                sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
/* Halves the width of each item, in place. */
void sb_list_narrow(sb_list *list, size_t item_bytes);
/* Narrows a list of 32-bit indices, and says so, if they all fit in 16 bits. */
bool sb_list_try_narrowing(sb_list *list);
/* Moves the list to the device, and counts it in setup_bytes. */
sb_buffer *sb_list_upload(sb_job *job, sb_list *list);
/* Scratch for so many reals, which is recorded as workspace_bytes and counted in setup_bytes. */
sb_buffer *sb_assembly_workspace(sb_job *job, int64_t values);
/* Zeroed memory to free with g_free. */
void *sb_assembly_alloc(sb_job *job, size_t count, size_t item_bytes);

static inline int64_t sb_list_words(const sb_list *list)
{
    return (int64_t)(list->bytes / sizeof(int32_t));
}

/* Where each node is used: uses[k] is cell * n + i, for k from starts[node] to starts[node + 1]. */
typedef struct sb_uses {
    int32_t *starts, *uses;
} sb_uses;

bool sb_uses_build(sb_job *job, sb_uses *uses);
void sb_uses_clear(sb_uses *uses);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_uses, sb_uses_clear)

/* ---- fans.c ---- */

typedef struct sb_fans {
    sb_buffer *slices, *links, *places, *present;
    bool wide;
} sb_fans;

void sb_fans_source(sb_job *job);
/* False if the triangles at some vertex are too many or form no fan, and on the CPU if the mesh is
 * not numbered like a grid. */
bool sb_fans_prepare(sb_job *job, sb_fans *fans);
void sb_fans_run(sb_job *job, const sb_fans *fans);

/* ---- chains.c ---- */

typedef struct sb_chains {
    sb_buffer *parts, *blocks, *table, *workspace;
    bool wide;
} sb_chains;

/* False above order 1, and if the mesh's band is so wide that each thread would hold most of it. */
bool sb_chains_suit(const sb_job *job);
void sb_chains_prepare(sb_job *job, sb_chains *chains);
void sb_chains_run(sb_job *job, const sb_chains *chains);

/* ---- sweep.c ---- */

typedef struct sb_sweep {
    sb_buffer *parts, *bases, *nodes, *steps, *near, *far, *workspace;
    bool wide_nodes, wide_far;
} sb_sweep;

void sb_sweep_source(sb_job *job);
void sb_sweep_prepare(sb_job *job, sb_sweep *sweep);
void sb_sweep_run(sb_job *job, const sb_sweep *sweep);

/* ---- solve.c. The first three do nothing for a case with no solve. ---- */

void sb_solver_source(sb_job *job);
void sb_solver_create(sb_job *job);
void sb_solver_prepare(sb_job *job);
void sb_solver_run(sb_job *job);

#endif
