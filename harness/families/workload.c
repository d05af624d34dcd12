#include "families/workload.h"

sb_workload *sb_workload_new(sb_type precision, uint64_t size)
{
    sb_workload *workload = g_new0(sb_workload, 1);
    workload->precision = precision;
    workload->size = size;
    workload->graphs = g_ptr_array_new_with_free_func(g_free);
    workload->inputs = g_ptr_array_new_with_free_func(sb_shared_free);
    workload->outputs = g_ptr_array_new_with_free_func(g_free);
    workload->settings = sb_metrics_new();
    workload->needs = g_ptr_array_new_with_free_func(g_free);
    return workload;
}

void sb_workload_free(sb_workload *workload)
{
    if (workload == NULL)
        return;
    if (workload->free_state != NULL && workload->state != NULL)
        workload->free_state(workload->state);
    g_ptr_array_unref(workload->graphs);
    g_ptr_array_unref(workload->inputs);
    g_ptr_array_unref(workload->outputs);
    g_array_unref(workload->settings);
    g_ptr_array_unref(workload->needs);
    g_free(workload);
}

const sb_array *sb_workload_input(sb_workload *workload, const char *name, sb_type type,
                                  uint64_t rows, uint64_t cols, sb_error *err)
{
    sb_array shape = {.type = type, .name = name, .rows = rows, .cols = cols};
    sb_shared_array *shared = sb_shared_new(&shape, err);
    if (shared == NULL)
        return NULL;
    g_ptr_array_add(workload->inputs, shared);
    return &shared->array;
}

void sb_workload_output(sb_workload *workload, const char *name, sb_type type, uint64_t rows,
                        uint64_t cols)
{
    sb_array shape = {.type = type, .name = g_intern_string(name), .rows = rows, .cols = cols};
    g_ptr_array_add(workload->outputs, g_memdup2(&shape, sizeof shape));
}

void sb_workload_graph(sb_workload *workload, const char *name, const sb_graph *graph)
{
    /* One block holds the graph, its nodes and its outputs. */
    size_t node_bytes = graph->node_count * sizeof(sb_node);
    size_t output_bytes = graph->output_count * sizeof(uint32_t);
    sb_graph *copy = g_malloc(sizeof *copy + node_bytes + output_bytes);
    sb_node *nodes = (sb_node *)(copy + 1);
    uint32_t *outputs = (uint32_t *)(nodes + graph->node_count);
    if (node_bytes > 0)
        memcpy(nodes, graph->nodes, node_bytes);
    if (output_bytes > 0)
        memcpy(outputs, graph->outputs, output_bytes);
    *copy = *graph;
    copy->struct_size = sizeof *copy;
    copy->name = g_intern_string(name);
    copy->nodes = nodes;
    copy->outputs = outputs;
    g_ptr_array_add(workload->graphs, copy);
}

void sb_workload_setting(sb_workload *workload, const char *name, double value)
{
    sb_metrics_set(workload->settings, name, value);
}

void sb_workload_need(sb_workload *workload, const char *feature)
{
    g_ptr_array_add(workload->needs, g_strdup(feature));
}
