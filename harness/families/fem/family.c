/* Finite element assembly: the family's table. */
#include "families/fem/fem.h"

static double workload_bytes(const sb_problem *opened, const sb_request *request)
{
    /* For each cell of a large mesh, by dimension and order. */
    static const double nonzeros[2][5] = {{3.5, 23, 76.5, 188, 387.5}, {2.5, 38.4}};
    const sb_element *element = ((const sb_fem_problem *)opened->state)->element;
    const double real = (double)sb_type_bytes(request->precision);
    /* An entry has its column, its value and the reference's. */
    const double matrix = nonzeros[element->dimension - 2][element->order - 1] * (12 + real);
    return (double)request->size * (matrix + element->nodes * (12 + real));
}

static void add_rates(const sb_rival *rivals, size_t count)
{
    for (const sb_rival *r = rivals; r < rivals + count; r++) {
        if (r->outcome != SB_PASS || !(r->time_s > 0))
            continue;
        sb_metrics_set(r->metrics, "cells_per_s", sb_metrics_get(r->metrics, "cells") / r->time_s);
        sb_metrics_set(r->metrics, "unknowns_per_s",
                       sb_metrics_get(r->metrics, "unknowns") / r->time_s);
    }
}

static const sb_trial trials[] = {
    {"two triangles", "square", 2, NULL, "contrast", 1},
    {"triangles in several groups", "square", 2346, NULL, "contrast", 1},
    {"a random ordering", "square", 650, "ordering=random", "contrast", 1},
    {"a NaN conductivity", "square", 286, NULL, "nan", 1},
    {"triangles of order 5", "square", 126, "order=5", "contrast", 1},
    {"tetrahedra", "cube", 1260, NULL, "contrast", 1},
    {"unstructured triangles", "square", 1100, "mesh=unstructured", "contrast", 1},
    {"unstructured tetrahedra", "cube", 1260, "mesh=unstructured", "contrast", 1},
    {"a solve on tetrahedra of order 2", "cube", 216, "order=2;solve=1", "contrast", 1},
    {"a solve with materials, a flux and an insulated side", "wall", 0, "solve=1", NULL, 1},
    {"a solve on hexahedra, prisms and pyramids, merged", "bar", 0, "order=2;merge=1;solve=1", NULL,
     1},
    {0},
};

const sb_family sb_fem_family = {
    .name = "fem",
    .summary = "finite element assembly on triangles and tetrahedra",
    .constructor = "fem",
    .extensions = (const char *const[]){".msh", NULL},
    .trials = trials,
    .exports = sb_fem_exports,
    .open = sb_fem_open,
    .close = sb_fem_close,
    .bytes = workload_bytes,
    .build = sb_fem_build,
    .verify = sb_fem_verify,
    .vary = sb_fem_vary,
    .print = sb_fem_print,
    .relate = add_rates,
};
