/* Whether a case has become slower: the one judge of `compare` and of `run --against`.
 *
 * Two processes with the same code differ by a few percent for as long as they live, through the
 * layout of their memory and the placement of their threads. More samples do not average that out,
 * so the unit of evidence is a reading: one process's median. All numbers are natural logarithms.
 */
#ifndef SB_BASE_JUDGE_H
#define SB_BASE_JUDGE_H

#include <stdbool.h>
#include <stddef.h>

/* The slow-down that is allowed unless the user says otherwise. */
#define SB_DEFAULT_THRESHOLD 0.1

typedef struct sb_reading {
    double median;
    double error; /* Its standard error, from the samples' own spread. */
} sb_reading;

/* Of one process's times, or of the ratios of two processes' times in the same rounds. */
sb_reading sb_reading_of(const double *logs, size_t count);

typedef struct sb_contrast {
    double change;                /* Of the new time over the old. */
    double error;                 /* Its standard error, */
    double freedom;               /* with these degrees of freedom. */
    double of_medians;            /* The same ratio between the medians of all samples. */
    double host;                  /* How much more slowly the host itself ran for the new side. */
    bool busy_before, busy_after; /* A side's time is only an upper bound. */
} sb_contrast;

/* From times that were taken in pairs, `rounds` pairs in each pair of processes. */
sb_contrast sb_contrast_paired(const double *before_s, const double *after_s, size_t count,
                               size_t rounds);
/* From runs at different moments. The caller knows of_medians, and the state of the host. */
sb_contrast sb_contrast_apart(const sb_reading *before, size_t before_count,
                              const sb_reading *after, size_t after_count);

typedef enum sb_ruling { SB_SLOWER, SB_UNDECIDED, SB_SAME, SB_FASTER } sb_ruling;

/* `threshold` is a fraction, such as 0.1. `cases` share the chance of a false alarm. */
sb_ruling sb_contrast_ruling(const sb_contrast *contrast, double threshold, size_t cases);

/* Over twice the old time, and beyond the threshold: slower, whatever might excuse it. */
bool sb_contrast_doubled(const sb_contrast *contrast, double threshold);

/* How far the change may be off, in one direction, at 95% confidence. */
double sb_contrast_doubt(const sb_contrast *contrast);

/* Whether `run --against` may stop after this many visits: pairs of new processes. */
bool sb_contrast_settled(const sb_contrast *contrast, size_t visits, size_t cases);

#endif
