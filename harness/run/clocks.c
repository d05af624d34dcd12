#include "run/clocks.h"

#include <math.h>

/* A sample is disturbed if a thread waited for a processor during this much of it. */
static const double DISTURBING_SHARE = 0.05;
/* What launching and waiting may add to a call, beyond the device's own time. */
static const double CALL_OVERHEAD_S = 200e-6;
/* Slower than any bus or transposition. */
static const double SLOW_BYTES_PER_S = 1e9;
static const double SLOW_LATENCY_S = 1e-3;
/* How far an honest run may beat the roofs. They are measured beyond the caches, of which some
 * backends evict nothing, and without matrix units. */
static const double BANDWIDTH_MARGIN = 16;
static const double FLOP_MARGIN = 32;
/* Fewer bytes stay in the nearest cache, where no roof applies. */
static const double LEAST_BYTES = 1 << 16;
/* Too short a call to wake a thread or a device has one core's bandwidth at most. */
static const double SOLITARY_CALL_S = 2e-6;
static const double CORE_BYTES_PER_S = 256e9;

static bool on_gpu(const sb_entry *entry)
{
    return strcmp(sb_plugin_fact(entry->planned->plugin, "gpu"), "1") == 0;
}

void sb_clocks_record(sb_entry *entry, const sb_sample *sample)
{
    const double call_s = sample->step_s[SB_STEP_RUN];
    /* A GPU's own timer does not wait for the host. */
    if (isnan(sample->device_s) || !on_gpu(entry)) {
        entry->disturbed += sample->waiting_s > DISTURBING_SHARE * call_s + CALL_OVERHEAD_S;
        g_array_append_val(entry->paces_s, sample->pace_s);
    }
    double time_s = isnan(sample->device_s) ? call_s : sample->device_s;
    double total_s = sample->step_s[SB_STEP_UPLOAD] + call_s + sample->step_s[SB_STEP_DOWNLOAD];
    g_array_append_val(entry->times_s, time_s);
    g_array_append_val(entry->totals_s, total_s);
    for (sb_step step = 0; step < SB_STEPS; step++)
        entry->quickest_s[step] = fmin(entry->quickest_s[step], sample->step_s[step]);
    if (time_s < 0 || time_s > 1.1 * call_s + CALL_OVERHEAD_S)
        sb_entry_fail(entry, SB_ERROR, "it reports %.3g s for a call that took %.3g s", time_s,
                      call_s);
    else if (sample->wrote_late)
        sb_entry_fail(entry, SB_ERROR, "it solves outside run: " SB_WROTE_LATE);
}

static double median_s(const sb_entry *entry)
{
    return sb_entry_summary(entry, entry->times_s).median;
}

bool sb_clocks_disagree(const sb_entry *entry)
{
    const double device_s = median_s(entry);
    const double call_s = entry->quickest_s[SB_STEP_RUN];
    return device_s < 0.5 * (call_s - CALL_OVERHEAD_S) ||
           (entry->spec.size > 0 && device_s < 1e-3 * call_s);
}

static double bytes_of(const sb_array *const *arrays, uint32_t count)
{
    double bytes = 0;
    for (uint32_t i = 0; i < count; i++)
        bytes += (double)sb_array_bytes(arrays[i]);
    return bytes;
}

bool sb_clocks_slow_transfer(const sb_entry *entry, sb_step step)
{
    const sb_case *spec = &entry->spec;
    const double bytes = step == SB_STEP_UPLOAD ? bytes_of(spec->inputs, spec->input_count)
                                                : bytes_of(spec->outputs, spec->output_count);
    return entry->quickest_s[step] >
           fmax(entry->quickest_s[SB_STEP_RUN], SLOW_LATENCY_S + bytes / SLOW_BYTES_PER_S);
}

bool sb_clocks_run_only_copies(const sb_entry *entry)
{
    const double bytes = bytes_of(entry->spec.outputs, entry->spec.output_count);
    return !on_gpu(entry) &&
           entry->quickest_s[SB_STEP_RUN] < 10 * SOLITARY_CALL_S + bytes / SLOW_BYTES_PER_S;
}

/* The time that the case's bytes or flops take at a roof. NaN if either is unknown. */
static double bandwidth_floor_s(const sb_entry *entry, const sb_peaks *roofs)
{
    const double bytes = sb_metrics_get(entry->verdict.metrics, "bytes");
    return roofs->copy_bytes_per_s > 0 ? bytes / roofs->copy_bytes_per_s : (double)NAN;
}

static double flop_floor_s(const sb_entry *entry, const sb_peaks *roofs)
{
    const double rate = entry->spec.precision == SB_F64 ? roofs->f64_flops : roofs->f32_flops;
    return rate > 0 ? sb_metrics_get(entry->verdict.metrics, "flops") / rate : (double)NAN;
}

/* The roof that rules the time out, or NULL. */
static const char *broken_roof(const sb_entry *entry)
{
    const sb_peaks *roofs = &entry->planned->plugin->ceilings;
    if (BANDWIDTH_MARGIN * median_s(entry) < bandwidth_floor_s(entry, roofs))
        return "bandwidth";
    return FLOP_MARGIN * median_s(entry) < flop_floor_s(entry, roofs) ? "arithmetic" : NULL;
}

static void judge_by_roofs(sb_entry *entry)
{
    const sb_result result = sb_entry_result(entry);
    const double bytes = sb_metrics_get(result.metrics, "bytes");
    const double call_s = entry->quickest_s[SB_STEP_RUN];
    if (!(result.solved >= SB_LEAST_SOLVED && bytes >= LEAST_BYTES) || sb_result_simulated(&result))
        return;
    if (call_s < SOLITARY_CALL_S && bytes > CORE_BYTES_PER_S * call_s)
        sb_entry_fail(entry, SB_ERROR, "run returned in %.3g s, too soon to have moved %.3g bytes",
                      call_s, bytes);
    if (broken_roof(entry) == NULL)
        return;
    /* The roofs may have been measured in a slow spell. */
    sb_plugin_raise_ceilings(entry->planned->plugin);
    const char *roof = broken_roof(entry);
    if (roof != NULL)
        sb_entry_fail(entry, SB_ERROR, "the device's %s roof rules out a time of %.3g s", roof,
                      result.time_s);
}

void sb_clocks_judge(sb_entry *entry, bool evicted)
{
    if (sb_clocks_disagree(entry))
        sb_entry_fail(entry, SB_ERROR, "it reports %.3g s for calls that took at least %.3g s",
                      median_s(entry), entry->quickest_s[SB_STEP_RUN]);
    else if (evicted)
        judge_by_roofs(entry);
}

static void add_share(sb_metrics *metrics, const char *name, double share)
{
    if (!isfinite(share))
        return;
    sb_metrics_set(metrics, name, share);
    sb_metrics_set(metrics, "roofline_share",
                   fmax(share, sb_metrics_get(metrics, "roofline_share")));
}

void sb_clocks_add_shares(sb_entry *entry)
{
    const sb_peaks *roofs = &entry->planned->plugin->peaks;
    sb_metrics *metrics = entry->verdict.metrics;
    add_share(metrics, "bandwidth_share", bandwidth_floor_s(entry, roofs) / median_s(entry));
    add_share(metrics, "flop_share", flop_floor_s(entry, roofs) / median_s(entry));
}
