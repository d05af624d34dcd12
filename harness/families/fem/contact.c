/* How the parts of a mesh hang together: whether some touch without being joined, and whether each
 * has a fixed node. */
#include "families/fem/fem.h"

#include <math.h>

/* A point lies on a facet if it is within this share of the facet's size. */
#define ON_FACET 1e-4

typedef struct facet {
    double along, centre[3];
    const double *corners[3]; /* A line repeats its second. */
} facet;

static int compare_facets(const void *a, const void *b)
{
    const double x = ((const facet *)a)->along, y = ((const facet *)b)->along;
    return (x > y) - (x < y);
}

static facet facet_of(const sb_mesh *mesh, int32_t cell, int opposite)
{
    const int d = mesh->dimension;
    facet f = {0};
    for (int c = 0; c < 3; c++) {
        const int corner = MIN(c, d - 1) + (MIN(c, d - 1) >= opposite);
        f.corners[c] = mesh->points + 3 * (size_t)mesh->corners[(ptrdiff_t)cell * (d + 1) + corner];
        for (int k = 0; c < d && k < 3; k++)
            f.centre[k] += f.corners[c][k] / d;
    }
    f.along = sb_mesh_slant(f.centre);
    return f;
}

/* By the point's coordinates s and t along the facet's sides u and v. */
static bool lies_on(const facet *f, const double *point)
{
    double u[3], v[3], w[3], uu = 0, uv = 0, vv = 0, uw = 0, vw = 0, away = 0;
    for (int k = 0; k < 3; k++) {
        u[k] = f->corners[1][k] - f->corners[0][k];
        v[k] = f->corners[2][k] - f->corners[0][k];
        w[k] = point[k] - f->corners[0][k];
        uu += u[k] * u[k];
        uv += u[k] * v[k];
        vv += v[k] * v[k];
        uw += u[k] * w[k];
        vw += v[k] * w[k];
    }
    const double t = f->corners[1] == f->corners[2] ? 0 : (uu * vw - uv * uw) / (uu * vv - uv * uv);
    const double s = (uw - t * uv) / uu;
    for (int k = 0; k < 3; k++)
        away += (w[k] - s * u[k] - t * v[k]) * (w[k] - s * u[k] - t * v[k]);
    return s >= 0 && t >= 0 && s + t <= 1 && away <= ON_FACET * ON_FACET * MIN(uu, vv);
}

/* Only the centres whose slant lies between those of the facet's corners can be on it. */
static const facet *find_covered(const facet *facets, size_t count, size_t own)
{
    const facet *f = facets + own;
    double reach = 0;
    for (int c = 0; c < 3; c++)
        reach = fmax(reach, fabs(sb_mesh_slant(f->corners[c]) - f->along));
    for (size_t k = own + 1; k < count && facets[k].along - f->along <= reach; k++)
        if (lies_on(f, facets[k].centre))
            return facets + k;
    for (size_t k = own; k-- > 0 && f->along - facets[k].along <= reach;)
        if (lies_on(f, facets[k].centre))
            return facets + k;
    return NULL;
}

sb_status sb_fem_warn_of_contact(const char *name, const sb_mesh *mesh, const uint8_t *exposed,
                                 sb_error *err)
{
    size_t count = 0;
    for (int32_t cell = 0; cell < mesh->cell_count; cell++)
        count += (size_t)__builtin_popcount(exposed[cell]);
    g_autofree facet *facets = sb_fem_alloc(count, sizeof *facets, err);
    if (!facets)
        return SB_ERR_MEMORY;
    count = 0;
    for (int32_t cell = 0; cell < mesh->cell_count; cell++)
        for (int c = 0; c <= mesh->dimension; c++)
            if (exposed[cell] >> c & 1)
                facets[count++] = facet_of(mesh, cell, c);
    qsort(facets, count, sizeof *facets, compare_facets);
    const facet *covered = NULL;
    for (size_t k = 0; k < count && !covered; k++)
        covered = find_covered(facets, count, k);
    if (covered)
        sb_fem_notice(
            "%s: warning: at (%g, %g, %g), parts touch without sharing nodes, so they are "
            "solved apart. Their meshes do not match there, so -P merge=1 cannot join "
            "them: use BooleanFragments or Coherence in Gmsh",
            name, covered->centre[0], covered->centre[1], covered->centre[2]);
    return SB_OK;
}

static int32_t find_root(int32_t *parents, int32_t vertex)
{
    while (parents[vertex] != vertex)
        vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
}

sb_status sb_fem_check_anchored(const sb_fem_system *system, sb_error *err)
{
    const sb_fem *fem = &system->fem;
    g_autofree int32_t *parents = sb_fem_alloc((size_t)fem->vertex_count, sizeof *parents, err);
    if (!parents)
        return SB_ERR_MEMORY;
    /* The fixed vertices start as one part, whose root is the one past the last. */
    const int32_t ground = fem->vertex_count;
    for (int32_t v = 0; v <= ground; v++)
        parents[v] = v < ground && system->fixed[v] ? ground : v;
    for (int32_t cell = 0; cell < fem->cell_count; cell++) {
        for (int c = 1; c <= fem->dimension; c++) {
            const int32_t a = find_root(parents, sb_fem_cell(fem, cell)[0]);
            const int32_t b = find_root(parents, sb_fem_cell(fem, cell)[c]);
            parents[MIN(a, b)] = MAX(a, b);
        }
    }
    int32_t cell = 0;
    while (cell < fem->cell_count && find_root(parents, sb_fem_cell(fem, cell)[0]) == ground)
        cell++;
    if (cell == fem->cell_count)
        return SB_OK;
    const sb_fem_problem *problem = system->problem;
    g_autofree char *place = sb_fem_describe_cell(system, cell);
    if (!problem->tables[SB_FEM_BOUNDARY] && !problem->tables[SB_FEM_FLUX])
        return sb_fail(err, SB_ERR_INPUT,
                       "%s: %s, a part of the mesh is closed, so it has no boundary and no unique "
                       "solution: mesh its volume (gmsh -3), or only assemble it with `run`",
                       problem->name, place);
    return sb_fail(
        err, SB_ERR_INPUT,
        "%s: %s, a part of the mesh has nothing fixed, so it has no unique solution: add "
        "one of its groups to `boundary`%s",
        problem->name, place,
        problem->mesh && problem->mesh->unmerged > 0 ? ", or join it to the others with -P merge=1"
                                                     : "");
}
