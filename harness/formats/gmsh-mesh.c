/* From what a Gmsh file lists to a mesh: the distinct cells of the highest dimension. */
#include "formats/gmsh-listing.h"

#include <math.h>

/* A cell is flat if its sides span less than this share of the square or cube of the longest. */
#define FLAT 1e-12

typedef struct cell {
    int32_t corners[4]; /* Ascending places among the sorted nodes. */
} cell;

typedef struct selection {
    sb_gmsh_listing *listing;
    int dimension;
    cell *cells;
    int32_t *numbers; /* For each node: 0, or its number as a vertex plus 1. */
    size_t count, lower, curved;
} selection;

void sb_mesh_free(sb_mesh *mesh)
{
    if (!mesh)
        return;
    g_free(mesh->points);
    g_free(mesh->corners);
    g_free(mesh);
}

void sb_gmsh_error(const sb_gmsh_listing *listing, size_t offset, sb_error *err, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    if (listing->binary) {
        sb_error_prefix(err, "%s: byte %zu: ", listing->name, offset);
        return;
    }
    size_t line = 1;
    for (size_t i = 0; i < offset && i + 1 < listing->length; i++)
        line += listing->data[i] == '\n';
    sb_error_prefix(err, "%s:%zu: ", listing->name, line);
}

static int compare_nodes(const void *a, const void *b)
{
    const int64_t x = ((const sb_gmsh_node *)a)->tag, y = ((const sb_gmsh_node *)b)->tag;
    return (x > y) - (x < y);
}

static int compare_cells(const void *a, const void *b)
{
    const int32_t *x = ((const cell *)a)->corners, *y = ((const cell *)b)->corners;
    int c = 0;
    while (c < 3 && x[c] == y[c])
        c++;
    return x[c] - y[c];
}

static sb_status sort_nodes(sb_gmsh_listing *l, sb_error *err)
{
    if (l->node_count == 0)
        return sb_gmsh_fail(l, l->length, err,
                            "there are no nodes: mesh the geometry (gmsh -2 or -3) before saving");
    qsort(l->nodes, l->node_count, sizeof *l->nodes, compare_nodes);
    for (const sb_gmsh_node *node = l->nodes + 1; node < l->nodes + l->node_count; node++)
        if (node->tag == node[-1].tag)
            return sb_gmsh_fail(l, MAX(node->offset, node[-1].offset), err,
                                "node %" PRId64 " is defined twice: give each node its own tag",
                                node->tag);
    return SB_OK;
}

static const sb_gmsh_node *find_node(const sb_gmsh_listing *l, int64_t tag)
{
    /* Tags usually have no gaps. */
    const uint64_t guess = (uint64_t)tag - (uint64_t)l->nodes[0].tag;
    if (guess < l->node_count && l->nodes[guess].tag == tag)
        return l->nodes + guess;
    return bsearch(&(sb_gmsh_node){.tag = tag}, l->nodes, l->node_count, sizeof *l->nodes,
                   compare_nodes);
}

static bool is_flat(const selection *s, const cell *c)
{
    const sb_gmsh_node *nodes = s->listing->nodes;
    double sides[3][3] = {{0}}, longest = 0, area = 0, volume = 0;
    for (int a = 0; a < s->dimension; a++) {
        for (int k = 0; k < 3; k++) {
            sides[a][k] = nodes[c->corners[a + 1]].x[k] - nodes[c->corners[0]].x[k];
            longest = fmax(longest, fabs(sides[a][k]));
        }
    }
    for (int k = 0; k < 9; k++)
        sides[k / 3][k % 3] /= longest;
    for (int k = 0; k < 3; k++) {
        const int i = (k + 1) % 3, j = (k + 2) % 3;
        const double normal = sides[0][i] * sides[1][j] - sides[0][j] * sides[1][i];
        area += fabs(normal);
        volume += normal * sides[2][k];
    }
    return !((s->dimension == 2 ? area : fabs(volume)) > FLAT);
}

static sb_status add_element(selection *s, const sb_gmsh_element *element, const int64_t *tags,
                             sb_error *err)
{
    const sb_gmsh_listing *l = s->listing;
    const sb_gmsh_type *type = element->type;
    cell c = {{0}};
    for (int k = 0; k < type->nodes; k++) {
        const sb_gmsh_node *node = find_node(l, tags[k]);
        if (!node)
            return sb_gmsh_fail(l, element->offset, err,
                                "element %" PRId64 " uses node %" PRId64 ", which is not in "
                                "$Nodes: save the whole mesh again from Gmsh",
                                element->tag, tags[k]);
        if (k > s->dimension || k > 3)
            continue;
        int at = k;
        for (; at > 0 && c.corners[at - 1] > node - l->nodes; at--)
            c.corners[at] = c.corners[at - 1];
        c.corners[at] = (int32_t)(node - l->nodes);
    }
    if (type->dimension < s->dimension) {
        s->lower++;
        return SB_OK;
    }
    if (type->shape)
        return sb_gmsh_fail(l, element->offset, err,
                            "element %" PRId64 " is a %s, and cells must be triangles or "
                            "tetrahedra: mesh without Recombine",
                            element->tag, type->shape);
    if (is_flat(s, &c))
        return sb_gmsh_fail(l, element->offset, err,
                            "element %" PRId64 " is degenerate, with no %s: remove it, or mesh "
                            "the geometry again",
                            element->tag, s->dimension == 2 ? "area" : "volume");
    s->curved += type->nodes > s->dimension + 1;
    s->cells[s->count++] = c;
    return SB_OK;
}

/* Version 2.2 lists a cell once for each of its physical groups. */
static size_t drop_repeats(selection *s)
{
    const size_t listed = s->count;
    qsort(s->cells, listed, sizeof *s->cells, compare_cells);
    s->count = 1;
    for (size_t i = 1; i < listed; i++)
        if (compare_cells(s->cells + i, s->cells + s->count - 1) != 0)
            s->cells[s->count++] = s->cells[i];
    return listed - s->count;
}

static void fill_mesh(const selection *s, sb_mesh *mesh)
{
    const size_t width = (size_t)s->dimension + 1;
    for (size_t i = 0; i < s->count * width; i++)
        s->numbers[s->cells[i / width].corners[i % width]] = 1;
    for (size_t i = 0; i < s->listing->node_count; i++) {
        if (!s->numbers[i])
            continue;
        memcpy(mesh->points + 3 * (size_t)mesh->vertex_count, s->listing->nodes[i].x,
               3 * sizeof(double));
        s->numbers[i] = ++mesh->vertex_count;
    }
    for (size_t i = 0; i < s->count * width; i++)
        mesh->corners[i] = s->numbers[s->cells[i / width].corners[i % width]] - 1;
    mesh->dimension = s->dimension;
    mesh->cell_count = (int32_t)s->count;
}

static void note(GString *notes, const char *before, size_t count, const char *noun,
                 const char *after)
{
    if (count > 0)
        g_string_append_printf(notes, "%s%s %zu %s%s%s", notes->len > 0 ? "; " : "", before, count,
                               noun, count == 1 ? "" : "s", after);
}

sb_status sb_gmsh_make_mesh(sb_gmsh_listing *listing, sb_mesh **mesh, GString *notes, sb_error *err)
{
    SB_TRY(sort_nodes(listing, err));
    selection s = {.listing = listing};
    for (size_t i = 0; i < listing->element_count; i++)
        s.dimension = MAX(s.dimension, listing->elements[i].type->dimension);
    if (s.dimension < 2)
        return sb_gmsh_fail(listing, listing->length, err,
                            "there are no triangles or tetrahedra: mesh with gmsh -2 or -3, and "
                            "if there are physical groups, add a Physical Surface or Volume");

    g_autofree cell *cells = s.cells = g_try_new(cell, listing->element_count);
    g_autofree int32_t *numbers = s.numbers = g_try_new0(int32_t, listing->node_count);
    g_autoptr(sb_mesh) made = g_new0(sb_mesh, 1);
    made->points = g_try_new(double, 3 * listing->node_count);
    made->corners = g_try_new(int32_t, 4 * listing->element_count);
    if (!cells || !numbers || !made->points || !made->corners)
        return sb_fail(err, SB_ERR_INPUT, "%s: the mesh is too large to hold: use a coarser one",
                       listing->name);
    const int64_t *tags = listing->references;
    for (size_t i = 0; i < listing->element_count; tags += listing->elements[i++].type->nodes)
        SB_TRY(add_element(&s, listing->elements + i, tags, err));
    const size_t repeats = drop_repeats(&s);
    fill_mesh(&s, made);

    note(notes, "skipped", s.lower, "element", " of lower dimension");
    note(notes, "dropped", repeats, "repeated cell", "");
    note(notes, "dropped the curvature of", s.curved, "higher-order cell", "");
    note(notes, "dropped", listing->node_count - (size_t)made->vertex_count, "node",
         " at no cell's corner");
    if (listing->periodic)
        g_string_append_printf(notes, "%signored periodicity", notes->len > 0 ? "; " : "");
    *mesh = g_steal_pointer(&made);
    return SB_OK;
}
