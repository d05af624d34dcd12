/* Runs a case on a plugin within the test's own process, in a millisecond or so, and lets the
 * test tamper with the answer before the harness judges it. */
#ifndef SB_TESTS_CASE_RIG_H
#define SB_TESTS_CASE_RIG_H

#include "base/random.h"
#include "families/family.h"
#include "model/script.h"
#include "support/support.h"

#include <dlfcn.h>
#include <solvebench/pinv.h>

extern const sb_family sb_pinv_family, sb_interval_family;

typedef struct rig {
    const char *name;
    const sb_family *family;
    sb_source source;
    sb_problem problem;
    sb_workload *workload;
    GPtrArray *outputs; /* sb_shared_array */
    uint64_t secret;
    bool loose;
    sb_case spec;
    sb_verdict verdict;
} rig;

/* One of the words, by the seed. */
#define PICK(seed, stream, ...)                                                                    \
    ((const char *const[]){                                                                        \
        __VA_ARGS__})[sb_random_bits(seed, stream, 0) % SB_COUNT(((const char *[]){__VA_ARGS__}))]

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
    r->family->close(r->problem.state);
    sb_script_free(r->source.script);
    sb_options_free(r->source.options);
    g_ptr_array_unref(r->outputs);
    g_array_unref(r->verdict.metrics);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rig, rig_clear)

#define assert_ok(call, err)                                                                       \
    do {                                                                                           \
        if ((call) != SB_OK)                                                                       \
            fail_msg("%s", (err).message);                                                         \
    } while (0)

/* `file` is a path in the source tree, and `options` is "a=1 b=2". */
static inline void rig_build_from(rig *r, const sb_family *family, const char *file,
                                  const char *options, sb_request request)
{
    *r = (rig){.name =
                   text_of("%s --size %" PRIu64 " --precision %s --seed %" PRIu64 " with %s", file,
                           request.size, sb_type_name(request.precision), request.seed, options),
               .family = family,
               .source = {.path = source_path(file), .options = sb_options_new()},
               .workload = sb_workload_new(request.precision, request.size),
               .outputs = g_ptr_array_new_with_free_func(sb_shared_free),
               .secret = 7,
               .verdict.metrics = sb_metrics_new()};
    g_auto(GStrv) words = g_strsplit_set(options, " =", -1);
    for (char **word = words; *word != NULL; word += 2)
        sb_options_set(r->source.options, word[0], word[1]);
    sb_error err;
    assert_ok(sb_families_load(r->source.path, r->source.options, &r->source.script, &err), err);
    assert_ok(family->open(&r->source, &r->problem, &err), err);
    assert_ok(family->build(&r->problem, &request, r->workload, &err), err);

    const sb_workload *w = r->workload;
    for (guint i = 0; i < w->outputs->len; i++)
        g_ptr_array_add(r->outputs, sb_shared_new(w->outputs->pdata[i], &err));
    r->spec = (sb_case){.struct_size = sizeof(sb_case),
                        .precision = request.precision,
                        .family = family->name,
                        .size = request.size,
                        .graph_count = w->graphs->len,
                        .input_count = w->inputs->len,
                        .output_count = w->outputs->len,
                        .setting_count = w->settings->len,
                        .graphs = (const void *)w->graphs->pdata,
                        .inputs = (const void *)w->inputs->pdata,
                        .outputs = (const void *)r->outputs->pdata,
                        .settings = (const void *)w->settings->data};
}

/* `problem` is a file of problems/pinv without its extension. */
static inline void rig_build(rig *r, const char *problem, uint64_t size, sb_type precision,
                             const char *options, uint64_t seed)
{
    rig_build_from(r, &sb_pinv_family, text_of("problems/pinv/%s.lua", problem), options,
                   (sb_request){.precision = precision, .size = size, .seed = seed});
}

static inline const sb_array *rig_output(const rig *r, const char *name)
{
    return sb_case_output(&r->spec, name);
}

static inline void rig_vary(rig *r, unsigned round)
{
    sb_error err;
    assert_ok(r->family->vary(r->workload, round, &err), err);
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
    const sb_answer answer = {.spec = &r->spec, .secret = r->secret, .loose = r->loose};
    assert_ok(r->family->verify(r->workload, &answer, &r->verdict, &err), err);
    return r->verdict.outcome;
}

static inline sb_outcome rig_run(rig *r, const rig_backend *backend, const char *method)
{
    const sb_backend *b = backend->table;
    for (uint32_t i = 0; i < b->method_count; i++)
        if (strcmp(b->methods[i].name, method) == 0)
            r->loose = (b->methods[i].flags & SB_METHOD_LOOSE) != 0;
    r->spec.method = method;
    r->spec.options = &backend->option;
    r->spec.option_count = 1;
    rig_metrics = r->verdict.metrics;
    void *job = NULL;
    sb_error err;
    assert_ok(b->create(backend->device, &r->spec, &job, &err), err);
    for (guint i = 0; i < r->outputs->len; i++)
        sb_shared_poison(r->outputs->pdata[i]);
    double seconds = 0;
    assert_ok(b->prepare ? b->prepare(job, &err) : SB_OK, err);
    assert_ok(b->clear ? b->clear(job, &err) : SB_OK, err);
    assert_ok(b->upload ? b->upload(job, &err) : SB_OK, err);
    assert_ok(b->run(job, &seconds, &err), err);
    assert_ok(b->download ? b->download(job, &err) : SB_OK, err);
    b->release(job);
    for (guint i = 0; i < r->outputs->len; i++)
        assert_true(sb_shared_guards_intact(r->outputs->pdata[i]));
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
