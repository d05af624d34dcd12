/* One cell's matrix and load, for every strategy.
 *
 * A straight cell's geometry enters only through a weight for each edge ab,
 * w_ab = -k |T| grad(l_a) . grad(l_b), where l are the barycentric coordinates. The matrix of any
 * order is the sum of the weights times constant tables, so there is no quadrature, and at order 1
 * the weights are the matrix.
 *
 * Needs DIMENSION, SPACE, NODES and `tables`. */

#define CORNERS (DIMENSION + 1)
#define EDGES (DIMENSION * CORNERS / 2)
#define ENTRIES (NODES * NODES)
/* A record is the upper triangle of a cell's matrix, and its load. */
#define PAIRS (NODES * (NODES + 1) / 2)
#define RECORD (PAIRS + NODES)

/* Small cells become straight-line code, and the tables' zeros drop out. */
#define SMALL_CELL (NODES <= 6)
#if SMALL_CELL
#define OVER_ROWS UNROLL
#else
#define OVER_ROWS NO_UNROLL
#endif

typedef struct {
    real weights[EDGES], measure;
} cell_shape;

FUNCTION real inner(const real *a, const real *b)
{
    real sum = a[0] * b[0];
    UNROLL for (int k = 1; k < SPACE; k++) sum += a[k] * b[k];
    return sum;
}

FUNCTION void outer(const real *a, const real *b, real *product)
{
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

FUNCTION real twice_area(const real *a, const real *b)
{
#if SPACE == 2
    return r_abs(a[0] * b[1] - a[1] * b[0]);
#else
    real normal[3];
    outer(a, b, normal);
    return r_sqrt(inner(normal, normal));
#endif
}

/* x holds SPACE coordinates for each corner. */
FUNCTION cell_shape shape_of(const real *x, real conductivity)
{
    /* Up to a common factor and, in a triangle, a quarter turn: the gradients of the l_a. */
    real facing[CORNERS][SPACE];
#if DIMENSION == 2
    UNROLL for (int k = 0; k < 3 * SPACE; k++) facing[k / SPACE][k % SPACE] =
        x[(k + 2 * SPACE) % (3 * SPACE)] - x[(k + SPACE) % (3 * SPACE)];
    const real volume = twice_area(facing[1], facing[2]);
    const scalar cells_in_box = 2;
#else
    real sides[3][3];
    UNROLL for (int k = 0; k < 9; k++) sides[k / 3][k % 3] = x[k + 3] - x[k % 3];
    UNROLL for (int a = 0; a < 3; a++) outer(sides[(a + 1) % 3], sides[(a + 2) % 3], facing[a + 1]);
    UNROLL for (int k = 0; k < 3; k++) facing[0][k] = -(facing[1][k] + facing[2][k] + facing[3][k]);
    const real volume = r_abs(inner(sides[0], facing[1]));
    const scalar cells_in_box = 6;
#endif
    const real scale = conductivity / (volume * -cells_in_box);
    cell_shape shape;
    shape.measure = volume * (1 / cells_in_box);
    int edge = 0;
    UNROLL for (int a = 0; a < DIMENSION; a++) UNROLL for (int b = a + 1; b < CORNERS; b++)
        shape.weights[edge++] = scale * inner(facing[a], facing[b]);
    return shape;
}

/* For an i and j that the work items of a warp share. Adding to -0 costs nothing. */
FUNCTION real stiffness_entry(const cell_shape *shape, int i, int j)
{
    real sum = REAL(-0.0);
    UNROLL for (int edge = 0; edge < EDGES; edge++)
    {
        const scalar factor = tables[edge * ENTRIES + i * NODES + j];
        if (!SMALL_CELL || factor != 0)
            sum += shape->weights[edge] * factor;
    }
    return sum;
}

FUNCTION real load_entry(const cell_shape *shape, const real *f, int i)
{
    real sum = REAL(-0.0);
    if (NODES == CORNERS) {
        UNROLL for (int j = 0; j < NODES; j++) sum += f[j];
        return (sum + f[i]) * (shape->measure * (LIT(1) / (NODES * (NODES + 1))));
    }
    UNROLL for (int j = 0; j < NODES; j++) sum += f[j] * tables[EDGES * ENTRIES + i * NODES + j];
    return sum * shape->measure;
}

/* What every assembly kernel takes first. */
#define FIELDS                                                                                     \
    GLOBAL const scalar *RESTRICT coordinates, GLOBAL const scalar *RESTRICT conductivity,         \
        GLOBAL const scalar *RESTRICT source, GLOBAL scalar *RESTRICT stiffness,                   \
        GLOBAL scalar *RESTRICT loads

#if LANES == 1
FUNCTION cell_shape shape_at(GLOBAL const scalar *coordinates, GLOBAL const i32 *nodes,
                             scalar conductivity)
{
    scalar x[CORNERS * SPACE];
    UNROLL for (int k = 0; k < CORNERS * SPACE; k++) x[k] =
        coordinates[(i64)nodes[k / SPACE] * SPACE + k % SPACE];
    return shape_of(x, conductivity);
}
#endif
