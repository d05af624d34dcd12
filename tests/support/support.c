#include "support/support.h"

#include "base/text.h"

#include <csv.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/wait.h>

static void *keep(void *memory)
{
    static GPtrArray *kept;
    if (kept == NULL)
        kept = g_ptr_array_new();
    g_ptr_array_add(kept, memory);
    return memory;
}

#define FORMATTED(text, format)                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const char *text = keep(g_strdup_vprintf(format, arguments));                                  \
    va_end(arguments)

const char *text_of(const char *format, ...)
{
    FORMATTED(text, format);
    return text;
}

const char *source_path(const char *relative)
{
    return text_of("%s/%s", SB_SOURCE_ROOT, relative);
}

const char *build_path(const char *relative)
{
    return text_of("%s/%s", SB_BUILD_ROOT, relative);
}

const char *extra_data_path(const char *relative)
{
    const char *folder = g_getenv("SOLVEBENCH_EXTRA_DATA");
    if (folder == NULL || folder[0] == '\0') {
        print_message("skipped: %s is third-party data; set SOLVEBENCH_EXTRA_DATA\n", relative);
        skip();
    }
    return text_of("%s/%s", folder, relative);
}

static char *scratch_root;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
    static unsigned serial;
    if (scratch_root == NULL) {
        scratch_root = g_dir_make_tmp("solvebench-test-XXXXXX", NULL);
        assert_non_null(scratch_root);
        atexit(remove_scratch);
    }
    const char *folder = text_of("%s/%u", scratch_root, serial++);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    return text_of("%s/%s", folder, name);
}

const char *scratch_file(const char *name, const char *contents)
{
    const char *path = scratch_path(name);
    assert_true(g_file_set_contents_full(path, contents, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

const char *file_text(const char *path)
{
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        fail_msg("cannot read %s", path);
    return keep(text);
}

const ran *shell(const char *format, ...)
{
    FORMATTED(line, format);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "PATH",
                                         text_of("%s:%s", SB_BUILD_ROOT, g_getenv("PATH")), TRUE);
    const char *argv[] = {"/bin/sh", "-c", line, NULL};
    char *out = NULL;
    char *err = NULL;
    int wait_status = 0;
    assert_true(g_spawn_sync(NULL, (char **)argv, env, G_SPAWN_DEFAULT, NULL, NULL, &out, &err,
                             &wait_status, NULL));
    ran *result = keep(g_new(ran, 1));
    result->status =
        WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
    result->out = keep(out);
    result->err = keep(err);
    return result;
}

bool backend_usable(const char *name)
{
    static const char *listing;
    if (listing == NULL)
        listing = shell("solvebench list backends")->out;
    return g_regex_match_simple(text_of("^%s +usable", name), listing, G_REGEX_MULTILINE, 0);
}

void need_backend(const char *name)
{
    if (!backend_usable(name)) {
        print_message("skipped: the %s backend is not usable here\n", name);
        skip();
    }
}

static void add_cell(void *cell, size_t length, void *context)
{
    GPtrArray *rows = context;
    g_ptr_array_add(rows->pdata[rows->len - 1], g_strndup(length > 0 ? cell : "", length));
}

static void end_row(int terminator, void *rows)
{
    (void)terminator;
    g_ptr_array_add(rows, g_ptr_array_new());
}

/* Rows of cells, with one empty row at the end. The last text parsed is remembered. */
static const GPtrArray *parsed(const char *csv)
{
    static const char *last;
    static GPtrArray *rows;
    if (last != NULL && strcmp(last, csv) == 0)
        return rows;
    last = keep(g_strdup(csv));
    rows = keep(g_ptr_array_new());
    end_row(0, rows);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT);
    assert_int_equal(csv_parse(&parser, csv, strlen(csv), add_cell, end_row, rows), strlen(csv));
    csv_fini(&parser, add_cell, end_row, rows);
    csv_free(&parser);
    assert_true(rows->len >= 2);
    return rows;
}

size_t csv_rows(const char *csv)
{
    return parsed(csv)->len - 2;
}

const char *csv_cell(const char *csv, size_t row, const char *column)
{
    const GPtrArray *rows = parsed(csv);
    guint at = 0;
    if (!g_ptr_array_find_with_equal_func(rows->pdata[0], column, g_str_equal, &at))
        fail_msg("no column %s in:\n%.300s", column, csv);
    assert_true(row + 2 < rows->len);
    const GPtrArray *cells = rows->pdata[row + 1];
    assert_true(at < cells->len);
    return cells->pdata[at];
}

double csv_number(const char *csv, size_t row, const char *column)
{
    const char *cell = csv_cell(csv, row, column);
    double value = 0;
    if (!sb_parse_real(cell, &value))
        fail_msg("'%s' in column %s is not a number", cell, column);
    return value;
}

const char *run_folder(int status, const char *format, ...)
{
    FORMATTED(line, format);
    const char *folder = scratch_path("run");
    assert_exit(shell("solvebench run %s --samples 1 --no-roofline --out %s", line, folder),
                status);
    return folder;
}

const char *folder_text(const char *folder, const char *name)
{
    return file_text(text_of("%s/%s", folder, name));
}

double folder_metric(const char *folder, const char *part, const char *name)
{
    const char *csv = folder_text(folder, "metrics.csv");
    for (size_t row = 0; row < csv_rows(csv); row++)
        if (strcmp(csv_cell(csv, row, "name"), name) == 0 &&
            strstr(csv_cell(csv, row, "case"), part) != NULL)
            return csv_number(csv, row, "value");
    fail_msg("no metric %s for a case like %s", name, part);
    return NAN;
}

void check_exit(const ran *result, int expected, const char *file, int line)
{
    if (result->status == expected)
        return;
    fprintf(stderr, "exit status %d, not %d\n%.3000s\n%.3000s\n", result->status, expected,
            result->out, result->err);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part) != NULL)
        return;
    fprintf(stderr, "'%s' is not in:\n%.3000s\n", part, text);
    _fail(file, line);
}

void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%.17g is not within %g of %.17g\n", value, tolerance, expected);
    _fail(file, line);
}
