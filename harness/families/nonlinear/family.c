/* From a problem file to workloads. */
#include "families/nonlinear/nonlinear.h"

#include "base/random.h"
#include "families/nonlinear/magnitude.h"
#include "model/derive.h"
#include "model/script.h"

#include <float.h>

enum { DEFAULT_ITERATIONS = 1000, MOST_ITERATIONS = 10000000, UNIT_STARTS = 1024 };

/* A fit's tolerance is a cosine, and the verifier allows some hundred times as much. */
#define LOOSEST_FIT 1e-3

/* ---- Problems ---- */

static sb_status read_goal(sb_nonlinear *system, sb_error *err)
{
    const char *goal = "root";
    SB_TRY(sb_script_string(system->script, "goal", &goal, err));
    system->fits = strcmp(goal, SB_NONLINEAR_LEAST_SQUARES) == 0;
    if (!system->fits && strcmp(goal, "root") != 0)
        return sb_script_fail(system->script, "goal", err,
                              "goal must be \"root\" or \"least-squares\", not \"%s\"", goal);
    return SB_OK;
}

static sb_status read_options(sb_nonlinear *system, sb_options *options, sb_error *err)
{
    static const char *const starts[] = {"near", "relative", "unit", NULL};
    int choice = system->fits ? SB_STARTS_RELATIVE : SB_STARTS_NEAR;
    system->scale = 1;
    system->max_iterations = DEFAULT_ITERATIONS;
    SB_TRY(sb_options_choice(options, "starts", starts, &choice, err));
    system->starts = (sb_starts)choice;
    SB_TRY(sb_options_real(options, "scale", -DBL_MAX, DBL_MAX, &system->scale, err));
    SB_TRY(sb_options_real(options, "tolerance", 1e-300, system->fits ? LOOSEST_FIT : 1e30,
                           &system->tolerance, err));
    return sb_options_integer(options, "max_iterations", 0, MOST_ITERATIONS,
                              &system->max_iterations, err);
}

static sb_status read_start(sb_nonlinear *system, sb_error *err)
{
    system->start = g_array_new(FALSE, FALSE, sizeof(double));
    const sb_parameters *parameters = sb_script_parameters(system->script);
    g_autofree double *p = g_new0(double, parameters->count + 1);
    for (uint32_t i = 0; i < parameters->count; i++)
        p[i] = parameters->nominal[i];
    SB_TRY(sb_script_update(system->script, "simulate", p, err));
    SB_TRY(sb_script_numbers(system->script, "start", p, system->start, err));
    system->unknowns = system->start->len;
    if (system->unknowns == 0 || system->unknowns > SB_NONLINEAR_MAX_UNKNOWNS)
        return sb_script_fail(system->script, "start", err,
                              "start has %u values, and a system has from 1 to %d unknowns",
                              system->unknowns, SB_NONLINEAR_MAX_UNKNOWNS);
    system->names = sb_numbered_names("x", system->unknowns);
    return SB_OK;
}

static sb_status differentiate(sb_nonlinear *system, sb_error *err)
{
    const sb_range x = {0, system->unknowns};
    const uint32_t direction = system->exact->input_count;
    g_autoptr(sb_graph) jacobian = NULL;
    g_autoptr(sb_graph) slope = NULL;
    g_autoptr(sb_graph) curvature = NULL;
    const sb_range f = {0, system->exact->output_count};
    SB_TRY(sb_graph_jacobian(system->exact, f, x, true, &jacobian, err));
    system->residual = sb_graph_fold(system->exact);
    system->jacobian = sb_graph_fold(jacobian);
    if (system->fits)
        return SB_OK;
    SB_TRY(sb_graph_directional(system->exact, x, direction, &slope, err));
    SB_TRY(sb_graph_directional(slope, x, direction, &curvature, err));
    system->curvature = sb_graph_fold(curvature);
    return sb_graph_magnitude(system->residual, &system->magnitude, err);
}

static sb_status check_length(const sb_nonlinear *system, sb_error *err)
{
    const uint32_t m = system->exact->output_count, n = system->unknowns;
    if (system->fits && m < n)
        return sb_script_fail(system->script, "residual", err,
                              "a fit of %u unknowns needs at least as many residuals, not %u", n,
                              m);
    if (!system->fits && m != n)
        return sb_script_fail(system->script, "residual", err,
                              "residual must return a list of length %u, not %u%s", n, m,
                              m > n ? ". For a fit, add goal = \"least-squares\"" : "");
    return SB_OK;
}

static sb_status trace_residual(sb_nonlinear *system, sb_error *err)
{
    const sb_signature signature = {.arguments = {{"x", system->unknowns}},
                                    .results = SB_ANY_LENGTH,
                                    .start = &g_array_index(system->start, double, 0)};
    SB_TRY(sb_script_trace(system->script, "residual", &signature, &system->exact, err));
    SB_TRY(check_length(system, err));
    sb_error cause;
    if (differentiate(system, &cause) != SB_OK)
        return sb_script_fail(system->script, "residual", err, "the derivatives of residual: %s",
                              cause.message);
    return SB_OK;
}

static sb_status read_problem(sb_nonlinear *system, const sb_source *source, sb_problem *problem,
                              sb_error *err)
{
    static const char *const required[] = {"start", "residual", NULL};
    static const char *const optional[] = {"goal", "simulate", NULL};
    SB_TRY(sb_script_check_fields(source->script, required, optional, err));
    system->simulates =
        !source->inputs && sb_script_type(source->script, "simulate") != SB_FIELD_ABSENT;
    SB_TRY(read_goal(system, err));
    SB_TRY(read_options(system, source->options, err));
    SB_TRY(read_start(system, err));
    SB_TRY(trace_residual(system, err));
    int64_t prove = 0;
    SB_TRY(sb_options_integer(source->options, "prove", 0, 1, &prove, err));
    if (prove && system->fits)
        return sb_script_fail(source->script, "goal", err, "-P prove proves roots, and not fits");
    if (prove)
        SB_TRY(sb_prover_new(system->exact, &system->prover, err));
    return sb_inputs_open(source, (const char *const *)system->names, problem, &system->inputs,
                          err);
}

static void close_problem(void *state)
{
    sb_nonlinear *system = state;
    if (!system)
        return;
    sb_inputs_free(system->inputs);
    g_strfreev(system->names);
    g_clear_pointer(&system->start, g_array_unref);
    sb_graph_free(system->exact);
    sb_prover_free(system->prover);
    sb_graph_free(system->residual);
    sb_graph_free(system->jacobian);
    sb_graph_free(system->curvature);
    sb_graph_free(system->magnitude);
    g_free(system);
}

static sb_status open_problem(const sb_source *source, sb_problem *problem, sb_error *err)
{
    sb_nonlinear *system = g_new0(sb_nonlinear, 1);
    system->script = source->script;
    system->parameter_count = sb_script_parameters(source->script)->count;
    const sb_status status = read_problem(system, source, problem, err);
    if (status != SB_OK) {
        close_problem(system);
        return status;
    }
    problem->state = system;
    problem->feature = system->fits ? SB_NONLINEAR_LEAST_SQUARES : NULL;
    problem->solve_size = system->starts == SB_STARTS_UNIT ? UNIT_STARTS : 0;
    return SB_OK;
}

/* ---- Workloads ---- */

static double workload_bytes(const sb_problem *problem, const sb_request *request)
{
    const sb_nonlinear *system = problem->state;
    const size_t reals = 2 * (size_t)system->unknowns + system->parameter_count;
    return (double)request->size *
           (double)(reals * sb_type_bytes(request->precision) + 2 * sizeof(int32_t));
}

/* As in MINPACK's tests, a far start from the origin has the factor in every component. */
static void scale_start(double *x, uint32_t count, double scale)
{
    bool origin = scale != 1;
    for (uint32_t k = 0; k < count; k++)
        origin = origin && x[k] == 0;
    for (uint32_t k = 0; k < count; k++)
        x[k] = origin ? scale : scale * x[k];
}

static void scatter_start(const sb_nonlinear *system, uint64_t seed, uint64_t item, double *x)
{
    for (uint32_t k = 0; k < system->unknowns; k++) {
        const double unit = sb_random_unit(seed, k, item);
        const double size = system->starts == SB_STARTS_NEAR ? fmax(fabs(x[k]), 1) : fabs(x[k]);
        if (system->starts == SB_STARTS_UNIT)
            x[k] = unit;
        else if (item > 0)
            x[k] += 0.1 * size * (2 * unit - 1);
    }
}

static sb_status start_at(const sb_nonlinear *system, const double *p, GArray *start, sb_error *err)
{
    SB_TRY(sb_script_numbers(system->script, "start", p, start, err));
    if (start->len != system->unknowns)
        return sb_script_fail(system->script, "start", err,
                              "start has %u values, but %u at the nominal parameters", start->len,
                              system->unknowns);
    return SB_OK;
}

/* For the trials: every fifth item has a NaN input, or a parameter that leaves it no root. */
static void twist_item(const char *twist, uint64_t item, double *x, double *p, uint32_t count)
{
    if (!twist || item % 5 != 2)
        return;
    if (strcmp(twist, "nan") == 0)
        *(item % 2 ? x : p + count - 1) = (double)NAN;
    else
        *p = 10;
}

static sb_status fill_items(const sb_nonlinear *system, const sb_request *request,
                            const sb_array *starts, const sb_array *parameters, sb_error *err)
{
    const bool varies = sb_script_varies(system->script, "start");
    g_autoptr(GArray) start = g_array_copy(system->start);
    g_autofree double *x = g_new0(double, system->unknowns + system->parameter_count + 1);
    double *p = x + system->unknowns;
    for (uint64_t item = 0; item < request->size; item++) {
        sb_inputs_parameters(system->inputs, request, item, p);
        if ((system->simulates && sb_script_update(system->script, "simulate", p, err) != SB_OK) ||
            (varies && start_at(system, p, start, err) != SB_OK)) {
            sb_inputs_blame(system->inputs, item, err);
            return SB_ERR_INPUT;
        }
        memcpy(x, start->data, system->unknowns * sizeof *x);
        scale_start(x, system->unknowns, system->scale);
        if (sb_inputs_drawn(system->inputs, request))
            scatter_start(system, request->seed, item, x);
        sb_inputs_override(system->inputs, item, x);
        twist_item(request->twist, item, x, p, system->parameter_count);
        sb_item_set(starts, item, x);
        sb_item_set(parameters, item, p);
    }
    return SB_OK;
}

static void describe_search(const sb_nonlinear *system, sb_workload *workload)
{
    const bool f64 = workload->precision == SB_F64;
    sb_workload_graph(workload, "curvature", system->curvature);
    if (system->tolerance > 0) {
        sb_workload_setting(workload, "tolerance", system->tolerance);
        return;
    }
    sb_workload_setting(workload, "tolerance", f64 ? 1e-10 : 1e-4);
    sb_workload_graph(workload, "magnitude", system->magnitude);
    sb_workload_setting(workload, "relative_tolerance", f64 ? 1e-13 : 2e-6);
}

static void describe_fit(const sb_nonlinear *system, sb_workload *workload)
{
    const double usual = workload->precision == SB_F64 ? 1e-7 : 1e-4;
    sb_workload_need(workload, SB_NONLINEAR_LEAST_SQUARES);
    sb_workload_setting(workload, "least_squares", 1);
    sb_workload_setting(workload, "tolerance", system->tolerance > 0 ? system->tolerance : usual);
}

static sb_status build_workload(const sb_problem *problem, const sb_request *request,
                                sb_workload *workload, sb_error *err)
{
    const sb_nonlinear *system = problem->state;
    const sb_type type = request->precision;
    const uint64_t size = request->size;
    sb_nonlinear_batch *batch = workload->state = g_new0(sb_nonlinear_batch, 1);
    workload->free_state = g_free;
    batch->system = system;
    sb_workload_graph(workload, "residual", system->residual);
    sb_workload_graph(workload, "jacobian", system->jacobian);
    if (system->fits)
        describe_fit(system, workload);
    else
        describe_search(system, workload);
    sb_workload_setting(workload, "max_iterations", (double)system->max_iterations);
    sb_workload_output(workload, "x", type, system->unknowns, size);
    sb_workload_output(workload, "status", SB_I32, 1, size);
    sb_workload_output(workload, "iterations", SB_I32, 1, size);

    batch->starts = sb_workload_input(workload, "start", type, system->unknowns, size, err);
    if (!batch->starts)
        return SB_ERR_MEMORY;
    batch->parameters =
        sb_workload_input(workload, "parameters", type, system->parameter_count, size, err);
    if (!batch->parameters)
        return SB_ERR_MEMORY;
    return fill_items(system, request, batch->starts, batch->parameters, err);
}

/* Flipping bits of the significand can be undone exactly. The lowest is worth 1 to 2 per cent. */
static void flip_bits(const sb_array *array, uint32_t pattern)
{
    for (size_t at = 0; at < array->rows * array->cols; at++) {
        if (array->type == SB_F64 && isnormal(((const double *)array->data)[at]))
            ((uint64_t *)array->data)[at] ^= (uint64_t)pattern << (DBL_MANT_DIG - 7);
        if (array->type == SB_F32 && isnormal(((const float *)array->data)[at]))
            ((uint32_t *)array->data)[at] ^= pattern << (FLT_MANT_DIG - 7);
    }
}

static uint32_t pattern_of(unsigned round)
{
    return round ? 1 + (round - 1) % 7 : 0;
}

static sb_status vary_workload(sb_workload *workload, unsigned round, G_GNUC_UNUSED sb_error *err)
{
    sb_nonlinear_batch *batch = workload->state;
    const uint32_t change = pattern_of(batch->round) ^ pattern_of(round);
    flip_bits(batch->starts, change);
    flip_bits(batch->parameters, change);
    batch->round = round;
    return SB_OK;
}

/* A fixed height keeps x2 away from 0, where a small residual would say little of its digits. */
#define CIRCLE "circle-and-line", .options = "height=0.25"

/* 7 and 1031 are multiples of no vector's or group's width. A twist spoils 52 items of 259. */
static const sb_trial trials[] = {
    {"empty batch", CIRCLE, .size = 0, .least_solved = 1},
    {"one item", CIRCLE, .size = 1, .least_solved = 1},
    {"part of a vector", CIRCLE, .size = 7, .least_solved = 1},
    {"part of a group", CIRCLE, .size = 1031, .least_solved = 1},
    {"NaN inputs", CIRCLE, .size = 259, .twist = "nan", .least_solved = 0.799},
    {"items with no root", CIRCLE, .size = 259, .twist = "rootless", .least_solved = 0.799},
    {"ten unknowns", "chandrasekhar", .size = 67, .least_solved = 1},
    {"fits", "dose-response", .size = 131, .least_solved = 1},
    {"fits with NaN inputs", "dose-response", .size = 259, .twist = "nan", .least_solved = 0.799},
    {0},
};

const sb_family sb_nonlinear_family = {
    .name = "nonlinear",
    .summary = "batches of small systems of equations, and of least-squares fits",
    .constructor = "nonlinear",
    .trials = trials,
    .open = open_problem,
    .close = close_problem,
    .bytes = workload_bytes,
    .build = build_workload,
    .verify = sb_nonlinear_verify,
    .vary = vary_workload,
    .print = sb_nonlinear_print,
};
