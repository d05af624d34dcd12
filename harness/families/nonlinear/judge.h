/* Judging the items of an answer one by one, from residuals that the interpreter recomputes. */
#ifndef SB_FAMILIES_NONLINEAR_JUDGE_H
#define SB_FAMILIES_NONLINEAR_JUDGE_H

#include "families/nonlinear/nonlinear.h"

/* An item's state is an sb_nonlinear_status or, from better to worse, one of these. */
enum {
    SB_ITEM_COARSE = SB_NONLINEAR_STALLED + 1, /* Rounding exceeds the user's tolerance. */
    SB_ITEM_HIDDEN,                            /* It hides f over a wide range of x. */
    SB_ITEM_UNCONFIRMED,                       /* The backend's test is met, but no root is near. */
    SB_ITEM_FAR,                               /* The same of a fit and its minimum. */
    SB_ITEM_FLAT,  /* Its sum of squares does not rise in every direction. */
    SB_ITEM_FALSE, /* Not even that test is met. */
    SB_ITEM_MALFORMED,
    SB_ITEM_STATES
};

/* A judge is quickest when it is asked for whole blocks of this many items, in order. */
enum { SB_JUDGE_BLOCK = 256 };

typedef struct sb_judged {
    int state;
    double residual; /* max|f| */
    double squares;  /* The sum of f^2. */
    /* |f| and what it is allowed, where their ratio is largest. For a fit, the cosine. */
    double error, limit;
    double root_error; /* The relative distance from the root that was found, or 0. */
} sb_judged;

/* For one thread. It borrows its arguments. */
typedef struct sb_judge sb_judge;

sb_judge *sb_judge_new(const sb_nonlinear_batch *batch, const sb_case *spec);
void sb_judge_free(sb_judge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_judge, sb_judge_free)

sb_judged sb_judge_item(sb_judge *judge, uint64_t index);
/* Of the last item, which must be a solved fit. */
void sb_judge_standard_errors(sb_judge *judge, double *errors);

#endif
