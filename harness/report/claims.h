/* Judges the claims of figures from results, and sets them beside their pictures. */
#ifndef SB_REPORT_CLAIMS_H
#define SB_REPORT_CLAIMS_H

#include "report/page.h"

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

/* Writes the page for figures, whose runs are the folders FIGURE under one or more `sources`, and
 * prints each verdict. A figure with no run is left out; SB_ERR_INPUT if none has one. */
sb_status sb_claims_write(const GPtrArray *figures, const GPtrArray *sources, const char *folder,
                          sb_error *err);

#endif
