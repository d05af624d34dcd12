/* C = alpha A B + beta C on the CPU, after Goto and van de Geijn (2008). It stands in for a BLAS
 * library because most of our products have a triangle in them, which a library takes only in
 * place, after a copy, and because it is compiled for the very processor that runs it.
 *
 * A tile of C, TILE_ROWS by TILE_VECTORS, is summed in registers. Its factors are first packed, so
 * that it reads memory in order: a slice of B, which stays in the second cache, and a strip of A,
 * whose part for one row of tiles stays in the first. A work item takes a block of C and packs for
 * itself, in up to 640 KiB of its stack, so threads never wait for one another.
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
            copy_bytes(to[t] + d * TILE_ROWS, a + t * TILE_ROWS, TILE_ROWS * sizeof *a);
        }
        for (int i = whole * TILE_ROWS; rows % TILE_ROWS && i < (whole + 1) * TILE_ROWS; i++)
            to[whole][d * TILE_ROWS + i % TILE_ROWS] = i < rows ? a[i] : 0;
    }
}

/* The product of a packed strip and a packed slice, and where it goes. */
typedef struct {
    int form, top, rows, left, cols;
    int front, first; /* The slice's first depth, and whether it is the block's first slice. */
    scalar alpha, beta;
    scalar *c; /* At (top, left). */
    i64 c_ld;
    const scalar *next_strip; /* In A. */
    i64 row_step, depth_step;
} panel;

typedef real tile[TILE_ROWS][TILE_VECTORS];

#define TILE_ENTRIES(i, v, vectors)                                                                \
    UNROLL for (int i = 0; i < TILE_ROWS; i++) UNROLL for (int v = 0; v < (vectors); v++)

/* Memory is idle meanwhile, so it also fetches `ahead`, a row of the next strip. */
FUNCTION void sum_tile(const panel *p, const scalar *a, const packed_columns *b, depths range,
                       const scalar *ahead, int vectors, tile sums)
{
    const i64 row_step = p->form & A_BY_DEPTH ? PACKED_ROW : 1;
    const i64 depth_step = p->form & A_BY_DEPTH ? 1 : TILE_ROWS;
    TILE_ENTRIES(i, v, vectors) sums[i][v] = REAL(0);
    for (i64 d = range.begin - p->front; d < range.end - p->front; d++) {
        prefetch_far(ahead + d * p->depth_step);
        TILE_ENTRIES(i, v, vectors) sums[i][v] += a[i * row_step + d * depth_step] * (*b)[d][v];
    }
}

OUTLINED void add_tile(const panel *p, const scalar *a, const packed_columns *b, depths range,
                       const scalar *ahead, scalar *c)
{
    const i64 ld = p->c_ld;
    tile sums;
    TILE_ENTRIES(i, v, TILE_VECTORS) prefetch(c + i * ld + v * LANES);
    sum_tile(p, a, b, range, ahead, TILE_VECTORS, sums);
    const scalar alpha = p->alpha, beta = p->beta;
    TILE_ENTRIES(i, v, TILE_VECTORS)
    {
        scalar *to = c + i * ld + v * LANES;
        store_all(to, beta == 0 ? alpha * sums[i][v] : alpha * sums[i][v] + beta * load_all(to));
    }
}

/* Where C ends within the tile. One vector's width is worth a loop of its own. */
OUTLINED void add_part_of_tile(const panel *p, const scalar *a, const packed_columns *b,
                               depths range, const scalar *ahead, scalar *c, int rows, int cols)
{
    tile sums;
    if (cols > LANES) {
        const panel to_sums = {.form = p->form,
                               .front = p->front,
                               .alpha = 1,
                               .c_ld = TILE_COLUMNS,
                               .depth_step = p->depth_step};
        add_tile(&to_sums, a, b, range, ahead, (scalar *)sums);
    } else {
        sum_tile(p, a, b, range, ahead, 1, sums);
    }
    for (int i = 0; i < rows; i++, c += p->c_ld)
        for (int j = 0; j < cols; j += LANES) {
            const mask valid = first_lanes(cols - j);
            const real before = p->beta == 0 ? REAL(0) : p->beta * load(c + j, valid);
            store(c + j, p->alpha * sums[i][j / LANES] + before, valid);
        }
}

FUNCTION void multiply_panel(const panel *p, packed_rows *strip, packed_columns *slice, depths all)
{
    int fetched = 0;
    for (int i = 0; i < p->rows; i += TILE_ROWS)
        for (int j = 0; j < p->cols; j += TILE_COLUMNS) {
            const int top = p->top + i, left = p->left + j;
            const depths range = depths_of(all, p->form, top, TILE_ROWS, left, TILE_COLUMNS);
            /* The first slice applies beta, even if it has nothing to add. */
            if (!is_wanted(p->form, top, left, TILE_COLUMNS) ||
                (range.begin >= range.end && !p->first))
                continue;
            const int rows = lesser(p->rows - i, TILE_ROWS),
                      cols = lesser(p->cols - j, TILE_COLUMNS);
            const scalar *ahead = p->next_strip + lesser(fetched++, STRIP_ROWS - 1) * p->row_step;
            const scalar *a = strip[i / TILE_ROWS];
            const packed_columns *b = &slice[j / TILE_COLUMNS];
            if (rows == TILE_ROWS && cols == TILE_COLUMNS)
                add_tile(p, a, b, range, ahead, p->c + i * p->c_ld + j);
            else
                add_part_of_tile(p, a, b, range, ahead, p->c + i * p->c_ld + j, rows, cols);
        }
}

/* A block is `height` by `width`. */
KERNEL(product_packed, (i32 m, i32 n, i32 k, i32 height, i32 width, i32 form, scalar alpha,
                        const scalar *a, i64 a_at, i64 a_ld, const scalar *b, i64 b_at, i64 b_ld,
                        scalar beta, scalar *c, i64 c_at, i64 c_ld))
{
    /* Threads take blocks in turn, so those that a triangle makes the longest come first. */
    const int last_is_longest = form & (A_LOWER | B_UPPER | C_UPPER);
    const i64 block = last_is_longest ? work_items() - 1 - work_item() : work_item();
    const int down = (m + height - 1) / height;
    const int top = block % down * height, bottom = lesser(top + height, m);
    const int left = block / down * width, cols = lesser(width, n - left);
    if (!is_wanted(form, top, left, cols))
        return;
    depths all = depths_of((depths){0, k}, form, top, height, left, cols);
    all.begin = lesser(all.begin, all.end - 1);

    packed_columns slice[BLOCK_COLUMNS / TILE_COLUMNS];
    _Alignas(real) packed_rows strip[STRIP_ROWS / TILE_ROWS];
    panel p = {.form = form, .left = left, .cols = cols, .alpha = alpha, .c_ld = c_ld};
    p.row_step = form & A_BY_DEPTH ? a_ld : 1;
    p.depth_step = form & A_BY_DEPTH ? 1 : a_ld;
    for (p.front = all.begin; p.front < all.end; p.front += SLICE_DEPTH) {
        const int depth = lesser(SLICE_DEPTH, all.end - p.front);
        p.first = p.front == all.begin;
        p.beta = p.first ? beta : 1;
        if (form & B_BY_DEPTH)
            pack_slice_by_depth(slice, b + b_at + left * b_ld + p.front, b_ld, depth, cols);
        else
            pack_slice(slice, b + b_at + p.front * b_ld + left, b_ld, depth, cols);

        for (p.top = top; p.top < bottom && is_wanted(form, p.top, left, cols);
             p.top += STRIP_ROWS) {
            const scalar *from = a + a_at + p.top * p.row_step + p.front * p.depth_step;
            p.rows = lesser(STRIP_ROWS, bottom - p.top);
            p.c = c + c_at + p.top * c_ld + left;
            p.next_strip = from + STRIP_ROWS * p.row_step;
            const depths range =
                depths_of((depths){p.front, p.front + depth}, form, p.top, p.rows, left, cols);
            if (range.begin < range.end)
                (form & A_BY_DEPTH ? pack_strip_by_depth : pack_strip)(strip, from, a_ld, depth,
                                                                       p.rows);
            multiply_panel(&p, strip, slice, range);
        }
    }
}
