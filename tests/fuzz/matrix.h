/* What the fuzzers of the two matrix readers share. */
#ifndef SB_TESTS_FUZZ_MATRIX_H
#define SB_TESTS_FUZZ_MATRIX_H

#include "formats/matrix.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

typedef sb_status matrix_reader(const char *path, uint64_t most_entries, sb_matrix *matrix,
                                sb_error *err);

/* Any bytes give either a finite matrix within the limit, or a refusal that names the file. */
static inline int fuzz_matrix(matrix_reader *read_matrix, const uint8_t *data, size_t size)
{
    enum { MOST_ENTRIES = 1 << 14 };
    const int file = memfd_create("matrix", 0);
    g_assert(write(file, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    g_auto(sb_matrix) matrix = {0};
    sb_error err;
    const sb_status status = read_matrix(path, MOST_ENTRIES, &matrix, &err);
    close(file);
    if (status != SB_OK) {
        g_assert(status == SB_ERR_INPUT && strstr(err.message, path) != NULL);
        return 0;
    }
    g_assert(matrix.rows * matrix.cols <= MOST_ENTRIES);
    for (size_t i = 0; i < matrix.rows * matrix.cols; i++)
        g_assert(isfinite(matrix.values[i]) && fabs(matrix.values[i]) <= matrix.largest);
    return 0;
}

#endif
