/* The program of an ensemble: the model, a stepper's table, and the kernels that read them. */
#include "kit/host.h"
#include "kit/split.h"
#include "solvers/ode/driver.h"

#include <solvebench/ode.h>

#include <math.h>

enum {
    WIDEST = 64, /* The kernel's set of lanes is one word. */
    /* A model, and a stepper, that leave a CPU's pipelines room for more vectors. */
    SMALL_STATES = 4,
    SMALL_WEIGHT = 100,
    FEW_STAGES = 7,
    /* Beyond these, the loops over the states are kept, and their arrays live in memory. */
    MOST_UNROLLED = 16,
    MOST_UNROLLED_IMPLICIT = 10,
    /* Beyond this weight of all its stages, an attempt keeps its loop over them. */
    MOST_UNROLLED_WEIGHT = 4200,
    /* PoCL keeps a whole group's private arrays on one stack. */
    GROUP_PRIVATE_BYTES = 1 << 20
};

/* Below this rtol, the order of Vern9 makes up for its stages. */
static const double HIGH_ORDER_RTOL = 3e-7;
/* The least factor from one step to the next. */
static const double LEAST_FACTOR = 0.2;

/* The graphs of the states that move. They are the first, up to the last that has a slope. */
typedef struct model {
    uint32_t moving, held;
    sb_graph rhs, jacobian;
} model;

static bool is_implicit(const sb_ode_stepper *stepper)
{
    return stepper->gamma > 0;
}

unsigned sb_ode_evaluations(const sb_ode_stepper *stepper)
{
    unsigned count = is_implicit(stepper);
    for (unsigned i = 1; i < stepper->stages; i++)
        count += stepper->times[i] != 0;
    return count;
}

/* A fixed step is given for a certain order, so there the tolerance decides nothing. */
static unsigned default_stepper(const sb_case *spec)
{
    const bool fixed = sb_case_setting(spec, "fixed_step", 0) > 0;
    if (sb_case_setting(spec, "stiff", 0) != 0)
        return fixed ? SB_ODE_RODAS3 : SB_ODE_RODAS5P;
    if (fixed)
        return SB_ODE_DOPRI5;
    return sb_case_setting(spec, "rtol", 0) < HIGH_ORDER_RTOL ? SB_ODE_VERN9 : SB_ODE_TSIT5;
}

static const sb_ode_stepper *choose_stepper(sb_job *job)
{
    const char *name = sb_case_option(job->spec, "stepper");
    const sb_ode_stepper *fallback = &sb_ode_steppers[default_stepper(job->spec)];
    if (!name || strcmp(name, "auto") == 0)
        return fallback;
    g_autoptr(GString) names = g_string_new("auto");
    for (const sb_ode_stepper *each = sb_ode_steppers; each < sb_ode_steppers + SB_ODE_STEPPERS;
         each++) {
        g_string_append_printf(names, ", %s", each->name);
        if (strcmp(each->name, name) != 0)
            continue;
        if (is_implicit(fallback) && !is_implicit(each))
            sb_job_fail(job, SB_ERR_UNSUPPORTED, "%s is explicit, and the model is stiff", name);
        return each;
    }
    sb_job_fail(job, SB_ERR_INPUT, "-P stepper=%s: expected one of %s", name, names->str);
    return fallback;
}

/* `entries` has room for the whole Jacobian's outputs, and gets those that are kept. */
static model moving_part(const sb_ode_split *split, uint32_t *entries)
{
    const uint32_t all = split->rhs.output_count;
    uint32_t n = all;
    while (n > 1 && split->rhs.outputs[n - 1] == SB_ZERO_NODE)
        n--;
    model part = {n, all - n, split->rhs, split->jacobian};
    part.rhs.output_count = n;
    if (split->jacobian.output_count == 0)
        return part;
    for (size_t i = 0; i < n; i++)
        memcpy(entries + i * (1 + n), split->jacobian.outputs + i * (1 + all),
               (1 + n) * sizeof *entries);
    part.jacobian.outputs = entries;
    part.jacobian.output_count = n * (1 + n);
    return part;
}

/* Few states and short rows give one vector too little to do while it waits for each result. */
static unsigned vectors_needed(const model *part, const sb_ode_stepper *stepper)
{
    const size_t weight = sb_graph_weight(&part->rhs);
    const bool small = part->moving <= SMALL_STATES && weight <= SMALL_WEIGHT;
    if (is_implicit(stepper))
        return small ? 2 : 1;
    if (small && stepper->stages <= FEW_STAGES)
        return 3;
    return part->moving <= 2 * SMALL_STATES && weight <= (size_t)2 * SMALL_WEIGHT ? 2 : 1;
}

static unsigned choose_vectors(sb_job *job, const model *part, const sb_ode_stepper *stepper)
{
    unsigned vectors = job->lanes_given ? 1 : vectors_needed(part, stepper);
    sb_error err;
    if (sb_host_count_option(job->spec, "vectors", MIN(8, WIDEST / job->lanes), &vectors, &err))
        sb_job_fail(job, SB_ERR_INPUT, "%s", err.message);
    return job->traits->kind == SB_KIND_CPU ? vectors : 1;
}

/* 0 leaves it to the device, which times a few sizes. */
static unsigned choose_group(const sb_job *job, const model *part, const sb_ode_stepper *stepper)
{
    const size_t reals = (stepper->stages + 6) * (size_t)part->rhs.input_count +
                         part->jacobian.output_count + part->rhs.node_count / 4;
    unsigned group = job->traits->group;
    while (group > 1 && group * reals * sizeof(double) > GROUP_PRIVATE_BYTES)
        group /= 2;
    return job->traits->host_processor ? group : 0;
}

static bool is_autonomous(const sb_graph *jacobian, uint32_t n)
{
    for (uint32_t i = 0; i < jacobian->output_count; i += n + 1)
        if (jacobian->outputs[i] != SB_ZERO_NODE)
            return false;
    return true;
}

/* Where the LU factors may be non-zero under any pivoting (George and Ng, 1985): the rows that
 * could give a pivot each take on the entries of all the others. Returns their number. */
static size_t define_fill(sb_job *job, const sb_graph *jacobian, size_t n)
{
    g_autofree bool *filled = g_new0(bool, n *n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            filled[i * n + j] = i == j || jacobian->outputs[i * (n + 1) + 1 + j] != SB_ZERO_NODE;
    for (size_t k = 0; k < n; k++) {
        for (size_t j = k + 1; j < n; j++) {
            bool any = false;
            for (size_t i = k; i < n; i++)
                any |= filled[i * n + k] && filled[i * n + j];
            for (size_t i = k; i < n; i++)
                filled[i * n + j] |= any && filled[i * n + k];
        }
    }
    g_string_append(job->source, "CONSTANT u8 filled[] = {");
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            g_string_append_printf(job->source, "%s%d,", j == 0 ? "\n    " : "", filled[i * n + j]);
    g_string_append(job->source, "\n};\n");
    size_t count = 0;
    for (size_t at = 0; at < n * n; at++)
        count += filled[at];
    return count;
}

static void define_codes(sb_job *job)
{
    sb_job_define(job, "STATUS_OK", SB_ODE_OK);
    sb_job_define(job, "STATUS_MAX_STEPS", SB_ODE_MAX_STEPS);
    sb_job_define(job, "STATUS_STEP_UNDERFLOW", SB_ODE_STEP_UNDERFLOW);
    sb_job_define(job, "STATUS_NOT_FINITE", SB_ODE_NOT_FINITE);
    sb_job_define(job, "ACTION_OBSERVE", SB_ODE_OBSERVE);
    sb_job_define(job, "ACTION_END", SB_ODE_END);
    sb_job_define(job, "BUCKETS", SB_ODE_BUCKETS);
}

/* Returns how many of its values are not 0. */
static unsigned define_table(sb_job *job, const char *name, const double *rows, unsigned row_count,
                             unsigned columns)
{
    unsigned used = 0;
    g_string_append_printf(job->source, "CONSTANT scalar %s[] = {", name);
    for (unsigned i = 0; i < row_count; i++) {
        g_string_append(job->source, "\n   ");
        for (unsigned j = 0; j < columns; j++) {
            const double value = rows[i * SB_ODE_MOST_STAGES + j];
            used += value != 0;
            g_string_append(job->source, " LIT(");
            sb_codegen_literal(job->source, value, job->spec->precision);
            g_string_append(job->source, "),");
        }
    }
    g_string_append(job->source, "\n};\n");
    return used;
}

/* These two return the floating-point operations of an attempt, beside those of its graphs. */
static double define_explicit(sb_job *job, const sb_ode_stepper *stepper, const model *part)
{
    const unsigned stages = stepper->stages;
    double weights[(SB_ODE_MOST_STAGES + 1) * SB_ODE_MOST_STAGES] = {0};
    for (unsigned i = 1; i <= stages; i++) {
        const double *row = i < stages ? stepper->a[i] : stepper->error;
        for (unsigned j = 0; j < stages; j++)
            weights[i * SB_ODE_MOST_STAGES + j] = j == 0 ? row[0] : row[j] / row[0];
    }
    return 2.0 * part->moving * define_table(job, "stage_weights", weights, stages + 1, stages);
}

static double define_implicit(sb_job *job, const sb_ode_stepper *stepper, const model *part)
{
    const unsigned stages = stepper->stages;
    sb_job_define(job, "AUTONOMOUS", is_autonomous(&part->jacobian, part->moving));
    sb_job_define_scalar(job, "INVERSE_GAMMA", 1 / stepper->gamma);
    sb_job_graph(job, "jacobian", &part->jacobian);
    const double n = part->moving, filled = (double)define_fill(job, &part->jacobian, part->moving);
    unsigned terms = define_table(job, "stage_weights", (const void *)stepper->a, stages, stages);
    terms += define_table(job, "stage_memory", (const void *)stepper->c, stages, stages);
    define_table(job, "stage_by_time", stepper->by_time, 1, stages);
    return 2 * n * terms + 2 * filled * stages + (filled - n) * (filled - n) / (2 * n);
}

static void define_control(sb_job *job, const sb_ode_stepper *stepper)
{
    const sb_ode_control *control = &stepper->control;
    const double safety = control->safety;
    sb_job_define(job, "FIXED_STEP", sb_case_setting(job->spec, "fixed_step", 0) > 0);
    sb_job_define(job, "ERROR_ORDER", stepper->order);
    sb_job_define_scalar(job, "LOG2_SAFETY", log2(safety));
    sb_job_define(job, "ROUGH_NORM", control->rough_norm);
    sb_job_define_scalar(job, "TREND", control->trend);
    sb_job_define_scalar(job, "LARGEST_ERROR", pow(safety / LEAST_FACTOR, 2 * stepper->order));
    sb_job_define_scalar(job, "SMALLEST_ERROR",
                         pow(safety / control->most_growth, 2 * stepper->order));
}

static double operations(const sb_graph *graph)
{
    g_autofree bool *needed = sb_graph_needed(graph);
    double count = 0;
    for (uint32_t i = 0; i < graph->node_count; i++)
        count +=
            needed[i] && sb_op_arity(graph->nodes[i].op) > 0 && graph->nodes[i].op != SB_OP_NEG;
    return count;
}

static void define_shape(sb_job *job, const model *part, const sb_ode_stepper *stepper,
                         unsigned vectors)
{
    const bool implicit = is_implicit(stepper);
    const size_t n = part->moving,
                 stage_weight = sb_graph_weight(&part->rhs) + (implicit ? n * n : 0);
    const bool unrolled = n <= (implicit ? MOST_UNROLLED_IMPLICIT : MOST_UNROLLED);
    sb_job_define(job, "STATES", part->moving);
    sb_job_define(job, "HELD", part->held);
    sb_job_define(job, "IMPLICIT", implicit);
    sb_job_define(job, "STAGES", stepper->stages);
    sb_job_define(job, "VECTORS", vectors);
    sb_job_define(job, "UNROLLED", unrolled);
    sb_job_define(job, "UNROLLED_STAGES",
                  unrolled && stepper->stages * stage_weight <= MOST_UNROLLED_WEIGHT);
}

void sb_ode_write_program(sb_job *job)
{
    sb_ode_job *s = job->state;
    const sb_ode_stepper *stepper = s->stepper = choose_stepper(job);
    const bool implicit = is_implicit(stepper);
    g_autoptr(sb_ode_split) split = sb_ode_split_new(
        sb_case_graph(job->spec, "rhs"), implicit ? sb_case_graph(job->spec, "jacobian") : NULL);
    g_autofree uint32_t *entries = g_new(uint32_t, split->jacobian.output_count + 1);
    const model part = moving_part(split, entries);
    const unsigned vectors = choose_vectors(job, &part, stepper);
    /* Left to fuse what it likes, a compiler rounds each copy of an implicit stepper in its own
     * way. */
    job->strict = implicit && vectors > 1;
    s->width = vectors * job->lanes;
    s->group = choose_group(job, &part, stepper);

    define_codes(job);
    define_shape(job, &part, stepper, vectors);
    define_control(job, stepper);
    sb_job_define(job, "PARAMETERS", split->constants.input_count);
    sb_job_define(job, "CONSTANTS", split->constants.output_count);
    sb_job_graph(job, "constants", &split->constants);
    sb_job_graph(job, "rhs", &part.rhs);
    define_table(job, "stage_times", stepper->times, 1, stepper->stages);
    s->attempt_flops =
        (implicit ? define_implicit(job, stepper, &part) : define_explicit(job, stepper, &part)) +
        sb_ode_evaluations(stepper) * operations(&part.rhs) + operations(&part.jacobian);
    sb_job_include(job, "ode/integrate.h");
    sb_job_include(job, "ode/sort.h");
}
