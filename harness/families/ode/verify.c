/* Judging an answer. Every task is screened, and then solved again by the reference: all of them,
 * or in a large batch a secret sample and those that the screening finds most unusual. */
#include "base/random.h"
#include "families/ode/reference.h"
#include "families/ode/screen.h"

#include <math.h>

/* One firm accusation is enough, and the rest cannot make the answer pass. */
enum { MOST_ACCUSED = 64 };

static const double TIGHTENING = 1e-4, LARGEST_RELATIVE_ERROR = 0.1;
/* An error of this share of the largest state does not pass on the strength of atol alone. */
static const double NOTABLE_ERROR = 1e-3;
/* A sweep of fixed steps reaches errors that rtol does not foretell. */
static const double SWEEP_RTOL = 1e-13;

/* Every answer of a workload is checked on the same sample. */
typedef struct sb_ode_judge {
    GHashTable *sample;    /* Tasks. */
    GHashTable *solutions; /* By task. */
} sb_ode_judge;

typedef struct hearing {
    const sb_ode_batch *batch;
    sb_ode_claims claims;
    sb_verdict *verdict;
    double tightening;
    GPtrArray *checked; /* Solutions, by rising task. */
    GPtrArray *accused; /* Of those, the ones that the answer is too far from. */
    size_t compared;
    double squared_errors;
} hearing;

/* Floyd's algorithm, so that every set of tasks is as likely as any other. */
static sb_ode_judge *judge_new(const sb_ode_batch *batch, uint64_t secret)
{
    sb_ode_judge *judge = g_new(sb_ode_judge, 1);
    judge->sample = g_hash_table_new(NULL, NULL);
    judge->solutions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const size_t wanted = batch->model->verify > 0 ? (size_t)batch->model->verify : SB_ODE_SAMPLE;
    for (size_t last = batch->size - MIN(wanted, batch->size); last < batch->size; last++)
        if (!g_hash_table_add(judge->sample,
                              GSIZE_TO_POINTER(sb_random_bits(secret, 0, last) % (last + 1))))
            g_hash_table_add(judge->sample, GSIZE_TO_POINTER(last));
    return judge;
}

void sb_ode_judge_free(sb_ode_judge *judge)
{
    if (judge == NULL)
        return;
    g_hash_table_unref(judge->sample);
    g_hash_table_unref(judge->solutions);
    g_free(judge);
}

static int lowest_first(const void *a, const void *b)
{
    const size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static GArray *choose_tasks(const sb_ode_batch *batch, const sb_ode_screening *screening)
{
    GArray *tasks = g_array_new(FALSE, FALSE, sizeof(size_t));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, batch->judge->sample);
    for (void *key = NULL; g_hash_table_iter_next(&iter, &key, NULL);)
        g_array_append_vals(tasks, &(size_t){GPOINTER_TO_SIZE(key)}, 1);
    if (screening->failed < batch->size)
        g_array_append_vals(tasks, screening->suspects, SB_ODE_SUSPECTS);
    g_array_sort(tasks, lowest_first);
    return tasks;
}

/* Only as far as the answer claims to have come. */
static sb_status solve_again(const hearing *self, const GArray *tasks, sb_error *err)
{
    GHashTable *solutions = self->batch->judge->solutions;
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    sb_status status = SB_OK;
    for (guint i = 0; i < tasks->len; i++) {
        const size_t task = g_array_index(tasks, size_t, i);
        if (i > 0 && task == g_array_index(tasks, size_t, i - 1))
            continue;
        const size_t rows = sb_ode_rows_claimed(&self->claims, task);
        sb_ode_solution *solution = g_hash_table_lookup(solutions, GSIZE_TO_POINTER(task));
        if (solution == NULL || solution->wanted < rows || solution->halt == SB_ODE_ABANDONED) {
            if ((solution = sb_ode_solution_new(self->batch, task, rows)) == NULL) {
                status = sb_fail(err, SB_ERR_MEMORY, "no memory for the reference solutions");
                break;
            }
            g_hash_table_insert(solutions, GSIZE_TO_POINTER(task), solution);
            g_ptr_array_add(missing, solution);
        }
        g_ptr_array_add(self->checked, solution);
    }
    sb_ode_reference_solve(self->batch, (void *)missing->pdata, missing->len, self->tightening);
    return status;
}

typedef struct deviation {
    double error; /* The largest |y - ref| / (atol + rtol S), */
    size_t row, state;
    double relative; /* the largest |y - ref| / (negligible + S), */
    double absolute; /* and the largest |y - ref|. */
} deviation;

static size_t shared_rows(const hearing *self, const sb_ode_solution *reference)
{
    return MIN(sb_ode_rows_claimed(&self->claims, reference->task), reference->reached);
}

/* Of `rival`, or else of the answer. S is the largest |ref| of that state, but a stiff model's
 * small values matter, so there it is |ref| itself. */
static deviation compare(const hearing *self, const sb_ode_solution *reference,
                         const sb_ode_solution *rival)
{
    const sb_ode_batch *batch = self->batch;
    const size_t n = batch->model->states, rows = shared_rows(self, reference);
    deviation worst = {0};
    for (size_t j = 0; j < n; j++) {
        double largest = 0;
        for (size_t row = 0; row < rows; row++)
            largest = MAX(largest, fabs(reference->states[row * n + j]));
        for (size_t row = 0; row < rows; row++) {
            const double right = reference->states[row * n + j];
            const double value = rival != NULL
                                     ? rival->states[row * n + j]
                                     : sb_ode_claimed(&self->claims, reference->task, row, j);
            const double size = batch->model->stiff ? fabs(right) : largest;
            const double error = fabs(value - right) / (batch->atol + batch->rtol * size);
            if (!(error <= worst.error)) {
                worst.error = isnan(error) ? HUGE_VAL : error;
                worst.row = row;
                worst.state = j;
            }
            worst.absolute = MAX(worst.absolute, fabs(value - right));
            worst.relative =
                MAX(worst.relative, fabs(value - right) / (batch->model->negligible + size));
        }
    }
    return worst;
}

/* The model's time, from the time elapsed and an observation that has both. */
static double model_time(const sb_ode_batch *batch, size_t task, double elapsed)
{
    const sb_ode_event *event = sb_ode_events(batch, task);
    while (event->action != SB_ODE_OBSERVE)
        event++;
    return event->amount + batch->model->direction * (elapsed - event->time);
}

static void explain_halt(const hearing *self, const sb_ode_solution *reference)
{
    static const char *const causes[] = {
        [SB_ODE_SINGULAR] = "no step is short enough, so the solution may be singular",
        [SB_ODE_OUT_OF_STEPS] = "it ran out of steps: raise max_steps, or set stiff = true",
        [SB_ODE_UNBOUNDED] = "it ran out of steps, since it can bound the right-hand side only "
                             "across very short ones: raise max_steps",
    };
    sb_ode_find(self->verdict, SB_INCONCLUSIVE,
                "item %zu: the reference cannot reach observation %zu; at t = %.9g %s",
                reference->task + 1, reference->reached + 1,
                model_time(self->batch, reference->task, reference->time), causes[reference->halt]);
}

static void check(hearing *self, sb_ode_solution *reference)
{
    sb_verdict *verdict = self->verdict;
    const size_t item = reference->task + 1;
    const deviation found = compare(self, reference, NULL);
    self->squared_errors += found.relative * found.relative;
    self->compared += shared_rows(self, reference) > 0;
    if (found.error > verdict->limit && !self->batch->model->coarse) {
        if (self->accused->len < MOST_ACCUSED)
            g_ptr_array_add(self->accused, reference);
        return;
    }
    verdict->error = MAX(verdict->error, found.error);
    if (found.error > verdict->limit)
        sb_ode_find(
            verdict, SB_INCONCLUSIVE,
            "a coarse point of the sweep: item %zu is %.3g tolerances off, and error_limit is %g",
            item, found.error, verdict->limit);
    /* Where error_limit admits an error as large as the states, it tells nothing apart. */
    if (found.error * self->batch->rtol > LARGEST_RELATIVE_ERROR)
        sb_ode_find(verdict, SB_INCONCLUSIVE,
                    "item %zu is within error_limit, but at rtol %g it has no correct digit", item,
                    self->batch->rtol);
    if (found.absolute > MAX(NOTABLE_ERROR, verdict->limit * self->batch->rtol) * reference->peak &&
        reference->peak > 0)
        sb_ode_find(verdict, SB_INCONCLUSIVE,
                    "item %zu is off by %.3g, which atol = %g allows, but no state exceeds %.3g: "
                    "set atol for the model's units",
                    item, found.absolute, self->batch->atol, reference->peak);
    if (reference->halt != SB_ODE_ABANDONED &&
        reference->reached < sb_ode_rows_claimed(&self->claims, reference->task))
        explain_halt(self, reference);
}

static bool starts_below_atol(const sb_ode_batch *batch, size_t task)
{
    for (size_t j = 0; j < batch->model->states; j++) {
        const double size = fabs(sb_array_get(batch->start, j * batch->size + task));
        if (size > 0 && size < batch->atol)
            return true;
    }
    return false;
}

/* The reference's steps are of high order. If it needed more of them than the backend, and some
 * were very short, the backend cannot have resolved what lay there. */
static double hurried_time(const hearing *self, const sb_ode_solution *reference)
{
    const bool hasty = self->claims.attempts[reference->task] < reference->attempts / 2;
    return hasty && !reference->deep ? reference->narrow_time : (double)NAN;
}

static char *advice(const hearing *self, const sb_ode_solution *reference,
                    const sb_ode_solution *second)
{
    const sb_ode_batch *batch = self->batch;
    if (batch->model->fixed_step > 0)
        return g_strdup(", and fixed_step may be too long for it");
    GString *text = g_string_new("");
    const double hidden = isnan(second->hidden_time) ? reference->hidden_time : second->hidden_time;
    const double time = isnan(hidden) ? hurried_time(self, reference) : hidden;
    if (!isnan(time))
        g_string_append_printf(text,
                               ". The backend may have stepped over a narrow pulse or switch near "
                               "t = %.7g: set max_step below its width",
                               model_time(batch, reference->task, time));
    if (reference->deep || starts_below_atol(batch, reference->task))
        g_string_append_printf(text,
                               ". A state below atol = %g may have grown with no correct digit: "
                               "set atol below its smallest size",
                               batch->atol);
    return g_string_free(text, FALSE);
}

/* An answer is called wrong only if the reference stands firm when its own tolerance changes. */
static void accuse(const hearing *self, const sb_ode_solution *reference,
                   const sb_ode_solution *second)
{
    const deviation found = compare(self, reference, NULL);
    const size_t task = reference->task;
    if (second->reached < second->wanted ||
        compare(self, reference, second).error > found.error / 4) {
        sb_ode_find(self->verdict, SB_INCONCLUSIVE,
                    "item %zu is too sensitive for the reference to settle", task + 1);
        return;
    }
    g_autofree char *cure = advice(self, reference, second);
    self->verdict->error = MAX(self->verdict->error, found.error);
    sb_ode_find(self->verdict, SB_WRONG,
                "item %zu, observation %zu: y%zu is %.10g and should be %.10g, which is %.3g "
                "tolerances off; error_limit is %g%s",
                task + 1, found.row + 1, found.state + 1,
                sb_ode_claimed(&self->claims, task, found.row, found.state),
                reference->states[found.row * self->batch->model->states + found.state],
                found.error, self->verdict->limit, cure);
}

static sb_status hear_accused(const hearing *self, sb_error *err)
{
    g_autoptr(GPtrArray) seconds = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < self->accused->len; i++) {
        const sb_ode_solution *first = self->accused->pdata[i];
        sb_ode_solution *second =
            sb_ode_solution_new(self->batch, first->task, shared_rows(self, first));
        if (second == NULL)
            return sb_fail(err, SB_ERR_MEMORY, "no memory for the reference solutions");
        g_ptr_array_add(seconds, second);
    }
    /* At the floor of its tolerance a small change would be none. */
    const double looser = 10 * MAX(self->tightening, 1e-14 / self->batch->rtol);
    sb_ode_reference_solve(self->batch, (void *)seconds->pdata, seconds->len, looser);
    for (guint i = 0; i < seconds->len; i++)
        accuse(self, self->accused->pdata[i], seconds->pdata[i]);
    return SB_OK;
}

static sb_status check_sample(hearing *self, const sb_ode_screening *screening, sb_error *err)
{
    g_autoptr(GArray) tasks = choose_tasks(self->batch, screening);
    SB_TRY(solve_again(self, tasks, err));
    size_t abandoned = 0;
    for (guint i = 0; i < self->checked->len; i++) {
        sb_ode_solution *reference = self->checked->pdata[i];
        check(self, reference);
        abandoned += reference->halt == SB_ODE_ABANDONED;
    }
    SB_TRY(hear_accused(self, err));
    if (abandoned > 0)
        sb_ode_find(self->verdict, SB_INCONCLUSIVE, "the reference ran out of steps");

    sb_metrics *metrics = self->verdict->metrics;
    sb_metrics_set(metrics, "checked_items", (double)(self->checked->len - abandoned));
    sb_metrics_set(metrics, "checked", (double)(self->checked->len - abandoned));
    if (self->compared > 0)
        sb_metrics_set(metrics, "relative_error",
                       sqrt(self->squared_errors / (double)self->compared));
    return SB_OK;
}

/* Admitting to some failures does not vouch for the other items, so a doubt about those stays. */
static void add_failures(const hearing *self, const sb_ode_screening *screening)
{
    sb_verdict *verdict = self->verdict;
    g_autofree char *failures =
        g_strdup_printf("%zu of %zu items failed, first item %zu with %s", screening->failed,
                        self->batch->size, screening->first_failed + 1,
                        sb_ode_status_name(self->claims.status[screening->first_failed]));
    if (verdict->outcome == SB_PASS) {
        sb_ode_find(verdict, SB_UNSOLVED, "%s", failures);
    } else if (verdict->outcome == SB_INCONCLUSIVE) {
        g_strlcat(verdict->message, "; ", sizeof verdict->message);
        g_strlcat(verdict->message, failures, sizeof verdict->message);
    }
}

sb_status sb_ode_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                        sb_error *err)
{
    sb_ode_batch *batch = workload->state;
    if (batch->judge == NULL)
        batch->judge = judge_new(batch, answer->secret);
    const bool fixed_sweep = batch->model->coarse && batch->model->fixed_step > 0;
    g_autoptr(GPtrArray) checked = g_ptr_array_new();
    g_autoptr(GPtrArray) accused = g_ptr_array_new();
    hearing self = {
        .batch = batch,
        .claims = {batch, sb_case_output(answer->spec, "states"),
                   sb_case_output(answer->spec, "status")->data,
                   sb_case_output(answer->spec, "attempts")->data},
        .verdict = verdict,
        .tightening = fixed_sweep ? MIN(TIGHTENING, SWEEP_RTOL / batch->rtol) : TIGHTENING,
        .checked = checked,
        .accused = accused,
    };
    verdict->outcome = SB_PASS;
    verdict->error = 0;
    verdict->limit = batch->model->error_limit;
    const sb_ode_screening screening = sb_ode_screen(&self.claims, verdict);
    verdict->solved = batch->size > 0 ? 1 - (double)screening.failed / (double)batch->size : 1;
    if (verdict->outcome == SB_WRONG) {
        verdict->error = (double)NAN;
        return SB_OK;
    }
    SB_TRY(check_sample(&self, &screening, err));
    if (screening.failed > 0)
        add_failures(&self, &screening);
    return sb_ode_add_metrics(batch, answer->spec, verdict->metrics, err);
}
