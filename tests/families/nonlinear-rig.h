/* Workloads of the nonlinear family, opened with no backend. */
#ifndef SB_TESTS_NONLINEAR_RIG_H
#define SB_TESTS_NONLINEAR_RIG_H

#include "support/support.h"

#include "families/family.h"
#include "families/nonlinear/nonlinear.h"
#include "model/script.h"

#include <solvebench/nonlinear.h>

typedef struct opened {
    sb_options *options;
    sb_script *script;
    sb_problem problem;
    sb_workload *workload;
} opened;

static inline void opened_clear(opened *o)
{
    sb_workload_free(o->workload);
    sb_nonlinear_family.close(o->problem.state);
    sb_script_free(o->script);
    sb_options_free(o->options);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(opened, opened_clear)

static inline opened open_batch(const char *path, const char *key, const char *value,
                                sb_type precision, uint64_t size)
{
    opened o = {.options = sb_options_new(), .workload = sb_workload_new(precision, size)};
    sb_error err = {""};
    if (key)
        sb_options_set(o.options, key, value);
    if (sb_families_load(path, o.options, &o.script, &err) != SB_OK ||
        sb_nonlinear_family.open(&(sb_source){path, o.script, NULL, o.options}, &o.problem, &err) !=
            SB_OK ||
        sb_nonlinear_family.build(&o.problem,
                                  &(sb_request){.precision = precision, .size = size, .seed = 1},
                                  o.workload, &err) != SB_OK)
        fail_msg("%s", err.message);
    return o;
}

static inline const sb_array *input(const opened *o, unsigned index)
{
    return &((const sb_shared_array *)o->workload->inputs->pdata[index])->array;
}

#endif
