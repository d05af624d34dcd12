/* What cgal.c hands to the code that it compiles: a graph's steps, and boxes to take through them.
 */
#include <stdint.h>

/* Boxes go this many at a time, so that the library functions run on whole vectors. */
enum { PACK = 32, INTERVAL_BYTES = 16 };

/* The first 29 are those of sb_op. SCALE is a product with a constant that a double holds. */
/* clang-format off */
enum {
    INPUT, CONST, ADD, SUB, MUL, DIV, POW, ATAN2, MIN, MAX, LT, LE, EQ, GATE, NEG, SQR, POWN, SQRT,
    EXP, EXPM1, LOG, SIN, COS, TAN, ATAN, TANH, ABS, KINK, WHERE, SCALE, OUTPUT
};
/* clang-format on */

/* As sb_step. [lo, hi] is a constant, and lo alone a factor or an exponent. */
typedef struct instruction {
    uint32_t op, to, a, b, c;
    double lo, hi;
} instruction;

typedef struct program {
    const instruction *steps;
    uint32_t step_count;
    uint64_t size;
    const double *box_lo, *box_hi;
    double *lo, *hi;
    int32_t *smooth;
} program;

/* Encloses the boxes from begin to end, and sets `smooth`. Where that is 0 the bounds mean nothing.
 * `packs` has room for PACK intervals for each slot, input and output. */
typedef void enclosure(const program *code, void *packs, uint64_t begin, uint64_t end);
