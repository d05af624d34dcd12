#include "families/ode/graphs.h"

#include "model/derive.h"
#include "model/ranges.h"

#include <math.h>

/* In units of atol: how near to 0 the Jacobian lets a state under a root come. */
static const double NEAREST_TO_ZERO = 1e-3;

static unsigned own_traits(const sb_node *node, const uint8_t *traits)
{
    switch ((int)node->op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
    case SB_OP_MUL:
    case SB_OP_GATE:
    case SB_OP_NEG:
    case SB_OP_SQR:
    case SB_OP_WHERE:
        return 0;
    case SB_OP_DIV:
        return traits[node->b] & SB_ODE_MOVES ? SB_ODE_SHARP : 0;
    case SB_OP_POWN:
        return node->value < 0 || node->value > 4 ? SB_ODE_SHARP : 0;
    case SB_OP_LT:
    case SB_OP_LE:
    case SB_OP_EQ:
    case SB_OP_MIN:
    case SB_OP_MAX:
    case SB_OP_ABS:
    case SB_OP_ATAN2:
    case SB_OP_FLOOR:
        return SB_ODE_SHARP | SB_ODE_BRANCHES;
    default:
        return SB_ODE_SHARP;
    }
}

static double degree_of(const sb_node *node, const double *degrees, uint32_t states)
{
    const unsigned arity = sb_op_arity(node->op);
    if (arity == 0)
        return node->op == SB_OP_INPUT && node->a <= states;
    if (node->op == SB_OP_WHERE)
        return MAX(degrees[node->b], degrees[node->c]);
    return sb_ranges_degree(node, degrees[node->a], degrees[arity > 1 ? node->b : node->a]);
}

uint8_t *sb_ode_traits(const sb_graph *graph, uint32_t states)
{
    g_autofree double *degrees = g_new(double, (size_t)graph->node_count + 1);
    uint8_t *traits = g_new0(uint8_t, (size_t)graph->node_count + 1);
    for (uint32_t id = 0; id < graph->node_count; id++) {
        const sb_node *node = &graph->nodes[id];
        unsigned flags = 0;
        for (unsigned k = 0; k < sb_op_arity(node->op); k++)
            flags |= traits[sb_node_operand(node, k)];
        if (flags & SB_ODE_MOVES)
            flags |= own_traits(node, traits);
        if (node->op == SB_OP_INPUT && node->a <= states)
            flags = node->a == 0 ? SB_ODE_READS_TIME : SB_ODE_READS_STATE;
        degrees[id] = degree_of(node, degrees, states);
        if (degrees[id] > SB_RANGES_LOW_DEGREE)
            flags |= SB_ODE_SHARP;
        traits[id] = (uint8_t)flags;
    }
    return traits;
}

unsigned sb_ode_graph_traits(const sb_graph *graph, uint32_t states)
{
    g_autofree uint8_t *traits = sb_ode_traits(graph, states);
    unsigned flags = 0;
    for (uint32_t id = 0; id < graph->node_count; id++)
        flags |= traits[id];
    return flags;
}

sb_status sb_ode_differentiate(sb_ode_model *model, sb_error *err)
{
    const uint32_t n = model->states;
    g_autofree uint8_t *traits = sb_ode_traits(model->rhs, n);
    g_autofree sb_node *nodes =
        g_memdup2(model->rhs->nodes, model->rhs->node_count * sizeof(sb_node));
    sb_graph cut = *model->rhs;
    cut.nodes = nodes;
    for (uint32_t id = 0; id < cut.node_count; id++) {
        if (nodes[id].op != SB_OP_FLOOR)
            continue;
        if (traits[id] & SB_ODE_READS_STATE)
            return sb_script_fail(model->script, "rhs", err,
                                  "floor, ceil, // and %% have no derivative: they work on the "
                                  "time and the parameters, and not on a state");
        nodes[id] = (sb_node){.op = SB_OP_INPUT, .a = cut.input_count++};
    }
    if (cut.input_count - model->rhs->input_count > SB_ODE_MOST_FLOORS)
        return sb_script_fail(model->script, "rhs", err,
                              "rhs may have at most %d distinct floors and remainders",
                              SB_ODE_MOST_FLOORS);
    model->floorless = sb_graph_fold(&cut);
    g_autoptr(sb_graph) jacobian = NULL;
    SB_TRY(sb_graph_jacobian(model->floorless, (sb_range){0, n}, (sb_range){0, 1 + n}, false,
                             &jacobian, err));
    model->jacobian = sb_graph_fold(jacobian);
    return SB_OK;
}

/* ---- The batch's graphs ---- */

typedef struct rewriter {
    const sb_ode_batch *batch;
    sb_builder *builder;
    uint32_t input_count;
    uint32_t *arguments; /* What stands for each input of the model's graphs. */
} rewriter;

static uint32_t held_state(const rewriter *self, uint32_t index)
{
    return sb_build_input(self->builder, 1 + self->batch->model->states + index);
}

static uint32_t directed(const rewriter *self, uint32_t node)
{
    return self->batch->model->direction > 0 ? node
                                             : sb_build_unary(self->builder, SB_OP_NEG, node);
}

/* A step that ends on a switch evaluates the slope there, and so does the next. Keeping the time
 * just inside the current stretch gives each the value of its own side, however it rounds. */
static uint32_t model_time(const rewriter *self)
{
    sb_builder *builder = self->builder;
    uint32_t time = sb_build_input(builder, 0);
    if (self->batch->model->switches != NULL) {
        time = sb_build_binary(builder, SB_OP_MAX, time, held_state(self, SB_ODE_EARLIEST));
        time = sb_build_binary(builder, SB_OP_MIN, time, held_state(self, SB_ODE_LATEST));
    }
    time = directed(self, time);
    if (!self->batch->model->shifted)
        return time;
    return sb_build_binary(builder, SB_OP_ADD, sb_build_input(builder, self->input_count - 1),
                           time);
}

static void bind_arguments(const rewriter *self)
{
    const sb_ode_model *model = self->batch->model;
    uint32_t *next = self->arguments;
    *next++ = model_time(self);
    for (uint32_t j = 0; j < model->states; j++)
        *next++ = sb_build_input(self->builder, 1 + j);
    for (uint32_t i = 0; i < model->parameters->count; i++)
        *next++ = sb_build_input(self->builder, 1 + model->states + self->batch->layout.held + i);
    for (uint32_t k = 0; k < model->floorless->input_count - model->rhs->input_count; k++)
        *next++ = held_state(self, SB_ODE_FIRST_FLOOR + k);
}

static sb_status finish(const rewriter *self, const uint32_t *outputs, uint32_t count,
                        sb_graph **graph, sb_error *err)
{
    g_autoptr(sb_graph) built = NULL;
    SB_TRY(sb_builder_finish(self->builder, self->input_count, outputs, count, &built, err));
    *graph = sb_graph_fold(built);
    return SB_OK;
}

static uint32_t *zero_outputs(size_t count)
{
    uint32_t *outputs = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        outputs[i] = SB_ZERO_NODE;
    return outputs;
}

static sb_status make_rhs(const rewriter *self, const sb_graph *from, sb_graph **rhs, sb_error *err)
{
    const sb_ode_layout *layout = &self->batch->layout;
    const uint32_t n = from->output_count;
    g_autofree uint32_t *slopes = zero_outputs(n + layout->held);
    sb_builder_import(self->builder, from, self->arguments, slopes);
    for (uint32_t j = 0; j < n; j++) {
        slopes[j] = directed(self, slopes[j]);
        if (layout->rates[j] > 0)
            slopes[j] = sb_build_binary(self->builder, SB_OP_ADD, slopes[j],
                                        sb_build_input(self->builder, 1 + layout->rates[j]));
    }
    return finish(self, slopes, n + layout->held, rhs, err);
}

/* 0 itself stays, so that a state at rest is not stirred. */
static uint32_t away_from_zero(sb_builder *builder, uint32_t y, double nearest)
{
    const uint32_t below =
        sb_build_binary(builder, SB_OP_MIN, y, sb_build_number(builder, -nearest));
    const uint32_t above =
        sb_build_binary(builder, SB_OP_MAX, y, sb_build_number(builder, nearest));
    const uint32_t negative = sb_build_binary(builder, SB_OP_LT, y, SB_ZERO_NODE);
    const uint32_t positive = sb_build_binary(builder, SB_OP_LT, SB_ZERO_NODE, y);
    return sb_build_where(builder, negative, below, sb_build_where(builder, positive, above, y));
}

/* The slope of a root is enormous near 0, and only holds there. An implicit step that believed it
 * would leave the state where it is, and estimate no error. */
static void keep_roots_off_zero(const rewriter *self)
{
    const sb_ode_model *model = self->batch->model;
    const sb_graph *graph = model->floorless;
    g_autofree bool *rooted = g_new0(bool, (size_t)graph->node_count + 1);
    for (uint32_t id = graph->node_count; id-- > 0;) {
        const sb_node *node = &graph->nodes[id];
        if (node->op == SB_OP_SQRT || node->op == SB_OP_POW)
            rooted[node->a] = true;
        for (unsigned k = 0; rooted[id] && k < sb_op_arity(node->op); k++)
            rooted[sb_node_operand(node, k)] = true;
        if (!rooted[id] || node->op != SB_OP_INPUT || node->a == 0 || node->a > model->states)
            continue;
        self->arguments[node->a] = away_from_zero(self->builder, self->arguments[node->a],
                                                  NEAREST_TO_ZERO * self->batch->atol);
    }
}

/* An implicit method stays consistent with any matrix, and its error control does the rest. */
static uint32_t finite_or_zero(sb_builder *builder, uint32_t entry)
{
    const uint32_t finite =
        sb_build_binary(builder, SB_OP_LT, sb_build_unary(builder, SB_OP_ABS, entry),
                        sb_build_number(builder, HUGE_VAL));
    return sb_build_where(builder, finite, entry, SB_ZERO_NODE);
}

/* Held states never change within a step, so their rows and columns are left at zero. */
static sb_status make_jacobian(const rewriter *self, sb_graph **jacobian, sb_error *err)
{
    const sb_graph *from = self->batch->model->jacobian;
    const uint32_t n = self->batch->model->states, all = n + self->batch->layout.held;
    g_autofree uint8_t *traits = sb_ode_traits(from, n);
    g_autofree uint32_t *own = zero_outputs(from->output_count);
    g_autofree uint32_t *entries = zero_outputs((size_t)all * (1 + all));
    keep_roots_off_zero(self);
    sb_builder_import(self->builder, from, self->arguments, own);
    for (uint32_t at = 0; at < from->output_count; at++) {
        if (own[at] == SB_ZERO_NODE)
            continue;
        const uint32_t row = at / (1 + n), column = at % (1 + n);
        uint32_t entry = column == 0 ? own[at] : directed(self, own[at]);
        if (traits[from->outputs[at]] & SB_ODE_SHARP)
            entry = finite_or_zero(self->builder, entry);
        entries[row * (1 + all) + column] = entry;
    }
    return finish(self, entries, all * (1 + all), jacobian, err);
}

sb_status sb_ode_make_graphs(sb_ode_batch *batch, sb_error *err)
{
    const sb_ode_model *model = batch->model;
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *arguments = g_new(uint32_t, model->floorless->input_count);
    const rewriter self = {
        batch, builder, model->rhs->input_count + batch->layout.held + model->shifted, arguments};
    bind_arguments(&self);
    SB_TRY(make_rhs(&self, model->floorless, &batch->rhs, err));
    SB_TRY(make_rhs(&self, model->rhs, &batch->exact_rhs, err));
    return make_jacobian(&self, &batch->jacobian, err);
}
