/* hypre as a peer for the solve: conjugate gradients preconditioned by BoomerAMG, in one process.
 * solve_s has all of it: handing over the matrix, building the hierarchy, and iterating. hypre does
 * not assemble, so that step is the serial peer's. */
#include <solvebench/fem.h>
#include <solvebench/kit.h>

#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <math.h>
#include <stdlib.h>

const sb_backend *serial_backend(void);

/* The numbers that hypre's manual gives these choices. */
enum { HMIS = 10, EXTENDED_I = 6, FORWARD_GAUSS_SEIDEL = 3, BACKWARD_GAUSS_SEIDEL = 4 };
enum { DOWN_CYCLE = 1, UP_CYCLE = 2 };

/* The equations of the nodes that are not fixed, numbered from 0. */
typedef struct reduced {
    HYPRE_Int count;
    HYPRE_BigInt *numbers; /* Of each node, or -1. */
    HYPRE_BigInt *rows, *columns;
    HYPRE_Int *lengths, *zeros;
    double *values, *right, *solution;
} reduced;

static bool allocate(sb_kit_job *job, const sb_fem *fem, reduced *system)
{
    const size_t nodes = (size_t)fem->node_count, entries = (size_t)fem->nonzero_count;
    *system = (reduced){
        .numbers = sb_kit_alloc(job, nodes, sizeof(HYPRE_BigInt)),
        .rows = sb_kit_alloc(job, nodes, sizeof(HYPRE_BigInt)),
        .columns = sb_kit_alloc(job, entries, sizeof(HYPRE_BigInt)),
        .lengths = sb_kit_alloc(job, nodes, sizeof(HYPRE_Int)),
        .zeros = sb_kit_alloc(job, nodes, sizeof(HYPRE_Int)),
        .values = sb_kit_alloc(job, entries, sizeof(double)),
        .right = sb_kit_alloc(job, nodes, sizeof(double)),
        .solution = sb_kit_alloc(job, nodes, sizeof(double)),
    };
    return system->numbers && system->rows && system->columns && system->lengths && system->zeros &&
           system->values && system->right && system->solution;
}

/* The unknown is the difference from "boundary". Returns whether every entry is finite. */
static bool reduce(const sb_case *spec, const sb_fem *fem, reduced *system)
{
    const int32_t *fixed = sb_case_input(spec, "fixed")->data;
    const double *boundary = sb_case_input(spec, "boundary")->data;
    const double *stiffness = sb_case_output(spec, "stiffness")->data;
    const double *load = sb_case_output(spec, "load")->data;
    for (int32_t node = 0; node < fem->node_count; node++)
        system->numbers[node] = fixed[node] ? -1 : system->count++;
    size_t kept = 0;
    bool finite = true;
    for (int32_t node = 0; node < fem->node_count; node++) {
        const HYPRE_BigInt row = system->numbers[node];
        if (row < 0)
            continue;
        double right = load[node];
        for (int32_t k = fem->row_starts[node]; k < fem->row_starts[node + 1]; k++) {
            right -= stiffness[k] * boundary[fem->columns[k]];
            if (fixed[fem->columns[k]])
                continue;
            system->columns[kept] = system->numbers[fem->columns[k]];
            system->values[kept++] = stiffness[k];
            system->lengths[row]++;
        }
        system->rows[row] = row;
        system->right[row] = right;
        finite &= isfinite(right) != 0;
    }
    return finite;
}

static HYPRE_IJMatrix new_matrix(const reduced *system)
{
    HYPRE_IJMatrix matrix = NULL;
    HYPRE_IJMatrixCreate(MPI_COMM_SELF, 0, system->count - 1, 0, system->count - 1, &matrix);
    HYPRE_IJMatrixSetObjectType(matrix, HYPRE_PARCSR);
    HYPRE_IJMatrixSetDiagOffdSizes(matrix, system->lengths, system->zeros);
    HYPRE_IJMatrixInitialize(matrix);
    HYPRE_IJMatrixSetValues(matrix, system->count, system->lengths, system->rows, system->columns,
                            system->values);
    HYPRE_IJMatrixAssemble(matrix);
    return matrix;
}

static HYPRE_IJVector new_vector(const reduced *system, const double *values)
{
    HYPRE_IJVector vector = NULL;
    HYPRE_IJVectorCreate(MPI_COMM_SELF, 0, system->count - 1, &vector);
    HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(vector);
    HYPRE_IJVectorSetValues(vector, system->count, NULL, values);
    HYPRE_IJVectorAssemble(vector);
    return vector;
}

/* One symmetric V-cycle. Coarsening the first level aggressively takes more iterations, and less
 * time in all. */
static HYPRE_Solver new_multigrid(bool aggressive)
{
    HYPRE_Solver multigrid = NULL;
    HYPRE_BoomerAMGCreate(&multigrid);
    HYPRE_BoomerAMGSetMaxIter(multigrid, 1);
    HYPRE_BoomerAMGSetTol(multigrid, 0);
    HYPRE_BoomerAMGSetCoarsenType(multigrid, HMIS);
    HYPRE_BoomerAMGSetInterpType(multigrid, EXTENDED_I);
    HYPRE_BoomerAMGSetPMaxElmts(multigrid, 4);
    HYPRE_BoomerAMGSetAggNumLevels(multigrid, aggressive);
    HYPRE_BoomerAMGSetCycleRelaxType(multigrid, FORWARD_GAUSS_SEIDEL, DOWN_CYCLE);
    HYPRE_BoomerAMGSetCycleRelaxType(multigrid, BACKWARD_GAUSS_SEIDEL, UP_CYCLE);
    HYPRE_BoomerAMGSetKeepTranspose(multigrid, 1);
    return multigrid;
}

static sb_fem_status solve(const sb_case *spec, const reduced *system, int32_t *iterations)
{
    const double tolerance = sb_case_setting(spec, "tolerance", 0);
    const HYPRE_Int limit = (HYPRE_Int)sb_case_setting(spec, "max_iterations", 0);
    HYPRE_IJMatrix matrix = new_matrix(system);
    HYPRE_IJVector right = new_vector(system, system->right);
    HYPRE_IJVector solution = new_vector(system, system->solution);
    void *a = NULL, *b = NULL, *x = NULL;
    HYPRE_IJMatrixGetObject(matrix, &a);
    HYPRE_IJVectorGetObject(right, &b);
    HYPRE_IJVectorGetObject(solution, &x);

    HYPRE_Solver cg = NULL, multigrid = new_multigrid(strcmp(spec->method, "boomeramg") == 0);
    HYPRE_ParCSRPCGCreate(MPI_COMM_SELF, &cg);
    HYPRE_ParCSRPCGSetTol(cg, tolerance);
    HYPRE_ParCSRPCGSetTwoNorm(cg, 1);
    HYPRE_ParCSRPCGSetMaxIter(cg, limit);
    HYPRE_ParCSRPCGSetPrecond(cg, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, multigrid);
    HYPRE_ParCSRPCGSetup(cg, a, b, x);
    const bool complained = HYPRE_ParCSRPCGSolve(cg, a, b, x) != 0;
    HYPRE_Int taken = 0;
    HYPRE_ParCSRPCGGetNumIterations(cg, &taken);
    HYPRE_IJVectorGetValues(solution, system->count, NULL, system->solution);

    HYPRE_ParCSRPCGDestroy(cg);
    HYPRE_BoomerAMGDestroy(multigrid);
    HYPRE_IJVectorDestroy(solution);
    HYPRE_IJVectorDestroy(right);
    HYPRE_IJMatrixDestroy(matrix);
    HYPRE_ClearAllErrors();
    *iterations = (int32_t)taken;
    return !complained ? SB_FEM_SOLVED : taken >= limit ? SB_FEM_MAX_ITERATIONS : SB_FEM_STALLED;
}

static sb_status follow_up(void *handle, sb_error *err)
{
    const sb_case *spec = ((const sb_kit_job *)handle)->spec;
    const sb_fem fem = sb_fem_of(spec);
    int32_t *status = sb_case_output(spec, "status")->data;
    int32_t *iterations = sb_case_output(spec, "iterations")->data;
    reduced system;
    if (!allocate(handle, &fem, &system))
        return sb_fail(err, SB_ERR_MEMORY, "no memory for a copy of the matrix");
    *iterations = 0;
    if (!reduce(spec, &fem, &system))
        *status = SB_FEM_STALLED;
    else
        *status = system.count > 0 ? (int32_t)solve(spec, &system, iterations) : SB_FEM_SOLVED;
    const double *boundary = sb_case_input(spec, "boundary")->data;
    double *u = sb_case_output(spec, "solution")->data;
    for (int32_t node = 0; node < fem.node_count; node++)
        u[node] =
            boundary[node] + (system.numbers[node] < 0 ? 0 : system.solution[system.numbers[node]]);
    return SB_OK;
}

static bool started;

/* Open MPI would otherwise start a daemon and probe the network, for a process that is alone. */
static void start_mpi(void)
{
    (void)setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    (void)setenv("OMPI_MCA_pml", "ob1", 0);
    (void)setenv("OMPI_MCA_btl", "self", 0);
    MPI_Init(NULL, NULL);
    HYPRE_Init();
    started = true;
}

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    if (sb_case_output(spec, "solution") == NULL)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "it races only the solve: add -P solve=1");
    if (!started)
        start_mpi();
    return serial_backend()->create(device, spec, job, err);
}

static sb_status open_hypre(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    host->fact(host, "library", "hypre " HYPRE_RELEASE_VERSION);
    return sb_kit_open(host, selector, device, err);
}

static void close_hypre(SB_UNUSED void *device)
{
    if (started) {
        HYPRE_Finalize();
        MPI_Finalize();
    }
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"fem", "boomeramg", SB_F64, SB_METHOD_DEFAULT, "threads",
         "CG with BoomerAMG, whose first level is coarsened aggressively"},
        {"fem", "boomeramg-classic", SB_F64, 0, "threads", "CG with BoomerAMG"},
    };
    static sb_backend backend;
    backend = *serial_backend();
    backend.name = "hypre";
    backend.summary = "hypre's algebraic multigrid, on one core";
    backend.method_count = SB_COUNT(methods);
    backend.methods = methods;
    backend.open = open_hypre;
    backend.close = close_hypre;
    backend.create = create;
    backend.follow_up = follow_up;
    return &backend;
}
