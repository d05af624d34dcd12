/* The plugin's table of functions, over the families' drivers. */
#include "device/session.h"
#include "kit/peer.h"

enum { MOST_METHODS = 128, OPTIONS_BYTES = 256 };

static const sb_driver *find_method(const sb_case *spec, unsigned *method)
{
    for (const sb_driver *const *driver = sb_drivers; *driver; driver++) {
        for (*method = 0; *method < (*driver)->method_count; ++*method) {
            const sb_driver_method *row = &(*driver)->methods[*method];
            if ((row->kinds & sb_this_platform.kind) &&
                strcmp((*driver)->family, spec->family) == 0 &&
                strcmp(row->method.name, spec->method) == 0)
                return *driver;
        }
    }
    return NULL;
}

static sb_job *write_job(sb_session *session, const sb_case *spec)
{
    sb_job *job = sb_job_new(session, spec);
    const sb_driver *driver = find_method(spec, &job->method);
    if (!driver)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "%s has no %s method named %s", sb_this_platform.name,
                    spec->family, spec->method);
    if (driver && sb_job_ok(job)) {
        job->driver = driver;
        job->state = g_malloc0(driver->state_bytes);
        driver->source(job);
    }
    return job;
}

/* Calls an optional hook, and lets the device finish, so that no stage is charged for another. */
static sb_status finish(sb_job *job, void (*hook)(sb_job *), sb_error *err)
{
    if (hook && sb_job_ok(job))
        hook(job);
    sb_job_wait(job);
    return sb_job_result(job, err);
}

static sb_status open_backend(const sb_host *host, const char *selector, void **device,
                              sb_error *err)
{
    sb_session *session = NULL;
    const sb_status status = sb_session_open(host, selector, &session, err);
    *device = session;
    return status;
}

static void close_backend(void *device)
{
    sb_session_close(device);
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    g_autoptr(sb_job) job = write_job(device, spec);
    sb_job_compile(job);
    if (!sb_job_ok(job))
        return sb_job_result(job, err);
    if (job->traits->kind == SB_KIND_CPU) {
        sb_job_metric(job, "threads", job->threads);
        if (!job->driver->no_lanes)
            sb_job_metric(job, "lanes", job->lanes);
    }
    const sb_status status = finish(job, job->driver->create, err);
    if (status == SB_OK)
        *created = g_steal_pointer(&job);
    return status;
}

static sb_status prepare(void *handle, sb_error *err)
{
    sb_job *job = handle;
    if (job->driver->prepare && sb_job_ok(job))
        job->driver->prepare(job);
    return finish(job, sb_job_tune, err);
}

static sb_status clear(void *handle, sb_error *err)
{
    sb_job *job = handle;
    sb_job_clear_mirrors(job);
    return finish(job, job->driver->clear, err);
}

static sb_status upload(void *handle, sb_error *err)
{
    sb_job *job = handle;
    sb_job_upload_mirrors(job);
    return finish(job, job->driver->upload, err);
}

static sb_status download(void *handle, sb_error *err)
{
    sb_job *job = handle;
    sb_job_download_mirrors(job);
    return finish(job, job->driver->download, err);
}

static sb_status flush_cache(void *handle, sb_error *err)
{
    sb_job *job = handle;
    if (job->traits->kind == SB_KIND_CPU) {
        sb_peer_settle(job->threads);
        return SB_OK;
    }
    sb_job_evict(job);
    /* The last untimed moment before a run, with the device busy. */
    if (job->session->nvml && job->seen.runs > 0)
        sb_nvml_sample(job->session->nvml, job);
    return finish(job, NULL, err);
}

static sb_status run(void *handle, double *device_time_s, sb_error *err)
{
    sb_job *job = handle;
    job->seen.runs++;
    sb_job_hold(job);
    if (sb_job_ok(job))
        job->status = sb_device_timer_start(job->device, &job->error);
    if (sb_job_ok(job))
        job->driver->run(job);
    if (sb_job_ok(job))
        job->status = sb_device_timer_stop(job->device, device_time_s, &job->error);
    return sb_job_result(job, err);
}

static sb_status follow_up(void *handle, sb_error *err)
{
    sb_job *job = handle;
    if (!job->driver->follow_up)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s has no second stage", job->spec->family);
    job->driver->follow_up(job);
    sb_job_download_mirrors(job);
    return finish(job, NULL, err);
}

static void release(void *handle)
{
    sb_job *job = handle;
    sb_error ignored;
    if (job->session->nvml && job->seen.runs > 0 &&
        sb_case_setting(job->spec, SB_SETTING_MEASURE_ENERGY, 0) != 0 &&
        upload(job, &ignored) == SB_OK)
        sb_nvml_measure_energy(job->session->nvml, job);
    sb_job_free(job);
}

static sb_status emit(const sb_host *host, const sb_case *spec, const char *arch, sb_error *err)
{
    sb_session session = {.host = host};
    sb_device_nominal(arch, &session.traits);
    g_autoptr(sb_job) job = write_job(&session, spec);
    if (job->source->len == 0)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "%s runs %s with no kernels of its own",
                    sb_this_platform.name, spec->method);
    g_autofree char *text = sb_job_program_text(job);
    g_autoptr(GString) report = g_string_new(NULL);
    if (arch && sb_job_ok(job))
        job->status = sb_device_inspect(text, job->strict, arch, report, &job->error);
    if (sb_job_ok(job))
        host->print(host, arch ? report->str : text);
    return sb_job_result(job, err);
}

static sb_status measure_peaks(void *device, sb_peaks *peaks, sb_error *err)
{
    return sb_session_measure_peaks(device, peaks, err);
}

static sb_method describe(const sb_driver *driver, const sb_driver_method *row, char *options)
{
    sb_method method = row->method;
    method.family = driver->family;
    if (row->default_on & sb_this_platform.kind)
        method.flags |= SB_METHOD_DEFAULT;
    if (sb_this_platform.kind == SB_KIND_CPU) {
        g_snprintf(options, OPTIONS_BYTES, "threads%s%s%s", driver->no_lanes ? "" : ",lanes",
                   method.options ? "," : "", method.options ? method.options : "");
        method.options = options;
    }
    return method;
}

const sb_backend *solvebench_backend(void)
{
    static sb_method methods[MOST_METHODS];
    static char options[MOST_METHODS][OPTIONS_BYTES];
    static sb_backend backend;

    uint32_t count = 0;
    for (const sb_driver *const *driver = sb_drivers; *driver; driver++) {
        for (size_t i = 0; i < (*driver)->method_count; i++) {
            if (!((*driver)->methods[i].kinds & sb_this_platform.kind))
                continue;
            g_assert(count < MOST_METHODS);
            methods[count] = describe(*driver, &(*driver)->methods[i], options[count]);
            count++;
        }
    }
    backend = (sb_backend){
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = sb_this_platform.name,
        .summary = sb_this_platform.summary,
        .method_count = count,
        .methods = methods,
        .open = open_backend,
        .close = close_backend,
        .create = create,
        .run = run,
        .release = release,
        .prepare = prepare,
        .clear = clear,
        .upload = upload,
        .download = download,
        .flush_cache = flush_cache,
        .follow_up = follow_up,
        .emit = emit,
        .measure_peaks = measure_peaks,
    };
    return &backend;
}
