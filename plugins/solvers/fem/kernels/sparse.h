/* Products with the matrices of the multigrid levels. These only precondition, and on a large mesh
 * their size sets the time, so they are stored in as few bytes as will do.
 *
 * A lane has one row. So that lanes read neighbouring memory and leave the loop together, rows come
 * in slices of ROW_SLICE, padded with zeros to their longest. A slice's record holds its values and
 * then its columns, each with the row fastest.
 *
 * - A column is a 16-bit offset from the slice's base, or has 32 bits if they lie too far apart.
 * - A transfer between levels has 16-bit weights, in units of 1 / WHOLE_WEIGHT.
 * - A network has no diagonal. Each row is multiplied by the power of 2 in its `inverse`, which
 *   keeps any contrast in range. If it is `rough`, a value is the upper half of an f32.
 *
 * Needs WHOLE_WEIGHT, and what parts.h does. */
#include "../prelude/moves.h"
#include "parts.h"

typedef struct {
    i32 start; /* Of its record, in units of ROW_SLICE 16-bit words. */
    i32 width; /* Entries in each row. */
    i32 base;  /* Negative if the columns have 32 bits. */
} slice;

#define MATRIX ROWS, GLOBAL const slice *RESTRICT slices, GLOBAL const u16 *RESTRICT records
#define NETWORK MATRIX, GLOBAL const u16 *RESTRICT inverse, i32 rough

enum { WEIGHTS, ROUGH_VALUES, EXACT_VALUES };
enum { WORDS_AHEAD = 1024 };

#if LANES == 1
FUNCTION real load_halves(GLOBAL const u16 *at, int kind)
{
    union {
        u32 pattern;
        float value;
    } pun;
    pun.pattern = (u32)*at << 16;
    return kind == WEIGHTS ? (scalar)*at : (scalar)pun.value;
}
#else
FUNCTION real load_halves(const u16 *at, int kind)
{
    typedef float floats __attribute__((vector_size(4 * LANES)));
    typedef u32 patterns __attribute__((vector_size(4 * LANES)));
#define HALF_IN(lane) at[lane]
    const sb_narrow halves = {SB_LANE_LIST(LANES, HALF_IN)};
    const floats values = kind == WEIGHTS ? __builtin_convertvector(halves, floats)
                                          : (floats)((patterns)halves << 16);
#define VALUE_IN(lane) values[lane]
    return (real){SB_LANE_LIST(LANES, VALUE_IN)};
}
#endif

FUNCTION real record_product(GLOBAL const u16 *record, int width, int place, int kind, int format,
                             GLOBAL const scalar *x, real level)
{
    const int value_words = kind == EXACT_VALUES ? sizeof(scalar) / 2 : 1;
    const int column_words = INDEX_BYTES(format) / 2;
    const i64 entries = (i64)width * ROW_SLICE;
    GLOBAL const u16 *columns = record + entries * value_words;
    real sum = REAL(0);
    for (i64 at = place; at < entries; at += ROW_SLICE) {
        prefetch(record + at * (value_words + column_words) + WORDS_AHEAD);
        const real value = kind == EXACT_VALUES ? load_all((GLOBAL const scalar *)record + at)
                                                : load_halves(record + at, kind);
        sum += value * (gather_by(x, columns + at * column_words, format, 1) - level);
    }
    return sum;
}

/* The sum of a_ij (x_j - level), with a_ij as stored. The rows of a network sum to 0, so with x_i
 * as the level it needs no diagonal, and loses nothing to cancellation in a good conductor. */
FUNCTION real row_product(GLOBAL const slice *slices, GLOBAL const u16 *records, i64 row, int kind,
                          GLOBAL const scalar *x, real level)
{
    GLOBAL const slice *s = slices + row / ROW_SLICE;
    GLOBAL const u16 *record = records + (i64)s->start * ROW_SLICE;
    const int place = (int)(row % ROW_SLICE);
    if (s->base < 0)
        return record_product(record, s->width, place, kind, INDEX_I32, x, level);
    return record_product(record, s->width, place, kind, INDEX_U16, x + s->base, level);
}

/* Of a positive real, only the 16 bits after the sign are stored. */
FUNCTION real load_inverse(GLOBAL const u16 *at)
{
#define PATTERN_IN(lane) at[lane]
    const bits pattern = {SB_LANE_LIST(LANES, PATTERN_IN)};
    return from_bits(pattern << BY_PRECISION(47, 15));
}

/* The power of 2 in x; for 0, any will do. */
FUNCTION real unit_of(real x)
{
    return r_max(from_bits(to_bits(x) & to_bits(splat(INFINITY))), splat(SMALLEST_NORMAL));
}

FUNCTION real network_product(GLOBAL const slice *slices, GLOBAL const u16 *records,
                              GLOBAL const u16 *inverse, int rough, i64 row, GLOBAL const scalar *x)
{
    const real own = load_all(x + row), unit = unit_of(load_inverse(inverse + row));
    if (rough)
        return row_product(slices, records, row, ROUGH_VALUES, x, own) / unit;
    return row_product(slices, records, row, EXACT_VALUES, x, own) / unit;
}

#define NETWORK_PRODUCT(row, x) network_product(slices, records, inverse, rough, row, x)
#define TRANSFERRED(row, x) (row_product(slices, records, row, WEIGHTS, x, REAL(0)) / WHOLE_WEIGHT)
