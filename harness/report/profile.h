/* Performance profiles: Dolan and Moré, "Benchmarking optimization software with performance
 * profiles", Mathematical Programming 91, 2002. */
#ifndef SB_REPORT_PROFILE_H
#define SB_REPORT_PROFILE_H

#include "report/figure.h"

/* For each method on each backend, the share of the work that it got right within a factor of the
 * best time. Shares only compare over one set of work, so there is a panel for each set of rivals.
 */
void sb_profile_fill(const sb_figure *figure, const sb_results *results, sb_sheet *out);

#endif
