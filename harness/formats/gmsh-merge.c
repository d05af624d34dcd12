/* Finding the nodes of a Gmsh file that lie at one place. */
#include "formats/gmsh-listing.h"

#include <math.h>

/* Two nodes coincide if they are within this share of the shortest side at either. */
#define COINCIDENT 1e-4

typedef struct placed {
    double along;
    int32_t node;
} placed;

static int compare_placed(const void *a, const void *b)
{
    const placed *x = a, *y = b;
    return x->along != y->along ? (x->along > y->along) - (x->along < y->along) : x->node - y->node;
}

static double distance(const sb_gmsh_node *a, const sb_gmsh_node *b)
{
    double most = 0;
    for (int k = 0; k < 3; k++)
        most = MAX(most, fabs(a->x[k] - b->x[k]));
    return most;
}

/* 0 for a node at no cell's corner. */
static void find_reaches(const sb_gmsh_listing *l, int dimension, double *reaches)
{
    const int64_t *nodes = l->references;
    for (size_t i = 0; i < l->element_count; nodes += l->elements[i++].type->nodes) {
        const sb_shape_facts *shape = &sb_shapes[l->elements[i].type->shape];
        for (int a = 0; shape->dimension == dimension && a < shape->corners; a++) {
            for (int b = 0; b < shape->corners; b++) {
                const double reach =
                    COINCIDENT * distance(l->nodes + nodes[a], l->nodes + nodes[b]);
                if (reach > 0 && (reaches[nodes[a]] == 0 || reach < reaches[nodes[a]]))
                    reaches[nodes[a]] = reach;
            }
        }
    }
}

bool sb_gmsh_find_twins(const sb_gmsh_listing *l, int dimension, int32_t *firsts)
{
    g_autofree double *reaches = g_try_new0(double, l->node_count);
    g_autofree placed *order = g_try_new(placed, l->node_count);
    if (!reaches || !order)
        return false;
    find_reaches(l, dimension, reaches);
    size_t count = 0;
    for (size_t i = 0; i < l->node_count; i++) {
        firsts[i] = (int32_t)i;
        if (reaches[i] > 0)
            order[count++] = (placed){sb_mesh_slant(l->nodes[i].x), (int32_t)i};
    }
    qsort(order, count, sizeof *order, compare_placed);
    for (const placed *p = order; p < order + count; p++) {
        const double reach = reaches[p->node];
        if (firsts[p->node] != p->node)
            continue;
        for (const placed *q = p + 1; q < order + count && q->along - p->along <= reach; q++)
            if (distance(l->nodes + p->node, l->nodes + q->node) <= MIN(reach, reaches[q->node]))
                firsts[q->node] = p->node;
    }
    return true;
}
