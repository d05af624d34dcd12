/* The integrator's loop, and what happens between attempts: observing, dosing and changing tasks.
 *
 * Tasks need different numbers of steps, between different stops. So each pass of the loop makes
 * one attempt in every lane, wherever its task has got to, and no lane waits for another's stop.
 * Every method runs this one kernel, so that they agree to the last bit. Few lanes reach a stop in
 * any one pass, so they are served one by one, which on a CPU beats gathers and scatters.
 *
 * The driver defines the STATUS_ and ACTION_ codes of solvebench/ode.h. */
#include "control.h"

/* A bit for each of a work item's lanes. */
#if WIDTH > 32
typedef u64 lane_set;
#else
typedef u32 lane_set;
#endif
#define EVERY_LANE ((lane_set)-1 >> (8 * sizeof(lane_set) - WIDTH))

#if WIDTH == 1
#define lowest_of(set) 0
#else
#define lowest_of(set) lowest_bit(set)
#endif

/* Writing a whole vector spares the next load of it a failed store forwarding. */
#define SET_LANE(x, lane, value) x = where(only_lane(lane), splat(value), x)

#define NO_TASK (-1)
#define UNDER_WAY (-1)

typedef struct {
    i32 size; /* Of the whole batch. */
    GLOBAL const scalar *start, *parameters, *first_step, *event_times, *event_amounts;
    GLOBAL const i32 *event_actions, *first_event, *first_row;
    GLOBAL scalar *states;
    GLOBAL i32 *status, *attempts;
    GLOBAL i32 *tally; /* Or null. Entry i says where task i's count at its next stop goes. */
} batch;

/* Positions from next to end are this work item's. With a counter it takes more as it needs. */
typedef struct {
    u32 next, end, count;
    GLOBAL const i32 *order; /* The task at each position, or null. */
    GLOBAL u32 *counter;
} supply;

typedef struct {
    i32 task, event, row;
} cursor;

FUNCTION i32 take_task(supply *from)
{
    if (from->next >= from->end) {
        if (!from->counter || from->end >= from->count)
            return NO_TASK;
        from->next = atomic_add_u32(from->counter, WIDTH);
        from->end = from->next + WIDTH;
    }
    if (from->next >= from->count)
        return NO_TASK;
    const u32 position = from->next++;
    return from->order ? from->order[position] : (i32)position;
}

FUNCTION void begin_task(const batch *b, tasks *s, int lane, cursor *at)
{
    at->event = b->first_event[at->task];
    at->row = b->first_row[at->task];
    EACH_STORED SET_LANE(s->y[j], lane, b->start[(i64)j * b->size + at->task]);
    SET_LANE(s->t, lane, 0);
    SET_LANE(s->error, lane, 0);
    SET_LANE(s->h, lane, b->first_step[at->task]);
    SET_LANE(s->ideal, lane, b->first_step[at->task]);
    s->attempts = i_where(only_lane(lane), i_splat(0), s->attempts);
}

FUNCTION void load_constants(TAPE tape, const batch *b, tasks *s, const cursor *at)
{
    real p[AT_LEAST_1(PARAMETERS)];
    UNROLL for (int lane = 0; lane < LANES; lane++)
    {
        const i32 task = LANES == 1 || at[lane].task != NO_TASK ? at[lane].task : 0;
        EACH(i, 0, PARAMETERS) LANE(p[i], lane) = b->parameters[(i64)i * b->size + task];
    }
    constants(tape, p, s->c);
}

FUNCTION int scalar_is_finite(scalar x)
{
    return LIBM(fabs)(x) <= LARGEST;
}

FUNCTION int record(const batch *b, const tasks *s, int lane, cursor *at)
{
    scalar zero = 0;
    EACH_STORED zero += LANE(s->y[j], lane) * 0;
    if (zero != 0)
        return 0;
    GLOBAL scalar *row = b->states + (i64)at->row++ * (STATES + HELD);
    EACH_STORED row[j] = LANE(s->y[j], lane);
    return 1;
}

/* Goes through the events that are due. Returns the task's status, or UNDER_WAY. */
FUNCTION i32 pass_events(const batch *b, tolerances limits, tasks *s, int lane, cursor *at,
                         int *dosed)
{
    const scalar t = LANE(s->t, lane);
    scalar stop;
    for (; (stop = b->event_times[at->event]) <= t; at->event++) {
        const i32 action = b->event_actions[at->event];
        if (action == ACTION_END)
            return STATUS_OK;
        if (action == ACTION_OBSERVE) {
            if (!record(b, s, lane, at))
                return STATUS_NOT_FINITE;
            continue;
        }
        const scalar amount = b->event_amounts[at->event];
        EACH_STORED s->y[j] =
            where(only_lane(lane) & mask_if(j == action), s->y[j] + amount, s->y[j]);
        *dosed = 1;
    }
    if (!(LANE(s->h, lane) > 16 * EPSILON * t))
        return scalar_is_finite(LANE(s->error, lane)) ? STATUS_STEP_UNDERFLOW : STATUS_NOT_FINITE;
    if (LANE(s->attempts, lane) >= limits.max_steps)
        return STATUS_MAX_STEPS;
    SET_LANE(s->stop, lane, stop);
    if (FIXED_STEP) {
        SET_LANE(s->origin, lane, t);
        SET_LANE(s->taken, lane, 0);
    }
    s->running = s->running | only_lane(lane);
    return UNDER_WAY;
}

/* Sets a lane running again, on its own task or on a new one. False if there is none left. */
FUNCTION int serve_lane(const batch *b, tolerances limits, supply *from, tasks *s, int lane,
                        cursor *at, int *begun, int *dosed)
{
    if (b->tally && at->task != NO_TASK)
        b->tally[b->tally[at->task]++] = (i32)LANE(s->attempts, lane);
    for (;;) {
        if (at->task != NO_TASK) {
            const i32 status = pass_events(b, limits, s, lane, at, dosed);
            if (status == UNDER_WAY)
                return 1;
            b->status[at->task] = status;
            b->attempts[at->task] = (i32)LANE(s->attempts, lane);
        }
        at->task = take_task(from);
        if (at->task == NO_TASK)
            return 0;
        begin_task(b, s, lane, at);
        *begun = 1;
    }
}

/* Serves the lanes of one vector that are due, and returns those that have run out of tasks. */
FUNCTION lane_set serve_vector(TAPE tape, const batch *b, tolerances limits, supply *from, tasks *s,
                               cursor *at, lane_set due)
{
    lane_set idle = 0;
    int any_begun = 0;
    mask stale = mask_if(0);
    do {
        const int lane = LANES == 1 ? 0 : lowest_of(due);
        int begun = 0, dosed = 0;
        if (!serve_lane(b, limits, from, s, lane, &at[lane], &begun, &dosed))
            idle |= (lane_set)1 << lane;
        else if (begun || dosed)
            stale = stale | only_lane(lane);
        any_begun |= begun;
        due &= due - 1;
    } while (LANES > 1 && due);
    if (!any_lane(stale))
        return idle;
    if (any_begun)
        load_constants(tape, b, s, at);
    if (!IMPLICIT) {
        real slope[STATES];
        slope_at(tape, s, s->t, s->y, slope);
        EACH_STATE s->slope[j] = where(stale, slope[j], s->slope[j]);
    }
    return idle;
}

FUNCTION void clear_tasks(tasks *s)
{
    EACH_STORED s->y[j] = REAL(0);
    EACH_STATE s->slope[j] = REAL(0);
    EACH(i, 0, CONSTANTS) s->c[i] = REAL(1);
    s->t = s->error = s->origin = s->taken = REAL(0);
    s->h = s->ideal = s->stop = REAL(1);
    s->attempts = i_splat(0);
    s->running = mask_if(0);
}

/* Solves the tasks at positions below `count`. If `nested`, lanes wait for one another at each
 * stop. If `passes` is not null, it gets each work item's number of passes through the loop. */
KERNEL(integrate,
       (TAPE tape, i32 size, i32 count, i32 nested, scalar rtol, scalar atol, i32 max_steps,
        GLOBAL const i32 *order, GLOBAL u32 *counter, GLOBAL const scalar *start,
        GLOBAL const scalar *parameters, GLOBAL const scalar *first_step,
        GLOBAL const scalar *event_times, GLOBAL const scalar *event_amounts,
        GLOBAL const i32 *event_actions, GLOBAL const i32 *first_event, GLOBAL const i32 *first_row,
        GLOBAL scalar *states, GLOBAL i32 *status, GLOBAL i32 *attempts, GLOBAL i32 *tally,
        GLOBAL i64 *passes))
{
    const batch b = {size,          start,         parameters,  first_step, event_times,
                     event_amounts, event_actions, first_event, first_row,  states,
                     status,        attempts,      tally};
    const tolerances limits = {rtol, atol, max_steps};
    const u32 first = counter ? 0 : (u32)work_item() * WIDTH;
    supply from = {first, counter ? 0 : first + WIDTH, (u32)count, order, counter};
    tasks s[VECTORS];
    cursor at[WIDTH];
    EACH_VECTOR clear_tasks(&s[v]);
    for (int i = 0; i < WIDTH; i++)
        at[i].task = NO_TASK;

    /* Serving comes first, so that the loop has one back edge. With two, a GPU's compiler may split
     * it into the very nest that the flat methods are meant to avoid. */
    i64 pass = 0;
    for (lane_set alive = EVERY_LANE, running = 0;;) {
        lane_set due = alive & ~running;
        if (due) {
            do {
                const int v = lowest_of(due) / LANES, shift = v * LANES;
                const lane_set lanes = due >> shift & (EVERY_LANE >> (WIDTH - LANES));
                alive ^= serve_vector(tape, &b, limits, &from, &s[v], &at[shift], lanes) << shift;
                due ^= lanes << shift;
            } while (VECTORS > 1 && due);
        }
        if (!any_in_warp(alive))
            break;
        if (!alive)
            continue;
        do {
            attempt_steps(tape, s, limits);
            running = 0;
            EACH_VECTOR running |= (lane_set)lane_bits(s[v].running) << v * LANES;
            pass++;
        } while (nested && running);
    }
    if (passes)
        passes[work_item()] = pass;
}
