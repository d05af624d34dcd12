/* The best size of a work-group depends on the card, and on the registers that its compiler gave
 * the kernel. So during set-up a GPU runs the job with each candidate, timing every launch that
 * leaves the size open, and keeps the quickest for each kernel. The choice is cached. */
#include "device/session.h"
#include "kit/cache.h"

#include <math.h>

/* The first is the default, which also warms the device. It is timed again at the end. */
static const unsigned candidates[] = {128, 64, 256, 128};
/* Another size must be this much quicker, so that noise does not choose. */
static const double least_gain = 0.03;
/* A longer run is not repeated: the default stays. */
static const double longest_run_s = 1;

typedef struct choice {
    unsigned group;
    double seconds[SB_COUNT(candidates)];
} choice;

static choice *choice_for(sb_job *job, const char *kernel)
{
    choice *found = g_hash_table_lookup(job->groups, kernel);
    if (!found) {
        found = g_new0(choice, 1);
        found->group = job->traits->group;
        g_hash_table_insert(job->groups, g_strdup(kernel), found);
    }
    return found;
}

void sb_job_launch_tuned(sb_job *job, sb_launch launch)
{
    /* Drivers size their buffers for the default's padding, so every size gets those work items. */
    const unsigned usual = job->traits->group;
    launch.work_items = (launch.work_items + usual - 1) / usual * usual;
    choice *chosen = choice_for(job, launch.kernel);
    const unsigned wanted = job->trial > 0 ? candidates[job->trial - 1] : chosen->group;
    const bool fits = launch.work_items % wanted == 0 && wanted <= job->traits->largest_group;
    launch.group = fits ? wanted : usual;

    const double started = job->trial > 0 ? sb_job_start_timer(job) : 0;
    if (sb_job_ok(job))
        job->status = sb_device_launch(job->device, job->program, &launch, &job->error);
    if (job->trial > 0)
        chosen->seconds[job->trial - 1] += sb_job_stop_timer(job, started);
}

static void keep_quickest(G_GNUC_UNUSED void *kernel, void *value, G_GNUC_UNUSED void *context)
{
    choice *chosen = value;
    const size_t last = SB_COUNT(candidates) - 1;
    double to_beat = fmin(chosen->seconds[0], chosen->seconds[last]) * (1 - least_gain);
    for (size_t i = 1; i < last; i++) {
        if (chosen->seconds[i] > 0 && chosen->seconds[i] < to_beat) {
            to_beat = chosen->seconds[i];
            chosen->group = candidates[i];
        }
    }
}

static void time_candidates(sb_job *job)
{
    sb_job_upload_mirrors(job);
    if (job->driver->upload && sb_job_ok(job))
        job->driver->upload(job);
    for (job->trial = 1; job->trial <= SB_COUNT(candidates) && sb_job_ok(job); job->trial++) {
        const double started = sb_monotonic_s();
        job->driver->run(job);
        sb_job_wait(job);
        if (g_hash_table_size(job->groups) == 0 || sb_monotonic_s() - started > longest_run_s)
            break;
    }
    job->trial = 0;
    g_hash_table_foreach(job->groups, keep_quickest, NULL);
}

static bool read_choices(sb_job *job, const char *path)
{
    g_autoptr(GBytes) entry = sb_cache_read(path);
    if (!entry)
        return false;
    g_autoptr(GVariant) choices = g_variant_new_from_bytes(G_VARIANT_TYPE("a{su}"), entry, FALSE);
    GVariantIter each;
    g_variant_iter_init(&each, choices);
    const char *kernel = NULL;
    for (unsigned group = 0; g_variant_iter_next(&each, "{&su}", &kernel, &group);)
        choice_for(job, kernel)->group = group;
    return true;
}

static void add_choice(void *kernel, void *value, void *builder)
{
    g_variant_builder_add(builder, "{su}", kernel, ((const choice *)value)->group);
}

static void write_choices(sb_job *job, const char *path)
{
    GVariantBuilder builder;
    g_variant_builder_init(&builder, G_VARIANT_TYPE("a{su}"));
    g_hash_table_foreach(job->groups, add_choice, &builder);
    g_autoptr(GVariant) choices = g_variant_ref_sink(g_variant_builder_end(&builder));
    g_autoptr(GBytes) entry = g_variant_get_data_as_bytes(choices);
    sb_cache_write(path, entry);
}

static void report_choice(void *kernel, void *value, void *job)
{
    g_autofree char *metric = g_strconcat("group_", kernel, NULL);
    sb_job_metric(job, metric, ((const choice *)value)->group);
}

void sb_job_tune(sb_job *job)
{
    /* A job that does not fill the device waits on latency, whatever its groups. */
    if (!sb_job_ok(job) || !job->program || job->traits->host_processor ||
        job->spec->size < job->traits->units * job->traits->group)
        return;
    g_autofree char *program = sb_job_program_text(job);
    g_autofree char *octave = g_strdup_printf("%u", g_bit_storage(job->spec->size));
    g_autofree char *path = sb_cache_path("groups", sb_this_platform.name, job->traits->name,
                                          program, job->spec->method, octave, NULL);
    if (!read_choices(job, path)) {
        const double started = sb_monotonic_s();
        time_candidates(job);
        sb_job_metric(job, "tuning_s", sb_monotonic_s() - started);
        if (sb_job_ok(job))
            write_choices(job, path);
    }
    g_hash_table_foreach(job->groups, report_choice, job);
}
