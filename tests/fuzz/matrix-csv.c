#include "fuzz/matrix.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_matrix(sb_matrix_read_csv, data, size);
}
