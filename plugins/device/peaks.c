/* The roofs: copy bandwidth beyond the caches, and fused multiply-adds. Each is the best of a few
 * runs, and counts only if its result is right. */
#include "device/session.h"
#include "kit/peer.h"

#include <math.h>

enum {
    CHAINS = 12, /* Covers the latency of two pipelines, and fits in 16 registers. */
    REPEATS = 5,
    MOST_ROUNDS = 1 << 20, /* The sum of the chains stays exact in f32. */
    PATTERN_BYTES = 1 << 16
};

static const double long_enough_s = 0.008, too_long_s = 0.2;

static unsigned vector_bytes(const sb_job *job)
{
    if (job->traits->kind == SB_KIND_CPU)
        return job->traits->lanes_f32 * 4;
    return job->traits->host_processor ? 64 : 0;
}

/* What a work item copies. A GPU wants neighbours to read neighbouring bytes. */
static unsigned block_bytes(const sb_job *job)
{
    if (job->traits->kind == SB_KIND_CPU)
        return PATTERN_BYTES;
    return job->traits->host_processor ? PATTERN_BYTES / job->traits->group : 16;
}

/* With no kernel, times the driver's own copy. */
static double time_copy(sb_job *job, const char *kernel, const sb_buffer *from, const sb_buffer *to)
{
    const double started = sb_job_start_timer(job);
    if (kernel)
        SB_LAUNCH(job, kernel, from->bytes / block_bytes(job), 0, sb_arg_buffer(from),
                  sb_arg_buffer(to));
    else
        sb_job_copy(job, to, 0, from, 0, from->bytes);
    return sb_job_stop_timer(job, started);
}

/* Looks at the first and last blocks, and at some between. */
static void check_copy(sb_job *job, const sb_buffer *to, uint8_t byte)
{
    enum { PLACES = 16 };
    g_autofree uint8_t *block = g_malloc0(PATTERN_BYTES);
    for (size_t place = 0; place <= PLACES; place++) {
        sb_job_read(job, to, (to->bytes - PATTERN_BYTES) * place / PLACES, PATTERN_BYTES, block);
        if (block[0] != byte || memcmp(block, block + 1, PATTERN_BYTES - 1) != 0)
            sb_job_fail(job, SB_ERR_FAILED, "the copy that measures bandwidth lost data");
    }
}

static double copy_rate(sb_job *job)
{
    const size_t bytes = sb_session_uncached_bytes(job->session);
    sb_buffer *from = sb_job_scratch(job, bytes);
    sb_buffer *to = sb_job_scratch(job, bytes);
    const char *const kernels[] = {"copy", vector_bytes(job) ? "stream" : NULL};
    double best_s = HUGE_VAL;
    for (size_t k = 0; k < SB_COUNT(kernels) && sb_job_ok(job); k++) {
        const uint8_t byte = (uint8_t)(0x3c + k);
        sb_job_fill(job, from, 0, bytes, byte);
        for (int repeat = 0; repeat < REPEATS; repeat++)
            best_s = fmin(best_s, time_copy(job, kernels[k], from, to));
        check_copy(job, to, byte);
    }
    sb_job_discard(job, from);
    sb_job_discard(job, to);
    return 2.0 * (double)bytes / best_s;
}

static void check_sums(sb_job *job, const sb_buffer *sums, sb_type type, int32_t rounds)
{
    const double expected = CHAINS * (rounds + (CHAINS - 1) / 2.0);
    g_autofree void *values = g_malloc0(sums->bytes);
    sb_job_read(job, sums, 0, sums->bytes, values);
    for (size_t i = 0; i < sums->bytes / sb_type_bytes(type); i++)
        if ((type == SB_F64 ? ((double *)values)[i] : (double)((float *)values)[i]) != expected)
            sb_job_fail(job, SB_ERR_FAILED, "the kernel that measures arithmetic lost operations");
}

static double fma_rate(sb_job *job, sb_type type)
{
    const uint64_t work_items = sb_job_resident(job) * (job->traits->kind == SB_KIND_CPU ? 64 : 4);
    const size_t values = work_items * MAX(vector_bytes(job) / sb_type_bytes(type), 1);
    const sb_buffer *sums = sb_job_scratch(job, values * sb_type_bytes(type));
    double best = 0;
    int32_t rounds = 8;
    for (int timed = 0; timed < REPEATS && sb_job_ok(job);) {
        sb_job_fill(job, sums, 0, sums->bytes, 0);
        const double started = sb_job_start_timer(job);
        SB_LAUNCH(job, type == SB_F64 ? "fma_f64" : "fma_f32", work_items, 0, sb_arg_i32(rounds),
                  sb_arg_scalar(job, 1), sb_arg_scalar(job, 1), sb_arg_buffer(sums));
        const double seconds = sb_job_stop_timer(job, started);
        check_sums(job, sums, type, rounds);
        const double flops = 2.0 * CHAINS * rounds * (double)values;
        /* On a busy host a run may be long only because it waited. Then more work raises the rate.
         */
        const bool rising = flops / seconds > 1.15 * best;
        best = fmax(best, flops / seconds);
        const bool grow = rising || flops / best < long_enough_s;
        if (grow && flops / best < too_long_s && rounds < MOST_ROUNDS) {
            rounds *= 2;
            timed = 0;
        } else {
            timed++;
        }
    }
    return best;
}

sb_status sb_session_measure_peaks(sb_session *session, sb_peaks *peaks, sb_error *err)
{
    const sb_case spec = {.struct_size = sizeof spec, .precision = SB_F32};
    g_autoptr(sb_job) job = sb_job_new(session, &spec);
    sb_job_define(job, "CHAINS", CHAINS);
    sb_job_define(job, "BLOCK_BYTES", block_bytes(job));
    sb_job_define(job, "VECTOR_BYTES", vector_bytes(job));
    sb_job_define(job, "WITH_F64", session->traits.f64);
    sb_job_include(job, "peaks.h");
    sb_job_compile(job);
    if (session->traits.kind == SB_KIND_CPU)
        sb_peer_settle(job->threads);
    const double copy_bytes_per_s = copy_rate(job);
    const double f32_flops = fma_rate(job, SB_F32);
    const double f64_flops = session->traits.f64 ? fma_rate(job, SB_F64) : 0;
    if (sb_job_ok(job)) {
        peaks->copy_bytes_per_s = copy_bytes_per_s;
        peaks->f32_flops = f32_flops;
        peaks->f64_flops = f64_flops;
    }
    return sb_job_result(job, err);
}
