/* The kit's loop over a batch of nonlinear systems. */
#include <solvebench/kit.h>

sb_status sb_kit_nonlinear_new(const sb_host *host, const sb_case *spec, size_t work_bytes,
                               void **job, sb_error *err)
{
    const sb_status status = sb_kit_job_new(host, spec, sizeof(sb_kit_nonlinear), job, err);
    if (status != SB_OK)
        return status;
    if (spec->precision != SB_F64)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "the kit's loop over systems is in f64");
    sb_kit_nonlinear *batch = *job;
    batch->n = sb_case_input(spec, "start")->rows;
    batch->tolerance = sb_case_setting(spec, "tolerance", 0);
    batch->max_iterations = (int32_t)sb_case_setting(spec, "max_iterations", 0);
    const size_t inputs = batch->n + sb_case_input(spec, "parameters")->rows;
    batch->systems = sb_kit_alloc(*job, batch->job.threads, sizeof(sb_kit_system *));
    for (unsigned thread = 0; thread < batch->job.threads; thread++) {
        sb_kit_system *system = sb_kit_alloc(*job, 1, sizeof *system + inputs * sizeof(double));
        void *work = sb_kit_alloc(*job, 1, work_bytes);
        if (batch->systems == NULL || system == NULL || work == NULL)
            return sb_fail(err, SB_ERR_MEMORY, "no memory for the workspaces of %u threads",
                           batch->job.threads);
        *system = (sb_kit_system){.batch = batch, .x = (double *)(system + 1), .work = work};
        batch->systems[thread] = system;
    }
    return SB_OK;
}

static void solve_range(void *job, unsigned thread, uint64_t begin, uint64_t end)
{
    const sb_kit_nonlinear *batch = job;
    const sb_case *spec = batch->job.spec;
    const sb_array *parameters = sb_case_input(spec, "parameters");
    const size_t size = spec->size, n = batch->n;
    const double *start = sb_case_input(spec, "start")->data, *values = parameters->data;
    double *x = sb_case_output(spec, "x")->data;
    int32_t *status = sb_case_output(spec, "status")->data;
    int32_t *iterations = sb_case_output(spec, "iterations")->data;
    sb_kit_system *system = batch->systems[thread];
    for (uint64_t item = begin; item < end; item++) {
        for (size_t i = 0; i < n; i++)
            system->x[i] = start[i * size + item];
        for (size_t i = 0; i < parameters->rows; i++)
            system->x[n + i] = values[i * size + item];
        system->iterations = 0;
        status[item] = (int32_t)batch->search(system);
        iterations[item] = system->iterations;
        for (size_t i = 0; i < n; i++)
            x[i * size + item] = system->x[i];
    }
}

sb_status sb_kit_nonlinear_run(void *job, SB_UNUSED double *device_time_s, SB_UNUSED sb_error *err)
{
    sb_kit_parallel(job, ((sb_kit_job *)job)->spec->size, solve_range);
    return SB_OK;
}
