/* Turns a figure's charts into data for gnuplot, and has it draw them. */
#ifndef SB_REPORT_CHART_H
#define SB_REPORT_CHART_H

#include "report/figure.h"

/* A picture that would have more than these keeps the first, and says so. */
enum { SB_CHART_PANELS = 36, SB_CHART_CATEGORIES = 80, SB_CHART_SERIES = 24 };

typedef struct sb_picture {
    char *name; /* NULL if there was nothing to draw. */
    bool drawn; /* False if gnuplot is not installed. */
    bool cut;   /* It went over a limit above. */
} sb_picture;

/* Writes NAME.gp, NAME.labels.gp, NAME.dat and the shared scripts into the folder, and then
 * NAME.svg and NAME.png. With a family, only its cases are drawn, and it becomes part of the name.
 */
sb_status sb_picture_make(const sb_figure *figure, const sb_results *results, const char *family,
                          const char *folder, sb_picture *picture, sb_error *err);
void sb_picture_clear(sb_picture *picture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_picture, sb_picture_clear)

/* Whether gnuplot is installed. */
bool sb_picture_drawable(void);

#endif
