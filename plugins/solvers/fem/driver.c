/* Finite element assembly on the built-in backends: what every strategy needs. */
#include "solvers/fem/assembly.h"

#include "kit/codegen.h"

#define METHOD(name, flags, summary)                                                               \
    {                                                                                              \
        NULL, name, SB_F64 | SB_F32, flags, NULL, summary                                          \
    }

static const sb_driver_method methods[] = {
    {SB_KIND_ANY, SB_KIND_ANY,
     METHOD("row-owner", 0, "each row has one owner, which computes all the cells at it")},
    {SB_KIND_ANY, 0, METHOD("local-elem", 0, "a cell for each thread, one colour at a time")},
    {SB_KIND_GPU, 0,
     METHOD("global-nz", 0, "records in global memory, then a sum for each non-zero")},
    {SB_KIND_GPU, 0,
     METHOD("shared-nz", 0, "records in shared memory, then a sum for each non-zero")},
    {SB_KIND_GPU, 0, METHOD("shared-elem", 0, "threads share a cell, one colour at a time")},
    {SB_KIND_ANY, 0, METHOD("atomic", SB_METHOD_VARIES, "all cells at once, with atomic sums")},
};

static const sb_strategy *const strategies[SB_COUNT(methods)] = {
    &sb_row_owner, &sb_local_elem, &sb_global_nz, &sb_shared_nz, &sb_shared_elem, &sb_atomic};

static void write_tables(sb_job *job)
{
    const sb_array *tables = sb_case_input(job->spec, "tables");
    g_string_append(job->source, "CONSTANT scalar tables[] = {");
    for (size_t i = 0; i < tables->rows * tables->cols; i++) {
        g_string_append(job->source, i % 4 == 0 ? "\n    " : " ");
        sb_codegen_literal(job->source, sb_real_at(tables, (int64_t)i), tables->type);
        g_string_append_c(job->source, ',');
    }
    g_string_append(job->source, "\n};\n");
}

static void write_source(sb_job *job)
{
    sb_assembly *a = job->state;
    a->fem = sb_fem_of(job->spec);
    a->real_bytes = sb_type_bytes(job->spec->precision);
    a->own = g_malloc0(strategies[job->method]->state_bytes);
    sb_job_define(job, "DIMENSION", a->fem.dimension);
    sb_job_define(job, "SPACE", a->fem.space);
    sb_job_define(job, "NODES", a->fem.cell_nodes);
    write_tables(job);
    strategies[job->method]->source(job);
    sb_solver_source(job);
}

static void prepare(sb_job *job)
{
    sb_assembly *a = job->state;
    a->coordinates = sb_job_input(job, "coordinates");
    a->conductivity = sb_job_input(job, "conductivity");
    a->source = sb_job_input(job, "source");
    a->stiffness = sb_job_output(job, "stiffness");
    a->load = sb_job_output(job, "load");
    strategies[job->method]->prepare(job);
    sb_job_metric(job, "setup_bytes", a->setup_bytes);
    sb_solver_prepare(job);
}

static void run(sb_job *job)
{
    strategies[job->method]->run(job);
}

static void release(sb_job *job)
{
    g_free(((sb_assembly *)job->state)->own);
}

const sb_driver sb_fem_driver = {
    .family = "fem",
    .methods = methods,
    .method_count = SB_COUNT(methods),
    .state_bytes = sizeof(sb_assembly),
    .source = write_source,
    .create = sb_solver_create,
    .prepare = prepare,
    .run = run,
    .follow_up = sb_solver_run,
    .release = release,
};
