#include "solvers/fem/coarsen.h"

#include <math.h>

enum { GROUND = SB_GROUND, ALONE = -1, ROWS_AHEAD = 16 };

/* A link is strong or weak at a node by its share of the node's strongest. */
#define STRONG 0.1
#define WEAK 0.2
/* The share of a node's value that comes from its neighbours' aggregates. */
#define SMOOTHING 0.8

/* ---- Matrices ---- */

void sb_sparse_clear(sb_sparse *matrix)
{
    if (!matrix->fixed) {
        g_free(matrix->starts);
        g_free(matrix->columns);
        g_free(matrix->values);
    }
    *matrix = (sb_sparse){0};
}

static bool set_room(sb_job *job, sb_sparse *matrix, size_t room)
{
    void *columns = room < INT32_MAX ? g_try_renew(int32_t, matrix->columns, room + 1) : NULL;
    if (columns)
        matrix->columns = columns;
    void *values = columns ? g_try_realloc_n(matrix->values, room + 1, matrix->kind) : NULL;
    if (!values) {
        sb_job_fail(job, SB_ERR_MEMORY, "no memory for the levels of the preconditioner");
        return false;
    }
    matrix->values = values;
    matrix->room = room;
    return true;
}

static bool open_matrix(sb_job *job, sb_sparse *matrix, int32_t rows, int32_t columns,
                        sb_values kind, size_t room)
{
    *matrix = (sb_sparse){.row_count = rows, .column_count = columns, .kind = kind, .scale = 1};
    matrix->starts = sb_assembly_alloc(job, (size_t)rows + 1, sizeof *matrix->starts);
    return matrix->starts && set_room(job, matrix, room);
}

/* Gives back the room that was not needed. */
static bool close_matrix(sb_job *job, sb_sparse *matrix)
{
    return set_room(job, matrix, (size_t)matrix->starts[matrix->row_count]);
}

static bool is_held(const sb_sparse *network, int32_t node)
{
    return network->starts[node] == sb_sparse_end(network, node);
}

static int64_t longest_row(const sb_sparse *matrix)
{
    int32_t longest = 0;
    for (int32_t row = 0; row < matrix->row_count; row++)
        longest = MAX(longest, matrix->starts[row + 1] - matrix->starts[row]);
    return longest;
}

/* Asks for the start and the end of a row that will soon be read. */
static inline void prefetch_row(const sb_sparse *matrix, int32_t row)
{
    for (int32_t end = 0; end <= 1; end++) {
        const int32_t at = matrix->starts[row + end];
        __builtin_prefetch(matrix->columns + at);
        __builtin_prefetch((const char *)matrix->values + (size_t)at * matrix->kind);
    }
}

sb_sparse sb_network_of_case(const sb_job *job)
{
    const sb_fem *fem = &((const sb_assembly *)job->state)->fem;
    sb_sparse network = {
        .row_count = fem->node_count,
        .column_count = fem->node_count,
        .starts = sb_case_input(job->spec, "row_starts")->data,
        .columns = sb_case_input(job->spec, "columns")->data,
        .kind = job->spec->precision == SB_F64 ? SB_DOUBLES : SB_FLOATS,
        .values = sb_case_output(job->spec, "stiffness")->data,
        .fixed = sb_case_input(job->spec, "fixed")->data,
    };
    double largest = 0;
    for (int32_t at = 0; at < fem->nonzero_count; at++)
        largest = MAX(largest, sb_sparse_value(&network, at));
    network.scale = largest > 0 && isfinite(largest) ? ldexp(1, -ilogb(largest)) : 1;
    return network;
}

/* ---- Rows that are being summed ---- */

typedef struct row_sum {
    int32_t count, *columns;
    int32_t *places; /* For each column, 1 past its place in the row, or 0. */
    double *values;
} row_sum;

static void row_sum_clear(row_sum *sum)
{
    g_free(sum->columns);
    g_free(sum->places);
    g_free(sum->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_sum, row_sum_clear)

/* For rows of at most `longest` entries. */
static bool open_sum(sb_job *job, row_sum *sum, int32_t columns, int64_t longest)
{
    const size_t room = (size_t)MIN(columns, longest);
    sum->places = sb_assembly_alloc(job, (size_t)columns, sizeof *sum->places);
    sum->columns = sb_assembly_alloc(job, room, sizeof *sum->columns);
    sum->values = sb_assembly_alloc(job, room, sizeof *sum->values);
    return sum->columns && sum->places && sum->values;
}

/* Whether a column is new cannot be predicted, so this does not branch. */
static inline void add(row_sum *sum, int32_t column, double value)
{
    const int32_t known = sum->places[column], count = sum->count + (known == 0);
    const int32_t place = known + (count & -(known == 0));
    sum->count = count;
    sum->places[column] = place;
    sum->columns[place - 1] = column;
    sum->values[place - 1] += value;
}

static void empty(row_sum *sum)
{
    for (int32_t k = 0; k < sum->count; k++) {
        sum->places[sum->columns[k]] = 0;
        sum->values[k] = 0;
    }
    sum->count = 0;
}

/* Gives the matrix's next row the sum's columns. */
static bool start_row(sb_job *job, sb_sparse *matrix, int32_t row, const row_sum *sum)
{
    const size_t start = (size_t)matrix->starts[row], end = start + (size_t)sum->count;
    if (end > matrix->room && !set_room(job, matrix, 2 * end))
        return false;
    for (size_t at = start; at < end; at++)
        matrix->columns[at] = sum->columns[at - start];
    matrix->starts[row + 1] = (int32_t)end;
    return true;
}

static bool append_values(sb_job *job, sb_sparse *network, int32_t row, row_sum *sum)
{
    if (!start_row(job, network, row, sum))
        return false;
    /* In a good conductor the diagonal is all rounding, which would swamp the links out of it. */
    if (sum->places[row] > 0)
        sum->values[sum->places[row] - 1] = 0;
    memcpy((double *)network->values + network->starts[row], sum->values,
           (size_t)sum->count * sizeof(double));
    empty(sum);
    return true;
}

/* The weights are the sum over `total`, rounded down, but the first takes what is left of 1. */
static bool append_weights(sb_job *job, sb_sparse *up, int32_t row, row_sum *sum, double total)
{
    if (!start_row(job, up, row, sum))
        return false;
    uint16_t *weights = (uint16_t *)up->values + up->starts[row];
    int32_t left = SB_WHOLE_WEIGHT;
    for (int32_t k = 1; k < sum->count; k++) {
        weights[k] = (uint16_t)(sum->values[k] / total * SB_WHOLE_WEIGHT);
        left -= weights[k];
    }
    weights[0] = (uint16_t)left;
    empty(sum);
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
    bool ok =
        open_matrix(job, up, fem->node_count, count, SB_WEIGHTS, 3 * (size_t)fem->node_count) &&
        open_sum(job, &sum, count, corners);
    for (int32_t node = 0; ok && node < fem->node_count; node++) {
        const int32_t *weights = fem->lattice + uses[node] % n * corners;
        for (int32_t c = 0; c < corners; c++)
            if (weights[c] != 0)
                add(&sum,
                    is_held(network, node) ? GROUND : numbers[sb_fem_cell(fem, uses[node] / n)[c]],
                    weights[c]);
        ok = append_weights(job, up, node, &sum, fem->lattice[0]);
    }
    return ok && close_matrix(job, up);
}

typedef struct aggregates {
    const sb_sparse *network;
    double *strongest;
    int32_t *of; /* Each node's. */
    int32_t count;
} aggregates;

/* A link's strength: positive where the two nodes pull towards each other. */
static inline double strength(const aggregates *a, int32_t at)
{
    return -sb_sparse_value(a->network, at);
}

/* Strong at both ends, so that a good conductor is not merged with its surroundings. */
static inline bool binds(const aggregates *a, int32_t node, int32_t at)
{
    const int32_t other = a->network->columns[at];
    return a->of[other] != GROUND &&
           strength(a, at) > STRONG * MAX(a->strongest[node], a->strongest[other]);
}

/* A node and all that are bound to it, if none of them is taken. */
static void try_root(aggregates *a, int32_t node)
{
    const int32_t *columns = a->network->columns;
    bool any = false;
    SB_FOR_ENTRIES (at, a->network, node) {
        if (!binds(a, node, at))
            continue;
        if (a->of[columns[at]] != ALONE)
            return;
        any = true;
    }
    if (!any)
        return;
    SB_FOR_ENTRIES (at, a->network, node)
        if (binds(a, node, at))
            a->of[columns[at]] = a->count;
    a->of[node] = a->count++;
}

/* The aggregate to which the node has its strongest link that binds; or ALONE. */
static int32_t nearest_aggregate(const aggregates *a, int32_t node)
{
    int32_t best = ALONE;
    double strongest = 0;
    SB_FOR_ENTRIES (at, a->network, node) {
        const int32_t aggregate = a->of[a->network->columns[at]];
        if (aggregate > GROUND && strength(a, at) > strongest && binds(a, node, at)) {
            strongest = strength(a, at);
            best = aggregate;
        }
    }
    return best;
}

/* A node that nothing binds follows its strongest neighbour, so every aggregate has two nodes. */
static void follow_strongest(aggregates *a, int32_t node)
{
    a->of[node] = GROUND;
    SB_FOR_ENTRIES (at, a->network, node) {
        const int32_t other = a->network->columns[at];
        if (other != node && strength(a, at) == a->strongest[node]) {
            if (a->of[other] == ALONE)
                a->of[other] = a->count++;
            a->of[node] = a->of[other];
            return;
        }
    }
}

/* Nodes that join an aggregate are marked by -2 - its number, so that no other joins through them.
 */
static void form_aggregates(aggregates *a)
{
    const sb_sparse *network = a->network;
    for (int32_t node = 0; node < network->row_count; node++) {
        double strongest = 0;
        SB_FOR_ENTRIES (at, network, node)
            strongest = MAX(strongest, strength(a, at));
        a->strongest[node] = strongest;
        a->of[node] = is_held(network, node) ? GROUND : ALONE;
    }
    for (int32_t node = 0; node < network->row_count; node++) {
        prefetch_row(network, MIN(node + 4 * ROWS_AHEAD, network->row_count - 1));
        if (a->of[node] == ALONE)
            try_root(a, node);
    }
    for (int32_t node = 0; node < network->row_count; node++) {
        prefetch_row(network, MIN(node + 4 * ROWS_AHEAD, network->row_count - 1));
        if (a->of[node] == ALONE)
            a->of[node] = -2 - nearest_aggregate(a, node);
    }
    for (int32_t node = 0; node < network->row_count; node++)
        if (a->of[node] < ALONE)
            a->of[node] = -2 - a->of[node];
    for (int32_t node = 0; node < network->row_count; node++)
        if (a->of[node] == ALONE)
            follow_strongest(a, node);
}

/* A Jacobi step on the aggregates' indicator functions, along the links that are not weak. The
 * node's own aggregate comes first, and its weight is left to append_weights. Returns the links'
 * sum. */
static double smooth_row(const aggregates *a, int32_t node, row_sum *sum)
{
    const int32_t own = a->of[node];
    const double weak = WEAK * a->strongest[node];
    double total = 0;
    add(sum, own, 0);
    SB_FOR_ENTRIES (at, a->network, node) {
        /* Nor can this be predicted, so a weak link adds nothing to the node's own. */
        const int32_t counts = strength(a, at) > weak;
        const int32_t other = a->of[a->network->columns[at]];
        add(sum, own + ((other - own) & -counts), counts * strength(a, at));
        total += counts * strength(a, at);
    }
    return total;
}

bool sb_interpolate_aggregates(sb_job *job, const sb_sparse *network, sb_sparse *up)
{
    const size_t rows = (size_t)network->row_count;
    g_autofree double *strongest = sb_assembly_alloc(job, rows, sizeof *strongest);
    g_autofree int32_t *of = sb_assembly_alloc(job, rows, sizeof *of);
    if (!strongest || !of)
        return false;
    aggregates a = {network, strongest, of, GROUND + 1};
    form_aggregates(&a);
    g_auto(row_sum) sum = {0};
    bool ok = open_matrix(job, up, network->row_count, a.count, SB_WEIGHTS, 4 * rows) &&
              open_sum(job, &sum, a.count, a.count);
    for (int32_t node = 0; ok && node < network->row_count; node++) {
        const double total = smooth_row(&a, node, &sum);
        ok = append_weights(job, up, node, &sum, total / SMOOTHING);
    }
    return ok && close_matrix(job, up);
}

/* ---- The coarse network ---- */

static bool transpose(sb_job *job, const sb_sparse *up, sb_sparse *down)
{
    const int32_t entries = up->starts[up->row_count];
    if (!open_matrix(job, down, up->column_count, up->row_count, SB_WEIGHTS, (size_t)entries))
        return false;
    /* Counted two places up and filled one place up, the starts end where they belong. */
    for (int32_t at = 0; at < entries; at++)
        down->starts[up->columns[at] + 2] += up->columns[at] != GROUND;
    for (int32_t row = 0; row < down->row_count; row++)
        down->starts[row + 2] += down->starts[row + 1];
    uint16_t *to = down->values;
    for (int32_t row = 0; row < up->row_count; row++)
        SB_FOR_ENTRIES (at, up, row) {
            if (up->columns[at] == GROUND)
                continue;
            const int32_t place = down->starts[up->columns[at] + 1]++;
            down->columns[place] = row;
            to[place] = sb_sparse_weight(up, at);
        }
    return true;
}

/* Adds a multiple of a network's row, with the diagonal that makes it sum to 0. */
static inline void add_links(row_sum *sum, const sb_sparse *network, int32_t row, double factor)
{
    double total = 0;
    SB_FOR_ENTRIES (at, network, row) {
        const double value = factor * sb_sparse_value(network, at);
        add(sum, network->columns[at], value);
        total += value;
    }
    add(sum, row, -total);
}

bool sb_coarsen(sb_job *job, const sb_sparse *network, const sb_sparse *up, sb_sparse *down,
                sb_sparse *coarse)
{
    const int32_t rows = up->column_count;
    const double unit = network->scale / SB_WHOLE_WEIGHT;
    g_auto(row_sum) fine = {0};
    g_auto(row_sum) sum = {0};
    bool ok = transpose(job, up, down) &&
              open_sum(job, &fine, network->row_count, longest_row(down) * longest_row(network)) &&
              open_sum(job, &sum, rows, rows) &&
              open_matrix(job, coarse, rows, rows, SB_DOUBLES, 16 * (size_t)rows);
    for (int32_t row = 0; ok && row < rows; row++) {
        SB_FOR_ENTRIES (at, down, row) {
            const int32_t last = down->starts[rows] - 1;
            const int32_t later = down->columns[MIN(at + 2 * ROWS_AHEAD, last)];
            __builtin_prefetch(network->starts + later);
            __builtin_prefetch(up->starts + later);
            __builtin_prefetch(fine.places + later);
            const int32_t soon = down->columns[MIN(at + ROWS_AHEAD, last)];
            prefetch_row(network, soon);
            prefetch_row(up, soon);
            add_links(&fine, network, down->columns[at], unit * sb_sparse_weight(down, at));
        }
        for (int32_t k = 0; k < fine.count; k++) {
            prefetch_row(up, fine.columns[MIN(k + ROWS_AHEAD / 2, fine.count - 1)]);
            const double value = fine.values[k] / SB_WHOLE_WEIGHT;
            SB_FOR_ENTRIES (at, up, fine.columns[k])
                add(&sum, up->columns[at], value * sb_sparse_weight(up, at));
        }
        empty(&fine);
        ok = append_values(job, coarse, row, &sum);
    }
    return ok && close_matrix(job, coarse);
}
