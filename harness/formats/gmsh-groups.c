/* Physical groups: the sections that declare them, and the mesh's list of them. */
#include "formats/gmsh-words.h"

static void add_membership(sb_gmsh_reader *r, sb_gmsh_membership membership)
{
    sb_gmsh_listing *l = &r->listing;
    l->memberships =
        extend(r, l->memberships, l->membership_count, &r->membership_room, sizeof membership);
    if (ok(r))
        l->memberships[l->membership_count++] = membership;
}

/* This section is text even in a binary file. A name is the rest of its line, within quotes. */
void sb_gmsh_read_names(sb_gmsh_reader *r)
{
    for (int64_t left = read_count(r, 0, "the number of names"); left > 0 && ok(r); left--) {
        sb_gmsh_membership named = {.dimension = (int)read_integer(r, 0, "a group's dimension")};
        named.tag = (int32_t)read_integer(r, 0, "a group's tag");
        const char *name = r->listing.data + r->at;
        skip_line(r);
        const char *end = r->listing.data + r->at;
        while (name < end && g_ascii_isspace(*name))
            name++;
        while (name < end && g_ascii_isspace(end[-1]))
            end--;
        const bool quoted = end - name >= 2 && name[0] == '"' && end[-1] == '"';
        named.name = name + quoted;
        named.name_length = (size_t)(end - quoted - named.name);
        add_membership(r, named);
    }
}

static void skip_integers(sb_gmsh_reader *r, int64_t count, const char *what)
{
    for (; count > 0 && ok(r); count--)
        (void)read_integer(r, INT_BYTES, what);
}

/* An entity between partitions repeats the groups of the entity that it cuts, and is in none. */
static void read_entity(sb_gmsh_reader *r, int dimension, bool partitioned)
{
    sb_gmsh_membership member = {.dimension = dimension};
    member.label = (int32_t)read_integer(r, INT_BYTES, "an entity's tag");
    const int64_t parent =
        partitioned ? read_integer(r, INT_BYTES, "a parent's dimension") : dimension;
    if (partitioned) {
        skip_integers(r, 1, "a parent's tag");
        skip_integers(r, read_count(r, r->size_bytes, "a number of partitions"), "a partition");
    }
    for (int k = 0; k < (dimension == 0 ? 3 : 6); k++)
        (void)read_real(r);
    for (int64_t left = read_count(r, r->size_bytes, "an entity's number of groups");
         left > 0 && ok(r); left--) {
        /* The sign is an orientation. */
        member.tag = (int32_t)llabs(read_integer(r, INT_BYTES, "an entity's group"));
        if (parent == dimension)
            add_membership(r, member);
    }
    if (dimension > 0)
        skip_integers(r, read_count(r, r->size_bytes, "an entity's number of sides"),
                      "an entity's side");
}

void sb_gmsh_read_entities(sb_gmsh_reader *r, bool partitioned)
{
    r->raw = r->listing.binary;
    if (r->raw)
        skip_line(r);
    if (partitioned) {
        (void)read_integer(r, r->size_bytes, "the number of partitions");
        skip_integers(r, 2 * read_count(r, r->size_bytes, "the number of ghosts"), "a ghost");
    }
    int64_t counts[4];
    for (int dimension = 0; dimension < 4; dimension++)
        counts[dimension] = read_count(r, r->size_bytes, "the number of entities");
    for (int dimension = 0; dimension < 4; dimension++)
        for (int64_t k = 0; k < counts[dimension] && ok(r); k++)
            read_entity(r, dimension, partitioned);
}

/* ---- The mesh's groups ---- */

static int compare_pairs(int64_t a, int64_t b, int64_t then_a, int64_t then_b)
{
    return a != b ? (a > b) - (a < b) : (then_a > then_b) - (then_a < then_b);
}

static int compare_pieces(const void *a, const void *b)
{
    const sb_piece *x = a, *y = b;
    return compare_pairs(x->dimension, y->dimension, x->label, y->label);
}

static int compare_memberships(const void *a, const void *b)
{
    const sb_gmsh_membership *x = a, *y = b;
    const int by_group = compare_pairs(x->dimension, y->dimension, x->tag, y->tag);
    return by_group ? by_group : compare_pairs(x->label, y->label, !x->name, !y->name);
}

/* The first piece that is not before this dimension and label. */
static size_t find_piece(const sb_mesh *mesh, int dimension, int64_t label)
{
    size_t first = 0;
    for (size_t end = mesh->piece_count; first < end;) {
        const size_t middle = (first + end) / 2;
        const sb_piece *piece = mesh->pieces + middle;
        if (compare_pairs(piece->dimension, dimension, piece->label, label) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void add_to_group(sb_mesh *mesh, const sb_gmsh_membership *m, sb_mesh_group *group)
{
    if (m->name) {
        g_free(group->name);
        group->name =
            m->name_length > 0 ? g_utf8_make_valid(m->name, (gssize)m->name_length) : NULL;
        return;
    }
    const sb_piece_range range = {find_piece(mesh, m->dimension, m->label),
                                  find_piece(mesh, m->dimension, (int64_t)m->label + 1)};
    if (range.first < range.end)
        g_array_append_val(group->ranges, range);
}

/* In version 2.2 an element's label is its group. */
static void add_own_groups(const sb_mesh *mesh, GArray *memberships)
{
    for (const sb_piece *p = mesh->pieces; p < mesh->pieces + mesh->piece_count; p++) {
        const sb_gmsh_membership own = {
            .dimension = p->dimension, .tag = p->label, .label = p->label};
        if (p == mesh->pieces || compare_pieces(p, p - 1) != 0)
            g_array_append_val(memberships, own);
    }
}

void sb_gmsh_make_groups(const sb_gmsh_listing *listing, sb_mesh *mesh)
{
    if (mesh->piece_count > 0)
        qsort(mesh->pieces, mesh->piece_count, sizeof *mesh->pieces, compare_pieces);
    g_autoptr(GArray) memberships = g_array_new(FALSE, FALSE, sizeof(sb_gmsh_membership));
    g_array_append_vals(memberships, listing->memberships, (guint)listing->membership_count);
    if (listing->version == 2)
        add_own_groups(mesh, memberships);
    g_array_sort(memberships, compare_memberships);

    GArray *groups = g_array_new(FALSE, FALSE, sizeof(sb_mesh_group));
    for (guint first = 0, end = 0; first < memberships->len; first = end) {
        const sb_gmsh_membership *all = &g_array_index(memberships, sb_gmsh_membership, 0);
        sb_mesh_group group = {all[first].dimension, all[first].tag, NULL,
                               g_array_new(FALSE, FALSE, sizeof(sb_piece_range))};
        for (; end < memberships->len && all[end].dimension == group.dimension &&
               all[end].tag == group.tag;
             end++)
            if (end == first || compare_memberships(all + end, all + end - 1) != 0)
                add_to_group(mesh, all + end, &group);
        if (group.ranges->len > 0) {
            g_array_append_val(groups, group);
        } else {
            g_free(group.name);
            g_array_unref(group.ranges);
        }
    }
    mesh->group_count = groups->len;
    mesh->groups = (sb_mesh_group *)(void *)g_array_free(groups, FALSE);
}
