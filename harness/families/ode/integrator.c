#include "families/ode/integrator.h"

#include "families/ode/extrapolation.h"
#include "families/ode/graphs.h"
#include "model/ranges.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

enum { TASKS_FOR_A_THREAD = 2 * SB_ODE_MOST_LANES };

/* The share of the backends' tolerance that a step may leave in doubt. */
static const double UNSEEN_SHARE = 0.02;
/* The first step, as a share of the way to the first stop; and the same, and atol, when deep. */
static const double FIRST_SHARE = 1e-3, DEEP_FIRST_SHARE = 1e-12, DEEP_ATOL = 1e-280;
/* A step is narrow if an earlier one was this many times longer. */
static const double NARROWING = 100;

/* What the threads share. */
typedef struct queue {
    const sb_ode_batch *batch;
    sb_ode_solution *const *solutions;
    size_t count;
    sb_ode_effort effort;
    atomic_size_t next;
    atomic_bool abandoned;
} queue;

typedef struct lane {
    sb_ode_solution *solution;
    const sb_ode_event *event; /* The next. */
    double h, end;             /* The step proposed, and where the attempt ends. */
    double fence, fenced_h;    /* Until the end of a step that the bounds refused, the longest. */
    double hiding_end;         /* The end of the last such step that hid something large, */
    double hidden_length;      /* and the shortest step that was taken within any of those. */
    double longest, narrowest; /* Of the steps taken, and of the narrow ones. */
    int64_t refused;           /* Attempts, by the bounds. */
} lane;

typedef struct solver {
    queue *from;
    const sb_ode_batch *batch;
    size_t n, inputs, count; /* `count` lanes are at work. */
    sb_ode_extrapolation *step;
    lane lanes[SB_ODE_MOST_LANES];
    sb_ranges *ranges; /* NULL for a polynomial model, which can hide nothing. */
    sb_span *spans;
    double *scratch;
} solver;

/* Argument 0 is the time, and the states follow. */
static double *argument(const solver *self, size_t l, size_t index)
{
    return &self->step->arguments[index * self->step->stride + l];
}

static bool halt(const solver *self, size_t l, sb_ode_halt why)
{
    sb_ode_solution *solution = self->lanes[l].solution;
    solution->halt = why;
    solution->time = *argument(self, l, 0);
    if ((why == SB_ODE_OUT_OF_STEPS || why == SB_ODE_UNBOUNDED) && !self->from->effort.persists)
        self->from->abandoned = true;
    return false;
}

/* Goes through the events that are due. False if the task has ended. */
static bool pass_events(solver *self, size_t l)
{
    lane *own = &self->lanes[l];
    sb_ode_solution *solution = own->solution;
    for (; solution->reached < solution->wanted; own->event++) {
        if (own->event->time > *argument(self, l, 0))
            return self->from->abandoned ? halt(self, l, SB_ODE_ABANDONED) : true;
        if (own->event->action >= 0) {
            *argument(self, l, 1 + (size_t)own->event->action) += own->event->amount;
            continue;
        }
        for (size_t j = 0; j < self->n; j++)
            solution->states[solution->reached * self->n + j] = *argument(self, l, 1 + j);
        solution->reached++;
    }
    return halt(self, l, SB_ODE_FINISHED);
}

/* Gives a lane the next task that has a step to take. False if there is none. */
static bool take_task(solver *self, size_t l)
{
    for (size_t next = 0; (next = self->from->next++) < self->from->count;) {
        sb_ode_solution *solution = self->from->solutions[next];
        lane *own = &self->lanes[l];
        *solution = (sb_ode_solution){.task = solution->task,
                                      .wanted = solution->wanted,
                                      .hidden_time = (double)NAN,
                                      .narrow_time = (double)NAN,
                                      .deep = self->from->effort.deep};
        *own = (lane){.solution = solution,
                      .event = sb_ode_events(self->batch, solution->task),
                      .hidden_length = HUGE_VAL,
                      .narrowest = HUGE_VAL};
        sb_ode_arguments(self->batch, solution->task, self->scratch);
        for (size_t i = 0; i < self->inputs; i++)
            *argument(self, l, i) = self->scratch[i];
        if (pass_events(self, l)) {
            own->h = (solution->deep ? DEEP_FIRST_SHARE : FIRST_SHARE) * own->event->time;
            return true;
        }
    }
    return false;
}

/* A jump in the right-hand side is located as well as the time can be written. */
static double shortest_step(double t)
{
    return MAX(4 * DBL_EPSILON * t, DBL_MIN);
}

static void plan_step(solver *self, size_t l)
{
    lane *own = &self->lanes[l];
    const double t = *argument(self, l, 0), stop = own->event->time;
    const double h = MAX(own->h, shortest_step(t));
    own->end = 1.01 * h >= stop - t ? stop : t + h;
    self->step->length[l] = own->end - t;
}

static double size_of(const solver *self, size_t l, size_t j)
{
    const double y = *argument(self, l, 1 + j),
                 after = y + self->step->change[j * self->step->stride + l];
    return MAX(fabs(y), fabs(after));
}

/* The backends'. */
static double tolerance(const solver *self, size_t l, size_t j)
{
    return self->batch->atol + self->batch->rtol * size_of(self, l, j);
}

/* The estimated error, over a tolerance. A state that is exactly 0 has no digits to follow. */
static double seen_error(const solver *self, size_t l, double rtol, double atol, bool deep)
{
    double worst = 0;
    for (size_t j = 0; j < self->n; j++) {
        const double least = deep && *argument(self, l, 1 + j) != 0 ? DEEP_ATOL : atol;
        const double error =
            self->step->error[j * self->step->stride + l] / (least + rtol * size_of(self, l, j));
        worst = isnan(error) ? HUGE_VAL : MAX(worst, error);
    }
    return worst;
}

/* What the step could have missed, over the backends' tolerance. */
static double unseen_error(const solver *self, size_t l)
{
    const sb_ode_extrapolation *step = self->step;
    sb_span *in = self->spans, *slopes = in + self->inputs;
    in[0] = sb_span_along(*argument(self, l, 0), self->lanes[l].end, 0);
    for (size_t j = 0; j + 1 < self->inputs; j++) {
        const double value = *argument(self, l, 1 + j);
        const size_t at = j * step->stride + l;
        in[1 + j] = j < self->n ? sb_span_along(value, value + step->change[at], step->detour[at])
                                : sb_span_along(value, value, 0);
    }
    sb_ranges_evaluate(self->ranges, in, slopes);
    double worst = 0;
    for (size_t j = 0; j < self->n; j++) {
        const double error = step->length[l] * slopes[j].doubt / tolerance(self, l, j);
        worst = isnan(error) ? HUGE_VAL : MAX(worst, error);
    }
    return worst;
}

/* Bounds may be infinite on however short a step, as those of sin(t) / t are at 0. Such a place is
 * crossed by a step that takes no time to speak of, and changes nothing. */
static bool is_negligible(const solver *self, size_t l)
{
    for (size_t j = 0; j < self->n; j++)
        if (fabs(self->step->change[j * self->step->stride + l]) >
            UNSEEN_SHARE * tolerance(self, l, j))
            return false;
    return self->step->length[l] <= 16 * DBL_EPSILON * self->lanes[l].event->time;
}

static bool bounds_refuse(solver *self, size_t l)
{
    lane *own = &self->lanes[l];
    const double length = self->step->length[l], unseen = unseen_error(self, l);
    if (unseen <= UNSEEN_SHARE || (isinf(unseen) && is_negligible(self, l)))
        return false;
    if (unseen > self->batch->model->error_limit)
        own->hiding_end = own->end;
    own->fence = own->end;
    own->refused++;
    own->h = own->fenced_h = length / 4;
    return true;
}

/* What an accepted step says about the causes of a backend's error. */
static void take_notes(solver *self, size_t l)
{
    lane *own = &self->lanes[l];
    sb_ode_solution *solution = own->solution;
    const double length = self->step->length[l];
    if (own->end <= own->hiding_end && length < own->hidden_length) {
        own->hidden_length = length;
        solution->hidden_time = own->end;
    }
    if (own->end < own->event->time && length < MIN(own->narrowest, own->longest / NARROWING)) {
        own->narrowest = length;
        solution->narrow_time = own->end;
    }
    own->longest = MAX(own->longest, length);
    const double faint = self->from->effort.atol / self->batch->rtol;
    for (size_t j = 0; j < self->n; j++) {
        const double size = size_of(self, l, j);
        solution->peak = MAX(solution->peak, size);
        if (size > 0 && size < faint) {
            solution->submerged = true;
            solution->regrowth += size > fabs(*argument(self, l, 1 + j)) ? length : 0;
        }
    }
}

/* Accepts the step, or proposes a shorter one. False if the task has ended. */
static bool judge_step(solver *self, size_t l)
{
    lane *own = &self->lanes[l];
    const sb_ode_effort *effort = &self->from->effort;
    const int64_t attempts = ++own->solution->attempts;
    if ((double)attempts > effort->most_attempts)
        return halt(self, l, own->refused > attempts / 8 ? SB_ODE_UNBOUNDED : SB_ODE_OUT_OF_STEPS);
    const double length = self->step->length[l];
    const double error = seen_error(self, l, effort->rtol, effort->atol, effort->deep);
    const double shortest = shortest_step(*argument(self, l, 0));
    const double factor = 0.8 * pow(error, -1.0 / SB_ODE_ERROR_ORDER);
    const bool forced = own->h <= shortest;
    if (forced && seen_error(self, l, self->batch->rtol, self->batch->atol, false) > 1)
        return halt(self, l, SB_ODE_SINGULAR);
    if (!forced && error > 1) {
        own->h = length * MAX(factor, 0.1);
        return true;
    }
    if (!forced && self->ranges != NULL && bounds_refuse(self, l))
        return true;

    take_notes(self, l);
    const double longest = own->end < own->fence ? own->fenced_h : HUGE_VAL;
    const double next = forced ? 2 * shortest : MIN(length * MIN(factor, 5), longest);
    own->h = own->end == own->event->time ? MAX(own->h, next) : next;
    *argument(self, l, 0) = own->end;
    for (size_t j = 0; j < self->n; j++)
        *argument(self, l, 1 + j) += self->step->change[j * self->step->stride + l];
    return pass_events(self, l);
}

/* The lanes at work stay the first ones. */
static void close_lane(solver *self, size_t l)
{
    const size_t last = --self->count;
    self->lanes[l] = self->lanes[last];
    for (size_t i = 0; i < self->inputs; i++)
        *argument(self, l, i) = *argument(self, last, i);
}

static void *solve_tasks(void *shared)
{
    queue *from = shared;
    const sb_graph *rhs = from->batch->exact_rhs;
    const uint32_t n = from->batch->model->states;
    g_autoptr(sb_ranges) ranges =
        sb_ode_graph_traits(rhs, n) & SB_ODE_SHARP ? sb_ranges_new(rhs) : NULL;
    g_autofree sb_span *spans = g_new(sb_span, rhs->input_count + rhs->output_count);
    g_autofree double *scratch = g_new(double, rhs->input_count);
    solver self = {.from = from,
                   .batch = from->batch,
                   .n = n,
                   .inputs = rhs->input_count,
                   .step = sb_ode_extrapolation_new(from->batch),
                   .ranges = ranges,
                   .spans = spans,
                   .scratch = scratch};
    while (self.count < self.step->stride && take_task(&self, self.count))
        self.count++;
    while (self.count > 0) {
        for (size_t l = 0; l < self.count; l++)
            plan_step(&self, l);
        sb_ode_extrapolate(self.step, self.count);
        for (size_t l = self.count; l-- > 0;)
            if (!judge_step(&self, l) && !take_task(&self, l))
                close_lane(&self, l);
    }
    sb_ode_extrapolation_free(self.step);
    return NULL;
}

void sb_ode_integrate(const sb_ode_batch *batch, sb_ode_solution *const *solutions, size_t count,
                      sb_ode_effort effort)
{
    queue from = {batch, solutions, count, effort, 0, false};
    const size_t threads = MIN(g_get_num_processors(), count / TASKS_FOR_A_THREAD);
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    for (size_t i = 1; i < threads; i++) {
        GThread *helper = g_thread_try_new("reference", solve_tasks, &from, NULL);
        if (helper != NULL)
            g_ptr_array_add(helpers, helper);
    }
    if (count > 0)
        solve_tasks(&from);
    for (guint i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
}
