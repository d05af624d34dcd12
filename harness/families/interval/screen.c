#include "families/interval/screen.h"

#include "base/random.h"
#include "families/interval/estimate.h"
#include "families/interval/sets.h"
#include "model/eval.h"

#include <stdatomic.h>

enum { LEAST_BOXES = 8192, CENTRE_BLOCK = 128 };

/* In nodes times boxes: what each screen may spend on more boxes than that, and what is worth a
 * thread. */
#define BOUNDS_BUDGET 1e7
#define CENTRES_BUDGET 3e8
#define WORK_PER_THREAD 1e5

typedef struct sample {
    uint64_t *items, count;
} sample;

/* In rising order, with every subset as likely as any other. */
static sample draw_sample(const sb_answer *answer, double affordable)
{
    const uint64_t size = answer->spec->size;
    const uint64_t count = (uint64_t)fmin((double)size, fmax(LEAST_BOXES, affordable));
    sample s = {g_new(uint64_t, count + 1), 0};
    for (uint64_t item = 0; s.count < count; item++)
        if (sb_random_bits(~answer->secret, 0, item) % (size - item) < count - s.count)
            s.items[s.count++] = item;
    return s;
}

/* ---- Bounds ---- */

typedef struct bounding {
    const sb_graph *graph;
    const sb_array *box_lo, *box_hi, *lo, *hi, *smooth;
    sample chosen;
    atomic_uint_fast64_t next;
    bool *outside;
} bounding;

static bool lies_between(sb_span tight, long double lo, long double hi, sb_span wide)
{
    return (isnan(tight.lo) || (lo <= tight.lo && hi >= tight.hi)) &&
           (isnan(lo) || (lo >= wide.lo && hi <= wide.hi));
}

static void bound_block(const bounding *b, sb_estimate *tightest, sb_estimate *widest,
                        const uint64_t *items, size_t count)
{
    sb_estimate_run(tightest, b->box_lo, b->box_hi, items, count);
    sb_estimate_run(widest, b->box_lo, b->box_hi, items, count);
    for (size_t k = 0; k < count; k++) {
        const bool smooth = sb_array_get(b->smooth, items[k]) != 0;
        b->outside[items[k]] =
            smooth != sb_estimate_output(smooth ? tightest : widest, 0, k).smooth;
    }
    for (uint32_t row = 0; row < b->lo->rows; row++) {
        for (size_t k = 0; k < count; k++) {
            const size_t at = row * b->lo->cols + items[k];
            if (!lies_between(
                    sb_estimate_output(tightest, row, k), (long double)sb_array_get(b->lo, at),
                    (long double)sb_array_get(b->hi, at), sb_estimate_output(widest, row, k)))
                b->outside[items[k]] = true;
        }
    }
}

static void bound_blocks(bounding *b)
{
    g_autoptr(sb_estimate) tightest = sb_estimate_new(b->graph, 0);
    g_autoptr(sb_estimate) widest = sb_estimate_new(b->graph, b->lo->type);
    const size_t block = SB_ESTIMATE_BLOCK;
    for (uint64_t first; (first = atomic_fetch_add(&b->next, block)) < b->chosen.count;)
        bound_block(b, tightest, widest, b->chosen.items + first,
                    MIN(block, b->chosen.count - first));
}

static void *help_to_bound(void *context)
{
    bound_blocks(context);
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
    return NULL;
}

uint64_t sb_screen_bounds(const sb_derivatives *derivatives, const sb_answer *answer, bool *outside)
{
    const sb_case *spec = answer->spec;
    const double nodes = derivatives->graph->node_count;
    bounding b = {.graph = derivatives->graph,
                  .box_lo = sb_case_input(spec, "box_lo"),
                  .box_hi = sb_case_input(spec, "box_hi"),
                  .lo = sb_case_output(spec, "lo"),
                  .hi = sb_case_output(spec, "hi"),
                  .smooth = sb_case_output(spec, "smooth"),
                  .chosen = draw_sample(answer, BOUNDS_BUDGET / nodes),
                  .outside = outside};
    const double cores = mpfr_buildopt_tls_p() ? g_get_num_processors() : 1;
    const double shares = (double)b.chosen.count / fmax(SB_ESTIMATE_BLOCK, WORK_PER_THREAD / nodes);
    const unsigned threads = (unsigned)fmax(1, fmin(cores, shares));
    g_autofree GThread **helpers = g_new(GThread *, threads);
    for (unsigned i = 1; i < threads; i++)
        helpers[i] = g_thread_try_new("screen", help_to_bound, &b, NULL);
    bound_blocks(&b);
    for (unsigned i = 1; i < threads; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
    g_free(b.chosen.items);
    return b.chosen.count;
}

/* ---- Centres ---- */

typedef struct centring {
    const sb_answer *answer;
    const sb_array *box_lo, *box_hi;
    double roundoff;
    sb_centre_visit *visit;
    void *context;
} centring;

static uint64_t visit_centres(const centring *c, const sb_graph *graph, double affordable)
{
    const sample chosen = draw_sample(c->answer, affordable);
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
    const size_t block = CLAMP(((size_t)1 << 20) / graph->output_count, 1, CENTRE_BLOCK);
    g_autofree double *inputs = g_new(double, (graph->input_count * block));
    g_autofree double *values = g_new(double, (graph->output_count * block));
    g_autofree double *bounds = g_new(double, (graph->output_count * block));
    for (uint64_t first = 0; first < chosen.count; first += block) {
        const uint64_t *items = chosen.items + first;
        const size_t count = MIN(block, chosen.count - first);
        for (size_t row = 0; row < graph->input_count; row++)
            for (size_t k = 0; k < count; k++) {
                const size_t at = row * c->box_lo->cols + items[k];
                inputs[row * block + k] =
                    sb_box_member(sb_array_get(c->box_lo, at), sb_array_get(c->box_hi, at), 0.5);
            }
        sb_evaluate_bounded(evaluator, count, block, inputs, c->roundoff, values, bounds);
        for (uint32_t row = 0; row < graph->output_count; row++)
            for (size_t k = 0; k < count; k++)
                c->visit(c->context, row, items[k], values[row * block + k],
                         bounds[row * block + k]);
    }
    g_free(chosen.items);
    return chosen.count;
}

uint64_t sb_screen_centres(const sb_derivatives *derivatives, const sb_answer *answer,
                           double roundoff, sb_centre_visit *visit, void *context)
{
    const bool point = derivatives->objective->point;
    const centring c = {answer,
                        sb_case_input(answer->spec, point ? "point" : "box_lo"),
                        sb_case_input(answer->spec, point ? "point" : "box_hi"),
                        roundoff,
                        visit,
                        context};
    const sb_graph *whole = derivatives->graph;
    const uint64_t covered = visit_centres(&c, whole, CENTRES_BUDGET / whole->node_count);
    if (covered < answer->spec->size)
        visit_centres(&c, derivatives->objective->value, HUGE_VAL);
    return covered;
}
