/* Physical groups: which of them a table's key names, and where their pieces lie in the ordered
 * mesh. */
#include "families/fem/fem.h"

#include "base/text.h"
#include "model/script.h"

enum { MOST_LISTED = 24 };

static const char *const kinds[] = {"points", "curves", "surfaces", "volumes"};

static void describe_group(GString *text, const sb_mesh_group *group)
{
    if (group->name)
        g_string_append_printf(text, "'%s' (tag %d)", group->name, group->tag);
    else
        g_string_append_printf(text, "tag %d", group->tag);
}

static char *list_groups(const sb_mesh *mesh)
{
    if (!mesh || mesh->group_count == 0)
        return g_strdup(mesh ? "it has none: define Physical groups in Gmsh, and save it again"
                             : "a built-in mesh has none: use a Gmsh file");
    GString *text = g_string_new("it has");
    size_t listed = 0;
    for (const sb_mesh_group *g = mesh->groups; g < mesh->groups + mesh->group_count; g++) {
        const bool opens = g == mesh->groups || g->dimension != g[-1].dimension;
        listed = opens ? 1 : listed + 1;
        if (opens)
            g_string_append_printf(text, "%s the %s ", g == mesh->groups ? "" : ";",
                                   kinds[g->dimension]);
        else if (listed <= MOST_LISTED + 1)
            g_string_append(text, listed <= MOST_LISTED ? ", " : " and more");
        if (listed <= MOST_LISTED)
            describe_group(text, g);
    }
    return g_string_free(text, FALSE);
}

/* Adds the groups of one dimension that have the key as their name, or else as their tag. */
static void add_matches(const sb_mesh *mesh, int dimension, bool by_name, sb_fem_entry *entry)
{
    uint64_t tag = 0;
    const bool numeric = sb_parse_count(entry->key, &tag);
    for (const sb_mesh_group *g = mesh->groups; g < mesh->groups + mesh->group_count; g++)
        if (g->dimension == dimension &&
            (by_name ? g_strcmp0(g->name, entry->key) == 0 : numeric && (uint64_t)g->tag == tag))
            g_ptr_array_add(entry->groups, (void *)g);
}

sb_status sb_fem_match_groups(const sb_fem_problem *problem, sb_fem_field field,
                              sb_fem_entry *entry, sb_error *err)
{
    const sb_mesh *mesh = problem->mesh;
    const char *name = sb_fem_field_names[field];
    const int d = problem->element->dimension;
    const int fitting = field == SB_FEM_BOUNDARY || field == SB_FEM_FLUX ? d - 1 : d;
    /* Tags repeat in each dimension, so the one that fits comes first, and then the lower ones. */
    for (int k = 0; mesh && k < 2 * (d + 1) && entry->groups->len == 0; k++)
        add_matches(mesh, (fitting - k % (d + 1) + d + 1) % (d + 1), k <= d, entry);
    g_autofree char *known = entry->groups->len == 0 ? list_groups(mesh) : NULL;
    if (known)
        return sb_script_fail(problem->script, name, err, "%s: %s has no group '%s'; %s", name,
                              problem->name, entry->key, known);
    const int found = ((const sb_mesh_group *)entry->groups->pdata[0])->dimension;
    if (found != fitting && field != SB_FEM_BOUNDARY)
        return sb_script_fail(problem->script, name, err,
                              "%s: the group '%s' is of %s, and must be of %s", name, entry->key,
                              kinds[found], kinds[fitting]);
    return SB_OK;
}

/* ---- Places ---- */

void sb_fem_locator_clear(sb_fem_locator *locator)
{
    sb_incidence_clear(&locator->around);
    g_clear_pointer(&locator->numbers, g_free);
}

sb_status sb_fem_locator_build(const sb_fem_system *system, const sb_mesh *mesh,
                               sb_fem_locator *locator, sb_error *err)
{
    *locator = (sb_fem_locator){.system = system, .mesh = mesh};
    if (!system->problem->mesh || system->problem->mesh->group_count == 0)
        return SB_OK;
    locator->numbers = sb_fem_alloc((size_t)mesh->vertex_count, sizeof(int32_t), err);
    if (!locator->numbers)
        return SB_ERR_MEMORY;
    for (int32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        locator->numbers[system->origins[vertex]] = vertex;
    return sb_incidence_build(mesh->corners, mesh->cell_count, mesh->dimension + 1,
                              mesh->vertex_count, &locator->around, err);
}

/* A side with no corners if no cell has the piece. */
static sb_fem_side locate(const sb_fem_locator *l, const sb_piece *piece)
{
    const int width = l->mesh->dimension + 1;
    int32_t vertices[4] = {0};
    for (int k = 0; k <= piece->dimension; k++) {
        if (piece->corners[k] < 0)
            return (sb_fem_side){0};
        vertices[k] = l->numbers[piece->corners[k]];
    }
    for (int32_t at = l->around.starts[vertices[0]]; at < l->around.starts[vertices[0] + 1]; at++) {
        const int32_t cell = l->around.items[at];
        unsigned corners = 0;
        for (int c = 0; c < width; c++)
            for (int k = 0; k <= piece->dimension; k++)
                corners |= (unsigned)(l->mesh->corners[(ptrdiff_t)cell * width + c] == vertices[k])
                           << c;
        if (__builtin_popcount(corners) == piece->dimension + 1)
            return (sb_fem_side){cell, corners};
    }
    return (sb_fem_side){0};
}

/* False if some piece is no side of a cell. */
static bool add_sides(const sb_fem_locator *l, const sb_mesh_group *group, GArray *sides)
{
    for (guint r = 0; r < group->ranges->len; r++) {
        const sb_piece_range range = g_array_index(group->ranges, sb_piece_range, r);
        for (size_t k = range.first; k < range.end; k++) {
            const sb_fem_side side = locate(l, l->system->problem->mesh->pieces + k);
            if (side.corners == 0)
                return false;
            g_array_append_val(sides, side);
        }
    }
    return true;
}

sb_status sb_fem_find_sides(const sb_fem_locator *l, sb_fem_field field, const sb_fem_entry *entry,
                            GArray *sides, sb_error *err)
{
    g_array_set_size(sides, 0);
    for (guint k = 0; k < entry->groups->len; k++)
        if (!add_sides(l, entry->groups->pdata[k], sides))
            return sb_script_fail(
                l->system->problem->script, sb_fem_field_names[field], err,
                "%s: the group '%s' does not follow the sides of the cells: embed "
                "it in the geometry, or use BooleanFragments, and mesh again",
                sb_fem_field_names[field], entry->key);
    return SB_OK;
}

static void label_cells(const sb_fem_locator *l, const sb_mesh_group *group, int32_t *tags)
{
    g_autoptr(GArray) sides = g_array_new(FALSE, FALSE, sizeof(sb_fem_side));
    if (group->dimension == l->mesh->dimension)
        (void)add_sides(l, group, sides);
    for (guint k = 0; k < sides->len; k++)
        tags[g_array_index(sides, sb_fem_side, k).cell] = group->tag;
}

void sb_fem_label_cells(const sb_fem_locator *l, int32_t *tags)
{
    const sb_fem_problem *problem = l->system->problem;
    for (size_t k = problem->mesh ? problem->mesh->group_count : 0; k-- > 0;)
        label_cells(l, problem->mesh->groups + k, tags);
    const GPtrArray *materials = problem->tables[SB_FEM_CONDUCTIVITY];
    for (guint e = 0; materials && e < materials->len; e++) {
        const GPtrArray *groups = ((const sb_fem_entry *)materials->pdata[e])->groups;
        for (guint k = 0; k < groups->len; k++)
            label_cells(l, groups->pdata[k], tags);
    }
}

char *sb_fem_describe_cell(const sb_fem_system *system, int32_t cell)
{
    const sb_mesh *mesh = system->problem->mesh;
    const double *x = system->points + 3 * (size_t)sb_fem_cell(&system->fem, cell)[0];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "at (%g, %g, %g)", x[0], x[1], x[2]);
    for (size_t k = 0; mesh && k < mesh->group_count; k++) {
        if (mesh->groups[k].dimension == mesh->dimension &&
            mesh->groups[k].tag == system->cell_tags[cell]) {
            g_string_append(text, ", in the group ");
            describe_group(text, mesh->groups + k);
        }
    }
    return g_string_free(text, FALSE);
}
