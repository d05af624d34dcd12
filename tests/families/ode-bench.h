/* The ode family within the test's own process, with no backend. */
#ifndef SB_TESTS_ODE_BENCH_H
#define SB_TESTS_ODE_BENCH_H

#include "families/ode/reference.h"
#include "support/support.h"

extern const sb_family sb_ode_family;

/* A workload, and an answer to it that starts as a plugin would find it. */
typedef struct bench {
    sb_options *options;
    sb_script *script;
    sb_problem problem;
    sb_workload *workload;
    sb_shared_array *shared[3];
    const sb_array *outputs[3], *states;
    int32_t *status, *attempts;
    uint64_t secret;
    sb_verdict verdict;
} bench;

static inline void bench_free(bench *b)
{
    for (size_t i = 0; i < 3; i++)
        sb_shared_free(b->shared[i]);
    g_array_unref(b->verdict.metrics);
    sb_workload_free(b->workload);
    sb_ode_family.close(b->problem.state);
    sb_script_free(b->script);
    sb_options_free(b->options);
    g_free(b);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bench, bench_free)

static inline const char *shipped(const char *name)
{
    return source_path(text_of("problems/ode/%s.lua", name));
}

static inline bench *bench_new(const char *path, const char *inputs, sb_type precision,
                               uint64_t size)
{
    bench *b = g_new0(bench, 1);
    sb_error err;
    b->options = sb_options_new();
    assert_int_equal(sb_families_load(path, b->options, &b->script, &err), SB_OK);
    const sb_source source = {path, b->script, inputs, b->options};
    assert_int_equal(sb_ode_family.open(&source, &b->problem, &err), SB_OK);
    size = b->problem.sized ? b->problem.size : size;
    b->workload = sb_workload_new(precision, size);
    const sb_request request = {.precision = precision, .size = size, .seed = 1};
    assert_int_equal(sb_ode_family.build(&b->problem, &request, b->workload, &err), SB_OK);
    for (size_t i = 0; i < 3; i++) {
        b->shared[i] = sb_shared_new(b->workload->outputs->pdata[i], &err);
        sb_shared_poison(b->shared[i]);
        b->outputs[i] = &b->shared[i]->array;
    }
    b->states = sb_array_find(b->outputs, 3, "states");
    b->status = sb_array_find(b->outputs, 3, "status")->data;
    b->attempts = sb_array_find(b->outputs, 3, "attempts")->data;
    b->verdict.metrics = sb_metrics_new();
    return b;
}

/* A batch of a model with these fields. */
static inline bench *bench_of(const char *fields, uint64_t size)
{
    return bench_new(scratch_file("model.lua", text_of("return ode {\n%s\n}\n", fields)), NULL,
                     SB_F64, size);
}

static inline void answer_rightly(const bench *b, double tightening)
{
    const sb_ode_batch *batch = b->workload->state;
    const size_t n = batch->model->states;
    g_autoptr(GPtrArray) solutions = g_ptr_array_new_with_free_func(g_free);
    for (size_t task = 0; task < batch->size; task++)
        g_ptr_array_add(solutions, sb_ode_solution_new(batch, task,
                                                       (size_t)(batch->first_row[task + 1] -
                                                                batch->first_row[task])));
    sb_ode_reference_solve(batch, (void *)solutions->pdata, batch->size, tightening);
    for (size_t task = 0; task < batch->size; task++) {
        const sb_ode_solution *solution = solutions->pdata[task];
        for (size_t i = 0; i < solution->reached * n; i++)
            sb_array_set(b->states,
                         ((size_t)batch->first_row[task] + i / n) * b->states->cols + i % n,
                         solution->states[i]);
        b->status[task] = solution->halt == SB_ODE_FINISHED ? SB_ODE_OK : SB_ODE_STEP_UNDERFLOW;
        b->attempts[task] = 50;
    }
}

static inline sb_outcome judged(bench *b)
{
    const sb_case spec = {.method = "flat", .output_count = 3, .outputs = b->outputs};
    const sb_answer answer = {.spec = &spec, .secret = b->secret};
    sb_error err;
    assert_int_equal(sb_ode_family.verify(b->workload, &answer, &b->verdict, &err), SB_OK);
    return b->verdict.outcome;
}

#endif
