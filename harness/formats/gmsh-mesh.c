/* From what a Gmsh file lists to a mesh: the distinct cells of the highest dimension, as simplices,
 * and the pieces of its groups. */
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
    bool grouped;
    cell *cells;
    sb_piece *pieces;
    /* For each node: first the one that it merges into, and later 0 or its number as a vertex
     * plus 1. */
    int32_t *numbers;
    size_t count, piece_count, lower, curved, twins, split[SB_SHAPE_COUNT];
} selection;

void sb_mesh_free(sb_mesh *mesh)
{
    if (!mesh)
        return;
    for (size_t k = 0; k < mesh->group_count; k++) {
        g_free(mesh->groups[k].name);
        g_array_unref(mesh->groups[k].ranges);
    }
    g_free(mesh->groups);
    g_free(mesh->pieces);
    g_free(mesh->points);
    g_free(mesh->corners);
    g_free(mesh->notes);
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

/* Also counts the simplices that the elements may come to. */
static sb_status resolve_references(sb_gmsh_listing *l, size_t *simplices, sb_error *err)
{
    int64_t *tags = l->references;
    for (const sb_gmsh_element *e = l->elements; e < l->elements + l->element_count; e++) {
        for (int k = 0; k < e->type->nodes; k++, tags++) {
            const sb_gmsh_node *node = find_node(l, *tags);
            if (!node)
                return sb_gmsh_fail(l, e->offset, err,
                                    "element %" PRId64 " uses node %" PRId64 ", which is not in "
                                    "$Nodes: save the whole mesh again from Gmsh",
                                    e->tag, *tags);
            *tags = node - l->nodes;
        }
        int unused[SB_MOST_SIMPLICES][4];
        *simplices += (size_t)sb_shape_split(e->type->shape,
                                             (const uint64_t[]){0, 1, 2, 3, 4, 5, 6, 7}, unused);
    }
    return SB_OK;
}

/* A triangle's normal, or a tetrahedron's volume and two zeros, in units of its longest side. */
static void find_orientation(const selection *s, const cell *c, double *orientation)
{
    const sb_gmsh_node *nodes = s->listing->nodes;
    double sides[3][3] = {{0}}, longest = 0, volume = 0;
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
        orientation[k] = sides[0][i] * sides[1][j] - sides[0][j] * sides[1][i];
        volume += orientation[k] * sides[2][k];
    }
    if (s->dimension == 3)
        memcpy(orientation, (const double[]){volume, 0, 0}, 3 * sizeof(double));
}

/* Whether there are cells, with none flat and none turned against the first. */
static bool are_sound(const selection *s, const cell *cells, int count)
{
    double first[3] = {0}, next[3];
    for (int k = 0; k < count; k++) {
        find_orientation(s, cells + k, next);
        if (k == 0)
            memcpy(first, next, sizeof next);
        if (!(fabs(next[0]) + fabs(next[1]) + fabs(next[2]) > FLAT) ||
            first[0] * next[0] + first[1] * next[1] + first[2] * next[2] <= 0)
            return false;
    }
    return count > 0;
}

/* An element may repeat a node, as a prism that is written as a hexahedron does. The simplices that
 * repeat it are left out. */
static int split_element(sb_shape shape, const int64_t *nodes, const uint64_t *ranks, cell *cells)
{
    int simplices[SB_MOST_SIMPLICES][4], kept = 0;
    const int count = sb_shape_split(shape, ranks, simplices);
    for (int k = 0; k < count; k++) {
        bool repeats = false;
        cells[kept] = (cell){{0}};
        for (int a = 0; a <= sb_shapes[shape].dimension; a++) {
            cells[kept].corners[a] = (int32_t)nodes[simplices[k][a]];
            for (int b = 0; b < a; b++)
                repeats = repeats || cells[kept].corners[a] == cells[kept].corners[b];
        }
        kept += !repeats;
    }
    return kept;
}

static void sort_corners(cell *c, int dimension)
{
    for (int k = 1; k <= dimension; k++) {
        const int32_t corner = c->corners[k];
        int at = k;
        for (; at > 0 && c->corners[at - 1] > corner; at--)
            c->corners[at] = c->corners[at - 1];
        c->corners[at] = corner;
    }
}

static sb_status fail_unsound(const selection *s, const sb_gmsh_element *element, sb_error *err)
{
    const sb_shape_facts *shape = &sb_shapes[element->type->shape];
    if (shape->corners > shape->dimension + 1)
        return sb_gmsh_fail(s->listing, element->offset, err,
                            "element %" PRId64 " is a %s that is too flat or twisted to split into "
                            "%s: mesh that place again, or without Recombine",
                            element->tag, shape->name,
                            s->dimension == 2 ? "triangles" : "tetrahedra");
    return sb_gmsh_fail(s->listing, element->offset, err,
                        "element %" PRId64 " is degenerate, with no %s: remove it, or mesh "
                        "the geometry again",
                        element->tag, s->dimension == 2 ? "area" : "volume");
}

static sb_status add_element(selection *s, const sb_gmsh_element *element, const int64_t *nodes,
                             sb_error *err)
{
    const sb_shape shape = element->type->shape;
    const int dimension = sb_shapes[shape].dimension;
    const bool is_cell = dimension == s->dimension;
    const bool is_piece = s->grouped && (element->label != 0 || s->listing->version == 4);
    uint64_t ranks[SB_MOST_CORNERS] = {0};
    for (int k = 0; k < sb_shapes[shape].corners; k++)
        ranks[k] = (uint64_t)nodes[k];
    cell cells[SB_MOST_SIMPLICES];
    int count = split_element(shape, nodes, ranks, cells);
    /* A quadrangle that is not convex has one good diagonal, and no neighbour minds which. */
    for (uint64_t k = 0; k < 2 && is_cell && shape == SB_QUADRANGLE && !are_sound(s, cells, count);
         k++)
        count = split_element(shape, nodes, (const uint64_t[]){k, 1 - k, 2, 3}, cells);
    if (is_cell && !are_sound(s, cells, count))
        return fail_unsound(s, element, err);

    s->lower += !is_cell && !is_piece;
    s->curved += is_cell && element->type->nodes > sb_shapes[shape].corners;
    s->split[shape] += is_cell && sb_shapes[shape].corners > dimension + 1;
    for (cell *c = cells; c < cells + count; c++) {
        sort_corners(c, dimension);
        if (is_cell)
            s->cells[s->count++] = *c;
        if (is_piece)
            s->pieces[s->piece_count++] =
                (sb_piece){dimension,
                           element->label,
                           {c->corners[0], c->corners[1], c->corners[2], c->corners[3]}};
    }
    return SB_OK;
}

static sb_status add_elements(selection *s, bool merge, sb_error *err)
{
    sb_gmsh_listing *l = s->listing;
    for (size_t i = 0; i < l->node_count; i++)
        s->twins += s->numbers[i] != (int32_t)i;
    for (size_t i = 0; merge && i < l->reference_count; i++)
        l->references[i] = s->numbers[l->references[i]];
    memset(s->numbers, 0, l->node_count * sizeof *s->numbers);
    const int64_t *nodes = l->references;
    for (size_t i = 0; i < l->element_count; nodes += l->elements[i++].type->nodes)
        SB_TRY(add_element(s, l->elements + i, nodes, err));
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
    for (sb_piece *piece = s->pieces; piece < s->pieces + s->piece_count; piece++)
        for (int k = 0; k <= piece->dimension; k++)
            piece->corners[k] = s->numbers[piece->corners[k]] - 1;
    mesh->piece_count = s->piece_count;
    mesh->dimension = s->dimension;
    mesh->cell_count = (int32_t)s->count;
}

SB_PRINTF(3, 4) static void note(GString *notes, bool wanted, const char *format, ...)
{
    if (!wanted)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_string_append(notes, notes->len > 0 ? "; " : "");
    g_string_append_vprintf(notes, format, arguments);
    va_end(arguments);
}

static void note_count(GString *notes, const char *before, size_t count, const char *noun,
                       const char *after)
{
    note(notes, count > 0, "%s %zu %s%s%s", before, count, noun, count == 1 ? "" : "s", after);
}

static char *write_notes(const selection *s, const sb_mesh *mesh, size_t repeats)
{
    GString *notes = g_string_new(NULL);
    const sb_gmsh_listing *l = s->listing;
    const size_t merged = s->twins - mesh->unmerged;
    for (int shape = 0; shape < SB_SHAPE_COUNT; shape++)
        note(notes, s->split[shape] > 0, "split %zu %s into %s", s->split[shape],
             s->split[shape] == 1 ? sb_shapes[shape].name : sb_shapes[shape].plural,
             s->dimension == 2 ? "triangles" : "tetrahedra");
    note_count(notes, "merged", merged, "node", " with others at the same place");
    note_count(notes, "skipped", s->lower, "element", " of lower dimension");
    note_count(notes, "dropped", repeats, "repeated cell", "");
    note_count(notes, "dropped the curvature of", s->curved, "higher-order cell", "");
    note_count(notes, "dropped", l->node_count - merged - (size_t)mesh->vertex_count, "node",
               " at no cell's corner");
    note(notes, l->periodic, "ignored periodicity");
    note(notes, l->damage != NULL, "ignored the physical groups (%s)", l->damage ? l->damage : "");
    return g_string_free(notes, FALSE);
}

sb_status sb_gmsh_make_mesh(sb_gmsh_listing *listing, bool merge, sb_mesh **mesh, sb_error *err)
{
    SB_TRY(sort_nodes(listing, err));
    selection s = {.listing = listing};
    for (size_t i = 0; i < listing->element_count; i++)
        s.dimension = MAX(s.dimension, sb_shapes[listing->elements[i].type->shape].dimension);
    if (s.dimension < 2)
        return sb_gmsh_fail(listing, listing->length, err,
                            "there are no surfaces or volumes: mesh with gmsh -2 or -3, and "
                            "if there are physical groups, add a Physical Surface or Volume");
    size_t most = 0;
    SB_TRY(resolve_references(listing, &most, err));
    s.grouped = !listing->damage && (listing->version == 2 || listing->membership_count > 0);

    g_autofree cell *cells = s.cells = most < INT32_MAX / 4 ? g_try_new(cell, most) : NULL;
    g_autofree int32_t *numbers = s.numbers = g_try_new(int32_t, listing->node_count);
    g_autoptr(sb_mesh) made = g_new0(sb_mesh, 1);
    made->points = g_try_new(double, 3 * listing->node_count);
    made->corners = g_try_new(int32_t, 4 * most);
    made->pieces = s.pieces = g_try_new(sb_piece, s.grouped ? most : 1);
    if (!cells || !numbers || !made->points || !made->corners || !made->pieces ||
        !sb_gmsh_find_twins(listing, s.dimension, numbers))
        return sb_fail(err, SB_ERR_INPUT, "%s: the mesh is too large to hold: use a coarser one",
                       listing->name);
    SB_TRY(add_elements(&s, merge, err));
    const size_t repeats = drop_repeats(&s);
    fill_mesh(&s, made);
    sb_gmsh_make_groups(listing, made);
    made->unmerged = merge ? 0 : s.twins;
    made->notes = write_notes(&s, made, repeats);
    *mesh = g_steal_pointer(&made);
    return SB_OK;
}
