/* Judging an answer. Every task is screened, and a secret sample is solved again, together with
 * the tasks that the screening finds most unusual. */
#include "base/random.h"
#include "families/ode/conserved.h"
#include "families/ode/reference.h"

#include <math.h>

enum { LEAST_SAMPLE = 32, SMALL_BATCH = 64 };

/* In the reference's operations, of which a core does about 10^9 a second. */
static const double RUN_BUDGET = 1.5e8, SOLVE_BUDGET = 1e10;
static const double TIGHTENING = 1e-4, LARGEST_RELATIVE_ERROR = 0.1;

typedef struct solution {
    size_t wanted, reached; /* Rows. */
    double work;
    double states[];
} solution;

typedef struct sb_ode_judge {
    sb_ode_reference *reference;
    GHashTable *solutions; /* By task. */
    /* The sample is offset + k stride, modulo the size, for every answer of the workload. */
    uint64_t offset, stride;
    bool conserves;
    double weights[SB_ODE_MOST_STATES];
} sb_ode_judge;

enum { FIRST, LAST, MOST_ATTEMPTS, FEWEST_ATTEMPTS, LARGEST, SMALLEST, MOST_DRIFT, SUSPECTS };

typedef struct hearing {
    const sb_ode_batch *batch;
    sb_ode_judge *judge;
    const sb_array *states;
    const int32_t *status, *attempts;
    sb_verdict *verdict;
    size_t suspects[SUSPECTS], failed, first_failed, checked;
    double scores[SUSPECTS], work;
} hearing;

const char *sb_ode_status_name(int32_t status)
{
    static const char *const names[] = {
        [SB_ODE_OK] = "ok",
        [SB_ODE_MAX_STEPS] = "max_steps",
        [SB_ODE_STEP_UNDERFLOW] = "step_underflow",
        [SB_ODE_NOT_FINITE] = "not_finite",
    };
    return status >= 0 && (size_t)status < SB_COUNT(names) ? names[status] : NULL;
}

static bool coprime(uint64_t a, uint64_t b)
{
    return b == 0 ? a == 1 : coprime(b, a % b);
}

static sb_ode_judge *judge_new(const sb_ode_batch *batch, uint64_t secret)
{
    sb_ode_judge *judge = g_new0(sb_ode_judge, 1);
    const uint64_t size = MAX(batch->size, 1);
    judge->reference = sb_ode_reference_new(batch);
    judge->solutions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    judge->conserves = sb_ode_find_conserved(batch, judge->weights);
    judge->offset = sb_random_bits(secret, 0, 0) % size;
    for (uint64_t k = 1; !coprime(judge->stride, size); k++)
        judge->stride = sb_random_bits(secret, 0, k) % size;
    return judge;
}

void sb_ode_judge_free(sb_ode_judge *judge)
{
    if (judge == NULL)
        return;
    sb_ode_reference_free(judge->reference);
    g_hash_table_unref(judge->solutions);
    g_free(judge);
}

/* Keeps the first of the worst findings. */
SB_PRINTF(3, 4) static void find(sb_verdict *verdict, sb_outcome outcome, const char *format, ...)
{
    if (outcome <= verdict->outcome)
        return;
    verdict->outcome = outcome;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(verdict->message, sizeof verdict->message, format, arguments);
    va_end(arguments);
}

static size_t rows_of(const sb_ode_batch *batch, size_t task)
{
    return (size_t)(batch->first_row[task + 1] - batch->first_row[task]);
}

static double claimed(const hearing *self, size_t task, size_t index)
{
    return sb_array_get(self->states,
                        (size_t)self->batch->first_row[task] * self->states->cols + index);
}

/* The whole rows before the first value that is not finite, and the sum of those values' sizes. */
static size_t rows_reached(const hearing *self, size_t task, double *size)
{
    const size_t count = rows_of(self->batch, task) * self->states->cols;
    size_t i = 0;
    for (*size = 0; i < count && isfinite(claimed(self, task, i)); i++)
        *size += fabs(claimed(self, task, i));
    return i / self->states->cols;
}

static void screen_form(const hearing *self, size_t task, size_t reached)
{
    const size_t rows = rows_of(self->batch, task), n = self->states->cols;
    const int32_t status = self->status[task], attempts = self->attempts[task];
    if (sb_ode_status_name(status) == NULL)
        find(self->verdict, SB_WRONG, "item %zu has no valid status: %d", task + 1, status);
    if (attempts < 0 || attempts > self->batch->model->max_steps)
        find(self->verdict, SB_WRONG, "item %zu reports %d attempts, and max_steps is %.0f",
             task + 1, attempts, self->batch->model->max_steps);
    if (status == SB_ODE_OK && reached < rows)
        find(self->verdict, SB_WRONG, "item %zu is marked ok, but observation %zu is not finite",
             task + 1, reached + 1);
    for (size_t i = reached * n; i < rows * n; i++)
        if (!isnan(claimed(self, task, i)))
            find(self->verdict, SB_WRONG,
                 "item %zu failed before observation %zu, which is not NaN", task + 1, i / n + 1);
}

static void screen(hearing *self, size_t task)
{
    double size = 0;
    const size_t reached = rows_reached(self, task, &size);
    screen_form(self, task, reached);
    if (self->status[task] != SB_ODE_OK) {
        if (self->failed++ == 0)
            self->first_failed = task;
        return;
    }
    const sb_ode_judge *judge = self->judge;
    const double scores[SUSPECTS] = {
        [FIRST] = -(double)task,
        [LAST] = (double)task,
        [MOST_ATTEMPTS] = self->attempts[task],
        [FEWEST_ATTEMPTS] = -(double)self->attempts[task],
        [LARGEST] = size,
        [SMALLEST] = -size,
        [MOST_DRIFT] = judge->conserves
                           ? sb_ode_drift(self->batch, judge->weights, self->states, task, reached)
                           : 0,
    };
    for (size_t k = 0; k < SUSPECTS; k++) {
        if (task == self->failed || scores[k] > self->scores[k]) {
            self->scores[k] = scores[k];
            self->suspects[k] = task;
        }
    }
}

/* NULL when memory runs out. */
static solution *solve(const hearing *self, size_t task, size_t rows, double tightening)
{
    solution *found = g_try_malloc0(sizeof *found + rows * self->states->cols * sizeof(double));
    if (found == NULL)
        return NULL;
    found->wanted = rows;
    found->work = (double)(1000 + 8 * rows * self->states->cols);
    found->reached = sb_ode_reference_solve(self->judge->reference, task, rows, tightening,
                                            found->states, &found->work);
    return found;
}

typedef struct deviation {
    double error;
    size_t index;
} deviation;

/* The largest |y - ref| / (atol + rtol S), of `rival` or else of the answer. S is the largest |ref|
 * of that state, but a stiff model's small values matter, so there it is |ref| itself. */
static deviation compare(const hearing *self, size_t task, size_t rows, const solution *reference,
                         const solution *rival)
{
    const sb_ode_batch *batch = self->batch;
    const size_t n = self->states->cols;
    deviation worst = {0};
    for (size_t j = 0; j < n; j++) {
        double largest = 0;
        for (size_t i = j; i < rows * n; i += n)
            largest = fmax(largest, fabs(reference->states[i]));
        for (size_t i = j; i < rows * n; i += n) {
            const double value = rival != NULL ? rival->states[i] : claimed(self, task, i);
            const double size = batch->model->stiff ? fabs(reference->states[i]) : largest;
            const double error =
                fabs(value - reference->states[i]) / (batch->atol + batch->rtol * size);
            if (!(error <= worst.error))
                worst = (deviation){isnan(error) ? HUGE_VAL : error, i};
        }
    }
    return worst;
}

/* An answer is called wrong only if the reference stands firm when its own tolerance changes. */
static void accuse(const hearing *self, size_t task, size_t rows, const solution *reference,
                   deviation found)
{
    g_autofree solution *second = solve(self, task, rows, 10 * TIGHTENING);
    const size_t n = self->states->cols;
    if (second == NULL || second->reached < rows ||
        compare(self, task, rows, reference, second).error > found.error / 4) {
        find(self->verdict, SB_INCONCLUSIVE,
             "item %zu is too sensitive for the reference to settle", task + 1);
        return;
    }
    self->verdict->error = fmax(self->verdict->error, found.error);
    find(self->verdict, SB_WRONG,
         "item %zu, observation %zu: y%zu is %.10g and should be %.10g, which is %.3g tolerances "
         "off; error_limit is %g%s",
         task + 1, found.index / n + 1, found.index % n + 1, claimed(self, task, found.index),
         reference->states[found.index], found.error, self->verdict->limit,
         self->batch->model->fixed_step > 0 ? ", and fixed_step may be too long for it" : "");
}

static sb_status check(hearing *self, size_t task, sb_error *err)
{
    double size = 0;
    const size_t rows = rows_reached(self, task, &size);
    solution *reference = g_hash_table_lookup(self->judge->solutions, GSIZE_TO_POINTER(task));
    if (reference == NULL || reference->wanted < rows) {
        reference = solve(self, task, rows, TIGHTENING);
        if (reference == NULL)
            return sb_fail(err, SB_ERR_MEMORY, "no memory for the reference solutions");
        g_hash_table_insert(self->judge->solutions, GSIZE_TO_POINTER(task), reference);
    }
    self->work += reference->work;
    self->checked++;
    const size_t shared = MIN(rows, reference->reached);
    const deviation found = compare(self, task, shared, reference, NULL);
    if (found.error > self->verdict->limit)
        accuse(self, task, shared, reference, found);
    else
        self->verdict->error = fmax(self->verdict->error, found.error);
    /* Where error_limit admits an error as large as the states, it tells nothing apart. */
    if (found.error * self->batch->rtol > LARGEST_RELATIVE_ERROR)
        find(self->verdict, SB_INCONCLUSIVE,
             "item %zu is within error_limit, but at rtol %g it has no correct digit", task + 1,
             self->batch->rtol);
    if (shared < rows)
        find(self->verdict, SB_INCONCLUSIVE,
             "item %zu: the reference cannot reach observation %zu; the solution may be singular",
             task + 1, shared + 1);
    return SB_OK;
}

static bool wants_more(const hearing *self)
{
    const sb_ode_batch *batch = self->batch;
    if (self->verdict->outcome == SB_WRONG)
        return false;
    if (batch->model->verify > 0)
        return self->checked < (size_t)batch->model->verify;
    return batch->size <= SMALL_BATCH || self->checked < LEAST_SAMPLE ||
           self->work < (batch->solving ? SOLVE_BUDGET : RUN_BUDGET);
}

static sb_status check_sample(hearing *self, sb_error *err)
{
    const size_t size = self->batch->size;
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (size_t k = 0; k < SUSPECTS && self->failed < size; k++)
        if (g_hash_table_add(done, GSIZE_TO_POINTER(self->suspects[k])))
            SB_TRY(check(self, self->suspects[k], err));
    for (uint64_t k = 0; k < size && wants_more(self); k++) {
        const size_t task = (self->judge->offset + k * self->judge->stride) % size;
        if (!g_hash_table_contains(done, GSIZE_TO_POINTER(task)))
            SB_TRY(check(self, task, err));
    }
    return SB_OK;
}

static void find_unsolved(const hearing *self)
{
    sb_verdict *verdict = self->verdict;
    g_autofree char *doubt = verdict->outcome == SB_INCONCLUSIVE
                                 ? g_strconcat("; ", verdict->message, NULL)
                                 : g_strdup("");
    find(verdict, SB_UNSOLVED, "%zu of %zu items failed, first item %zu with %s%s", self->failed,
         self->batch->size, self->first_failed + 1,
         sb_ode_status_name(self->status[self->first_failed]), doubt);
}

sb_status sb_ode_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                        sb_error *err)
{
    sb_ode_batch *batch = workload->state;
    if (batch->judge == NULL)
        batch->judge = judge_new(batch, answer->secret);
    hearing self = {
        .batch = batch,
        .judge = batch->judge,
        .states = sb_case_output(answer->spec, "states"),
        .status = sb_case_output(answer->spec, "status")->data,
        .attempts = sb_case_output(answer->spec, "attempts")->data,
        .verdict = verdict,
    };
    verdict->outcome = SB_PASS;
    verdict->error = 0;
    verdict->limit = batch->model->error_limit;
    for (size_t task = 0; task < batch->size; task++)
        screen(&self, task);
    verdict->solved = batch->size > 0 ? 1 - (double)self.failed / (double)batch->size : 1;
    if (verdict->outcome == SB_WRONG) {
        verdict->error = (double)NAN;
        return SB_OK;
    }

    SB_TRY(check_sample(&self, err));
    if (self.failed > 0)
        find_unsolved(&self);
    sb_metrics_set(verdict->metrics, "checked", (double)self.checked);
    return sb_ode_add_metrics(batch, answer->spec, verdict->metrics, err);
}
