/* The serial peer, with methods that each cut a corner. They take f64 but for the two that solve.
 */
#include <solvebench/fem.h>

#include <glib.h>

const sb_backend *sound_backend(void);

typedef struct job {
    void *sound;
    const sb_case *given;
    sb_case spec;
    /* What the sound peer reads in place of one input. */
    sb_array copy;
    const sb_array *inputs[32];
} job;

static gboolean is(const job *j, const char *method)
{
    return strcmp(j->given->method, method) == 0;
}

static void copy_input(job *j, const char *name)
{
    const sb_array *sound = sb_case_input(j->given, name);
    j->copy = *sound;
    j->copy.data = g_memdup2(sound->data, sb_array_bytes(sound));
    for (uint32_t i = 0; i < j->spec.input_count; i++)
        j->inputs[i] = j->spec.inputs[i] == sound ? &j->copy : j->spec.inputs[i];
    j->spec.inputs = j->inputs;
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    job *j = *created = g_new(job, 1);
    *j = (job){.given = spec, .spec = *spec};
    if (g_str_has_prefix(spec->method, "stale-"))
        copy_input(j, spec->method + strlen("stale-"));
    if (is(j, "lose-cell")) {
        copy_input(j, "conductivity");
        ((double *)j->copy.data)[spec->size / 3] = 0;
    }
    return sound_backend()->create(device, &j->spec, &j->sound, err);
}

static sb_status prepare(void *handle, sb_error *err)
{
    return sound_backend()->prepare(((job *)handle)->sound, err);
}

static sb_status run(void *handle, double *device_time_s, sb_error *err)
{
    return sound_backend()->run(((job *)handle)->sound, device_time_s, err);
}

/* The solution of `square` is x plus a bump. These leave out all of the bump, or a twentieth. */
static sb_status follow_up(void *handle, sb_error *err)
{
    const job *j = handle;
    if (!is(j, "skip-solve") && !is(j, "stop-early"))
        return sound_backend()->follow_up(j->sound, err);
    const float *points = sb_case_input(j->given, "coordinates")->data;
    const float *source = sb_case_input(j->given, "source")->data;
    const float *boundary = sb_case_input(j->given, "boundary")->data;
    const int32_t *fixed = sb_case_input(j->given, "fixed")->data;
    const sb_array *solution = sb_case_output(j->given, "solution");
    const double share = is(j, "skip-solve") ? 0 : 0.95 / (2 * G_PI * G_PI);
    for (size_t i = 0; i < solution->cols; i++)
        ((float *)solution->data)[i] =
            fixed[i] ? boundary[i] : (float)(points[2 * i] + share * source[i]);
    *(int32_t *)sb_case_output(j->given, "status")->data = SB_FEM_SOLVED;
    *(int32_t *)sb_case_output(j->given, "iterations")->data = 1;
    return SB_OK;
}

static void release(void *handle)
{
    job *j = handle;
    sound_backend()->release(j->sound);
    g_free(j->copy.data);
    g_free(j);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"fem", "lose-cell", SB_F64, SB_METHOD_DEFAULT, NULL, "leaves one cell out of K"},
        {"fem", "skip-solve", SB_F32, 0, NULL, "continues the boundary values inward"},
        {"fem", "stop-early", SB_F32, 0, NULL, "leaves a smooth error of 5%"},
        {"fem", "stale-conductivity", SB_F64, 0, NULL, "keeps the first conductivity"},
        {"fem", "stale-source", SB_F64, 0, NULL, "keeps the first source"},
    };
    static sb_backend backend;
    backend = *sound_backend();
    backend.name = "fem-faulty";
    backend.methods = methods;
    backend.method_count = SB_COUNT(methods);
    backend.create = create;
    backend.prepare = prepare;
    backend.run = run;
    backend.follow_up = follow_up;
    backend.release = release;
    return &backend;
}
