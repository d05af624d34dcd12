/* What to run: the flags of a command, or a row of a suite file. */
#ifndef SB_RUN_SUITE_H
#define SB_RUN_SUITE_H

#include "families/family.h"

/* Each list is an axis, and NULL leaves it to the default. A run is their product. */
typedef struct sb_selection {
    GStrv what; /* Families, problems' names and files. */
    GStrv backends, methods, precisions, sizes;
    GStrv options;         /* "key=v1,v2" */
    const sb_trial *trial; /* Set only by the conformance suite. */
    char *place;           /* "FILE:LINE" for a row of a file. */
    bool built_in; /* It comes with the program, and may name backends that were not built. */
} sb_selection;

void sb_selection_clear(sb_selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_selection, sb_selection_clear)

/* An empty array that owns the heap-allocated sb_selection put in it. */
GPtrArray *sb_suite_new(void);

/* Splits at commas and spaces, and drops empty parts. NULL if nothing is left. */
GStrv sb_split_list(const char *text);

/* Reads the suite `name` (quick, full, or the path of a CSV file) into an array of sb_selection.
 *
 * The columns are what, backend, method, precision, size and options; only `what` is required.
 * A cell is a list separated by spaces or commas, and options are "key=v1 v2;key=v". A comma that
 * may be part of a number is refused, and words that together name a file are one path. A row's
 * backends narrow those of the run. A problem that some row names is left out of the rows that
 * name only its family. */
sb_status sb_suite_read(const char *name, GPtrArray **rows, sb_error *err);

#endif
