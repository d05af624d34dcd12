/* A figure is a folder: figure.ini says what to draw and what is claimed, plot.gp draws it, and
 * cases.csv and gpu.csv say what to run. docs/reports.md describes them. */
#ifndef SB_REPORT_FIGURE_H
#define SB_REPORT_FIGURE_H

#include "report/query.h"
#include "report/sheet.h"

/* A [chart NAME] or [check NAME] section. */
typedef struct sb_section {
    const char *name;
    GHashTable *values;
    sb_query query;
} sb_section;

typedef struct sb_figure sb_figure;

/* Fills a picture that charts alone cannot describe. */
typedef void sb_figure_fill(const sb_figure *figure, const sb_results *results, sb_sheet *out);

struct sb_figure {
    char *name, *folder;
    GHashTable *values; /* The [figure] section. */
    GPtrArray *charts, *checks;
    uint64_t samples; /* For each case; 0 leaves it to the usual budget. */
    /* The fields that are not built in, and so must be metrics. */
    GPtrArray *metrics;
    /* The keys of the options that it draws or judges. */
    GPtrArray *options;
    sb_figure_fill *fill; /* NULL if the charts are all. */
};

/* Appends to an array from sb_figures_new. `what` is a figure's name, a folder's path, or "all".
 * Names are looked up in `shelf`, a folder under the data folder such as "plots". */
sb_status sb_figures_read(const char *shelf, const char *what, GPtrArray *figures, sb_error *err);
/* Likewise for one figure that `fill` (may be NULL) draws, and that needs no chart. */
sb_status sb_figures_read_filled(const char *shelf, const char *name, sb_figure_fill *fill,
                                 GPtrArray *figures, sb_error *err);
GPtrArray *sb_figures_new(void);

/* Refuses a figure whose `metrics` are not all in the set `recorded`. */
sb_status sb_figure_check_metrics(const sb_figure *figure, GHashTable *recorded, sb_error *err);

/* Prints the name and title of each figure that `reproduce` knows. */
void sb_figures_list(FILE *out);

/* NULL for a key that was not given. */
static inline const char *sb_figure_get(const sb_figure *figure, const char *key)
{
    return g_hash_table_lookup(figure->values, key);
}

static inline const char *sb_section_get(const sb_section *section, const char *key)
{
    return g_hash_table_lookup(section->values, key);
}

#endif
