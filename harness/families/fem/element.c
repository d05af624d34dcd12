#include "families/fem/element.h"

#include <math.h>

enum { TERMS = 11 }; /* A product of two basis functions has degree 10 at most. */

/* The sums below cancel heavily, so they are done in integers. */
G_GNUC_EXTENSION typedef __int128 wide;

typedef struct polynomial {
    wide of[TERMS];
} polynomial;

typedef struct simplex {
    int dimension, order;
} simplex;

static int64_t factorial(int n)
{
    int64_t product = 1;
    for (int k = 2; k <= n; k++)
        product *= k;
    return product;
}

static polynomial multiply(const polynomial *a, const polynomial *b)
{
    polynomial product = {{0}};
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; a->of[i] != 0 && i + j < TERMS; j++)
            product.of[i + j] += a->of[i] * b->of[j];
    return product;
}

/* What one barycentric coordinate t gives to a basis function, times index!: the product of
 * order * t - k over k below index. Or its derivative. */
static polynomial factor(int order, int index, bool derived)
{
    polynomial p = {{1}};
    for (int k = 0; k < index; k++)
        p = multiply(&(polynomial){{-k, order}}, &p);
    for (int k = 0; derived && k < TERMS; k++)
        p.of[k] = k + 1 < TERMS ? (k + 1) * p.of[k + 1] : 0;
    return p;
}

static double denominator(simplex s, const int *alpha, const int *beta)
{
    const int d = s.dimension;
    wide product = factorial(2 * s.order + d) / factorial(d);
    for (int c = 0; c <= d; c++)
        product *= (wide)factorial(alpha[c]) * factorial(beta[c]);
    return (double)product;
}

/* Over `denominator`, the mean of the product of two basis functions, derived by the barycentric
 * coordinates a and b unless those are -1. The mean of a monomial with powers k is
 * d! prod k_c! / (sum k_c + d)!, so the coordinates meet only through the total degree. */
static wide numerator(simplex s, const int *alpha, int a, const int *beta, int b)
{
    const int d = s.dimension, p = s.order;
    polynomial by_degree = {{1}};
    for (int c = 0; c <= d; c++) {
        const polynomial left = factor(p, alpha[c], c == a), right = factor(p, beta[c], c == b);
        polynomial both = multiply(&left, &right);
        for (int k = 0; k < TERMS; k++)
            both.of[k] *= factorial(k);
        by_degree = multiply(&both, &by_degree);
    }
    wide sum = 0;
    for (int k = 0; k <= 2 * p; k++)
        sum += by_degree.of[k] * (factorial(2 * p + d) / factorial(k + d));
    return sum;
}

static void fill_entry(sb_element *element, int i, int j)
{
    const int d = element->dimension, at = i * element->nodes + j;
    const int *alpha = element->lattice[i], *beta = element->lattice[j];
    const simplex cell = {d, element->order};
    const double below = denominator(cell, alpha, beta);
    wide by[4][4] = {{0}};
    for (int a = 0; a <= d; a++)
        for (int b = 0; b <= d; b++)
            by[a][b] = numerator(cell, alpha, a, beta, b);

    for (int a = 1; a <= d; a++)
        for (int b = 1; b <= d; b++)
            element->stiffness[a - 1][b - 1][at] =
                (double)(by[a][b] - by[a][0] - by[0][b] + by[0][0]) / below;
    for (int a = 0, edge = 0; a < d; a++)
        for (int b = a + 1; b <= d; b++)
            element->along_edge[edge++][at] =
                (double)(by[a][a] - by[a][b] - by[b][a] + by[b][b]) / below;
    element->mass[at] = (double)numerator(cell, alpha, -1, beta, -1) / below;
}

/* On a facet, the basis is that of the element with a dimension less. */
static double facet_entry(const sb_element *element, int opposite, int i, int j)
{
    if (element->lattice[i][opposite] != 0 || element->lattice[j][opposite] != 0)
        return 0;
    const simplex facet = {element->dimension - 1, element->order};
    int alpha[4] = {0}, beta[4] = {0};
    for (int c = 0; c < element->dimension; c++) {
        alpha[c] = element->lattice[i][c + (c >= opposite)];
        beta[c] = element->lattice[j][c + (c >= opposite)];
    }
    return (double)numerator(facet, alpha, -1, beta, -1) / denominator(facet, alpha, beta);
}

static void fill_lattice(sb_element *element)
{
    const int d = element->dimension, p = element->order;
    int n = 0;
    for (; n <= d; n++)
        element->lattice[n][n] = p;
    for (int a = 0; a < d; a++) {
        for (int b = a + 1; b <= d; b++) {
            for (int k = 1; k < p; k++, n++) {
                element->lattice[n][a] = p - k;
                element->lattice[n][b] = k;
            }
        }
    }
    for (int j = 1; j < p; j++)
        for (int k = 1; j + k < p; k++)
            memcpy(element->lattice[n++], (int[4]){p - j - k, j, k}, sizeof element->lattice[0]);
    element->nodes = n;
}

sb_element *sb_element_new(int dimension, int order)
{
    static const int one[4] = {0};
    sb_element *element = g_new0(sb_element, 1);
    element->dimension = dimension;
    element->order = order;
    element->edges = dimension * (dimension + 1) / 2;
    fill_lattice(element);
    const simplex cell = {dimension, order};
    for (int i = 0; i < element->nodes; i++) {
        const int *alpha = element->lattice[i];
        element->mean[i] =
            (double)numerator(cell, alpha, -1, one, -1) / denominator(cell, alpha, one);
        for (int j = 0; j < element->nodes; j++) {
            fill_entry(element, i, j);
            for (int c = 0; c <= dimension; c++)
                element->facet_mass[c][i * element->nodes + j] = facet_entry(element, c, i, j);
        }
    }
    return element;
}

double sb_element_basis(const sb_element *element, int node, const double *barycentric)
{
    double value = 1;
    for (int c = 0; c <= element->dimension; c++)
        for (int k = 0; k < element->lattice[node][c]; k++)
            value *= (element->order * barycentric[c] - k) / (k + 1);
    return value;
}

double sb_element_slope(const sb_element *element, int node, const double *barycentric, int by)
{
    double value = 1, slope = 0;
    for (int c = 0; c <= element->dimension; c++) {
        for (int k = 0; k < element->lattice[node][c]; k++) {
            const double next = (element->order * barycentric[c] - k) / (k + 1);
            slope = slope * next + (c == by ? value * element->order / (k + 1) : 0);
            value *= next;
        }
    }
    return slope;
}

static double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void cross(const double *a, const double *b, double *product)
{
    for (int k = 0; k < 3; k++)
        product[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

sb_geometry sb_geometry_of(const sb_array *coordinates, const int32_t *corners, int dimension)
{
    const size_t space = coordinates->cols;
    double sides[3][3] = {{0}}, rows[3][3], squares = 0, trace = 0;
    for (int a = 0; a < dimension; a++) {
        for (size_t k = 0; k < space; k++)
            sides[a][k] = sb_array_get(coordinates, (size_t)corners[a + 1] * space + k) -
                          sb_array_get(coordinates, (size_t)corners[0] * space + k);
        squares += dot(sides[a], sides[a]);
    }
    /* With its unit normal as the third side, a triangle in space has a square J too. */
    cross(sides[0], sides[1], rows[2]);
    if (dimension == 2) {
        const double length = sqrt(dot(rows[2], rows[2]));
        for (int k = 0; k < 3; k++)
            sides[2][k] = rows[2][k] / length;
    }
    cross(sides[1], sides[2], rows[0]);
    cross(sides[2], sides[0], rows[1]);
    const double determinant = dot(sides[2], rows[2]), scale = 1 / (determinant * determinant);

    sb_geometry geometry = {.measure = fabs(determinant) / (dimension == 2 ? 2 : 6),
                            .extent = sqrt(squares),
                            .mirrored = (dimension == 2 ? rows[2][2] : determinant) < 0};
    for (int a = 0; a < dimension; a++) {
        for (int b = 0; b < dimension; b++)
            geometry.metric[a][b] = dot(rows[a], rows[b]) * scale;
        trace += geometry.metric[a][a];
    }
    memcpy(geometry.sides, sides, sizeof sides);
    geometry.condition = sqrt(squares * trace) / dimension;
    return geometry;
}
