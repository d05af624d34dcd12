#include "fixture.h"

#include "base/metrics.h"

enum { MOST_ARRAYS = 8 };

static sb_metrics *metrics;
static GHashTable *facts;
static GString *printed;
static GPtrArray *kept;

static void *keep(void *pointer)
{
    if (!kept)
        kept = g_ptr_array_new();
    g_ptr_array_add(kept, pointer);
    return pointer;
}

static void on_metric(G_GNUC_UNUSED const sb_host *host, const char *name, double value)
{
    sb_metrics_set(metrics, name, value);
}

static void on_fact(G_GNUC_UNUSED const sb_host *host, const char *key, const char *value)
{
    g_hash_table_insert(facts, keep(g_strdup(key)), keep(g_strdup(value)));
}

static void on_print(G_GNUC_UNUSED const sb_host *host, const char *text)
{
    g_string_append(printed, text);
}

const sb_host test_host = {sizeof test_host, on_metric, on_fact, on_print};

double metric_of(const char *name)
{
    return sb_metrics_get(metrics, name);
}

const char *fact_of(const char *key)
{
    const char *value = g_hash_table_lookup(facts, key);
    return value ? value : "";
}

const char *take_printed(void)
{
    const char *text = text_of("%s", printed->str);
    g_string_truncate(printed, 0);
    return text;
}

static const sb_driver_method methods[] = {
    {SB_KIND_ANY, SB_KIND_ANY, {.name = "hooks", .precisions = SB_F64 | SB_F32, .summary = ""}}};

sb_driver test_driver = {.family = "test", .methods = methods, .method_count = SB_COUNT(methods)};
const sb_driver *const sb_drivers[] = {&test_driver, NULL};
const sb_backend *backend;
void *device;

int open_device(G_GNUC_UNUSED void **state)
{
    metrics = sb_metrics_new();
    facts = g_hash_table_new(g_str_hash, g_str_equal);
    printed = g_string_new(NULL);
    backend = solvebench_backend();
    sb_error err;
    if (backend->open(&test_host, "", &device, &err) != SB_OK)
        print_message("%s is unusable: %s\n", backend->name, err.message);
    return 0;
}

int close_device(G_GNUC_UNUSED void **state)
{
    backend->close(g_steal_pointer(&device));
    return 0;
}

void need_device(void)
{
    if (!device)
        skip();
}

sb_case *case_new(sb_type precision, uint64_t size)
{
    sb_case *spec = keep(g_new(sb_case, 1));
    *spec = (sb_case){
        .struct_size = sizeof *spec,
        .precision = precision,
        .family = "test",
        .method = "hooks",
        .size = size,
        .inputs = keep(g_new0(sb_array *, MOST_ARRAYS)),
        .outputs = keep(g_new0(sb_array *, MOST_ARRAYS)),
        .options = keep(g_new0(sb_option, MOST_ARRAYS)),
    };
    return spec;
}

static sb_array *add_array(const sb_array *const *place, sb_array shape)
{
    sb_array *array = keep(g_memdup2(&shape, sizeof shape));
    array->data = keep(g_aligned_alloc0(sb_array_bytes(array) / 64 + 1, 64, 64));
    *(const sb_array **)place = array;
    return array;
}

sb_array *case_input(sb_case *spec, const char *name, sb_type type, uint64_t rows)
{
    return add_array(&spec->inputs[spec->input_count++],
                     (sb_array){sizeof(sb_array), type, name, rows, spec->size, NULL});
}

sb_array *case_output(sb_case *spec, const char *name, sb_type type, uint64_t rows)
{
    return add_array(&spec->outputs[spec->output_count++],
                     (sb_array){sizeof(sb_array), type, name, rows, spec->size, NULL});
}

void case_option(sb_case *spec, const char *key, const char *value)
{
    ((sb_option *)spec->options)[spec->option_count++] = (sb_option){key, value};
}

double element(const sb_array *array, uint64_t row, uint64_t col)
{
    const uint64_t at = row * array->cols + col;
    if (array->type == SB_I32)
        return ((const int32_t *)array->data)[at];
    return array->type == SB_F64 ? ((const double *)array->data)[at]
                                 : ((const float *)array->data)[at];
}

void set_element(const sb_array *array, uint64_t row, uint64_t col, double value)
{
    const uint64_t at = row * array->cols + col;
    if (array->type == SB_I32)
        ((int32_t *)array->data)[at] = (int32_t)value;
    else if (array->type == SB_F64)
        ((double *)array->data)[at] = value;
    else
        ((float *)array->data)[at] = (float)value;
}

void *start_job(const sb_case *spec)
{
    sb_error err;
    void *job = NULL;
    assert_ok(backend->create(device, spec, &job, &err), err);
    assert_ok(backend->prepare(job, &err), err);
    return job;
}

double sample_job(void *job, const sb_case *spec)
{
    for (uint32_t i = 0; i < spec->output_count; i++)
        memset(spec->outputs[i]->data, 0xff, sb_array_bytes(spec->outputs[i]));
    sb_error err;
    double seconds = 0;
    assert_ok(backend->clear(job, &err), err);
    assert_ok(backend->upload(job, &err), err);
    if (backend->flush_cache)
        assert_ok(backend->flush_cache(job, &err), err);
    assert_ok(backend->run(job, &seconds, &err), err);
    assert_ok(backend->download(job, &err), err);
    return seconds;
}

void run_case(const sb_case *spec)
{
    void *job = start_job(spec);
    sample_job(job, spec);
    backend->release(job);
}
