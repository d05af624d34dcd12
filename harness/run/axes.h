/* The parsed axes of a suite's row, after the flags have overridden it. */
#ifndef SB_RUN_AXES_H
#define SB_RUN_AXES_H

#include "run/suite.h"

enum { SB_MAX_COMBINATIONS = 10000 };

typedef struct sb_axes {
    char *const *methods; /* Borrowed; NULL for the default. */
    GArray *precisions;   /* sb_type; never empty */
    GArray *sizes;        /* uint64_t; empty for the default */
    GPtrArray *keys;      /* The -P keys, */
    GPtrArray *values;    /* and for each its values as a GStrv. */
    GArray *counts;       /* guint: how many each has. */
    size_t combinations;  /* Of those values. */
} sb_axes;

sb_status sb_axes_read(const sb_selection *row, const sb_selection *flags, sb_axes *axes,
                       sb_error *err);
void sb_axes_clear(sb_axes *axes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_axes, sb_axes_clear)

/* One value for each key. */
sb_options *sb_axes_combination(const sb_axes *axes, size_t index);

#endif
