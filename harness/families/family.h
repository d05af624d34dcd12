/* What the harness needs of a family. The rest of the program knows no family by name.
 *
 * A problem is a file opened with one value for each option. A workload is a problem at one
 * precision and size: what every rival backend receives. An answer is one run's outputs. */
#ifndef SB_FAMILIES_FAMILY_H
#define SB_FAMILIES_FAMILY_H

#include "base/metrics.h"
#include "base/options.h"
#include "base/outcome.h"
#include "families/workload.h"

typedef struct sb_script sb_script;

typedef struct sb_source {
    const char *path;
    sb_script *script;  /* The loaded Lua file, or NULL for a data file. It outlives the problem. */
    const char *inputs; /* The --inputs file, or NULL. */
    sb_options *options;
} sb_source;

typedef struct sb_problem {
    void *state; /* The family's own. */
    /* Set when the file, --inputs or an option decides the size, so that --size does not apply. */
    bool sized;
    uint64_t size;
    /* The size for `solve` with no --size. Batch families leave it 0, and get one nominal item. */
    uint64_t solve_size;
    /* A feature that all its cases need, or NULL. If a backend's default method lacks it, the first
     * that has it is the default. */
    const char *feature;
} sb_problem;

typedef struct sb_request {
    sb_type precision;
    uint64_t size, seed;
    bool solving;       /* The answer is to be printed by `solve`. */
    bool nominal;       /* One item, with nominal parameters and the file's own start. */
    const char *method; /* NULL unless the family sets workload_per_method. */
    const char *twist;  /* From an sb_trial; otherwise NULL. */
} sb_request;

typedef struct sb_answer {
    const sb_case *spec; /* The workload as the backend saw it, with the method and its outputs. */
    bool followed_up;    /* The outputs of the second stage are there too. */
    uint64_t secret;     /* Seeds the choice of items to check, which no plugin can predict. */
    bool loose;          /* The method is in the class SB_METHOD_LOOSE. */
} sb_answer;

typedef struct sb_verdict {
    sb_outcome outcome;  /* SB_PASS, SB_INCONCLUSIVE, SB_UNSOLVED or SB_WRONG. */
    double error, limit; /* The worst error among the claimed answers, and what is allowed. */
    double solved;       /* A fraction. */
    char message[512];
    /* The plugin's metrics so far, to which the family adds. "bytes" and "flops", the compulsory
     * traffic and work of one run, give the share of the roofline. A time far past a roof is
     * an error, so no honest method may need many times fewer. */
    sb_metrics *metrics;
} sb_verdict;

/* A finished case among those that shared a problem, precision and size. */
typedef struct sb_rival {
    const char *backend, *method, *options;
    sb_outcome outcome;
    double time_s;
    sb_metrics *metrics;
} sb_rival;

/* A case of the conformance suite, which `check` runs with every method and precision. */
typedef struct sb_trial {
    const char *name, *problem;
    uint64_t size;
    const char *options; /* "key=value;key=value", or NULL. */
    const char *twist;   /* Asks `build` for odd inputs, such as "nan". */
    double least_solved; /* Below 1, the verdict may be SB_UNSOLVED. */
} sb_trial;

/* A flag of `solve` that names a file to write, such as --matrix. */
typedef struct sb_export {
    const char *flag, *summary;
    sb_status (*write)(const sb_workload *workload, const sb_answer *answer, const char *path,
                       sb_error *err);
} sb_export;

typedef struct sb_family {
    const char *name, *summary;
    const char *constructor;       /* The Lua function that its problem files call. */
    const char *const *extensions; /* Data files that are problems, such as ".msh"; or NULL. */
    bool workload_per_method;      /* The method decides the graphs or the outputs. */
    /* A method that released plugins have without SB_METHOD_LOOSE, and that gets it; or NULL. */
    const char *released_loose_method;
    /* Ended by a row with no name; either may be NULL. */
    const sb_trial *trials;
    const sb_export *exports;

    /* Reads every option that applies, and refuses bad input with SB_ERR_INPUT. */
    sb_status (*open)(const sb_source *source, sb_problem *problem, sb_error *err);
    void (*close)(void *state);
    /* Roughly the bytes of a workload's inputs and outputs, so that a plan is refused early. */
    double (*bytes)(const sb_problem *problem, const sb_request *request);
    sb_status (*build)(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err);
    /* Judges an answer with no plugin code. It is called for each distinct answer of each rival,
     * so it keeps what is costly, such as a reference solution, in workload->state. */
    sb_status (*verify)(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                        sb_error *err);
    /* Gives the real-valued inputs other values in place, so that the last answer is no longer
     * right, and forgets what it kept of the old ones. Shapes, integer arrays, tables and schedules
     * stay, and so does what a trial is about, such as a NaN or a rank. The values depend only on
     * the workload as it was built and on `round`; round 0 restores the first, bit for bit. `check`
     * and `run` call it several times a case, so it costs no more than a pass over the inputs. */
    sb_status (*vary)(sb_workload *workload, unsigned round, sb_error *err);
    /* Prints a verified answer for `solve`. */
    sb_status (*print)(sb_workload *workload, const sb_answer *answer, FILE *out, sb_error *err);
    /* Optional. Adds metrics that compare rivals with one another. */
    void (*relate)(const sb_rival *rivals, size_t count);
} sb_family;

/* NULL-terminated. */
extern const sb_family *const sb_families[];

/* Runs a Lua problem file of any family. The options must outlive the script. */
sb_status sb_families_load(const char *path, sb_options *options, sb_script **script,
                           sb_error *err);

#endif
