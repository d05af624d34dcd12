/* The files of plugins/kernels, as the `embed` script builds them in. */
#ifndef SB_COMMON_EMBEDDED_H
#define SB_COMMON_EMBEDDED_H

typedef struct sb_embedded {
    const char *name, *text;
} sb_embedded;

/* Ended by a row with no name. */
extern const sb_embedded sb_embedded_files[];

#endif
