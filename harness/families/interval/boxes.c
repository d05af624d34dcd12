/* The boxes of a batch: the file's own, the rows of --inputs, or a sample of the file's. */
#include "base/random.h"
#include "families/interval/enclosure.h"
#include "families/interval/interval.h"
#include "model/decimal.h"
#include "model/script.h"

#include <float.h>

static bool is_interval(double lo, double hi)
{
    return lo <= hi && lo < HUGE_VAL && hi > -HUGE_VAL;
}

double sb_box_member(double lo, double hi, double fraction)
{
    if (isinf(lo) || isinf(hi))
        return CLAMP(20 * fraction - 10, lo, hi);
    return CLAMP((1 - fraction) * lo + fraction * hi, lo, hi);
}

static sb_status read_box(const sb_objective *objective, const double *p, GArray *box,
                          sb_error *err)
{
    sb_script *script = objective->script;
    SB_TRY(sb_script_pairs(script, "box", p, box, err));
    if (p && box->len != 2 * objective->variables)
        return sb_script_fail(script, "box", err,
                              "box has %u pairs, but %u at the nominal parameters", box->len / 2,
                              objective->variables);
    const double *bounds = &g_array_index(box, double, 0);
    for (uint32_t k = 0; k < box->len; k += 2)
        if (!is_interval(bounds[k], bounds[k + 1]))
            return sb_script_fail(script, "box", err, "box[%u] is { %g, %g }: it needs lo <= hi",
                                  k / 2 + 1, bounds[k], bounds[k + 1]);
    return SB_OK;
}

/* A bound such as 2 * pi is an exact constant, which the box must hold. */
static sb_status round_box_outward(const sb_objective *objective, sb_error *err)
{
    if (sb_script_type(objective->script, "box") != SB_FIELD_TABLE)
        return SB_OK;
    for (uint32_t k = 0; k < 2 * objective->variables; k++) {
        g_autofree char *field = g_strdup_printf("box.%u.%u", k / 2 + 1, k % 2 + 1);
        double *bound = &g_array_index(objective->box, double, k);
        if (isinf(*bound))
            continue;
        g_autoptr(sb_graph) graph = NULL;
        SB_TRY(sb_script_trace(objective->script, field, &(sb_signature){.results = SB_SCALAR},
                               &graph, err));
        g_autoptr(sb_enclosure) enclosure = sb_enclosure_new(graph, 128);
        sb_enclosure_run(enclosure, NULL, NULL);
        double outward[2];
        sb_set_read(sb_enclosure_output(enclosure, 0), SB_F64, &outward[0], &outward[1]);
        *bound = outward[k % 2];
    }
    return SB_OK;
}

/* Two decimals may be in the wrong order although rounding outward has made them overlap. */
static bool is_reversed(const char *lo, const char *hi)
{
    MPFR_DECL_INIT(first, 512);
    MPFR_DECL_INIT(second, 512);
    mpfr_strtofr(first, lo, NULL, 0, MPFR_RNDD);
    mpfr_strtofr(second, hi, NULL, 0, MPFR_RNDU);
    return mpfr_greater_p(first, second);
}

static sb_status read_pair(const sb_objective *objective, uint64_t item, size_t column,
                           double *pair, sb_error *err)
{
    char *const *names = objective->columns + column;
    g_autofree char *lo = sb_inputs_decimal(objective->inputs, item, column);
    g_autofree char *hi = sb_inputs_decimal(objective->inputs, item, column + 1);
    double inner[2] = {pair[0], pair[1]};
    if (lo)
        sb_parse_outward(lo, &pair[0], &inner[0]);
    if (hi)
        sb_parse_outward(hi, &inner[1], &pair[1]);
    if (isnan(pair[0]) || isnan(pair[1]))
        return sb_fail(err, SB_ERR_INPUT, "column %s: a bound cannot be NaN",
                       names[!isnan(pair[0])]);
    const bool reversed =
        pair[0] > pair[1] || (inner[0] > inner[1] && (!lo || !hi || is_reversed(lo, hi)));
    if (reversed || !is_interval(pair[0], pair[1]))
        return sb_fail(err, SB_ERR_INPUT,
                       "columns %s and %s: [%.15g, %.15g] is not an interval: %s%s", names[0],
                       names[1], pair[0], pair[1],
                       reversed ? "lo is above hi" : "it holds no real number",
                       lo && hi ? "" : " (an absent column takes the problem's bound)");
    return SB_OK;
}

/* `bounds` has lo and hi for each variable, and then for each parameter. */
static sb_status apply_row(const sb_objective *objective, uint64_t item, double *bounds,
                           sb_error *err)
{
    const sb_parameters *parameters = sb_script_parameters(objective->script);
    const size_t own = 2 * (size_t)objective->variables;
    for (size_t column = 0; column < own; column += 2)
        SB_TRY(read_pair(objective, item, column, bounds + column, err));
    for (size_t i = 0; i < parameters->count; i++) {
        g_autofree char *text = sb_inputs_decimal(objective->inputs, item, own + i);
        double *pair = bounds + own + 2 * i;
        if (text)
            sb_parse_outward(text, &pair[0], &pair[1]);
        if (!is_interval(pair[0], pair[1]))
            return sb_fail(err, SB_ERR_INPUT, "column %s: a parameter must be a finite number",
                           parameters->names[i]);
    }
    return SB_OK;
}

/* Radii are 0, 2^-20 and 1/16 of the domain's. */
static void sample_box(const sb_objective *objective, const sb_request *request, uint64_t item,
                       double *bounds)
{
    static const double shares[] = {[SB_BOXES_THIN] = 0x1p-20, [SB_BOXES_WIDE] = 0x1p-4};
    const double share =
        shares[objective->boxes == SB_BOXES_MIXED ? 1 + item % 3 : objective->boxes];
    for (uint32_t k = 0; k < objective->variables; k++, bounds += 2) {
        const double from = sb_random_unit(request->seed, k, item) * (1 - share);
        double lo = sb_box_member(bounds[0], bounds[1], from);
        if (share == 0 && request->precision == SB_F32 && fabs(lo) <= (double)FLT_MAX)
            lo = (double)(float)lo;
        bounds[1] = share == 0 ? lo : fmax(lo, sb_box_member(bounds[0], bounds[1], from + share));
        bounds[0] = lo;
    }
}

/* For the trials: bounds at the edges of domains and of the floating-point range. */
static void twist_box(const sb_objective *objective, const sb_request *request, uint64_t item,
                      double *bounds)
{
    static const double edges[] = {
        0,    0,         1,       0.5,      2,       3,        G_PI_2,
        G_PI, 0x1p-1074, DBL_MIN, 0x1p-149, 1e-30,   88.72,    709.782712,
        1e5,  1e22,      1e38,    1e200,    DBL_MAX, HUGE_VAL, 0x1.69eab0985179bp+246};
    for (uint32_t k = 0; k < MIN(objective->variables, 2); k++, bounds += 2) {
        double ends[2];
        for (uint64_t side = 0; side < 2; side++) {
            const uint64_t bits = sb_random_bits(request->seed, 2 * k + side, item);
            ends[side] = edges[bits % SB_COUNT(edges)] * (bits >> 63 ? -1 : 1);
            if (side == 1 && (bits >> 32) % 4 == 0)
                ends[1] = ends[0];
        }
        bounds[0] = fmin(fmin(ends[0], ends[1]), DBL_MAX);
        bounds[1] = fmax(fmax(ends[0], ends[1]), -DBL_MAX);
    }
}

static double narrow_down(double x, sb_type precision)
{
    const float near = (float)x;
    return precision == SB_F64 ? x
                               : (double)((double)near > x ? nextafterf(near, -INFINITY) : near);
}

static sb_status make_box(const sb_objective *objective, const sb_request *request, uint64_t item,
                          GArray *box, double *bounds, sb_error *err)
{
    const uint32_t count = sb_script_parameters(objective->script)->count;
    double *p = bounds + 2 * (size_t)objective->value->input_count;
    sb_inputs_parameters(objective->inputs, request, item, p);
    if (count > 0 && sb_script_varies(objective->script, "box"))
        SB_TRY(read_box(objective, p, box, err));
    memcpy(bounds, box->data, box->len * sizeof *bounds);
    for (uint32_t i = 0; i < 2 * count; i++)
        bounds[box->len + i] = p[i / 2];
    if (!sb_inputs_drawn(objective->inputs, request))
        return apply_row(objective, item, bounds, err);
    sample_box(objective, request, item, bounds);
    if (request->twist)
        twist_box(objective, request, item, bounds);
    return SB_OK;
}

sb_status sb_boxes_fill(const sb_objective *objective, const sb_request *request,
                        const sb_array *lo, const sb_array *hi, sb_error *err)
{
    const size_t rows = objective->value->input_count;
    g_autoptr(GArray) box = g_array_copy(objective->box);
    g_autofree double *bounds = g_new0(double, 3 * rows);
    for (uint64_t item = 0; item < request->size; item++) {
        if (make_box(objective, request, item, box, bounds, err) != SB_OK) {
            sb_inputs_blame(objective->inputs, item, err);
            return SB_ERR_INPUT;
        }
        for (size_t row = 0; lo && row < rows; row++) {
            const size_t at = row * request->size + item;
            const double *pair = bounds + 2 * row;
            sb_array_set(
                lo, at, hi ? narrow_down(pair[0], lo->type) : sb_box_member(pair[0], pair[1], 0.5));
            if (hi)
                sb_array_set(hi, at, -narrow_down(-pair[1], hi->type));
        }
    }
    return SB_OK;
}

sb_status sb_boxes_open(sb_objective *objective, const sb_source *source, sb_problem *problem,
                        sb_error *err)
{
    objective->box = g_array_new(FALSE, FALSE, sizeof(double));
    SB_TRY(read_box(objective, NULL, objective->box, err));
    const uint32_t count = objective->variables = objective->box->len / 2;
    if (count == 0 || count > SB_INTERVAL_MAX_VARIABLES)
        return sb_script_fail(objective->script, "box", err,
                              "box has %u pairs, and a function has from 1 to %d variables", count,
                              SB_INTERVAL_MAX_VARIABLES);
    SB_TRY(round_box_outward(objective, err));
    objective->columns = g_new0(char *, 2 * count + 1);
    for (uint32_t k = 0; k < 2 * count; k++)
        objective->columns[k] = g_strdup_printf("x%u_%s", k / 2 + 1, k % 2 ? "hi" : "lo");
    return sb_inputs_open(source, (const char *const *)objective->columns, problem,
                          &objective->inputs, err);
}
