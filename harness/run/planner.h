/* The state of a plan in the making, shared by plan.c and plan-checks.c. */
#ifndef SB_RUN_PLANNER_H
#define SB_RUN_PLANNER_H

#include "run/plan.h"

typedef struct planner {
    const sb_plan_spec *spec;
    sb_plan *plan;
    GPtrArray *installed; /* Loaded only to tell a method that is lacking from a misspelt one. */
    GHashTable *groups;   /* By the text of problem, precision, size and trial. */
    GHashTable *cases;    /* The set of their groups and names. */
    /* One sb_opened for each file and list of keys that it reads, and all of them by that one and
     * the keys' values. */
    GPtrArray *kinds;
    GHashTable *opened;
    GHashTable *fruitful; /* The set of the suite's rows that gave a case. */
    /* What applied somewhere. The lists are NULL-terminated, of interned strings. */
    GPtrArray *keys, *methods;
    bool size_applied;
} planner;

static inline void remember(GPtrArray *list, const char *text)
{
    const char *interned = g_intern_string(text);
    if (!g_ptr_array_find(list, interned, NULL))
        g_ptr_array_add(list, (char *)interned);
}

static inline bool holds(char *const *list, const char *text)
{
    return list != NULL && g_strv_contains((const char *const *)list, text);
}

/* Every installed backend, described. */
const GPtrArray *sb_planner_installed(planner *self);

/* Refuses a plan that has a flag or a named backend to no effect, or that cannot fit in memory. */
sb_status sb_planner_check(planner *self, sb_error *err);

#endif
