/* Flexible conjugate gradients on every level of a hierarchy of merged nodes, with Gauss-Seidel
 * sweeps between: the K-cycle of Notay and Vassilevski. It shares nothing with the backends'. */
#include "families/fem/network.h"

#include "families/fem/mesh.h"

#include <math.h>

enum { GROUND = 0, UNGROUPED = -1, VECTORS = 6, MOST_STEPS = 300, CALM_STEPS = 2 };

/* A link is strong if it has this share of the strongest at both of its ends. */
#define STRONG 0.25
/* The iteration has settled once corrections are this share of the answer. */
#define SETTLED 2e-3

struct sb_network {
    int32_t count;
    const int32_t *starts, *columns;
    const double *values;
    double *inverse; /* Of the diagonal, and 0 at a node that is held at 0. */
    double *x, *r, *z, *p, *q;
    int32_t *groups; /* The node of `coarse` that each belongs to. Held nodes make up GROUND. */
    sb_network *coarse;
    void *owned[3];
};

void sb_network_free(sb_network *network)
{
    while (network) {
        sb_network *coarse = network->coarse;
        for (size_t i = 0; i < SB_COUNT(network->owned); i++)
            g_free(network->owned[i]);
        g_free(network->inverse);
        g_free(network->groups);
        g_free(network);
        network = coarse;
    }
}

static double outflow(const sb_network *n, const double *x, int32_t i)
{
    double sum = 0;
    for (int32_t k = n->starts[i]; k < n->starts[i + 1]; k++)
        sum += n->values[k] * (x[n->columns[k]] - x[i]);
    return sum;
}

static bool is_held(const sb_network *n, int32_t i)
{
    return n->inverse[i] == 0;
}

/* ---- The hierarchy ---- */

/* `fixed` is NULL on a coarse level. */
static sb_status add_vectors(sb_network *n, const int32_t *fixed, sb_error *err)
{
    n->inverse = sb_fem_alloc((size_t)n->count, VECTORS * sizeof(double), err);
    n->groups = sb_fem_alloc((size_t)n->count, sizeof *n->groups, err);
    if (!n->inverse || !n->groups)
        return SB_ERR_MEMORY;
    double **const vectors[VECTORS - 1] = {&n->x, &n->r, &n->z, &n->p, &n->q};
    for (size_t v = 0; v < SB_COUNT(vectors); v++)
        *vectors[v] = n->inverse + (v + 1) * (size_t)n->count;
    for (int32_t i = 0; i < n->count; i++) {
        double diagonal = 0;
        for (int32_t k = n->starts[i]; k < n->starts[i + 1]; k++)
            diagonal -= n->columns[k] == i ? 0 : n->values[k];
        const bool held = fixed ? fixed[i] : i == GROUND;
        n->inverse[i] = held ? 0 : 1 / diagonal;
    }
    return SB_OK;
}

/* A node with no strong link to a node that is still alone joins its strongest neighbour. */
static int32_t group_around(const sb_network *n, const double *strongest, int32_t i, int32_t count)
{
    int32_t best = UNGROUPED;
    for (int32_t k = n->starts[i]; k < n->starts[i + 1]; k++) {
        const int32_t j = n->columns[k];
        if (j == i)
            continue;
        if (-n->values[k] == strongest[i])
            best = j;
        if (n->groups[j] == UNGROUPED && -n->values[k] >= STRONG * MAX(strongest[i], strongest[j]))
            n->groups[i] = n->groups[j] = count;
    }
    if (n->groups[i] == UNGROUPED && best != UNGROUPED && n->groups[best] == UNGROUPED)
        n->groups[i] = n->groups[best] = count;
    if (n->groups[i] == UNGROUPED)
        n->groups[i] = best == UNGROUPED ? GROUND : n->groups[best];
    return count + (n->groups[i] == count);
}

/* Every group but GROUND has two nodes or more. Returns their number, with GROUND. */
static int32_t form_groups(const sb_network *n)
{
    double *strongest = n->q;
    for (int32_t i = 0; i < n->count; i++) {
        n->groups[i] = is_held(n, i) ? GROUND : UNGROUPED;
        for (int32_t k = n->starts[i]; k < n->starts[i + 1]; k++)
            strongest[i] = n->columns[k] == i ? strongest[i] : MAX(strongest[i], -n->values[k]);
    }
    int32_t count = 1;
    for (int32_t i = 0; i < n->count; i++)
        if (n->groups[i] == UNGROUPED)
            count = group_around(n, strongest, i, count);
    return count;
}

/* The links between two groups add up to one. */
static sb_status merge_links(const sb_network *fine, sb_network *n, sb_error *err)
{
    g_auto(sb_incidence) members = {0};
    SB_TRY(sb_incidence_build(fine->groups, fine->count, 1, n->count, &members, err));
    const size_t most = (size_t)fine->starts[fine->count];
    int32_t *starts = n->owned[0] = sb_fem_alloc((size_t)n->count, sizeof *starts, err);
    int32_t *columns = n->owned[1] = sb_fem_alloc(most, sizeof *columns, err);
    double *values = n->owned[2] = sb_fem_alloc(most, sizeof *values, err);
    g_autofree int32_t *ends = sb_fem_alloc((size_t)n->count, sizeof *ends, err);
    if (!starts || !columns || !values || !ends)
        return SB_ERR_MEMORY;
    int32_t links = 0;
    for (int32_t group = GROUND + 1; group < n->count; starts[++group] = links) {
        for (int32_t m = members.starts[group]; m < members.starts[group + 1]; m++) {
            const int32_t i = members.items[m];
            for (int32_t k = fine->starts[i]; k < fine->starts[i + 1]; k++) {
                const int32_t other = fine->groups[fine->columns[k]];
                if (other == group)
                    continue;
                if (ends[other] <= starts[group]) {
                    columns[links] = other;
                    ends[other] = ++links;
                }
                values[ends[other] - 1] += fine->values[k];
            }
        }
    }
    n->starts = starts;
    n->columns = columns;
    n->values = values;
    return SB_OK;
}

sb_network *sb_network_new(const sb_fem *fem, const double *stiffness, const int32_t *fixed,
                           sb_error *err)
{
    g_autoptr(sb_network) finest = g_new(sb_network, 1);
    *finest = (sb_network){.count = fem->node_count,
                           .starts = fem->row_starts,
                           .columns = fem->columns,
                           .values = stiffness};
    for (sb_network *n = finest; add_vectors(n, n == finest ? fixed : NULL, err) == SB_OK;
         n = n->coarse) {
        const int32_t count = form_groups(n);
        if (count == 1)
            return g_steal_pointer(&finest);
        n->coarse = g_new0(sb_network, 1);
        n->coarse->count = count;
        if (merge_links(n, n->coarse, err) != SB_OK)
            break;
    }
    return NULL;
}

/* ---- The iteration ---- */

static void take_step(sb_network *n, bool first);

static void relax(const sb_network *n, int32_t i)
{
    n->z[i] += n->inverse[i] * (n->r[i] - outflow(n, n->z, i));
}

static void correct_on_coarse_level(const sb_network *n)
{
    sb_network *coarse = n->coarse;
    memset(coarse->x, 0, (size_t)coarse->count * sizeof(double));
    memset(coarse->r, 0, (size_t)coarse->count * sizeof(double));
    for (int32_t i = 0; i < n->count; i++)
        if (n->groups[i] != GROUND)
            coarse->r[n->groups[i]] += n->r[i] - outflow(n, n->z, i);
    take_step(coarse, true);
    /* Two steps on every level cost no more than a multiple of the finest only if levels shrink. */
    if (5 * (int64_t)coarse->count < 2 * (int64_t)n->count)
        take_step(coarse, false);
    for (int32_t i = 0; i < n->count; i++)
        n->z[i] += coarse->x[n->groups[i]];
}

static double dot(const sb_network *n, const double *a, const double *b)
{
    double sum = 0;
    for (int32_t i = 0; i < n->count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Moves x along the correction z for its residual r, made conjugate to the last direction p. */
static void take_step(sb_network *n, bool first)
{
    memset(n->z, 0, (size_t)n->count * sizeof(double));
    for (int32_t i = 0; i < n->count; i++)
        relax(n, i);
    if (n->coarse)
        correct_on_coarse_level(n);
    for (int32_t i = n->count - 1; i >= 0; i--)
        relax(n, i);

    const double last_energy = first ? 0 : dot(n, n->p, n->q);
    const double overlap = last_energy > 0 ? dot(n, n->z, n->q) / last_energy : 0;
    for (int32_t i = 0; i < n->count; i++)
        n->p[i] = first ? n->z[i] : n->z[i] - overlap * n->p[i];
    for (int32_t i = 0; i < n->count; i++)
        n->q[i] = is_held(n, i) ? 0 : outflow(n, n->p, i);
    const double energy = dot(n, n->p, n->q);
    const double length = energy == 0 ? 0 : dot(n, n->p, n->r) / energy;
    for (int32_t i = 0; i < n->count; i++) {
        n->x[i] += length * n->p[i];
        n->r[i] -= length * n->q[i];
    }
}

/* NaN if any is. */
static double largest(const sb_network *n, const double *x)
{
    double most = 0;
    for (int32_t i = 0; i < n->count && !isnan(most); i++)
        most = fabs(x[i]) <= most ? most : fabs(x[i]);
    return most;
}

const double *sb_network_solve(sb_network *n, const double *b)
{
    /* Scaled so that products stay in range. */
    const double size = largest(n, b);
    for (int32_t i = 0; i < n->count; i++) {
        n->x[i] = 0;
        n->r[i] = size == 0 ? 0 : b[i] / size;
    }
    for (int step = 0, calm = 0; calm < CALM_STEPS; step++) {
        take_step(n, step == 0);
        const double reached = largest(n, n->x);
        if (step == MOST_STEPS || !isfinite(reached))
            return NULL;
        calm = MAX(largest(n, n->z), largest(n, n->p)) <= SETTLED * reached ? calm + 1 : 0;
    }
    for (int32_t i = 0; i < n->count; i++)
        n->x[i] *= size;
    return n->x;
}
