#include "sets.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define LO(set) (&(set)->range->left)
#define HI(set) (&(set)->range->right)

sb_set *sb_sets_new(size_t count, mpfr_prec_t bits)
{
    sb_set *sets = calloc(count + 1, sizeof *sets);
    for (size_t i = 0; sets && i < count; i++) {
        mpfi_init2(sets[i].range, bits);
        sb_set_assign(&sets[i], 0, 0);
    }
    return sets;
}

void sb_sets_free(sb_set *sets, size_t count)
{
    for (size_t i = 0; sets && i < count; i++)
        mpfi_clear(sets[i].range);
    free(sets);
}

void sb_set_assign(sb_set *set, double lo, double hi)
{
    set->empty = isnan(lo) || isnan(hi);
    set->smooth = !set->empty;
    if (!set->empty)
        mpfi_interv_d(set->range, lo, hi);
}

void sb_set_read(const sb_set *set, sb_type precision, double *lo, double *hi)
{
    if (set->empty) {
        *lo = *hi = (double)NAN;
    } else if (precision == SB_F32) {
        *lo = (double)mpfr_get_flt(LO(set), MPFR_RNDD);
        *hi = (double)mpfr_get_flt(HI(set), MPFR_RNDU);
    } else {
        *lo = mpfr_get_d(LO(set), MPFR_RNDD);
        *hi = mpfr_get_d(HI(set), MPFR_RNDU);
    }
}

static int sign(mpfr_srcptr x)
{
    return mpfr_sgn(x);
}

static bool holds_zero(const sb_set *x)
{
    return sign(LO(x)) <= 0 && sign(HI(x)) >= 0;
}

static bool is_zero(const sb_set *x)
{
    return mpfr_zero_p(LO(x)) && mpfr_zero_p(HI(x));
}

static bool apart(const sb_set *a, const sb_set *b)
{
    return mpfr_less_p(HI(a), LO(b)) || mpfr_greater_p(LO(a), HI(b));
}

static void set_whole(sb_set *w)
{
    mpfr_set_inf(LO(w), -1);
    mpfr_set_inf(HI(w), 1);
}

/* ---- Hulls of the values at corners ---- */

typedef int corner_function(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

static void begin_hull(sb_set *w)
{
    mpfr_set_inf(LO(w), 1);
    mpfr_set_inf(HI(w), -1);
}

/* One call gives both bounds: the sign of its rounding error says whether to step up. */
static void add_corner(sb_set *w, corner_function *f, mpfr_srcptr x, mpfr_srcptr y)
{
    mpfr_t z;
    mpfr_init2(z, mpfr_get_prec(LO(w)));
    const bool inexact = f(z, x, y, MPFR_RNDD) != 0;
    mpfr_min(LO(w), LO(w), z, MPFR_RNDD);
    if (inexact)
        mpfr_nextabove(z);
    mpfr_max(HI(w), HI(w), z, MPFR_RNDU);
    mpfr_clear(z);
}

static mpfr_srcptr bound(const sb_set *x, int upper)
{
    return upper ? HI(x) : LO(x);
}

/* ---- The operations that MPFI lacks, or defines otherwise at the edge of their domains ---- */

static void divide(sb_set *w, const sb_set *a, const sb_set *b)
{
    if (!holds_zero(b)) {
        mpfi_div(w->range, a->range, b->range);
        return;
    }
    w->smooth = false;
    w->empty = is_zero(b);
    set_whole(w);
    if (is_zero(a)) {
        mpfi_set_si(w->range, 0);
    } else if (!w->empty && sign(LO(a)) * sign(HI(a)) >= 0 && sign(LO(b)) * sign(HI(b)) == 0) {
        mpfr_srcptr nearest = bound(a, sign(HI(a)) <= 0);
        mpfr_srcptr farthest = bound(b, sign(HI(b)) > 0);
        if ((sign(HI(a)) > 0) == (sign(HI(b)) > 0))
            mpfr_div(LO(w), nearest, farthest, MPFR_RNDD);
        else
            mpfr_div(HI(w), nearest, farthest, MPFR_RNDU);
    }
}

static void integer_power(sb_set *w, const sb_set *a, long n)
{
    MPFR_DECL_INIT(exponent, 64);
    MPFR_DECL_INIT(zero, 64);
    mpfr_set_si(exponent, n, MPFR_RNDN);
    if (n < 0 && holds_zero(a)) {
        w->smooth = false;
        w->empty = is_zero(a);
    }
    /* The function is monotonic on each side of 0, where it has the limit that signed zeros give.
     */
    begin_hull(w);
    for (int upper = 0; upper < 2; upper++) {
        mpfr_srcptr x = bound(a, upper);
        if (sign(x) != 0)
            add_corner(w, mpfr_pow, x, exponent);
        mpfr_set_zero(zero, sign(x));
        if (holds_zero(a) && (sign(x) != 0 || n >= 0))
            add_corner(w, mpfr_pow, zero, exponent);
    }
}

static void power(sb_set *w, const sb_set *a, const sb_set *b)
{
    w->smooth &= sign(LO(a)) > 0;
    if (sign(HI(a)) <= 0) {
        w->empty = sign(HI(a)) < 0 || sign(HI(b)) <= 0;
        mpfi_set_si(w->range, 0);
        return;
    }
    MPFR_DECL_INIT(zero, 64);
    mpfr_set_zero(zero, 1);
    begin_hull(w);
    for (int corner = 0; corner < 4; corner++) {
        mpfr_srcptr x = bound(a, corner & 1);
        add_corner(w, mpfr_pow, sign(x) > 0 ? x : zero, bound(b, corner & 2));
    }
}

static void angle(sb_set *w, const sb_set *y, const sb_set *x)
{
    if (sign(LO(x)) > 0) {
        mpfi_atan2(w->range, y->range, x->range);
        return;
    }
    w->smooth &= !holds_zero(y);
    w->empty = is_zero(y) && is_zero(x);
    if (sign(LO(y)) < 0 && sign(HI(y)) >= 0 && sign(LO(x)) < 0) {
        mpfr_const_pi(HI(w), MPFR_RNDU);
        mpfr_neg(LO(w), HI(w), MPFR_RNDD);
        return;
    }
    MPFR_DECL_INIT(zero, 64);
    mpfr_set_zero(zero, 1);
    begin_hull(w);
    for (int corner = 0; corner < 4; corner++) {
        mpfr_srcptr ordinate = bound(y, corner & 1);
        mpfr_srcptr abscissa = bound(x, corner & 2);
        if (sign(ordinate) != 0 || sign(abscissa) != 0)
            add_corner(w, mpfr_atan2, sign(ordinate) != 0 ? ordinate : zero, abscissa);
    }
}

static void root_or_logarithm(sb_set *w, const sb_set *a, bool root)
{
    if (sign(LO(a)) > 0) {
        (root ? mpfi_sqrt : mpfi_log)(w->range, a->range);
        return;
    }
    w->smooth = false;
    w->empty = sign(HI(a)) < (root ? 0 : 1);
    mpfr_set_d(LO(w), root ? 0 : -HUGE_VAL, MPFR_RNDD);
    (root ? mpfr_sqrt : mpfr_log)(HI(w), HI(a), MPFR_RNDU);
}

static void extreme(sb_set *w, const sb_set *a, const sb_set *b, bool least)
{
    w->smooth &= apart(a, b);
    (least ? mpfr_min : mpfr_max)(LO(w), LO(a), LO(b), MPFR_RNDD);
    (least ? mpfr_min : mpfr_max)(HI(w), HI(a), HI(b), MPFR_RNDU);
}

static void compare(sb_set *w, const sb_set *a, const sb_set *b, bool equality)
{
    const bool decided = apart(a, b);
    const bool holds = !equality && mpfr_less_p(HI(a), LO(b));
    w->smooth &= decided;
    mpfi_interv_si(w->range, holds, holds || !decided);
}

static void choose(sb_set *w, const sb_set *condition, const sb_set *then, const sb_set *otherwise)
{
    const bool may_hold = !condition->empty && sign(HI(condition)) > 0 && !then->empty;
    const bool may_fail = !condition->empty && sign(LO(condition)) == 0 && !otherwise->empty;
    const sb_set *taken = may_hold ? then : otherwise;
    w->empty = !may_hold && !may_fail;
    w->smooth = !w->empty && condition->smooth && taken->smooth;
    if (may_hold && may_fail)
        mpfi_union(w->range, then->range, otherwise->range);
    else if (!w->empty)
        mpfi_set(w->range, taken->range);
}

static void operate(sb_set *w, const sb_node *node, const sb_set *a, const sb_set *b)
{
    static int (*const binary[])(mpfi_ptr, mpfi_srcptr, mpfi_srcptr) = {[SB_OP_ADD] = mpfi_add,
                                                                        [SB_OP_SUB] = mpfi_sub,
                                                                        [SB_OP_MUL] = mpfi_mul,
                                                                        [SB_OP_GATE] = mpfi_mul};
    static int (*const unary[])(mpfi_ptr, mpfi_srcptr) = {
        [SB_OP_NEG] = mpfi_neg,     [SB_OP_SQR] = mpfi_sqr,  [SB_OP_EXP] = mpfi_exp,
        [SB_OP_EXPM1] = mpfi_expm1, [SB_OP_SIN] = mpfi_sin,  [SB_OP_COS] = mpfi_cos,
        [SB_OP_ATAN] = mpfi_atan,   [SB_OP_TANH] = mpfi_tanh};
    switch (node->op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
    case SB_OP_MUL:
    case SB_OP_GATE:
        binary[node->op](w->range, a->range, b->range);
        break;
    case SB_OP_DIV:
        divide(w, a, b);
        break;
    case SB_OP_POW:
        power(w, a, b);
        break;
    case SB_OP_ATAN2:
        angle(w, a, b);
        break;
    case SB_OP_MIN:
    case SB_OP_MAX:
        extreme(w, a, b, node->op == SB_OP_MIN);
        break;
    case SB_OP_LT:
    case SB_OP_LE:
    case SB_OP_EQ:
        compare(w, a, b, node->op == SB_OP_EQ);
        break;
    case SB_OP_POWN:
        integer_power(w, a, (long)node->value);
        break;
    case SB_OP_SQRT:
    case SB_OP_LOG:
        root_or_logarithm(w, a, node->op == SB_OP_SQRT);
        break;
    case SB_OP_TAN:
        mpfi_tan(w->range, a->range);
        w->smooth &= mpfi_bounded_p(w->range) != 0;
        break;
    case SB_OP_ABS:
        mpfi_abs(w->range, a->range);
        w->smooth &= !holds_zero(a);
        break;
    case SB_OP_KINK:
        mpfi_set_si(w->range, 0);
        if (!mpfr_equal_p(LO(a), HI(a)))
            set_whole(w);
        break;
    default:
        unary[node->op](w->range, a->range);
    }
}

/* MPFI wants +0 as a lower bound and -0 as an upper one. Without the limit on size, the sine of
 * exp(1e8) would need pi to as many digits. */
static void tidy(mpfr_ptr x, int outward)
{
    if (mpfr_zero_p(x))
        mpfr_set_zero(x, -outward);
    else if (mpfr_regular_p(x) && mpfr_get_exp(x) > DBL_MAX_EXP)
        mpfr_set_d(x, sign(x) * (sign(x) == outward ? HUGE_VAL : DBL_MAX), MPFR_RNDZ);
}

void sb_set_apply(sb_set *result, const sb_node *node, const sb_set *a, const sb_set *b,
                  const sb_set *c)
{
    if (node->op == SB_OP_CONST) {
        sb_set_assign(result, node->lo, node->hi);
        return;
    }
    if (node->op == SB_OP_WHERE) {
        choose(result, a, b, c);
        return;
    }
    if (sb_op_arity(node->op) < 2)
        b = a;
    if (node->op == SB_OP_GATE && !a->empty && (is_zero(a) || (holds_zero(a) && b->empty))) {
        sb_set_assign(result, 0, 0);
        result->smooth = a->smooth && is_zero(a);
        return;
    }
    result->empty = a->empty || b->empty;
    result->smooth = a->smooth && b->smooth;
    if (result->empty)
        return;
    operate(result, node, a, b);
    tidy(LO(result), -1);
    tidy(HI(result), 1);
}
