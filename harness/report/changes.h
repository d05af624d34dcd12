/* Where a series of times moved from one level to another.
 *
 * The series is the logarithms of one case's times, in the order of its runs. A lone spike is first
 * replaced by the median of it and its neighbours. The rest is cut into level stretches so as to
 * minimise the squared error plus a price for each cut (Jackson et al., "An algorithm for optimal
 * partitioning of data on an interval", IEEE Signal Processing Letters 12(2), 2005). */
#ifndef SB_REPORT_CHANGES_H
#define SB_REPORT_CHANGES_H

#include <stddef.h>

/* The standard deviation of a value about its level, from the steps between neighbours, of which a
 * few changes spoil only a few. NaN for fewer than three values. */
double sb_changes_noise(const double *values, size_t count);

/* Gives each value the level of its stretch. Neighbouring levels differ by `least_step` or more.
 * Takes time in proportion to the square of the count. */
void sb_changes_levels(const double *values, size_t count, double noise, double least_step,
                       double *levels);

#endif
