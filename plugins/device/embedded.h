/* The kernel files, as the `embed` script builds them in. solvers/ode/kernels/sort.h is named
 * "ode/sort.h", and device/kernels/tape.h is "tape.h". */
#ifndef SB_DEVICE_EMBEDDED_H
#define SB_DEVICE_EMBEDDED_H

typedef struct sb_embedded {
    const char *name, *text;
} sb_embedded;

/* Ended by a row with no name. */
extern const sb_embedded sb_embedded_files[];

#endif
