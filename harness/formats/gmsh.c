/* The syntax of Gmsh files, after chapter 9 of the Gmsh 4.8 manual. */
#include "formats/gmsh-listing.h"

#include "base/text.h"

#include <math.h>

#define SAVE_AGAIN "save the mesh again from Gmsh"
#define CONVERT "convert it with: gmsh FILE -save -format msh41 -o NEW.msh"

enum { LONGEST_WORD = 400, LONGEST_QUOTE = 40, INT_BYTES = 4 };

/* clang-format off */
static const sb_gmsh_type types[] = {
    {2, 2, 3, NULL}, {4, 3, 4, NULL}, {1, 1, 2, NULL}, {15, 0, 1, NULL},
    {8, 1, 3, NULL}, {26, 1, 4, NULL}, {27, 1, 5, NULL}, {28, 1, 6, NULL},
    {9, 2, 6, NULL}, {21, 2, 10, NULL}, {23, 2, 15, NULL}, {25, 2, 21, NULL},
    {20, 2, 9, NULL}, {22, 2, 12, NULL}, {24, 2, 15, NULL},
    {11, 3, 10, NULL}, {29, 3, 20, NULL}, {30, 3, 35, NULL}, {31, 3, 56, NULL},
    {3, 2, 4, "quadrangle"}, {10, 2, 9, "quadrangle"}, {16, 2, 8, "quadrangle"},
    {5, 3, 8, "hexahedron"}, {12, 3, 27, "hexahedron"}, {17, 3, 20, "hexahedron"},
    {6, 3, 6, "prism"}, {13, 3, 18, "prism"}, {18, 3, 15, "prism"},
    {7, 3, 5, "pyramid"}, {14, 3, 14, "pyramid"}, {19, 3, 13, "pyramid"},
};
/* clang-format on */

/* The first failure sticks, and from then on every value reads as 0. */
typedef struct reader {
    sb_gmsh_listing listing;
    size_t node_room, element_room, reference_room;
    size_t at, last; /* The next byte, and where the last value began. */
    int version;     /* 2 or 4; 0 before $MeshFormat. */
    size_t size_bytes;
    bool raw, swapped; /* Values are binary now; in the other byte order. */
    sb_status status;
    sb_error *err;
} reader;

typedef struct span {
    const char *text;
    size_t length;
} span;

#define FAIL(r, ...)                                                                               \
    do {                                                                                           \
        if (ok(r))                                                                                 \
            (r)->status = sb_gmsh_fail(&(r)->listing, (r)->last, (r)->err, __VA_ARGS__);           \
    } while (0)

static bool ok(const reader *r)
{
    return r->status == SB_OK;
}

static size_t bytes_left(const reader *r)
{
    return r->listing.length - r->at;
}

/* ---- Words and values ---- */

static void skip_blanks(reader *r)
{
    while (bytes_left(r) > 0 && g_ascii_isspace(r->listing.data[r->at]))
        r->at++;
}

static span next_word(reader *r)
{
    skip_blanks(r);
    r->last = r->at;
    while (bytes_left(r) > 0 && !g_ascii_isspace(r->listing.data[r->at]))
        r->at++;
    return (span){r->listing.data + r->last, r->at - r->last};
}

/* Binary data starts straight after a line's end. */
static void skip_line(reader *r)
{
    const char *end = memchr(r->listing.data + r->at, '\n', bytes_left(r));
    r->at = end ? (size_t)(end + 1 - r->listing.data) : r->listing.length;
}

static bool is_word(span word, const char *text)
{
    return word.length == strlen(text) && g_ascii_strncasecmp(word.text, text, word.length) == 0;
}

static char *quote(span word)
{
    g_autofree char *start = g_strndup(word.text, MIN(word.length, LONGEST_QUOTE));
    return g_strescape(start, NULL);
}

static void fail_expecting(reader *r, const char *what, span found)
{
    g_autofree char *text = quote(found);
    if (found.length == 0)
        FAIL(r, "the file ends before %s: it is truncated, so copy it or " SAVE_AGAIN, what);
    else
        FAIL(r, "expected %s, and found '%s': check the counts above, or " SAVE_AGAIN, what, text);
}

static uint64_t read_raw(reader *r, size_t bytes, const char *what)
{
    r->last = r->at;
    if (bytes_left(r) < bytes) {
        fail_expecting(r, what, (span){"", 0});
        return 0;
    }
    const char *from = r->listing.data + r->at;
    r->at += bytes;
    if (bytes == INT_BYTES) {
        uint32_t word = 0;
        memcpy(&word, from, sizeof word);
        return (uint64_t)(int32_t)(r->swapped ? GUINT32_SWAP_LE_BE(word) : word);
    }
    uint64_t word = 0;
    memcpy(&word, from, sizeof word);
    return r->swapped ? GUINT64_SWAP_LE_BE(word) : word;
}

/* `bytes` is its width in a binary file. */
static int64_t read_integer(reader *r, size_t bytes, const char *what)
{
    if (!ok(r))
        return 0;
    if (r->raw)
        return (int64_t)read_raw(r, bytes, what);
    const span word = next_word(r);
    const bool negative = word.length > 1 && word.text[0] == '-';
    size_t i = negative;
    int64_t value = 0;
    for (; i < word.length && g_ascii_isdigit(word.text[i]) && value < INT64_MAX / 10; i++)
        value = 10 * value + (word.text[i] - '0');
    if (word.length == 0 || i < word.length)
        fail_expecting(r, what, word);
    return !ok(r) ? 0 : negative ? -value : value;
}

/* A count of items that each take a byte at least. */
static int64_t read_count(reader *r, size_t bytes, const char *what)
{
    const int64_t count = read_integer(r, bytes, what);
    if ((uint64_t)count > bytes_left(r))
        FAIL(r,
             "%s is %" PRId64 ", and only %zu bytes follow: the file is truncated or damaged, "
             "so copy it or " SAVE_AGAIN,
             what, count, bytes_left(r));
    return ok(r) ? count : 0;
}

static double read_real(reader *r)
{
    double value = 0;
    if (ok(r) && r->raw) {
        const uint64_t word = read_raw(r, sizeof word, "a coordinate");
        memcpy(&value, &word, sizeof value);
    } else if (ok(r)) {
        const span word = next_word(r);
        char text[LONGEST_WORD + 1];
        const size_t length = MIN(word.length, LONGEST_WORD);
        memcpy(text, word.text, length);
        text[length] = '\0';
        if (strlen(text) != word.length || !sb_parse_real(text, &value))
            fail_expecting(r, strchr(text, ',') ? "a number with a decimal point" : "a coordinate",
                           word);
    }
    return value;
}

/* Makes room for one more item. Arrays grow with what is read, never with what is declared. */
static void *extend(reader *r, void *items, size_t count, size_t *room, size_t item_bytes)
{
    if (count < *room || !ok(r))
        return items;
    const size_t wanted = 2 * count + 1024;
    void *grown = count < INT32_MAX / 2 ? g_try_realloc_n(items, wanted, item_bytes) : NULL;
    if (!grown) {
        FAIL(r, "the mesh is too large to hold: use a coarser one");
        return items;
    }
    *room = wanted;
    return grown;
}

/* ---- Nodes ---- */

static void read_node_tag(reader *r, size_t bytes)
{
    sb_gmsh_listing *l = &r->listing;
    const int64_t tag = read_integer(r, bytes, "a node's tag");
    l->nodes = extend(r, l->nodes, l->node_count, &r->node_room, sizeof *l->nodes);
    if (ok(r))
        l->nodes[l->node_count++] = (sb_gmsh_node){.tag = tag, .offset = r->last};
}

static void read_position(reader *r, size_t index)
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
static int64_t open_section_2(reader *r, const char *what)
{
    const int64_t count = read_count(r, 0, what);
    r->raw = r->listing.binary;
    if (r->raw)
        skip_line(r);
    return count;
}

/* Returns the number of blocks. */
static int64_t open_section_4(reader *r, const char *what, int64_t *count)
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

static void check_total(reader *r, int64_t left, const char *items)
{
    if (left != 0)
        FAIL(r, "the blocks hold %s %s than their section declares: " SAVE_AGAIN,
             left > 0 ? "fewer" : "more", items);
}

static void read_nodes_2(reader *r)
{
    for (int64_t left = open_section_2(r, "the number of nodes"); left > 0 && ok(r); left--) {
        read_node_tag(r, INT_BYTES);
        read_position(r, r->listing.node_count - 1);
    }
}

static void read_nodes_4(reader *r)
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

static const sb_gmsh_type *read_type(reader *r)
{
    const int64_t number = read_integer(r, INT_BYTES, "an element's type");
    for (size_t i = 0; i < SB_COUNT(types); i++)
        if (types[i].number == number)
            return &types[i];
    FAIL(r,
         "element type %" PRId64 " is unknown: mesh with triangles or tetrahedra, of order 5 "
         "or less",
         number);
    return types;
}

static sb_gmsh_element read_element_tag(reader *r, size_t bytes, const sb_gmsh_type *type)
{
    const int64_t tag = read_integer(r, bytes, "an element's tag");
    return (sb_gmsh_element){tag, r->last, type};
}

static void read_element(reader *r, sb_gmsh_element element, int64_t labels, size_t bytes)
{
    sb_gmsh_listing *l = &r->listing;
    for (; labels > 0 && ok(r); labels--)
        (void)read_integer(r, INT_BYTES, "an element's group");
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

static void read_elements_2(reader *r)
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

static void read_elements_4(reader *r)
{
    int64_t left = 0;
    for (int64_t blocks = open_section_4(r, "the number of elements", &left); blocks > 0 && ok(r);
         blocks--) {
        (void)read_integer(r, INT_BYTES, "a block's dimension");
        (void)read_integer(r, INT_BYTES, "a block's entity");
        const sb_gmsh_type *type = read_type(r);
        const int64_t count = read_count(r, r->size_bytes, "the size of a block");
        for (int64_t i = 0; i < count && ok(r); i++)
            read_element(r, read_element_tag(r, r->size_bytes, type), 0, r->size_bytes);
        left -= count;
    }
    check_total(r, left, "elements");
}

/* ---- Sections ---- */

static void read_format(reader *r)
{
    const span version = next_word(r);
    g_autofree char *text = quote(version);
    r->version = is_word(version, "4.1") ? 4 : is_word(version, "2.2") ? 2 : 0;
    if (version.length == 0)
        fail_expecting(r, "the version", version);
    else if (r->version == 0)
        FAIL(r, "format version %s is not supported, only 2.2 and 4.1: " CONVERT, text);
    const int64_t type = read_integer(r, 0, "the file type");
    const int64_t size = read_integer(r, 0, "the data size");
    if ((uint64_t)type > 1 || (type == 1 && size != 8 && (size != 4 || r->version == 2)))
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

static void close_section(reader *r, const char *end)
{
    r->raw = false;
    const span word = next_word(r);
    if (!is_word(word, end))
        fail_expecting(r, end, word);
}

static void skip_section(reader *r, span name)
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

static void read_section(reader *r, span name)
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
    } else if ((nodes || elements) && r->version == 0) {
        FAIL(r, "$MeshFormat must come first: " SAVE_AGAIN);
    } else if (nodes) {
        (r->version == 2 ? read_nodes_2 : read_nodes_4)(r);
        close_section(r, "$EndNodes");
    } else if (elements) {
        (r->version == 2 ? read_elements_2 : read_elements_4)(r);
        close_section(r, "$EndElements");
    } else {
        r->listing.periodic = r->listing.periodic || is_word(name, "$Periodic");
        skip_section(r, name);
    }
}

sb_status sb_gmsh_parse(const char *name, const char *data, size_t length, sb_mesh **mesh,
                        GString *notes, sb_error *err)
{
    reader r = {.listing = {.name = name, .data = length > 0 ? data : "", .length = length},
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
    if (r.version == 0 && length >= 2 && (data[0] == '\xff' || data[0] == '\xfe'))
        FAIL(&r, "the file is in UTF-16: save it as UTF-8");
    if (r.version == 0)
        FAIL(&r, "there is no $MeshFormat, so this is not a Gmsh mesh: make one with "
                 "gmsh FILE.geo -2 (or -3)");
    if (ok(&r))
        r.status = sb_gmsh_make_mesh(&r.listing, mesh, notes, err);
    g_free(r.listing.nodes);
    g_free(r.listing.elements);
    g_free(r.listing.references);
    return r.status;
}

sb_status sb_gmsh_read(const char *path, sb_mesh **mesh, GString *notes, sb_error *err)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return sb_fail(err, SB_ERR_INPUT, "%s is not a regular file", path);
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);
    if (!file)
        return sb_fail(err, SB_ERR_INPUT, "%s", error->message);
    return sb_gmsh_parse(path, g_mapped_file_get_contents(file), g_mapped_file_get_length(file),
                         mesh, notes, err);
}
