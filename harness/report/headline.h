/* The headline: each family's speed against the fastest peer of each case, as Markdown. */
#ifndef SB_REPORT_HEADLINE_H
#define SB_REPORT_HEADLINE_H

#include "store/results.h"

/* Appends the table of families, that of the kinds of work in suites/headline.ini, and that of
 * every case. Of the NULL-terminated backends in `expected`, it names those that did not run. */
sb_status sb_headline_write(const sb_results *results, const char *const *expected,
                            GString *markdown, sb_error *err);

#endif
