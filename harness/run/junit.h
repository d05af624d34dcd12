/* Findings as JUnit XML, which CI services display. */
#ifndef SB_RUN_JUNIT_H
#define SB_RUN_JUNIT_H

#include "run/conformance.h"

/* findings is an array of sb_finding. An expected failure is written as a skipped test. */
sb_status sb_junit_write(const char *path, const char *suite, const GPtrArray *findings,
                         sb_error *err);

#endif
