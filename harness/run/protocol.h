/* What the harness asks of a worker, and what comes back. Both ends are the same program. */
#ifndef SB_RUN_PROTOCOL_H
#define SB_RUN_PROTOCOL_H

/* Each call with its argument and its result. */
typedef enum sb_call {
    SB_CALL_LOAD,      /* ay: path -> SB_DESCRIPTION_TYPE */
    SB_CALL_OPEN,      /* ay: selector */
    SB_CALL_CREATE,    /* a packed case -> d: seconds */
    SB_CALL_PREPARE,   /* -> d: seconds */
    SB_CALL_SAMPLE,    /* b: evict the caches -> (ddddd): run, transfers, the device's timer or NaN,
                          waiting, pace */
    SB_CALL_FOLLOW_UP, /* -> d: seconds */
    SB_CALL_RELEASE,
    SB_CALL_EMIT, /* (vay): a packed case, the architecture or "" */
    SB_CALL_PEAKS /* -> (ddd): the fields of sb_peaks */
} sb_call;

/* Call, job number, argument. */
#define SB_REQUEST_TYPE "(uuv)"
/* Status, message, metrics, facts, printed text, result. */
#define SB_REPLY_TYPE "(usa{sd}a{ss}sv)"
/* Name, summary, flags, and the fields of each sb_method. */
#define SB_DESCRIPTION_TYPE "(ssua(ssuuss))"

#endif
