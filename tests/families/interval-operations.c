/* Each interval operation on each backend, against the tightest result. */
#include "base/random.h"
#include "families/interval/sets.h"
#include "model/decimal.h"
#include "support/support.h"

#include <float.h>

/* With 0 ulps, directed rounding is tightest. With -1, every backend is. */
static const struct {
    const char *name, *expression;
    sb_op op;
    double ulps;
} operations[] = {
    {"add", "a + b", SB_OP_ADD, 0},      {"sub", "a - b", SB_OP_SUB, 0},
    {"mul", "a * b", SB_OP_MUL, 0},      {"div", "a / b", SB_OP_DIV, 0},
    {"sqr", "a^2", SB_OP_SQR, 0},        {"sqrt", "sqrt(a)", SB_OP_SQRT, 0},
    {"pown", NULL, SB_OP_POWN, 0},       {"pow", "a^b", SB_OP_POW, 16},
    {"exp", "exp(a)", SB_OP_EXP, 4},     {"expm1", "expm1(a)", SB_OP_EXPM1, 4},
    {"log", "log(a)", SB_OP_LOG, 4},     {"sin", "sin(a)", SB_OP_SIN, 4},
    {"cos", "cos(a)", SB_OP_COS, 4},     {"tan", "tan(a)", SB_OP_TAN, 5},
    {"atan", "atan(a)", SB_OP_ATAN, 5},  {"atan2", "atan2(a, b)", SB_OP_ATAN2, 6},
    {"tanh", "tanh(a)", SB_OP_TANH, 5},  {"abs", "abs(a)", SB_OP_ABS, -1},
    {"min", "min(a, b)", SB_OP_MIN, -1}, {"max", "max(a, b)", SB_OP_MAX, -1},
};

typedef struct vector {
    size_t operation;
    int exponent;
    double bounds[4]; /* Of a and b. */
} vector;

static void tightest(const vector *v, sb_type precision, double *lo, double *hi)
{
    sb_set *sets = sb_sets_new(3, 128);
    for (size_t k = 0; k < 2; k++) {
        sb_set_assign(&sets[k], v->bounds[2 * k], v->bounds[2 * k + 1]);
        sb_set_read(&sets[k], precision, lo, hi);
        sb_set_assign(&sets[k], *lo, *hi);
    }
    const sb_node node = {operations[v->operation].op, .value = v->exponent};
    sb_set_apply(&sets[2], &node, &sets[0], &sets[1], &sets[0]);
    sb_set_read(&sets[2], precision, lo, hi);
    sb_sets_free(sets, 3);
}

static const char *expression_of(const vector *v)
{
    return operations[v->operation].expression ?: text_of("a^%d", v->exponent);
}

static bool is_gpu(const char *backend)
{
    return strcmp(backend, "cuda") == 0 || strcmp(backend, "hip") == 0;
}

static const char *simulate(void)
{
    return text_of("SIMULATE_BUILD=%s %s", build_path(""), source_path("scripts/simulate"));
}

static bool is_simulated(const char *backend)
{
    return g_regex_match_simple(text_of("^%s +usable +simulated", backend),
                                shell("%s list backends", simulate())->out, G_REGEX_MULTILINE, 0);
}

/* x[3] or x[4] is negative to make an operand empty, and x[5] picks the operation. */
static const char *solve(const GArray *vectors, const char *backend, const char *arguments)
{
    g_autoptr(GString) csv =
        g_string_new("x1_lo,x1_hi,x2_lo,x2_hi,x3_lo,x3_hi,x4_lo,x4_hi,x5_lo,x5_hi\n");
    g_autoptr(GPtrArray) used = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < vectors->len; i++) {
        const vector *v = &g_array_index(vectors, vector, i);
        guint which = used->len;
        const char *expression = expression_of(v);
        if (!g_ptr_array_find_with_equal_func(used, expression, g_str_equal, &which))
            g_ptr_array_add(used, (char *)expression);
        for (int k = 0; k < 4; k++)
            g_string_append_printf(csv, "%a,", isnan(v->bounds[k]) ? 0 : v->bounds[k]);
        for (int k = 0; k < 4; k++)
            g_string_append(csv, isnan(v->bounds[k]) ? "-1," : "1,");
        g_string_append_printf(csv, "%u.5,%u.5\n", which, which);
    }
    g_autofree char *list = g_strjoinv(", ", (char **)used->pdata);
    const char *lua =
        text_of("local unit = { 0, 1 } return objective { box = { unit, unit, unit, unit, unit },\n"
                "value = function(x)\n"
                "  local a, b = where(lt(x[3], 0), sqrt(x[3]), x[1]), where(lt(x[4], 0), "
                "sqrt(x[4]), x[2])\n"
                "  local results = { %s }\n"
                "  local value = results[1]\n"
                "  for i = 2, #results do value = where(gt(x[5], i - 1), results[i], value) end\n"
                "  return value end }",
                list);
    const ran *result =
        shell("%s solve %s --inputs %s --method forward-gradient --backend %s %s",
              is_gpu(backend) ? simulate() : "solvebench", scratch_file("operation.lua", lua),
              scratch_file("boxes.csv", csv->str), backend, arguments);
    assert_exit(result, 0);
    return result->out;
}

static bool is_close(double bound, double exact, double ulps, sb_type precision)
{
    const bool f64 = precision == SB_F64;
    if (ulps < 0 || fabs(exact) > (f64 ? DBL_MAX : FLT_MAX) / 2)
        return bound == exact || ulps >= 0;
    return fabs(bound - exact) <= (2 * ulps + 4) * (f64 ? DBL_EPSILON : FLT_EPSILON) * fabs(exact) +
                                      4 * (f64 ? DBL_MIN : FLT_MIN);
}

static void check_vector(const vector *v, const char *line, sb_type precision, bool directed)
{
    /* Rounding the printed bounds inward recovers the doubles. */
    g_auto(GStrv) cells = g_strsplit(line, ",", -1);
    double lo = NAN, hi = NAN, exact_lo = NAN, exact_hi = NAN, unused = NAN;
    assert_true(sb_parse_outward(cells[6], &unused, &lo) &&
                sb_parse_outward(cells[7], &hi, &unused));
    tightest(v, precision, &exact_lo, &exact_hi);
    const sb_op op = operations[v->operation].op;
    double ulps = op == SB_OP_POWN ? abs(v->exponent) : operations[v->operation].ulps;
    if (directed && ulps == 0)
        ulps = -1;
    if (op >= SB_OP_SIN && op <= SB_OP_TAN && precision == SB_F64 &&
        fmax(-v->bounds[0], v->bounds[1]) > 0x1p26)
        ulps = 0x1p20;
    if (isnan(exact_lo)
            ? !isnan(lo) || !isnan(hi)
            : !(lo <= exact_lo && hi >= exact_hi) || !is_close(lo, exact_lo, ulps, precision) ||
                  !is_close(hi, exact_hi, ulps, precision))
        fail_msg("%s in %s, a = [%a, %a], b = [%a, %a]: [%a, %a] for [%a, %a]", expression_of(v),
                 sb_type_name(precision), v->bounds[0], v->bounds[1], v->bounds[2], v->bounds[3],
                 lo, hi, exact_lo, exact_hi);
}

static void check_vectors(const GArray *vectors, const char *backend, sb_type precision,
                          bool directed)
{
    const char *stepped = directed ? "-P form=tape" : "-P form=tape -P rounding=stepped";
    const char *rounding = strcmp(backend, "mpfi") == 0 ? "" : stepped;
    g_auto(GStrv) lines = g_strsplit(
        solve(vectors, backend, text_of("--precision %s %s", sb_type_name(precision), rounding)),
        "\n", -1);
    assert_int_equal(g_strv_length(lines), 6 * vectors->len + 2);
    for (guint i = 0; i < vectors->len; i++)
        check_vector(&g_array_index(vectors, vector, i), lines[1 + 6 * i], precision, directed);
}

/* All operations at once send every box to the careful pass; one alone leaves most to the fast. */
static void check_everywhere(const GArray *vectors)
{
    need_backend("openmp");
    const bool directed =
        shell("solvebench solve rosenbrock -P form=tape -P rounding=directed")->status == 0;
    const bool cuda = is_simulated("cuda"), hip = is_simulated("hip");
    for (sb_type precision = SB_F64; precision <= SB_F32; precision++) {
        check_vectors(vectors, "openmp", precision, directed);
        if (cuda)
            check_vectors(vectors, "cuda", precision, true);
        if (hip)
            check_vectors(vectors, "hip", precision, false);
        if (backend_usable("opencl"))
            check_vectors(vectors, "opencl", precision, false);
        if (backend_usable("mpfi"))
            check_vectors(vectors, "mpfi", precision, true);
    }
    for (size_t operation = 0; operation < SB_COUNT(operations); operation++) {
        g_autoptr(GArray) some = g_array_new(FALSE, FALSE, sizeof(vector));
        for (guint i = 0; i < vectors->len; i++)
            if (g_array_index(vectors, vector, i).operation == operation)
                g_array_append_val(some, g_array_index(vectors, vector, i));
        if (some->len == 0)
            continue;
        check_vectors(some, "openmp", SB_F64, directed);
        check_vectors(some, "openmp", SB_F32, false);
    }
}

static double draw_bound(uint64_t index)
{
    static const double edges[] = {0,
                                   0,
                                   1,
                                   2,
                                   G_PI_2,
                                   G_PI,
                                   0x1p-1074,
                                   0x1p-140,
                                   709.782712,
                                   DBL_MAX,
                                   HUGE_VAL,
                                   0x1.69eab0985179bp+246,
                                   0x1.065c829d6873p+39};
    const uint64_t bits = sb_random_bits(6, 0, index);
    const double size = bits % 3 == 0
                            ? edges[(bits >> 8) % SB_COUNT(edges)]
                            : ldexp(sb_random_unit(6, 1, index), (int)((bits >> 8) % 16) - 4);
    return bits >> 63 ? -size : size;
}

static void random_operands(G_GNUC_UNUSED void **state)
{
    static const int exponents[] = {0, 3, 4, 7, -1, -2, -5};
    g_autoptr(GArray) vectors = g_array_new(FALSE, FALSE, sizeof(vector));
    for (uint64_t i = 0; i < 100 * SB_COUNT(operations); i++) {
        vector v = {.operation = i % SB_COUNT(operations), .exponent = exponents[i % 7]};
        for (uint64_t k = 0; k < 4; k += 2) {
            const double first = draw_bound(4 * i + k);
            const double second = i % 3 == 0    ? first * 1.01
                                  : i % 11 == 0 ? first
                                                : draw_bound(4 * i + k + 1);
            const bool empty = i % 97 == k;
            v.bounds[k] = empty ? NAN : fmin(fmin(first, second), DBL_MAX);
            v.bounds[k + 1] = empty ? NAN : fmax(fmax(first, second), -DBL_MAX);
        }
        g_array_append_val(vectors, v);
    }
    check_everywhere(vectors);
}

/* The numbers next to multiples of pi/2 lose the most to cancellation, and those midway between
 * them to the end of a series. Some lie past the fast pass's largest angle. An arc of whole right
 * angles is on the border of holding one more crest or trough. */
static void angles_next_to_right_angles(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    for (size_t operation = 0; operation < SB_COUNT(operations); operation++) {
        if (operations[operation].op < SB_OP_SIN || operations[operation].op > SB_OP_TAN)
            continue;
        for (sb_type precision = SB_F64; precision <= SB_F32; precision++) {
            g_autoptr(GArray) vectors = g_array_new(FALSE, FALSE, sizeof(vector));
            for (uint64_t i = 0; i < 1500; i++) {
                const int octave = (int)(i % (precision == SB_F64 ? 41 : 19));
                const double eighths = round(ldexp(sb_random_unit(7, 0, i) - 0.5, octave));
                const double angle = (double)(eighths * atanl(1));
                const double x = precision == SB_F64 ? angle : (float)angle;
                const double later = (double)((eighths + (double)(i % 5 * 2 + 2)) * atanl(1));
                const double ends[] = {x + (double)(i % 8), x, later};
                const vector v = {operation, .bounds = {x, ends[i % 3]}};
                g_array_append_val(vectors, v);
            }
            check_vectors(vectors, "openmp", precision, false);
        }
    }
}

/* hipRTC 5's own square root in f32 takes a subnormal number for 0. */
static void roots_of_subnormals_on_hip(G_GNUC_UNUSED void **state)
{
    if (!is_simulated("hip")) {
        print_message("skipped: hip cannot be simulated here\n");
        skip();
    }
    vector v = {.bounds = {1e-40, 2e-40}};
    while (operations[v.operation].op != SB_OP_SQRT)
        v.operation++;
    g_autoptr(GArray) vectors = g_array_new(FALSE, FALSE, sizeof(vector));
    g_array_append_val(vectors, v);
    check_vectors(vectors, "hip", SB_F32, false);
}

/* The vectors test the reference itself, too. */
static void itf1788_vectors(G_GNUC_UNUSED void **state)
{
    g_auto(GStrv) lines = g_strsplit(file_text(extra_data_path("itf1788.csv")), "\n", -1);
    g_autoptr(GArray) vectors = g_array_new(FALSE, FALSE, sizeof(vector));
    for (char **line = lines + 1; *line && **line; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, ",", -1);
        vector v = {0};
        while (strcmp(operations[v.operation].name, cells[0]) != 0)
            assert_true(++v.operation < SB_COUNT(operations));
        for (int k = 0; k < 4; k++)
            v.bounds[k] = strtod(cells[1 + k], NULL);
        v.exponent = operations[v.operation].op == SB_OP_POWN ? (int)v.bounds[2] : 0;
        double lo, hi;
        tightest(&v, SB_F64, &lo, &hi);
        const double given_lo = strtod(cells[5], NULL), given_hi = strtod(cells[6], NULL);
        if (isnan(given_lo) ? !isnan(lo) : lo != given_lo || hi != given_hi)
            fail_msg("the reference gives [%a, %a] for %s", lo, hi, *line);
        g_array_append_val(vectors, v);
    }
    assert_int_equal(vectors->len, 2155);
    check_everywhere(vectors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_operands), cmocka_unit_test(angles_next_to_right_angles),
        cmocka_unit_test(roots_of_subnormals_on_hip), cmocka_unit_test(itf1788_vectors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
