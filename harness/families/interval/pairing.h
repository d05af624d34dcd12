/* Computing many products of the same factors in few multiplications. */
#ifndef SB_FAMILIES_INTERVAL_PAIRING_H
#define SB_FAMILIES_INTERVAL_PAIRING_H

#include "base/base.h"

enum { SB_MOST_FACTORS = 12 };

/* Different factors, each named by a number, in rising order. Unused places are 0. */
typedef struct sb_product {
    uint32_t count;
    uint32_t factors[SB_MOST_FACTORS];
} sb_product;

/* Returns whether the product had the factor. */
bool sb_product_take_out(sb_product *product, uint32_t factor);

typedef struct sb_pair {
    uint32_t first, second;
} sb_pair;

/* Again and again, the pair of factors that most products have becomes a new factor, until no two
 * products have a pair in common. Returns those pairs: the one at place k is named `names` + k, so
 * every given factor must be below `names`. */
GArray *sb_pair_factors(sb_product *products, uint32_t count, uint32_t names);

#endif
