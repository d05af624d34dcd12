/* An order of the steps that keeps few values alive. */
#include "solvers/interval/order.h"

/* The search for the next output tries them all each time, which only a small plan can afford. */
enum { MOST_SEARCHED = 2048 };

/* Code names its constants in its instructions, so they are not counted as alive. */
static bool is_constant(const sb_plan *plan, uint32_t index)
{
    return plan->steps[index].kind == SB_OP_CONST;
}

/* Whether a step can run now, and would end the life of an operand or make no result. */
static bool relieves(const sb_ordering *o, const sb_usage *uses, uint32_t index)
{
    const sb_plan_step *step = &o->plan->steps[index];
    const unsigned arity = sb_plan_arity(step->kind);
    bool frees = step->kind == SB_PLAN_GUARD || step->kind == SB_PLAN_OUTPUT;
    for (unsigned k = 0; k < arity; k++) {
        const uint32_t operand = step->operands[k];
        if (o->moved_to[operand] == SB_WAITING && !is_constant(o->plan, operand))
            return false;
        const uint32_t readings = 1 + (k + 1 < arity && step->operands[k + 1] == operand ? 1U : 0U);
        frees = frees || (!is_constant(o->plan, operand) && uses[operand].left == readings);
    }
    return frees && o->moved_to[index] == SB_WAITING;
}

/* Places a step after its constants, and lists the steps that this may have made worth running. */
static void place_and_offer(sb_ordering *o, sb_usage *uses, const uint32_t *readers, uint32_t index,
                            GArray *offered)
{
    const sb_plan_step *step = &o->plan->steps[index];
    for (unsigned k = 0; k < sb_plan_arity(step->kind); k++) {
        sb_usage *operand = &uses[step->operands[k]];
        if (o->moved_to[step->operands[k]] == SB_WAITING)
            sb_order_place(o, step->operands[k]);
        if (--operand->left <= 2)
            g_array_append_vals(offered, readers + operand->first, operand->count);
    }
    sb_order_place(o, index);
    g_array_append_vals(offered, readers + uses[index].first, uses[index].count);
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
static int64_t explore(const sb_ordering *o, const sb_usage *uses, uint32_t output, const cone *c)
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
            if (c->readings[operand]++ == 0 && o->moved_to[operand] == SB_WAITING) {
                g_array_append_val(c->steps, operand);
                growth++;
            }
            growth -= c->readings[operand] == uses[operand].left;
        }
    }
    return growth;
}

/* Finds the cone of the output that leaves fewest values alive. Returns that output, or SB_WAITING.
 */
static uint32_t lightest_output(const sb_ordering *o, const sb_usage *uses, const cone *c)
{
    uint32_t best = SB_WAITING;
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; i < o->plan->count; i++) {
        if (o->plan->steps[i].kind != SB_PLAN_OUTPUT || o->moved_to[i] != SB_WAITING)
            continue;
        const int64_t growth = explore(o, uses, i, c);
        best = growth < least ? i : best;
        least = MIN(growth, least);
    }
    if (best != SB_WAITING)
        explore(o, uses, best, c);
    return best;
}

/* Places a step, and after it every step that then frees a value. */
static void place_and_relieve(sb_ordering *o, sb_usage *uses, const uint32_t *readers,
                              uint32_t index, GArray *offered)
{
    if (o->moved_to[index] != SB_WAITING || is_constant(o->plan, index))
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
    g_autofree sb_usage *uses = g_new0(sb_usage, plan->count + 1);
    g_autofree uint32_t *readers = sb_plan_list_readers(plan, uses);
    g_autofree uint32_t *readings = g_new0(uint32_t, plan->count + 1);
    g_autoptr(GArray) offered = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) needed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const cone c = {needed, readings};
    sb_ordering o = sb_order_begin(plan);
    for (uint32_t output; lightest_first && (output = lightest_output(&o, uses, &c)) != SB_WAITING;)
        for (uint32_t i = 0; i <= output; i++)
            if (readings[i] > 0 || i == output)
                place_and_relieve(&o, uses, readers, i, offered);
    for (uint32_t i = 0; i < plan->count; i++)
        place_and_relieve(&o, uses, readers, i, offered);
    return sb_order_end(&o);
}

/* The rules are greedy, and can lose. */
void sb_plan_shorten_lives(sb_plan *plan)
{
    for (int lightest_first = 0; lightest_first <= (plan->count <= MOST_SEARCHED);
         lightest_first++) {
        const sb_plan other = relieved(plan, lightest_first);
        if (most_alive(&other) < most_alive(plan))
            sb_plan_replace(plan, other);
        else
            g_free(other.steps);
    }
}
