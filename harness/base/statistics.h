/* Summaries of timings that assume nothing about their distribution. */
#ifndef SB_BASE_STATISTICS_H
#define SB_BASE_STATISTICS_H

#include <stddef.h>

/* With fewer samples, not even their whole range is a 95% interval for the median. */
enum { SB_INTERVAL_SAMPLES = 6 };

/* The quartile range of a normal distribution, in standard deviations. */
#define SB_NORMAL_QUARTILES 1.349

typedef struct sb_summary {
    double least, median;
    double lo, hi; /* At least a 95% interval for the median; NaN with too few samples. */
    double quartile_range;
} sb_summary;

/* All NaN for no values. */
sb_summary sb_summarise(const double *values, size_t count);

/* The value that Student's t exceeds with this probability, for 8 degrees of freedom or more. */
double sb_student_quantile(double tail, double freedom);

/* For qsort. */
int sb_compare_reals(const void *a, const void *b);

#endif
