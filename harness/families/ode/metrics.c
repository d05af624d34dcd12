/* What an answer cost, and what each method saves against `nested`. */
#include "base/statistics.h"
#include "families/ode/ode.h"

#include <math.h>

/* Leaves out what depends on the parameters alone, which a task needs only once. */
static double varying_operations(const sb_graph *graph, uint32_t states)
{
    g_autofree bool *varies = g_new0(bool, (size_t)graph->node_count + 1);
    double count = 0;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const sb_node *node = &graph->nodes[i];
        for (unsigned k = 0; k < sb_op_arity(node->op); k++)
            varies[i] |= varies[sb_node_operand(node, k)];
        count += varies[i] && node->op != SB_OP_NEG;
        varies[i] |= node->op == SB_OP_INPUT && node->a <= states;
    }
    return count;
}

/* Of the stages and the error's norm. Choosing the next step counts as nothing. */
static double flops_per_attempt(const sb_ode_model *model)
{
    const double n = model->states, rhs = varying_operations(model->rhs, model->states);
    const bool adaptive = model->fixed_step == 0;
    if (!model->stiff)
        return 6 * rhs + (adaptive ? 63 : 46) * n;
    return 3 * rhs + varying_operations(model->jacobian, model->states) + 2 * n * n * n / 3 +
           8 * n * n + (adaptive ? 15 : 10) * n;
}

/* The methods of released plugins, which did not count their own operations. */
static bool is_variant(const char *method)
{
    static const char *const variants[] = {"nested", "flat", "sorted", "oracle", "queue", NULL};
    return g_strv_contains(variants, method);
}

sb_status sb_ode_add_metrics(const sb_ode_batch *batch, const sb_case *spec, sb_metrics *metrics,
                             sb_error *err)
{
    double bytes = 0, total = 0, most = 0;
    for (uint32_t i = 0; i < spec->input_count; i++)
        bytes += (double)sb_array_bytes(spec->inputs[i]);
    for (uint32_t i = 0; i < spec->output_count; i++)
        bytes += (double)sb_array_bytes(spec->outputs[i]);
    sb_metrics_set(metrics, "bytes", bytes);
    sb_metrics_set(metrics, "rtol", batch->rtol);
    sb_metrics_set(metrics, "atol", batch->atol);
    if (batch->size == 0)
        return SB_OK;

    g_autofree double *attempts = g_try_new(double, batch->size);
    if (attempts == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for %zu counts", batch->size);
    const sb_array *counts = sb_case_output(spec, "attempts");
    for (size_t task = 0; task < batch->size; task++) {
        total += attempts[task] = sb_array_get(counts, task);
        most = fmax(most, attempts[task]);
    }
    const sb_summary summary = sb_summarise(attempts, batch->size);
    sb_metrics_set(metrics, "attempts", total);
    sb_metrics_set(metrics, "attempts_min", summary.least);
    sb_metrics_set(metrics, "attempts_median", summary.median);
    sb_metrics_set(metrics, "attempts_max", most);
    if (is_variant(spec->method) && isnan(sb_metrics_get(metrics, "flops")))
        sb_metrics_set(metrics, "flops", total * flops_per_attempt(batch->model));
    return SB_OK;
}

static void set_if_known(sb_metrics *metrics, const char *name, double value)
{
    if (isfinite(value))
        sb_metrics_set(metrics, name, value);
}

/* Whether it is `nested` on the same backend, with no option that the rival lacks. */
static bool is_baseline(const sb_rival *nested, const sb_rival *rival)
{
    if (nested->outcome != SB_PASS || strcmp(nested->method, "nested") != 0 ||
        strcmp(nested->backend, rival->backend) != 0)
        return false;
    g_auto(GStrv) needed = g_strsplit(nested->options, ";", -1);
    g_auto(GStrv) given = g_strsplit(rival->options, ";", -1);
    for (char **pair = needed; *pair != NULL; pair++)
        if (!g_strv_contains((const char *const *)given, *pair))
            return false;
    return true;
}

void sb_ode_relate(const sb_rival *rivals, size_t count)
{
    for (const sb_rival *rival = rivals; rival < rivals + count; rival++) {
        if (rival->outcome != SB_PASS)
            continue;
        set_if_known(rival->metrics, "reused_fit_time_s",
                     rival->time_s - sb_metrics_get(rival->metrics, "pilot_s"));
        for (const sb_rival *nested = rivals; nested < rivals + count; nested++) {
            if (!is_baseline(nested, rival) || strcmp(rival->method, "nested") == 0)
                continue;
            set_if_known(rival->metrics, "measured_saving", 1 - rival->time_s / nested->time_s);
            set_if_known(rival->metrics, "predicted_saving",
                         1 - sb_metrics_get(nested->metrics, "lane_utilisation") /
                                 sb_metrics_get(rival->metrics, "lane_utilisation"));
        }
    }
}
