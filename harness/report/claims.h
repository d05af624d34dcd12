/* Judges the claims of figures from results. */
#ifndef SB_REPORT_CLAIMS_H
#define SB_REPORT_CLAIMS_H

#include "report/figure.h"

/* A figure's verdict is the last, in this order, that one of its checks gets. */
typedef enum sb_ruling {
    SB_MEASURED, /* Nothing is claimed. */
    SB_REPRODUCED,
    SB_NOT_TESTABLE,
    SB_NOT_REPRODUCED,
} sb_ruling;

const char *sb_ruling_name(sb_ruling ruling);

/* Appends what was measured, a line for each check and device, unless `measured` is NULL. */
sb_ruling sb_figure_judge(const sb_figure *figure, const sb_results *results, GString *measured);

/* Likewise for one check, but `measured` is needed. */
sb_ruling sb_check_judge(const sb_section *check, const sb_results *results, GString *measured);

#endif
