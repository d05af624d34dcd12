/* Random graphs as straight-line code, as tapes, and as the peers' functions. */
#include "fixture.h"

#include "kit/codegen.h"
#include "kit/peer.h"

#include <float.h>

enum { INPUTS = 4, NODES = 90, OUTPUTS = 40, GRAPHS = 3, COUNT = 37 };

typedef struct random_graph {
    sb_graph graph;
    sb_node nodes[NODES];
    uint32_t outputs[OUTPUTS];
} random_graph;

static random_graph graphs[GRAPHS];

static bool is_comparison(sb_op op)
{
    return op >= SB_OP_LT && op <= SB_OP_EQ;
}

/* Half are inputs, which keeps most values finite. */
static uint32_t pick(GRand *random, const sb_node *nodes, uint32_t below, bool comparison)
{
    for (;;) {
        const uint32_t end = g_rand_boolean(random) ? INPUTS : below;
        const uint32_t i = (uint32_t)g_rand_int_range(random, 0, (int32_t)end);
        if (is_comparison(nodes[i].op) == comparison)
            return i;
    }
}

/* Every operation occurs, in order, and then random ones. */
static void make_graph(GRand *random, random_graph *g)
{
    for (uint32_t i = 0; i < NODES; i++) {
        sb_node *node = &g->nodes[i];
        *node = (sb_node){.op = SB_OP_INPUT, .a = i};
        if (i < INPUTS)
            continue;
        const uint32_t in_order = i - INPUTS + 1;
        node->op =
            in_order < SB_OP_COUNT ? in_order : (uint32_t)g_rand_int_range(random, 1, SB_OP_COUNT);
        node->a = pick(random, g->nodes, i, node->op >= SB_OP_KINK);
        node->b = pick(random, g->nodes, i, false);
        node->c = pick(random, g->nodes, i, false);
        node->value = node->op == SB_OP_POWN ? g_rand_int_range(random, -7, 8)
                                             : g_rand_double_range(random, -2, 2);
    }
    g->outputs[0] = SB_ZERO_NODE;
    for (uint32_t i = 1; i < OUTPUTS; i++)
        g->outputs[i] = i < SB_OP_COUNT && !is_comparison(i) ? INPUTS + i - 1
                                                             : pick(random, g->nodes, NODES, false);
    g->graph = (sb_graph){sizeof g->graph, INPUTS, NODES, OUTPUTS, "random", g->nodes, g->outputs};
}

/* Whether the kit's OpenCL text takes the place of the backend's own straight-line code. */
static bool from_kit;

static void add_kits_text(sb_job *job, const char *name, const sb_graph *graph)
{
    void *kit = NULL;
    sb_error err;
    assert_ok(sb_kit_job_new(NULL, job->spec, sizeof(sb_kit_job), &kit, &err), err);
    g_string_append(job->source, sb_kit_source(kit, graph, name, SB_KIT_OPENCL));
    sb_kit_release(kit);
}

static void write_source(sb_job *job)
{
    job->strict = true;
    sb_job_define(job, "INPUTS", INPUTS);
    sb_job_define(job, "OUTPUTS", OUTPUTS);
    g_autoptr(GString) calls = g_string_new(NULL);
    for (int i = 0; i < 2 * GRAPHS; i++) {
        const char *name = text_of("graph%d", i);
        const bool plain = from_kit && i % 2 == 0;
        if (plain)
            add_kits_text(job, name, &graphs[i / 2].graph);
        else
            sb_job_graph_as(job, name, &graphs[i / 2].graph, i % 2);
        g_string_append_printf(calls, "%s(%sx, y + %d * OUTPUTS);\n", name, plain ? "" : "tape, ",
                               i);
    }
    g_string_append_printf(
        job->source,
        "KERNEL(both, (i32 n, TAPE tape, GLOBAL const scalar *in, GLOBAL scalar *out)) {\n"
        "const mask valid = first_lanes(n - first_item());\n"
        "real x[INPUTS], y[%d * OUTPUTS];\n"
        "for (int i = 0; i < INPUTS; i++) x[i] = load(in + i * n + first_item(), valid);\n%s"
        "for (int i = 0; i < %d * OUTPUTS; i++) store(out + i * n + first_item(), y[i], "
        "valid);\n}\n",
        2 * GRAPHS, calls->str, 2 * GRAPHS);
}

static void prepare(sb_job *job)
{
    sb_job_input(job, "in");
    sb_job_output(job, "out");
}

static void run(sb_job *job)
{
    SB_LAUNCH(job, "both", sb_job_work_items(job, COUNT), 0, sb_arg_i32(COUNT),
              sb_arg_buffer(job->tape), sb_arg_buffer(sb_job_input(job, "in")),
              sb_arg_buffer(sb_job_output(job, "out")));
}

static const sb_case *evaluate(sb_type precision)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int i = 0; i < GRAPHS; i++)
        make_graph(random, &graphs[i]);
    sb_case *spec = case_new(precision, COUNT);
    const sb_array *in = case_input(spec, "in", precision, INPUTS);
    case_output(spec, "out", precision, 2 * GRAPHS * OUTPUTS);
    for (uint64_t i = 0; i < INPUTS * COUNT; i++)
        set_element(in, 0, i, i % 11 ? g_rand_double_range(random, -1, 3) : 0);
    run_case(spec);
    return spec;
}

static void check_tapes(const sb_array *out)
{
    unsigned finite = 0;
    for (uint64_t row = 0; row < GRAPHS * OUTPUTS; row++) {
        const uint64_t compiled_row = row + row / OUTPUTS * OUTPUTS;
        for (uint64_t item = 0; item < COUNT; item++) {
            const double compiled = element(out, compiled_row, item);
            const double taped = element(out, compiled_row + OUTPUTS, item);
            /* The compiler may evaluate a function of a constant itself, and better. */
            const double slack = 64 * (out->type == SB_F64 ? DBL_EPSILON : FLT_EPSILON);
            if (isnan(compiled) ? !isnan(taped) : compiled != taped)
                assert_near(taped, compiled, slack * fabs(compiled));
            finite += isfinite(compiled) != 0;
        }
    }
    assert_true(finite > GRAPHS * OUTPUTS * COUNT * 3 / 4);
    assert_near(metric_of("tape"), 1, 0);
}

/* The node's value, from those of the nodes before it. */
static double expected(const sb_node *node, const double *v)
{
    const double a = v[node->a];
    const double b = v[node->b];
    const double results[SB_OP_COUNT] = {a,
                                         node->value,
                                         a + b,
                                         a - b,
                                         a * b,
                                         a / b,
                                         pow(a, b),
                                         atan2(a, b),
                                         fmin(a, b),
                                         fmax(a, b),
                                         (a < b),
                                         (a <= b),
                                         (a == b),
                                         a == 0 ? 0 : a * b,
                                         -a,
                                         a * a,
                                         pow(a, node->value),
                                         sqrt(a),
                                         exp(a),
                                         expm1(a),
                                         log(a),
                                         sin(a),
                                         cos(a),
                                         tan(a),
                                         atan(a),
                                         tanh(a),
                                         fabs(a),
                                         0,
                                         a != 0 ? b : v[node->c]};
    return results[node->op];
}

static void check_close(double got, double want)
{
    if (isfinite(want))
        assert_near(got, want, 1e-9 * fmax(1, fabs(want)));
    else
        assert_true(isnan(want) ? isnan(got) : got == want);
}

static void check_meaning(const sb_case *spec, int number)
{
    const random_graph *g = &graphs[number];
    sb_kit_function *function = NULL;
    void *job = NULL;
    sb_error err;
    assert_ok(sb_kit_job_new(NULL, spec, sizeof(sb_kit_job), &job, &err), err);
    assert_ok(sb_kit_compile(job, &(const sb_graph *){&g->graph}, 1, &function, &err), err);
    const sb_tape *tape = sb_kit_tape(job, &g->graph);
    double *slots = sb_kit_alloc(job, tape->slot_count, sizeof *slots);
    for (uint64_t item = 0; item < COUNT; item++) {
        double values[NODES] = {0};
        double peer[OUTPUTS], interpreted[OUTPUTS];
        for (uint32_t i = 0; i < NODES; i++)
            values[i] =
                i < INPUTS ? element(spec->inputs[0], i, item) : expected(&g->nodes[i], values);
        function(values, peer);
        sb_kit_interpret(tape, values, interpreted, slots);
        for (int i = 0; i < OUTPUTS; i++) {
            const double want = i == 0 ? 0 : values[g->outputs[i]];
            check_close(peer[i], want);
            check_close(interpreted[i], want);
            check_close(element(spec->outputs[0], 2 * number * OUTPUTS + i, item), want);
        }
    }
    sb_kit_release(job);
}

static void code_tape_and_peer_agree_with_the_graph(G_GNUC_UNUSED void **state)
{
    need_device();
    const sb_case *spec = evaluate(SB_F64);
    check_tapes(spec->outputs[0]);
    for (int i = 0; i < GRAPHS; i++)
        check_meaning(spec, i);
    check_tapes(evaluate(SB_F32)->outputs[0]);
}

static void the_kits_opencl_text_agrees_with_the_tape(G_GNUC_UNUSED void **state)
{
    need_device();
    if (strcmp(backend->name, "opencl") != 0)
        skip();
    from_kit = true;
    const sb_case *doubles = evaluate(SB_F64), *floats = evaluate(SB_F32);
    from_kit = false;
    check_tapes(doubles->outputs[0]);
    check_tapes(floats->outputs[0]);
}

static void a_long_sum_needs_few_slots(G_GNUC_UNUSED void **state)
{
    enum { TERMS = 200000 };
    g_autofree sb_node *nodes = g_new0(sb_node, 2 * TERMS + 1);
    for (uint32_t i = 1; i <= TERMS; i++) {
        nodes[i] = (sb_node){.op = SB_OP_CONST, .value = i};
        nodes[TERMS + i] = (sb_node){.op = SB_OP_ADD, .a = i, .b = i == 1 ? 0 : TERMS + i - 1};
    }
    const sb_graph sum = {sizeof sum, 1, 2 * TERMS + 1, 1, "sum", nodes, &(uint32_t){2 * TERMS}};
    g_autoptr(sb_tape) tape = sb_tape_new(&sum);
    assert_int_equal(tape->step_count, 2 * TERMS + 2);
    assert_int_equal(tape->slot_count, 2);
}

/* As in a Jacobian, whose entries need the residual's coefficients again much later. */
static void idle_constants_hold_no_slots(G_GNUC_UNUSED void **state)
{
    enum { TERMS = 5000 };
    static sb_node nodes[3 * TERMS + 1];
    static uint32_t outputs[2 * TERMS];
    for (uint32_t i = 1; i <= TERMS; i++) {
        nodes[i] = (sb_node){.op = SB_OP_CONST, .value = i};
        nodes[TERMS + i] = (sb_node){.op = SB_OP_ADD, .a = i};
        nodes[2 * TERMS + i] = (sb_node){.op = SB_OP_MUL, .a = i};
        outputs[i - 1] = TERMS + i;
        outputs[TERMS + i - 1] = 2 * TERMS + i;
    }
    const sb_graph graph = {sizeof graph, 1, 3 * TERMS + 1, 2 * TERMS, "terms", nodes, outputs};
    g_autoptr(sb_tape) tape = sb_tape_new(&graph);
    assert_int_equal(tape->slot_count, 2);

    double slots[2] = {0};
    for (const sb_step *step = tape->steps; step < tape->steps + tape->step_count; step++) {
        const sb_node on_slots = {step->op, step->a, step->b,
                                  .value = step->node ? step->node->value : 0};
        if (step->op != SB_STEP_OUTPUT)
            slots[step->to] = step->op == SB_OP_INPUT ? 3 : expected(&on_slots, slots);
        else
            assert_near(slots[step->a],
                        step->to < TERMS ? step->to + 4 : 3 * (step->to - TERMS + 1), 0);
    }
}

/* The sums of (x + i) and of its square, which have every term in common. */
static void sums_that_share_their_terms_go_forward_together(G_GNUC_UNUSED void **state)
{
    enum { TERMS = 100, STEP = 5 };
    sb_node nodes[STEP * TERMS + 1] = {{.op = SB_OP_INPUT}};
    uint32_t outputs[2] = {0, 0};
    for (uint32_t i = 0, at = 1; i < TERMS; i++, at += STEP) {
        nodes[at] = (sb_node){.op = SB_OP_CONST, .value = i};
        nodes[at + 1] = (sb_node){.op = SB_OP_ADD, .a = 0, .b = at};
        nodes[at + 2] = (sb_node){.op = SB_OP_MUL, .a = at + 1, .b = at + 1};
        nodes[at + 3] = (sb_node){.op = SB_OP_ADD, .a = outputs[0], .b = at + 1};
        nodes[at + 4] = (sb_node){.op = SB_OP_ADD, .a = at + 2, .b = outputs[1]};
        outputs[0] = at + 3;
        outputs[1] = at + 4;
    }
    const sb_graph graph = {sizeof graph, 1, SB_COUNT(nodes), 2, "sums", nodes, outputs};
    g_autoptr(sb_tape) usual = sb_tape_new(&graph);
    g_autoptr(sb_tape) lean = sb_tape_new_lean(&graph);
    assert_true(usual->slot_count >= TERMS);
    assert_in_range(lean->slot_count, 1, 6);

    double slots[6], sums[2];
    sb_kit_interpret(lean, &(double){1}, sums, slots);
    assert_near(sums[0], 1 + 5050, 0);
    assert_near(sums[1], 1 + 338350, 0);
}

static void literals_are_exact(G_GNUC_UNUSED void **state)
{
    static const double values[] = {0, -0.0, 0.1, -1e300, 5e-324, DBL_MAX, 3, 1e-42, -INFINITY};
    for (size_t i = 0; i < 2 * SB_COUNT(values); i++) {
        const double want = i % 2 ? (float)values[i / 2] : values[i / 2];
        g_autoptr(GString) text = g_string_new(NULL);
        sb_codegen_literal(text, values[i / 2], i % 2 ? SB_F32 : SB_F64);
        const double read = g_ascii_strtod(text->str, NULL);
        assert_memory_equal(&read, &want, sizeof read);
    }
}

int main(void)
{
    test_driver.source = write_source;
    test_driver.prepare = prepare;
    test_driver.run = run;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_tape_and_peer_agree_with_the_graph),
        cmocka_unit_test(the_kits_opencl_text_agrees_with_the_tape),
        cmocka_unit_test(a_long_sum_needs_few_slots),
        cmocka_unit_test(idle_constants_hold_no_slots),
        cmocka_unit_test(sums_that_share_their_terms_go_forward_together),
        cmocka_unit_test(literals_are_exact),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
