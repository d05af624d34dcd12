/* The graphs, arrays and settings that a family hands to every backend. */
#ifndef SB_FAMILIES_WORKLOAD_H
#define SB_FAMILIES_WORKLOAD_H

#include "base/metrics.h"
#include "base/shared.h"

typedef struct sb_workload {
    sb_type precision;
    uint64_t size;
    /* The family's own, freed by free_state if that is set. */
    void *state;
    void (*free_state)(void *state);
    /* If set, the backend's follow_up runs, and its time is the metric of this name. */
    const char *follow_up;

    GPtrArray *graphs;  /* sb_graph */
    GPtrArray *inputs;  /* sb_shared_array */
    GPtrArray *outputs; /* sb_array with no data: each backend gets its own. */
    sb_metrics *settings;
    GPtrArray *needs; /* The names of features. */
} sb_workload;

sb_workload *sb_workload_new(sb_type precision, uint64_t size);
void sb_workload_free(sb_workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_workload, sb_workload_free)

/* Adds a zeroed input for the caller to fill. NULL, with a message, when memory runs out. */
const sb_array *sb_workload_input(sb_workload *workload, const char *name, sb_type type,
                                  uint64_t rows, uint64_t cols, sb_error *err);
void sb_workload_output(sb_workload *workload, const char *name, sb_type type, uint64_t rows,
                        uint64_t cols);
/* Adds a copy of the graph under the given name. */
void sb_workload_graph(sb_workload *workload, const char *name, const sb_graph *graph);
void sb_workload_setting(sb_workload *workload, const char *name, double value);
/* The case goes only to a method that declares this feature, and is `unsupported` elsewhere. */
void sb_workload_need(sb_workload *workload, const char *feature);

#endif
