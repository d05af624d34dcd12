/* Which part of the inner dimension a block of a product needs, once triangles' zeros are skipped.
 */
#include "form.h"

typedef struct {
    int begin, end;
} depths;

/* Those of `all` for the block of C that has these rows and columns. It may be none. */
FUNCTION depths depths_of(depths all, int form, int top, int rows, int left, int cols)
{
    if (form & A_UPPER && top > all.begin)
        all.begin = top;
    if (form & B_LOWER && left > all.begin)
        all.begin = left;
    if (form & A_LOWER && top + rows < all.end)
        all.end = top + rows;
    if (form & B_UPPER && left + cols < all.end)
        all.end = left + cols;
    return all;
}

FUNCTION int is_wanted(int form, int top, int left, int cols)
{
    return !(form & C_UPPER) || top < left + cols;
}
