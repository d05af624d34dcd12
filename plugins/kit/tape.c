#include "kit/codegen.h"

/* A constant or an input that has lain idle for this many steps is loaded again, not held. */
enum { LONGEST_IDLE = 400 };
/* Shorter sums are taken to be parts of the terms of longer ones. */
enum { LONG_SUM = 12 };

/* `used` holds, for each node, the number of steps up to its last use: 0 before it is computed. */
static bool at_hand(const sb_graph *graph, const sb_tape *tape, const uint32_t *used, uint32_t node)
{
    return used[node] > 0 &&
           (graph->nodes[node].op > SB_OP_CONST || tape->step_count - used[node] < LONGEST_IDLE);
}

/* Appends the node's step after those of its operands, depth first. Steps name nodes so far. */
static void schedule(const sb_graph *graph, uint32_t root, uint32_t *used, uint32_t *stack,
                     sb_tape *tape)
{
    size_t depth = 0;
    if (!at_hand(graph, tape, used, root))
        stack[depth++] = root;
    while (depth > 0) {
        const uint32_t top = stack[depth - 1];
        const sb_node *node = &graph->nodes[top];
        const unsigned arity = sb_op_arity(node->op);
        /* Leaves wait until the other operands are done, or a long sum would hold them all. */
        uint32_t next = SB_ZERO_NODE;
        for (unsigned k = arity; k-- > 0;) {
            const uint32_t operand = sb_node_operand(node, k);
            if (!at_hand(graph, tape, used, operand) &&
                (next == SB_ZERO_NODE || graph->nodes[operand].op > SB_OP_CONST))
                next = operand;
        }
        if (next != SB_ZERO_NODE) {
            stack[depth++] = next;
            continue;
        }
        tape->steps[tape->step_count++] = (sb_step){
            .op = node->op,
            .to = top,
            .a = node->op == SB_OP_CONST ? 0 : node->a,
            .b = arity > 1 ? node->b : 0,
            .c = arity > 2 ? node->c : 0,
            .node = node,
        };
        used[top] = tape->step_count;
        for (unsigned k = 0; k < arity; k++)
            used[sb_node_operand(node, k)] = tape->step_count;
        depth--;
    }
}

static unsigned operand_count(const sb_step *step)
{
    return step->op == SB_STEP_OUTPUT ? step->a != SB_ZERO_NODE : sb_op_arity((sb_op)step->op);
}

/* Backwards, a node takes a slot at its last use, and gives it back where it is computed. */
static void assign_slots(sb_tape *tape, uint32_t node_count)
{
    g_autofree uint32_t *slot_after = g_new0(uint32_t, (size_t)node_count + 1); /* 0 is none. */
    g_autofree uint32_t *spare = g_new(uint32_t, (size_t)node_count + 1);
    size_t spare_count = 0;
    for (uint32_t i = tape->step_count; i-- > 0;) {
        sb_step *step = &tape->steps[i];
        if (step->op != SB_STEP_OUTPUT) {
            const uint32_t node = step->to;
            step->to = slot_after[node] - 1;
            slot_after[node] = 0;
            spare[spare_count++] = step->to;
        }
        uint32_t *const operands[] = {&step->a, &step->b, &step->c};
        for (unsigned k = 0; k < SB_COUNT(operands) && k < operand_count(step); k++) {
            uint32_t *slot = &slot_after[*operands[k]];
            if (*slot == 0)
                *slot = 1 + (spare_count > 0 ? spare[--spare_count] : tape->slot_count++);
            *operands[k] = *slot - 1;
        }
    }
    tape->slot_count = MAX(tape->slot_count, 1);
}

/* A node that is computed before the outputs ask for it, and how many terms its sum has to go. */
typedef struct partial_sum {
    uint32_t node, terms_left;
} partial_sum;

static sb_tape *make_tape(const sb_graph *graph, const partial_sum *first, size_t first_count)
{
    sb_tape *tape = g_new0(sb_tape, 1);
    tape->steps =
        g_new(sb_step, 4 * (size_t)graph->node_count + 2 * (size_t)graph->output_count + 1);
    g_autofree uint32_t *used = g_new0(uint32_t, (size_t)graph->node_count + 1);
    g_autofree uint32_t *stack = g_new(uint32_t, (size_t)graph->node_count + 1);
    for (size_t i = 0; i < first_count; i++)
        schedule(graph, first[i].node, used, stack, tape);
    for (uint32_t i = 0; i < graph->output_count; i++) {
        const uint32_t root = graph->outputs[i];
        if (root != SB_ZERO_NODE)
            schedule(graph, root, used, stack, tape);
        tape->steps[tape->step_count++] = (sb_step){.op = SB_STEP_OUTPUT, .to = i, .a = root};
    }
    assign_slots(tape, graph->node_count);
    return tape;
}

sb_tape *sb_tape_new(const sb_graph *graph)
{
    return make_tape(graph, NULL, 0);
}

static bool is_sum(const sb_node *node)
{
    return node->op == SB_OP_ADD || node->op == SB_OP_SUB;
}

static int by_terms_left(const void *a, const void *b)
{
    const partial_sum *x = a, *y = b;
    if (x->terms_left != y->terms_left)
        return x->terms_left > y->terms_left ? -1 : 1;
    return x->node < y->node ? -1 : 1;
}

/* Takes the long sums forward together, a term of each at a time. A sum's operand continues it if
 * that is a sum of more terms than the other operand is. */
static sb_tape *tape_by_terms(const sb_graph *graph)
{
    g_autofree bool *needed = sb_graph_needed(graph);
    g_autofree uint32_t *terms = g_new0(uint32_t, (size_t)graph->node_count + 1);
    g_autofree uint32_t *left = g_new0(uint32_t, (size_t)graph->node_count + 1);
    for (uint32_t id = 0; id < graph->node_count; id++) {
        const sb_node *node = &graph->nodes[id];
        terms[id] = is_sum(node) ? 1 + MAX(terms[node->a], terms[node->b]) : 0;
    }
    g_autofree partial_sum *sums = g_new(partial_sum, (size_t)graph->node_count + 1);
    size_t count = 0;
    for (uint32_t id = graph->node_count; id-- > 0;) {
        const sb_node *node = &graph->nodes[id];
        if (!needed[id] || !is_sum(node) || terms[id] + left[id] < LONG_SUM)
            continue;
        const uint32_t before = terms[node->a] >= terms[node->b] ? node->a : node->b;
        left[before] = MAX(left[before], left[id] + 1);
        sums[count++] = (partial_sum){id, left[id]};
    }
    qsort(sums, count, sizeof *sums, by_terms_left);
    return make_tape(graph, sums, count);
}

sb_tape *sb_tape_new_lean(const sb_graph *graph)
{
    g_autoptr(sb_tape) by_outputs = sb_tape_new(graph);
    g_autoptr(sb_tape) by_terms = tape_by_terms(graph);
    return by_terms->slot_count < by_outputs->slot_count ? g_steal_pointer(&by_terms)
                                                         : g_steal_pointer(&by_outputs);
}

void sb_tape_free(sb_tape *tape)
{
    if (tape)
        g_free(tape->steps);
    g_free(tape);
}

/* A constant's bits, low word first. */
static void encode_constant(double value, sb_type precision, uint32_t words[2])
{
    const float narrow = (float)value;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    words[0] = (uint32_t)bits;
    words[1] = (uint32_t)(bits >> 32);
    if (precision == SB_F32)
        memcpy(&words[0], &narrow, sizeof narrow);
}

void sb_tape_encode(const sb_tape *tape, sb_type precision, GArray *words)
{
    for (const sb_step *step = tape->steps; step < tape->steps + tape->step_count; step++) {
        uint32_t code[4] = {step->op | step->to << 8, step->a, step->b, step->c};
        if (step->op == SB_OP_CONST)
            encode_constant(step->node->value, precision, &code[1]);
        else if (step->op == SB_OP_POWN)
            code[2] = (uint32_t)(int32_t)step->node->value;
        g_array_append_vals(words, code, SB_COUNT(code));
    }
}
