/* The pinv family's part of the plugin ABI: what the output array "status" may hold. */
#ifndef SOLVEBENCH_PINV_H
#define SOLVEBENCH_PINV_H

/* Any other value makes the answer wrong. */
typedef enum sb_pinv_status {
    SB_PINV_SOLVED = 0,
    /* The method cannot tell whether x is right. It passes if it is, and is unsolved if not. */
    SB_PINV_UNCLAIMED = 1,
    SB_PINV_REJECTED = 2,   /* x is the method's result, and failed the method's own test. */
    SB_PINV_NOT_FINITE = 3, /* The matrix holds NaN or infinity. x is not read. */
    SB_PINV_OVERFLOW = 4    /* The pseudoinverse is too large for the precision. x is not read. */
} sb_pinv_status;

#endif
