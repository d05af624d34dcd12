/* Chooses cases, and pairs each with its baselines. docs/reports.md gives the notation. */
#ifndef SB_REPORT_QUERY_H
#define SB_REPORT_QUERY_H

#include "report/fields.h"

/* Any member may be NULL. */
typedef struct sb_query {
    const char *cases;    /* A filter, such as "method=flat queue; size>=1000". */
    const char *baseline; /* Filters joined by '|', of which a family takes the first it has. */
    const char *differ;   /* What a baseline may differ in: precision, method, options' keys. */
    const char *same;     /* A pattern, such as "{backend}", that it must share besides. */
    const char *largest;  /* Of the rows that fill this pattern alike, keeps the largest size. */
    const char *fastest;  /* Then, of those that fill this one alike, keeps the fastest. */
} sb_query;

/* Refuses a filter that is not well formed. */
sb_status sb_query_check(const sb_query *query, sb_error *err);

/* An array of sb_row, in the order of the results. Unsupported cases are left out. A case comes
 * once for each backend that has a baseline for it: a ranked case of the same run, problem, size,
 * precision and options. With none, it comes once with no baseline. */
GArray *sb_query_rows(const sb_results *results, const sb_query *query);

/* Splits rows by the text that a pattern gives: an array of arrays, in order of first appearance.
 */
GPtrArray *sb_rows_group(const GArray *rows, const char *pattern);

/* The row with the least time, preferring ranked and then trusted cases. `rows` is not empty. */
const sb_row *sb_rows_fastest(const GArray *rows);

/* A right answer with nothing to be compared with, which says nothing about a speed-up. */
static inline bool sb_row_lacks_baseline(const sb_row *row)
{
    return row->baseline == NULL && sb_result_trusted(row->result);
}

static inline const sb_row *sb_rows_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, sb_row, index);
}

#endif
