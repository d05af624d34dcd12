#include "run/wire.h"

/* Nodes go as 64-bit words, which keeps them aligned inside the message. */
G_STATIC_ASSERT(sizeof(sb_node) % sizeof(guint64) == 0);
enum { NODE_WORDS = sizeof(sb_node) / sizeof(guint64) };

static GVariant *pack_graphs(const sb_case *spec)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(suatau)"));
    for (uint32_t i = 0; i < spec->graph_count; i++) {
        const sb_graph *graph = spec->graphs[i];
        g_variant_builder_add(&list, "(su@at@au)", graph->name, graph->input_count,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, graph->nodes,
                                                        (size_t)graph->node_count * NODE_WORDS, 8),
                              g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, graph->outputs,
                                                        graph->output_count, 4));
    }
    return g_variant_builder_end(&list);
}

static GVariant *pack_arrays(const sb_array *const *arrays, uint32_t count, sb_fds *fds)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(suttu)"));
    for (uint32_t i = 0; i < count; i++) {
        g_assert(fds->count < SB_MAX_FDS);
        g_variant_builder_add(&list, "(suttu)", arrays[i]->name, arrays[i]->type, arrays[i]->rows,
                              arrays[i]->cols, (guint32)fds->count);
        fds->fds[fds->count++] = ((const sb_shared_array *)arrays[i])->fd;
    }
    return g_variant_builder_end(&list);
}

GVariant *sb_wire_pack(const sb_case *spec, sb_fds *fds)
{
    GVariantBuilder settings = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(sd)"));
    for (uint32_t i = 0; i < spec->setting_count; i++)
        g_variant_builder_add(&settings, "(sd)", spec->settings[i].name, spec->settings[i].value);
    GVariantBuilder options = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(say)"));
    for (uint32_t i = 0; i < spec->option_count; i++)
        g_variant_builder_add(&options, "(s^ay)", spec->options[i].key, spec->options[i].value);
    fds->count = 0;
    GVariant *inputs = pack_arrays(spec->inputs, spec->input_count, fds);
    GVariant *outputs = pack_arrays(spec->outputs, spec->output_count, fds);
    return g_variant_new("(ssut@*@*@*a(sd)a(say))", spec->family, spec->method, spec->precision,
                         spec->size, pack_graphs(spec), inputs, outputs, &settings, &options);
}

static void unpack_graphs(GVariantIter *list, GPtrArray *graphs)
{
    sb_graph graph = {.struct_size = sizeof graph};
    GVariant *nodes = NULL;
    GVariant *outputs = NULL;
    while (g_variant_iter_loop(list, "(&su@at@au)", &graph.name, &graph.input_count, &nodes,
                               &outputs)) {
        gsize count = 0;
        graph.nodes = g_variant_get_fixed_array(nodes, &count, 8);
        graph.node_count = (uint32_t)(count / NODE_WORDS);
        graph.outputs = g_variant_get_fixed_array(outputs, &count, 4);
        graph.output_count = (uint32_t)count;
        g_ptr_array_add(graphs, g_memdup2(&graph, sizeof graph));
    }
}

static bool unpack_arrays(GVariantIter *list, const sb_fds *fds, bool writable, GPtrArray *arrays,
                          sb_error *err)
{
    sb_array shape = {0};
    guint32 type = 0;
    guint32 slot = 0;
    while (g_variant_iter_next(list, "(&suttu)", &shape.name, &type, &shape.rows, &shape.cols,
                               &slot)) {
        shape.type = (sb_type)type;
        int fd = slot < fds->count ? fds->fds[slot] : -1;
        sb_shared_array *shared = sb_shared_map(&shape, fd, writable, err);
        if (shared == NULL)
            return false;
        g_ptr_array_add(arrays, shared);
    }
    return true;
}

sb_wired_case *sb_wire_unpack(GVariant *packed, const sb_fds *fds, sb_error *err)
{
    g_autoptr(sb_wired_case) wired = g_new0(sb_wired_case, 1);
    wired->packed = g_variant_ref(packed);
    wired->graphs = g_ptr_array_new_with_free_func(g_free);
    wired->inputs = g_ptr_array_new_with_free_func(sb_shared_free);
    wired->outputs = g_ptr_array_new_with_free_func(sb_shared_free);
    wired->settings = g_array_new(FALSE, FALSE, sizeof(sb_setting));
    wired->options = g_array_new(FALSE, FALSE, sizeof(sb_option));

    g_autoptr(GVariantIter) graphs = NULL;
    g_autoptr(GVariantIter) inputs = NULL;
    g_autoptr(GVariantIter) outputs = NULL;
    g_autoptr(GVariantIter) settings = NULL;
    g_autoptr(GVariantIter) options = NULL;
    guint32 precision = 0;
    g_variant_get(packed, "(&s&suta*a*a*a*a*)", &wired->spec.family, &wired->spec.method,
                  &precision, &wired->spec.size, &graphs, &inputs, &outputs, &settings, &options);
    wired->spec.precision = (sb_type)precision;
    unpack_graphs(graphs, wired->graphs);
    for (sb_setting item; g_variant_iter_next(settings, "(&sd)", &item.name, &item.value);)
        g_array_append_val(wired->settings, item);
    for (sb_option item; g_variant_iter_next(options, "(&s^&ay)", &item.key, &item.value);)
        g_array_append_val(wired->options, item);
    if (!unpack_arrays(inputs, fds, false, wired->inputs, err) ||
        !unpack_arrays(outputs, fds, true, wired->outputs, err))
        return NULL;
    sb_case_bind(&wired->spec, wired->graphs, wired->inputs, wired->outputs, wired->settings,
                 wired->options);
    return g_steal_pointer(&wired);
}

void sb_wired_case_free(sb_wired_case *wired)
{
    if (wired == NULL)
        return;
    g_ptr_array_unref(wired->graphs);
    g_ptr_array_unref(wired->inputs);
    g_ptr_array_unref(wired->outputs);
    g_array_unref(wired->settings);
    g_array_unref(wired->options);
    g_variant_unref(wired->packed);
    g_free(wired);
}

void sb_case_bind(sb_case *spec, const GPtrArray *graphs, const GPtrArray *inputs,
                  const GPtrArray *outputs, const GArray *settings, const GArray *options)
{
    spec->struct_size = sizeof *spec;
    spec->graph_count = graphs->len;
    spec->graphs = (const sb_graph *const *)graphs->pdata;
    spec->input_count = inputs->len;
    spec->inputs = (const sb_array *const *)inputs->pdata;
    spec->output_count = outputs->len;
    spec->outputs = (const sb_array *const *)outputs->pdata;
    spec->setting_count = settings->len;
    spec->settings = (const void *)settings->data;
    spec->option_count = options->len;
    spec->options = (const void *)options->data;
}
