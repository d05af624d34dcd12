/* One case while it is measured: its workload, its job in a worker, and its result so far. */
#ifndef SB_RUN_ENTRY_H
#define SB_RUN_ENTRY_H

#include "base/judge.h"
#include "base/statistics.h"
#include "run/plan.h"
#include "store/results.h"

typedef struct sb_entry {
    const sb_group *group;
    const sb_planned *planned;
    sb_workload *workload; /* Borrowed, like the outputs, from the contest. */
    GPtrArray *outputs;    /* sb_shared_array */
    sb_case spec;
    struct sb_entry *partner; /* Under --against, or NULL. */
    unsigned visit_rounds;    /* With a partner: the samples of each visit, once that is settled. */

    sb_verdict verdict; /* The worst over all samples. Its numbers are NaN until it has some. */
    sb_status failure;  /* Why the verdict is SB_ERROR. */
    bool followed_up;
    double compile_s, setup_s, spent_s;
    GArray *times_s;             /* By the device's timer if it has one. */
    GArray *totals_s;            /* With transfers, by the worker's clock. */
    GArray *paces_s;             /* The host's pace after each, unless a GPU's timer counts. */
    double quickest_s[SB_STEPS]; /* Of each call, over the samples. */

    unsigned disturbed; /* Samples that other work on the host lengthened. */

    struct {
        uint32_t number;     /* 0 for none. */
        unsigned generation; /* The plugin's, when the job was made. */
        bool warm;
    } job;
    unsigned answers;     /* How many were verified, because they differed from the one before. */
    uint64_t sample_hash; /* Of the last of them. */
} sb_entry;

sb_entry *sb_entry_new(const sb_group *group, const sb_planned *planned);
void sb_entry_free(void *memory);

/* Gives it the case that its backend will see. */
void sb_entry_bind(sb_entry *entry, sb_workload *workload, GPtrArray *outputs);

/* Ends it. Only the first failure is kept. */
SB_PRINTF(3, 4) void sb_entry_fail(sb_entry *entry, sb_outcome outcome, const char *format, ...);
/* Likewise, as SB_UNSUPPORTED or SB_ERROR according to a status. */
void sb_entry_refuse(sb_entry *entry, sb_status status, const sb_error *err);

static inline bool sb_entry_alive(const sb_entry *entry)
{
    return sb_outcome_timed(entry->verdict.outcome);
}

static inline bool sb_entry_paired(const sb_entry *entry)
{
    return entry->partner != NULL && sb_entry_alive(entry) && sb_entry_alive(entry->partner);
}

/* Of a paired entry on the new side, after a whole number of visits. */
sb_contrast sb_entry_contrast(const sb_entry *entry);

/* Whether the median is among the disturbed samples. */
static inline bool sb_entry_disturbed(const sb_entry *entry)
{
    return sb_entry_alive(entry) && 2 * entry->disturbed >= entry->times_s->len;
}

/* Whether its runs can be expected to give the same bytes. */
static inline bool sb_entry_repeatable(const sb_entry *entry)
{
    return entry->answers == 1 && !(entry->planned->claim->flags & SB_METHOD_VARIES);
}

/* Of the outputs as they are now. */
uint64_t sb_entry_hash(const sb_entry *entry);
/* The family's verdict on them. It shares the entry's metrics. */
sb_status sb_entry_judge(const sb_entry *entry, sb_verdict *verdict, sb_error *err);
/* Judges them, unless they are those that were judged last. The entry keeps the worst status, the
 * least `solved` and the largest error. */
void sb_entry_verify(sb_entry *entry);

/* The answer in the outputs. */
sb_answer sb_entry_answer(const sb_entry *entry);

/* All NaN unless the entry is alive: a failed case has no time. */
sb_summary sb_entry_summary(const sb_entry *entry, const GArray *seconds);

/* Its row of results.csv, which borrows from it and belongs to no run. */
sb_result sb_entry_result(const sb_entry *entry);

#endif
