/* A figure is a folder: figure.ini says what to draw and what is claimed, plot.gp draws it, and
 * cases.csv and gpu.csv say what to run. docs/reports.md describes them. */
#ifndef SB_REPORT_FIGURE_H
#define SB_REPORT_FIGURE_H

#include "report/query.h"

/* A [chart NAME] or [check NAME] section. */
typedef struct sb_section {
    const char *name;
    GHashTable *values;
    sb_query query;
} sb_section;

typedef struct sb_figure {
    char *name, *folder;
    GHashTable *values; /* The [figure] section. */
    GPtrArray *charts, *checks;
    uint64_t samples; /* For each case; 0 leaves it to the usual budget. */
} sb_figure;

/* Appends to an array from sb_figures_new. `what` is a figure's name, a folder's path, or "all".
 * Names are looked up in `shelf`, a folder under the data folder such as "plots". */
sb_status sb_figures_read(const char *shelf, const char *what, GPtrArray *figures, sb_error *err);
GPtrArray *sb_figures_new(void);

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
