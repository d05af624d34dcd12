/* What the tests share: cmocka, scratch files, and running the program as a user does. */
#ifndef SB_TESTS_SUPPORT_H
#define SB_TESTS_SUPPORT_H

#include "base/base.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

/* Every string and struct returned here lives until the test program ends. */

SB_PRINTF(1, 2) const char *text_of(const char *format, ...);
const char *source_path(const char *relative);
const char *build_path(const char *relative);
/* A path under SOLVEBENCH_EXTRA_DATA. Skips the test, and says so, if that is not set. */
const char *extra_data_path(const char *relative);
/* A path that does not exist yet, with this file name, in a folder that is removed at exit. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *contents);
const char *file_text(const char *path);

typedef struct ran {
    int status; /* The exit status, or 128 plus the signal. */
    const char *out, *err;
} ran;

/* Runs a command line with sh. `solvebench` is the program just built. */
SB_PRINTF(1, 2) const ran *shell(const char *format, ...);

/* Skips the test, and says so, if the backend was not built or has no device here. */
void need_backend(const char *name);
bool backend_usable(const char *name);

/* Reading CSV text that has a header. Rows count from 0. */
size_t csv_rows(const char *csv);
const char *csv_cell(const char *csv, size_t row, const char *column);
double csv_number(const char *csv, size_t row, const char *column);

/* Runs `solvebench run ARGUMENTS --out FOLDER`, asserts its exit status, and returns the folder. */
SB_PRINTF(2, 3) const char *run_folder(int status, const char *format, ...);
/* The text of a file in such a folder. */
const char *folder_text(const char *folder, const char *name);
/* The first value of a metric in such a folder whose case holds `part`. */
double folder_metric(const char *folder, const char *part, const char *name);

#define assert_exit(result, expected) check_exit((result), (expected), __FILE__, __LINE__)
#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)
/* Fails on NaN. */
#define assert_near(value, expected, tolerance)                                                    \
    check_near((value), (expected), (tolerance), __FILE__, __LINE__)

void check_exit(const ran *result, int expected, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void check_near(double value, double expected, double tolerance, const char *file, int line);

#endif
