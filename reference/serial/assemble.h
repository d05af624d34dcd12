/* The assembly, for the type `real`. serial.c includes it once for each precision. */

INLINE void NAME(cross)(const real *a, const real *b, real *product)
{
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

INLINE real NAME(dot)(const real *a, const real *b, int space)
{
    return space == 2 ? a[0] * b[0] + a[1] * b[1] : a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Stores the cell's matrix of order 1, and returns its measure. */
INLINE real NAME(linear_matrix)(const real *coordinates, const int32_t *nodes, real conductivity,
                                int d, int space, real matrix[4][4])
{
    real sides[3][3] = {{0}}, facing[4][3] = {{0}}, normal[3], volume;
    for (int a = 0; a < d; a++)
        for (int k = 0; k < space; k++)
            sides[a][k] = coordinates[(ptrdiff_t)nodes[a + 1] * space + k] -
                          coordinates[(ptrdiff_t)nodes[0] * space + k];
    NAME(cross)(sides[0], sides[1], normal);
    if (d == 2) {
        volume = space == 2 ? fabs(normal[2]) : sqrt(NAME(dot)(normal, normal, 3));
        for (int k = 0; k < space; k++) {
            facing[0][k] = sides[1][k] - sides[0][k];
            facing[1][k] = -sides[1][k];
            facing[2][k] = sides[0][k];
        }
    } else {
        volume = fabs(NAME(dot)(normal, sides[2], 3));
        NAME(cross)(sides[1], sides[2], facing[1]);
        NAME(cross)(sides[2], sides[0], facing[2]);
        for (int k = 0; k < 3; k++) {
            facing[3][k] = normal[k];
            facing[0][k] = -(facing[1][k] + facing[2][k] + normal[k]);
        }
    }
    const real in_box = d == 2 ? 2 : 6, scale = conductivity / (volume * in_box);
#pragma GCC unroll 4
    for (int a = 0; a <= d; a++)
#pragma GCC unroll 4
        for (int b = a; b <= d; b++)
            matrix[a][b] = matrix[b][a] = scale * NAME(dot)(facing[a], facing[b], space);
    return volume * (1 / in_box);
}

/* At a higher order, each edge's entry of the linear matrix weighs that edge's table. */
INLINE void NAME(higher_matrix)(const real *restrict tables, real linear[4][4], const real *f,
                                int d, int n, real *restrict matrix, real *restrict load)
{
    real weights[6];
    int edges = 0;
    for (int a = 0; a < d; a++)
        for (int b = a + 1; b <= d; b++)
            weights[edges++] = -linear[a][b];
    for (int at = 0; at < n * n; at++) {
        real sum = weights[0] * tables[at];
        for (int edge = 1; edge < d * (d + 1) / 2; edge++)
            sum += weights[edge] * tables[edge * n * n + at];
        matrix[at] = sum;
    }
    for (int i = 0; i < n; i++)
        load[i] = 0;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            load[i] += tables[(edges * n + j) * n + i] * f[j];
}

INLINE void NAME(add_cells)(const job *j, int d, int space, int n)
{
    const real *restrict coordinates = sb_case_input(j->spec, "coordinates")->data;
    const real *restrict conductivity = sb_case_input(j->spec, "conductivity")->data;
    const real *restrict source = sb_case_input(j->spec, "source")->data;
    const real *restrict tables = sb_case_input(j->spec, "tables")->data;
    real *restrict stiffness = sb_case_output(j->spec, "stiffness")->data;
    real *restrict loads = sb_case_output(j->spec, "load")->data;
    memset(stiffness, 0, (size_t)j->fem.nonzero_count * sizeof(real));
    memset(loads, 0, (size_t)j->fem.node_count * sizeof(real));

    const int32_t *nodes = j->fem.cells, *slots = j->slots;
    for (int32_t cell = 0; cell < j->fem.cell_count; cell++, nodes += n, slots += n * n) {
        real linear[4][4], f[SB_FEM_MOST_NODES], sum = 0;
        const real measure =
            NAME(linear_matrix)(coordinates, nodes, conductivity[cell], d, space, linear);
        for (int i = 0; i < n; i++)
            sum += f[i] = source[nodes[i]];
        if (n == d + 1) {
#pragma GCC unroll 16
            for (int at = 0; at < n * n; at++)
                stiffness[slots[at]] += linear[at / n][at % n];
            for (int i = 0; i < n; i++)
                loads[nodes[i]] += measure * (1 / (real)(n * (n + 1))) * (sum + f[i]);
            continue;
        }
        real matrix[SB_FEM_MOST_NODES * SB_FEM_MOST_NODES], load[SB_FEM_MOST_NODES];
        NAME(higher_matrix)(tables, linear, f, d, n, matrix, load);
#pragma GCC unroll 4
        for (int at = 0; at < n * n; at++)
            stiffness[slots[at]] += matrix[at];
        for (int i = 0; i < n; i++)
            loads[nodes[i]] += measure * load[i];
    }
}

TUNED static void NAME(assemble)(const job *j)
{
    const int d = j->fem.dimension, space = j->fem.space, n = j->fem.cell_nodes;
    if (d == 3 && n == 4)
        NAME(add_cells)(j, 3, 3, 4);
    else if (d == 3)
        NAME(add_cells)(j, 3, 3, 10);
    else if (n == 3 && space == 2)
        NAME(add_cells)(j, 2, 2, 3);
    else if (n == 3)
        NAME(add_cells)(j, 2, 3, 3);
    else if (n == 6)
        NAME(add_cells)(j, 2, space == 2 ? 2 : 3, 6);
    else if (n == 10)
        NAME(add_cells)(j, 2, space == 2 ? 2 : 3, 10);
    else if (n == 15)
        NAME(add_cells)(j, 2, space == 2 ? 2 : 3, 15);
    else
        NAME(add_cells)(j, 2, space == 2 ? 2 : 3, 21);
}
