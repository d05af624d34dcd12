/* The verdict on a batch, from every one of its items, and the table that `solve` prints. */
#include "families/nonlinear/judge.h"

#include "formats/table.h"

#include <math.h>

static const struct {
    const char *name, *cause;
} states[SB_ITEM_STATES] = {
    {"ok", NULL},
    {"max-iterations", NULL},
    {"singular", NULL},
    {"not-finite", NULL},
    {"stalled", NULL},
    {"inconclusive", "rounding exceeds the tolerance: raise -P tolerance, or leave it out"},
    {"inconclusive", "rounding hides f over a wide range of x: rewrite the terms that cancel"},
    {"inconclusive", "the backend's test is met, but no root was found near x"},
    {"inconclusive", "the backend's test is met, but no minimum was found near x"},
    {"inconclusive", "the sum of squares does not rise in every direction: the data may not "
                     "determine every unknown"},
    {"wrong", NULL},
    {"wrong", NULL},
};

/* ---- Counting ---- */

typedef struct tally {
    uint64_t counts[SB_ITEM_STATES], firsts[SB_ITEM_STATES];
    double error, limit, root_error;
} tally;

/* One thread's share: every `stride`-th block, from `first_block`. */
typedef struct share {
    const sb_nonlinear_batch *batch;
    const sb_case *spec;
    uint64_t first_block, stride;
    tally found;
    GThread *thread;
} share;

static void note_state(tally *t, int state, uint64_t first, uint64_t count)
{
    if (count > 0 && (t->counts[state] == 0 || first < t->firsts[state]))
        t->firsts[state] = first;
    t->counts[state] += count;
}

static void note_errors(tally *t, double error, double limit, double root_error)
{
    if (t->limit == 0 || isnan(error) || error / limit > t->error / t->limit) {
        t->error = error;
        t->limit = limit;
    }
    t->root_error = fmax(t->root_error, root_error);
}

static void *judge_share(void *data)
{
    share *s = data;
    const uint64_t size = s->batch->starts->cols;
    g_autoptr(sb_judge) judge = sb_judge_new(s->batch, s->spec);
    for (uint64_t block = s->first_block; block * SB_JUDGE_BLOCK < size; block += s->stride)
        for (uint64_t index = block * SB_JUDGE_BLOCK;
             index < MIN(size, (block + 1) * SB_JUDGE_BLOCK); index++) {
            const sb_judged item = sb_judge_item(judge, index);
            note_state(&s->found, item.state, index, 1);
            note_errors(&s->found, item.error, item.limit, item.root_error);
        }
    return NULL;
}

/* A share whose thread cannot be started is done by this one. */
static tally judge_batch(const sb_nonlinear_batch *batch, const sb_case *spec)
{
    const uint64_t blocks = (batch->starts->cols + SB_JUDGE_BLOCK - 1) / SB_JUDGE_BLOCK;
    const uint64_t count = MIN(blocks, g_get_num_processors());
    g_autofree share *shares = g_new0(share, count);
    for (uint64_t i = 0; i < count; i++) {
        shares[i] = (share){.batch = batch, .spec = spec, .first_block = i, .stride = count};
        if (i > 0)
            shares[i].thread = g_thread_try_new("verify", judge_share, &shares[i], NULL);
    }
    tally all = {.limit = 2 * sb_case_setting(spec, "tolerance", 0)};
    for (share *s = shares; count > 0 && s < shares + count; s++) {
        if (s->thread)
            g_thread_join(s->thread);
        else
            judge_share(s);
        for (int state = 0; state < SB_ITEM_STATES; state++)
            note_state(&all, state, s->found.firsts[state], s->found.counts[state]);
        note_errors(&all, s->found.error, s->found.limit, s->found.root_error);
    }
    return all;
}

/* ---- The verdict ---- */

static void describe_fault(const sb_nonlinear_batch *batch, const sb_case *spec, const tally *t,
                           GString *text)
{
    const bool malformed = t->counts[SB_ITEM_MALFORMED] > 0;
    const int state = malformed ? SB_ITEM_MALFORMED : SB_ITEM_FALSE;
    const uint64_t first = t->firsts[state];
    g_string_printf(text, "%s %" PRIu64 " items: item %" PRIu64 " has ",
                    malformed ? "no valid answer for" : "false success in", t->counts[state],
                    first + 1);
    if (malformed) {
        g_string_append_printf(text, "status %.0f after %.0f iterations",
                               sb_array_get(sb_case_output(spec, "status"), first),
                               sb_array_get(sb_case_output(spec, "iterations"), first));
        return;
    }
    g_autoptr(sb_judge) judge = sb_judge_new(batch, spec);
    const sb_judged item = sb_judge_item(judge, first);
    g_string_append_printf(text, "%s of %.3g where %.3g is allowed",
                           batch->system->fits ? "a cosine between r and a column of J"
                                               : "a residual",
                           item.error, item.limit);
}

static void describe(const sb_nonlinear_batch *batch, const sb_case *spec, const tally *t,
                     sb_verdict *verdict)
{
    int worst = SB_ITEM_STATES - 1;
    while (worst > 0 && t->counts[worst] == 0)
        worst--;
    verdict->outcome = SB_PASS;
    if (worst == SB_NONLINEAR_SOLVED)
        return;

    g_autoptr(GString) text = g_string_new(NULL);
    if (worst >= SB_ITEM_FALSE) {
        verdict->outcome = SB_WRONG;
        describe_fault(batch, spec, t, text);
    } else {
        verdict->outcome = worst > SB_NONLINEAR_STALLED ? SB_INCONCLUSIVE : SB_UNSOLVED;
        g_string_printf(text, "of %" PRIu64 " items", batch->starts->cols);
        for (int state = 1; state <= worst; state++) {
            if (t->counts[state])
                g_string_append_printf(text, "; %" PRIu64 " %s", t->counts[state],
                                       states[state].name);
            if (t->counts[state] && states[state].cause)
                g_string_append_printf(text, " (%s)", states[state].cause);
        }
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

/* The radius within which a claimed answer is proved to have exactly one root, or NaN. */
static double prove_item(const sb_nonlinear_batch *batch, const sb_case *spec, uint64_t index)
{
    const sb_nonlinear *system = batch->system;
    if (sb_array_get(sb_case_output(spec, "status"), index) != SB_NONLINEAR_SOLVED)
        return (double)NAN;
    g_autofree double *inputs = g_new(double, system->exact->input_count);
    sb_item_get(sb_case_output(spec, "x"), index, inputs);
    sb_item_get(batch->parameters, index, inputs + system->unknowns);
    return sb_prove_root(system->prover, inputs);
}

static void measure_proofs(const sb_nonlinear_batch *batch, const sb_case *spec,
                           sb_metrics *metrics)
{
    uint64_t proved = 0;
    for (uint64_t index = 0; index < batch->starts->cols; index++)
        proved += isnan(prove_item(batch, spec, index)) ? 0 : 1;
    sb_metrics_set(metrics, "proved", (double)proved / (double)batch->starts->cols);
}

sb_status sb_nonlinear_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                              G_GNUC_UNUSED sb_error *err)
{
    const sb_nonlinear_batch *batch = workload->state;
    const sb_array *iterations = sb_case_output(answer->spec, "iterations");
    const tally t = judge_batch(batch, answer->spec);
    verdict->error = t.error;
    verdict->limit = t.limit;
    verdict->solved =
        workload->size ? (double)t.counts[SB_NONLINEAR_SOLVED] / (double)workload->size : 1;
    describe(batch, answer->spec, &t, verdict);

    if (batch->system->prover && workload->size)
        measure_proofs(batch, answer->spec, verdict->metrics);
    if (sb_case_setting(answer->spec, "relative_tolerance", 0) > 0)
        sb_metrics_set(verdict->metrics, "root_error", t.root_error);
    measure_iterations(iterations, verdict->metrics);
    sb_metrics_set(verdict->metrics, "checked_items", (double)workload->size);
    sb_metrics_set(verdict->metrics, "unknowns", batch->system->unknowns);
    if (batch->system->fits)
        sb_metrics_set(verdict->metrics, "residuals", batch->system->residual->output_count);
    sb_metrics_set(verdict->metrics, "bytes",
                   (double)(2 * sb_array_bytes(batch->starts) + sb_array_bytes(batch->parameters) +
                            2 * sb_array_bytes(iterations)));
    return SB_OK;
}

/* ---- Printing ---- */

static void print_header(const sb_nonlinear *system, GString *csv, FILE *out)
{
    sb_inputs_header(system->inputs, csv);
    g_string_append(csv, "status,iterations,residual,");
    for (uint32_t k = 0; k < system->unknowns; k++)
        sb_csv_text(csv, system->names[k]);
    if (system->fits)
        sb_csv_text(csv, "sum_of_squares");
    for (uint32_t k = 0; system->fits && k < system->unknowns; k++)
        g_string_append_printf(csv, "se%u,", k + 1);
    if (system->prover)
        g_string_append(csv, "proved,radius,");
    sb_answer_end(csv, out);
}

/* Standard errors mean nothing away from a minimum. */
static void print_fit(sb_judge *judge, const sb_judged *item, uint32_t unknowns, GString *csv)
{
    double errors[SB_NONLINEAR_MAX_UNKNOWNS];
    const bool solved = item->state == SB_NONLINEAR_SOLVED;
    if (solved)
        sb_judge_standard_errors(judge, errors);
    sb_answer_number(csv, item->squares);
    for (uint32_t k = 0; k < unknowns; k++)
        sb_answer_number(csv, solved ? errors[k] : (double)NAN);
}

sb_status sb_nonlinear_print(sb_workload *workload, const sb_answer *answer, FILE *out,
                             G_GNUC_UNUSED sb_error *err)
{
    const sb_nonlinear_batch *batch = workload->state;
    const sb_nonlinear *system = batch->system;
    const sb_array *x = sb_case_output(answer->spec, "x");
    const sb_array *iterations = sb_case_output(answer->spec, "iterations");
    g_autoptr(sb_judge) judge = sb_judge_new(batch, answer->spec);
    g_autoptr(GString) csv = g_string_new(NULL);
    print_header(system, csv, out);
    for (uint64_t index = 0; index < workload->size; index++) {
        const sb_judged item = sb_judge_item(judge, index);
        sb_inputs_label(system->inputs, index, csv);
        sb_csv_text(csv, states[item.state].name);
        sb_answer_number(csv, sb_array_get(iterations, index));
        sb_answer_number(csv, item.residual);
        for (uint32_t k = 0; k < system->unknowns; k++)
            sb_answer_number(csv, sb_array_get(x, k * workload->size + index));
        if (system->fits)
            print_fit(judge, &item, system->unknowns, csv);
        if (system->prover) {
            const double radius = prove_item(batch, answer->spec, index);
            sb_csv_number(csv, !isnan(radius));
            sb_csv_number(csv, radius);
        }
        sb_answer_end(csv, out);
    }
    return SB_OK;
}
