/* The report on any runs. */
#ifndef SB_REPORT_SUMMARY_H
#define SB_REPORT_SUMMARY_H

#include "report/page.h"

/* Writes the page, the summary and the pictures into the folder. `history` is sorted runs, or NULL
 * for none. */
sb_status sb_summary_write(const sb_results *results, const sb_results *history, const char *folder,
                           sb_error *err);

/* Sections that `reproduce` shows too. The first adds nothing if no case failed. */
void sb_summary_failures(sb_page *page, const sb_results *results);
void sb_summary_machines(sb_page *page, const sb_results *results);

#endif
