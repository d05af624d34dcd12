/* How many passes through the loop groups of `width` lanes make between them, from counts alone.
 * Lane utilisation is the attempts over width times this. */
#ifndef SB_SOLVERS_ODE_PASSES_H
#define SB_SOLVERS_ODE_PASSES_H

#include <stddef.h>
#include <stdint.h>

/* A group lasts as long as its slowest task. `order` lists the tasks as launched, or is NULL. */
double sb_ode_flat_passes(const int32_t *attempts, const int32_t *order, size_t count,
                          unsigned width);

/* A group waits for its slowest task at each stop. Task i's attempts so far, at each of its stops,
 * lie in tally from first[i] up to tally[i]. */
double sb_ode_nested_passes(const int32_t *tally, const int32_t *first, size_t count,
                            unsigned width);

/* One group, in which the lane that falls idle first takes the next task. */
double sb_ode_queue_passes(const int32_t *attempts, size_t count, unsigned width);

#endif
