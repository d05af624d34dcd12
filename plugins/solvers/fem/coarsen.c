#include "solvers/fem/coarsen.h"

#include <math.h>

enum { GROUND = 0, ALONE = -1 };

/* A link is strong or weak at a node by its share of the node's strongest. */
#define STRONG 0.1
#define WEAK 0.2
/* The share of a node's value that comes from its neighbours' aggregates. */
#define SMOOTHING 0.8

#define FOR_ENTRIES(e, matrix, row)                                                                \
    for (const sb_entry *e = (matrix)->entries + (matrix)->starts[row],                            \
                        *e##_end = (matrix)->entries + (matrix)->starts[(row) + 1];                \
         e < e##_end; e++)

/* ---- Matrices ---- */

void sb_sparse_clear(sb_sparse *matrix)
{
    g_free(matrix->starts);
    g_free(matrix->entries);
    *matrix = (sb_sparse){0};
}

static bool open_matrix(sb_job *job, sb_sparse *matrix, int32_t rows, int32_t columns, size_t room)
{
    *matrix = (sb_sparse){rows, columns, sb_assembly_alloc(job, (size_t)rows + 1, sizeof(int32_t)),
                          sb_assembly_alloc(job, room, sizeof(sb_entry)), room};
    return matrix->starts && matrix->entries;
}

static bool is_held(const sb_sparse *network, int32_t node)
{
    return network->starts[node] == network->starts[node + 1];
}

/* A sparse row that is being summed. `places` is 1 past each column's place in it, or 0. */
typedef struct row_sum {
    int32_t count, *places;
    sb_entry *entries;
} row_sum;

static void row_sum_clear(row_sum *sum)
{
    g_free(sum->places);
    g_free(sum->entries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_sum, row_sum_clear)

static bool open_sum(sb_job *job, row_sum *sum, int32_t columns)
{
    sum->places = sb_assembly_alloc(job, (size_t)columns, sizeof *sum->places);
    sum->entries = sb_assembly_alloc(job, (size_t)columns, sizeof *sum->entries);
    return sum->places && sum->entries;
}

/* Whether a column is new cannot be predicted, so this does not branch. */
static inline void add(row_sum *sum, int32_t column, double value)
{
    const int32_t known = sum->places[column], count = sum->count + (known == 0);
    const int32_t place = known + (count & -(known == 0));
    sum->count = count;
    sum->places[column] = place;
    sum->entries[place - 1].column = column;
    sum->entries[place - 1].value += value;
}

static void empty(row_sum *sum)
{
    for (int32_t k = 0; k < sum->count; k++) {
        sum->places[sum->entries[k].column] = 0;
        sum->entries[k].value = 0;
    }
    sum->count = 0;
}

/* Moves the sum, but for the column `skipped`, into the matrix's next row. */
static bool append_row(sb_job *job, sb_sparse *matrix, int32_t row, row_sum *sum, int32_t skipped)
{
    size_t at = (size_t)matrix->starts[row];
    if (at + (size_t)sum->count > matrix->room) {
        matrix->room = 2 * (at + (size_t)sum->count);
        sb_entry *grown =
            matrix->room < INT32_MAX ? g_try_renew(sb_entry, matrix->entries, matrix->room) : NULL;
        if (!grown) {
            sb_job_fail(job, SB_ERR_MEMORY, "no memory for the levels of the preconditioner");
            return false;
        }
        matrix->entries = grown;
    }
    for (int32_t k = 0; k < sum->count; k++)
        if (sum->entries[k].column != skipped)
            matrix->entries[at++] = sum->entries[k];
    matrix->starts[row + 1] = (int32_t)at;
    empty(sum);
    return true;
}

bool sb_network_of_case(sb_job *job, sb_sparse *network, double *scale)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const sb_array *stiffness = sb_case_output(job->spec, "stiffness");
    const int32_t *fixed = sb_case_input(job->spec, "fixed")->data;
    if (!open_matrix(job, network, fem->node_count, fem->node_count, (size_t)fem->nonzero_count))
        return false;
    double largest = 0;
    for (int32_t k = 0; k < fem->nonzero_count; k++)
        largest = MAX(largest, sb_real_at(stiffness, k));
    *scale = largest > 0 && isfinite(largest) ? ldexp(1, -ilogb(largest)) : 1;
    int32_t count = 0;
    for (int32_t row = 0; row < fem->node_count; network->starts[++row] = count) {
        for (int32_t k = fem->row_starts[row]; !fixed[row] && k < fem->row_starts[row + 1]; k++) {
            network->entries[count] =
                (sb_entry){fem->columns[k], *scale * sb_real_at(stiffness, k)};
            count += fem->columns[k] != row;
        }
    }
    return true;
}

/* ---- Interpolation ---- */

bool sb_interpolate_vertices(sb_job *job, const sb_sparse *network, sb_sparse *up)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    const int32_t n = fem->cell_nodes, corners = fem->dimension + 1;
    g_autofree int32_t *numbers =
        sb_assembly_alloc(job, (size_t)fem->vertex_count, sizeof *numbers);
    g_autofree int32_t *uses = sb_assembly_alloc(job, (size_t)fem->node_count, sizeof *uses);
    if (!numbers || !uses)
        return false;
    int32_t count = 1;
    for (int32_t vertex = 0; vertex < fem->vertex_count; vertex++)
        numbers[vertex] = is_held(network, vertex) ? GROUND : count++;
    for (int32_t use = 0; use < fem->cell_count * n; use++)
        uses[fem->cells[use]] = use;

    g_auto(row_sum) sum = {0};
    bool ok = open_matrix(job, up, fem->node_count, count, 3 * (size_t)fem->node_count) &&
              open_sum(job, &sum, count);
    for (int32_t node = 0; ok && node < fem->node_count; node++) {
        const int32_t *weights = fem->lattice + uses[node] % n * corners;
        for (int32_t c = 0; c < corners; c++)
            if (weights[c] != 0)
                add(&sum,
                    is_held(network, node) ? GROUND : numbers[sb_fem_cell(fem, uses[node] / n)[c]],
                    (double)weights[c] / fem->lattice[0]);
        ok = append_row(job, up, node, &sum, ALONE);
    }
    return ok;
}

typedef struct aggregates {
    const sb_sparse *network;
    double *strongest;
    int32_t *of; /* Each node's. */
    int32_t count;
} aggregates;

/* Strong at both ends, so that a good conductor is not merged with its surroundings. */
static bool binds(const aggregates *a, int32_t node, const sb_entry *e)
{
    return a->of[e->column] != GROUND &&
           -e->value > STRONG * MAX(a->strongest[node], a->strongest[e->column]);
}

/* A node and all that are bound to it, if none of them is taken. */
static void try_root(aggregates *a, int32_t node)
{
    bool any = false;
    FOR_ENTRIES(e, a->network, node)
    {
        if (!binds(a, node, e))
            continue;
        if (a->of[e->column] != ALONE)
            return;
        any = true;
    }
    if (!any)
        return;
    FOR_ENTRIES(e, a->network, node)
    if (binds(a, node, e))
        a->of[e->column] = a->count;
    a->of[node] = a->count++;
}

/* The aggregate to which the node has its strongest link that binds; or ALONE. */
static int32_t nearest_aggregate(const aggregates *a, int32_t node)
{
    int32_t best = ALONE;
    double strongest = 0;
    FOR_ENTRIES(e, a->network, node)
    if (a->of[e->column] > GROUND && -e->value > strongest && binds(a, node, e)) {
        strongest = -e->value;
        best = a->of[e->column];
    }
    return best;
}

/* A node that nothing binds follows its strongest neighbour, so every aggregate has two nodes. */
static void follow_strongest(aggregates *a, int32_t node)
{
    a->of[node] = GROUND;
    FOR_ENTRIES(e, a->network, node)
    if (-e->value == a->strongest[node]) {
        if (a->of[e->column] == ALONE)
            a->of[e->column] = a->count++;
        a->of[node] = a->of[e->column];
        return;
    }
}

/* Nodes that join an aggregate are marked by -2 - its number, so that no other joins through them.
 */
static void form_aggregates(aggregates *a)
{
    const sb_sparse *network = a->network;
    for (int32_t node = 0; node < network->rows; node++) {
        a->of[node] = is_held(network, node) ? GROUND : ALONE;
        FOR_ENTRIES(e, network, node) a->strongest[node] = MAX(a->strongest[node], -e->value);
    }
    for (int32_t node = 0; node < network->rows; node++)
        if (a->of[node] == ALONE)
            try_root(a, node);
    for (int32_t node = 0; node < network->rows; node++)
        if (a->of[node] == ALONE)
            a->of[node] = -2 - nearest_aggregate(a, node);
    for (int32_t node = 0; node < network->rows; node++)
        if (a->of[node] < ALONE)
            a->of[node] = -2 - a->of[node];
    for (int32_t node = 0; node < network->rows; node++)
        if (a->of[node] == ALONE)
            follow_strongest(a, node);
}

/* A Jacobi step on the aggregates' indicator functions, along the links that are not weak. */
static void smooth_row(const aggregates *a, int32_t node, row_sum *sum)
{
    const double weak = WEAK * a->strongest[node];
    double total = 0;
    FOR_ENTRIES(e, a->network, node) total += -e->value > weak ? e->value : 0;
    add(sum, a->of[node], total < 0 ? 1 - SMOOTHING : 1);
    const double scale = SMOOTHING / total;
    FOR_ENTRIES(e, a->network, node)
    if (-e->value > weak)
        add(sum, a->of[e->column], scale * e->value);
}

bool sb_interpolate_aggregates(sb_job *job, const sb_sparse *network, sb_sparse *up)
{
    const size_t rows = (size_t)network->rows;
    g_autofree double *strongest = sb_assembly_alloc(job, rows, sizeof *strongest);
    g_autofree int32_t *of = sb_assembly_alloc(job, rows, sizeof *of);
    if (!strongest || !of)
        return false;
    aggregates a = {network, strongest, of, GROUND + 1};
    form_aggregates(&a);
    g_auto(row_sum) sum = {0};
    bool ok =
        open_matrix(job, up, network->rows, a.count, 4 * rows) && open_sum(job, &sum, a.count);
    for (int32_t node = 0; ok && node < network->rows; node++) {
        smooth_row(&a, node, &sum);
        ok = append_row(job, up, node, &sum, ALONE);
    }
    return ok;
}

/* ---- The coarse network ---- */

static bool transpose(sb_job *job, const sb_sparse *up, sb_sparse *down)
{
    if (!open_matrix(job, down, up->columns, up->rows, (size_t)up->starts[up->rows]))
        return false;
    /* Counted two places up and filled one place up, the starts end where they belong. */
    for (int32_t k = 0; k < up->starts[up->rows]; k++)
        down->starts[up->entries[k].column + 2] += up->entries[k].column != GROUND;
    for (int32_t row = 0; row < down->rows; row++)
        down->starts[row + 2] += down->starts[row + 1];
    for (int32_t row = 0; row < up->rows; row++)
        FOR_ENTRIES(e, up, row)
    if (e->column != GROUND)
        down->entries[down->starts[e->column + 1]++] = (sb_entry){row, e->value};
    return true;
}

bool sb_coarsen(sb_job *job, const sb_sparse *network, const sb_sparse *up, sb_sparse *down,
                sb_sparse *coarse)
{
    g_auto(row_sum) fine = {0};
    g_auto(row_sum) sum = {0};
    bool ok = transpose(job, up, down) && open_sum(job, &fine, network->rows) &&
              open_sum(job, &sum, up->columns) &&
              open_matrix(job, coarse, up->columns, up->columns, 16 * (size_t)up->columns);
    for (int32_t row = 0; ok && row < down->rows; row++) {
        FOR_ENTRIES(member, down, row)
        {
            double diagonal = 0;
            FOR_ENTRIES(e, network, member->column)
            {
                add(&fine, e->column, member->value * e->value);
                diagonal -= e->value;
            }
            add(&fine, member->column, member->value * diagonal);
        }
        for (const sb_entry *f = fine.entries; f < fine.entries + fine.count; f++)
            FOR_ENTRIES(e, up, f->column) add(&sum, e->column, f->value * e->value);
        empty(&fine);
        ok = append_row(job, coarse, row, &sum, row);
    }
    return ok;
}
