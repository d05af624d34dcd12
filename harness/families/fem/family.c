/* Finite element assembly: reading a problem, and the family's table. */
#include "families/fem/fem.h"

#include "model/script.h"

#include <math.h>

enum { SOLVE_CELLS = 2048 };

const char *const sb_fem_field_names[SB_FEM_FIELD_COUNT] = {"conductivity", "source", "boundary",
                                                            "exact"};

static void close_problem(void *state)
{
    sb_fem_problem *problem = state;
    if (!problem)
        return;
    for (int field = 0; field < SB_FEM_FIELD_COUNT; field++)
        g_clear_pointer(&problem->fields[field], sb_graph_free);
    sb_mesh_free(problem->mesh);
    g_free(problem->element);
    g_free(problem->name);
    g_free(problem);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_fem_problem, close_problem)

static sb_status read_mesh(sb_fem_problem *problem, sb_error *err)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    SB_TRY(sb_gmsh_read(problem->name, &problem->mesh, notes, err));
    /* A file is opened once for each value of each option, and one notice is enough. */
    g_autofree char *notice = g_strconcat(problem->name, ": ", notes->str, NULL);
    if (notes->len > 0 && !g_quark_try_string(notice))
        sb_notice("%s", g_intern_string(notice));
    return SB_OK;
}

/* Sets *dimension for a grid. A file's path is relative to the script. */
static sb_status find_mesh(const sb_source *source, sb_fem_problem *problem, int *dimension,
                           sb_error *err)
{
    static const char *const required[] = {"mesh", NULL};
    static const char *const optional[] = {"order",    "conductivity", "source",
                                           "boundary", "exact",        NULL};
    const char *name = source->path;
    if (source->script) {
        SB_TRY(sb_script_check_fields(source->script, required, optional, err));
        SB_TRY(sb_script_string(source->script, "mesh", &name, err));
        *dimension = strcmp(name, "square") == 0 ? 2 : strcmp(name, "cube") == 0 ? 3 : 0;
    }
    g_autofree char *folder = g_path_get_dirname(source->path);
    const bool relative = source->script && *dimension == 0 && !g_path_is_absolute(name);
    problem->name = relative ? g_build_filename(folder, name, NULL) : g_strdup(name);
    if (*dimension != 0)
        return SB_OK;
    if (source->script && !g_file_test(problem->name, G_FILE_TEST_EXISTS))
        return sb_script_fail(source->script, "mesh", err,
                              "there is no file %s: mesh is \"square\", \"cube\" or a Gmsh file",
                              problem->name);
    SB_TRY(read_mesh(problem, err));
    *dimension = problem->mesh->dimension;
    return SB_OK;
}

static sb_status read_order(const sb_source *source, int dimension, sb_fem_problem *problem,
                            sb_error *err)
{
    const int highest = sb_element_highest_order(dimension);
    const char *cells = dimension == 2 ? "triangles" : "tetrahedra";
    double written = 1;
    if (source->script)
        SB_TRY(sb_script_number(source->script, "order", NULL, &written, err));
    if (!(written >= 1 && written <= highest) || written != floor(written))
        return sb_script_fail(source->script, "order", err, "%s have orders 1 to %d, not %g", cells,
                              highest, written);
    int64_t order = (int64_t)written;
    if (sb_options_integer(source->options, "order", 1, highest, &order, err) != SB_OK) {
        sb_error_prefix(err, "%s has %s: ", problem->name, cells);
        return SB_ERR_INPUT;
    }
    problem->element = sb_element_new(dimension, (int)order);
    return SB_OK;
}

static sb_status read_options(sb_options *options, sb_fem_problem *problem, sb_error *err)
{
    static const char *const orderings[] = {"banded", "given", "random", NULL};
    static const char *const kinds[] = {"grid", "unstructured", NULL};
    int kind = 0;
    if (!problem->mesh)
        SB_TRY(sb_options_choice(options, "mesh", kinds, &kind, err));
    problem->unstructured = kind == 1;
    int ordering = problem->mesh || problem->unstructured ? SB_ORDERING_BANDED : SB_ORDERING_GIVEN;
    int64_t solve = 0;
    SB_TRY(sb_options_choice(options, "ordering", orderings, &ordering, err));
    SB_TRY(sb_options_integer(options, "solve", 0, 1, &solve, err));
    problem->ordering = (sb_ordering)ordering;
    problem->solve = solve;
    SB_TRY(sb_options_real(options, "tolerance", 1e-30, 0.1, &problem->tolerance, err));
    return sb_options_integer(options, "max_iterations", 1, INT32_MAX / 2, &problem->max_iterations,
                              err);
}

/* The field as a graph of x, y and z alone, with the nominal parameters in it. */
static sb_status trace_field(const sb_fem_problem *problem, const char *name, sb_builder *builder,
                             uint32_t *output, sb_error *err)
{
    static const double middle[3] = {0.5, 0.5, 0.5};
    const sb_signature signature = {
        .arguments = {{"x", SB_SCALAR}, {"y", SB_SCALAR}, {"z", SB_SCALAR}},
        .results = SB_SCALAR,
        .start = problem->mesh ? problem->mesh->points : middle};
    g_autoptr(sb_graph) traced = NULL;
    SB_TRY(sb_script_trace(problem->script, name, &signature, &traced, err));
    const sb_parameters *parameters = sb_script_parameters(problem->script);
    g_autofree uint32_t *inputs = g_new(uint32_t, 3 + parameters->count);
    for (uint32_t i = 0; i < 3 + parameters->count; i++)
        inputs[i] = i < 3 ? sb_build_input(builder, i)
                          : sb_build_number(builder, parameters->nominal[i - 3]);
    sb_builder_import(builder, traced, inputs, output);
    return SB_OK;
}

static sb_status read_field(sb_fem_problem *problem, sb_fem_field field, sb_error *err)
{
    const char *name = sb_fem_field_names[field];
    const bool given = problem->script && sb_script_type(problem->script, name) != SB_FIELD_ABSENT;
    if (!given && field == SB_FEM_EXACT)
        return SB_OK;
    g_autoptr(sb_builder) builder = sb_builder_new();
    uint32_t output = sb_build_number(builder, field == SB_FEM_BOUNDARY ? 0 : 1);
    if (given)
        SB_TRY(trace_field(problem, name, builder, &output, err));
    g_autoptr(sb_graph) graph = NULL;
    SB_TRY(sb_builder_finish(builder, 3, &output, 1, &graph, err));
    problem->fields[field] = sb_graph_fold(graph);
    return SB_OK;
}

static sb_status open_problem(const sb_source *source, sb_problem *opened, sb_error *err)
{
    if (source->inputs)
        return sb_fail(err, SB_ERR_INPUT,
                       "--inputs does not apply to %s: a fem problem is one mesh, not a batch",
                       source->path);
    g_autoptr(sb_fem_problem) problem = g_new0(sb_fem_problem, 1);
    problem->script = source->script;
    int dimension = 0;
    SB_TRY(find_mesh(source, problem, &dimension, err));
    SB_TRY(read_order(source, dimension, problem, err));
    SB_TRY(read_options(source->options, problem, err));
    for (int field = 0; field < SB_FEM_FIELD_COUNT; field++)
        SB_TRY(read_field(problem, (sb_fem_field)field, err));
    opened->sized = problem->mesh != NULL;
    opened->size = problem->mesh ? (uint64_t)problem->mesh->cell_count : 0;
    opened->solve_size = problem->mesh ? opened->size : SOLVE_CELLS;
    opened->state = g_steal_pointer(&problem);
    return SB_OK;
}

static double workload_bytes(const sb_problem *opened, const sb_request *request)
{
    /* For each cell of a large mesh, by dimension and order. */
    static const double nonzeros[2][5] = {{3.5, 23, 76.5, 188, 387.5}, {2.5, 38.4}};
    const sb_element *element = ((const sb_fem_problem *)opened->state)->element;
    const double real = (double)sb_type_bytes(request->precision);
    /* An entry has its column, its value and the reference's. */
    const double matrix = nonzeros[element->dimension - 2][element->order - 1] * (12 + real);
    return (double)request->size * (matrix + element->nodes * (12 + real));
}

static void add_rates(const sb_rival *rivals, size_t count)
{
    for (const sb_rival *r = rivals; r < rivals + count; r++) {
        if (r->outcome != SB_PASS || !(r->time_s > 0))
            continue;
        sb_metrics_set(r->metrics, "cells_per_s", sb_metrics_get(r->metrics, "cells") / r->time_s);
        sb_metrics_set(r->metrics, "unknowns_per_s",
                       sb_metrics_get(r->metrics, "unknowns") / r->time_s);
    }
}

static const sb_trial trials[] = {
    {"two triangles", "square", 2, NULL, "contrast", 1},
    {"triangles in several groups", "square", 2346, NULL, "contrast", 1},
    {"a random ordering", "square", 650, "ordering=random", "contrast", 1},
    {"a NaN conductivity", "square", 286, NULL, "nan", 1},
    {"triangles of order 5", "square", 126, "order=5", "contrast", 1},
    {"tetrahedra", "cube", 1260, NULL, "contrast", 1},
    {"unstructured triangles", "square", 1100, "mesh=unstructured", "contrast", 1},
    {"unstructured tetrahedra", "cube", 1260, "mesh=unstructured", "contrast", 1},
    {"a solve on tetrahedra of order 2", "cube", 216, "order=2;solve=1", "contrast", 1},
    {0},
};

const sb_family sb_fem_family = {
    .name = "fem",
    .summary = "finite element assembly on triangles and tetrahedra",
    .constructor = "fem",
    .extensions = (const char *const[]){".msh", NULL},
    .trials = trials,
    .exports = sb_fem_exports,
    .open = open_problem,
    .close = close_problem,
    .bytes = workload_bytes,
    .build = sb_fem_build,
    .verify = sb_fem_verify,
    .vary = sb_fem_vary,
    .print = sb_fem_print,
    .relate = add_rates,
};
