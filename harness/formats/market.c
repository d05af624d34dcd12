/* The Matrix Market exchange format (Boisvert, Pozo and Remington, 1996). */
#include "base/text.h"
#include "formats/matrix.h"

#include <errno.h>
#include <math.h>

enum { MOST_WORDS = 6 };
enum { COORDINATE, ARRAY };
enum { REAL, INTEGER, PATTERN, COMPLEX };
enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN };

/* What a program may have left in the imaginary part of a real number, relative to it. */
#define ROUNDING 1e-12

typedef struct reader {
    const char *path;
    FILE *file;
    char *text;
    size_t room, line;
    char *words[MOST_WORDS];
    size_t word_count; /* 0 at the end of the file. */
    int format, field, symmetry;
    size_t rows, cols;
    guint8 *given; /* A bit for each entry that a symmetric file has named. */
    sb_error *err;
} reader;

static void reader_clear(reader *r)
{
    if (r->file != NULL)
        fclose(r->file);
    free(r->text);
    g_free(r->given);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reader, reader_clear)

static sb_status at_line(const reader *r)
{
    sb_error_prefix(r->err, "%s:%zu: ", r->path, MAX(r->line, 1));
    return SB_ERR_INPUT;
}

#define FAIL(r, ...) (sb_error_set((r)->err, __VA_ARGS__), at_line(r), SB_ERR_INPUT)

/* Splits the next line that is not blank, nor a comment unless those are wanted. */
static sb_status next_line(reader *r, bool comments)
{
    for (r->word_count = 0; r->word_count == 0;) {
        const ssize_t length = getline(&r->text, &r->room, r->file);
        if (length < 0)
            return feof(r->file) ? SB_OK : FAIL(r, "%s", g_strerror(errno));
        r->line++;
        if (memchr(r->text, '\0', (size_t)length) != NULL)
            return FAIL(r, "this is not UTF-8 text; is the file compressed, or UTF-16?");
        char *rest = r->text + (r->line == 1 && g_str_has_prefix(r->text, "\xEF\xBB\xBF") ? 3 : 0);
        if (!comments && rest[strspn(rest, " \t")] == '%')
            continue;
        while (r->word_count < MOST_WORDS &&
               (r->words[r->word_count] = strtok_r(rest, " \t\r\n", &rest)) != NULL)
            r->word_count++;
    }
    return SB_OK;
}

static sb_status read_keyword(reader *r, size_t word, const char *noun, const char *const *choices,
                              int *choice)
{
    const char *typed = r->words[word];
    for (*choice = 0; choices[*choice] != NULL; ++*choice)
        if (g_ascii_strcasecmp(typed, choices[*choice]) == 0)
            return SB_OK;
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    return FAIL(r, "the %s is '%.60s', and not one of: %s", noun, typed, all);
}

static sb_status read_banner(reader *r)
{
    SB_TRY(next_line(r, true));
    if (r->word_count > 5 && r->words[0][0] == '%')
        return FAIL(r, "'%.60s' follows the banner; each line must end in LF or CRLF", r->words[5]);
    if (r->word_count != 5 || g_ascii_strcasecmp(r->words[0], "%%MatrixMarket") != 0)
        return FAIL(r,
                    "expected a banner such as '%%%%MatrixMarket matrix coordinate real general'");
    int object = 0;
    SB_TRY(read_keyword(r, 1, "object", (const char *const[]){"matrix", NULL}, &object));
    SB_TRY(read_keyword(r, 2, "format", (const char *const[]){"coordinate", "array", NULL},
                        &r->format));
    SB_TRY(read_keyword(r, 3, "field",
                        (const char *const[]){"real", "integer", "pattern", "complex", NULL},
                        &r->field));
    SB_TRY(read_keyword(
        r, 4, "symmetry",
        (const char *const[]){"general", "symmetric", "skew-symmetric", "hermitian", NULL},
        &r->symmetry));
    if (r->field == PATTERN && r->format == ARRAY)
        return FAIL(r, "a pattern needs the coordinate format");
    return SB_OK;
}

static sb_status expect_words(reader *r, size_t count, const char *what)
{
    if (r->word_count > count)
        return FAIL(r, "'%.60s' follows %s", r->words[count], what);
    return r->word_count == count ? SB_OK : FAIL(r, "expected %s", what);
}

static sb_status read_whole(reader *r, size_t word, const char *noun, uint64_t least, uint64_t most,
                            uint64_t *value)
{
    const char *text = r->words[word];
    if (!g_ascii_string_to_unsigned(text + (*text == '+'), 10, least, most, value, NULL))
        return FAIL(r, "the %s is '%.60s', and must be a whole number from %" PRIu64 " to %" PRIu64,
                    noun, text, least, most);
    return SB_OK;
}

static sb_status read_value(reader *r, size_t word, double *value)
{
    char *text = r->words[word];
    const bool plain = text[strspn(text, "0123456789+-.eEdD")] == '\0';
    /* Fortran writes the exponent of a double with D. */
    if (!plain || !sb_parse_real(g_strdelimit(text, "dD", 'E'), value))
        return FAIL(r, "'%.60s' is not a finite number", text);
    if (!isfinite(*value))
        return FAIL(r, "'%.60s' is too large for a double", text);
    if (r->field == INTEGER && *value != floor(*value))
        return FAIL(r, "'%.60s' is not an integer, as the banner says it is", text);
    return SB_OK;
}

static sb_status read_size(reader *r, uint64_t most_entries, sb_matrix *matrix, uint64_t *count)
{
    SB_TRY(next_line(r, false));
    SB_TRY(r->format == ARRAY ? expect_words(r, 2, "the numbers of rows and columns")
                              : expect_words(r, 3, "the numbers of rows, columns and entries"));
    uint64_t rows = 0, cols = 0;
    SB_TRY(read_whole(r, 0, "number of rows", 0, INT64_MAX, &rows));
    SB_TRY(read_whole(r, 1, "number of columns", 0, INT64_MAX, &cols));
    if (r->symmetry != GENERAL && rows != cols)
        return FAIL(r, "a matrix with a symmetry must be square, not %" PRIu64 " x %" PRIu64, rows,
                    cols);
    if (sb_matrix_allocate_as(matrix, r->field == COMPLEX, rows, cols, most_entries, r->err) !=
        SB_OK)
        return at_line(r);
    r->rows = rows;
    r->cols = cols;
    if (r->format == ARRAY) {
        *count = r->symmetry == GENERAL ? rows * cols
                                        : rows * (r->symmetry == SKEW ? rows - 1 : rows + 1) / 2;
        return SB_OK;
    }
    if (r->symmetry != GENERAL)
        r->given = g_malloc0(rows * cols / 8 + 1);
    return read_whole(r, 2, "number of entries", 0, INT64_MAX, count);
}

/* From this word on: none for a pattern, one number, or two for a complex entry. */
static sb_status read_entry(reader *r, size_t word, sb_complex *value)
{
    *value = (sb_complex){1, 0};
    if (r->field != PATTERN)
        SB_TRY(read_value(r, word, &value->re));
    return r->field == COMPLEX ? read_value(r, word + 1, &value->im) : SB_OK;
}

static void store(const reader *r, sb_matrix *matrix, size_t i, size_t j, sb_complex value)
{
    sb_matrix_put(matrix, i, j, value, r->line);
    const sb_complex opposite = {r->symmetry == SKEW ? 0 - value.re : value.re,
                                 r->symmetry == SYMMETRIC ? value.im : 0 - value.im};
    if (r->symmetry != GENERAL && i != j)
        sb_matrix_put(matrix, j, i, opposite, r->line);
}

static sb_status check_symmetry(reader *r, size_t i, size_t j, sb_complex value)
{
    const size_t n = r->rows;
    if (r->symmetry == SKEW && i == j && (value.re != 0 || value.im != 0))
        return FAIL(r, "the diagonal of a skew-symmetric matrix must be 0");
    if (r->symmetry == HERMITIAN && i == j && fabs(value.im) > ROUNDING * fabs(value.re))
        return FAIL(r, "the diagonal of a Hermitian matrix must be real");
    if (r->given == NULL || i == j)
        return SB_OK;
    const size_t own = i * n + j, opposite = j * n + i;
    if (r->given[opposite / 8] >> (opposite % 8) & 1)
        return FAIL(r, "(%zu, %zu) and (%zu, %zu) are both given; the banner should say 'general'",
                    i + 1, j + 1, j + 1, i + 1);
    r->given[own / 8] |= (guint8)(1 << (own % 8));
    return SB_OK;
}

static sb_status read_coordinate(reader *r, sb_matrix *matrix)
{
    SB_TRY(r->field == PATTERN   ? expect_words(r, 2, "a row and a column")
           : r->field == COMPLEX ? expect_words(r, 4, "a row, a column and a value's two parts")
                                 : expect_words(r, 3, "a row, a column and a value"));
    uint64_t i = 0, j = 0;
    SB_TRY(read_whole(r, 0, "row", 1, r->rows, &i));
    SB_TRY(read_whole(r, 1, "column", 1, r->cols, &j));
    i--, j--;
    sb_complex value;
    SB_TRY(read_entry(r, 2, &value));
    SB_TRY(check_symmetry(r, i, j, value));
    if (r->field != PATTERN) {
        value.re += sb_matrix_get(matrix, i, j).re;
        value.im += sb_matrix_get(matrix, i, j).im;
    }
    if (!isfinite(value.re) || !isfinite(value.im))
        return FAIL(r, "the sum of this entry's duplicates is too large for a double");
    store(r, matrix, i, j, value);
    return SB_OK;
}

/* Values run down the columns, and with a symmetry each column starts at or below the diagonal. */
static sb_status read_array_entry(reader *r, sb_matrix *matrix, size_t *i, size_t *j)
{
    sb_complex value;
    SB_TRY(r->field == COMPLEX ? expect_words(r, 2, "the two parts of the line's one value")
                               : expect_words(r, 1, "the line's one value"));
    SB_TRY(read_entry(r, 0, &value));
    SB_TRY(check_symmetry(r, *i, *j, value));
    store(r, matrix, *i, *j, value);
    if (++*i == r->rows) {
        ++*j;
        *i = r->symmetry == GENERAL ? 0 : *j + (r->symmetry == SKEW);
    }
    return SB_OK;
}

sb_status sb_matrix_read_market(const char *path, uint64_t most_entries, sb_matrix *matrix,
                                sb_error *err)
{
    g_auto(reader) r = {.path = path, .file = fopen(path, "rbe"), .err = err};
    if (r.file == NULL)
        return sb_fail(err, SB_ERR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    uint64_t count = 0;
    SB_TRY(read_banner(&r));
    SB_TRY(read_size(&r, most_entries, matrix, &count));
    if (count > 0 && matrix->rows * matrix->cols == 0)
        return FAIL(&r, "an empty matrix can have no entries");
    size_t i = r.symmetry == SKEW, j = 0;
    for (uint64_t done = 0; done < count; done++) {
        SB_TRY(next_line(&r, false));
        if (r.word_count == 0)
            return FAIL(&r, "the file ends after %" PRIu64 " of its %" PRIu64 " entries", done,
                        count);
        SB_TRY(r.format == ARRAY ? read_array_entry(&r, matrix, &i, &j)
                                 : read_coordinate(&r, matrix));
    }
    SB_TRY(next_line(&r, false));
    if (r.word_count > 0)
        return FAIL(&r, "more than the %" PRIu64 " entries that the size line declares", count);
    return SB_OK;
}
