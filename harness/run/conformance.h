/* The conformance suite: every family's trials, by every method and precision that is claimed. */
#ifndef SB_RUN_CONFORMANCE_H
#define SB_RUN_CONFORMANCE_H

#include "run/measure.h"

typedef enum sb_finding_kind {
    SB_FINDING_PASS,
    SB_FINDING_SKIP,
    SB_FINDING_FAIL,
    SB_FINDING_EXPECTED_FAIL,
    SB_FINDING_UNEXPECTED_PASS,
    SB_FINDING_KINDS
} sb_finding_kind;

typedef struct sb_finding {
    char *name; /* family/method/precision/trial */
    sb_finding_kind kind;
    char *message;
    double seconds;
} sb_finding;

void sb_finding_free(void *memory);

/* Receives each finding as it is made, and takes it over. */
typedef void sb_finding_sink(sb_finding *finding, void *context);

/* spec->flags has one backend, and may narrow the families (`what`), methods and precisions. */
sb_status sb_conformance_run(const sb_plan_spec *spec, const sb_policy *policy,
                             sb_finding_sink *sink, void *context, sb_error *err);

#endif
