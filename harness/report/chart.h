/* Turns a figure's charts into panels and curves. */
#ifndef SB_REPORT_CHART_H
#define SB_REPORT_CHART_H

#include "report/figure.h"

/* A panel with more rows keeps the first, and says so. */
enum { SB_CHART_CATEGORIES = 80 };

/* Adds a chart's panels for these rows, whatever its own query says. */
void sb_chart_add(sb_sheet *out, const sb_section *chart, const GArray *rows);

/* Draws a figure into the folder. `family` (may be NULL) is added to the picture's name. */
sb_status sb_picture_make(const sb_figure *figure, const sb_results *results, const char *family,
                          const char *folder, sb_picture *picture, sb_error *err);

#endif
