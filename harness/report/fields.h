/* What figures and reports can say about a case, by name. docs/reports.md lists the fields.
 *
 * A case that is not trusted has no times here, and one that is not ranked has no speed-up, so no
 * figure can show a fast wrong answer. */
#ifndef SB_REPORT_FIELDS_H
#define SB_REPORT_FIELDS_H

#include "store/results.h"

typedef struct sb_row {
    const sb_results *results;
    const sb_result *result;
    const sb_result *baseline; /* May be NULL. */
} sb_row;

/* NaN and "" for a field that the case lacks. Free the text with g_free. */
double sb_field_number(const sb_row *row, const char *field);
char *sb_field_text(const sb_row *row, const char *field);

/* Replaces each {field} with its value, and each {field%} with a percentage. `extra` (may be NULL)
 * maps more names to their text. Runs of spaces close up, and NULL gives "". */
char *sb_fields_fill(const sb_row *row, const char *pattern, GHashTable *extra);

/* The case's options, less threads, lanes and the NULL-terminated `left_out` (may be NULL). */
char *sb_fields_workload(const sb_result *result, const char *const *left_out);

/* A fraction as "12.3%", never rounded up to 100%. "" for NaN. */
char *sb_format_percent(double share);

#endif
