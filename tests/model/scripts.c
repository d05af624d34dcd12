/* The Lua front end, and parameters. */
#include "model/eval.h"
#include "model/script.h"
#include "support/support.h"

static sb_options *options;
static sb_script *script;
static sb_graph *graph;
static sb_error err;

static int reset(G_GNUC_UNUSED void **state)
{
    g_clear_pointer(&graph, sb_graph_free);
    g_clear_pointer(&script, sb_script_free);
    g_clear_pointer(&options, sb_options_free);
    return 0;
}

/* Loads a file with one -P pair, and traces its field f(x, p) of two unknowns if it has one. */
static sb_status load_with(const char *text, const char *key, const char *value)
{
    static const char *const constructors[] = {"system", NULL};
    static const char *const fields[] = {"f", "start", "doses", "box", "sides", NULL};
    reset(NULL);
    options = sb_options_new();
    if (key)
        sb_options_set(options, key, value);
    SB_TRY(sb_script_load(scratch_file("p.lua", text), constructors, options, &script, &err));
    SB_TRY(sb_script_check_fields(script, NULL, fields, &err));
    if (sb_script_type(script, "f") == SB_FIELD_ABSENT)
        return SB_OK;
    return sb_script_trace(script, "f", &(sb_signature){.arguments = {{"x", 2}}, .results = 1},
                           &graph, &err);
}

static void load(const char *text)
{
    if (load_with(text, NULL, NULL) != SB_OK)
        fail_msg("%s", err.message);
}

static const char *with_body(const char *body)
{
    return text_of(
        "return system {\n parameters = { k = choice{ 1, 7 } },\n f = function(x, p)\n%s\nend }",
        body);
}

static void expressions_have_their_values(G_GNUC_UNUSED void **state)
{
    const struct {
        const char *expression;
        double value;
    } cases[] = {
        {"-x[1]^2 + p.k / x[2]", -9 + 3.5},
        {"2^x[1] * math.pi", 8 * G_PI},
        {"math.atan(x[1], x[2]) + log(x[2], 4)", atan2(3, 2) + 0.5},
        {"max(x[1], 1, 5) + min(x[1], x[2]) + abs(-x[1])", 10},
        {"where(gt(x[1], x[2]), 1, 2) + where(le(1, 2), x[1], 0) + where(eq(x[1], 3), 10, 0)", 14},
        {"x[max(1, abs(-2))] + (x[3] or 0) + #x", 4},
        {"x[math.floor(sqrt(5))] * const('0.1')", 0.2},
        {"(pi > 3 and x[1] or x[2]) + 7 // pi + tonumber(('%.1f'):format(pi))", 8.1},
        {"expm1(x[1]) / tanh(x[2]) + 0 * sqrt(x[1] - 1)", expm1(3) / tanh(2)},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        load(with_body(text_of("return { %s }", cases[i].expression)));
        g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
        double value = NAN;
        sb_evaluate(evaluator, (double[]){3, 2, 7}, &value);
        assert_near(value, cases[i].value, 1e-14 * fabs(value));
    }
}

static void constants_stay_exact(G_GNUC_UNUSED void **state)
{
    load(with_body("return { const('0.1') }"));
    assert_true(graph->nodes[0].lo == 0x1.9999999999999p-4 &&
                graph->nodes[0].hi == 0x1.999999999999ap-4);
    load(with_body("return { 0.1 }"));
    assert_true(graph->nodes[0].lo == 0.1 && graph->nodes[0].hi == 0.1);
    load("local c = 2 * pi + sqrt(2) + sqrt(4) return system { f = function() return { c } end }");
    assert_int_equal(sb_graph_operations(graph), 4);
}

static void mistakes_name_their_line_and_cause(G_GNUC_UNUSED void **state)
{
    const char *const cases[][3] = {
        {with_body("return { x[1] + }"), ":4:", "unexpected symbol"},
        {with_body("return { sinn(x[1]) }"), ":4:", "nearest are sin"},
        {with_body("return { p.K }"), ":4:", "no parameter named 'K'"},
        {with_body("return { x[1] + x[0] }"), ":4:", "Indices start at 1"},
        {with_body("return { x[1], x[2] }"), ":3:", "length 1, not 2"},
        {with_body("return x[1]"), ":3:", "must be a list"},
        {with_body("return { lt(x[1], 0) }"), ":3:", "not a comparison"},
        {with_body("if x[1] < 0 then end"), ":4:", "where(lt(a, b), x, y)"},
        {with_body("if x[1] == x[2] then end"), ":4:", "where(lt(a, b), x, y)"},
        {with_body("return { lt(x[1], 0) and 1 or 2 }"), ":4:", "never reaches where"},
        {with_body("return { x[1] == 0 and 1 or sin(x[1]) / x[1] }"), ":3:", "where(eq(a, b)"},
        {with_body("local y = 1\nif p.k == 7 then\ny = 2\nend\nreturn { y }"),
         ":5:", "where(eq(a, b)"},
        {with_body("return { x[1] + math.random() }"), ":3:", "keep state"},
        {with_body("return { math.floor(x[1]) }"), ":4:", "floor needs a plain number"},
        {with_body("return { x[1] % 2 }"), ":4:", "no derivative"},
        {with_body("error({})"), ":4:", "no message"},
        {with_body("io.open('f')"), ":4:", "'io' is not available"},
        {"\nwhile true do pcall(function() while true do end end) end", ":2:", "endless loop"},
        {"local s = ('x'):rep(2^30)", ":1:", "512 MB"},
        {"local function f() return 1 + f() end f()", ":1:", "stack overflow"},
        {"setmetatable({}, { __gc = print })", ":1:", "__gc"},
        {"\x1bLua", ":1:", "binary chunk"},
        {"return {}", ":1:", "defines no problem"},
        {"\nreturn sistem {}", ":2:", "nearest are system"},
        {"system {}\nsystem {}", ":2:", "one problem"},
        {"return system {\n -- strat = 1\n strat = 1 }", ":3:", "choose from start"},
        {"return system {\n parameters = { k = uniform(2, 1) } }", ":2:", "a <= b"},
        {"return system {\n parameters = { k = 'a' } }", ":2:", "number or a distribution"},
        {"return system {\n parameters = { 1 } }", ":2:", "needs a name"},
        {"return system { parameters = { k = 1 },\n nominal = { q = 1 } }", ":2:", "named 'q'"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        if (load_with(cases[i][0], NULL, NULL) != SB_ERR_INPUT)
            fail_msg("accepted: %s", cases[i][0]);
        assert_contains(err.message, cases[i][2]);
        assert_contains(err.message, text_of("/p.lua%s", cases[i][1]));
    }
}

static void fields_are_read_on_plain_numbers(G_GNUC_UNUSED void **state)
{
    load("\xef\xbb\xbf-- as Notepad saves it\r\nreturn system { summary = 'text',\r\n"
         "parameters = { b = uniform(0, 2 * pi), a = 5 }, start = { pi, 2 },\r\n"
         "box = { { 0, 1 }, { 2 } }, sides = { ['x.y'] = 1, [7] = { on = true } },\r\n"
         "doses = function(p) return { { at = p.a * pi, size = p.b } } end }");
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    assert_string_equal(sb_script_summary(script), "text");
    assert_int_equal(sb_script_numbers(script, "start", NULL, values, &err), SB_OK);
    assert_memory_equal(values->data, ((double[]){G_PI, 2}), 2 * sizeof(double));
    const char *const keys[] = {"size", "at", NULL};
    assert_int_equal(sb_script_records(script, "doses", NULL, keys, values, &err), SB_OK);
    assert_memory_equal(values->data, ((double[]){G_PI, 5 * G_PI}), 2 * sizeof(double));
    assert_int_equal(sb_script_records(script, "doses", (double[]){0, 1}, keys, values, &err),
                     SB_OK);
    assert_memory_equal(values->data, ((double[]){1, 0}), 2 * sizeof(double));
    assert_int_equal(sb_script_records(script, "doses", NULL, keys + 1, values, &err),
                     SB_ERR_INPUT);
    assert_contains(err.message, "p.lua:5: doses[1] has no field named 'size'");
    assert_int_equal(sb_script_pairs(script, "box", NULL, values, &err), SB_ERR_INPUT);
    assert_contains(err.message, "p.lua:4: box[2] must be a pair");
    assert_true(sb_script_varies(script, "doses") && !sb_script_varies(script, "start"));

    g_auto(GStrv) sides = sb_script_keys(script, "sides");
    assert_true(g_strv_equal((const char *const *)sides, (const char *[]){"7", "x.y", NULL}));
    assert_int_equal(sb_script_type(script, "sides.x.y"), SB_FIELD_NUMBER);
    assert_int_equal(sb_script_type(script, "sides.7.on"), SB_FIELD_BOOLEAN);
}

static void pairs_has_a_fixed_order(G_GNUC_UNUSED void **state)
{
    load("local s = '' for k in pairs{ z = 1, b = 1, [10] = 1, [9] = 1, m = 1 } do s = s .. k end "
         "return system { summary = s }");
    assert_string_equal(sb_script_summary(script), "910bmz");
}

static void options_reach_the_file(G_GNUC_UNUSED void **state)
{
    const char *text =
        "local n = option('n', 10, 2, 99) return system { parameters = { k = uniform(1, 2) },"
        "summary = n .. option('s', 'a', { 'a', 'b' }), nominal = { k = 9 } }";
    const char *const good[][3] = {{"n", "2^4", "16a"}, {"s", "b", "10b"}, {"k", "4", "10a"}};
    for (size_t i = 0; i < SB_COUNT(good); i++) {
        assert_int_equal(load_with(text, good[i][0], good[i][1]), SB_OK);
        assert_string_equal(sb_script_summary(script), good[i][2]);
        assert_near(sb_script_parameters(script)->nominal[0], i == 2 ? 4 : 9, 0);
    }
    assert_int_equal(sb_parameter_scale(sb_script_parameters(script)->items), SB_SCALE_CONSTANT);
    const char *const bad[][3] = {{"n", "1", "at least 2"},
                                  {"n", "2.5", "whole"},
                                  {"s", "c", "choose from"},
                                  {"k", "x", "finite number"}};
    for (size_t i = 0; i < SB_COUNT(bad); i++) {
        assert_int_equal(load_with(text, bad[i][0], bad[i][1]), SB_ERR_INPUT);
        assert_contains(err.message, bad[i][2]);
    }
}

static void distributions_have_their_medians(G_GNUC_UNUSED void **state)
{
    enum { SIZE = 10001 };
    load("return system { parameters = { a = uniform(1, 3), b = loguniform(0.1, 10), c = "
         "lognormal(5, 1),"
         "d = choice{ 24, 8, 12 }, e = sweep(0, 10000), f = sweep(0, 10000, 'shuffled') } }");
    const sb_parameters *parameters = sb_script_parameters(script);
    const double medians[] = {2, 1, 5, 12, 5000, 5000};
    double below[6] = {0}, p[6];
    size_t unmoved = 0;
    g_autofree bool *seen = g_new0(bool, SIZE);
    for (uint64_t item = 0; item < SIZE; item++) {
        sb_parameters_draw(parameters, 3, item, SIZE, p);
        for (size_t i = 0; i < 6; i++)
            below[i] += p[i] < medians[i] ? 1 : p[i] == medians[i] ? 0.5 : 0;
        assert_near(p[4], (double)item, 1e-9);
        assert_false(seen[lround(p[5])]);
        seen[lround(p[5])] = true;
        unmoved += fabs(p[5] - p[4]) < 100;
    }
    assert_true(unmoved < 400);
    for (size_t i = 0; i < 6; i++) {
        assert_near(parameters->nominal[i], medians[i], 1e-15);
        assert_near(below[i] / SIZE, 0.5, 0.02); /* Four standard deviations. */
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_have_their_values),
        cmocka_unit_test(constants_stay_exact),
        cmocka_unit_test(mistakes_name_their_line_and_cause),
        cmocka_unit_test(fields_are_read_on_plain_numbers),
        cmocka_unit_test(pairs_has_a_fixed_order),
        cmocka_unit_test(options_reach_the_file),
        cmocka_unit_test(distributions_have_their_medians),
    };
    return cmocka_run_group_tests(tests, NULL, reset);
}
