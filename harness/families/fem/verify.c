/* Judging an assembled matrix and load, before any boundary condition. */
#include "families/fem/fem.h"

#include <float.h>
#include <math.h>

/* Up to this condition number of J, a cell counts as well shaped. */
#define WELL_SHAPED 4.0

/* ---- The reference ---- */

typedef struct totals {
    long double measure, load, energy;
} totals;

/* An affine function from 1 to 2 that varies along every axis. */
static void fill_ramp(const sb_array *coordinates, double *ramp)
{
    static const double slope[3] = {1.0, 0.7, 0.4};
    double least = 0, most = 0;
    for (size_t v = 0; v < coordinates->rows; v++) {
        for (size_t k = 0; k < MIN(coordinates->cols, 3); k++)
            ramp[v] += slope[k] * (sb_array_get(coordinates, v * coordinates->cols + k) -
                                   sb_array_get(coordinates, k));
        least = MIN(least, ramp[v]);
        most = MAX(most, ramp[v]);
    }
    for (size_t v = 0; v < coordinates->rows; v++)
        ramp[v] = 1 + (most > least ? (ramp[v] - least) / (most - least) : 0);
}

/* Stores ramp^p at the cell's nodes, and returns the mean of its squared gradient. The mean of
 * ramp^m is the sum of all monomials of degree m in its corner values, over their number. */
static double probe_cell(const sb_element *element, const sb_geometry *g, const int32_t *nodes,
                         const double *ramp, double *probe)
{
    const int d = element->dimension, p = element->order, m = 2 * p - 2;
    for (int i = 0; i < element->nodes; i++) {
        double value = 0, power = 1;
        for (int c = 0; c <= d; c++)
            value += element->lattice[i][c] * ramp[nodes[c]];
        for (int k = 0; k < p; k++)
            power *= value / p;
        probe[nodes[i]] = power;
    }
    double sums[9] = {1}, terms = 1, slope = 0;
    for (int c = 0; c <= d; c++)
        for (int k = 1; k <= m; k++)
            sums[k] += ramp[nodes[c]] * sums[k - 1];
    for (int a = 0; a < d; a++) {
        terms = terms * (m + a + 1) / (a + 1);
        for (int b = 0; b < d; b++)
            slope += g->metric[a][b] * (ramp[nodes[a + 1]] - ramp[nodes[0]]) *
                     (ramp[nodes[b + 1]] - ramp[nodes[0]]);
    }
    return p * p * slope * sums[m] / terms;
}

static void add_stiffness(sb_fem_system *system, const sb_geometry *g, const int32_t *nodes,
                          double weight, double slack)
{
    const sb_element *element = system->problem->element;
    const int32_t *starts = system->fem.row_starts;
    const int d = element->dimension, n = element->nodes;
    for (int i = 0; i < n; i++) {
        double row[SB_FEM_MOST_NODES] = {0}, terms = 0;
        for (int a = 0; a < d; a++) {
            for (int b = 0; b < d; b++) {
                const double *table = element->stiffness[a][b] + i * n;
                for (int j = 0; j < n; j++)
                    row[j] += g->metric[a][b] * table[j];
                terms += fabs(g->metric[a][b] * table[i]);
            }
        }
        for (int j = 0; j < n; j++)
            system->reference.stiffness[sb_fem_find(system->fem.columns, starts[nodes[i]],
                                                    starts[nodes[i] + 1], nodes[j])] +=
                weight * row[j];
        /* At the tip of a needle, the diagonal is a small difference of large terms. */
        system->reference.row_scale[nodes[i]] += slack * weight * MAX(row[i], terms / WELL_SHAPED);
    }
}

static void add_cell(sb_fem_system *system, int32_t cell, const double *ramp, totals *sum)
{
    const sb_element *element = system->problem->element;
    sb_fem_reference *reference = &system->reference;
    const int32_t *nodes = sb_fem_cell(&system->fem, cell);
    const sb_geometry g = sb_geometry_of(system->coordinates, nodes, element->dimension);
    const double weight = sb_array_get(system->conductivity, (size_t)cell) * g.measure;
    const double slack = MAX(1, g.condition / WELL_SHAPED);
    add_stiffness(system, &g, nodes, weight, slack);

    const int n = element->nodes;
    double source[SB_FEM_MOST_NODES], total = 0;
    for (int j = 0; j < n; j++) {
        source[j] = g.measure * sb_array_get(system->source, (size_t)nodes[j]);
        total += element->mean[j] * source[j];
    }
    for (int i = 0; i < n; i++) {
        double load = 0, scale = 0;
        for (int j = 0; j < n; j++) {
            load += element->mass[i * n + j] * source[j];
            scale += fabs(element->mass[i * n + j] * source[j]);
        }
        reference->load[nodes[i]] += load;
        reference->load_scale[nodes[i]] += slack * scale;
    }
    reference->worst_condition = MAX(reference->worst_condition, g.condition);
    sum->measure += g.measure;
    sum->load += total;
    sum->energy += weight * probe_cell(element, &g, nodes, ramp, reference->probe);
}

void sb_fem_reference_clear(sb_fem_reference *reference)
{
    g_free(reference->stiffness);
    g_free(reference->load);
    g_free(reference->row_scale);
    g_free(reference->load_scale);
    g_free(reference->probe);
    *reference = (sb_fem_reference){0};
}

static sb_status build_reference(sb_fem_system *system, sb_error *err)
{
    sb_fem_reference *r = &system->reference;
    const size_t nodes = (size_t)system->fem.node_count;
    double **const vectors[] = {&r->load, &r->row_scale, &r->load_scale, &r->probe};
    sb_fem_reference_clear(r);
    for (size_t i = 0; i < SB_COUNT(vectors); i++) {
        *vectors[i] = sb_fem_alloc(nodes, sizeof(double), err);
        if (!*vectors[i])
            return SB_ERR_MEMORY;
    }
    g_autofree double *ramp = sb_fem_alloc((size_t)system->fem.vertex_count, sizeof *ramp, err);
    if (ramp)
        r->stiffness = sb_fem_alloc((size_t)system->fem.nonzero_count, sizeof(double), err);
    if (!ramp || !r->stiffness)
        return SB_ERR_MEMORY;

    fill_ramp(system->coordinates, ramp);
    totals sum = {0};
    for (int32_t cell = 0; cell < system->fem.cell_count; cell++)
        add_cell(system, cell, ramp, &sum);
    /* A device may flush subnormal numbers to zero. */
    const sb_type precision = system->source->type;
    const double tiny =
        (precision == SB_F64 ? DBL_MIN : (double)FLT_MIN) / sb_fem_roundoff(precision);
    for (size_t i = 0; i < nodes; i++) {
        r->row_scale[i] = sqrt(r->row_scale[i]);
        r->load_scale[i] += tiny;
    }
    r->measure = (double)sum.measure;
    r->total_load = (double)sum.load;
    r->energy = (double)sum.energy;
    return SB_OK;
}

/* ---- The checks ---- */

typedef struct judge {
    const sb_fem_system *system;
    const sb_array *stiffness, *load;
    sb_verdict *verdict;
    int32_t *mirrors; /* For each row, how many of its entries the rows so far have mirrored. */
    long double energy, energy_scale, total_load, load_scale, trace, squares;
} judge;

/* Notes a scaled error. True if it is the first to pass the limit, for the caller to describe. */
static bool fails(sb_verdict *verdict, double error)
{
    if (error <= verdict->error)
        return false;
    verdict->error = isnan(error) ? (double)INFINITY : error;
    if (verdict->error <= verdict->limit || verdict->outcome == SB_WRONG)
        return false;
    verdict->outcome = SB_WRONG;
    return true;
}

#define DESCRIBE(verdict, ...) g_snprintf((verdict)->message, sizeof(verdict)->message, __VA_ARGS__)

/* A row whose cells have a NaN conductivity has no scale. Its diagonal must be NaN, and what
 * those cells do not touch must be finite. */
static void check_spoilt_entry(judge *j, int32_t row, int32_t column, double value, double expected)
{
    const bool good = isnan(expected) ? row != column || isnan(value) : isfinite(value);
    if (!good && fails(j->verdict, (double)INFINITY))
        DESCRIBE(j->verdict, "K(%d, %d) is %g, and should be %g", row + 1, column + 1, value,
                 expected);
}

static void check_row(judge *j, int32_t row)
{
    const sb_fem *fem = &j->system->fem;
    const sb_fem_reference *r = &j->system->reference;
    double sum = 0, size = 0, squares = 0, diagonal = 0, product = 0, product_size = 0;
    for (int32_t at = fem->row_starts[row]; at < fem->row_starts[row + 1]; at++) {
        const int32_t column = fem->columns[at];
        const int32_t opposite = fem->row_starts[column] + j->mirrors[column]++;
        const double value = sb_array_get(j->stiffness, (size_t)at), expected = r->stiffness[at];
        const double mirrored = sb_array_get(j->stiffness, (size_t)opposite);
        const double scale = r->row_scale[row] * r->row_scale[column];
        if (isnan(scale))
            check_spoilt_entry(j, row, column, value, expected);
        else if (fails(j->verdict, fabs(value - expected) / scale))
            DESCRIBE(j->verdict, "K(%d, %d) is %.17g, and should be %.17g", row + 1, column + 1,
                     value, expected);
        else if (column < row && fails(j->verdict, fabs(value - mirrored) / scale))
            DESCRIBE(j->verdict, "K(%d, %d) is %.17g, and its mirror image is %.17g", row + 1,
                     column + 1, value, mirrored);
        diagonal = column == row ? value : diagonal;
        sum += value;
        size += fabs(value);
        squares += value * value;
        product += value * r->probe[column];
        product_size += fabs(value) * r->probe[column];
    }
    if (isnan(r->row_scale[row]))
        return;
    const double slack = r->row_scale[row] * r->row_scale[row] / diagonal;
    if (fails(j->verdict, diagonal > 0 ? fabs(sum) / (slack * size) : (double)INFINITY))
        DESCRIBE(j->verdict, "row %d of K sums to %g, with %g on its diagonal", row + 1, sum,
                 diagonal);
    j->trace += diagonal;
    j->squares += squares;
    j->energy += r->probe[row] * product;
    j->energy_scale += slack * r->probe[row] * product_size;
}

static void check_load(judge *j, int32_t row)
{
    const sb_fem_reference *r = &j->system->reference;
    const double value = sb_array_get(j->load, (size_t)row);
    if (fails(j->verdict, fabs(value - r->load[row]) / r->load_scale[row]))
        DESCRIBE(j->verdict, "F(%d) is %.17g, and should be %.17g", row + 1, value, r->load[row]);
    j->total_load += value;
    j->load_scale += r->load_scale[row];
}

/* These share no table with the reference, so they would expose a fault in that too. */
static void check_integrals(judge *j)
{
    const sb_fem_reference *r = &j->system->reference;
    if (fails(j->verdict, (double)(fabsl(j->total_load - r->total_load) / j->load_scale)))
        DESCRIBE(j->verdict, "F sums to %.17g, and the source integrates to %.17g",
                 (double)j->total_load, r->total_load);
    if (!isnan(r->energy) &&
        fails(j->verdict, (double)(fabsl(j->energy - r->energy) / j->energy_scale)))
        DESCRIBE(j->verdict, "K gives a polynomial the energy %.17g, and not %.17g",
                 (double)j->energy, r->energy);
}

static void set_metrics(const judge *j, sb_metrics *metrics)
{
    const sb_fem *fem = &j->system->fem;
    const double cells = fem->cell_count, nodes = fem->node_count;
    /* What no method can avoid. The connectivity is left out, since set-up may compress it. A cell
     * needs its sides and a product and a sum for each edge, and each distinct output one more. */
    const double per_cell = fem->dimension * (fem->space + fem->dimension + 1);
    const double reals =
        (double)fem->space * fem->vertex_count + cells + 2 * nodes + fem->nonzero_count;
    int32_t bandwidth = 0;
    for (int32_t cell = 0; cell < fem->cell_count; cell++) {
        const int32_t *corners = sb_fem_cell(fem, cell);
        bandwidth = MAX(bandwidth, corners[fem->dimension] - corners[0]);
    }
    const sb_setting rows[] = {
        {"order", j->system->problem->element->order},
        {"dimension", fem->dimension},
        {"cells", cells},
        {"vertices", fem->vertex_count},
        {"unknowns", nodes},
        {"nonzeros", fem->nonzero_count},
        {"vertex_bandwidth", bandwidth},
        {"measure", j->system->reference.measure},
        {"worst_condition", j->system->reference.worst_condition},
        {"trace", (double)j->trace},
        {"frobenius", (double)sqrtl(j->squares)},
        {"bytes", (double)sb_type_bytes(j->load->type) * reals},
        {"flops", cells * per_cell + (fem->nonzero_count + nodes) / 2 + nodes},
        {"checked_items", cells},
    };
    for (size_t i = 0; i < SB_COUNT(rows); i++)
        sb_metrics_set(metrics, rows[i].name, rows[i].value);
}

sb_status sb_fem_verify(sb_workload *workload, const sb_answer *answer, sb_verdict *verdict,
                        sb_error *err)
{
    sb_fem_system *system = workload->state;
    if (!system->reference.stiffness)
        SB_TRY(build_reference(system, err));
    g_autofree int32_t *mirrors =
        sb_fem_alloc((size_t)system->fem.node_count, sizeof *mirrors, err);
    if (!mirrors)
        return SB_ERR_MEMORY;

    verdict->outcome = SB_PASS;
    verdict->error = 0;
    verdict->limit = SB_FEM_MARGIN * sb_fem_roundoff(workload->precision);
    judge j = {.system = system,
               .stiffness = sb_case_output(answer->spec, "stiffness"),
               .load = sb_case_output(answer->spec, "load"),
               .verdict = verdict,
               .mirrors = mirrors};
    for (int32_t row = 0; row < system->fem.node_count; row++) {
        check_row(&j, row);
        check_load(&j, row);
    }
    check_integrals(&j);
    set_metrics(&j, verdict->metrics);

    const double condition = system->reference.worst_condition;
    if (verdict->outcome == SB_PASS && answer->followed_up)
        SB_TRY(sb_fem_verify_solution(system, answer->spec, verdict, err));
    verdict->solved = verdict->outcome <= SB_INCONCLUSIVE;
    if (verdict->outcome != SB_WRONG && verdict->limit * condition / WELL_SHAPED > 0.01) {
        verdict->outcome = SB_INCONCLUSIVE;
        DESCRIBE(verdict, "a cell of condition %.3g is too thin to check in %s", condition,
                 sb_type_name(workload->precision));
    }
    return SB_OK;
}
