/* C = alpha A B + beta C on the CPU, after Goto and van de Geijn (2008). It stands in for a BLAS
 * library because most of our products have a triangle in them, which a library takes only in
 * place, after a copy, and because it is compiled for the very processor that runs it.
 *
 * A tile of C, TILE_ROWS by TILE_VECTORS, is summed in registers. Its factors are first packed, so
 * that it reads memory in order: a slice of B, which stays in the second cache, and a strip of A,
 * whose part for one row of tiles stays in the first. A work item takes a block of C and packs for
 * itself, so threads never wait for one another.
 *
 * The driver defines TILE_ROWS, TILE_VECTORS and BLOCK_COLUMNS, the most that a block has. */
#include "../prelude/moves.h"
#include "depths.h"

enum {
    TILE_COLUMNS = TILE_VECTORS * LANES,
    SLICE_DEPTH = 256,
    STRIP_ROWS = 8 * TILE_ROWS,
    /* Rows this far apart fall in different sets of the cache. */
    PACKED_ROW = SLICE_DEPTH + 16
};

typedef real packed_columns[SLICE_DEPTH][TILE_VECTORS];
typedef scalar packed_rows[TILE_ROWS * PACKED_ROW];

FUNCTION int lesser(int a, int b)
{
    return a < b ? a : b;
}

/* Past the last column it packs zeros. */
OUTLINED void pack_slice(packed_columns *to, const scalar *b, i64 ld, int depth, int cols)
{
    for (int d = 0; d < depth; d++, b += ld)
        for (int left = 0; left < cols; left += TILE_COLUMNS)
            UNROLL for (int v = 0; v < TILE_VECTORS; v++)
            {
                const int j = left + v * LANES;
                prefetch(b + 4 * ld + j);
                to[left / TILE_COLUMNS][d][v] = load(b + j, first_lanes(cols - j));
            }
}

/* The same from a transposed B, by turning over a square of vectors at a time. */
OUTLINED void pack_slice_by_depth(packed_columns *to, const scalar *b, i64 ld, int depth, int cols)
{
    const int padded = (cols + TILE_COLUMNS - 1) / TILE_COLUMNS * TILE_COLUMNS;
    for (int j = 0; j < padded; j += LANES)
        for (int first = 0; first < depth; first += LANES) {
            scalar square[LANES][LANES];
            for (int lane = 0; lane < LANES; lane++) {
                const scalar *from = b + (j + lane) * ld + first;
                prefetch(from + LANES * ld);
                store_all(square[lane],
                          load(from, first_lanes(j + lane < cols ? depth - first : 0)));
            }
            NO_UNROLL for (int d = 0; d < LANES; d++)
            {
#define OF_SQUARE(lane) square[lane][d]
                to[j / TILE_COLUMNS][first + d][j % TILE_COLUMNS / LANES] =
                    (real){SB_LANE_LIST(LANES, OF_SQUARE)};
            }
        }
}

/* Entry (i, d) of a tile goes to i PACKED_ROW + d. Past the last row it packs zeros. */
OUTLINED void pack_strip_by_depth(packed_rows *to, const scalar *a, i64 ld, int depth, int rows)
{
    for (int i = 0; i < rows || i % TILE_ROWS != 0; i++, a += ld)
        for (int d = 0; d < depth; d += LANES) {
            prefetch(a + 2 * ld + d);
            store_all(to[i / TILE_ROWS] + i % TILE_ROWS * PACKED_ROW + d,
                      load(a + d, first_lanes(i < rows ? depth - d : 0)));
        }
}

/* From a transposed A it goes to d TILE_ROWS + i, so that packing is a copy here too. */
OUTLINED void pack_strip(packed_rows *to, const scalar *a, i64 ld, int depth, int rows)
{
    const int whole = rows / TILE_ROWS;
    for (int d = 0; d < depth; d++, a += ld) {
        for (int t = 0; t < whole; t++) {
            prefetch(a + 8 * ld + t * TILE_ROWS);
            __builtin_memcpy(to[t] + d * TILE_ROWS, a + t * TILE_ROWS, TILE_ROWS * sizeof *a);
        }
        for (int i = whole * TILE_ROWS; rows % TILE_ROWS && i < (whole + 1) * TILE_ROWS; i++)
            to[whole][d * TILE_ROWS + i % TILE_ROWS] = i < rows ? a[i] : 0;
    }
}

typedef struct {
    scalar *c;
    i64 ld;
    int rows, cols; /* Those that C has from this corner on. */
    scalar alpha, beta;
    const scalar *ahead; /* A row of the next strip, to fetch while memory is otherwise idle. */
    i64 ahead_step;
} tile_target;

#define TILE_ENTRIES(i, v)                                                                         \
    UNROLL for (int i = 0; i < TILE_ROWS; i++) UNROLL for (int v = 0; v < vectors; v++)

FUNCTION void multiply_tile(const tile_target *to, const scalar *a, int by_depth,
                            const packed_columns *b, depths range, int vectors)
{
    const i64 row_step = by_depth ? PACKED_ROW : 1, depth_step = by_depth ? 1 : TILE_ROWS;
    real sums[TILE_ROWS][TILE_VECTORS];
    TILE_ENTRIES(i, v)
    {
        sums[i][v] = REAL(0);
        prefetch(to->c + i * to->ld + v * LANES);
    }
    for (i64 d = range.begin; d < range.end; d++) {
        __builtin_prefetch(to->ahead + d * to->ahead_step, 0, 2);
        TILE_ENTRIES(i, v) sums[i][v] += a[i * row_step + d * depth_step] * (*b)[d][v];
    }

    const tile_target t = *to;
    TILE_ENTRIES(i, v)
    {
        if (i >= t.rows)
            return;
        scalar *c = t.c + i * t.ld + v * LANES;
        const mask valid = first_lanes(t.cols - v * LANES);
        store(c, t.alpha * sums[i][v] + t.beta * load(c, valid & mask_if(t.beta != 0)), valid);
    }
}

OUTLINED void multiply_whole_tile(const tile_target *to, const scalar *a, int by_depth,
                                  const packed_columns *b, depths range)
{
    multiply_tile(to, a, by_depth, b, range, TILE_VECTORS);
}

/* Most of a whole tile's work would be wasted on a product with a few columns. */
OUTLINED void multiply_narrow_tile(const tile_target *to, const scalar *a, int by_depth,
                                   const packed_columns *b, depths range)
{
    multiply_tile(to, a, by_depth, b, range, 1);
}

/* A block is `height` by `width`. Only the first slice applies beta. */
KERNEL(product_packed, (i32 m, i32 n, i32 k, i32 height, i32 width, i32 form, scalar alpha,
                        const scalar *a, i64 a_at, i64 a_ld, const scalar *b, i64 b_at, i64 b_ld,
                        scalar beta, scalar *c, i64 c_at, i64 c_ld))
{
    /* Threads take blocks in turn, so those that a triangle makes the longest come first. */
    const i64 block =
        form & (A_LOWER | B_UPPER | C_UPPER) ? work_items() - 1 - work_item() : work_item();
    const int down = (m + height - 1) / height;
    const int first_row = block % down * height, end_row = lesser(first_row + height, m);
    const int left = block / down * width, cols = lesser(width, n - left);
    if (!is_wanted(form, first_row, left, cols))
        return;
    depths all = depths_of((depths){0, k}, form, first_row, height, left, cols);
    all.begin = lesser(all.begin, all.end - 1);

    packed_columns slice[BLOCK_COLUMNS / TILE_COLUMNS];
    _Alignas(real) packed_rows strip[STRIP_ROWS / TILE_ROWS];
    for (int front = all.begin; front < all.end; front += SLICE_DEPTH) {
        const depths part = {front, lesser(front + SLICE_DEPTH, all.end)};
        const int depth = part.end - front;
        if (form & B_BY_DEPTH)
            pack_slice_by_depth(slice, b + b_at + left * b_ld + front, b_ld, depth, cols);
        else
            pack_slice(slice, b + b_at + front * b_ld + left, b_ld, depth, cols);

        for (int top = first_row; top < end_row && is_wanted(form, top, left, cols);
             top += STRIP_ROWS) {
            const int rows = lesser(STRIP_ROWS, end_row - top);
            const depths of_strip = depths_of(part, form, top, rows, left, cols);
            if (of_strip.begin < of_strip.end && form & A_BY_DEPTH)
                pack_strip_by_depth(strip, a + a_at + top * a_ld + front, a_ld, depth, rows);
            else if (of_strip.begin < of_strip.end)
                pack_strip(strip, a + a_at + front * a_ld + top, a_ld, depth, rows);

            const i64 row_step = form & A_BY_DEPTH ? a_ld : 1,
                      depth_step = form & A_BY_DEPTH ? 1 : a_ld;
            int fetched = 0;
            for (int i = 0; i < rows; i += TILE_ROWS)
                for (int j = 0; j < cols; j += TILE_COLUMNS) {
                    const depths range =
                        depths_of(of_strip, form, top + i, TILE_ROWS, left + j, TILE_COLUMNS);
                    if (!is_wanted(form, top + i, left + j, TILE_COLUMNS) ||
                        (range.begin >= range.end && front > all.begin))
                        continue;
                    const tile_target to = {
                        c + c_at + (top + i) * c_ld + left + j,
                        c_ld,
                        rows - i,
                        cols - j,
                        alpha,
                        front == all.begin ? beta : 1,
                        a + a_at +
                            (top + STRIP_ROWS + lesser(fetched++, STRIP_ROWS - 1)) * row_step +
                            front * depth_step,
                        depth_step};
                    (cols - j > LANES ? multiply_whole_tile : multiply_narrow_tile)(
                        &to, strip[i / TILE_ROWS], form & A_BY_DEPTH, &slice[j / TILE_COLUMNS],
                        (depths){range.begin - front, range.end - front});
                }
        }
    }
}
