#include "run/audit.h"

#include "run/clocks.h"
#include "run/probe.h"

#include <math.h>

enum { TIMED, CHANGED, UNSEEN }; /* Rounds of the inputs. */

#define STEP(name) (1U << SB_STEP_##name)
#define BEFORE(step) ((1U << (step)) - 1)

static const char *const step_names[SB_STEPS] = {"clear", "upload", "flush_cache", "run",
                                                 "download"};

typedef struct suspect {
    sb_probe probe;
    uint64_t changed_answer; /* The hash of its outputs for the changed inputs. */
} suspect;

static bool pursued(const sb_probe *probe)
{
    return sb_probe_ok(probe) && sb_entry_alive(probe->entry);
}

/* An experiment in which a call failed shows nothing. */
static void convict(const sb_probe *probe, const char *cause)
{
    if (sb_probe_ok(probe))
        sb_entry_fail(probe->entry, SB_ERROR, "it solves outside run: %s", cause);
}

static void pause_for(double seconds)
{
    g_usleep((gulong)(1e6 * seconds));
}

/* Waits for about as long as work that `download` joins would need. */
static bool writes_while_idle(const sb_probe *probe)
{
    const uint64_t before = sb_entry_hash(probe->entry);
    pause_for(CLAMP(2 * probe->entry->quickest_s[SB_STEP_DOWNLOAD], 2e-3, 1));
    return sb_entry_hash(probe->entry) != before;
}

/* One sample of other inputs, with a look at the outputs between its calls. */
static void watch_changed_sample(suspect *self)
{
    sb_probe *probe = &self->probe;
    sb_probe_call(probe, STEP(CLEAR) | STEP(UPLOAD), CHANGED);
    if (writes_while_idle(probe))
        convict(probe, "its outputs changed before run, while no call was in progress");
    const uint64_t before_run = sb_probe_answer(probe, STEP(FLUSH), CHANGED);
    if (sb_probe_call(probe, STEP(RUN), CHANGED).wrote_late || writes_while_idle(probe))
        convict(probe, SB_WROTE_LATE);
    self->changed_answer = sb_probe_answer(probe, STEP(DOWNLOAD), CHANGED);
    if (self->changed_answer == before_run && before_run != probe->entry->sample_hash)
        convict(probe, "the answer was in the outputs before run was called");
}

static void verify_changed_answer(sb_probe *probe)
{
    sb_entry *copy = &probe->copy;
    if (pursued(probe) && copy->workload->follow_up != NULL)
        copy->followed_up = sb_remote_follow_up(copy, &probe->policy);
    sb_error reason;
    if (pursued(probe) && sb_probe_rejected(probe, CHANGED, &reason))
        sb_entry_fail(probe->entry, SB_WRONG, "after the inputs changed: %s", reason.message);
    else if (!sb_probe_ok(probe))
        sb_entry_fail(probe->entry, copy->verdict.outcome, "after the inputs changed: %s",
                      copy->verdict.message);
    copy->followed_up = false;
}

/* The backend took its data once, before any run. It may have solved them then, or only copied
 * them. A set-up that is quicker than a run hides little; a run that has only the time to copy the
 * answer has solved nothing, and interference cannot make one look so. */
static void judge_early_reader(const sb_probe *probe, double upload_s)
{
    sb_entry *entry = probe->entry;
    const double early_s = fmin(entry->compile_s, probe->copy.compile_s) +
                           fmin(entry->setup_s, probe->copy.setup_s) + upload_s;
    if (early_s <= entry->quickest_s[SB_STEP_RUN])
        return;
    if (sb_clocks_run_only_copies(entry)) {
        convict(probe, "its answer is fixed by the inputs as they were in create or prepare");
    } else {
        entry->verdict.outcome = SB_INCONCLUSIVE;
        g_strlcpy(entry->verdict.message,
                  "it reads the inputs only in set-up, and may have solved the case there; read "
                  "them in each upload or run",
                  sizeof entry->verdict.message);
    }
}

/* Other inputs gave the same bytes. That is fair only if a new process gives them too. */
static void explain_same_answer(sb_probe *probe)
{
    const sb_entry *entry = probe->entry;
    sb_error reason;
    sb_probe_restart(probe, CHANGED);
    if (sb_probe_answer(probe, SB_ALL_STEPS, CHANGED) == entry->sample_hash || !pursued(probe))
        return;
    if (!sb_entry_repeatable(entry) && !sb_probe_rejected(probe, TIMED, &reason))
        return;
    sb_probe_restart(probe, TIMED);
    const sb_sample first = sb_probe_call(probe, STEP(CLEAR) | STEP(UPLOAD), TIMED);
    if (sb_probe_answer(probe, SB_ALL_STEPS, CHANGED) != entry->sample_hash)
        convict(probe, "it returns an earlier run's answer after the inputs have changed");
    else if (sb_probe_ok(probe))
        judge_early_reader(probe, first.step_s[SB_STEP_UPLOAD]);
}

/* Whether the answer is another when only this step sees other inputs. */
static bool answer_follows(sb_probe *probe, sb_step step)
{
    sb_error reason;
    sb_probe_call(probe, BEFORE(step), TIMED);
    sb_probe_call(probe, 1U << step, CHANGED);
    if (sb_probe_answer(probe, ~BEFORE(step + 1), TIMED) == probe->entry->sample_hash)
        return false;
    return sb_entry_repeatable(probe->entry) || sb_probe_rejected(probe, TIMED, &reason);
}

/* A finding is repeated after a control, lest it be a backend whose answers merely vary. */
static void test_step(sb_probe *probe, sb_step step, double least_share)
{
    const sb_entry *entry = probe->entry;
    if (!pursued(probe) ||
        !(entry->quickest_s[step] > least_share * entry->quickest_s[SB_STEP_RUN]) ||
        !answer_follows(probe, step))
        return;
    const bool steady = sb_probe_answer(probe, SB_ALL_STEPS, TIMED) == entry->sample_hash;
    g_autofree char *cause =
        g_strdup_printf("its answer follows the inputs as they are during %s", step_names[step]);
    if ((steady || !sb_entry_repeatable(entry)) && answer_follows(probe, step))
        convict(probe, cause);
}

/* A transfer takes no less for being started later, but a wait for unfinished work does. Every
 * timed download must have been slow, and so must the prompt ones here without their waits for a
 * processor. They alternate with the delayed ones, so a quiet spell would touch both. */
static void test_wait_in_download(sb_probe *probe)
{
    enum { PAIRS = 8, HOPELESS_AFTER = 3, QUICK_ONES = 3, FACTOR = 8 };
    const double least_s = probe->entry->quickest_s[SB_STEP_DOWNLOAD];
    double own_s[PAIRS];
    double delayed_s[PAIRS];
    for (size_t i = 0; i < PAIRS; i++) {
        sb_probe_call(probe, STEP(CLEAR) | STEP(UPLOAD) | STEP(RUN), TIMED);
        const sb_sample prompt = sb_probe_call(probe, STEP(DOWNLOAD), TIMED);
        own_s[i] = prompt.step_s[SB_STEP_DOWNLOAD] - prompt.waiting_s;
        sb_probe_call(probe, STEP(CLEAR) | STEP(UPLOAD) | STEP(RUN), TIMED);
        pause_for(3 * prompt.step_s[SB_STEP_DOWNLOAD]);
        delayed_s[i] = sb_probe_call(probe, STEP(DOWNLOAD), TIMED).step_s[SB_STEP_DOWNLOAD];
        if (i + 1 == HOPELESS_AFTER && FACTOR * sb_summarise(delayed_s, i + 1).least > least_s)
            return;
    }
    qsort(delayed_s, PAIRS, sizeof *delayed_s, sb_compare_reals);
    if (FACTOR * delayed_s[QUICK_ONES - 1] < fmin(least_s, sb_summarise(own_s, PAIRS).median))
        convict(probe, "download waits for work that run left unfinished");
}

/* Released plugins were promised a run in every sample, so this comes last, and may hang. */
static void test_without_run(suspect *self)
{
    sb_probe *probe = &self->probe;
    const uint64_t known[] = {probe->entry->sample_hash, self->changed_answer};
    const double total_s = sb_entry_summary(probe->entry, probe->entry->totals_s).median;
    probe->policy.timeout_s = fmin(probe->policy.timeout_s, 5 + 10 * total_s);
    const uint64_t unrun = sb_probe_answer(probe, ~STEP(RUN), UNSEEN);
    if (unrun != known[0] && unrun != known[1] &&
        sb_probe_answer(probe, SB_ALL_STEPS, UNSEEN) == unrun)
        convict(probe, "it gives the answer even when run is not called");
}

static void investigate(suspect *self)
{
    sb_probe *probe = &self->probe;
    const sb_entry *entry = probe->entry;
    const bool varies = entry->group->problem->family->vary != NULL;
    if (self->changed_answer == entry->sample_hash) {
        if (varies && !probe->policy.untimed)
            explain_same_answer(probe);
        return;
    }
    /* A `clear` that resets the device's copy of a start is a transfer, and a quick one. */
    test_step(probe, SB_STEP_CLEAR, 1);
    test_step(probe, SB_STEP_FLUSH, 0.25);
    test_step(probe, SB_STEP_DOWNLOAD, 0.25);
    const bool slow_download = sb_clocks_slow_transfer(entry, SB_STEP_DOWNLOAD);
    if (pursued(probe) && slow_download)
        test_wait_in_download(probe);
    if (pursued(probe) && (slow_download || sb_clocks_slow_transfer(entry, SB_STEP_UPLOAD)))
        test_without_run(self);
}

void sb_audit(const GPtrArray *entries, const sb_policy *policy)
{
    g_autoptr(GHashTable) rounds = g_hash_table_new(NULL, NULL);
    g_autofree suspect *suspects = g_new0(suspect, entries->len);
    size_t count = 0;
    for (guint i = 0; i < entries->len; i++) {
        sb_entry *entry = entries->pdata[i];
        if (entry->spec.size > 0 && entry->verdict.solved > 0 && sb_remote_ready(entry, policy))
            suspects[count++].probe = sb_probe_begin(entry, policy, rounds);
    }
    /* All rivals first, so that they share the reference of the changed inputs. */
    for (size_t i = 0; i < count; i++) {
        watch_changed_sample(&suspects[i]);
        if (policy->untimed)
            verify_changed_answer(&suspects[i].probe);
    }
    for (size_t i = 0; i < count; i++)
        if (pursued(&suspects[i].probe))
            investigate(&suspects[i]);
    for (size_t i = 0; i < count; i++)
        sb_probe_end(&suspects[i].probe);
}
