/* The bits by which the driver tells a product's kernel how its matrices lie, in C = A B. The
 * depth is the inner dimension. A triangular factor holds its zeros, so a kernel may skip as many
 * of them as suits it. */
#ifndef SB_PINV_FORM_H
#define SB_PINV_FORM_H

enum {
    A_BY_DEPTH = 1, /* Neighbours in memory differ in depth. */
    B_BY_DEPTH = 2,
    A_UPPER = 4,
    A_LOWER = 8,
    B_UPPER = 16,
    B_LOWER = 32,
    C_UPPER = 64 /* Only the upper triangle is wanted. */
};

#endif
