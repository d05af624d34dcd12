/* Each case's time over the runs of one machine, and where it changed. */
#ifndef SB_REPORT_HISTORY_H
#define SB_REPORT_HISTORY_H

#include "report/page.h"

/* Puts the runs, and their cases, in the order in which they started; then by folder. */
void sb_history_sort(sb_results *results);
/* The most runs that one machine has of one case. */
unsigned sb_history_length(const sb_results *results);

/* These take one family's cases, of sorted runs. */
void sb_history_fill(const sb_figure *figure, const sb_results *results, sb_sheet *out);
/* Adds a row for each change, and begins the table with the first. Counts them in *changes. */
void sb_history_rows(sb_page *page, const sb_results *results, unsigned *changes);

#endif
