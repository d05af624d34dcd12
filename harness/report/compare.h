/* Tells what got wrong or slower between two runs, and what is only noise. */
#ifndef SB_REPORT_COMPARE_H
#define SB_REPORT_COMPARE_H

#include "base/judge.h"
#include "store/results.h"

/* From worst to best. */
typedef enum sb_change {
    SB_CHANGE_BROKEN,
    SB_CHANGE_MISSING,
    SB_CHANGE_SOLVED_FEWER,
    SB_CHANGE_SLOWER,
    SB_CHANGE_NOISY, /* A slow-down past the threshold is neither shown nor ruled out. */
    SB_CHANGE_STILL_FAILING,
    SB_CHANGE_NEW,
    SB_CHANGE_FIXED,
    SB_CHANGE_FASTER,
    SB_CHANGE_SAME,
    SB_CHANGE_COUNT
} sb_change;

const char *sb_change_name(sb_change change);

static inline bool sb_change_regresses(sb_change change)
{
    return change <= SB_CHANGE_SLOWER;
}

typedef struct sb_pair {
    const sb_result *before, *after; /* One may be NULL. */
    sb_change change;
    bool timed;  /* Whether `times` is set. */
    bool paired; /* The two were sampled in the same rounds. */
    sb_contrast times;
} sb_pair;

/* Within a run's folder: the runs that measured its cases again. */
#define SB_AGAIN_FOLDER "again"

/* Reads a run's folder, or a folder of such folders, with their repeats. A case that one machine
 * ran several times becomes one, with all the samples and the worst status. */
sb_status sb_pairs_read_side(const char *folder, sb_results **results, sb_error *err);

/* Matches cases by name or, given two backends, the first's cases with the second's. Returns an
 * array of sb_pair that has yet to be judged. */
GArray *sb_pairs_match(const sb_results *before, const sb_results *after,
                       const char *const backends[2]);

/* Likewise for the two sides of `run --against`. */
GArray *sb_pairs_match_sides(const sb_results *results);

/* The two backends that a comparison across backends most plainly means. */
sb_status sb_pairs_guess_backends(const sb_results *before, const sb_results *after,
                                  const char *backends[2], sb_error *err);

/* Sentences on how the machines, devices, seeds and problem files of the pairs differ. */
GPtrArray *sb_pairs_differences(const GArray *pairs);

/* Sets each change, and sorts the worst first. threshold is a fraction, such as 0.1. */
void sb_pairs_judge(GArray *pairs, double threshold);

/* What a reader needs to know of a judged pair: above all, why it is undecided. It may be "". */
char *sb_pair_reason(const sb_pair *pair, double threshold);

#endif
