/* What a run shows while it works: rows on standard output, and on a terminal a progress bar. */
#ifndef SB_RUN_DISPLAY_H
#define SB_RUN_DISPLAY_H

#include "run/contest.h"

typedef struct sb_display {
    size_t done, total; /* Groups. */
    double started_s;
    int line_width, problem_width, method_width, backend_width;
} sb_display;

/* Fits the columns to the plan, and prints their titles. */
sb_display sb_display_start(const sb_plan *plan, size_t total);

/* Shows the bar until the next rows are printed. */
void sb_display_progress(const sb_display *display, const char *working_on);
void sb_display_rows(sb_display *display, const sb_contest *contest);

/* The status, padded, and coloured if standard output is a terminal and NO_COLOR is not set. */
void sb_display_outcome(sb_outcome outcome);

#endif
