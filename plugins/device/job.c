/* A job's errors, buffers and launches. */
#include "device/session.h"

#include <time.h>

void sb_job_fail(sb_job *job, sb_status status, const char *format, ...)
{
    if (!sb_job_ok(job))
        return;
    job->status = status;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(job->error.message, sizeof job->error.message, format, arguments);
    va_end(arguments);
}

sb_status sb_job_result(const sb_job *job, sb_error *err)
{
    if (!sb_job_ok(job))
        *err = job->error;
    return job->status;
}

void sb_job_metric(sb_job *job, const char *name, double value)
{
    if (job->device && sb_job_ok(job))
        job->host->metric(job->host, name, value);
}

static sb_buffer *allocate(sb_job *job, sb_buffer buffer, void *host)
{
    if (!sb_job_ok(job))
        return NULL;
    job->status = sb_device_alloc(job->device, &buffer, host, &job->error);
    if (!sb_job_ok(job))
        return NULL;
    sb_buffer *owned = g_memdup2(&buffer, sizeof buffer);
    g_ptr_array_add(job->buffers, owned);
    return owned;
}

static sb_buffer *mirror(sb_job *job, const sb_array *array, const char *name)
{
    if (!array) {
        sb_job_fail(job, SB_ERR_FAILED, "the case has no array named %s", name);
        return NULL;
    }
    sb_buffer *buffer = g_hash_table_lookup(job->mirrors, array);
    if (!buffer) {
        buffer = allocate(job, (sb_buffer){.bytes = sb_array_bytes(array)}, array->data);
        g_hash_table_insert(job->mirrors, (void *)array, buffer);
    }
    return buffer;
}

sb_buffer *sb_job_input(sb_job *job, const char *name)
{
    return mirror(job, sb_case_input(job->spec, name), name);
}

sb_buffer *sb_job_output(sb_job *job, const char *name)
{
    return mirror(job, sb_case_output(job->spec, name), name);
}

sb_buffer *sb_job_scratch(sb_job *job, size_t bytes)
{
    return allocate(job, (sb_buffer){.bytes = bytes}, NULL);
}

sb_buffer *sb_job_packed_scratch(sb_job *job, size_t bytes)
{
    return allocate(job, (sb_buffer){.bytes = bytes, .packed = true}, NULL);
}

sb_buffer *sb_job_constant(sb_job *job, const void *data, size_t bytes)
{
    sb_buffer *buffer = sb_job_scratch(job, bytes);
    sb_job_write(job, buffer, 0, bytes, data);
    return buffer;
}

sb_buffer *sb_job_view(sb_job *job, const sb_array *array)
{
    if (job->traits->kind == SB_KIND_CPU)
        return allocate(job, (sb_buffer){.bytes = sb_array_bytes(array)}, array->data);
    return sb_job_constant(job, array->data, sb_array_bytes(array));
}

void sb_job_discard(sb_job *job, sb_buffer *buffer)
{
    if (!buffer)
        return;
    g_ptr_array_remove_fast(job->buffers, buffer);
    if (!buffer->in_place)
        sb_device_free(job->device, buffer);
    g_free(buffer);
}

bool sb_job_reaches(sb_job *job, const sb_buffer *buffer, size_t offset, size_t bytes)
{
    if (!sb_job_ok(job) || bytes == 0)
        return false;
    const size_t size = buffer ? buffer->bytes : 0;
    if (offset > size || bytes > size - offset)
        sb_job_fail(job, SB_ERR_FAILED, "%zu bytes at %zu lie outside a buffer of %zu", bytes,
                    offset, size);
    return sb_job_ok(job);
}

void sb_job_fill(sb_job *job, const sb_buffer *to, size_t offset, size_t bytes, uint8_t byte)
{
    if (sb_job_reaches(job, to, offset, bytes))
        job->status = sb_device_fill(job->device, to, offset, bytes, byte, &job->error);
}

void sb_job_copy(sb_job *job, const sb_buffer *to, size_t to_offset, const sb_buffer *from,
                 size_t from_offset, size_t bytes)
{
    if (sb_job_reaches(job, to, to_offset, bytes) && sb_job_reaches(job, from, from_offset, bytes))
        job->status =
            sb_device_copy(job->device, to, to_offset, from, from_offset, bytes, &job->error);
}

void sb_job_wait(sb_job *job)
{
    if (sb_job_ok(job))
        job->status = sb_device_wait(job->device, &job->error);
}

double sb_monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double sb_job_start_timer(sb_job *job)
{
    sb_job_wait(job);
    const double started = sb_monotonic_s();
    if (sb_job_ok(job))
        job->status = sb_device_timer_start(job->device, &job->error);
    return started;
}

double sb_job_stop_timer(sb_job *job, double started)
{
    double seconds = 0;
    if (sb_job_ok(job))
        job->status = sb_device_timer_stop(job->device, &seconds, &job->error);
    return seconds > 0 ? seconds : sb_monotonic_s() - started;
}

void sb_job_launch(sb_job *job, const char *kernel, uint64_t work_items, unsigned group,
                   const sb_arg *args, size_t arg_count)
{
    if (!job->program || arg_count > SB_MAX_ARGS)
        sb_job_fail(job, SB_ERR_FAILED, "kernel %s has no program, or too many arguments", kernel);
    if (job->traits->kind == SB_KIND_CPU)
        group = job->threads;
    else if (group > job->traits->largest_group)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "kernel %s needs groups of %u, and the limit is %u",
                    kernel, group, job->traits->largest_group);
    if (!sb_job_ok(job) || work_items == 0)
        return;
    const sb_launch launch = {kernel, work_items, group, args, arg_count};
    if (group == 0)
        sb_job_launch_tuned(job, launch);
    else
        job->status = sb_device_launch(job->device, job->program, &launch, &job->error);
}
