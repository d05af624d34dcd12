#include "families/nonlinear/point.h"

#include <math.h>

/* The bound on rounding doubts every constant, and so every tie such as eq(p.mode, 1). Inputs count
 * as exact, so the constants that are compared become inputs. */
static sb_evaluator *noise_evaluator(const sb_graph *residual, GArray *thresholds)
{
    sb_graph graph = *residual;
    g_autofree sb_node *nodes = g_memdup2(graph.nodes, graph.node_count * sizeof(sb_node));
    for (uint32_t id = 0; id < graph.node_count; id++)
        for (unsigned k = 0; sb_op_compares(nodes[id].op) && k < 2; k++) {
            sb_node *operand = &nodes[sb_node_operand(&nodes[id], k)];
            if (operand->op != SB_OP_CONST)
                continue;
            g_array_append_val(thresholds, operand->value);
            *operand = (sb_node){SB_OP_INPUT, .a = graph.input_count++};
        }
    graph.nodes = nodes;
    return sb_evaluator_new(&graph);
}

sb_equations *sb_equations_new(const sb_nonlinear *system)
{
    sb_equations *equations = g_new(sb_equations, 1);
    *equations = (sb_equations){.n = system->unknowns,
                                .m = system->residual->output_count,
                                .input_count = system->residual->input_count,
                                .residual = sb_evaluator_new(system->residual),
                                .jacobian = sb_evaluator_new(system->jacobian),
                                .thresholds = g_array_new(FALSE, FALSE, sizeof(double))};
    equations->noise = noise_evaluator(system->residual, equations->thresholds);
    return equations;
}

void sb_equations_free(sb_equations *equations)
{
    if (!equations)
        return;
    sb_evaluator_free(equations->residual);
    sb_evaluator_free(equations->jacobian);
    sb_evaluator_free(equations->noise);
    g_array_unref(equations->thresholds);
    g_free(equations);
}

sb_point sb_point_new(const sb_equations *equations)
{
    const size_t m = equations->m, inputs = equations->input_count + equations->thresholds->len;
    sb_point point = {.x = g_new0(double, inputs + m * (equations->n + 2))};
    for (guint i = 0; i < equations->thresholds->len; i++)
        point.x[equations->input_count + i] = g_array_index(equations->thresholds, double, i);
    point.noise = point.x + inputs;
    point.f = point.noise + m;
    point.jacobian = point.f + m;
    return point;
}

void sb_point_clear(sb_point *point)
{
    g_clear_pointer(&point->x, g_free);
}

void sb_point_evaluate(const sb_equations *equations, sb_point *point)
{
    sb_evaluate(equations->residual, point->x, point->f);
}

void sb_point_linearise(const sb_equations *equations, sb_point *point)
{
    sb_evaluate(equations->jacobian, point->x, point->f);
    for (size_t at = 0; at < equations->m * equations->n; at++)
        if (!isfinite(point->jacobian[at]))
            point->jacobian[at] = 0;
}

bool sb_point_examine(const sb_equations *equations, sb_point *point)
{
    const size_t n = equations->n;
    bool finite = true;
    sb_point_linearise(equations, point);
    sb_evaluate_bounded(equations->noise, 1, 1, point->x, 0x1p-53, point->f, point->noise);
    for (size_t k = 0; k < n; k++)
        finite = finite && isfinite(point->x[k]);
    for (size_t i = 0; i < equations->m; i++) {
        double noise = point->noise[i];
        for (size_t k = 0; k < n; k++)
            noise += 0x1p-52 * fabs(point->jacobian[i * n + k] * point->x[k]);
        point->noise[i] = isfinite(noise) ? noise : 0;
        finite = finite && isfinite(point->f[i]);
    }
    return finite;
}
