/* The large products of the opencl backend. */
#include "solvers/pinv/blas.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

/* What CLBlast calls small has kernels of its own, and these compile with the others. */
enum { WARM_UP_SIDE = 64 };

static CLBlastTranspose operation(sb_view a)
{
    return a.transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/* CLBlast pads its operands in a buffer that it would otherwise allocate at every call. */
static cl_mem padding_room(sb_dense *dense, size_t bytes)
{
    sb_buffer *room = dense->library;
    if (bytes > (room ? room->bytes : 0)) {
        sb_job_wait(dense->job);
        sb_job_discard(dense->job, room);
        dense->library = room = sb_job_scratch(dense->job, bytes);
    }
    return room ? room->native : NULL;
}

static void gemm(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c)
{
    cl_command_queue queue = sb_device_native(dense->job->device).queue;
    const bool f64 = dense->entry_bytes == 8;
    size_t bytes = 0;
    CLBlastStatusCode code = (f64 ? CLBlastDGemmTempBufferSize : CLBlastSGemmTempBufferSize)(
        CLBlastLayoutRowMajor, operation(a), operation(b), c.rows, c.cols, a.cols, a.at, a.ld, b.at,
        b.ld, c.at, c.ld, &queue, &bytes);
    cl_mem room = padding_room(dense, bytes);
    if (!sb_job_ok(dense->job))
        return;
    if (code == CLBlastSuccess && f64)
        code = CLBlastDgemmWithTempBuffer(CLBlastLayoutRowMajor, operation(a), operation(b), c.rows,
                                          c.cols, a.cols, alpha, a.buffer->native, a.at, a.ld,
                                          b.buffer->native, b.at, b.ld, beta, c.buffer->native,
                                          c.at, c.ld, &queue, NULL, room);
    else if (code == CLBlastSuccess)
        code = CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, operation(a), operation(b), c.rows,
                                          c.cols, a.cols, (float)alpha, a.buffer->native, a.at,
                                          a.ld, b.buffer->native, b.at, b.ld, (float)beta,
                                          c.buffer->native, c.at, c.ld, &queue, NULL, room);
    if (code != CLBlastSuccess)
        sb_job_fail(dense->job, SB_ERR_FAILED, "CLBlast's GEMM failed with status %d", code);
}

/* CLBlast compiles at its first call, which belongs in compile_s. */
static void open_library(sb_dense *dense)
{
    const size_t side = WARM_UP_SIDE;
    sb_buffer *zeros = sb_dense_scratch(dense, 2 * side * side);
    sb_clear(dense, zeros, 2 * side * side);
    const sb_view both = sb_view_of(zeros, 2 * side, side), a = sb_block(both, 0, 0, side, side);
    gemm(dense, 1, sb_transposed(a), a, 0, sb_block(both, side, 0, side, side));
    sb_job_wait(dense->job);
    sb_job_discard(dense->job, zeros);
}

const sb_blas sb_this_blas = {.least_side = 1024, .cuts = 4, .open = open_library, .gemm = gemm};
