/* The verdict on an answer: that of its matrix, or the worst of a batch's. */
#include "base/random.h"
#include "families/pinv/algebra.h"
#include "families/pinv/pinv.h"

#include <solvebench/pinv.h>

/* A larger batch is checked on this many matrices, chosen by the answer's secret. */
enum { MOST_CHECKED = 16384 };

static void record(const sb_pinv_case *c, const sb_pinv_judge *judge, sb_metrics *metrics)
{
    const double *rho = judge->measures.penrose;
    const sb_setting found[] = {{"rank", judge->measures.rank / (c->is_complex ? 2 : 1)},
                                {"condition", judge->truth.condition},
                                {"penrose", sb_pinv_worst(rho)},
                                {"forward_error", judge->measures.forward_error}};
    for (size_t i = 0; judge->measured && i < SB_COUNT(found) - !judge->use_svd; i++) {
        const double so_far = c->batch > 0 ? sb_metrics_get(metrics, found[i].name) : (double)NAN;
        sb_metrics_set(metrics, found[i].name, (i == 0 ? fmin : fmax)(found[i].value, so_far));
    }
}

static sb_status verify_one(sb_pinv_case *c, const sb_answer *answer, sb_verdict *verdict,
                            sb_error *err)
{
    const sb_pinv_claim claim = {.a = sb_case_input(answer->spec, "a"),
                                 .x = sb_case_output(answer->spec, "x"),
                                 .status = sb_array_get(sb_case_output(answer->spec, "status"), 0),
                                 .rank = (double)NAN,
                                 .answer = answer};
    SB_TRY(sb_pinv_judge_claim(&c->judge, &claim, verdict, err));
    c->outcomes[0] = (uint8_t)verdict->outcome;
    record(c, &c->judge, verdict->metrics);
    sb_metrics_set(verdict->metrics, "flops", c->judge.least_work);
    sb_metrics_set(verdict->metrics, "bytes",
                   c->judge.finite ? 2 * (double)sb_array_bytes(claim.a) : 0);
    sb_metrics_set(verdict->metrics, "checked_items", 1);
    return SB_OK;
}

typedef struct tally {
    sb_verdict worst; /* With the metrics of this answer alone. */
    double checked, solved, work;
} tally;

static void count(tally *t, uint64_t item, const sb_verdict *verdict)
{
    sb_verdict *worst = &t->worst;
    t->checked++;
    t->solved += verdict->solved;
    if (sb_outcome_worse(worst->outcome, verdict->outcome) != worst->outcome) {
        worst->outcome = verdict->outcome;
        g_snprintf(worst->message, sizeof worst->message, "matrix %" PRIu64 ": %s", item + 1,
                   verdict->message);
    }
    if (verdict->outcome != SB_UNSOLVED &&
        !(verdict->error / verdict->limit <= worst->error / worst->limit) && verdict->limit > 0) {
        worst->error = verdict->error;
        worst->limit = verdict->limit;
    }
}

static void copy_item(const sb_array *batch, uint64_t item, const sb_array *to)
{
    for (size_t i = 0; i < batch->rows; i++)
        sb_array_set(to, i, sb_array_get(batch, i * batch->cols + item));
}

static sb_status verify_item(sb_pinv_case *c, const sb_answer *answer, uint64_t item, tally *t,
                             sb_error *err)
{
    const sb_case *spec = answer->spec;
    g_autofree double *room = g_new(double, 2 * c->rows * c->cols);
    const sb_array a = {.type = spec->precision, .rows = c->rows, .cols = c->cols, .data = room};
    const sb_array x = {
        .type = a.type, .rows = c->cols, .cols = c->rows, .data = room + c->rows * c->cols};
    copy_item(sb_case_input(spec, "a"), item, &a);
    copy_item(sb_case_output(spec, "x"), item, &x);
    const sb_pinv_claim claim = {&a, &x, sb_array_get(sb_case_output(spec, "status"), item),
                                 sb_array_get(sb_case_output(spec, "rank"), item), answer};
    g_auto(sb_pinv_judge) judge = c->judge;
    sb_verdict verdict = {0};
    SB_TRY(sb_pinv_judge_claim(&judge, &claim, &verdict, err));
    c->outcomes[item] = (uint8_t)verdict.outcome;
    count(t, item, &verdict);
    record(c, &judge, t->worst.metrics);
    t->work += judge.least_work;
    return SB_OK;
}

static sb_status verify_batch(sb_pinv_case *c, const sb_answer *answer, sb_verdict *verdict,
                              sb_error *err)
{
    g_autoptr(GArray) found = sb_metrics_new();
    const sb_array *status = sb_case_output(answer->spec, "status");
    tally t = {.worst = {.outcome = SB_PASS, .limit = 1, .metrics = found}};
    uint64_t to_draw = c->solving ? c->batch : MIN(c->batch, MOST_CHECKED);
    for (uint64_t item = 0; item < c->batch && t.worst.outcome != SB_WRONG; item++) {
        const bool drawn = sb_random_bits(answer->secret, 0, item) % (c->batch - item) < to_draw;
        to_draw -= drawn;
        /* What is not claimed is always looked at, so that the share solved is exact. */
        if (drawn || sb_array_get(status, item) != SB_PINV_SOLVED)
            SB_TRY(verify_item(c, answer, item, &t, err));
    }
    for (guint i = 0; i < found->len; i++) {
        const sb_setting *metric = &g_array_index(found, sb_setting, i);
        sb_metrics_set(verdict->metrics, metric->name, metric->value);
    }
    const double size = (double)c->batch;
    t.worst.metrics = verdict->metrics;
    t.worst.solved = t.worst.outcome == SB_WRONG ? 0 : 1 - (t.checked - t.solved) / size;
    *verdict = t.worst;
    sb_metrics_set(verdict->metrics, "flops", t.work * size / t.checked);
    sb_metrics_set(verdict->metrics, "bytes",
                   (1 + verdict->solved) *
                       (double)sb_array_bytes(sb_case_input(answer->spec, "a")));
    sb_metrics_set(verdict->metrics, "checked_items", t.checked);
    return SB_OK;
}

sb_status sb_pinv_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                         sb_error *err)
{
    sb_pinv_case *c = workload->state;
    const sb_status status = (c->batch > 0 ? verify_batch : verify_one)(c, answer, verdict, err);
    sb_algebra_rest();
    return status;
}
