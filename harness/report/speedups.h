/* The report's tables of speed-ups. */
#ifndef SB_REPORT_SPEEDUPS_H
#define SB_REPORT_SPEEDUPS_H

#include "report/page.h"

void sb_speedups_section(sb_page *page, const sb_results *results);

#endif
