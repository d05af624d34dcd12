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
    SB_FEM_FLUX,
    SB_FEM_EXACT,
    SB_FEM_FIELD_COUNT
} sb_fem_field;

extern const char *const sb_fem_field_names[SB_FEM_FIELD_COUNT];

/* A row of a field that is given as a table. */
typedef struct sb_fem_entry {
    char *key;
    GPtrArray *groups; /* Those of the mesh that the key names, all of one dimension. */
    sb_graph *graph;
} sb_fem_entry;

typedef struct sb_fem_problem {
    char *name;        /* Of the mesh, for messages. */
    sb_script *script; /* NULL for a bare mesh. */
    sb_mesh *mesh;     /* NULL for a grid. */
    sb_element *element;
    /* Of x, y and z. The flux and the exact solution may be NULL. Beside a table it is 0, or for
     * the flux NULL. */
    sb_graph *fields[SB_FEM_FIELD_COUNT];
    /* NULL, or sb_fem_entry in the order of their groups' dimensions and tags. */
    GPtrArray *tables[SB_FEM_FIELD_COUNT];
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
    int32_t *fixed;     /* NULL with no solve, as `boundary` is. */
    int32_t *origins;   /* The mesh's own number for each vertex. */
    double *points;     /* x, y and z of each node, before rounding. Kept only for a solve. */
    int32_t *cell_tags; /* The physical group of each cell, or 0. Likewise. */
    double tolerance;
    sb_fem_reference reference; /* From the first verification on. */
    double *originals;          /* The real inputs as they were built, while they are varied. */
} sb_fem_system;

static inline double sb_fem_roundoff(sb_type precision)
{
    return precision == SB_F64 ? 0x1p-53 : 0x1p-24;
}

static inline const char *sb_fem_remedy(sb_type precision)
{
    return precision == SB_F64 ? "choose other units" : "choose other units, or --precision f64";
}

static inline bool sb_fem_has_flux(const sb_fem_problem *problem)
{
    return problem->fields[SB_FEM_FLUX] || problem->tables[SB_FEM_FLUX];
}

/* ---- open.c ---- */

sb_status sb_fem_open(const sb_source *source, sb_problem *opened, sb_error *err);
void sb_fem_close(void *state);
/* Prints a text only once, though a file is opened for each value of each option. */
SB_PRINTF(1, 2) void sb_fem_notice(const char *format, ...);

/* ---- groups.c ---- */

/* Fills the entry's groups from its key, or lists those that the mesh has. */
sb_status sb_fem_match_groups(const sb_fem_problem *problem, sb_fem_field field,
                              sb_fem_entry *entry, sb_error *err);

/* A cell, or a facet, edge or vertex of it: a bit for each corner that belongs. */
typedef struct sb_fem_side {
    int32_t cell;
    unsigned corners;
} sb_fem_side;

/* Finds the pieces of the problem's groups in `mesh`, which is its ordered copy. */
typedef struct sb_fem_locator {
    const sb_fem_system *system;
    const sb_mesh *mesh;
    sb_incidence around;
    int32_t *numbers; /* The inverse of the system's origins. */
} sb_fem_locator;

sb_status sb_fem_locator_build(const sb_fem_system *system, const sb_mesh *mesh,
                               sb_fem_locator *locator, sb_error *err);
void sb_fem_locator_clear(sb_fem_locator *locator);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_fem_locator, sb_fem_locator_clear)

/* Replaces the contents of `sides`, a GArray of sb_fem_side. */
sb_status sb_fem_find_sides(const sb_fem_locator *locator, sb_fem_field field,
                            const sb_fem_entry *entry, GArray *sides, sb_error *err);
/* A cell in several groups gets the tag of the one that gives its conductivity, or else the lowest.
 */
void sb_fem_label_cells(const sb_fem_locator *locator, int32_t *tags);
/* "at (x, y, z)", and its group if it has one. Free it with g_free. */
char *sb_fem_describe_cell(const sb_fem_system *system, int32_t cell);

/* ---- fields.c ---- */

/* `exposed` is as sb_space_build gives it, and NULL if there is neither a solve nor a flux. */
sb_status sb_fem_fill_fields(sb_fem_system *system, const sb_fem_locator *locator,
                             const uint8_t *exposed, sb_error *err);

/* ---- heat.c ---- */

/* Adds to each node's load that of a density over a cell or facet, given at the cell's nodes. */
void sb_fem_add_heat(const sb_fem_system *system, sb_fem_side side, const double *density,
                     double *heat);
/* Replaces a load by the values of the source that has it. */
sb_status sb_fem_spread_heat(const sb_fem_system *system, double *heat, sb_error *err);

/* ---- contact.c ---- */

/* Gives a notice if a facet of the boundary lies on another. */
sb_status sb_fem_warn_of_contact(const char *name, const sb_mesh *mesh, const uint8_t *exposed,
                                 sb_error *err);
/* Refuses a mesh of which some part has no fixed node. */
sb_status sb_fem_check_anchored(const sb_fem_system *system, sb_error *err);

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
