/* What the harness asks of a worker, and what comes back. Both ends are the same program. */
#ifndef SB_RUN_PROTOCOL_H
#define SB_RUN_PROTOCOL_H

#include <stdbool.h>

/* Each call with its argument and its result. */
typedef enum sb_call {
    SB_CALL_LOAD,      /* ay: path -> SB_DESCRIPTION_TYPE */
    SB_CALL_OPEN,      /* ay: selector */
    SB_CALL_CREATE,    /* a packed case -> d: seconds */
    SB_CALL_PREPARE,   /* -> d: seconds */
    SB_CALL_SAMPLE,    /* u: a set of sb_step -> ay: an sb_sample */
    SB_CALL_FOLLOW_UP, /* -> d: seconds */
    SB_CALL_RELEASE,
    SB_CALL_EMIT, /* (vay): a packed case, the architecture or "" */
    SB_CALL_PEAKS /* -> (dddd): the fields of sb_peaks, and the share of the time spent waiting */
} sb_call;

/* The calls of a sample, in their order. In a set, each has the bit of its number. */
typedef enum sb_step {
    SB_STEP_CLEAR, /* The host's outputs are wiped too. */
    SB_STEP_UPLOAD,
    SB_STEP_FLUSH,
    SB_STEP_RUN,
    SB_STEP_DOWNLOAD,
    SB_STEPS
} sb_step;

#define SB_ALL_STEPS ((1U << SB_STEPS) - 1)

typedef struct sb_sample {
    double step_s[SB_STEPS]; /* In the backend's own calls, by the worker's clock. */
    double device_s;         /* The device's timer, or NaN. */
    /* The longest that a thread waited for a processor, during the run or a lone download. */
    double waiting_s;
    double pace_s;   /* The host's, just after the run. */
    bool wrote_late; /* The outputs changed in the moments after the run had returned. */
} sb_sample;

/* Call, job number, argument. */
#define SB_REQUEST_TYPE "(uuv)"
/* Status, message, metrics, facts, printed text, result. */
#define SB_REPLY_TYPE "(usa{sd}a{ss}sv)"
/* Name, summary, flags, and the fields of each sb_method. */
#define SB_DESCRIPTION_TYPE "(ssua(ssuuss))"

#endif
