/* What `reproduce` runs for a figure: its cases.csv and gpu.csv, on the backends at hand. */
#ifndef SB_CLI_FIGURE_CASES_H
#define SB_CLI_FIGURE_CASES_H

#include "report/figure.h"
#include "run/session.h"

/* The backends of this run, as the names that stand in for them in a figure's cases. */
typedef struct sb_cast {
    char *const *labels; /* Of --backend, borrowed; NULL for all that are usable. */
    GPtrArray *own;      /* All that are not peers. */
    GPtrArray *gpu;      /* Those of them that have a GPU. */
    GPtrArray *plugins;
} sb_cast;

sb_status sb_cast_find(char *const *labels, sb_cast *found, sb_error *err);
void sb_cast_clear(sb_cast *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_cast, sb_cast_clear)

typedef struct sb_figure_cases {
    GPtrArray *rows;
    GStrv backends; /* Those of --backend that the rows have a use for. */
} sb_figure_cases;

sb_status sb_figure_cases_read(const sb_figure *figure, const sb_cast *present,
                               sb_figure_cases *cases, sb_error *err);
void sb_figure_cases_clear(sb_figure_cases *cases);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_figure_cases, sb_figure_cases_clear)

/* Makes them the session's plan, which borrows them. False if no backend is left to run. */
bool sb_figure_cases_give(const sb_figure_cases *cases, sb_session *session);

/* Refuses a figure that names an option which its cases lack, or a metric which they do not record.
 * For the second it runs the smallest of them once, and stores nothing. */
sb_status sb_figure_cases_check(const sb_figure *figure, const sb_cast *present,
                                const sb_session *session, sb_error *err);

#endif
