/* What figures and reports can say about a case, by name. The fields are the columns of
 * results.csv; metric.NAME, option.KEY and fact.KEY; baseline.FIELD; and these:
 *
 *   where                 the backend, with its tuning and machine
 *   hardware, threads     its GPU or its threads; their number
 *   workload, work        the options that decide the work; those with the problem and size
 *   gpu, peer, trusted, ranked, loose, simulated     0 or 1
 *   item_s, error_share   time over size; error over limit
 *   speedup, total_speedup, core_speedup     over the baseline; with transfers; times its threads
 *   ratio, saving         time over the baseline's; 1 less that
 *   item_lo_s, item_hi_s, speedup_lo, speedup_hi, ratio_lo, ratio_hi   the ends of intervals
 *   if_bound, if_loose    "(bound)" and "(looser accuracy)", or nothing
 *   tuning                the options threads, lanes and stepper
 *   folder                that of the case's run
 *   equal_error, errors   whether the baseline's time is at this case's error; that, or both errors
 *   sweep.work            the problem and its options, less the tolerances
 *   sweep.curve           the backend and method, and whether its steps are fixed
 *   sweep.time_s          the time of any case with a measured error, however coarse
 *
 * Any other name is a metric, as if it began with "metric.".
 *
 * A case that is not trusted has no other time here, and one that is not ranked has no speed-up, so
 * no figure can show a fast wrong answer as a right one. */
#ifndef SB_REPORT_FIELDS_H
#define SB_REPORT_FIELDS_H

#include "store/results.h"

#define SB_LOOSE_MARK "(looser accuracy)"

typedef struct sb_row {
    const sb_results *results;
    const sb_result *result;
    const sb_result *baseline; /* May be NULL. */
    /* The baseline's time at this case's error, over its own time. 0 if their errors differ. */
    double to_equal_error;
    const char *swept; /* The option that `option.*` stands for, and other fields leave out. */
} sb_row;

/* NaN and "" for a field that the case lacks. Free the text with g_free. */
double sb_field_number(const sb_row *row, const char *field);
char *sb_field_text(const sb_row *row, const char *field);

/* Replaces each {field} with its value, and each {field%} with a percentage. A loose {method} is
 * marked as such. `extra` (may be NULL) maps more names to their text. Runs of spaces close up, and
 * NULL gives "". */
char *sb_fields_fill(const sb_row *row, const char *pattern, GHashTable *extra);

/* Adds a copy of each name in a pattern (may be NULL) to `names`. */
void sb_fields_in(const char *pattern, GPtrArray *names);
/* The names of the fields that every case has, as opposed to its options, facts and metrics. */
GPtrArray *sb_fields_built_in(bool with_texts);

/* The options that decide a case's work, less the NULL-terminated `left_out` (may be NULL). */
char *sb_fields_workload(const sb_result *result, const char *const *left_out);
/* The options that trade time for error, NULL-terminated. */
extern const char *const sb_tolerance_keys[];

/* A fraction as "12.3%", never rounded up to 100%. "" for NaN. */
char *sb_format_percent(double share);

#endif
