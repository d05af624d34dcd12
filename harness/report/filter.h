/* Tests of a case's fields, such as "method=flat queue; size>=1000". */
#ifndef SB_REPORT_FILTER_H
#define SB_REPORT_FILTER_H

#include "report/fields.h"

/* NULL if the text is not well formed. NULL text gives a filter that always holds. */
GArray *sb_filter_parse(const char *text);
bool sb_filter_holds(const GArray *terms, const sb_row *row);
/* Adds a copy of each field's name to `names`. */
void sb_filter_fields(const GArray *terms, GPtrArray *names);

/* The words of a text, which may be NULL. */
GStrv sb_words_of(const char *text);

#endif
