/* Judging and printing answers, by the residual that the interpreter recomputes for every item. */
#include "families/nonlinear/nonlinear.h"

#include "formats/table.h"
#include "model/eval.h"

#include <math.h>
#include <solvebench/nonlinear.h>

enum { BLOCK = 256 };

/* In tolerances, the most that rounding may add to what an f32 answer is allowed. Far from a root
 * the bound can be as large as the residual itself, and would then excuse anything. */
#define MOST_EXCUSED 100

/* An item's state is an sb_nonlinear_status, or one of these. */
enum { DOUBTFUL = SB_NONLINEAR_STALLED + 1, FALSE_CLAIM, MALFORMED, STATE_COUNT };

static const char *const state_names[STATE_COUNT] = {
    "ok", "max-iterations", "singular", "not-finite", "stalled", "inconclusive", "wrong", "wrong"};

typedef struct judged {
    int state;
    double residual;     /* max|f| */
    double error, limit; /* |f| and what it is allowed, where their ratio is largest. */
} judged;

/* Evaluates BLOCK items at a time, so it is quickest when they are asked for in order. */
typedef struct judge {
    const sb_nonlinear *system;
    const sb_array *x, *parameters, *status, *iterations;
    double tolerance;
    sb_evaluator *evaluator;
    double *inputs, *f, *bounds;
    uint64_t block;
    bool bounded; /* The block's bounds are there too. */
} judge;

static judge judge_begin(const sb_workload *workload, const sb_case *spec)
{
    const sb_nonlinear *system = workload->state;
    return (judge){
        .system = system,
        .x = sb_case_output(spec, "x"),
        .parameters = sb_case_input(spec, "parameters"),
        .status = sb_case_output(spec, "status"),
        .iterations = sb_case_output(spec, "iterations"),
        .tolerance = sb_case_setting(spec, "tolerance", 0),
        .evaluator = sb_evaluator_new(system->residual),
        .inputs = g_new(double, (size_t)system->residual->input_count *BLOCK),
        .f = g_new(double, (size_t)system->unknowns *BLOCK),
        .bounds = g_new(double, (size_t)system->unknowns *BLOCK),
        .block = UINT64_MAX,
    };
}

static void judge_end(judge *j)
{
    sb_evaluator_free(j->evaluator);
    g_free(j->inputs);
    g_free(j->f);
    g_free(j->bounds);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(judge, judge_end)

static size_t block_length(const judge *j)
{
    return MIN((uint64_t)BLOCK, j->x->cols - j->block * BLOCK);
}

static void copy_rows(const judge *j, const sb_array *array, double *to)
{
    const size_t length = block_length(j);
    for (size_t row = 0; row < array->rows; row++)
        for (size_t k = 0; k < length; k++)
            to[row * BLOCK + k] = sb_array_get(array, row * array->cols + j->block * BLOCK + k);
}

static void evaluate_block(judge *j, uint64_t block)
{
    j->block = block;
    j->bounded = false;
    copy_rows(j, j->x, j->inputs);
    copy_rows(j, j->parameters, j->inputs + j->x->rows * BLOCK);
    sb_evaluate_batch(j->evaluator, block_length(j), BLOCK, j->inputs, j->f);
}

static double rounding_bound(judge *j, size_t at)
{
    if (!j->bounded)
        sb_evaluate_bounded(j->evaluator, block_length(j), BLOCK, j->inputs,
                            j->x->type == SB_F64 ? 0x1p-53 : 0x1p-24, j->f, j->bounds);
    j->bounded = true;
    return j->bounds[at];
}

/* A component past its limit makes the claim false, unless rounding on the device and here can
 * explain the difference. Then the tolerance is too tight for the problem's scale to tell. */
static void judge_claim(judge *j, size_t column, judged *item)
{
    for (size_t at = column; at < (size_t)j->system->unknowns * BLOCK; at += BLOCK) {
        const double error = isfinite(j->inputs[at]) ? fabs(j->f[at]) : (double)NAN;
        double limit = 2 * j->tolerance;
        if (!(error <= limit)) {
            const double bound = rounding_bound(j, at);
            if (!isfinite(error) || !(error <= limit + 2 * bound))
                item->state = FALSE_CLAIM;
            if (j->x->type == SB_F32)
                limit += fmin(bound, MOST_EXCUSED * j->tolerance);
            if (error > limit && item->state != FALSE_CLAIM)
                item->state = DOUBTFUL;
        }
        if (isnan(error) || error / limit > item->error / item->limit) {
            item->error = error;
            item->limit = limit;
        }
    }
}

static judged judge_item(judge *j, uint64_t index)
{
    if (index / BLOCK != j->block)
        evaluate_block(j, index / BLOCK);
    judged item = {.state = (int)sb_array_get(j->status, index), .limit = 2 * j->tolerance};
    for (size_t at = index % BLOCK; at < (size_t)j->system->unknowns * BLOCK; at += BLOCK)
        if (isnan(j->f[at]) || fabs(j->f[at]) > item.residual)
            item.residual = fabs(j->f[at]);
    if (item.state < 0 || item.state >= DOUBTFUL || sb_array_get(j->iterations, index) < 0)
        item.state = MALFORMED;
    else if (item.state == SB_NONLINEAR_SOLVED)
        judge_claim(j, index % BLOCK, &item);
    return item;
}

static void describe(judge *j, const uint64_t *counts, const uint64_t *firsts, sb_verdict *verdict)
{
    int worst = STATE_COUNT - 1;
    while (worst > 0 && counts[worst] == 0)
        worst--;
    verdict->outcome = SB_PASS;
    if (worst == SB_NONLINEAR_SOLVED)
        return;

    const uint64_t first = firsts[worst];
    g_autoptr(GString) text = g_string_new(NULL);
    if (worst == MALFORMED) {
        verdict->outcome = SB_WRONG;
        g_string_printf(text, "no valid answer for %" PRIu64 " items: item %" PRIu64, counts[worst],
                        first + 1);
        g_string_append_printf(text, " has status %.0f after %.0f iterations",
                               sb_array_get(j->status, first), sb_array_get(j->iterations, first));
    } else if (worst == FALSE_CLAIM) {
        const judged item = judge_item(j, first);
        verdict->outcome = SB_WRONG;
        g_string_printf(text, "false success in %" PRIu64 " items: item %" PRIu64, counts[worst],
                        first + 1);
        g_string_append_printf(text, " has a residual of %.3g where %.3g is allowed", item.error,
                               item.limit);
    } else {
        const bool all_claimed = counts[SB_NONLINEAR_SOLVED] + counts[DOUBTFUL] == j->x->cols;
        verdict->outcome = all_claimed ? SB_INCONCLUSIVE : SB_UNSOLVED;
        g_string_printf(text, "of %" PRIu64 " items", j->x->cols);
        for (int state = 1; state <= DOUBTFUL; state++)
            if (counts[state])
                g_string_append_printf(text, "; %" PRIu64 " %s", counts[state], state_names[state]);
        if (counts[DOUBTFUL])
            g_string_append(text, " (rounding exceeds the tolerance: scale the equations, or "
                                  "raise -P tolerance)");
    }
    g_strlcpy(verdict->message, text->str, sizeof verdict->message);
}

/* Items that run in lock step each last as long as the slowest of them. */
static void measure_iterations(const sb_array *iterations, sb_metrics *metrics)
{
    const double reported = sb_metrics_get(metrics, "lock_step_items");
    const uint64_t width = reported >= 1 && reported <= 1024 ? (uint64_t)reported : 1;
    double sum = 0, occupied = 0, most = 0;
    for (uint64_t first = 0; first < iterations->cols; first += width) {
        const uint64_t end = MIN(first + width, iterations->cols);
        double slowest = 0;
        for (uint64_t item = first; item < end; item++) {
            sum += sb_array_get(iterations, item);
            slowest = MAX(slowest, sb_array_get(iterations, item));
        }
        occupied += slowest * (double)(end - first);
        most = MAX(most, slowest);
    }
    sb_metrics_set(metrics, "iterations", sum / (double)MAX(iterations->cols, 1));
    sb_metrics_set(metrics, "iterations_max", most);
    if (width > 1 && occupied > 0)
        sb_metrics_set(metrics, "lane_utilisation", sum / occupied);
}

/* The radius within which an answer is proved to have exactly one root, or NaN. */
static double prove_item(const judge *j, uint64_t index, int state)
{
    if (!j->system->prover || (state != SB_NONLINEAR_SOLVED && state != DOUBTFUL))
        return (double)NAN;
    g_autofree double *inputs = g_new(double, j->system->exact->input_count);
    sb_item_get(j->x, index, inputs);
    sb_item_get(j->parameters, index, inputs + j->x->rows);
    return sb_prove_root(j->system->prover, inputs);
}

sb_status sb_nonlinear_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                              G_GNUC_UNUSED sb_error *err)
{
    g_auto(judge) j = judge_begin(workload, answer->spec);
    uint64_t counts[STATE_COUNT] = {0}, firsts[STATE_COUNT] = {0};
    uint64_t proved = 0;
    verdict->error = 0;
    verdict->limit = 2 * j.tolerance;
    for (uint64_t index = 0; index < workload->size; index++) {
        const judged item = judge_item(&j, index);
        proved += isnan(prove_item(&j, index, item.state)) ? 0 : 1;
        if (counts[item.state]++ == 0)
            firsts[item.state] = index;
        if (isnan(item.error) || item.error / item.limit > verdict->error / verdict->limit) {
            verdict->error = item.error;
            verdict->limit = item.limit;
        }
    }
    verdict->solved =
        workload->size ? (double)counts[SB_NONLINEAR_SOLVED] / (double)workload->size : 1;
    describe(&j, counts, firsts, verdict);

    if (j.system->prover && workload->size)
        sb_metrics_set(verdict->metrics, "proved", (double)proved / (double)workload->size);
    measure_iterations(j.iterations, verdict->metrics);
    sb_metrics_set(verdict->metrics, "unknowns", j.system->unknowns);
    sb_metrics_set(verdict->metrics, "bytes",
                   (double)(2 * sb_array_bytes(j.x) + sb_array_bytes(j.parameters) +
                            sb_array_bytes(j.status) + sb_array_bytes(j.iterations)));
    return SB_OK;
}

sb_status sb_nonlinear_print(sb_workload *workload, const sb_answer *answer, FILE *out,
                             G_GNUC_UNUSED sb_error *err)
{
    g_auto(judge) j = judge_begin(workload, answer->spec);
    const sb_nonlinear *system = j.system;
    g_autoptr(GString) csv = g_string_new(NULL);
    sb_inputs_header(system->inputs, csv);
    g_string_append(csv, "status,iterations,residual,");
    for (uint32_t k = 0; k < system->unknowns; k++)
        sb_csv_text(csv, system->names[k]);
    if (system->prover)
        g_string_append(csv, "proved,radius,");
    sb_answer_end(csv, out);

    for (uint64_t index = 0; index < workload->size; index++) {
        const judged item = judge_item(&j, index);
        sb_inputs_label(system->inputs, index, csv);
        sb_csv_text(csv, state_names[item.state]);
        sb_answer_number(csv, sb_array_get(j.iterations, index));
        sb_answer_number(csv, item.residual);
        for (uint32_t k = 0; k < system->unknowns; k++)
            sb_answer_number(csv, sb_array_get(j.x, k * workload->size + index));
        if (system->prover) {
            const double radius = prove_item(&j, index, item.state);
            sb_csv_number(csv, !isnan(radius));
            sb_csv_number(csv, radius);
        }
        sb_answer_end(csv, out);
    }
    return SB_OK;
}
