/* Enclosures of a function, its gradient and its Hessian over boxes. See docs/families/interval.md.
 */
#ifndef SB_FAMILIES_INTERVAL_H
#define SB_FAMILIES_INTERVAL_H

#include "families/inputs.h"

enum { SB_INTERVAL_MAX_VARIABLES = 1024 };

typedef enum sb_box_kind {
    SB_BOXES_MIXED,
    SB_BOXES_POINT,
    SB_BOXES_THIN,
    SB_BOXES_WIDE
} sb_box_kind;

/* A problem's state. */
typedef struct sb_objective {
    sb_script *script;
    sb_inputs *inputs;
    uint32_t variables;
    char **columns;  /* x1_lo, x1_hi, x2_lo, ... */
    GArray *box;     /* Their nominal values. */
    sb_graph *value; /* Of the variables, and then the parameters. */
    sb_box_kind boxes;
    bool point; /* -P arithmetic=point */
} sb_objective;

/* What a row of the outputs holds. Indices count from 1, and 0 is an unused one: the value is
 * (0, 0) and the gradient (i, 0). */
typedef struct sb_entry {
    int32_t i, j;
} sb_entry;

/* A workload's state. */
typedef struct sb_derivatives {
    const sb_objective *objective;
    sb_request request; /* The one that it was built for, without its method. */
    bool hessian;
    bool thorough;     /* For `solve` and the trials, more boxes are checked. */
    sb_graph *graph;   /* A row for each entry that is not zero by structure. */
    sb_entry *entries; /* In the order of `solve`. */
} sb_derivatives;

/* The row of an entry, or -1 if it is zero by structure. */
int64_t sb_derivatives_row(const sb_derivatives *derivatives, sb_entry entry);
/* "the value", "gradient 2" or "Hessian 1,2". */
char *sb_entry_name(sb_entry entry);

/* Reads the field `box`, and the --inputs file. */
sb_status sb_boxes_open(sb_objective *objective, const sb_source *source, sb_problem *problem,
                        sb_error *err);
/* Fills a batch. If `hi` is NULL, `lo` gets a point of each box. With neither, it only checks. */
sb_status sb_boxes_fill(const sb_objective *objective, const sb_request *request,
                        const sb_array *lo, const sb_array *hi, sb_error *err);
/* A finite member of [lo, hi], this fraction of the way through it if that is bounded. */
double sb_box_member(double lo, double hi, double fraction);

sb_status sb_interval_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                             sb_error *err);

void sb_interval_relate(const sb_rival *rivals, size_t count);

#endif
