/* Conjugate gradients preconditioned by the diagonal, for the type `real`. serial.c includes it
 * once for each precision. Fixed nodes keep r = p = 0, which removes their rows and columns. */

typedef struct NAME(system) {
    const sb_fem *fem;
    const real *stiffness, *load;
    const int32_t *fixed;
    real *u, *r, *p, *q, *inverse;
    double rr, rz, terms; /* The last is the squared size of what cancels in the residual. */
} NAME(system);

/* Starts again from the true residual. The rows of K sum to 0, so it is applied to differences, in
 * which its rounding matters far less. */
static void NAME(restart)(NAME(system) * s)
{
    const sb_fem *fem = s->fem;
    s->rr = s->rz = s->terms = 0;
    for (int32_t row = 0; row < fem->node_count; row++) {
        s->r[row] = s->p[row] = s->q[row] = s->inverse[row] = 0;
        if (s->fixed[row])
            continue;
        double residual = (double)s->load[row], terms = fabs(residual);
        for (int32_t k = fem->row_starts[row]; k < fem->row_starts[row + 1]; k++) {
            const double other = (double)s->u[fem->columns[k]];
            residual -= (double)s->stiffness[k] * (other - (double)s->u[row]);
            terms += fabs((double)s->stiffness[k] * other);
            if (fem->columns[k] == row)
                s->inverse[row] = 1 / s->stiffness[k];
        }
        s->r[row] = (real)residual;
        s->p[row] = s->r[row] * s->inverse[row];
        s->rr += residual * residual;
        s->rz += residual * (double)s->p[row];
        s->terms += terms * terms;
    }
}

static void NAME(iterate)(NAME(system) * s)
{
    const sb_fem *fem = s->fem;
    double pq = 0, rz = 0, rr = 0;
    for (int32_t row = 0; row < fem->node_count; row++) {
        if (s->fixed[row])
            continue;
        real sum = 0;
        for (int32_t k = fem->row_starts[row]; k < fem->row_starts[row + 1]; k++)
            sum += s->stiffness[k] * (s->p[fem->columns[k]] - s->p[row]);
        s->q[row] = sum;
        pq += (double)s->p[row] * (double)sum;
    }
    const real alpha = (real)(s->rz / pq);
    for (int32_t row = 0; row < fem->node_count; row++) {
        s->u[row] += alpha * s->p[row];
        s->r[row] -= alpha * s->q[row];
        const double square = (double)s->r[row] * (double)s->r[row];
        rr += square;
        rz += square * (double)s->inverse[row];
    }
    const real beta = (real)(rz / s->rz);
    for (int32_t row = 0; row < fem->node_count; row++)
        s->p[row] = s->r[row] * s->inverse[row] + beta * s->p[row];
    s->rr = rr;
    s->rz = rz;
}

static sb_fem_status NAME(solve)(const job *j)
{
    const size_t rows = (size_t)j->fem.node_count;
    const double roundoff = j->spec->precision == SB_F64 ? 0x1p-53 : 0x1p-24;
    const double cap = sb_case_setting(j->spec, "max_iterations", 0);
    int32_t *iterations = sb_case_output(j->spec, "iterations")->data;
    real *vectors = j->vectors;
    NAME(system)
    s = {.fem = &j->fem,
         .stiffness = sb_case_output(j->spec, "stiffness")->data,
         .load = sb_case_output(j->spec, "load")->data,
         .fixed = sb_case_input(j->spec, "fixed")->data,
         .u = sb_case_output(j->spec, "solution")->data,
         .r = vectors,
         .p = vectors + rows,
         .q = vectors + 2 * rows,
         .inverse = vectors + 3 * rows};
    memcpy(s.u, sb_case_input(j->spec, "boundary")->data, rows * sizeof(real));
    *iterations = 0;
    NAME(restart)(&s);
    const double goal = sb_case_setting(j->spec, "tolerance", 0) * sqrt(s.rr);
    for (;;) {
        const double norm = sqrt(s.rr), noise = roundoff * sqrt(s.terms);
        if (norm <= goal + 8 * noise)
            return SB_FEM_SOLVED;
        if (*iterations >= cap)
            return SB_FEM_MAX_ITERATIONS;
        for (; *iterations < cap && sqrt(s.rr) > fmax(goal, noise / 64); ++*iterations)
            NAME(iterate)(&s);
        NAME(restart)(&s);
        if (*iterations < cap && !(sqrt(s.rr) <= fmax(0.9 * norm, goal + 8 * noise)))
            return SB_FEM_STALLED;
    }
}
