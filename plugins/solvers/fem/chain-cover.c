/* Covering cells with chains. The first free cell takes the longest chain of free cells round any
 * of its hinges. */
#include "solvers/fem/chains.h"

/* A free cell at a hinge, and its other two vertices. */
typedef struct rung {
    int32_t cell, ends[2];
} rung;

/* Returns false if the cell lacks a vertex of the hinge. A triangle's hinge has one vertex twice.
 */
static bool rung_of(const sb_fem *fem, int32_t cell, const int32_t *hinge, rung *l)
{
    const int32_t *corners = sb_fem_cell(fem, cell);
    int32_t others[4] = {0}, count = 0;
    for (int32_t k = 0; k < fem->cell_nodes; k++) {
        others[count] = corners[k];
        count += corners[k] != hinge[0] && corners[k] != hinge[1];
    }
    *l = (rung){cell, {others[0], others[1]}};
    return count == 2;
}

/* Moves rungs to the chain's end for as long as one fits. Returns how many are left. */
static int32_t extend(sb_chain *chain, rung *rungs, int32_t count)
{
    for (int32_t k = 0; k < count && chain->length < SB_LONGEST_CHAIN; k++) {
        const int32_t end = chain->rim[chain->length];
        if (rungs[k].ends[0] != end && rungs[k].ends[1] != end)
            continue;
        chain->cells[chain->length++] = rungs[k].cell;
        chain->rim[chain->length] = rungs[k].ends[rungs[k].ends[0] == end];
        rungs[k] = rungs[--count];
        k = -1;
    }
    return count;
}

static void reverse(int32_t *items, int32_t count)
{
    for (int32_t k = 0; k < count / 2; k++) {
        const int32_t item = items[k];
        items[k] = items[count - 1 - k];
        items[count - 1 - k] = item;
    }
}

static sb_chain chain_round(const sb_chain_plan *plan, int32_t cell, int32_t end_cell,
                            int32_t first, int32_t second)
{
    const sb_fem *fem = plan->fem;
    sb_chain chain = {.length = 1, .hinge = {first, second}, .cells = {cell}};
    rung rungs[SB_FEM_MOST_VALENCE];
    rung_of(fem, cell, chain.hinge, rungs);
    memcpy(chain.rim, rungs->ends, sizeof rungs->ends);
    int32_t count = 0;
    for (int32_t k = plan->uses.starts[first]; k < plan->uses.starts[first + 1]; k++) {
        const int32_t other = plan->uses.uses[k] / fem->cell_nodes;
        if (other > cell && other < end_cell && !plan->taken[other])
            count += rung_of(fem, other, chain.hinge, rungs + count);
    }
    count = extend(&chain, rungs, count);
    reverse(chain.rim, chain.length + 1);
    reverse(chain.cells, chain.length);
    extend(&chain, rungs, count);
    return chain;
}

static void take_chain(sb_chain_plan *plan, int32_t cell, int32_t end_cell, sb_chain *chain)
{
    const int32_t *corners = sb_fem_cell(plan->fem, cell), n = plan->fem->cell_nodes;
    for (int32_t a = 0; a < n; a++) {
        for (int32_t b = a; b < n; b++) {
            if ((a == b) != (plan->fem->dimension == 2))
                continue;
            const sb_chain tried = chain_round(plan, cell, end_cell, corners[a], corners[b]);
            if (tried.length > chain->length)
                *chain = tried;
        }
    }
    for (int32_t k = 0; k < chain->length; k++)
        plan->taken[chain->cells[k]] = true;
}

static int longer_first(const void *a, const void *b)
{
    const sb_chain *x = a, *y = b;
    return x->length != y->length ? y->length - x->length : x->cells[0] - y->cells[0];
}

void sb_chains_cover(sb_chain_plan *plan, int32_t first_cell, int32_t end_cell, sb_list *chains)
{
    memset(plan->taken + first_cell, 0, (size_t)(end_cell - first_cell) * sizeof *plan->taken);
    chains->bytes = 0;
    for (int32_t cell = first_cell; cell < end_cell; cell++) {
        sb_chain *chain =
            plan->taken[cell] ? NULL : sb_list_extend(plan->job, chains, 1, sizeof *chain);
        if (chain)
            take_chain(plan, cell, end_cell, chain);
    }
    if (chains->bytes > 0)
        qsort(chains->data, chains->bytes / sizeof(sb_chain), sizeof(sb_chain), longer_first);
}
