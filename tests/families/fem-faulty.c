/* The serial peer, but it leaves one cell out of K. */
#include <solvebench/plugin.h>

#include <glib.h>

const sb_backend *sound_backend(void);

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    static sb_case faulty;
    static sb_array conductivity;
    static const sb_array *inputs[32];
    const sb_array *sound = sb_case_input(spec, "conductivity");
    g_free(conductivity.data);
    conductivity = *sound;
    conductivity.data = g_memdup2(sound->data, sb_array_bytes(sound));
    ((double *)conductivity.data)[spec->size / 3] = 0;
    for (uint32_t i = 0; i < spec->input_count; i++)
        inputs[i] = spec->inputs[i] == sound ? &conductivity : spec->inputs[i];
    faulty = *spec;
    faulty.inputs = inputs;
    return sound_backend()->create(device, &faulty, job, err);
}

const sb_backend *solvebench_backend(void)
{
    static sb_backend backend;
    backend = *sound_backend();
    backend.name = "fem-faulty";
    backend.create = create;
    return &backend;
}
