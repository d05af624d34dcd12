/* A graph as the steps that the interval kernels run, in straight-line code or from a tape. */
#ifndef SB_SOLVERS_INTERVAL_PLAN_H
#define SB_SOLVERS_INTERVAL_PLAN_H

#include "kit/codegen.h"

/* The kinds of step beyond sb_op. Only the fast pass has any but the first two. */
enum {
    SB_PLAN_OUTPUT = SB_OP_COUNT,
    SB_PLAN_IDLE,    /* Fills a round. */
    SB_PLAN_GUARD,   /* Sends a box to the careful pass if its operand is too large. */
    SB_PLAN_SCALE,   /* A product with the positive number `lo`, */
    SB_PLAN_FLIP,    /* with the negative number `lo`, */
    SB_PLAN_STRETCH, /* or with an interval that has no negative member. */
    /* Only on a CPU's tape: a product that the next step, an ADD_MUL or a SUB_MUL, alone reads. */
    SB_PLAN_BEFORE_ADD,
    SB_PLAN_BEFORE_SUB,
    /* A product that is added to the last operand, or taken from it. */
    SB_PLAN_ADD_SCALE,
    SB_PLAN_ADD_FLIP,
    SB_PLAN_ADD_STRETCH,
    SB_PLAN_SUB_STRETCH,
    SB_PLAN_ADD_MUL,
    SB_PLAN_SUB_MUL,
    /* Only in code: the sines and cosines of two angles, and one of those, of the first or the
     * second angle as `number` says. */
    SB_PLAN_WAVES,
    SB_PLAN_SIN_OF,
    SB_PLAN_COS_OF,
    /* Only in a GPU's code: a value goes to place `number` of shared memory, or comes back. */
    SB_PLAN_PARK,
    SB_PLAN_FETCH,
    SB_PLAN_KINDS
};

typedef struct sb_plan_step {
    uint32_t kind;
    uint32_t operands[3]; /* Earlier steps. */
    uint32_t slot;        /* Where a tape keeps its result. */
    int32_t number;       /* The row of an input or output, or an exponent. */
    double lo, hi;        /* A constant, in numbers of the case's precision. */
} sb_plan_step;

typedef struct sb_plan {
    sb_plan_step *steps;
    uint32_t count, slot_count;
} sb_plan;

/* What the kernels call a kind of step, and how many operands it has. */
const char *sb_plan_name(uint32_t kind);
unsigned sb_plan_arity(uint32_t kind);
/* Whether its `lo` is a factor. */
bool sb_plan_has_factor(uint32_t kind);
/* A step whose operands have moved to new places. */
sb_plan_step sb_plan_renumbered(sb_plan_step step, const uint32_t *moved_to);
/* Frees the plan's steps, and takes the other's. */
void sb_plan_replace(sb_plan *plan, sb_plan other);
/* The magnitude that a guard lets pass. */
double sb_plan_guard(sb_type precision);

/* The graph's own steps. With `point`, they are for plain floating point. */
void sb_plan_make(sb_plan *plan, const sb_graph *graph, sb_type precision, bool point);
/* Makes them the fast pass's: cheaper products, guards against overflow, and each product that only
 * a sum reads joined to that sum. With `guarded_sums`, every sum is taken to guard its result. */
void sb_plan_specialise(sb_plan *plan, sb_type precision, bool guarded_sums);
/* Writes the remaining sums as products within sums, so that a GPU can treat all alike. */
void sb_plan_make_sums_products(sb_plan *plan);
/* Gives each angle's sine and cosine one SB_PLAN_WAVES, which `paired` angles share by twos. */
void sb_plan_share_waves(sb_plan *plan, bool paired);
/* Moves forward each step that an earlier one reads. */
void sb_plan_restore_order(sb_plan *plan);
/* Reorders the steps so that they need fewer registers or slots. */
void sb_plan_shorten_lives(sb_plan *plan);
/* Keeps at most `registers` values at hand, or as many more as it takes for the rest to fit in
 * `most_places` of shared memory. Returns the places that it uses. The order must then stay. */
uint32_t sb_plan_park(sb_plan *plan, uint32_t registers, uint32_t most_places);
/* Gathers steps of one kind into runs, which suits an interpreter on a CPU. */
void sb_plan_gather_runs(sb_plan *plan);
/* A copy in rounds of `team` steps that do not depend on each other. */
sb_plan sb_plan_in_rounds(const sb_plan *plan, uint32_t team);
/* Gives the steps slots, none of which is read and written in the same round. The first
 * `near_slots` go to the values that gain most from quick memory. Returns their share of all reads
 * and writes. */
double sb_plan_assign_slots(sb_plan *plan, uint32_t team, uint32_t near_slots);

/* Appends the straight-line kernel. */
void sb_plan_write_code(const sb_plan *plan, sb_type precision, GString *out);

#endif
