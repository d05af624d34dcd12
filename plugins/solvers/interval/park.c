/* Straight-line code on a GPU. A compiler keeps every live value in a register, until so few work
 * items are resident that nothing hides latency, and then spills to global memory. So values that
 * will not be read for longest wait in shared memory instead, which is Belady's rule. */
#include "solvers/interval/plan.h"

#define NONE UINT32_MAX

typedef struct lodging {
    uint32_t holder; /* The new step that has the value in a register, or NONE. */
    uint32_t place;  /* In shared memory, or NONE. */
    uint32_t next;   /* The next old step that reads it, or NONE. */
} lodging;

typedef struct parker {
    const sb_plan *plan;
    GArray *steps;
    lodging *values;
    GArray *held, *spare; /* Old steps whose values are in registers, and free places. */
    uint32_t places;
} parker;

static uint32_t append(const parker *p, sb_plan_step step)
{
    g_array_append_val(p->steps, step);
    return p->steps->len - 1;
}

/* The first step after `after` that reads a value, or NONE. */
static uint32_t next_reader(const sb_plan *plan, uint32_t value, uint32_t after)
{
    for (uint32_t i = after + 1; i < plan->count; i++)
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++)
            if (plan->steps[i].operands[k] == value)
                return i;
    return NONE;
}

static void hold(const parker *p, uint32_t value, uint32_t holder)
{
    p->values[value].holder = holder;
    if (p->plan->steps[value].kind != SB_OP_CONST) /* An instruction names its constants. */
        g_array_append_val(p->held, value);
}

static uint32_t take_place(parker *p)
{
    if (p->spare->len == 0)
        return p->places++;
    const uint32_t place = g_array_index(p->spare, uint32_t, p->spare->len - 1);
    g_array_set_size(p->spare, p->spare->len - 1);
    return place;
}

/* Lets go of every dead value, and then of those read last, until at most `most` are held. */
static void make_room(parker *p, uint32_t most)
{
    while (p->held->len > 0) {
        const uint32_t *held = &g_array_index(p->held, uint32_t, 0);
        guint latest = 0;
        for (guint i = 1; i < p->held->len; i++)
            if (p->values[held[i]].next > p->values[held[latest]].next)
                latest = i;
        lodging *value = &p->values[held[latest]];
        if (value->next != NONE && p->held->len <= most)
            return;
        if (value->next == NONE && value->place != NONE)
            g_array_append_val(p->spare, value->place);
        if (value->next != NONE && value->place == NONE) {
            value->place = take_place(p);
            append(p,
                   (sb_plan_step){SB_PLAN_PARK, {value->holder}, .number = (int32_t)value->place});
        }
        value->holder = NONE;
        g_array_remove_index_fast(p->held, latest);
    }
}

static void place_step(parker *p, uint32_t index)
{
    sb_plan_step step = p->plan->steps[index];
    for (unsigned k = 0; k < sb_plan_arity(step.kind); k++) {
        const uint32_t operand = step.operands[k];
        lodging *value = &p->values[operand];
        if (value->holder == NONE)
            hold(p, operand,
                 append(p, (sb_plan_step){SB_PLAN_FETCH, .number = (int32_t)value->place}));
        value->next = next_reader(p->plan, operand, index);
        step.operands[k] = value->holder;
    }
    p->values[index] = (lodging){.place = NONE, .next = next_reader(p->plan, index, index)};
    hold(p, index, append(p, step));
}

static sb_plan with_registers(const sb_plan *plan, uint32_t registers)
{
    g_autofree lodging *values = g_new0(lodging, plan->count + 1);
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) spare = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(sb_plan_step));
    parker p = {plan, steps, values, held, spare, 0};
    for (uint32_t i = 0; i < plan->count; i++) {
        place_step(&p, i);
        make_room(&p, registers);
    }
    const uint32_t count = steps->len;
    return (sb_plan){g_array_steal(steps, NULL), count, p.places};
}

uint32_t sb_plan_park(sb_plan *plan, uint32_t registers, uint32_t most_places)
{
    sb_plan parked = with_registers(plan, registers);
    while (parked.slot_count > most_places) {
        registers += parked.slot_count - most_places;
        sb_plan_replace(&parked, with_registers(plan, registers));
    }
    /* So few more do no harm in registers, and the device stays free to choose its groups. */
    if (parked.slot_count <= MIN(registers, most_places) / 2) {
        g_free(parked.steps);
        return 0;
    }
    sb_plan_replace(plan, parked);
    return parked.slot_count;
}
