/* Ensembles of initial value problems: what the parts of the family share. */
#ifndef SB_FAMILIES_ODE_ODE_H
#define SB_FAMILIES_ODE_ODE_H

#include "families/inputs.h"
#include "model/script.h"

#include <solvebench/ode.h>

enum { SB_ODE_MOST_STATES = 256, SB_ODE_MOST_STIFF_STATES = 128, SB_ODE_MOST_TASKS = 1 << 30 };

typedef struct sb_ode_model {
    sb_script *script;
    const sb_parameters *parameters;
    uint32_t states;
    sb_graph *rhs, *jacobian;
    bool stiff;
    double rtol, atol, error_limit, max_steps;
    double first_step, fixed_step; /* 0 if there is none. */
    int64_t verify;                /* -P verify, or 0. */
    size_t observations;           /* Of the nominal task. */
    sb_inputs *inputs;
} sb_ode_model;

/* A workload's state. */
typedef struct sb_ode_batch {
    const sb_ode_model *model;
    size_t size;
    double rtol, atol; /* In this precision. */
    bool solving;
    const sb_array *start, *parameters, *event_times, *event_amounts;
    const int32_t *event_actions, *first_event, *first_row;
    struct sb_ode_judge *judge; /* What the verifier keeps from answer to answer. */
} sb_ode_batch;

typedef struct sb_ode_event {
    double time, amount;
    int64_t action; /* As wide as the rest, so that equal events have equal bytes. */
} sb_ode_event;

/* Reads the fields `observe` and `doses`. */
typedef struct sb_ode_scheduler sb_ode_scheduler;
sb_ode_scheduler *sb_ode_scheduler_new(const sb_ode_model *model);
void sb_ode_scheduler_free(sb_ode_scheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_ode_scheduler, sb_ode_scheduler_free)
/* Finds or adds the events of a task, or of the nominal one if `p` is NULL. */
sb_status sb_ode_schedule(sb_ode_scheduler *scheduler, const double *p, int32_t *first_event,
                          size_t *observations, sb_error *err);
/* The sb_ode_event of all the tasks so far. */
const GArray *sb_ode_scheduled(const sb_ode_scheduler *scheduler);

/* The arguments of the right-hand side at a task's start: t, the states and the parameters. */
void sb_ode_arguments(const sb_ode_batch *batch, size_t task, double *arguments);

/* The family's hooks. */
sb_status sb_ode_open(const sb_source *source, sb_problem *problem, sb_error *err);
void sb_ode_close(void *state);
sb_status sb_ode_build(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err);
sb_status sb_ode_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                        sb_error *err);
void sb_ode_judge_free(struct sb_ode_judge *judge);
sb_status sb_ode_add_metrics(const sb_ode_batch *batch, const sb_case *spec, sb_metrics *metrics,
                             sb_error *err);
void sb_ode_relate(const sb_rival *rivals, size_t count);

/* NULL for a value that is no sb_ode_status. */
const char *sb_ode_status_name(int32_t status);

#endif
