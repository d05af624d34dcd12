/* Chooses cases, and pairs each with its baselines. docs/reports.md gives the notation. */
#ifndef SB_REPORT_QUERY_H
#define SB_REPORT_QUERY_H

#include "report/rows.h"

/* Any member may be NULL. */
typedef struct sb_query {
    const char *cases;    /* A filter, such as "method=flat queue; size>=1000". */
    const char *baseline; /* Filters joined by '|', of which a family takes the first it has. */
    const char *differ;   /* What a baseline may differ in: precision, method, options' keys. */
    const char *same;     /* A pattern, such as "{backend}", that it must share besides. */
    const char *largest;  /* Of the rows that fill this pattern alike, keeps the largest size. */
    const char *fastest;  /* Then, of those that fill this one alike, keeps each class's fastest. */
} sb_query;

/* Refuses a filter that is not well formed. Adds a copy of each field's name to `fields`. */
sb_status sb_query_check(const sb_query *query, GPtrArray *fields, sb_error *err);

/* An array of sb_row, in the order of the results. Unsupported cases are left out. A case comes
 * once for each backend that has a baseline for it: a ranked case of the same run, problem, size,
 * precision and options, or, where that backend swept a tolerance, of equal error. With none, it
 * comes once with no baseline. */
GArray *sb_query_rows(const sb_results *results, const sb_query *query);

/* A right answer with nothing to be compared with, which says nothing about a speed-up. */
static inline bool sb_row_lacks_baseline(const sb_row *row)
{
    return row->baseline == NULL && sb_result_trusted(row->result);
}

#endif
