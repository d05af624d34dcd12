/* Arrays of sb_row: choosing, grouping and summing up. Free one with g_array_unref. */
#ifndef SB_REPORT_ROWS_H
#define SB_REPORT_ROWS_H

#include "report/fields.h"

GArray *sb_rows_new(void);
void sb_rows_free(void *rows);
/* Every case, with no baseline. */
GArray *sb_rows_of(const sb_results *results);
/* Those for which a well-formed filter holds. */
GArray *sb_rows_where(const GArray *rows, const char *filter);

/* Splits rows by the text that a pattern gives: an array of arrays, in order of first appearance.
 */
GPtrArray *sb_rows_group(const GArray *rows, const char *pattern);
/* Adds a row to the array under `key`, which it takes, and returns that array. */
GArray *sb_rows_file(GHashTable *groups, char *key, const sb_row *row);

/* These two need a row. The fastest is an accurate ranked case if there is one; failing that a
 * loose one, and then any that is trusted. */
const sb_row *sb_rows_fastest(const GArray *rows);
const sb_row *sb_rows_least(const GArray *rows, const char *field);
/* Over the rows that have the field; NaN if none has. */
double sb_rows_geomean(const GArray *rows, const char *field);
/* The distinct texts that a pattern gives, joined. */
char *sb_rows_list(const GArray *rows, const char *pattern, const char *separator);

static inline const sb_row *sb_rows_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, sb_row, index);
}

static inline const sb_row *sb_rows_first(const GPtrArray *groups, size_t index)
{
    return sb_rows_at(groups->pdata[index], 0);
}

#endif
