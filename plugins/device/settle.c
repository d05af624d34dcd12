/* The state of a device with work-groups at the start of a timed run. See kernels/settle.h. */
#include "device/session.h"

/* A round takes some 30 cycles, so this is about 20 microseconds: a few launches' worth. */
enum { HOLD_ROUNDS = 1024 };

/* The session's own job, which holds the kernels and their buffer. */
static sb_job *settler_of(sb_session *session)
{
    static const sb_case spec = {.struct_size = sizeof spec, .precision = SB_F32};
    if (session->settler)
        return session->settler;
    sb_job *job = session->settler = sb_job_new(session, &spec);
    sb_job_include(job, "settle.h");
    sb_job_compile(job);
    const size_t bytes = sb_session_uncached_bytes(session);
    session->eviction = sb_job_scratch(job, bytes);
    sb_job_fill(job, session->eviction, 0, bytes, 0);
    return job;
}

/* A failure of the settler is the job's, and the next job tries again. */
static void pass_on_failure(sb_job *job)
{
    sb_session *session = job->session;
    if (sb_job_ok(session->settler))
        return;
    sb_job_fail(job, session->settler->status, "%s", session->settler->error.message);
    g_clear_pointer(&session->settler, sb_job_free);
}

void sb_job_evict(sb_job *job)
{
    sb_job *settler = settler_of(job->session);
    const sb_buffer *buffer = job->session->eviction;
    if (sb_job_ok(settler))
        SB_LAUNCH(settler, "evict", sb_job_resident(settler), 0,
                  sb_arg_i64((int64_t)(buffer->bytes / 4)), sb_arg_buffer(buffer));
    pass_on_failure(job);
}

void sb_job_hold(sb_job *job)
{
    sb_session *session = job->session;
    if (!session->settler || session->traits.host_processor)
        return;
    SB_LAUNCH(session->settler, "hold", 1, 1, sb_arg_i32(HOLD_ROUNDS),
              sb_arg_buffer(session->eviction));
    pass_on_failure(job);
}
