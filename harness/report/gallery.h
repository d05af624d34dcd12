/* The page of `reproduce`, which grows by a figure at a time. */
#ifndef SB_REPORT_GALLERY_H
#define SB_REPORT_GALLERY_H

#include "report/figure.h"

typedef struct sb_gallery sb_gallery;

/* A figure's runs are the folders of its name under `sources`. Everything given is borrowed. */
sb_gallery *sb_gallery_new(const GPtrArray *sources, const char *folder);
void sb_gallery_free(sb_gallery *gallery);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_gallery, sb_gallery_free)

/* Prints the figure's verdict, draws it, and writes the page again. One with no run is left out. */
sb_status sb_gallery_add(sb_gallery *gallery, const sb_figure *figure, sb_error *err);
bool sb_gallery_empty(const sb_gallery *gallery);

#endif
