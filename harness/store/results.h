/* Run folders in memory. Columns are read by name, and unknown ones are ignored. What an
 * interrupted run leaves (a torn last line, samples with no result) is dropped. */
#ifndef SB_STORE_RESULTS_H
#define SB_STORE_RESULTS_H

#include "base/metrics.h"
#include "base/outcome.h"

/* The share of its items that an `unsolved` case must solve for its time to count. */
#define SB_LEAST_SOLVED 0.99

/* The old side of `run --against` has rows too. Each is named as the new case that it answers to,
 * after a prefix, and its backend has a suffix. The metric says how many pairs each visit took. */
#define SB_OLD_CASE "old:"
#define SB_OLD_BACKEND "@old"
#define SB_METRIC_VISIT_ROUNDS "visit_rounds"

/* One machine's rows in one folder. Speed-ups are only formed within one. */
typedef struct sb_run {
    const char *folder, *machine;
    const char *label; /* The machine, with the folder if another folder repeats a case of its. */
    GPtrArray *keys;   /* Of machine.csv, in order. */
    GHashTable *facts; /* From key to value. */
    GPtrArray *cases;  /* sb_result, in the file's order. */
    GPtrArray *olds;   /* Likewise: the old side, which is not among the cases. */
    GHashTable *by_name;
} sb_run;

/* A row of results.csv. A missing text is "" and a missing number NaN. */
typedef struct sb_result {
    const sb_run *run;
    const char *name, *family, *problem, *method, *backend, *device, *precision, *options, *message;
    sb_outcome outcome;
    double size, time_s, time_lo_s, time_hi_s, total_s, setup_s, compile_s, error, limit, solved;
    GArray *samples; /* Of double, in seconds, in the file's order. */
    sb_metrics *metrics;
    GArray *readings; /* An sb_reading for each run that compare has pooled into this row. */
} sb_result;

typedef struct sb_results {
    GPtrArray *runs;  /* sb_run */
    GPtrArray *cases; /* sb_result: those of every run. */
    GStringChunk *strings;
} sb_results;

/* Reads a NULL-terminated list of folders. Only results.csv must exist in each. A newer format, a
 * repeated case or a bad cell is SB_ERR_INPUT. */
sb_status sb_results_read(const char *const *folders, sb_results **out, sb_error *err);
void sb_results_free(sb_results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_results, sb_results_free)

/* These give NULL for what the run lacks. */
const sb_result *sb_run_case(const sb_run *run, const char *name);
const char *sb_run_fact(const sb_run *run, const char *key);
/* The fact backend.BACKEND.KEY. */
const char *sb_run_backend_fact(const sb_run *run, const char *backend, const char *key);

/* A fact as a number, with either decimal mark. NaN for NULL or for other text. */
double sb_fact_number(const char *text);

/* Whether the case has a time that stands for right answers: it passed, or it made no false claim
 * and solved SB_LEAST_SOLVED of its items. */
bool sb_result_trusted(const sb_result *result);
/* Whether a simulator ran it, so that its time says nothing of a device. */
bool sb_result_simulated(const sb_result *result);
/* Whether its method is held to a looser accuracy. Its speed-ups must say so, and it never stands
 * for, or serves as the baseline of, an accurate method. */
bool sb_result_loose(const sb_result *result);
/* Whether it is trusted and is neither a bound nor simulated, and so may take part in a speed-up.
 */
bool sb_result_ranked(const sb_result *result);

#endif
