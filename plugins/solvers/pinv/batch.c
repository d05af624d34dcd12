#include "solvers/pinv/batch.h"

#include <solvebench/pinv.h>

/* What a GPU's work item can keep in its registers. */
enum { REGISTER_BYTES = 800, MOST_UNROLLED_WORDS = 128 };
#define LARGEST_WORKSPACE_BYTES ((size_t)1 << 30)

static bool opencl_on_cpu(const sb_job *job)
{
    return job->traits->host_processor && job->traits->kind == SB_KIND_GPU;
}

bool sb_pinv_batch_source(sb_pinv_batch *batch, sb_job *job)
{
    const sb_case *spec = job->spec;
    batch->count = (uint64_t)sb_case_setting(spec, "batch", 0);
    if (batch->count == 0)
        return false;
    const size_t rows = (size_t)sb_case_setting(spec, "rows", 0);
    const size_t columns = (size_t)sb_case_setting(spec, "columns", 0);
    const size_t words = (rows + columns + 1) * MIN(rows, columns);
    /* Unrolled, it takes an OpenCL compiler for CPUs too long. */
    if (words > MIN(REGISTER_BYTES / sb_type_bytes(spec->precision), MOST_UNROLLED_WORDS) ||
        opencl_on_cpu(job))
        batch->workspace_words = words + MIN(rows, columns); /* For the pivots' places. */
    sb_job_define(job, "ROWS", (int64_t)MAX(rows, columns));
    sb_job_define(job, "COLUMNS", (int64_t)MIN(rows, columns));
    sb_job_define(job, "WIDE", rows < columns);
    sb_job_define(job, "IN_REGISTERS", batch->workspace_words == 0);
    sb_job_define(job, "ON_HOST", job->traits->host_processor);
    sb_job_define(job, "SOLVED", SB_PINV_SOLVED);
    sb_job_define(job, "UNCLAIMED", SB_PINV_UNCLAIMED);
    sb_job_define(job, "NOT_FINITE", SB_PINV_NOT_FINITE);
    sb_job_define(job, "TOO_LARGE", SB_PINV_OVERFLOW);
    sb_job_include(job, "pinv/batch.h");
    return true;
}

void sb_pinv_batch_prepare(sb_pinv_batch *batch, sb_job *job)
{
    batch->a = sb_job_input(job, "a");
    batch->x = sb_job_output(job, "x");
    batch->status = sb_job_output(job, "status");
    batch->rank = sb_job_output(job, "rank");
    batch->workers = sb_job_work_items(job, batch->count);
    if (batch->workspace_words == 0)
        return;
    const size_t worker_bytes =
        batch->workspace_words * job->lanes * sb_type_bytes(job->spec->precision);
    const size_t room = MIN(LARGEST_WORKSPACE_BYTES, job->traits->largest_buffer_bytes / 2);
    const uint64_t resident = opencl_on_cpu(job) ? job->traits->units : sb_job_resident(job);
    batch->workers = MAX(MIN(MIN(batch->workers, resident), room / worker_bytes), 1);
    batch->workspace = sb_job_scratch(job, batch->workers * worker_bytes);
}

void sb_pinv_batch_run(const sb_pinv_batch *batch, sb_job *job)
{
    SB_LAUNCH(job, "invert_batch", batch->workers, opencl_on_cpu(job) ? 1 : 0,
              sb_arg_i64((int64_t)batch->count), sb_arg_buffer(batch->a),
              sb_arg_scalar(job, sb_case_setting(job->spec, "cutoff", 0)), sb_arg_buffer(batch->x),
              sb_arg_buffer(batch->status), sb_arg_buffer(batch->rank),
              sb_arg_buffer(batch->workspace), sb_arg_i64((int64_t)batch->workers));
}
