#include "families/ode/screen.h"

#include "families/ode/conserved.h"

#include <math.h>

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

void sb_ode_find(sb_verdict *verdict, sb_outcome outcome, const char *format, ...)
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

/* Also sums the sizes of those observations' values. */
static size_t finite_rows(const sb_ode_claims *claims, size_t task, double *size)
{
    const size_t rows = rows_of(claims->batch, task);
    for (size_t row = 0; row < rows; row++) {
        for (size_t j = 0; j < claims->batch->model->states; j++) {
            if (!isfinite(sb_ode_claimed(claims, task, row, j)))
                return row;
            *size += fabs(sb_ode_claimed(claims, task, row, j));
        }
    }
    return rows;
}

size_t sb_ode_rows_claimed(const sb_ode_claims *claims, size_t task)
{
    double size = 0;
    return finite_rows(claims, task, &size);
}

static void check_form(const sb_ode_claims *claims, size_t task, size_t reached,
                       sb_verdict *verdict)
{
    const sb_ode_model *model = claims->batch->model;
    const size_t rows = rows_of(claims->batch, task);
    const int32_t status = claims->status[task], attempts = claims->attempts[task];
    if (sb_ode_status_name(status) == NULL)
        sb_ode_find(verdict, SB_WRONG, "item %zu has no valid status: %d", task + 1, status);
    if (attempts < 0 || attempts > model->max_steps)
        sb_ode_find(verdict, SB_WRONG, "item %zu reports %d attempts, and max_steps is %.0f",
                    task + 1, attempts, model->max_steps);
    if (status == SB_ODE_OK && reached < rows)
        sb_ode_find(verdict, SB_WRONG, "item %zu is marked ok, but observation %zu is not finite",
                    task + 1, reached + 1);
    for (size_t row = reached; row < rows; row++)
        for (size_t j = 0; j < model->states; j++)
            if (!isnan(sb_ode_claimed(claims, task, row, j)))
                sb_ode_find(verdict, SB_WRONG,
                            "item %zu failed before observation %zu, which is not NaN", task + 1,
                            row + 1);
}

sb_ode_screening sb_ode_screen(const sb_ode_claims *claims, sb_verdict *verdict)
{
    const sb_ode_batch *batch = claims->batch;
    sb_ode_screening found = {0};
    double weights[SB_ODE_MOST_STATES], best[SB_ODE_SUSPECTS] = {0};
    const bool conserves = sb_ode_find_conserved(batch, weights);
    for (size_t task = 0; task < batch->size; task++) {
        double size = 0;
        const size_t reached = finite_rows(claims, task, &size);
        check_form(claims, task, reached, verdict);
        if (claims->status[task] != SB_ODE_OK) {
            if (found.failed++ == 0)
                found.first_failed = task;
            continue;
        }
        const double place = (double)task, attempts = claims->attempts[task];
        const double drift =
            conserves ? sb_ode_drift(batch, weights, claims->states, task, reached) : 0;
        const double scores[SB_ODE_SUSPECTS] = {-place, place, attempts, -attempts,
                                                size,   -size, drift};
        for (size_t k = 0; k < SB_ODE_SUSPECTS; k++) {
            if (task == found.failed || scores[k] > best[k]) {
                best[k] = scores[k];
                found.suspects[k] = task;
            }
        }
    }
    return found;
}
