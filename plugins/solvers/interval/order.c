/* The order of a plan's steps. Any order gives the same bounds. */
#include "solvers/interval/plan.h"

/* How far ahead an interpreter's order looks for steps of one kind. */
enum { WINDOW = 8192 };
/* The search for the next output tries them all each time, which only a small plan can afford. */
enum { MOST_SEARCHED = 2048 };

#define WAITING UINT32_MAX

typedef struct ordering {
    const sb_plan *plan;
    sb_plan_step *ordered;
    uint32_t *moved_to; /* Each old step's new place, or WAITING. */
    uint32_t placed;
} ordering;

static ordering begin(const sb_plan *plan)
{
    ordering o = {plan, g_new(sb_plan_step, plan->count + 1), g_new(uint32_t, plan->count + 1), 0};
    memset(o.moved_to, 0xff, (plan->count + 1) * sizeof *o.moved_to);
    return o;
}

static void place(ordering *o, uint32_t index)
{
    o->moved_to[index] = o->placed;
    o->ordered[o->placed++] = sb_plan_renumbered(o->plan->steps[index], o->moved_to);
}

static sb_plan end(const ordering *o)
{
    g_free(o->moved_to);
    return (sb_plan){.steps = o->ordered, .count = o->placed};
}

static void replace(sb_plan *plan, sb_plan other)
{
    g_free(plan->steps);
    *plan = other;
}

/* The first operand that is still to be placed, or WAITING if there is none. */
static uint32_t lacking_operand(const ordering *o, uint32_t index)
{
    const sb_plan_step *step = &o->plan->steps[index];
    for (unsigned k = 0; k < sb_plan_arity(step->kind); k++)
        if (o->moved_to[step->operands[k]] == WAITING)
            return step->operands[k];
    return WAITING;
}

void sb_plan_restore_order(sb_plan *plan)
{
    g_autofree uint32_t *stack = g_new(uint32_t, plan->count + 1);
    ordering o = begin(plan);
    for (uint32_t i = 0; i < plan->count; i++) {
        stack[0] = i;
        for (size_t depth = o.moved_to[i] == WAITING; depth > 0;) {
            const uint32_t operand = lacking_operand(&o, stack[depth - 1]);
            if (operand == WAITING)
                place(&o, stack[--depth]);
            else
                stack[depth++] = operand;
        }
    }
    replace(plan, end(&o));
}

/* ---- Few values alive ---- */

typedef struct usage {
    uint32_t first, count; /* Its part of the list of readers. */
    uint32_t left;         /* The readings still to come. */
} usage;

/* Code names its constants in its instructions, so they are not counted as alive. */
static bool is_constant(const sb_plan *plan, uint32_t index)
{
    return plan->steps[index].kind == SB_OP_CONST;
}

/* Whether a step can run now, and would end the life of an operand or make no result. */
static bool relieves(const ordering *o, const usage *uses, uint32_t index)
{
    const sb_plan_step *step = &o->plan->steps[index];
    const unsigned arity = sb_plan_arity(step->kind);
    bool frees = step->kind == SB_PLAN_GUARD || step->kind == SB_PLAN_OUTPUT;
    for (unsigned k = 0; k < arity; k++) {
        const uint32_t operand = step->operands[k];
        if (o->moved_to[operand] == WAITING && !is_constant(o->plan, operand))
            return false;
        const uint32_t readings = 1 + (k + 1 < arity && step->operands[k + 1] == operand ? 1U : 0U);
        frees = frees || (!is_constant(o->plan, operand) && uses[operand].left == readings);
    }
    return frees && o->moved_to[index] == WAITING;
}

/* Places a step after its constants, and lists the steps that this may have made worth running. */
static void place_and_offer(ordering *o, usage *uses, const uint32_t *readers, uint32_t index,
                            GArray *offered)
{
    const sb_plan_step *step = &o->plan->steps[index];
    for (unsigned k = 0; k < sb_plan_arity(step->kind); k++) {
        usage *operand = &uses[step->operands[k]];
        if (o->moved_to[step->operands[k]] == WAITING)
            place(o, step->operands[k]);
        if (--operand->left <= 2)
            g_array_append_vals(offered, readers + operand->first, operand->count);
    }
    place(o, index);
    g_array_append_vals(offered, readers + uses[index].first, uses[index].count);
}

static uint32_t *list_readers(const sb_plan *plan, usage *uses)
{
    uint32_t *readers = g_new(uint32_t, 3 * (size_t)plan->count + 1);
    for (uint32_t i = 0; i < plan->count; i++)
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++)
            uses[plan->steps[i].operands[k]].left++;
    for (uint32_t i = 1; i < plan->count; i++)
        uses[i].first = uses[i - 1].first + uses[i - 1].left;
    for (uint32_t i = 0; i < plan->count; i++)
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++) {
            usage *operand = &uses[plan->steps[i].operands[k]];
            readers[operand->first + operand->count++] = i;
        }
    return readers;
}

static uint32_t most_alive(const sb_plan *plan)
{
    g_autofree bool *alive = g_new0(bool, plan->count + 1);
    uint32_t now = 0, most = 0;
    for (uint32_t i = plan->count; i-- > 0;) {
        now -= alive[i];
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++) {
            const uint32_t operand = plan->steps[i].operands[k];
            now += !alive[operand] && !is_constant(plan, operand);
            alive[operand] = !is_constant(plan, operand);
        }
        most = MAX(most, now);
    }
    return most;
}

/* The steps still to be placed that an output needs, and how often they read each value. */
typedef struct cone {
    GArray *steps;
    uint32_t *readings;
} cone;

static void clear_cone(const sb_plan *plan, const cone *c)
{
    for (guint i = 0; i < c->steps->len; i++) {
        const sb_plan_step *step = &plan->steps[g_array_index(c->steps, uint32_t, i)];
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++)
            c->readings[step->operands[k]] = 0;
    }
    g_array_set_size(c->steps, 0);
}

/* Returns how many more values would be alive after the output than before. */
static int64_t explore(const ordering *o, const usage *uses, uint32_t output, const cone *c)
{
    int64_t growth = 0;
    clear_cone(o->plan, c);
    g_array_append_val(c->steps, output);
    for (guint i = 0; i < c->steps->len; i++) {
        const sb_plan_step *step = &o->plan->steps[g_array_index(c->steps, uint32_t, i)];
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++) {
            const uint32_t operand = step->operands[k];
            if (is_constant(o->plan, operand))
                continue;
            if (c->readings[operand]++ == 0 && o->moved_to[operand] == WAITING) {
                g_array_append_val(c->steps, operand);
                growth++;
            }
            growth -= c->readings[operand] == uses[operand].left;
        }
    }
    return growth;
}

/* Finds the cone of the output that leaves fewest values alive. Returns that output, or WAITING. */
static uint32_t lightest_output(const ordering *o, const usage *uses, const cone *c)
{
    uint32_t best = WAITING;
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; i < o->plan->count; i++) {
        if (o->plan->steps[i].kind != SB_PLAN_OUTPUT || o->moved_to[i] != WAITING)
            continue;
        const int64_t growth = explore(o, uses, i, c);
        best = growth < least ? i : best;
        least = MIN(growth, least);
    }
    if (best != WAITING)
        explore(o, uses, best, c);
    return best;
}

/* Places a step, and after it every step that then frees a value. */
static void place_and_relieve(ordering *o, usage *uses, const uint32_t *readers, uint32_t index,
                              GArray *offered)
{
    if (o->moved_to[index] != WAITING || is_constant(o->plan, index))
        return;
    place_and_offer(o, uses, readers, index, offered);
    while (offered->len > 0) {
        const uint32_t next = g_array_index(offered, uint32_t, offered->len - 1);
        g_array_set_size(offered, offered->len - 1);
        if (relieves(o, uses, next))
            place_and_offer(o, uses, readers, next, offered);
    }
}

/* Output by output, every term of a sum would stay alive until the Hessian. Here a step runs as
 * soon as it frees a value, so a term's derivatives are written before the next term starts. */
static sb_plan relieved(const sb_plan *plan, bool lightest_first)
{
    g_autofree usage *uses = g_new0(usage, plan->count + 1);
    g_autofree uint32_t *readers = list_readers(plan, uses);
    g_autofree uint32_t *readings = g_new0(uint32_t, plan->count + 1);
    g_autoptr(GArray) offered = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) needed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const cone c = {needed, readings};
    ordering o = begin(plan);
    for (uint32_t output; lightest_first && (output = lightest_output(&o, uses, &c)) != WAITING;)
        for (uint32_t i = 0; i <= output; i++)
            if (readings[i] > 0 || i == output)
                place_and_relieve(&o, uses, readers, i, offered);
    for (uint32_t i = 0; i < plan->count; i++)
        place_and_relieve(&o, uses, readers, i, offered);
    return end(&o);
}

/* The rules are greedy, and can lose. */
void sb_plan_shorten_lives(sb_plan *plan)
{
    for (int lightest_first = 0; lightest_first <= (plan->count <= MOST_SEARCHED);
         lightest_first++) {
        const sb_plan other = relieved(plan, lightest_first);
        if (most_alive(&other) < most_alive(plan))
            replace(plan, other);
        else
            g_free(other.steps);
    }
}

/* ---- For a CPU's interpreter ---- */

/* The steps within the window whose operands are all placed, in a queue for each kind. */
typedef struct agenda {
    GQueue ready[SB_PLAN_KINDS];
    uint32_t tallest[SB_PLAN_KINDS]; /* The greatest height in each queue. */
    uint8_t *lacking; /* For each step: its operands still to be placed, and 1 until it is seen. */
    uint32_t *heights;
    const usage *uses;
    const uint32_t *readers;
} agenda;

static bool begins_pair(uint32_t kind)
{
    return kind == SB_PLAN_BEFORE_ADD || kind == SB_PLAN_BEFORE_SUB;
}

/* A step's height is the most runs on any path from it to an output. */
static uint32_t *measure_heights(const sb_plan *plan)
{
    uint32_t *heights = g_new0(uint32_t, plan->count + 1);
    for (uint32_t i = plan->count; i-- > 0;) {
        const sb_plan_step *step = &plan->steps[i];
        heights[i] = MAX(heights[i], 1);
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++) {
            const uint32_t operand = step->operands[k];
            const uint32_t above = heights[i] + (plan->steps[operand].kind != step->kind &&
                                                 !begins_pair(plan->steps[operand].kind));
            heights[operand] = MAX(heights[operand], above);
        }
    }
    return heights;
}

/* Marks each product that only another product is added to. The two then run as one step, which
 * spares a store and a load. */
static void mark_pairs(sb_plan *plan, const usage *uses)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        const uint32_t kind = plan->steps[i].kind, first = plan->steps[i].operands[2];
        if ((kind == SB_PLAN_ADD_MUL || kind == SB_PLAN_SUB_MUL) && i - first < WINDOW / 2 &&
            plan->steps[first].kind == SB_OP_MUL && uses[first].count == 1)
            plan->steps[first].kind =
                kind == SB_PLAN_ADD_MUL ? SB_PLAN_BEFORE_ADD : SB_PLAN_BEFORE_SUB;
    }
}

/* The first step of the pair that this one ends, or else itself. */
static uint32_t start_of(const sb_plan *plan, uint32_t index)
{
    const sb_plan_step *step = &plan->steps[index];
    const bool paired =
        sb_plan_arity(step->kind) == 3 && begins_pair(plan->steps[step->operands[2]].kind);
    return paired ? step->operands[2] : index;
}

/* A pair is queued as its second step, under the kind of its first. */
static void lift_one_hold(agenda *a, const sb_plan *plan, uint32_t index)
{
    if (--a->lacking[index] > 0)
        return;
    if (begins_pair(plan->steps[index].kind)) {
        index = a->readers[a->uses[index].first];
        if (--a->lacking[index] > 0)
            return;
    }
    const uint32_t kind = plan->steps[start_of(plan, index)].kind;
    g_queue_push_tail(&a->ready[kind], GUINT_TO_POINTER(index));
    a->tallest[kind] = MAX(a->tallest[kind], a->heights[index]);
}

static uint32_t most_urgent_kind(const agenda *a)
{
    uint32_t best = 0;
    for (uint32_t kind = 1; kind < SB_PLAN_KINDS; kind++)
        if (a->tallest[kind] > a->tallest[best] ||
            (a->tallest[kind] == a->tallest[best] && a->ready[kind].length > a->ready[best].length))
            best = kind;
    return best;
}

/* A mispredicted jump costs a CPU several steps, so steps of one kind are gathered into runs. The
 * kind of the step that has most runs still ahead of it goes next, and the others pile up. */
void sb_plan_gather_runs(sb_plan *plan)
{
    g_autofree usage *uses = g_new0(usage, plan->count + 1);
    g_autofree uint32_t *readers = list_readers(plan, uses);
    mark_pairs(plan, uses);
    agenda a = {.lacking = g_new0(uint8_t, plan->count + 1),
                .heights = measure_heights(plan),
                .uses = uses,
                .readers = readers};
    for (uint32_t i = 0; i < plan->count; i++)
        a.lacking[i] = (uint8_t)(sb_plan_arity(plan->steps[i].kind) + 1);
    ordering o = begin(plan);
    for (uint32_t oldest = 0, seen = 0; oldest < plan->count;) {
        for (; seen < MIN(oldest + WINDOW, plan->count); seen++)
            lift_one_hold(&a, plan, seen);
        const uint32_t kind = most_urgent_kind(&a);
        while (a.ready[kind].length > 0) {
            const uint32_t index = GPOINTER_TO_UINT(g_queue_pop_head(&a.ready[kind]));
            if (start_of(plan, index) != index)
                place(&o, start_of(plan, index));
            place(&o, index);
            for (uint32_t k = 0; k < uses[index].count; k++)
                lift_one_hold(&a, plan, readers[uses[index].first + k]);
        }
        a.tallest[kind] = 0;
        while (oldest < plan->count && o.moved_to[oldest] != WAITING)
            oldest++;
    }
    g_free(a.lacking);
    g_free(a.heights);
    replace(plan, end(&o));
}

/* ---- For a GPU's interpreter ---- */

/* The first round from this one on that has room. A full round points to some later one. */
static uint32_t open_round(uint32_t *later, uint32_t round)
{
    while (later[round] != round)
        round = later[round] = later[later[round]];
    return round;
}

/* Each step in turn takes the earliest round that it can, so the oldest steps go first and lives
 * stay short. Returns the number of rounds. */
static uint32_t choose_rounds(const sb_plan *plan, uint32_t team, uint32_t *rounds)
{
    g_autofree uint32_t *taken = g_new0(uint32_t, plan->count + 1);
    g_autofree uint32_t *later = g_new(uint32_t, plan->count + 1);
    for (uint32_t round = 0; round <= plan->count; round++)
        later[round] = round;
    uint32_t count = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        uint32_t earliest = 0;
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++)
            earliest = MAX(earliest, rounds[plan->steps[i].operands[k]] + 1);
        const uint32_t round = rounds[i] = open_round(later, earliest);
        if (++taken[round] == team)
            later[round] = round + 1;
        count = MAX(count, round + 1);
    }
    return count;
}

/* Within a round the steps go by kind, so that a warp meets few kinds. */
sb_plan sb_plan_in_rounds(const sb_plan *plan, uint32_t team)
{
    g_autofree uint32_t *rounds = g_new0(uint32_t, plan->count + 1);
    g_autofree uint32_t *moved_to = g_new0(uint32_t, plan->count + 1);
    g_autofree uint32_t *filled = g_new0(uint32_t, plan->count + 1);
    sb_plan padded = {.count = choose_rounds(plan, team, rounds) * team};
    for (uint32_t kind = 0; kind < SB_PLAN_KINDS; kind++)
        for (uint32_t i = 0; i < plan->count; i++)
            if (plan->steps[i].kind == kind)
                moved_to[i] = rounds[i] * team + filled[rounds[i]]++;
    padded.steps = g_new(sb_plan_step, padded.count + 1);
    for (uint32_t i = 0; i < padded.count; i++)
        padded.steps[i] = (sb_plan_step){.kind = SB_PLAN_IDLE};
    for (uint32_t i = 0; i < plan->count; i++)
        padded.steps[moved_to[i]] = sb_plan_renumbered(plan->steps[i], moved_to);
    return padded;
}
