/* A case on its way to a worker. Graphs are copied; arrays travel as shared memory. */
#ifndef SB_RUN_WIRE_H
#define SB_RUN_WIRE_H

#include "base/shared.h"
#include "run/channel.h"

/* Every array of spec must be the `array` of an sb_shared_array. Returns a floating reference. */
GVariant *sb_wire_pack(const sb_case *spec, sb_fds *fds);

typedef struct sb_wired_case {
    sb_case spec;
    GVariant *packed; /* Strings and graphs point into it. */
    GPtrArray *graphs, *inputs, *outputs;
    GArray *settings, *options;
} sb_wired_case;

/* Inputs are mapped read-only, so a plugin that writes to one crashes. NULL if mapping fails. */
sb_wired_case *sb_wire_unpack(GVariant *packed, const sb_fds *fds, sb_error *err);
void sb_wired_case_free(sb_wired_case *wired);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_wired_case, sb_wired_case_free)

/* Points spec at lists of sb_graph, sb_shared_array (twice), sb_setting and sb_option. */
void sb_case_bind(sb_case *spec, const GPtrArray *graphs, const GPtrArray *inputs,
                  const GPtrArray *outputs, const GArray *settings, const GArray *options);

#endif
