/* Time at equal error. A sweep is one method's cases that differ only in a tolerance, and its curve
 * is their times against the metric `relative_error`. */
#ifndef SB_REPORT_SWEEP_H
#define SB_REPORT_SWEEP_H

#include "report/rows.h"

typedef struct sb_cost {
    const sb_result *result; /* The fastest of its curve that reaches the error; NULL if none. */
    double time_s;           /* At that error if `equal`, and otherwise the case's own. */
    bool equal;              /* False if all the cases of that curve are more accurate. */
} sb_cost;

/* The least time in which any of these rows' methods reaches an error. They must all have done the
 * same work, and only the ranked ones count. A curve is never extended past its ends. */
sb_cost sb_sweep_cost(const GArray *rows, double error);

/* Whether one method has several of these rows. */
bool sb_sweep_among(const GArray *rows);

#endif
