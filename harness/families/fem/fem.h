/* What the files of the fem family share. */
#ifndef SB_FAMILIES_FEM_FEM_H
#define SB_FAMILIES_FEM_FEM_H

#include "families/family.h"
#include "families/fem/space.h"
#include "model/graph.h"

/* Rounding errors may be this many times the unit roundoff, on well-shaped cells. */
#define SB_FEM_MARGIN 64.0

typedef enum sb_fem_field {
    SB_FEM_CONDUCTIVITY,
    SB_FEM_SOURCE,
    SB_FEM_BOUNDARY,
    SB_FEM_EXACT,
    SB_FEM_FIELD_COUNT
} sb_fem_field;

extern const char *const sb_fem_field_names[SB_FEM_FIELD_COUNT];

typedef struct sb_fem_problem {
    char *name;        /* Of the mesh, for messages. */
    sb_script *script; /* NULL for a bare mesh. */
    sb_mesh *mesh;     /* NULL for a grid. */
    sb_element *element;
    sb_graph *fields[SB_FEM_FIELD_COUNT]; /* Of x, y and z. Only the exact one may be NULL. */
    sb_ordering ordering;
    bool unstructured, solve;
    double tolerance;       /* 0 leaves it to the precision, */
    int64_t max_iterations; /* and this to the size. */
} sb_fem_problem;

/* Assembled in double precision from the rounded inputs, by another formula than the kernels'. */
typedef struct sb_fem_reference {
    double *stiffness, *load;
    /* What rounding errors are measured against: row_scale[i] row_scale[j], and load_scale[i]. */
    double *row_scale, *load_scale;
    double *probe; /* A polynomial of the element's degree, at the nodes, */
    double energy; /* and its energy, integrated without the element. */
    double measure, total_load, worst_condition;
} sb_fem_reference;

/* A workload's state. The arrays are its inputs. */
typedef struct sb_fem_system {
    const sb_fem_problem *problem;
    sb_fem fem;
    const sb_array *coordinates, *conductivity, *source, *boundary;
    const int32_t *fixed; /* NULL with no solve, as `boundary` is. */
    int32_t *origins;     /* The mesh's own number for each vertex. */
    double *points;       /* x, y and z of each node, before rounding. Kept only for a solve. */
    double tolerance;
    sb_fem_reference reference; /* From the first verification on. */
    double *originals;          /* The real inputs as they were built, while they are varied. */
} sb_fem_system;

static inline double sb_fem_roundoff(sb_type precision)
{
    return precision == SB_F64 ? 0x1p-53 : 0x1p-24;
}

/* ---- inputs.c ---- */

sb_status sb_fem_build(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err);

/* ---- vary.c ---- */

sb_status sb_fem_vary(sb_workload *workload, unsigned round, sb_error *err);

/* ---- verify.c ---- */

void sb_fem_reference_clear(sb_fem_reference *reference);
sb_status sb_fem_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                        sb_error *err);

/* ---- solution.c ---- */

/* Continues a verdict that has accepted the matrix. */
sb_status sb_fem_verify_solution(const sb_fem_system *system, const sb_case *spec,
                                 sb_verdict *verdict, sb_error *err);

/* ---- exact.c ---- */

double sb_fem_l2_error(const sb_fem_system *system, const sb_array *solution);

/* ---- output.c ---- */

sb_status sb_fem_print(sb_workload *workload, const sb_answer *answer, FILE *out, sb_error *err);
extern const sb_export sb_fem_exports[];

#endif
