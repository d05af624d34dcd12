/* Finds a file's separator and its header, by trying each separator on its first rows. */
#include "formats/table-cells.h"

enum { SAMPLE_ROWS = 50 };

sb_spellings sb_spellings_of(const char *const *known)
{
    sb_spellings names = {g_hash_table_new(g_str_hash, g_str_equal),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (size_t i = 0; known != NULL && known[i] != NULL; i++) {
        if (!g_hash_table_add(names.exact, (void *)known[i]))
            continue;
        char *lower = g_ascii_strdown(known[i], -1);
        bool twice = g_hash_table_contains(names.folded, lower);
        g_hash_table_insert(names.folded, lower, twice ? NULL : (void *)known[i]);
    }
    return names;
}

void sb_spellings_clear(sb_spellings *names)
{
    g_hash_table_unref(names->exact);
    g_hash_table_unref(names->folded);
}

const char *sb_spellings_find(const sb_spellings *names, const char *typed)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(typed, -1));
    const char *exact = g_hash_table_lookup(names->exact, typed);
    return exact != NULL ? exact : g_hash_table_lookup(names->folded, lower);
}

/* How well a separator suits a file. */
typedef struct fit {
    size_t understood; /* Known names in the header, or rows of a matrix that are all numbers. */
    size_t cells;
    size_t top; /* The header, or the first row of a matrix. */
    char separator;
} fit;

static bool fits_better(fit a, fit b)
{
    return a.understood != b.understood ? a.understood > b.understood : a.cells > b.cells;
}

static fit fit_header(const sb_table *sample, const sb_spellings *names)
{
    fit best = {0};
    bool data_seen = false;
    for (size_t row = 0; row < sb_cells_height(sample); row++) {
        fit this = {.cells = sb_cells_width(sample, row), .top = row};
        for (size_t column = 0; column < this.cells; column++)
            this.understood += sb_spellings_find(names, sb_cells_at(sample, row, column)) != NULL;
        size_t numbers = sb_cells_numbers_in(sample, row);
        if (numbers == this.cells)
            break;
        data_seen = data_seen || numbers > 0;
        if (this.understood > best.understood ||
            (best.understood == 0 && !data_seen && this.cells >= best.cells))
            best = this;
    }
    return best;
}

static fit fit_matrix(const sb_table *sample)
{
    fit all = {0};
    for (size_t row = 0; row < sb_cells_height(sample); row++) {
        size_t numbers = sb_cells_numbers_in(sample, row);
        const char *first = sb_cells_at(sample, row, 0);
        /* A first row with a mistyped or missing number in it is not a title. */
        const char *bare = first + strspn(first, "+-.");
        bool words = numbers == 0 && *bare != '\0' && *first != '#' && !g_ascii_isdigit(*bare) &&
                     (sb_cell_is_word(first) || !g_ascii_isalpha(*first));
        if (row == all.top && words) {
            all.top++;
        } else {
            all.understood +=
                numbers > 0 && numbers + sb_cell_is_word(first) == sb_cells_width(sample, row);
            all.cells += sb_cells_width(sample, row);
        }
    }
    return all;
}

static fit best_fit(const char *text, const char *separators, sb_table_kind kind,
                    const sb_spellings *names)
{
    fit best = {0};
    for (const char *separator = separators; *separator != '\0'; separator++) {
        g_autoptr(sb_table) sample = sb_table_new("", *separator);
        sb_error ignored;
        (void)sb_cells_split(sample, text, &(sb_split){.top = SIZE_MAX, .most_rows = SAMPLE_ROWS},
                             &ignored);
        fit this = kind == SB_TABLE_MATRIX ? fit_matrix(sample) : fit_header(sample, names);
        this.separator = *separator;
        /* Titles and names have spaces in them too, so spaces part a header only as a last resort.
         */
        if (*separator == ' ' && kind != SB_TABLE_MATRIX && separator != separators &&
            (best.understood > 0 || this.understood < 2))
            continue;
        if (separator == separators || fits_better(this, best))
            best = this;
    }
    return best;
}

/* NumPy and NONMEM put the header in a comment. Uncovers the one, among the comments that open the
 * file, that has the most known names. */
static void uncover_header(char *text, const char *separators, const sb_spellings *names)
{
    char *header = NULL;
    size_t most = 0;
    char *line = text + strspn(text, " \r\n");
    for (size_t i = 0; i < SAMPLE_ROWS && *line == '#'; i++) {
        const size_t length = strcspn(line, "\r\n"), hashes = strspn(line, "#");
        g_autofree char *bare = g_strndup(line + hashes, length - hashes);
        const size_t understood = best_fit(bare, separators, SB_TABLE_HEADED, names).understood;
        if (understood > 0 && understood >= most) {
            header = line;
            most = understood;
        }
        line += length + strspn(line + length, " \r\n");
    }
    if (header != NULL)
        memset(header, ' ', strspn(header, "#"));
}

size_t sb_cells_lay_out(sb_table *table, char *text, sb_table_kind kind, const sb_spellings *names)
{
    char separators[] = ",;\t ";
    const char *declared = text + (*text == '"');
    if (g_ascii_strncasecmp(declared, "sep=", 4) == 0 && strcspn(declared, "\r\n") > 4) {
        g_strlcpy(separators, declared + 4, 2);
        memset(text, ' ', strcspn(text, "\r\n"));
    }
    fit best = best_fit(text, separators, kind, names);
    if (kind != SB_TABLE_MATRIX && best.understood == 0) {
        uncover_header(text, separators, names);
        best = best_fit(text, separators, kind, names);
    }
    table->separator = best.separator;
    return best.top;
}
