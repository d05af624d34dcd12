/* The nonlinear regressions of NIST's Statistical Reference Datasets, from both of their starts. */
#include "support/support.h"

#define PEAKS "b1 * exp(-b2 * x) + b3 * exp(-(x - b4)^2 / b5^2) + b6 * exp(-(x - b7)^2 / b8^2) - y"
#define DECAYS "b1 * exp(-b2 * x) + b3 * exp(-b4 * x) + b5 * exp(-b6 * x) - y"

/* A row of data is y, x and perhaps z. */
static const char *const datasets[][2] = {
    {"Bennett5", "b1 * (b2 + x)^(-1 / b3) - y"},
    {"Chwirut1", "exp(-b1 * x) / (b2 + b3 * x) - y"},
    {"ENSO",
     "b1 + b2 * cos(pi * x / 6) + b3 * sin(pi * x / 6) + b5 * cos(2 * pi * x / b4) + "
     "b6 * sin(2 * pi * x / b4) + b8 * cos(2 * pi * x / b7) + b9 * sin(2 * pi * x / b7) - y"},
    {"Eckerle4", "b1 / b2 * exp(-0.5 * ((x - b3) / b2)^2) - y"},
    {"Gauss1", PEAKS},
    {"Gauss2", PEAKS},
    {"Gauss3", PEAKS},
    {"Hahn1", "(b1 + b2 * x + b3 * x^2 + b4 * x^3) / (1 + b5 * x + b6 * x^2 + b7 * x^3) - y"},
    {"Lanczos1", DECAYS},
    {"Lanczos2", DECAYS},
    {"Lanczos3", DECAYS},
    {"MGH17", "b1 + b2 * exp(-x * b4) + b3 * exp(-x * b5) - y"},
    {"Misra1b", "b1 * (1 - (1 + b2 * x / 2)^-2) - y"},
    {"Misra1c", "b1 * (1 - (1 + 2 * b2 * x)^-0.5) - y"},
    {"Misra1d", "b1 * b2 * x / (1 + b2 * x) - y"},
    {"Nelson", "b1 - b2 * x * exp(-b3 * z) - log(y)"},
    {"Rat42", "b1 / (1 + exp(b2 - b3 * x)) - y"},
    {"Roszman1", "b1 - b2 * x - atan(b3 / (x - b4)) / pi - y"},
};

/* The file's own text is the problem's data. An option picks the start. */
static const char problem[] =
    "local starts, rows = { {}, {} }, {}\n"
    "for a, b in text:gmatch('b%d = +(%S+) +(%S+)') do\n"
    "  table.insert(starts[1], tonumber(a)); table.insert(starts[2], tonumber(b))\n"
    "end\n"
    "for line in text:match('Data: +y[^\\n]*(.*)'):gmatch('%S[^\\n]*') do\n"
    "  rows[#rows + 1] = {}\n"
    "  for word in line:gmatch('%S+') do table.insert(rows[#rows], tonumber(word)) end\n"
    "end\n"
    "return nonlinear { goal = 'least-squares', start = starts[option('start', 1)],\n"
    "  residual = function(b) local r = {}\n"
    "    for i, row in ipairs(rows) do r[i] = misfit(row[1], row[2], row[3], table.unpack(b)) end\n"
    "    return r end }\n";

static const char *problem_file(size_t i)
{
    const char *text = file_text(extra_data_path(text_of("nist/%s.dat", datasets[i][0])));
    return scratch_file(
        text_of("%s.lua", datasets[i][0]),
        text_of("local text = [==[%s]==]\n"
                "local function misfit(y, x, z, b1, b2, b3, b4, b5, b6, b7, b8, b9)\n"
                "  return %s end\n%s",
                text, datasets[i][1], problem));
}

static void check_certified(const char *name, const char *text, const char *out)
{
    g_autoptr(GRegex) line = g_regex_new("b(\\d) = +\\S+ +\\S+ +(\\S+) +(\\S+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    assert_true(g_regex_match(line, text, 0, &match));
    do {
        g_auto(GStrv) words = g_match_info_fetch_all(match);
        const double x = csv_number(out, 0, text_of("x%s", words[1]));
        const double error = csv_number(out, 0, text_of("se%s", words[1]));
        assert_near(x / g_ascii_strtod(words[2], NULL), 1, 5e-6);
        /* Its residuals are 1e-13 of its data, which doubles hold to 1e-16. */
        assert_near(error / g_ascii_strtod(words[3], NULL), 1,
                    strcmp(name, "Lanczos1") == 0 ? 1e-2 : 5e-6);
    } while (g_match_info_next(match, NULL));
}

static void five_digits_are_certified(void **state)
{
    (void)state;
    need_backend("openmp");
    for (size_t i = 0; i < SB_COUNT(datasets); i++) {
        const char *path = problem_file(i);
        for (int start = 1; start <= 2; start++) {
            const ran *r = shell("solvebench solve %s -P start=%d", path, start);
            assert_exit(r, 0);
            check_certified(datasets[i][0], file_text(path), r->out);
        }
    }
}

/* Its valley is too narrow for f32, and a point on the valley's side looks like a minimum. */
static void single_precision_is_not_flattered(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *out = shell("solvebench solve %s --precision f32", problem_file(0))->out;
    if (strcmp(csv_cell(out, 0, "status"), "ok") == 0)
        assert_near(csv_number(out, 0, "x1") / -2523.5, 1, 0.1);
    else
        assert_string_not_equal(csv_cell(out, 0, "status"), "wrong");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(five_digits_are_certified),
                                       cmocka_unit_test(single_precision_is_not_flattered)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
