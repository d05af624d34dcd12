/* The numbers and labels of one picture, as gnuplot gets them. plots/style/style.gp describes the
 * two files. */
#ifndef SB_REPORT_SHEET_H
#define SB_REPORT_SHEET_H

#include "report/fields.h"

/* A picture that would have more than these keeps the first, and says so. */
enum { SB_SHEET_PANELS = 36, SB_SHEET_CURVES = 24 };

typedef struct sb_point {
    double x, y, lo, hi; /* The last two may be NaN. */
    const sb_result *result;
} sb_point;

/* By x. */
void sb_points_sort(GArray *points);

typedef struct sb_sheet sb_sheet;

sb_sheet *sb_sheet_new(void);
void sb_sheet_free(sb_sheet *out);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_sheet, sb_sheet_free)

/* Begins a panel, which needs a curve. `ticks` (may be NULL) names x = 1, 2 and so on. Returns
 * false if the picture is full. */
bool sb_sheet_panel(sb_sheet *out, const char *chart, const char *title, const GPtrArray *ticks);
/* Adds one sb_point or more to that panel, in the style of the row's backend. */
void sb_sheet_curve(sb_sheet *out, const char *label, const sb_row *row, const GArray *points);
/* Notes that something was left out for lack of room. */
void sb_sheet_cut(sb_sheet *out);

typedef struct sb_picture {
    char *name; /* NULL if there was nothing to draw. */
    bool drawn; /* False if gnuplot is not installed. */
    bool cut;
} sb_picture;

/* Writes NAME.gp, from `script`, NAME.labels.gp, NAME.dat and the shared scripts into the folder,
 * and then NAME.svg and NAME.png. NAME is `wanted`, made safe. */
sb_status sb_sheet_draw(sb_sheet *out, const char *script, const char *folder, const char *wanted,
                        sb_picture *picture, sb_error *err);
void sb_picture_clear(sb_picture *picture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_picture, sb_picture_clear)

/* Whether gnuplot is installed. */
bool sb_picture_drawable(void);

#endif
