/* The syntax of Gmsh files, after chapter 9 of the Gmsh 4.8 manual. */
#include "formats/gmsh-words.h"

#include <math.h>

#define CONVERT "convert it with: gmsh FILE -save -format msh41 -o NEW.msh"

/* clang-format off */
static const sb_gmsh_type types[] = {
    {2, 3, SB_TRIANGLE}, {4, 4, SB_TETRAHEDRON}, {1, 2, SB_LINE}, {15, 1, SB_POINT},
    {8, 3, SB_LINE}, {26, 4, SB_LINE}, {27, 5, SB_LINE}, {28, 6, SB_LINE},
    {9, 6, SB_TRIANGLE}, {21, 10, SB_TRIANGLE}, {23, 15, SB_TRIANGLE}, {25, 21, SB_TRIANGLE},
    {20, 9, SB_TRIANGLE}, {22, 12, SB_TRIANGLE}, {24, 15, SB_TRIANGLE},
    {11, 10, SB_TETRAHEDRON}, {29, 20, SB_TETRAHEDRON}, {30, 35, SB_TETRAHEDRON},
    {31, 56, SB_TETRAHEDRON},
    {3, 4, SB_QUADRANGLE}, {10, 9, SB_QUADRANGLE}, {16, 8, SB_QUADRANGLE},
    {36, 16, SB_QUADRANGLE}, {37, 25, SB_QUADRANGLE}, {38, 36, SB_QUADRANGLE},
    {5, 8, SB_HEXAHEDRON}, {12, 27, SB_HEXAHEDRON}, {17, 20, SB_HEXAHEDRON},
    {92, 64, SB_HEXAHEDRON}, {93, 125, SB_HEXAHEDRON},
    {6, 6, SB_PRISM}, {13, 18, SB_PRISM}, {18, 15, SB_PRISM},
    {7, 5, SB_PYRAMID}, {14, 14, SB_PYRAMID}, {19, 13, SB_PYRAMID},
};
/* clang-format on */

/* ---- Nodes ---- */

static void read_node_tag(sb_gmsh_reader *r, size_t bytes)
{
    sb_gmsh_listing *l = &r->listing;
    const int64_t tag = read_integer(r, bytes, "a node's tag");
    l->nodes = extend(r, l->nodes, l->node_count, &r->node_room, sizeof *l->nodes);
    if (ok(r))
        l->nodes[l->node_count++] = (sb_gmsh_node){.tag = tag, .offset = r->last};
}

static void read_position(sb_gmsh_reader *r, size_t index)
{
    for (int k = 0; k < 3 && ok(r); k++) {
        sb_gmsh_node *node = &r->listing.nodes[index];
        node->x[k] = read_real(r);
        if (!isfinite(node->x[k]))
            FAIL(r, "node %" PRId64 " has a coordinate that is not finite: mesh the geometry again",
                 node->tag);
    }
}

/* In version 2.2 a section's count is text even in a binary file. */
static int64_t open_section_2(sb_gmsh_reader *r, const char *what)
{
    const int64_t count = read_count(r, 0, what);
    r->raw = r->listing.binary;
    if (r->raw)
        skip_line(r);
    return count;
}

/* Returns the number of blocks. */
static int64_t open_section_4(sb_gmsh_reader *r, const char *what, int64_t *count)
{
    r->raw = r->listing.binary;
    if (r->raw)
        skip_line(r);
    const int64_t blocks = read_count(r, r->size_bytes, "the number of blocks");
    *count = read_count(r, r->size_bytes, what);
    (void)read_integer(r, r->size_bytes, "the lowest tag");
    (void)read_integer(r, r->size_bytes, "the highest tag");
    return blocks;
}

static void check_total(sb_gmsh_reader *r, int64_t left, const char *items)
{
    if (left != 0)
        FAIL(r, "the blocks hold %s %s than their section declares: " SAVE_AGAIN,
             left > 0 ? "fewer" : "more", items);
}

static void read_nodes_2(sb_gmsh_reader *r)
{
    for (int64_t left = open_section_2(r, "the number of nodes"); left > 0 && ok(r); left--) {
        read_node_tag(r, INT_BYTES);
        read_position(r, r->listing.node_count - 1);
    }
}

static void read_nodes_4(sb_gmsh_reader *r)
{
    int64_t left = 0;
    for (int64_t blocks = open_section_4(r, "the number of nodes", &left); blocks > 0 && ok(r);
         blocks--) {
        const int64_t dimension = read_integer(r, INT_BYTES, "a block's dimension");
        (void)read_integer(r, INT_BYTES, "a block's entity");
        const int64_t parametric = read_integer(r, INT_BYTES, "a block's parametric flag");
        if ((uint64_t)dimension > 3 || (uint64_t)parametric > 1)
            FAIL(r, "this is not the start of a block of nodes: " SAVE_AGAIN);
        const int64_t count = read_count(r, r->size_bytes, "the size of a block");
        const size_t first = r->listing.node_count;
        for (int64_t i = 0; i < count && ok(r); i++)
            read_node_tag(r, r->size_bytes);
        for (size_t i = first; i < r->listing.node_count && ok(r); i++) {
            read_position(r, i);
            for (int64_t k = 0; k < parametric * dimension; k++)
                (void)read_real(r);
        }
        left -= count;
    }
    check_total(r, left, "nodes");
}

/* ---- Elements ---- */

static const sb_gmsh_type *read_type(sb_gmsh_reader *r)
{
    const int64_t number = read_integer(r, INT_BYTES, "an element's type");
    for (size_t i = 0; i < SB_COUNT(types); i++)
        if (types[i].number == number)
            return &types[i];
    FAIL(r, "element type %" PRId64 " is unknown: mesh with elements of order 1 or 2", number);
    return types;
}

static sb_gmsh_element read_element_tag(sb_gmsh_reader *r, size_t bytes, const sb_gmsh_type *type)
{
    const int64_t tag = read_integer(r, bytes, "an element's tag");
    return (sb_gmsh_element){.tag = tag, .offset = r->last, .type = type};
}

/* The first of the labels of version 2.2 is the physical group. */
static void read_element(sb_gmsh_reader *r, sb_gmsh_element element, int64_t labels, size_t bytes)
{
    sb_gmsh_listing *l = &r->listing;
    for (int64_t k = 0; k < labels && ok(r); k++) {
        const int64_t label = read_integer(r, INT_BYTES, "an element's group");
        element.label = k == 0 ? (int32_t)llabs(label) : element.label;
    }
    for (int k = 0; k < element.type->nodes && ok(r); k++) {
        const int64_t tag = read_integer(r, bytes, "an element's node");
        l->references =
            extend(r, l->references, l->reference_count, &r->reference_room, sizeof tag);
        if (ok(r))
            l->references[l->reference_count++] = tag;
    }
    l->elements = extend(r, l->elements, l->element_count, &r->element_room, sizeof element);
    if (ok(r))
        l->elements[l->element_count++] = element;
}

static void read_elements_2(sb_gmsh_reader *r)
{
    int64_t left = open_section_2(r, "the number of elements");
    for (; !r->raw && left > 0 && ok(r); left--) {
        sb_gmsh_element element = read_element_tag(r, 0, NULL);
        element.type = read_type(r);
        read_element(r, element, read_count(r, 0, "an element's number of groups"), 0);
    }
    while (left > 0 && ok(r)) {
        const sb_gmsh_type *type = read_type(r);
        const int64_t count = read_count(r, INT_BYTES, "the size of a block");
        const int64_t labels = read_count(r, INT_BYTES, "a block's number of groups");
        for (int64_t i = 0; i < count && ok(r); i++)
            read_element(r, read_element_tag(r, INT_BYTES, type), labels, INT_BYTES);
        left -= count;
    }
    check_total(r, left, "elements");
}

static void read_elements_4(sb_gmsh_reader *r)
{
    int64_t left = 0;
    for (int64_t blocks = open_section_4(r, "the number of elements", &left); blocks > 0 && ok(r);
         blocks--) {
        (void)read_integer(r, INT_BYTES, "a block's dimension");
        const int32_t entity = (int32_t)read_integer(r, INT_BYTES, "a block's entity");
        const sb_gmsh_type *type = read_type(r);
        const int64_t count = read_count(r, r->size_bytes, "the size of a block");
        for (int64_t i = 0; i < count && ok(r); i++) {
            sb_gmsh_element element = read_element_tag(r, r->size_bytes, type);
            element.label = entity;
            read_element(r, element, 0, r->size_bytes);
        }
        left -= count;
    }
    check_total(r, left, "elements");
}

/* ---- Sections ---- */

static void read_format(sb_gmsh_reader *r)
{
    const span version = next_word(r);
    g_autofree char *text = quote(version);
    r->listing.version = is_word(version, "4.1") ? 4 : is_word(version, "2.2") ? 2 : 0;
    if (version.length == 0)
        fail_expecting(r, "the version", version);
    else if (r->listing.version == 0)
        FAIL(r, "format version %s is not supported, only 2.2 and 4.1: " CONVERT, text);
    const int64_t type = read_integer(r, 0, "the file type");
    const int64_t size = read_integer(r, 0, "the data size");
    if ((uint64_t)type > 1 || (type == 1 && size != 8 && (size != 4 || r->listing.version == 2)))
        FAIL(r, "file type %" PRId64 " with data size %" PRId64 " is unknown: " SAVE_AGAIN, type,
             size);
    r->size_bytes = (size_t)size;
    r->listing.binary = type == 1 && ok(r);
    if (!r->listing.binary)
        return;
    skip_line(r);
    r->swapped = false;
    const uint64_t one = read_raw(r, INT_BYTES, "the mark of the byte order");
    r->swapped = one == 1 << 24;
    if (one != 1 && !r->swapped)
        FAIL(r, "the mark of the byte order is damaged: " SAVE_AGAIN);
}

static void close_section(sb_gmsh_reader *r, const char *end)
{
    r->raw = false;
    const span word = next_word(r);
    if (!is_word(word, end))
        fail_expecting(r, end, word);
}

static void skip_section(sb_gmsh_reader *r, span name)
{
    const size_t start = r->last;
    for (skip_line(r); bytes_left(r) > 0; skip_line(r)) {
        const span word = next_word(r);
        if (word.length == name.length + 3 && is_word((span){word.text, 4}, "$End") &&
            g_ascii_strncasecmp(word.text + 4, name.text + 1, name.length - 1) == 0)
            return;
    }
    g_autofree char *text = quote(name);
    r->last = start;
    FAIL(r, "section %s never ends: the file is truncated, so copy it or " SAVE_AGAIN, text);
}

/* A mesh is of use without its groups, so damage to them is only noted. */
static void read_groups(sb_gmsh_reader *r, span name)
{
    const size_t start = r->last, after = r->at;
    if (!r->listing.damage && is_word(name, "$PhysicalNames"))
        sb_gmsh_read_names(r);
    else if (!r->listing.damage)
        sb_gmsh_read_entities(r, is_word(name, "$PartitionedEntities"));
    if (!ok(r))
        r->listing.damage = g_strdup(r->err->message);
    r->status = SB_OK;
    r->raw = false;
    r->at = after;
    r->last = start;
    skip_section(r, name);
}

static void read_section(sb_gmsh_reader *r, span name)
{
    const bool nodes = is_word(name, "$Nodes"), elements = is_word(name, "$Elements");
    if (is_word(name, "$MeshFormat")) {
        read_format(r);
        close_section(r, "$EndMeshFormat");
    } else if (is_word(name, "$NOD")) {
        FAIL(r, "format version 1 is not supported, only 2.2 and 4.1: " CONVERT);
    } else if (is_word(name, "$ParametricNodes")) {
        FAIL(r, "$ParametricNodes is not supported: save the mesh without -save_parametric, or in "
                "version 4.1");
    } else if ((nodes || elements) && r->listing.version == 0) {
        FAIL(r, "$MeshFormat must come first: " SAVE_AGAIN);
    } else if (nodes) {
        (r->listing.version == 2 ? read_nodes_2 : read_nodes_4)(r);
        close_section(r, "$EndNodes");
    } else if (elements) {
        (r->listing.version == 2 ? read_elements_2 : read_elements_4)(r);
        close_section(r, "$EndElements");
    } else if (is_word(name, "$PhysicalNames") ||
               (r->listing.version == 4 &&
                (is_word(name, "$Entities") || is_word(name, "$PartitionedEntities")))) {
        read_groups(r, name);
    } else {
        r->listing.periodic = r->listing.periodic || is_word(name, "$Periodic");
        skip_section(r, name);
    }
}

sb_status sb_gmsh_parse(const char *name, const char *data, size_t length, bool merge,
                        sb_mesh **mesh, sb_error *err)
{
    sb_gmsh_reader r = {.listing = {.name = name, .data = length > 0 ? data : "", .length = length},
                        .err = err};
    if (length >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0)
        r.at = 3;
    /* As in Gmsh, lines between sections mean nothing. */
    while (ok(&r) && bytes_left(&r) > 0) {
        const span word = next_word(&r);
        if (word.length > 0 && word.text[0] == '$')
            read_section(&r, word);
        else
            skip_line(&r);
    }
    r.last = 0;
    if (r.listing.version == 0 && length >= 2 && (data[0] == '\xff' || data[0] == '\xfe'))
        FAIL(&r, "the file is in UTF-16: save it as UTF-8");
    if (r.listing.version == 0)
        FAIL(&r, "there is no $MeshFormat, so this is not a Gmsh mesh: make one with "
                 "gmsh FILE.geo -2 (or -3)");
    if (ok(&r))
        r.status = sb_gmsh_make_mesh(&r.listing, merge, mesh, err);
    g_free(r.listing.nodes);
    g_free(r.listing.elements);
    g_free(r.listing.references);
    g_free(r.listing.memberships);
    g_free(r.listing.damage);
    return r.status;
}

sb_status sb_gmsh_read(const char *path, bool merge, sb_mesh **mesh, sb_error *err)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return sb_fail(err, SB_ERR_INPUT, "%s is not a regular file", path);
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);
    if (!file)
        return sb_fail(err, SB_ERR_INPUT, "%s", error->message);
    return sb_gmsh_parse(path, g_mapped_file_get_contents(file), g_mapped_file_get_length(file),
                         merge, mesh, err);
}
