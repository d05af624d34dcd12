/* An open backend, and the life of its jobs. Drivers do not need this. */
#ifndef SB_DEVICE_SESSION_H
#define SB_DEVICE_SESSION_H

#include "device/driver.h"
#include "device/nvml.h"

struct sb_session {
    const sb_host *host;
    sb_device *device; /* NULL under `emit`. */
    sb_traits traits;
    sb_nvml *nvml;       /* Or NULL. */
    GPtrArray *programs; /* Those of the live jobs. */
    sb_job *settler;     /* Made by the first eviction, with its buffer. */
    sb_buffer *eviction;
    void *staging; /* Made by the first copy that needs it. The device owns it. */
};

sb_status sb_session_open(const sb_host *host, const char *selector, sb_session **session,
                          sb_error *err);
void sb_session_close(sb_session *session);
/* The size of a buffer that no cache of the device can hold. */
size_t sb_session_uncached_bytes(const sb_session *session);
sb_status sb_session_measure_peaks(sb_session *session, sb_peaks *peaks, sb_error *err);

/* A job with no driver and no source yet. It may have failed already. */
sb_job *sb_job_new(sb_session *session, const sb_case *spec);
void sb_job_free(sb_job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_job, sb_job_free)
/* The job's status, with its message copied to err. */
sb_status sb_job_result(const sb_job *job, sb_error *err);

/* The whole program: switches, prelude and source. Free it with g_free. */
char *sb_job_program_text(sb_job *job);
/* Compiles it, unless a live job has the same one, and uploads the tapes. */
void sb_job_compile(sb_job *job);

/* The host's monotonic clock. */
double sb_monotonic_s(void);
/* Stopping takes what starting returned, and gives the device's time, or else the host's. */
double sb_job_start_timer(sb_job *job);
double sb_job_stop_timer(sb_job *job, double started);

/* On a device with work-groups: queues the eviction of its caches. After that, a GPU can be kept
 * busy for a moment, so that its timer does not count the launch of the first kernel. */
void sb_job_evict(sb_job *job);
void sb_job_hold(sb_job *job);

/* Chooses the groups of a prepared job's launches, and makes one of those that leave it open. */
void sb_job_tune(sb_job *job);
void sb_job_launch_tuned(sb_job *job, sb_launch launch);

/* A copy that is staged goes in pieces of this size. */
#define SB_PIECE_BYTES ((size_t)1 << 20)
/* Whether there is something to do, and it lies within the buffer. */
bool sb_job_reaches(sb_job *job, const sb_buffer *buffer, size_t offset, size_t bytes);
void sb_job_clear_mirrors(sb_job *job);
void sb_job_upload_mirrors(sb_job *job);
void sb_job_download_mirrors(sb_job *job);

#endif
