/* The openmp backend, spoiled in the ways that the list in the variable SPOIL names. */
#ifndef SB_TESTS_RUN_SPOILED_H
#define SB_TESTS_RUN_SPOILED_H

#include "base/base.h"

bool spoiled_by(const char *name);

/* Edits a right answer. `runs` counts from 1, and `second_stage` is set after follow_up. */
void spoil_answer(const sb_case *spec, unsigned runs, bool second_stage);

#endif
