/* tests/data/ode-reference.csv: every observation of each model, for two sets of parameters. */
#ifndef SB_TESTS_ODE_REFERENCE_H
#define SB_TESTS_ODE_REFERENCE_H

#include "support/support.h"

typedef struct ode_model {
    const char *name;
    size_t states;
    bool stiff;
    double rtol, atol, limit, nominal_attempts;
} ode_model;

static const ode_model ode_models[] = {
    {"lorenz", 3, false, 1e-8, 1e-8, 100, 119},   {"pk2", 3, false, 1e-6, 1e-9, 50, 888},
    {"tmdd", 3, false, 1e-6, 1e-9, 20, 861},      {"seir", 4, false, 1e-6, 1e-12, 20, 201},
    {"vdp", 2, false, 1e-6, 1e-9, 1000, 353},     {"kepler", 4, false, 1e-8, 1e-8, 1e5, 236},
    {"robertson", 3, true, 1e-6, 1e-14, 30, 659}, {"hires", 8, true, 1e-6, 1e-10, 100, 1161},
};

typedef struct ode_truth {
    const char *inputs; /* A file for --inputs with both sets, the nominal one first. */
    size_t rows;        /* Of one set. */
    double t[64], y[256];
} ode_truth;

/* "a=1;b=2" as a line of its names, or of its values. */
static inline const char *ode_line(const char *pairs, const char *unwanted)
{
    g_autoptr(GRegex) regex = g_regex_new(unwanted, 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(regex, pairs, -1, 0, "", 0, NULL);
    return text_of("%s\n", g_strdelimit(line, ";", ','));
}

static inline ode_truth ode_truth_of(const ode_model *model)
{
    g_auto(GStrv) lines =
        g_strsplit(file_text(source_path("tests/data/ode-reference.csv")), "\n", -1);
    ode_truth truth = {0};
    const char *sets[2] = {"", ""};
    size_t count = 0;
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, ",", -1);
        if (g_strcmp0(cells[0], model->name) != 0)
            continue;
        sets[count > 0] = text_of("%s", cells[1]);
        truth.t[count / model->states] = g_ascii_strtod(cells[2], NULL);
        truth.y[count++] = g_ascii_strtod(cells[4], NULL);
    }
    assert_true(count > 0);
    truth.rows = count / model->states / 2;
    truth.inputs =
        scratch_file("sets.csv", text_of("%s%s%s", ode_line(sets[0], "=[^;]*"),
                                         ode_line(sets[0], "\\w+="), ode_line(sets[1], "\\w+=")));
    return truth;
}

/* The tolerance of one value, with rows counted through both sets. */
static inline double ode_unit(const ode_model *model, const ode_truth *truth, size_t row, size_t j)
{
    const size_t first = row < truth->rows ? 0 : truth->rows;
    double size = fabs(truth->y[row * model->states + j]);
    for (size_t other = first; !model->stiff && other < first + truth->rows; other++)
        size = fmax(size, fabs(truth->y[other * model->states + j]));
    return model->atol + model->rtol * size;
}

#endif
