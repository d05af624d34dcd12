#include "model/ranges.h"

#include "model/eval.h"

#include <float.h>
#include <math.h>

/* A dozen samples resolve an operation while its operand stays within these: a change of the
 * logarithm of an exponential or a power, a change of an angle, and the ratio of the largest to
 * the smallest distance from a pole or a branch point. */
static const double MOST_GROWTH = 8, MOST_TURN = 4, MOST_RATIO = 4;

struct sb_ranges {
    const sb_graph *graph;
    sb_span *spans;
};

/* What an operation makes of its operands' ranges. */
typedef struct image {
    double lo, hi;
    double inherited; /* The doubt that comes from the operands. */
    bool resolved;
} image;

static const image anything = {-HUGE_VAL, HUGE_VAL, 0, false};

static double largest(const sb_span *a)
{
    return MAX(-a->lo, a->hi);
}

static double smallest(const sb_span *a)
{
    return a->lo > 0 ? a->lo : a->hi < 0 ? -a->hi : 0;
}

static double width(const sb_span *a)
{
    return a->lo == a->hi ? 0 : a->hi - a->lo;
}

static bool far_from_zero(const sb_span *a)
{
    return largest(a) <= MOST_RATIO * smallest(a);
}

/* An infinite bound stands for large numbers, whose product with 0 is 0. */
static double times(double a, double b)
{
    return a == 0 || b == 0 ? 0 : a * b;
}

static image between(double a, double b, double inherited, bool resolved)
{
    return (image){MIN(a, b), MAX(a, b), inherited, resolved};
}

static image product(const sb_span *a, const sb_span *b)
{
    const image low = between(times(a->lo, b->lo), times(a->lo, b->hi), 0, true);
    const image high = between(times(a->hi, b->lo), times(a->hi, b->hi), 0, true);
    return (image){MIN(low.lo, high.lo), MAX(low.hi, high.hi),
                   times(a->doubt, largest(b)) + times(b->doubt, largest(a)), true};
}

static image quotient(const sb_span *a, const sb_span *b)
{
    if (b->lo < 0 && b->hi > 0)
        return largest(a) == 0 ? (image){0, 0, 0, true} : anything;
    const double near = 1 / smallest(b), far = 1 / largest(b);
    const sb_span inverse = {.lo = b->hi > 0 ? far : -near,
                             .hi = b->hi > 0 ? near : -far,
                             .doubt = MIN(times(b->doubt, near * near), near)};
    image result = product(a, &inverse);
    result.resolved = far_from_zero(b);
    return result;
}

/* Of sizes from `least` to `most`, which are not negative. */
static image power(double least, double most, double exponent, double doubt, bool polynomial)
{
    const double steepest = doubt > 0 ? pow(exponent > 1 ? most : least, exponent - 1) : 0;
    const bool resolved = polynomial ? exponent <= 4 || exponent * log(most / least) <= MOST_GROWTH
                                     : most <= MOST_RATIO * least &&
                                           fabs(exponent) * log(most / least) <= MOST_GROWTH;
    return between(pow(least, exponent), pow(most, exponent),
                   times(doubt, fabs(exponent) * steepest), resolved);
}

static image whole_power(const sb_span *a, double exponent)
{
    image result = power(smallest(a), largest(a), exponent, a->doubt, exponent >= 0);
    if (fmod(exponent, 2) == 0 || a->lo >= 0)
        return result;
    if (exponent < 0 && a->hi >= 0)
        return anything;
    return between(pow(a->lo, exponent), pow(a->hi, exponent), result.inherited, result.resolved);
}

static image real_power(const sb_span *a, const sb_span *b)
{
    if (a->lo < 0 && width(b) == 0 && b->lo == floor(b->lo))
        return whole_power(a, b->lo);
    if (width(b) == 0)
        return power(MAX(a->lo, 0), MAX(a->hi, 0), b->lo, a->doubt, false);
    /* An exponent that moves may be whole on the way, and then a negative base has a power too. */
    const double least = smallest(a), most = largest(a);
    const image low = power(least, most, b->lo, a->doubt, false);
    const image high = power(least, most, b->hi, a->doubt, false);
    const double rate = MAX(fabs(log(least)), fabs(log(most))), hi = MAX(low.hi, high.hi);
    return (image){a->lo < 0 ? -hi : MIN(low.lo, high.lo), hi,
                   MAX(low.inherited, high.inherited) + times(b->doubt, times(rate, hi)),
                   low.resolved && high.resolved && rate * width(b) <= MOST_GROWTH};
}

/* Whether the range holds phase + k period for a whole k. */
static bool holds_phase(const sb_span *a, double phase, double period)
{
    return !(phase + period * ceil((a->lo - phase) / period) > a->hi);
}

static image wave(const sb_span *a, double (*function)(double), double crest)
{
    image result = between(function(a->lo), function(a->hi), a->doubt, width(a) <= MOST_TURN);
    if (holds_phase(a, crest, 2 * G_PI))
        result.hi = 1;
    if (holds_phase(a, crest + G_PI, 2 * G_PI))
        result.lo = -1;
    return result;
}

static image tangent(const sb_span *a)
{
    if (holds_phase(a, G_PI / 2, G_PI))
        return anything;
    const double lo = tan(a->lo), hi = tan(a->hi), most = MAX(-lo, hi);
    return (image){lo, hi, times(a->doubt, 1 + most * most),
                   hi - lo <= MOST_RATIO * MAX(1, MIN(fabs(lo), fabs(hi)))};
}

static image angle(const sb_span *y, const sb_span *x)
{
    if (x->lo <= 0 && y->lo <= 0 && y->hi >= 0 && (y->lo < 0 || x->hi >= 0))
        return (image){-G_PI, G_PI, 0, false};
    const image low = between(atan2(y->lo, x->lo), atan2(y->lo, x->hi), 0, true);
    const image high = between(atan2(y->hi, x->lo), atan2(y->hi, x->hi), 0, true);
    const double distance = hypot(smallest(x), smallest(y));
    return (image){MIN(low.lo, high.lo), MAX(low.hi, high.hi), (x->doubt + y->doubt) / distance,
                   hypot(width(x), width(y)) <= MOST_RATIO * distance};
}

/* The range of a - b, with what the two have in common taken out. */
static image difference(const sb_span *a, const sb_span *b)
{
    const double centre = a->centre - b->centre;
    const double reach = fabs(a->slope - b->slope) + a->radius + b->radius +
                         4 * DBL_EPSILON * (largest(a) + largest(b));
    image result = {a->lo - b->hi, a->hi - b->lo, a->doubt + b->doubt, true};
    result.lo = centre - reach > result.lo ? centre - reach : result.lo;
    result.hi = centre + reach < result.hi ? centre + reach : result.hi;
    return result;
}

/* [1, 1], [0, 0], or [0, 1] if it is undecided. */
static image comparison(sb_op op, const sb_span *a, const sb_span *b)
{
    const image gap = difference(a, b);
    if (op == SB_OP_LT)
        return (image){gap.hi < 0, !(gap.lo >= 0), 0, true};
    if (op == SB_OP_LE)
        return (image){gap.hi <= 0, !(gap.lo > 0), 0, true};
    return (image){gap.lo == 0 && gap.hi == 0, gap.lo <= 0 && gap.hi >= 0, 0, true};
}

static image map(const sb_node *node, const sb_span *a, const sb_span *b)
{
    const double lo = a->lo, hi = a->hi, doubt = a->doubt;
    switch ((int)node->op) {
    case SB_OP_ADD:
        return (image){lo + b->lo, hi + b->hi, doubt + b->doubt, true};
    case SB_OP_SUB:
        return (image){lo - b->hi, hi - b->lo, doubt + b->doubt, true};
    case SB_OP_NEG:
        return (image){-hi, -lo, doubt, true};
    case SB_OP_MUL:
    case SB_OP_GATE:
        return product(a, b);
    case SB_OP_SQR:
        return (image){smallest(a) * smallest(a), largest(a) * largest(a),
                       times(doubt, 2 * largest(a)), true};
    case SB_OP_DIV:
        return quotient(a, b);
    case SB_OP_POWN:
        return whole_power(a, node->value);
    case SB_OP_POW:
        return real_power(a, b);
    case SB_OP_SQRT:
        return (image){sqrt(MAX(lo, 0)), sqrt(MAX(hi, 0)), doubt > 0 ? sqrt(doubt) : 0,
                       far_from_zero(a)};
    case SB_OP_LOG:
        return (image){log(MAX(lo, 0)), log(MAX(hi, 0)), times(doubt, 1 / smallest(a)),
                       far_from_zero(a)};
    case SB_OP_EXP:
        return (image){exp(lo), exp(hi), doubt > 0 ? doubt * exp(hi) : 0, hi - lo <= MOST_GROWTH};
    case SB_OP_EXPM1:
        return (image){expm1(lo), expm1(hi), doubt > 0 ? doubt * exp(hi) : 0,
                       hi - lo <= MOST_GROWTH};
    case SB_OP_SIN:
        return wave(a, sin, G_PI / 2);
    case SB_OP_COS:
        return wave(a, cos, 0);
    case SB_OP_TAN:
        return tangent(a);
    case SB_OP_ATAN:
        return (image){atan(lo), atan(hi), doubt, hi - lo <= MOST_RATIO * MAX(1, smallest(a))};
    case SB_OP_TANH:
        return (image){tanh(lo), tanh(hi), doubt, hi - lo <= MOST_TURN};
    case SB_OP_ATAN2:
        return angle(a, b);
    case SB_OP_ABS:
        return (image){smallest(a), largest(a), doubt, lo >= 0 || hi <= 0};
    case SB_OP_FLOOR:
        return (image){floor(lo), floor(hi), 0, false};
    case SB_OP_MIN:
        return (image){MIN(lo, b->lo), MIN(hi, b->hi), 0, false};
    case SB_OP_MAX:
        return (image){MAX(lo, b->lo), MAX(hi, b->hi), 0, false};
    case SB_OP_LT:
    case SB_OP_LE:
    case SB_OP_EQ:
        return comparison(node->op, a, b);
    default:
        return (image){0, 0, 0, true};
    }
}

/* Sums and products keep their slope along the path, and that may narrow their range. */
static void follow_path(sb_op op, const sb_span *a, const sb_span *b, sb_span *out)
{
    if (op == SB_OP_ADD || op == SB_OP_SUB) {
        const double sign = op == SB_OP_ADD ? 1 : -1;
        out->centre = a->centre + sign * b->centre;
        out->slope = a->slope + sign * b->slope;
        out->radius = a->radius + b->radius + 2 * DBL_EPSILON * (largest(a) + largest(b));
    } else if (op == SB_OP_MUL) {
        out->centre = a->centre * b->centre;
        out->slope = a->centre * b->slope + b->centre * a->slope;
        out->radius = fabs(a->centre) * b->radius + fabs(b->centre) * a->radius +
                      (fabs(a->slope) + a->radius) * (fabs(b->slope) + b->radius);
    } else if (op == SB_OP_NEG || (op == SB_OP_DIV && width(b) == 0)) {
        const double factor = op == SB_OP_NEG ? -1 : 1 / b->lo;
        out->centre = factor * a->centre;
        out->slope = factor * a->slope;
        out->radius = fabs(factor) * a->radius;
    } else {
        out->radius = (out->hi - out->lo) / 2;
        out->centre = out->lo + out->radius;
        return;
    }
    const double reach = (fabs(out->slope) + out->radius) * (1 + 4 * DBL_EPSILON) +
                         4 * DBL_EPSILON * fabs(out->centre);
    out->lo = out->centre - reach > out->lo ? out->centre - reach : out->lo;
    out->hi = out->centre + reach < out->hi ? out->centre + reach : out->hi;
}

static sb_span point(double value)
{
    return (sb_span){.lo = value, .hi = value, .centre = value};
}

static sb_span settle(image result)
{
    if (!(result.lo <= result.hi))
        result = anything;
    sb_span span = {.lo = result.lo, .hi = result.hi};
    span.doubt =
        result.resolved && result.inherited < width(&span) ? result.inherited : width(&span);
    return span;
}

/* The operand that a branch takes along the whole path, or NULL. */
static const sb_span *taken(sb_op op, const sb_span *a, const sb_span *b, const sb_span *c)
{
    if (op == SB_OP_WHERE)
        return a->lo == 1 ? b : a->hi == 0 ? c : NULL;
    if (op == SB_OP_ABS)
        return a->lo >= 0 ? a : NULL;
    if (op != SB_OP_MIN && op != SB_OP_MAX)
        return NULL;
    if (isnan(a->lo) || isnan(b->lo))
        return isnan(b->lo) ? a : b;
    const image gap = difference(a, b);
    if (gap.hi > 0 && gap.lo < 0)
        return NULL;
    return (gap.hi <= 0) == (op == SB_OP_MIN) ? a : b;
}

double sb_ranges_degree(const sb_node *node, double a, double b)
{
    switch ((int)node->op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
    case SB_OP_NEG:
        return MAX(a, b);
    case SB_OP_MUL:
    case SB_OP_GATE:
    case SB_OP_DIV:
    case SB_OP_SQR:
        return a + b;
    case SB_OP_POWN:
        return a * fabs(node->value);
    default:
        return a + b > 0;
    }
}

/* Products alone can build a pulse, as repeated squaring does. */
static bool is_steep_product(sb_op op, const sb_span *span)
{
    return (op == SB_OP_MUL || op == SB_OP_SQR || op == SB_OP_POWN) &&
           span->degree > SB_RANGES_LOW_DEGREE && largest(span) > exp(MOST_GROWTH) * smallest(span);
}

static sb_span apply(const sb_node *node, const sb_span *a, const sb_span *b, const sb_span *c)
{
    const sb_span *side = taken(node->op, a, b, c);
    if (side != NULL)
        return *side;
    if (node->op != SB_OP_WHERE && a->lo == a->hi && b->lo == b->hi)
        return point(sb_node_apply(node, a->lo, b->lo, 0));
    sb_span span =
        settle(node->op == SB_OP_WHERE ? (image){MIN(b->lo, c->lo), MAX(b->hi, c->hi), 0, false}
                                       : map(node, a, b));
    span.degree = sb_ranges_degree(node, a->degree, b->degree);
    if (node->op == SB_OP_WHERE)
        span.degree = MAX(b->degree, c->degree);
    if (is_steep_product(node->op, &span))
        span.doubt = width(&span);
    follow_path(node->op, a, b, &span);
    return span;
}

sb_span sb_span_along(double from, double to, double detour)
{
    return (sb_span){MIN(from, to) - detour,
                     MAX(from, to) + detour,
                     from + (to - from) / 2,
                     (to - from) / 2,
                     detour,
                     0,
                     from != to || detour > 0};
}

sb_ranges *sb_ranges_new(const sb_graph *graph)
{
    const sb_ranges ranges = {graph, g_new0(sb_span, (size_t)graph->node_count + 1)};
    return g_memdup2(&ranges, sizeof ranges);
}

void sb_ranges_free(sb_ranges *ranges)
{
    if (ranges == NULL)
        return;
    g_free(ranges->spans);
    g_free(ranges);
}

void sb_ranges_evaluate(sb_ranges *ranges, const sb_span *inputs, sb_span *outputs)
{
    const sb_graph *graph = ranges->graph;
    sb_span *spans = ranges->spans;
    for (uint32_t id = 0; id < graph->node_count; id++) {
        const sb_node *node = &graph->nodes[id];
        const unsigned arity = sb_op_arity(node->op);
        if (arity == 0)
            spans[id] = node->op == SB_OP_INPUT ? inputs[node->a] : point(node->value);
        else
            spans[id] = apply(node, &spans[node->a], &spans[arity > 1 ? node->b : node->a],
                              &spans[arity > 2 ? node->c : node->a]);
    }
    for (uint32_t i = 0; i < graph->output_count; i++)
        outputs[i] = graph->outputs[i] == SB_ZERO_NODE ? point(0) : spans[graph->outputs[i]];
}
