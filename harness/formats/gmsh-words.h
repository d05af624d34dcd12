/* The words and values of a Gmsh file, in text or binary, for the files that read its sections. */
#ifndef SB_FORMATS_GMSH_WORDS_H
#define SB_FORMATS_GMSH_WORDS_H

#include "base/text.h"
#include "formats/gmsh-listing.h"

#define SAVE_AGAIN "save the mesh again from Gmsh"

enum { LONGEST_WORD = 400, LONGEST_QUOTE = 40, INT_BYTES = 4 };

/* The first failure sticks, and from then on every value reads as 0. */
typedef struct sb_gmsh_reader {
    sb_gmsh_listing listing;
    size_t node_room, element_room, reference_room, membership_room;
    size_t at, last; /* The next byte, and where the last value began. */
    size_t size_bytes;
    bool raw, swapped; /* Values are binary now; in the other byte order. */
    sb_status status;
    sb_error *err;
} sb_gmsh_reader;

typedef struct span {
    const char *text;
    size_t length;
} span;

#define FAIL(r, ...)                                                                               \
    do {                                                                                           \
        if (ok(r))                                                                                 \
            (r)->status = sb_gmsh_fail(&(r)->listing, (r)->last, (r)->err, __VA_ARGS__);           \
    } while (0)

static inline bool ok(const sb_gmsh_reader *r)
{
    return r->status == SB_OK;
}

static inline size_t bytes_left(const sb_gmsh_reader *r)
{
    return r->listing.length - r->at;
}

static inline void skip_blanks(sb_gmsh_reader *r)
{
    while (bytes_left(r) > 0 && g_ascii_isspace(r->listing.data[r->at]))
        r->at++;
}

static inline span next_word(sb_gmsh_reader *r)
{
    skip_blanks(r);
    r->last = r->at;
    while (bytes_left(r) > 0 && !g_ascii_isspace(r->listing.data[r->at]))
        r->at++;
    return (span){r->listing.data + r->last, r->at - r->last};
}

/* Binary data starts straight after a line's end. */
static inline void skip_line(sb_gmsh_reader *r)
{
    const char *end = memchr(r->listing.data + r->at, '\n', bytes_left(r));
    r->at = end ? (size_t)(end + 1 - r->listing.data) : r->listing.length;
}

static inline bool is_word(span word, const char *text)
{
    return word.length == strlen(text) && g_ascii_strncasecmp(word.text, text, word.length) == 0;
}

static inline char *quote(span word)
{
    g_autofree char *start = g_strndup(word.text, MIN(word.length, LONGEST_QUOTE));
    return g_strescape(start, NULL);
}

static inline void fail_expecting(sb_gmsh_reader *r, const char *what, span found)
{
    g_autofree char *text = quote(found);
    if (found.length == 0)
        FAIL(r, "the file ends before %s: it is truncated, so copy it or " SAVE_AGAIN, what);
    else
        FAIL(r, "expected %s, and found '%s': check the counts above, or " SAVE_AGAIN, what, text);
}

static inline uint64_t read_raw(sb_gmsh_reader *r, size_t bytes, const char *what)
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
static inline int64_t read_integer(sb_gmsh_reader *r, size_t bytes, const char *what)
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
static inline int64_t read_count(sb_gmsh_reader *r, size_t bytes, const char *what)
{
    const int64_t count = read_integer(r, bytes, what);
    if ((uint64_t)count > bytes_left(r))
        FAIL(r,
             "%s is %" PRId64 ", and only %zu bytes follow: the file is truncated or damaged, "
             "so copy it or " SAVE_AGAIN,
             what, count, bytes_left(r));
    return ok(r) ? count : 0;
}

static inline double read_real(sb_gmsh_reader *r)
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
static inline void *extend(sb_gmsh_reader *r, void *items, size_t count, size_t *room,
                           size_t item_bytes)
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

/* In gmsh-groups.c: $PhysicalNames, and $Entities or $PartitionedEntities. */
void sb_gmsh_read_names(sb_gmsh_reader *r);
void sb_gmsh_read_entities(sb_gmsh_reader *r, bool partitioned);

#endif
