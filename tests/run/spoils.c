/* Wrong answers for the spoiled backend. Each is a function and a row of the table at the end. */
#include "run/spoiled.h"

#include <math.h>

static void fill(const sb_case *spec, const char *name, double value)
{
    const sb_array *array = sb_case_output(spec, name);
    for (size_t i = 0; i < array->rows * array->cols; i++)
        sb_array_set(array, i, value);
}

/* For nonlinear and pinv, where status 1 claims nothing of x. */
static void gives_up(const sb_case *spec)
{
    fill(spec, "x", 0);
    fill(spec, "status", 1);
}

static void zeros_and_one_failure(const sb_case *spec)
{
    fill(spec, "states", 0);
    sb_array_set(sb_case_output(spec, "status"), 0, 1);
}

static bool is_one_in_1024(size_t item)
{
    return item % 1024 == 517;
}

static void neighbours_states(const sb_case *spec)
{
    const sb_array *states = sb_case_output(spec, "states");
    const int32_t *first_row = sb_case_input(spec, "first_row")->data;
    for (size_t task = 1; task < spec->size; task++) {
        const size_t begin = (size_t)first_row[task] * states->cols;
        const size_t count = (size_t)first_row[task + 1] * states->cols - begin;
        for (size_t i = begin; is_one_in_1024(task) && i < begin + count; i++)
            sb_array_set(states, i, sb_array_get(states, i - count));
    }
}

static void shifted_roots(const sb_case *spec)
{
    const sb_array *x = sb_case_output(spec, "x");
    for (size_t item = 0; item < spec->size; item++)
        if (is_one_in_1024(item))
            sb_array_set(x, item, sb_array_get(x, item) * (1 + 1e-4));
}

/* In the families that keep each item in a column. */
static void neighbours_columns(const sb_case *spec)
{
    for (uint32_t output = 0; output < spec->output_count; output++) {
        const sb_array *array = spec->outputs[output];
        for (size_t i = 0; i < array->rows * array->cols; i++)
            if (is_one_in_1024(i % array->cols))
                sb_array_set(array, i, sb_array_get(array, i - 1));
    }
}

static void one_entry_off(const sb_case *spec)
{
    const sb_array *stiffness = sb_case_output(spec, "stiffness");
    const size_t last = stiffness->cols - 1;
    sb_array_set(stiffness, last, sb_array_get(stiffness, last) * (1 + 1e-9));
}

static void skips_solve(const sb_case *spec)
{
    fill(spec, "solution", 0);
    fill(spec, "status", 0);
}

/* Rewrites every bound of one box in 16. */
static void rebound(const sb_case *spec, bool halve)
{
    const sb_array *lo = sb_case_output(spec, "lo");
    const sb_array *hi = sb_case_output(spec, "hi");
    for (size_t i = 0; i < lo->rows * lo->cols; i++) {
        if (i % lo->cols % 16 != 11)
            continue;
        const double quarter = (sb_array_get(hi, i) - sb_array_get(lo, i)) / 4;
        sb_array_set(lo, i, halve ? sb_array_get(lo, i) + quarter : -1e30);
        sb_array_set(hi, i, halve ? sb_array_get(hi, i) - quarter : 1e30);
    }
}

static void halves_boxes(const sb_case *spec)
{
    rebound(spec, true);
}

static void huge_boxes(const sb_case *spec)
{
    rebound(spec, false);
}

static const struct {
    const char *name;
    void (*edit)(const sb_case *spec);
    unsigned from_run;
    bool second_stage;
} spoils[] = {
    {"gives-up-later", gives_up, 4, false},
    {"zeros-and-one-failure", zeros_and_one_failure, 1, false},
    {"neighbours-states", neighbours_states, 1, false},
    {"shifted-roots", shifted_roots, 1, false},
    {"neighbours-columns", neighbours_columns, 1, false},
    {"one-entry-off", one_entry_off, 1, false},
    {"skips-solve", skips_solve, 1, true},
    {"halves-boxes", halves_boxes, 1, false},
    {"huge-boxes", huge_boxes, 1, false},
};

void spoil_answer(const sb_case *spec, unsigned runs, bool second_stage)
{
    for (size_t i = 0; i < SB_COUNT(spoils); i++)
        if (spoiled_by(spoils[i].name) && runs >= spoils[i].from_run &&
            second_stage == spoils[i].second_stage)
            spoils[i].edit(spec);
}
