/* Reading a problem: its mesh, its options and its fields. */
#include "families/fem/fem.h"

#include "model/script.h"

#include <math.h>

enum { SOLVE_CELLS = 2048 };

const char *const sb_fem_field_names[SB_FEM_FIELD_COUNT] = {"conductivity", "source", "boundary",
                                                            "flux", "exact"};

void sb_fem_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_quark_try_string(text))
        sb_notice("%s", g_intern_string(text));
}

static void free_entry(void *memory)
{
    sb_fem_entry *entry = memory;
    g_free(entry->key);
    g_ptr_array_unref(entry->groups);
    g_clear_pointer(&entry->graph, sb_graph_free);
    g_free(entry);
}

void sb_fem_close(void *state)
{
    sb_fem_problem *problem = state;
    if (!problem)
        return;
    for (int field = 0; field < SB_FEM_FIELD_COUNT; field++) {
        g_clear_pointer(&problem->fields[field], sb_graph_free);
        g_clear_pointer(&problem->tables[field], g_ptr_array_unref);
    }
    sb_mesh_free(problem->mesh);
    g_free(problem->element);
    g_free(problem->name);
    g_free(problem);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_fem_problem, sb_fem_close)

/* A script may have an option of its own by the same name. */
static bool is_taken(const sb_options *options, const char *key)
{
    return g_strv_contains(sb_options_asked(options), key);
}

static sb_status read_mesh(sb_options *options, sb_fem_problem *problem, sb_error *err)
{
    int64_t merge = 0;
    if (!is_taken(options, "merge"))
        SB_TRY(sb_options_integer(options, "merge", 0, 1, &merge, err));
    return sb_gmsh_read(problem->name, merge, &problem->mesh, err);
}

/* Sets *dimension for a grid. A file's path is relative to the script. */
static sb_status find_mesh(const sb_source *source, sb_fem_problem *problem, int *dimension,
                           sb_error *err)
{
    static const char *const required[] = {"mesh", NULL};
    static const char *const optional[] = {"order", "conductivity", "source", "boundary",
                                           "flux",  "exact",        NULL};
    const char *name = source->path;
    if (source->script) {
        SB_TRY(sb_script_check_fields(source->script, required, optional, err));
        SB_TRY(sb_script_string(source->script, "mesh", &name, err));
        *dimension = strcmp(name, "square") == 0 ? 2 : strcmp(name, "cube") == 0 ? 3 : 0;
    }
    const bool named_file = source->script && *dimension == 0;
    problem->name = g_strdup(named_file ? sb_script_locate(source->script, name) : name);
    if (*dimension != 0)
        return SB_OK;
    if (source->script && !g_file_test(problem->name, G_FILE_TEST_EXISTS))
        return sb_script_fail(source->script, "mesh", err,
                              "there is no file %s: mesh is \"square\", \"cube\" or a Gmsh file",
                              problem->name);
    SB_TRY(read_mesh(source->options, problem, err));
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
    if (!problem->mesh && !is_taken(options, "mesh"))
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

/* With no name, the constant. */
static sb_status read_graph(const sb_fem_problem *problem, const char *name, double constant,
                            sb_graph **folded, sb_error *err)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    uint32_t output = sb_build_number(builder, constant);
    if (name)
        SB_TRY(trace_field(problem, name, builder, &output, err));
    g_autoptr(sb_graph) graph = NULL;
    SB_TRY(sb_builder_finish(builder, 3, &output, 1, &graph, err));
    *folded = sb_graph_fold(graph);
    return SB_OK;
}

/* The mesh's groups are sorted by dimension and tag. */
static int compare_entries(const void *a, const void *b)
{
    const sb_mesh_group *x = (*(sb_fem_entry *const *)a)->groups->pdata[0];
    const sb_mesh_group *y = (*(sb_fem_entry *const *)b)->groups->pdata[0];
    return (x > y) - (x < y);
}

static sb_status read_table(sb_fem_problem *problem, sb_fem_field field, sb_error *err)
{
    const char *name = sb_fem_field_names[field];
    GPtrArray *table = problem->tables[field] = g_ptr_array_new_with_free_func(free_entry);
    g_auto(GStrv) keys = sb_script_keys(problem->script, name);
    for (char **key = keys; *key; key++) {
        sb_fem_entry *entry = g_new(sb_fem_entry, 1);
        *entry = (sb_fem_entry){g_strdup(*key), g_ptr_array_new(), NULL};
        g_ptr_array_add(table, entry);
        g_autofree char *path = g_strconcat(name, ".", *key, NULL);
        SB_TRY(sb_fem_match_groups(problem, field, entry, err));
        SB_TRY(read_graph(problem, path, 0, &entry->graph, err));
    }
    g_ptr_array_sort(table, compare_entries);
    for (guint k = 1; k < table->len; k++)
        if (compare_entries(table->pdata + k - 1, table->pdata + k) == 0)
            return sb_script_fail(problem->script, name, err,
                                  "%s: '%s' and '%s' are one group: give only one of them", name,
                                  ((sb_fem_entry *)table->pdata[k - 1])->key,
                                  ((sb_fem_entry *)table->pdata[k])->key);
    return field == SB_FEM_FLUX ? SB_OK
                                : read_graph(problem, NULL, 0, &problem->fields[field], err);
}

static sb_status read_field(sb_fem_problem *problem, sb_fem_field field, sb_error *err)
{
    const char *name = sb_fem_field_names[field];
    const sb_field_type type =
        problem->script ? sb_script_type(problem->script, name) : SB_FIELD_ABSENT;
    if (type == SB_FIELD_ABSENT && (field == SB_FEM_EXACT || field == SB_FEM_FLUX))
        return SB_OK;
    if (type == SB_FIELD_TABLE && field != SB_FEM_EXACT)
        return read_table(problem, field, err);
    if (field == SB_FEM_FLUX && !problem->tables[SB_FEM_BOUNDARY])
        return sb_script_fail(problem->script, name, err,
                              "flux and boundary both cover the whole boundary: make one of them a "
                              "table of groups, such as { hot = 100 }");
    return read_graph(problem, type == SB_FIELD_ABSENT ? NULL : name,
                      field == SB_FEM_BOUNDARY ? 0 : 1, &problem->fields[field], err);
}

sb_status sb_fem_open(const sb_source *source, sb_problem *opened, sb_error *err)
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
