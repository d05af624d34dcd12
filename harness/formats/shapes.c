#include "formats/shapes.h"

#include <string.h>

const sb_shape_facts sb_shapes[SB_SHAPE_COUNT] = {
    {"point", "points", 0, 1, {NULL}},
    {"line", "lines", 1, 2, {NULL}},
    {"triangle", "triangles", 2, 3, {NULL}},
    {"quadrangle", "quadrangles", 2, 4, {NULL}},
    {"tetrahedron", "tetrahedra", 3, 4, {NULL}},
    {"hexahedron", "hexahedra", 3, 8, {"0321", "4567", "0154", "1265", "2376", "3047"}},
    {"prism", "prisms", 3, 6, {"021", "345", "0143", "1254", "2035"}},
    {"pyramid", "pyramids", 3, 5, {"0321", "014", "124", "234", "304"}},
};

/* The place among the digits of the corner of the lowest rank. */
static int lowest(const char *digits, int count, const uint64_t *ranks)
{
    int best = 0;
    for (int k = 1; k < count; k++)
        if (ranks[digits[k] - '0'] < ranks[digits[best] - '0'])
            best = k;
    return best;
}

/* Each triangle gets `apex` as its fourth corner. */
static int split_face(const char *face, const uint64_t *ranks, int apex, int (*simplices)[4])
{
    const int count = (int)strlen(face), first = lowest(face, count, ranks);
    for (int k = 0; k < count - 2; k++) {
        simplices[k][0] = face[first] - '0';
        simplices[k][1] = face[(first + k + 1) % count] - '0';
        simplices[k][2] = face[(first + k + 2) % count] - '0';
        simplices[k][3] = apex;
    }
    return count - 2;
}

int sb_shape_split(sb_shape shape, const uint64_t *ranks, int simplices[SB_MOST_SIMPLICES][4])
{
    const sb_shape_facts *facts = &sb_shapes[shape];
    if (facts->corners == facts->dimension + 1) {
        memcpy(simplices[0], (const int[]){0, 1, 2, 3}, sizeof simplices[0]);
        return 1;
    }
    if (shape == SB_QUADRANGLE)
        return split_face("0123", ranks, 0, simplices);
    const int apex = lowest("01234567", facts->corners, ranks);
    int count = 0;
    for (const char *const *face = facts->faces; *face; face++)
        if (!strchr(*face, '0' + apex))
            count += split_face(*face, ranks, apex, simplices + count);
    return count;
}
