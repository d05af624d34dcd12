#include "solvers/ode/fit.h"

#include <solvebench/ode.h>

#include <glib.h>
#include <math.h>

/* A term is dropped if the earlier ones explain all but this share of its squared length. */
#define DEPENDENT 1e-10

void sb_ode_fit_init(sb_ode_fit *fit, const sb_case *spec, bool quadratic)
{
    *fit = (sb_ode_fit){.parameters = sb_case_input(spec, "parameters")};
    const int32_t *scales = sb_case_input(spec, "parameter_scales")->data;
    unsigned count = 0;
    for (uint32_t i = 0; i < fit->parameters->rows && count < SB_ODE_MOST_TERMS - 1; i++)
        if (scales[i] != SB_ODE_CONSTANT)
            fit->columns[count++] = (int32_t)i;
    for (unsigned a = 0; a < count; a++)
        fit->columns[count + a] = scales[fit->columns[a]] == SB_ODE_LOGARITHMIC;
    const unsigned products = count * (count + 1) / 2;
    fit->features = count;
    fit->quadratic = quadratic && 1 + count + products <= SB_ODE_MOST_TERMS;
    fit->terms = 1 + count + (fit->quadratic ? products : 0);
}

static double feature(const sb_ode_fit *fit, unsigned a, uint64_t task)
{
    const sb_array *p = fit->parameters;
    const size_t at = (size_t)fit->columns[a] * p->cols + task;
    const double value =
        p->type == SB_F64 ? ((const double *)p->data)[at] : (double)((const float *)p->data)[at];
    return fit->columns[fit->features + a] ? log(value) : value;
}

static void list_terms(const sb_ode_fit *fit, uint64_t task, double *terms)
{
    double x[SB_ODE_MOST_TERMS];
    *terms++ = 1;
    for (unsigned a = 0; a < fit->features; a++) {
        *terms++ = x[a] = (feature(fit, a, task) - fit->mean[a]) * fit->inverse_spread[a];
        for (unsigned b = 0; fit->quadratic && b <= a; b++)
            *terms++ = x[a] * x[b];
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

double sb_ode_fit_predict(const sb_ode_fit *fit, uint64_t task)
{
    double terms[SB_ODE_MOST_TERMS];
    list_terms(fit, task, terms);
    return dot(terms, fit->weights, fit->terms);
}

static void standardise(sb_ode_fit *fit, const int32_t *tasks, size_t count)
{
    for (unsigned a = 0; a < fit->features; a++) {
        const double first = feature(fit, a, (uint64_t)tasks[0]);
        double sum = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            const double x = feature(fit, a, (uint64_t)tasks[i]) - first;
            sum += x;
            squares += x * x;
        }
        const double shift = sum / (double)count;
        const double variance = squares / (double)count - shift * shift;
        fit->mean[a] = first + shift;
        fit->inverse_spread[a] = variance > 0 ? 1 / sqrt(variance) : 0;
    }
}

/* The normal equations, by Cholesky's method. `columns` holds each term over the pilot, and then
 * the target, which is so carried through the forward substitution. */
static void least_squares(const double *columns, size_t count, unsigned terms, double *weights)
{
    g_autofree double *l = g_new0(double, (size_t)(terms + 1) * terms);
    for (unsigned i = 0; i <= terms; i++) {
        double *row = l + (size_t)i * terms;
        for (unsigned j = 0; j <= i && j < terms; j++) {
            const double *above = l + (size_t)j * terms;
            const double product = dot(columns + i * count, columns + j * count, count);
            const double rest = product - dot(row, above, j);
            if (j < i)
                row[j] = above[j] > 0 ? rest / above[j] : 0;
            else if (rest > DEPENDENT * product)
                row[j] = sqrt(rest);
        }
    }
    for (unsigned i = terms; i-- > 0;) {
        double rest = l[(size_t)terms * terms + i];
        for (unsigned j = i + 1; j < terms; j++)
            rest -= l[(size_t)j * terms + i] * weights[j];
        const double diagonal = l[(size_t)i * terms + i];
        weights[i] = diagonal > 0 ? rest / diagonal : 0;
    }
}

bool sb_ode_fit_train(sb_ode_fit *fit, const int32_t *tasks, const int32_t *attempts, size_t count)
{
    if (count < 2)
        return false;
    standardise(fit, tasks, count);
    g_autofree double *columns = g_new(double, (fit->terms + 1) * count);
    double terms[SB_ODE_MOST_TERMS] = {0};
    for (size_t i = 0; i < count; i++) {
        list_terms(fit, (uint64_t)tasks[i], terms);
        for (unsigned k = 0; k < fit->terms; k++)
            columns[k * count + i] = terms[k];
        columns[fit->terms * count + i] = log(attempts[i]);
    }
    least_squares(columns, count, fit->terms, fit->weights);

    fit->least = HUGE_VAL;
    fit->most = -HUGE_VAL;
    for (size_t i = 0; i < count; i++) {
        const double predicted = sb_ode_fit_predict(fit, (uint64_t)tasks[i]);
        fit->least = fmin(fit->least, predicted);
        fit->most = fmax(fit->most, predicted);
    }
    return fit->most - fit->least > 1e-6;
}
