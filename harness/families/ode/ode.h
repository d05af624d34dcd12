/* Ensembles of initial value problems: what the parts of the family share.
 *
 * A plugin knows only this much: integrate forward from 0, and stop to observe or to add a dose. So
 * everything else is put in those terms, and runs on every plugin. Its time is the time elapsed
 * since t0. An infusion's rate, a floor of time, and the bounds of the stretch between two switches
 * are *held* states: they follow the model's own, have no slope, and are set by doses. */
#ifndef SB_FAMILIES_ODE_ODE_H
#define SB_FAMILIES_ODE_ODE_H

#include "families/inputs.h"
#include "model/script.h"

#include <solvebench/ode.h>

enum {
    SB_ODE_MOST_STATES = 256,
    SB_ODE_MOST_STIFF_STATES = 128,
    SB_ODE_MOST_FLOORS = 64,
    SB_ODE_MOST_HELD = 2 + SB_ODE_MOST_FLOORS + SB_ODE_MOST_STATES,
    SB_ODE_MOST_ENTRIES = 1 << 24, /* The repeated doses, the switches or the pauses of a task. */
    SB_ODE_MOST_TASKS = 1 << 30,
    /* A batch up to this size is checked whole, and a larger one by a sample of this size. */
    SB_ODE_SAMPLE = 8192
};

/* The held states of a model with switches start with these. Floors follow, and then rates. */
enum { SB_ODE_EARLIEST, SB_ODE_LATEST, SB_ODE_FIRST_FLOOR };

typedef struct sb_ode_model {
    sb_script *script;
    const sb_parameters *parameters;
    uint32_t states;
    sb_graph *rhs;                  /* From t, the states and the parameters. It may hold floors. */
    sb_graph *floorless, *jacobian; /* These take each floor's value as one more input. */
    struct sb_ode_switches *switches; /* NULL if there is none. */
    bool stiff;
    double direction; /* Of time: 1 or -1. */
    bool shifted;     /* A task may start at another time than 0, and rhs reads the time. */
    double rtol, atol, error_limit, max_steps;
    double first_step, fixed_step, max_step; /* 0 if there is none. */
    double negligible;                       /* The file's own atol / rtol. */
    bool coarse; /* A point of a sweep that error_limit was not meant for. */
    bool prints_parameters;
    int64_t verify;      /* -P verify, or 0. */
    double observations; /* Of a typical task. */
    sb_inputs *inputs;
    struct sb_ode_subjects *subjects; /* The event table, or NULL. */
} sb_ode_model;

/* In double precision, whatever the batch's is. An observation's amount is the user's own time. */
typedef struct sb_ode_event {
    double time, amount;
    int64_t action; /* As wide as the rest, so that equal events have equal bytes. */
} sb_ode_event;

typedef struct sb_ode_layout {
    uint32_t held;
    uint32_t rates[SB_ODE_MOST_STATES]; /* The state that flows into each, or 0 for none. */
} sb_ode_layout;

/* A workload's state. */
typedef struct sb_ode_batch {
    const sb_ode_model *model;
    size_t size;
    double rtol, atol; /* In this precision. */
    sb_ode_layout layout;
    /* `start` has rows for the held states. If the model is shifted, t0 is the last parameter. */
    const sb_array *start, *parameters;
    GArray *events;
    const int32_t *first_event, *first_row;
    /* What plugins get, and the same right-hand side with its floors left in. */
    sb_graph *rhs, *jacobian, *exact_rhs;
    void *built_start, *built_parameters; /* Copies, once the inputs have been varied. */
    struct sb_ode_judge *judge;           /* What the verifier keeps from answer to answer. */
} sb_ode_batch;

static inline const sb_ode_event *sb_ode_events(const sb_ode_batch *batch, size_t task)
{
    return &g_array_index(batch->events, sb_ode_event, batch->first_event[task]);
}

/* The arguments of the batch's graphs at a task's start: 0, the states and the parameters. */
void sb_ode_arguments(const sb_ode_batch *batch, size_t task, double *arguments);
/* The step that a task should try first. */
void sb_ode_first_steps(const sb_ode_batch *batch, const sb_array *steps);

/* The family's hooks. */
sb_status sb_ode_open(const sb_source *source, sb_problem *problem, sb_error *err);
void sb_ode_close(void *state);
sb_status sb_ode_build(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err);
sb_status sb_ode_vary(sb_workload *workload, unsigned round, sb_error *err);
sb_status sb_ode_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                        sb_error *err);
void sb_ode_judge_free(struct sb_ode_judge *judge);
sb_status sb_ode_add_metrics(const sb_ode_batch *batch, const sb_case *spec, sb_metrics *metrics,
                             sb_error *err);
void sb_ode_relate(const sb_rival *rivals, size_t count);

/* NULL for a value that is no sb_ode_status. */
const char *sb_ode_status_name(int32_t status);

#endif
