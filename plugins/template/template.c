/* A small, complete backend to copy: Newton's method for the nonlinear family, on one core, by
 * interpreting the case's graph. It needs only the installed headers. */
#include <math.h>
#include <solvebench/nonlinear.h>
#include <solvebench/plugin.h>
#include <stdlib.h>

typedef struct job {
    const sb_case *spec;
    const sb_graph *graph; /* Inputs: x, then the parameters. Outputs: f, then J by rows. */
    size_t n;
    double *inputs, *nodes, *f, *jacobian; /* Parts of one allocation. */
} job;

static double apply(const sb_node *node, double a, double b, double c)
{
    /* clang-format off */
    switch (node->op) {
    case SB_OP_CONST: return node->value;
    case SB_OP_ADD:   return a + b;
    case SB_OP_SUB:   return a - b;
    case SB_OP_MUL:   return a * b;
    case SB_OP_DIV:   return a / b;
    case SB_OP_POW:   return pow(a, b);
    case SB_OP_ATAN2: return atan2(a, b);
    case SB_OP_MIN:   return fmin(a, b);
    case SB_OP_MAX:   return fmax(a, b);
    case SB_OP_LT:    return a < b;
    case SB_OP_LE:    return a <= b;
    case SB_OP_EQ:    return a == b;
    case SB_OP_GATE:  return a == 0 ? 0 : a * b;
    case SB_OP_NEG:   return -a;
    case SB_OP_SQR:   return a * a;
    case SB_OP_POWN:  return pow(a, node->value);
    case SB_OP_SQRT:  return sqrt(a);
    case SB_OP_EXP:   return exp(a);
    case SB_OP_EXPM1: return expm1(a);
    case SB_OP_LOG:   return log(a);
    case SB_OP_SIN:   return sin(a);
    case SB_OP_COS:   return cos(a);
    case SB_OP_TAN:   return tan(a);
    case SB_OP_ATAN:  return atan(a);
    case SB_OP_TANH:  return tanh(a);
    case SB_OP_ABS:   return fabs(a);
    case SB_OP_KINK:  return 0;
    case SB_OP_WHERE: return a != 0 ? b : c;
    default:          return (double)NAN;
    }
    /* clang-format on */
}

/* Fills f and the Jacobian, which follows it in memory. */
static void evaluate(const job *self)
{
    const sb_graph *graph = self->graph;
    double *v = self->nodes;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const sb_node *node = &graph->nodes[i];
        unsigned arity = sb_op_arity(node->op);
        v[i] = node->op == SB_OP_INPUT
                   ? self->inputs[node->a]
                   : apply(node, arity > 0 ? v[node->a] : 0, arity > 1 ? v[node->b] : 0,
                           arity > 2 ? v[node->c] : 0);
    }
    for (uint32_t i = 0; i < graph->output_count; i++)
        self->f[i] = graph->outputs[i] == SB_ZERO_NODE ? 0 : v[graph->outputs[i]];
}

/* Overwrites b with the solution of a x = b, by rotations, which need no pivoting. */
static void solve_linear(size_t n, double *a, double *b)
{
    for (size_t k = 0; k < n; k++) {
        for (size_t i = k + 1; i < n; i++) {
            double length = hypot(a[k * n + k], a[i * n + k]);
            if (length == 0)
                continue;
            double c = a[k * n + k] / length;
            double s = a[i * n + k] / length;
            for (size_t j = k; j <= n; j++) {
                double *upper = j < n ? &a[k * n + j] : &b[k];
                double *lower = j < n ? &a[i * n + j] : &b[i];
                double rotated = c * *upper + s * *lower;
                *lower = c * *lower - s * *upper;
                *upper = rotated;
            }
        }
    }
    for (size_t i = n; i-- > 0;) {
        for (size_t j = i + 1; j < n; j++)
            b[i] -= a[i * n + j] * b[j];
        b[i] /= a[i * n + i];
    }
}

static sb_nonlinear_status newton(const job *self, int32_t *iterations)
{
    double tolerance = sb_case_setting(self->spec, "tolerance", 0);
    double limit = sb_case_setting(self->spec, "max_iterations", 0);
    for (*iterations = 0;; ++*iterations) {
        evaluate(self);
        double largest = 0;
        for (size_t i = 0; i < self->n; i++) {
            if (!isfinite(self->f[i]))
                return SB_NONLINEAR_NOT_FINITE;
            largest = fmax(largest, fabs(self->f[i]));
        }
        if (largest <= tolerance)
            return SB_NONLINEAR_SOLVED;
        if (*iterations >= limit)
            return SB_NONLINEAR_MAX_ITERATIONS;
        solve_linear(self->n, self->jacobian, self->f);
        for (size_t i = 0; i < self->n; i++) {
            if (!isfinite(self->f[i]))
                return SB_NONLINEAR_SINGULAR;
            self->inputs[i] -= self->f[i];
        }
    }
}

static sb_status open_device(const sb_host *host, const char *selector, void **device,
                             sb_error *err)
{
    if (selector[0] != '\0' && strcmp(selector, "0") != 0)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no device %s: there is only device 0", selector);
    host->fact(host, "device", "one CPU core");
    *device = NULL;
    return SB_OK;
}

static void close_device(void *device)
{
    (void)device;
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    (void)device;
    const sb_graph *graph = sb_case_graph(spec, "jacobian");
    size_t reals = (size_t)graph->input_count + graph->node_count + graph->output_count;
    job *self = calloc(1, sizeof *self + reals * sizeof(double));
    if (self == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for %zu nodes", reals);
    self->spec = spec;
    self->graph = graph;
    self->n = sb_case_input(spec, "start")->rows;
    self->inputs = (double *)(self + 1);
    self->nodes = self->inputs + graph->input_count;
    self->f = self->nodes + graph->node_count;
    self->jacobian = self->f + self->n;
    *created = self;
    return SB_OK;
}

/* An item is a column of each array. */
static sb_status run(void *handle, double *device_time_s, sb_error *err)
{
    (void)device_time_s, (void)err;
    const job *self = handle;
    const sb_case *spec = self->spec;
    const double *start = sb_case_input(spec, "start")->data;
    const double *parameters = sb_case_input(spec, "parameters")->data;
    double *x = sb_case_output(spec, "x")->data;
    int32_t *status = sb_case_output(spec, "status")->data;
    int32_t *iterations = sb_case_output(spec, "iterations")->data;
    for (size_t item = 0; item < spec->size; item++) {
        for (size_t i = 0; i < self->graph->input_count; i++)
            self->inputs[i] = i < self->n ? start[i * spec->size + item]
                                          : parameters[(i - self->n) * spec->size + item];
        status[item] = (int32_t)newton(self, &iterations[item]);
        for (size_t i = 0; i < self->n; i++)
            x[i * spec->size + item] = self->inputs[i];
    }
    return SB_OK;
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"nonlinear", "newton", SB_F64, SB_METHOD_DEFAULT, NULL, "Newton's method"},
    };
    static const sb_backend backend = {
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "template",
        .summary = "a backend to copy",
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_device,
        .close = close_device,
        .create = create,
        .run = run,
        .release = free,
    };
    return &backend;
}
