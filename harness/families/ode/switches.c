#include "families/ode/switches.h"

#include "families/ode/graphs.h"
#include "model/derive.h"
#include "model/eval.h"
#include "model/ranges.h"

#include <float.h>
#include <math.h>

enum {
    /* Halvings that find nothing. Past them only a change between two samples counts, and the
     * verifier, which does not rely on this search, answers for the rest. */
    SPARE_SPLITS = 4096,
    SPLITS_FOR_EACH_FOUND = 256,
    FIRST_SECANTS = 3, /* They are enough for a straight line. */
    MARGIN_DOUBLINGS = 8,
    ALWAYS_ALLOWED = 100000 /* With a lower max_steps, it is for the task to fail. */
};
/* Not a half, at which periodic functions like to be 0. */
static const double GOLDEN_SPLIT = 0.3819660112501051;

/* A function g of time whose sign, or whole part, selects a branch. */
typedef struct trigger {
    sb_graph *with_slope;
    sb_evaluator *value;
    sb_ranges *ranges;
    sb_op op;
    bool nested; /* It jumps or bends at earlier triggers' switches. */
} trigger;

struct sb_ode_switches {
    const sb_ode_model *model;
    GArray *triggers;
    sb_evaluator *floors;
    bool *reads; /* For each input of the right-hand side. */

    /* The last course. */
    double *in;
    sb_span *spans;
    double t0, length, epsilon;
    GArray *found;
    bool known;
    int64_t splits_left;
};

/* ---- The triggers of a model ---- */

static bool is_trigger(const sb_node *node, unsigned traits)
{
    const sb_op op = node->op;
    return (traits & SB_ODE_MOVES) == SB_ODE_READS_TIME &&
           (sb_op_compares(op) || op == SB_OP_MIN || op == SB_OP_MAX || op == SB_OP_ABS ||
            op == SB_OP_ATAN2 || op == SB_OP_FLOOR);
}

static void note_inputs(const sb_ode_switches *self, const sb_graph *graph)
{
    for (uint32_t id = 0; id < graph->node_count; id++)
        if (graph->nodes[id].op == SB_OP_INPUT)
            self->reads[graph->nodes[id].a] = true;
}

static sb_status add_trigger(sb_ode_switches *self, sb_builder *builder, uint32_t id, sb_error *err)
{
    const sb_node node = sb_builder_node(builder, id);
    const bool binary = sb_op_arity(node.op) == 2 && node.op != SB_OP_ATAN2;
    const uint32_t g = binary ? sb_build_binary(builder, SB_OP_SUB, node.a, node.b) : node.a;
    g_autoptr(sb_graph) value = NULL;
    trigger made = {.op = node.op};
    SB_TRY(sb_builder_finish(builder, self->model->rhs->input_count, &g, 1, &value, err));
    SB_TRY(
        sb_graph_jacobian(value, (sb_range){0, 1}, (sb_range){0, 1}, true, &made.with_slope, err));
    made.value = sb_evaluator_new(value);
    made.ranges = sb_ranges_new(made.with_slope);
    made.nested = sb_ode_graph_traits(value, 0) & SB_ODE_BRANCHES;
    note_inputs(self, value);
    g_array_append_val(self->triggers, made);
    return SB_OK;
}

static sb_status find_triggers(sb_ode_switches *self, sb_error *err)
{
    const sb_graph *rhs = self->model->rhs;
    g_autofree uint8_t *traits = sb_ode_traits(rhs, self->model->states);
    /* Importing a graph whose outputs are all its nodes says where each one went. */
    g_autofree uint32_t *nodes = g_new(uint32_t, (size_t)rhs->node_count + 1);
    g_autofree uint32_t *copies = g_new(uint32_t, (size_t)rhs->node_count + 1);
    for (uint32_t id = 0; id < rhs->node_count; id++)
        nodes[id] = id;
    sb_graph opened = *rhs;
    opened.outputs = nodes;
    opened.output_count = rhs->node_count;
    g_autoptr(sb_builder) builder = sb_builder_new();
    sb_builder_import(builder, &opened, NULL, copies);

    uint32_t floors[SB_ODE_MOST_FLOORS], floor_count = 0;
    for (uint32_t id = 0; id < rhs->node_count; id++) {
        if (is_trigger(&rhs->nodes[id], traits[id]))
            SB_TRY(add_trigger(self, builder, copies[id], err));
        if (rhs->nodes[id].op == SB_OP_FLOOR)
            floors[floor_count++] = copies[id];
    }
    g_autoptr(sb_graph) graph = NULL;
    SB_TRY(sb_builder_finish(builder, rhs->input_count, floors, floor_count, &graph, err));
    note_inputs(self, graph);
    self->floors = floor_count > 0 ? sb_evaluator_new(graph) : NULL;
    return SB_OK;
}

sb_status sb_ode_switches_new(const sb_ode_model *model, sb_ode_switches **switches, sb_error *err)
{
    const uint32_t inputs = model->rhs->input_count;
    sb_ode_switches *self = g_new0(sb_ode_switches, 1);
    self->model = model;
    self->triggers = g_array_new(FALSE, FALSE, sizeof(trigger));
    self->found = g_array_new(FALSE, FALSE, sizeof(sb_ode_switch));
    self->reads = g_new0(bool, inputs);
    self->in = g_new0(double, inputs);
    self->spans = g_new0(sb_span, inputs);
    const sb_status status = find_triggers(self, err);
    if (status != SB_OK || (self->triggers->len == 0 && self->floors == NULL))
        g_clear_pointer(&self, sb_ode_switches_free);
    *switches = self;
    return status;
}

void sb_ode_switches_free(sb_ode_switches *switches)
{
    if (switches == NULL)
        return;
    for (guint i = 0; i < switches->triggers->len; i++) {
        const trigger *each = &g_array_index(switches->triggers, trigger, i);
        sb_ranges_free(each->ranges);
        sb_evaluator_free(each->value);
        sb_graph_free(each->with_slope);
    }
    g_array_unref(switches->triggers);
    g_array_unref(switches->found);
    sb_evaluator_free(switches->floors);
    g_free(switches->reads);
    g_free(switches->in);
    g_free(switches->spans);
    g_free(switches);
}

bool sb_ode_switches_read(const sb_ode_switches *switches, uint32_t parameter)
{
    return switches != NULL && switches->reads[1 + switches->model->states + parameter];
}

/* ---- The switches of one trigger ---- */

typedef struct sample {
    double at, g; /* `at` is time elapsed. */
} sample;

static double model_time(const sb_ode_switches *self, double elapsed)
{
    return self->t0 + self->model->direction * elapsed;
}

/* The size of the numbers whose rounding blurs a time. */
static double time_scale(const sb_ode_switches *self, double elapsed)
{
    return MAX(MAX(fabs(model_time(self, elapsed)), elapsed), self->epsilon * self->length);
}

static sample sample_at(const sb_ode_switches *self, const trigger *of, double elapsed)
{
    sample taken = {elapsed, 0};
    self->in[0] = model_time(self, elapsed);
    sb_evaluate(of->value, self->in, &taken.g);
    return taken;
}

/* Whether rounding could move g across a level. */
static bool is_blurred(const sb_ode_switches *self, const trigger *of, double elapsed, double level,
                       double epsilon)
{
    double g = 0, bound = 0;
    self->in[0] = model_time(self, elapsed);
    sb_evaluate_bounded(of->value, 1, 1, self->in, epsilon, &g, &bound);
    return fabs(g - level) < bound;
}

static double branch_of(const trigger *of, double g)
{
    if (isnan(g))
        return HUGE_VAL;
    if (of->op == SB_OP_FLOOR)
        return floor(g);
    if (of->op == SB_OP_EQ)
        return (g > 0) - (g < 0);
    return (of->op == SB_OP_LE ? g <= 0 : g < 0) ? -1 : 1;
}

static double most_switches(const sb_ode_switches *self)
{
    return CLAMP(self->model->max_steps, ALWAYS_ALLOWED, SB_ODE_MOST_ENTRIES);
}

static bool is_full(const sb_ode_switches *self)
{
    /* Several triggers may find the same switch. */
    return self->found->len > 2 * most_switches(self);
}

static void add_switch(sb_ode_switches *self, const trigger *of, double time, double level)
{
    double margin = 4 * self->epsilon * time_scale(self, time);
    for (int k = 0; k < MARGIN_DOUBLINGS; k++) {
        if (!is_blurred(self, of, time - margin, level, self->epsilon) &&
            !is_blurred(self, of, time + margin, level, self->epsilon))
            break;
        margin *= 2;
    }
    const sb_ode_switch found = {time, time - margin, time + margin};
    g_array_append_val(self->found, found);
    self->splits_left += SPLITS_FOR_EACH_FOUND;
}

/* Narrows every change of branch between two samples, by secants and halvings in turn. */
static void locate(sb_ode_switches *self, const trigger *of, sample a, sample b, int depth)
{
    if (branch_of(of, a.g) == branch_of(of, b.g) || is_full(self))
        return;
    const double level = of->op == SB_OP_FLOOR ? floor(MAX(a.g, b.g)) : 0;
    const double grain = DBL_EPSILON * time_scale(self, b.at);
    if (b.at - a.at <= 3 * grain) {
        add_switch(self, of, fabs(a.g - level) < fabs(b.g - level) ? a.at : b.at, level);
        return;
    }
    const double secant = (level - a.g) / (b.g - a.g);
    const bool halve = isnan(secant) || (depth > FIRST_SECANTS && depth % 2 == 0);
    const double split = a.at + (b.at - a.at) * (halve ? 0.5 : secant);
    const sample middle = sample_at(self, of, CLAMP(split, a.at + grain, b.at - grain));
    locate(self, of, a, middle, depth + 1);
    locate(self, of, middle, b, depth + 1);
}

/* Whether g can do nothing between two samples that they do not show. */
static bool is_plain(const sb_ode_switches *self, const trigger *of, sample a, sample b)
{
    sb_span out[2];
    self->spans[0] = sb_span_along(model_time(self, a.at), model_time(self, b.at), 0);
    sb_ranges_evaluate(of->ranges, self->spans, out);
    const bool monotone = isfinite(out[0].hi - out[0].lo) && (out[1].lo >= 0 || out[1].hi <= 0);
    return monotone || branch_of(of, out[0].lo) == branch_of(of, out[0].hi);
}

static bool is_noise(const sb_ode_switches *self, const trigger *of, sample at)
{
    return of->op != SB_OP_FLOOR && is_blurred(self, of, at.at, 0, DBL_EPSILON);
}

static void scan(sb_ode_switches *self, const trigger *of, sample a, sample b)
{
    if (is_full(self))
        return;
    if (b.at - a.at <= 8 * DBL_EPSILON * time_scale(self, b.at) || is_plain(self, of, a, b) ||
        self->splits_left-- <= 0) {
        locate(self, of, a, b, 1);
        return;
    }
    const sample middle = sample_at(self, of, a.at + GOLDEN_SPLIT * (b.at - a.at));
    if (is_noise(self, of, middle) && is_noise(self, of, a) && is_noise(self, of, b))
        return;
    scan(self, of, a, middle);
    scan(self, of, middle, b);
}

/* ---- The switches of a task ---- */

static int earliest_first(const void *a, const void *b)
{
    const double x = ((const sb_ode_switch *)a)->time, y = ((const sb_ode_switch *)b)->time;
    return (x > y) - (x < y);
}

/* Switches that only rounding tells apart become one. */
static void sort_and_merge(const sb_ode_switches *self)
{
    g_array_sort(self->found, earliest_first);
    sb_ode_switch *all = (void *)self->found->data;
    guint count = 0;
    for (guint i = 0; i < self->found->len; i++) {
        sb_ode_switch *last = count > 0 ? &all[count - 1] : NULL;
        if (last != NULL &&
            all[i].time - last->time <= 8 * DBL_EPSILON * time_scale(self, all[i].time)) {
            last->before = MIN(last->before, all[i].before);
            last->after = MAX(last->after, all[i].after);
        } else {
            all[count++] = all[i];
        }
    }
    g_array_set_size(self->found, count);
}

static void scan_trigger(sb_ode_switches *self, const trigger *of)
{
    if (of->nested)
        sort_and_merge(self);
    const guint earlier = of->nested ? self->found->len : 0;
    self->splits_left = SPARE_SPLITS;
    double from = 0;
    for (guint i = 0; i <= earlier; i++) {
        const sb_ode_switch end = {self->length, self->length, self->length};
        const sb_ode_switch next = i < earlier ? g_array_index(self->found, sb_ode_switch, i) : end;
        if (from < next.before)
            scan(self, of, sample_at(self, of, from), sample_at(self, of, next.before));
        from = MAX(from, next.after);
    }
}

/* False if the course is the last one, as far as the triggers can tell. */
static bool take_course(sb_ode_switches *self, const sb_ode_course *course)
{
    bool changed = !self->known || self->t0 != course->t0 || self->length != course->length ||
                   self->epsilon != course->epsilon;
    self->t0 = course->t0;
    self->length = course->length;
    self->epsilon = course->epsilon;
    for (uint32_t i = 0, at = 1 + self->model->states; at < self->model->rhs->input_count;
         i++, at++) {
        changed |= self->reads[at] && self->in[at] != course->p[i];
        self->in[at] = course->p[i];
        self->spans[at] = sb_span_along(course->p[i], course->p[i], 0);
    }
    return changed;
}

const GArray *sb_ode_switches_find(sb_ode_switches *switches, const sb_ode_course *course)
{
    if (!take_course(switches, course))
        return switches->found;
    g_array_set_size(switches->found, 0);
    for (guint i = 0; i < switches->triggers->len && !is_full(switches); i++)
        scan_trigger(switches, &g_array_index(switches->triggers, trigger, i));
    switches->known = !is_full(switches);
    sort_and_merge(switches);
    switches->known &= switches->found->len <= most_switches(switches);
    return switches->known ? switches->found : NULL;
}

void sb_ode_switches_floors(sb_ode_switches *switches, double elapsed, double *floors)
{
    switches->in[0] = model_time(switches, elapsed);
    if (switches->floors != NULL)
        sb_evaluate(switches->floors, switches->in, floors);
}
