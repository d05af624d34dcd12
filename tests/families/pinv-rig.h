/* Runs a pinv case on a plugin within the test's own process, in a millisecond or so, and lets the
 * test tamper with the answer before the harness judges it. */
#ifndef SB_TESTS_PINV_RIG_H
#define SB_TESTS_PINV_RIG_H

#include "families/family.h"
#include "model/script.h"
#include "support/support.h"

#include <dlfcn.h>
#include <solvebench/pinv.h>

extern const sb_family sb_pinv_family;

typedef struct rig {
    const char *name;
    sb_workload *workload;
    sb_shared_array *x, *status;
    const sb_array *arrays[3];
    sb_case spec;
    sb_verdict verdict;
} rig;

static sb_metrics *rig_metrics;

static inline void rig_metric(G_GNUC_UNUSED const sb_host *host, const char *name, double value)
{
    sb_metrics_set(rig_metrics, name, value);
}

static inline void rig_fact(G_GNUC_UNUSED const sb_host *host, G_GNUC_UNUSED const char *key,
                            G_GNUC_UNUSED const char *value)
{
}

static inline void rig_clear(rig *r)
{
    sb_workload_free(r->workload);
    sb_shared_free(r->x);
    sb_shared_free(r->status);
    g_array_unref(r->verdict.metrics);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rig, rig_clear)

#define assert_ok(call, err)                                                                       \
    do {                                                                                           \
        if ((call) != SB_OK)                                                                       \
            fail_msg("%s", (err).message);                                                         \
    } while (0)

/* `problem` is a file of problems/pinv without its extension, and `options` is "a=1 b=2". */
static inline void rig_build(rig *r, const char *problem, uint64_t size, sb_type precision,
                             const char *options, uint64_t seed)
{
    g_autoptr(sb_options) given = sb_options_new();
    g_auto(GStrv) words = g_strsplit_set(options, " =", -1);
    for (char **word = words; *word != NULL; word += 2)
        sb_options_set(given, word[0], word[1]);
    sb_source source = {.path = source_path(text_of("problems/pinv/%s.lua", problem)),
                        .options = given};
    sb_error err;
    sb_problem opened = {0};
    *r = (rig){.name = text_of("%s --size %" PRIu64 " --precision %s --seed %" PRIu64 " with %s",
                               problem, size, sb_type_name(precision), seed, options),
               .workload = sb_workload_new(precision, size),
               .verdict.metrics = sb_metrics_new()};
    assert_ok(sb_families_load(source.path, given, &source.script, &err), err);
    assert_ok(sb_pinv_family.open(&source, &opened, &err), err);
    const sb_request request = {.precision = precision, .size = size, .seed = seed};
    assert_ok(sb_pinv_family.build(&opened, &request, r->workload, &err), err);
    sb_pinv_family.close(opened.state);
    sb_script_free(source.script);

    r->x = sb_shared_new(r->workload->outputs->pdata[0], &err);
    r->status = sb_shared_new(r->workload->outputs->pdata[1], &err);
    r->arrays[0] = r->workload->inputs->pdata[0];
    r->arrays[1] = &r->x->array;
    r->arrays[2] = &r->status->array;
    r->spec = (sb_case){.struct_size = sizeof(sb_case),
                        .precision = precision,
                        .family = "pinv",
                        .size = size,
                        .input_count = 1,
                        .output_count = 2,
                        .setting_count = r->workload->settings->len,
                        .inputs = r->arrays,
                        .outputs = r->arrays + 1,
                        .settings = (const void *)r->workload->settings->data};
}

typedef struct rig_backend {
    const sb_backend *table;
    void *device;
    sb_option option;
} rig_backend;

/* `path` is that of a plugin in the build folder. It stays open until the test ends. */
static inline rig_backend rig_open(const char *path, const char *key, const char *value)
{
    static const sb_host host = {sizeof host, rig_metric, rig_fact, NULL};
    void *library = dlopen(build_path(path), RTLD_NOW);
    const sb_backend *(*entry)(void) = library ? dlsym(library, "solvebench_backend") : NULL;
    rig_backend opened = {entry ? entry() : NULL, NULL, {key, value}};
    sb_error err;
    if (opened.table == NULL || opened.table->open(&host, "", &opened.device, &err) != SB_OK) {
        print_message("skipped: %s is not built, or has no device\n", path);
        skip();
    }
    return opened;
}

static inline sb_outcome rig_judge(rig *r)
{
    sb_error err;
    assert_ok(sb_pinv_family.verify(r->workload, &(sb_answer){.spec = &r->spec, .secret = 7},
                                    &r->verdict, &err),
              err);
    return r->verdict.outcome;
}

static inline sb_outcome rig_run(rig *r, const rig_backend *backend, const char *method)
{
    const sb_backend *b = backend->table;
    r->spec.method = method;
    r->spec.options = &backend->option;
    r->spec.option_count = 1;
    rig_metrics = r->verdict.metrics;
    void *job = NULL;
    sb_error err;
    assert_ok(b->create(backend->device, &r->spec, &job, &err), err);
    sb_shared_poison(r->x);
    sb_shared_poison(r->status);
    double seconds = 0;
    assert_ok(b->prepare ? b->prepare(job, &err) : SB_OK, err);
    assert_ok(b->clear ? b->clear(job, &err) : SB_OK, err);
    assert_ok(b->upload ? b->upload(job, &err) : SB_OK, err);
    assert_ok(b->run(job, &seconds, &err), err);
    assert_ok(b->download ? b->download(job, &err) : SB_OK, err);
    b->release(job);
    assert_true(sb_shared_guards_intact(r->x));
    return rig_judge(r);
}

static inline void rig_expect(rig *r, const rig_backend *backend, const char *method,
                              sb_outcome best, sb_outcome worst)
{
    const sb_outcome outcome = rig_run(r, backend, method);
    if (outcome < best || outcome > worst)
        fail_msg("%s on %s, %s: %s: %s", method, backend->table->name, r->name,
                 sb_outcome_name(outcome), r->verdict.message);
}

static inline double rig_value(const rig *r, const char *metric)
{
    return sb_metrics_get(r->verdict.metrics, metric);
}

#endif
