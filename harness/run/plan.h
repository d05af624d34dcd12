/* Turns flags and a suite into cases, and refuses bad input before anything runs. */
#ifndef SB_RUN_PLAN_H
#define SB_RUN_PLAN_H

#include "run/catalogue.h"
#include "run/plugin.h"
#include "run/suite.h"

typedef struct sb_plan_spec {
    sb_selection flags;    /* They override the suite, and each must apply somewhere. */
    const GPtrArray *rows; /* The suite; NULL for none. */
    const char *inputs;    /* May be NULL. */
    const char *against;   /* The old side to pair the backends with, or NULL. */
    uint64_t seed;
    bool solving;   /* With no size, plan one nominal item. */
    bool no_device; /* Do not open the backends. */
    bool in_process;
} sb_plan_spec;

typedef struct sb_planned {
    char *name; /* family/problem/method/backend/precision/size/options */
    sb_plugin *plugin;
    const char *method;
    const sb_method *claim;           /* NULL if the backend lacks the method. */
    char *options;                    /* The problem's pairs and the method's. */
    GArray *method_options;           /* sb_option */
    const struct sb_planned *partner; /* The same case on the other side of --against, or NULL. */
} sb_planned;

/* The rivals on one problem, precision and size. */
typedef struct sb_group {
    const sb_opened *problem;
    sb_request request;
    const sb_trial *trial;
    GPtrArray *cases; /* sb_planned */
} sb_group;

typedef struct sb_plan {
    GPtrArray *plugins;  /* sb_plugin, those that were skipped too */
    GPtrArray *problems; /* sb_opened */
    GPtrArray *groups;   /* sb_group; none is empty */
    size_t pairs;        /* Of an old and a new case. */
} sb_plan;

sb_status sb_plan_make(const sb_plan_spec *spec, sb_plan **plan, sb_error *err);
void sb_plan_free(sb_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_plan, sb_plan_free)

#endif
