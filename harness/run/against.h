/* The old side of `run --against`: its backends, and which old case answers to which new one. */
#ifndef SB_RUN_AGAINST_H
#define SB_RUN_AGAINST_H

#include "run/plan.h"

/* Appends the old counterpart of each loaded backend of the plan. `old` is a backend as --backend
 * takes it, or a folder: an installed prefix, a build folder or a folder of plugins. An old backend
 * takes its successor's name and device. A single one leaves out the new ones of other names. */
sb_status sb_against_add_backends(sb_plan *plan, const char *old, sb_error *err);

/* Sets each case's partner, and puts partners next to each other. Refuses a plan with no pair. */
sb_status sb_against_pair_cases(sb_plan *plan, sb_error *err);

#endif
