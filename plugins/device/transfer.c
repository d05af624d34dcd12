/* Copies between the host and a device. A GPU's copy engine reads only pinned memory, which the
 * system may not move. An array that the device has pinned is copied directly. Anything else passes
 * through the two halves of a pinned staging area, one filling while the other is in flight.
 *
 * The drivers would take other memory too, but ROCm pins it anew for each copy, and stalls for
 * seconds on a mapped file, which every array of a case is. */
#include "device/session.h"

static bool is_pinned(const sb_buffer *buffer, const void *host, size_t bytes)
{
    const uintptr_t start = (uintptr_t)buffer->pinned;
    return start && (uintptr_t)host >= start && (uintptr_t)host + bytes <= start + buffer->bytes;
}

/* NULL if this copy needs none, or the job has failed for want of one. */
static char *staging_for(sb_job *job, const sb_buffer *buffer, const void *host, size_t bytes)
{
    sb_session *session = job->session;
    if (job->traits->host_processor || is_pinned(buffer, host, bytes))
        return NULL;
    if (!session->staging)
        job->status =
            sb_device_staging(job->device, 2 * SB_PIECE_BYTES, &session->staging, &job->error);
    return session->staging;
}

static char *half_for(char *staging, size_t at)
{
    return staging + at / SB_PIECE_BYTES % 2 * SB_PIECE_BYTES;
}

static void queue_write(sb_job *job, const sb_buffer *to, size_t offset, size_t bytes,
                        const void *from)
{
    if (sb_job_ok(job))
        job->status = sb_device_write(job->device, to, offset, bytes, from, &job->error);
}

static void queue_read(sb_job *job, const sb_buffer *from, size_t offset, size_t bytes, void *to)
{
    if (sb_job_ok(job))
        job->status = sb_device_read(job->device, from, offset, bytes, to, &job->error);
}

void sb_job_write(sb_job *job, const sb_buffer *to, size_t offset, size_t bytes, const void *from)
{
    if (!sb_job_reaches(job, to, offset, bytes))
        return;
    char *staging = staging_for(job, to, from, bytes);
    if (!staging)
        queue_write(job, to, offset, bytes, from);
    for (size_t at = 0; staging && at < bytes && sb_job_ok(job); at += SB_PIECE_BYTES) {
        const size_t piece = MIN(bytes - at, SB_PIECE_BYTES);
        memcpy(half_for(staging, at), (const char *)from + at, piece);
        if (at > 0)
            sb_job_wait(job);
        queue_write(job, to, offset + at, piece, half_for(staging, at));
    }
    sb_job_wait(job);
}

void sb_job_read(sb_job *job, const sb_buffer *from, size_t offset, size_t bytes, void *to)
{
    if (!sb_job_reaches(job, from, offset, bytes))
        return;
    char *staging = staging_for(job, from, to, bytes);
    if (staging)
        queue_read(job, from, offset, MIN(bytes, SB_PIECE_BYTES), staging);
    else
        queue_read(job, from, offset, bytes, to);
    sb_job_wait(job);
    for (size_t at = 0; staging && at < bytes && sb_job_ok(job); at += SB_PIECE_BYTES) {
        const size_t next = at + SB_PIECE_BYTES;
        if (next < bytes)
            queue_read(job, from, offset + next, MIN(bytes - next, SB_PIECE_BYTES),
                       half_for(staging, next));
        memcpy((char *)to + at, half_for(staging, at), MIN(bytes - at, SB_PIECE_BYTES));
        if (next < bytes)
            sb_job_wait(job);
    }
}

/* The array's mirror if it is a separate copy, or NULL. */
static const sb_buffer *copy_of(const sb_job *job, const sb_array *array)
{
    const sb_buffer *buffer = g_hash_table_lookup(job->mirrors, array);
    return buffer && !buffer->in_place ? buffer : NULL;
}

void sb_job_clear_mirrors(sb_job *job)
{
    for (uint32_t i = 0; i < job->spec->output_count; i++) {
        const sb_buffer *copy = copy_of(job, job->spec->outputs[i]);
        if (copy)
            sb_job_fill(job, copy, 0, copy->bytes, 0xff);
    }
}

void sb_job_upload_mirrors(sb_job *job)
{
    for (uint32_t i = 0; i < job->spec->input_count; i++) {
        const sb_buffer *copy = copy_of(job, job->spec->inputs[i]);
        if (copy)
            sb_job_write(job, copy, 0, copy->bytes, job->spec->inputs[i]->data);
    }
}

void sb_job_download_mirrors(sb_job *job)
{
    for (uint32_t i = 0; i < job->spec->output_count; i++) {
        const sb_buffer *copy = copy_of(job, job->spec->outputs[i]);
        if (copy)
            sb_job_read(job, copy, 0, copy->bytes, job->spec->outputs[i]->data);
    }
}
