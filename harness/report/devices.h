/* One device's time over another's on the same work, within a run or between machines.
 *
 * Each family has a reference: the first run's GPU, or else its CPU. Every other device is set
 * against that, and against the same backend on the first machine that has it. A peer only gets the
 * second. Each side takes its fastest method. */
#ifndef SB_REPORT_DEVICES_H
#define SB_REPORT_DEVICES_H

#include "report/page.h"

/* Of one family's cases. */
void sb_devices_fill(const sb_figure *figure, const sb_results *results, sb_sheet *out);

/* The table of mean ratios, and that of every case. Adds nothing with only one device. */
void sb_devices_section(sb_page *page, const sb_results *results);

#endif
