#include "arithmetic.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* exp(b log a) loses as many bits as the exponent of its result has. */
enum { POWER_BITS = 96 };

struct calculator {
    mpfi_t part; /* The part of an operand that matters. */
    mpfi_t wide;
};

#define LEFT(x) (&(x)->left)
#define RIGHT(x) (&(x)->right)

/* The digits lie in the job's memory, so nothing needs to be cleared. */
static void place(mpfi_ptr x, mpfr_prec_t bits, char *digits)
{
    mpfr_custom_init_set(LEFT(x), MPFR_NAN_KIND, 0, bits, digits);
    mpfr_custom_init_set(RIGHT(x), MPFR_NAN_KIND, 0, bits, digits + mpfr_custom_get_size(bits));
}

number *numbers_new(sb_kit_job *job, size_t count, mpfr_prec_t bits)
{
    const size_t each = 2 * mpfr_custom_get_size(bits);
    number *numbers = sb_kit_alloc(job, count, sizeof *numbers + each);
    for (size_t i = 0; numbers != NULL && i < count; i++)
        place(numbers[i].range, bits, (char *)(numbers + count) + i * each);
    return numbers;
}

calculator *calculator_new(sb_kit_job *job, mpfr_prec_t bits)
{
    const size_t each = 2 * mpfr_custom_get_size(POWER_BITS);
    calculator *own = sb_kit_alloc(job, 1, sizeof *own + 2 * each);
    if (own != NULL) {
        place(own->part, bits, (char *)(own + 1));
        place(own->wide, POWER_BITS, (char *)(own + 1) + each);
    }
    return own;
}

static bool is_empty(mpfi_srcptr x)
{
    return mpfr_nan_p(LEFT(x));
}

static void set_empty(mpfi_ptr x)
{
    mpfr_set_nan(LEFT(x));
    mpfr_set_nan(RIGHT(x));
}

void number_set(number *x, double lo, double hi)
{
    x->smooth = lo <= hi;
    if (x->smooth)
        mpfi_interv_d(x->range, lo, hi);
    else
        set_empty(x->range);
}

/* MPFI takes the sign of a zero bound for the side on which the interval lies. */
static void orient_zeros(mpfi_ptr x)
{
    if (mpfr_zero_p(LEFT(x)))
        mpfr_set_zero(LEFT(x), 1);
    if (mpfr_zero_p(RIGHT(x)))
        mpfr_set_zero(RIGHT(x), -1);
}

static bool past_doubles(mpfr_srcptr x)
{
    return mpfr_regular_p(x) && mpfr_get_exp(x) > DBL_MAX_EXP;
}

/* The family's intervals overflow where doubles do. */
static void overflow(mpfi_ptr x)
{
    if (past_doubles(LEFT(x)) || past_doubles(RIGHT(x)))
        mpfi_interv_d(x, mpfr_get_d(LEFT(x), MPFR_RNDD), mpfr_get_d(RIGHT(x), MPFR_RNDU));
}

/* Each function below returns whether its operation is smooth on the operands. */

static bool quotient(mpfi_ptr z, mpfi_srcptr a, mpfi_srcptr b)
{
    const bool regular = !mpfi_has_zero(b);
    if (!regular && mpfi_is_zero(b))
        set_empty(z);
    else if (!regular && mpfi_is_zero(a))
        mpfi_set_ui(z, 0);
    else
        mpfi_div(z, a, b);
    return regular;
}

/* By squaring. Every product is rounded away from 0, or every one toward it. */
static void raise_bound(mpfr_ptr z, mpfr_srcptr x, unsigned long n, int outward)
{
    const mpfr_rnd_t rounding = mpfr_sgn(x) * outward > 0 ? MPFR_RNDA : MPFR_RNDZ;
    mpfr_set(z, x, rounding);
    for (int bit = 62 - __builtin_clzl(n); bit >= 0; bit--) {
        mpfr_sqr(z, z, rounding);
        if (n >> bit & 1)
            mpfr_mul(z, z, x, rounding);
    }
}

static bool whole_power(calculator *own, mpfi_ptr z, mpfi_srcptr a, long n)
{
    if (n == 0) {
        mpfi_set_ui(z, 1);
        return true;
    }
    if (n % 2 == 0 && mpfr_sgn(LEFT(a)) < 0) {
        mpfi_abs(own->part, a);
        a = own->part;
    }
    raise_bound(LEFT(z), LEFT(a), (unsigned long)labs(n), -1);
    raise_bound(RIGHT(z), RIGHT(a), (unsigned long)labs(n), 1);
    orient_zeros(z);
    if (n > 0)
        return true;
    mpfi_set(own->part, z);
    mpfi_set_ui(own->wide, 1);
    return quotient(z, own->wide, own->part);
}

/* For a function on [0, inf), or if `open` on (0, inf). */
static bool on_positive_part(calculator *own, int (*f)(mpfi_ptr, mpfi_srcptr), bool open,
                             mpfi_ptr z, mpfi_srcptr a)
{
    if (mpfr_sgn(LEFT(a)) > 0) {
        f(z, a);
        return true;
    }
    mpfi_set(own->part, a);
    mpfr_set_zero(LEFT(own->part), 1);
    if (mpfr_sgn(RIGHT(a)) < 0 || (open && mpfr_zero_p(RIGHT(a))))
        set_empty(z);
    else
        f(z, own->part);
    return false;
}

static bool real_power(calculator *own, mpfi_ptr z, mpfi_srcptr a, mpfi_srcptr b)
{
    const bool smooth = on_positive_part(own, mpfi_log, true, own->wide, a);
    if (!is_empty(own->wide)) {
        mpfi_mul(own->wide, own->wide, b);
        mpfi_exp(z, own->wide);
    } else if (mpfr_zero_p(RIGHT(a)) && mpfr_sgn(RIGHT(b)) > 0) {
        mpfi_set_ui(z, 0);
    } else {
        set_empty(z);
    }
    return smooth;
}

/* Above the axis the angle is least at the right edge, and greatest at the left one. */
static void upper_angles(mpfi_ptr z, mpfi_ptr y, mpfi_srcptr x)
{
    mpfr_abs(RIGHT(y), RIGHT(y), MPFR_RNDN);
    mpfr_atan2(LEFT(z), mpfr_sgn(RIGHT(x)) > 0 ? LEFT(y) : RIGHT(y), RIGHT(x), MPFR_RNDD);
    mpfr_atan2(RIGHT(z), mpfr_sgn(LEFT(x)) < 0 ? LEFT(y) : RIGHT(y), LEFT(x), MPFR_RNDU);
    orient_zeros(z);
}

static bool angles(calculator *own, mpfi_ptr z, mpfi_srcptr y, mpfi_srcptr x)
{
    const int bottom = mpfr_sgn(LEFT(y)), top = mpfr_sgn(RIGHT(y)), left = mpfr_sgn(LEFT(x));
    if (mpfi_is_zero(y) && mpfi_is_zero(x)) {
        set_empty(z);
    } else if (bottom >= 0) {
        mpfi_set(own->part, y);
        upper_angles(z, own->part, x);
    } else if (top < 0 || (top == 0 && left >= 0)) {
        mpfi_neg(own->part, y);
        upper_angles(z, own->part, x);
        mpfi_neg(z, z);
    } else if (left >= 0) {
        mpfr_atan2(LEFT(z), LEFT(y), LEFT(x), MPFR_RNDD);
        mpfr_atan2(RIGHT(z), RIGHT(y), LEFT(x), MPFR_RNDU);
    } else {
        mpfi_const_pi(z);
        mpfr_neg(LEFT(z), RIGHT(z), MPFR_RNDD);
    }
    return left > 0 || bottom > 0 || top < 0;
}

/* min, max and the comparisons, which are smooth only while the operands lie apart. */
static bool order(sb_op op, mpfi_ptr z, mpfi_srcptr a, mpfi_srcptr b)
{
    const int side = mpfi_cmp(a, b);
    if (op == SB_OP_MIN || op == SB_OP_MAX) {
        int (*pick)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) =
            op == SB_OP_MIN ? mpfr_min : mpfr_max;
        pick(LEFT(z), LEFT(a), LEFT(b), MPFR_RNDD);
        pick(RIGHT(z), RIGHT(a), RIGHT(b), MPFR_RNDU);
    } else if (side == 0) {
        mpfi_interv_ui(z, 0, 1);
    } else {
        mpfi_set_ui(z, side < 0 && op != SB_OP_EQ);
    }
    return side != 0;
}

static bool operate(calculator *own, const sb_node *node, mpfi_ptr z, mpfi_srcptr a, mpfi_srcptr b)
{
    /* clang-format off */
    switch (node->op) {
    case SB_OP_ADD:   mpfi_add(z, a, b); return true;
    case SB_OP_SUB:   mpfi_sub(z, a, b); return true;
    case SB_OP_GATE:
    case SB_OP_MUL:   mpfi_mul(z, a, b); return true;
    case SB_OP_NEG:   mpfi_neg(z, a);    return true;
    case SB_OP_EXP:   mpfi_exp(z, a);    return true;
    case SB_OP_EXPM1: mpfi_expm1(z, a);  return true;
    case SB_OP_SIN:   mpfi_sin(z, a);    return true;
    case SB_OP_COS:   mpfi_cos(z, a);    return true;
    case SB_OP_ATAN:  mpfi_atan(z, a);   return true;
    case SB_OP_TANH:  mpfi_tanh(z, a);   return true;
    case SB_OP_TAN:   mpfi_tan(z, a);    return mpfi_bounded_p(z);
    case SB_OP_ABS:   mpfi_abs(z, a);    return !mpfi_has_zero(a);
    case SB_OP_DIV:   return quotient(z, a, b);
    case SB_OP_SQR:   return whole_power(own, z, a, 2);
    case SB_OP_POWN:  return whole_power(own, z, a, (long)node->value);
    case SB_OP_POW:   return real_power(own, z, a, b);
    case SB_OP_SQRT:  return on_positive_part(own, mpfi_sqrt, false, z, a);
    case SB_OP_LOG:   return on_positive_part(own, mpfi_log, true, z, a);
    case SB_OP_ATAN2: return angles(own, z, a, b);
    case SB_OP_KINK:  break;
    default:          return order(node->op, z, a, b);
    }
    /* clang-format on */
    const double reach = mpfr_less_p(LEFT(a), RIGHT(a)) ? HUGE_VAL : 0;
    mpfi_interv_d(z, -reach, reach);
    return true;
}

static void select_branch(number *z, const number *test, const number *then,
                          const number *otherwise)
{
    const number *branches[] = {otherwise, then};
    set_empty(z->range);
    z->smooth = test->smooth;
    for (unsigned long outcome = 0; outcome < 2 && !is_empty(test->range); outcome++) {
        const number *branch = branches[outcome];
        if (!mpfi_is_inside_ui(outcome, test->range))
            continue;
        z->smooth &= branch->smooth;
        if (is_empty(z->range))
            mpfi_set(z->range, branch->range);
        else if (!is_empty(branch->range))
            mpfi_put(z->range, branch->range);
    }
}

static bool gate_is_shut(mpfi_srcptr a, mpfi_srcptr b)
{
    return !is_empty(a) && (is_empty(b) ? mpfi_has_zero(a) : mpfi_is_zero(a));
}

void calculate(calculator *own, number *z, const sb_node *node, const number *a, const number *b,
               const number *c)
{
    if (sb_op_arity(node->op) == 1)
        b = a;
    if (node->op == SB_OP_WHERE) {
        select_branch(z, a, b, c);
    } else if (node->op == SB_OP_GATE && gate_is_shut(a->range, b->range)) {
        mpfi_set_ui(z->range, 0);
        z->smooth = a->smooth && mpfi_is_zero(a->range);
    } else if (is_empty(a->range) || is_empty(b->range)) {
        set_empty(z->range);
        z->smooth = false;
    } else {
        z->smooth = operate(own, node, z->range, a->range, b->range) && a->smooth && b->smooth;
        overflow(z->range);
    }
}
