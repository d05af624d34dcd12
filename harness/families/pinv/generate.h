/* The matrices that problem files name. */
#ifndef SB_FAMILIES_PINV_GENERATE_H
#define SB_FAMILIES_PINV_GENERATE_H

#include "formats/matrix.h"
#include "model/script.h"

typedef struct sb_generator sb_generator;

/* A problem file's fields. */
typedef struct sb_recipe {
    const sb_generator *generator;
    double aspect, columns; /* Columns over rows, unless `columns` is above 0. */
    double rank_fraction, condition, noise, components, decades;
    int spectrum, graph;
} sb_recipe;

sb_status sb_recipe_read(sb_script *script, sb_recipe *recipe, sb_error *err);
uint64_t sb_recipe_columns(const sb_recipe *recipe, uint64_t rows);
/* Fills a zeroed matrix that has those columns. */
sb_status sb_recipe_fill(const sb_recipe *recipe, uint64_t seed, sb_matrix *a, sb_error *err);

#endif
