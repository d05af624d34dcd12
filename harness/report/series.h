/* Contrasts two series of runs of one case, taking each run as one observation. */
#ifndef SB_REPORT_SERIES_H
#define SB_REPORT_SERIES_H

#include "store/results.h"

/* A shorter baseline says too little of how its runs scatter. */
enum { SB_SERIES_RUNS = 8 };

typedef struct sb_timing {
    double quickest_s;
    double typical_s; /* The geometric mean of the quickest quarter of the samples. */
    double pace_s;    /* The host's. NaN for a GPU's own timer. */
    double load;      /* The log of the pace, with disturbance. */
} sb_timing;

/* Of a row that is still one run's. */
sb_timing sb_series_timing(const sb_result *result);

typedef struct sb_contrast {
    double before_s, after_s;
    double host;    /* The part of the log of their ratio that is put down to the host's load. */
    double further; /* What would be added to it if the case felt all of the change in load. */
    double noise;   /* The standard error of the case's own part. */
    double drift;   /* The error that more runs in the same stretch of time would not lessen. */
    double freedom; /* The degrees of freedom of both estimates. */
} sb_contrast;

/* Of two arrays of sb_timing. */
sb_contrast sb_series_contrast(const GArray *before, const GArray *after);

#endif
