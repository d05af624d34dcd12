/* Judging enclosures. The batch is screened in hardware arithmetic. A secret sample, and whatever
 * the screens doubt, is then checked at 256 bits, where one miss is a wrong answer. */
#include "base/random.h"
#include "base/statistics.h"
#include "families/interval/enclosure.h"
#include "families/interval/interval.h"
#include "families/interval/jets.h"
#include "families/interval/screen.h"

#include <float.h>

enum { BITS = 256, LEAST_SAMPLE = 3, POINTS = 3, MOST_PAIRS = 12 };

/* What the checks may cost, in additions at 256 bits. */
#define SAMPLE_BUDGET 1e5
#define POINT_BUDGET 2.5e5
#define THOROUGH_FACTOR 50

typedef struct judge {
    const sb_derivatives *derivatives;
    const sb_answer *answer;
    const sb_array *box_lo, *box_hi, *lo, *hi, *smooth;
    uint64_t size, secret;
    sb_verdict *verdict;

    sb_enclosure *tightest, *widest, *peer;
    sb_jets *jets;
    double *from, *to, *point; /* A box, and a point in it. */
    GArray *ratios;            /* Of widths, to MPFI's at the same precision. */
    double point_cost;
    uint64_t checked, points;
} judge;

SB_PRINTF(4, 5)
static bool reject(const judge *j, uint64_t item, sb_entry entry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *name = sb_entry_name(entry);
    g_snprintf(j->verdict->message, sizeof j->verdict->message, "box %" PRIu64 ", %s: %s", item + 1,
               name, cause);
    j->verdict->outcome = SB_WRONG;
    j->verdict->solved = 0;
    return false;
}

static double cost_of(const sb_graph *graph)
{
    double cost = 10;
    for (uint32_t id = 0; id < graph->node_count; id++) {
        const sb_op op = graph->nodes[id].op;
        cost += op == SB_OP_POW || op == SB_OP_ATAN2  ? 400
                : op >= SB_OP_EXP && op <= SB_OP_TANH ? 80
                                                      : 1;
    }
    return cost;
}

/* ---- One box, at 256 bits ---- */

static void read_answer(const judge *j, uint64_t item, int64_t row, double *lo, double *hi)
{
    *lo = row < 0 ? 0 : sb_array_get(j->lo, (uint64_t)row * j->size + item);
    *hi = row < 0 ? 0 : sb_array_get(j->hi, (uint64_t)row * j->size + item);
}

static double share_used(double tightest, double answer, double widest)
{
    const double share = (answer - tightest) / (widest - tightest);
    return isfinite(share) ? share : 0;
}

/* By inclusion monotonicity, a sound answer lies between the tightest and the widest evaluation.
 * Rounding the first outward loses nothing, since the answer's bounds are doubles. */
static bool check_row(judge *j, uint64_t item, uint32_t row)
{
    const sb_entry entry = j->derivatives->entries[row];
    double lo, hi, tight_lo, tight_hi, wide_lo, wide_hi, peer_lo, peer_hi;
    read_answer(j, item, row, &lo, &hi);
    sb_set_read(sb_enclosure_output(j->tightest, row), SB_F64, &tight_lo, &tight_hi);
    sb_set_read(sb_enclosure_output(j->widest, row), SB_F64, &wide_lo, &wide_hi);
    sb_set_read(sb_enclosure_output(j->peer, row), j->lo->type, &peer_lo, &peer_hi);
    if (!isnan(tight_lo) && !(lo <= tight_lo && hi >= tight_hi))
        return reject(j, item, entry, "a containment miss: [%.17g, %.17g] must hold [%.17g, %.17g]",
                      lo, hi, tight_lo, tight_hi);
    if (!isnan(lo) && !(lo >= wide_lo && hi <= wide_hi))
        return reject(j, item, entry, "too wide: [%.17g, %.17g] must lie in [%.17g, %.17g]", lo, hi,
                      wide_lo, wide_hi);
    j->verdict->error = fmax(j->verdict->error, fmax(share_used(tight_lo, lo, wide_lo),
                                                     share_used(tight_hi, hi, wide_hi)));
    const double ratio = (hi - lo) / (peer_hi - peer_lo);
    if (isfinite(ratio))
        g_array_append_val(j->ratios, ratio);
    return true;
}

static bool check_widths(judge *j, uint64_t item)
{
    sb_enclosure_run(j->tightest, j->from, j->to);
    sb_enclosure_run(j->widest, j->from, j->to);
    sb_enclosure_run(j->peer, j->from, j->to);
    for (uint32_t row = 0; row < j->lo->rows; row++)
        if (!check_row(j, item, row))
            return false;
    const bool smooth = sb_array_get(j->smooth, item) != 0;
    if (smooth != sb_enclosure_output(smooth ? j->tightest : j->widest, 0)->smooth)
        return reject(j, item, (sb_entry){0}, "the smooth flag must be %d", !smooth);
    return true;
}

static bool check_member(const judge *j, uint64_t item, sb_entry entry, const sb_set *exact)
{
    double lo, hi;
    read_answer(j, item, sb_derivatives_row(j->derivatives, entry), &lo, &hi);
    if (exact->empty || mpfi_nan_p(exact->range) ||
        (!isnan(lo) && mpfr_cmp_d(&exact->range->right, lo) >= 0 &&
         mpfr_cmp_d(&exact->range->left, hi) <= 0))
        return true;
    return reject(j, item, entry,
                  "a containment miss: [%.17g, %.17g] lacks %.17g, its value at a point", lo, hi,
                  mpfi_get_d(exact->range));
}

/* At the centre, a corner or any point, a few entries are derived afresh, zero ones among them. */
static bool check_point(judge *j, uint64_t item, uint64_t kind)
{
    const sb_derivatives *derivatives = j->derivatives;
    const uint64_t draw = j->points++;
    for (uint32_t k = 0; k < j->box_lo->rows; k++) {
        const double unit = sb_random_unit(j->secret + 1, k, draw);
        j->point[k] = sb_box_member(j->from[k], j->to[k],
                                    kind == 0   ? 0.5
                                    : kind == 1 ? round(unit)
                                                : unit);
    }
    const sb_set *value = sb_jets_move(j->jets, j->point);
    if (!check_member(j, item, (sb_entry){0}, value))
        return false;
    const uint32_t n = derivatives->objective->variables;
    for (uint64_t pair = 0; value->smooth && pair < MIN(n * n, MOST_PAIRS); pair++) {
        const uint64_t bits = sb_random_bits(j->secret + 2, pair, draw);
        sb_entry entry = derivatives->entries[bits % j->lo->rows];
        if (pair % 2 == 1 || entry.i == 0)
            entry = (sb_entry){(int32_t)((bits >> 16) % n) + 1, (int32_t)((bits >> 40) % n) + 1};
        const int32_t other = entry.j ? entry.j : entry.i;
        entry = (sb_entry){MIN(entry.i, other), MAX(entry.i, other)};
        const sb_set *exact[3];
        sb_jets_derive(j->jets, (uint32_t)entry.i - 1, (uint32_t)entry.j - 1, exact);
        if (!check_member(j, item, (sb_entry){entry.i, 0}, exact[0]) ||
            !check_member(j, item, (sb_entry){entry.j, 0}, exact[1]) ||
            (derivatives->hessian && !check_member(j, item, entry, exact[2])))
            return false;
    }
    return true;
}

static bool check_box(judge *j, uint64_t item)
{
    sb_item_get(j->box_lo, item, j->from);
    sb_item_get(j->box_hi, item, j->to);
    const bool afford = j->checked++ == 0 || (double)j->points * j->point_cost < POINT_BUDGET;
    for (uint64_t kind = 0; afford && kind < POINTS; kind++)
        if (!check_point(j, item, kind))
            return false;
    return check_widths(j, item);
}

/* ---- The whole batch ---- */

/* How doubtful a box is. The screens are not rigorous, so they condemn nothing. The first three
 * kinds are sampled, and every box of the last is checked. */
typedef enum doubt { CLEAR, ROUGH, OFF_CENTRE, OUT_OF_BOUNDS } doubt;

static bool check_forms(const judge *j, uint8_t *doubts)
{
    for (uint64_t item = 0; item < j->size; item++) {
        const double smooth = sb_array_get(j->smooth, item);
        if (smooth != 0 && smooth != 1)
            return reject(j, item, (sb_entry){0}, "no answer: the smooth flag is %.0f", smooth);
        doubts[item] = smooth == 0 ? ROUGH : CLEAR;
    }
    for (uint32_t row = 0; row < j->lo->rows; row++)
        for (uint64_t item = 0; item < j->size; item++) {
            double lo, hi;
            read_answer(j, item, row, &lo, &hi);
            if (isfinite(hi - lo) && lo <= hi)
                continue;
            if (!(isnan(lo) && isnan(hi)) && !(lo <= hi && lo < HUGE_VAL && hi > -HUGE_VAL))
                return reject(j, item, j->derivatives->entries[row], "[%g, %g] is not an interval",
                              lo, hi);
            /* Overflow apart, only a box that is not smooth has such an answer. */
            doubts[item] = sb_array_get(j->smooth, item) != 0 ? OFF_CENTRE : ROUGH;
        }
    return true;
}

typedef struct screening {
    const judge *j;
    uint8_t *doubts;
} screening;

static void doubt_centre(void *context, uint32_t row, uint64_t item, double value, double bound)
{
    const screening *s = context;
    double lo, hi;
    read_answer(s->j, item, row, &lo, &hi);
    if (isfinite(value + bound) && !(lo <= value + bound && hi >= value - bound))
        s->doubts[item] = OFF_CENTRE;
}

/* Returns the number of boxes whose every bound was screened from both sides. */
static uint64_t raise_doubts(const judge *j, uint8_t *doubts)
{
    g_autofree bool *outside = g_new0(bool, j->size + 1);
    const uint64_t screened = sb_screen_bounds(j->derivatives, j->answer, outside);
    if (screened < j->size)
        sb_screen_centres(j->derivatives, j->answer, 0x1p-53, doubt_centre,
                          &(screening){j, doubts});
    for (uint64_t item = 0; item < j->size; item++)
        if (outside[item])
            doubts[item] = OUT_OF_BOUNDS;
    return screened;
}

/* Checks up to `most` of the boxes with this doubt, chosen by the secret. */
static bool check_some(judge *j, const uint8_t *doubts, doubt kind, uint64_t most)
{
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint64_t item = 0; item < j->size; item++)
        if (doubts[item] == kind)
            g_array_append_val(items, item);
    for (uint64_t taken = 0; taken < most && items->len > 0; taken++) {
        const guint at = (guint)(sb_random_bits(j->secret, kind, taken) % items->len);
        if (!check_box(j, g_array_index(items, uint64_t, at)))
            return false;
        g_array_remove_index_fast(items, at);
    }
    return true;
}

static void judge_intervals(judge *j, double budget)
{
    const sb_graph *graph = j->derivatives->graph;
    const sb_graph *function = j->derivatives->objective->value;
    g_autoptr(sb_enclosure) tightest = j->tightest = sb_enclosure_new(graph, BITS);
    g_autoptr(sb_enclosure) widest = j->widest = sb_enclosure_new(graph, BITS);
    g_autoptr(sb_enclosure) peer = j->peer =
        sb_enclosure_new(graph, j->lo->type == SB_F64 ? DBL_MANT_DIG : FLT_MANT_DIG);
    sb_enclosure_allow(widest, j->lo->type);
    g_autoptr(sb_jets) jets = j->jets = sb_jets_new(function);
    g_autoptr(GArray) ratios = j->ratios = g_array_new(FALSE, FALSE, sizeof(double));
    g_autofree double *box = j->from = g_new(double, 3 * (size_t)graph->input_count);
    j->to = box + graph->input_count;
    j->point = j->to + graph->input_count;
    j->point_cost = 2 * cost_of(function) + 5.0 * MOST_PAIRS * function->node_count;

    g_autofree uint8_t *doubts = g_new0(uint8_t, j->size + 1);
    if (!check_forms(j, doubts))
        return;
    sb_metrics *metrics = j->verdict->metrics;
    sb_metrics_set(metrics, "checked_items", (double)raise_doubts(j, doubts));
    const uint64_t sample = MAX(LEAST_SAMPLE, (uint64_t)(budget / cost_of(graph)));
    if (!check_some(j, doubts, OUT_OF_BOUNDS, j->size) ||
        !check_some(j, doubts, OFF_CENTRE, 4 * sample) || !check_some(j, doubts, ROUGH, sample) ||
        !check_some(j, doubts, CLEAR, sample))
        return;

    sb_metrics_set(metrics, "checked", (double)j->checked);
    sb_metrics_set(metrics, "checked_points", (double)j->points);
    double smooth = 0;
    for (uint64_t item = 0; item < j->size; item++)
        smooth += sb_array_get(j->smooth, item);
    sb_metrics_set(metrics, "smooth", j->size ? smooth / (double)j->size : 1);
    g_array_sort(ratios, sb_compare_reals);
    if (ratios->len > 0) {
        sb_metrics_set(metrics, "width_ratio_median",
                       g_array_index(ratios, double, ratios->len / 2));
        sb_metrics_set(metrics, "width_ratio_max", g_array_index(ratios, double, ratios->len - 1));
    }
}

/* ---- Plain floating point ---- */

static void compare_point(void *context, uint32_t row, uint64_t item, double value, double bound)
{
    const judge *j = context;
    const bool f64 = j->lo->type == SB_F64;
    /* Both sides round, and the bound knows nothing of underflow or overflow. */
    const double limit =
        4 * bound + (f64 ? DBL_MIN / DBL_EPSILON : (double)(FLT_MIN / FLT_EPSILON));
    if (!(fabs(value) + limit < (f64 ? DBL_MAX : (double)FLT_MAX)) ||
        j->verdict->outcome != SB_PASS)
        return;
    const double answer = sb_array_get(j->lo, row * j->size + item);
    j->verdict->error = fmax(j->verdict->error, fabs(answer - value) / limit);
    if (!(fabs(answer - value) <= limit))
        reject(j, item, j->derivatives->entries[row], "%.17g is not within %.3g of %.17g", answer,
               limit, value);
}

static void judge_points(judge *j)
{
    const double roundoff = j->lo->type == SB_F64 ? 0x1p-53 : 0x1p-24;
    const uint64_t screened =
        sb_screen_centres(j->derivatives, j->answer, roundoff, compare_point, j);
    sb_metrics_set(j->verdict->metrics, "checked_items", (double)screened);
}

/* A variable or a parameter that the function ignores need not be read. */
static uint32_t inputs_read(const sb_graph *graph)
{
    uint32_t count = 0;
    for (uint32_t id = 0; id < graph->node_count; id++)
        count += graph->nodes[id].op == SB_OP_INPUT;
    return count;
}

sb_status sb_interval_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                             G_GNUC_UNUSED sb_error *err)
{
    const sb_derivatives *derivatives = workload->state;
    const sb_case *spec = answer->spec;
    const bool point = derivatives->objective->point;
    judge j = {.derivatives = derivatives,
               .answer = answer,
               .box_lo = sb_case_input(spec, point ? "point" : "box_lo"),
               .box_hi = sb_case_input(spec, point ? "point" : "box_hi"),
               .lo = sb_case_output(spec, point ? "value" : "lo"),
               .hi = sb_case_output(spec, "hi"),
               .smooth = sb_case_output(spec, "smooth"),
               .size = workload->size,
               .secret = answer->secret,
               .verdict = verdict};
    verdict->outcome = SB_PASS;
    verdict->error = 0;
    verdict->limit = verdict->solved = 1;
    if (point)
        judge_points(&j);
    else
        judge_intervals(&j, SAMPLE_BUDGET * (derivatives->thorough ? THOROUGH_FACTOR : 1));

    const double reals = (double)((inputs_read(derivatives->graph) + j.lo->rows) * j.size *
                                  sb_type_bytes(j.lo->type));
    sb_metrics_set(verdict->metrics, "boxes", (double)j.size);
    sb_metrics_set(verdict->metrics, "variables", derivatives->objective->variables);
    sb_metrics_set(verdict->metrics, "nodes", sb_graph_operations(derivatives->graph));
    sb_metrics_set(verdict->metrics, "bytes", point ? reals : 2 * reals + 4 * (double)j.size);
    return SB_OK;
}

void sb_interval_relate(const sb_rival *rivals, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (rivals[i].outcome == SB_PASS && rivals[i].time_s > 0)
            sb_metrics_set(rivals[i].metrics, "boxes_per_s",
                           sb_metrics_get(rivals[i].metrics, "boxes") / rivals[i].time_s);
}
