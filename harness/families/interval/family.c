/* From a problem file to workloads, and from answers to CSV. */
#include "base/random.h"
#include "families/interval/interval.h"
#include "families/interval/simplify.h"
#include "formats/table.h"
#include "model/decimal.h"
#include "model/derive.h"
#include "model/script.h"

#include <math.h>

/* ---- Problems ---- */

static sb_status trace_value(sb_objective *objective, sb_error *err)
{
    const double *box = &g_array_index(objective->box, double, 0);
    g_autofree double *centre = g_new(double, objective->variables);
    for (size_t k = 0; k < objective->variables; k++)
        centre[k] = sb_box_member(box[2 * k], box[2 * k + 1], 0.5);
    const sb_signature signature = {.arguments = {{"x", objective->variables}},
                                    .results = SB_SCALAR,
                                    .start = centre,
                                    .enclosed = true};
    SB_TRY(sb_script_trace(objective->script, "value", &signature, &objective->value, err));
    for (uint32_t id = 0; id < objective->value->node_count; id++)
        if (isinf(objective->value->nodes[id].value))
            return sb_script_fail(objective->script, "value", err,
                                  "value has an infinite constant, which no interval holds");
    return SB_OK;
}

static sb_status read_problem(sb_objective *objective, const sb_source *source, sb_problem *problem,
                              sb_error *err)
{
    static const char *const required[] = {"box", "value", NULL};
    static const char *const kinds[] = {"mixed", "point", "thin", "wide", NULL};
    static const char *const arithmetics[] = {"interval", "point", NULL};
    int kind = 0, arithmetic = 0;
    SB_TRY(sb_script_check_fields(source->script, required, NULL, err));
    SB_TRY(sb_options_choice(source->options, "boxes", kinds, &kind, err));
    SB_TRY(sb_options_choice(source->options, "arithmetic", arithmetics, &arithmetic, err));
    objective->boxes = (sb_box_kind)kind;
    objective->point = arithmetic == 1;
    SB_TRY(sb_boxes_open(objective, source, problem, err));
    SB_TRY(trace_value(objective, err));
    const sb_request rows = {.size = source->inputs ? problem->size : 0};
    return sb_boxes_fill(objective, &rows, NULL, NULL, err);
}

static void close_problem(void *state)
{
    sb_objective *objective = state;
    if (!objective)
        return;
    sb_inputs_free(objective->inputs);
    g_strfreev(objective->columns);
    g_clear_pointer(&objective->box, g_array_unref);
    sb_graph_free(objective->value);
    g_free(objective);
}

static sb_status open_problem(const sb_source *source, sb_problem *problem, sb_error *err)
{
    sb_objective *objective = g_new0(sb_objective, 1);
    objective->script = source->script;
    const sb_status status = read_problem(objective, source, problem, err);
    if (status == SB_OK)
        problem->state = objective;
    else
        close_problem(objective);
    return status;
}

/* ---- Derivatives ---- */

static void free_derivatives(void *state)
{
    sb_derivatives *derivatives = state;
    sb_graph_free(derivatives->graph);
    g_free(derivatives->entries);
    g_free(derivatives);
}

static int compare_entries(const void *first, const void *second)
{
    const sb_entry *a = first, *b = second;
    if ((a->j == 0) != (b->j == 0))
        return a->j - b->j;
    return a->i != b->i ? a->i - b->i : a->j - b->j;
}

int64_t sb_derivatives_row(const sb_derivatives *derivatives, sb_entry entry)
{
    const sb_entry *found = bsearch(&entry, derivatives->entries, derivatives->graph->output_count,
                                    sizeof entry, compare_entries);
    return found ? found - derivatives->entries : -1;
}

char *sb_entry_name(sb_entry entry)
{
    return entry.j   ? g_strdup_printf("Hessian %d,%d", entry.i, entry.j)
           : entry.i ? g_strdup_printf("gradient %d", entry.i)
                     : g_strdup("the value");
}

static void add_row(GArray *rows, GArray *entries, uint32_t node, uint32_t i, uint32_t j)
{
    const sb_entry entry = {(int32_t)i, (int32_t)j};
    if (node == SB_ZERO_NODE)
        return;
    g_array_append_val(rows, node);
    g_array_append_val(entries, entry);
}

/* The form for plain floating point. Its rows stay, even one that folds to zero. */
static sb_status fold_rows(sb_graph **graph, sb_error *err)
{
    g_autoptr(sb_graph) folded = sb_graph_fold(*graph);
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *rows = g_new(uint32_t, folded->output_count);
    sb_builder_import(builder, folded, NULL, rows);
    for (uint32_t row = 0; row < folded->output_count; row++)
        if (rows[row] == SB_ZERO_NODE)
            rows[row] = sb_build_number(builder, 0);
    sb_graph_free(*graph);
    return sb_builder_finish(builder, folded->input_count, rows, folded->output_count, graph, err);
}

static sb_status differentiate(sb_derivatives *derivatives, bool reverse, sb_error *err)
{
    const sb_graph *function = derivatives->objective->value;
    const uint32_t n = derivatives->objective->variables;
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(sb_entry));
    g_autofree uint32_t *gradient = g_new(uint32_t, 2 * n);
    uint32_t *second = gradient + n;

    uint32_t value = 0;
    sb_builder_import(builder, function, NULL, &value);
    add_row(rows, entries, value, 0, 0);
    if (reverse)
        sb_derive_reverse(builder, value, (sb_range){0, n}, gradient);
    else
        sb_derive_forward(builder, &value, 1, (sb_range){0, n}, gradient);
    for (uint32_t i = 0; i < n; i++)
        add_row(rows, entries, gradient[i], i + 1, 0);
    /* Row i of the upper triangle: the rest of the gradient along x_i, or g_i along the rest. */
    for (uint32_t i = 0; derivatives->hessian && i < n; i++) {
        if (reverse)
            sb_derive_forward(builder, gradient + i, n - i, (sb_range){i, 1}, second);
        else
            sb_derive_forward(builder, gradient + i, 1, (sb_range){i, n - i}, second);
        SB_TRY(sb_builder_check(builder, err));
        for (uint32_t j = i; j < n; j++)
            add_row(rows, entries, second[j - i], i + 1, j + 1);
    }
    derivatives->entries = g_array_steal(entries, NULL);
    SB_TRY(sb_builder_finish(builder, function->input_count, &g_array_index(rows, uint32_t, 0),
                             rows->len, &derivatives->graph, err));
    sb_simplify(&derivatives->graph);
    return derivatives->objective->point ? fold_rows(&derivatives->graph, err) : SB_OK;
}

/* ---- Workloads ---- */

static double workload_bytes(const sb_problem *problem, const sb_request *request)
{
    const sb_objective *objective = problem->state;
    const double n = objective->variables;
    /* The Hessian's zeros are not known yet, so this counts its diagonal alone. */
    const bool hessian = !request->method || g_str_has_suffix(request->method, "hessian");
    const double rows = objective->value->input_count + 1 + (hessian ? 2 * n : n);
    return (double)request->size * (2 * rows * (double)sb_type_bytes(request->precision) + 4);
}

static sb_status add_arrays(const sb_derivatives *derivatives, const sb_request *request,
                            sb_workload *workload, sb_error *err)
{
    const sb_objective *objective = derivatives->objective;
    const sb_type type = request->precision;
    const uint64_t size = request->size;
    const uint32_t inputs = objective->value->input_count, rows = derivatives->graph->output_count;
    SB_TRY(sb_memory_check(2.0 * (inputs + rows) * (double)size * (double)sb_type_bytes(type),
                           "the batch of boxes", err));
    const sb_array *entries = sb_workload_input(workload, "entries", SB_I32, rows, 2, err);
    const sb_array *lo =
        sb_workload_input(workload, objective->point ? "point" : "box_lo", type, inputs, size, err);
    if (!entries || !lo)
        return SB_ERR_MEMORY;
    memcpy(entries->data, derivatives->entries, sb_array_bytes(entries));
    if (objective->point) {
        sb_workload_output(workload, "value", type, rows, size);
        return sb_boxes_fill(objective, request, lo, NULL, err);
    }
    sb_workload_output(workload, "lo", type, rows, size);
    sb_workload_output(workload, "hi", type, rows, size);
    sb_workload_output(workload, "smooth", SB_I32, 1, size);
    const sb_array *hi = sb_workload_input(workload, "box_hi", type, inputs, size, err);
    return hi ? sb_boxes_fill(objective, request, lo, hi, err) : SB_ERR_MEMORY;
}

static sb_status build_workload(const sb_problem *problem, const sb_request *request,
                                sb_workload *workload, sb_error *err)
{
    const sb_objective *objective = problem->state;
    const char *method = request->method;
    if (!g_regex_match_simple("^(forward|reverse)-(gradient|hessian)", method, 0, 0))
        return sb_fail(err, SB_ERR_UNSUPPORTED,
                       "an interval method's name starts with forward- or reverse-, and then "
                       "gradient or hessian: '%s' does not",
                       method);
    sb_derivatives *derivatives = workload->state = g_new0(sb_derivatives, 1);
    workload->free_state = free_derivatives;
    derivatives->objective = objective;
    derivatives->request = *request;
    derivatives->request.method = NULL;
    derivatives->thorough = request->solving || request->twist;
    derivatives->hessian = g_str_has_prefix(strchr(method, '-'), "-hessian");
    sb_error cause;
    if (differentiate(derivatives, g_str_has_prefix(method, "reverse"), &cause) != SB_OK)
        return sb_script_fail(objective->script, "value", err, "by %s, %s", method, cause.message);
    sb_workload_graph(workload, "objective", derivatives->graph);
    sb_workload_setting(workload, "variables", objective->variables);
    return add_arrays(derivatives, request, workload, err);
}

static void rotate_boxes(const sb_array *bounds, unsigned places)
{
    if (!bounds || bounds->cols == 0)
        return;
    const size_t bytes = bounds->cols * sb_type_bytes(bounds->type);
    const size_t moved = places % bounds->cols * sb_type_bytes(bounds->type);
    for (size_t i = 0; i < bounds->rows; i++) {
        char *row = (char *)bounds->data + i * bytes;
        g_autofree char *front = g_memdup2(row, moved + 1);
        memmove(row, row + moved, bytes - moved);
        memcpy(row + bytes - moved, front, moved);
    }
}

/* Draws other boxes of the same kinds, or gives those of a file other places in the batch. */
static sb_status vary_boxes(sb_workload *workload, unsigned round, sb_error *err)
{
    const sb_derivatives *derivatives = workload->state;
    sb_request request = derivatives->request;
    if (round > 0)
        request.seed = sb_random_bits(request.seed, round, 0);
    const sb_array *const *inputs = (const sb_array *const *)workload->inputs->pdata;
    const guint count = workload->inputs->len;
    const bool point = derivatives->objective->point;
    const sb_array *lo = sb_array_find(inputs, count, point ? "point" : "box_lo");
    const sb_array *hi = sb_array_find(inputs, count, "box_hi");
    SB_TRY(sb_boxes_fill(derivatives->objective, &request, lo, hi, err));
    if (!sb_inputs_drawn(derivatives->objective->inputs, &request)) {
        rotate_boxes(lo, round);
        rotate_boxes(hi, round);
    }
    return SB_OK;
}

/* ---- Printing ---- */

static void print_entry(const sb_derivatives *derivatives, const sb_case *spec, uint64_t item,
                        sb_entry entry, GString *csv)
{
    const bool point = derivatives->objective->point;
    sb_inputs_label(derivatives->objective->inputs, item, csv);
    sb_csv_text(csv, "ok");
    sb_csv_number(csv, point ? (double)NAN : sb_array_get(sb_case_output(spec, "smooth"), item));
    sb_csv_text(csv, entry.j ? "hessian" : entry.i ? "gradient" : "value");
    sb_csv_number(csv, entry.i ? entry.i : (double)NAN);
    sb_csv_number(csv, entry.j ? entry.j : (double)NAN);
    const int64_t row = sb_derivatives_row(derivatives, entry);
    for (int upper = 0; upper < 2; upper++) {
        const sb_array *bounds = sb_case_output(spec, point ? "value" : upper ? "hi" : "lo");
        double bound = row < 0 ? 0 : sb_array_get(bounds, (uint64_t)row * spec->size + item);
        /* Where the function is nowhere defined, nor are its derivatives. */
        if (isnan(sb_array_get(bounds, item)))
            bound = (double)NAN;
        if (point) {
            sb_answer_number(csv, bound);
        } else {
            sb_append_outward(csv, bound, upper);
            g_string_append_c(csv, ',');
        }
    }
}

static sb_status print_answer(sb_workload *workload, const sb_answer *answer, FILE *out,
                              G_GNUC_UNUSED sb_error *err)
{
    const sb_derivatives *derivatives = workload->state;
    const int32_t n = (int32_t)derivatives->objective->variables;
    g_autoptr(GString) csv = g_string_new(NULL);
    sb_inputs_header(derivatives->objective->inputs, csv);
    g_string_append(csv, "status,smooth,quantity,i,j,lo,hi,");
    sb_answer_end(csv, out);
    for (uint64_t item = 0; item < workload->size; item++) {
        for (int32_t i = 0; i <= n; i++) {
            print_entry(derivatives, answer->spec, item, (sb_entry){i, 0}, csv);
            sb_answer_end(csv, out);
        }
        for (int32_t i = 1; derivatives->hessian && i <= n; i++)
            for (int32_t j = i; j <= n; j++) {
                print_entry(derivatives, answer->spec, item, (sb_entry){i, j}, csv);
                sb_answer_end(csv, out);
            }
    }
    return SB_OK;
}

/* Too large to compile, and with enough values alive to need teams on a GPU. */
#define LONG_TAPE "variables=3;operations=400"

/* The gradient of every-operation has a row for each operation, so none can hide behind another. */
static const sb_trial trials[] = {
    {"empty batch", "every-operation", .size = 0, .least_solved = 1},
    {"one box", "every-operation", .size = 1, .least_solved = 1},
    {"part of a vector", "every-operation", .size = 7, .least_solved = 1},
    {"edges of domains", "every-operation", .size = 131, .twist = "edges", .least_solved = 1},
    {"part of a group", "rosenbrock", .size = 1040, .options = "n=2", .least_solved = 1},
    {"long tape", "generated", .size = 9, .options = LONG_TAPE, .least_solved = 1},
    {"edges on a long tape", "generated", .size = 2, .options = LONG_TAPE, .twist = "edges",
     .least_solved = 1},
    {0},
};

const sb_family sb_interval_family = {
    .name = "interval",
    .summary = "guaranteed bounds on a function, its gradient and its Hessian",
    .constructor = "objective",
    .workload_per_method = true,
    .trials = trials,
    .open = open_problem,
    .close = close_problem,
    .bytes = workload_bytes,
    .build = build_workload,
    .verify = sb_interval_verify,
    .vary = vary_boxes,
    .print = print_answer,
    .relate = sb_interval_relate,
};
