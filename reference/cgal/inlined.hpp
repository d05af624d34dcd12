/* Takes each box of a pack through straight-line code. It follows the generated straight_line(),
 * INPUTS and OUTPUTS. */
#include "operations.hpp"

static void enclose_pack(const program &code, Pack *packs, uint64_t first, int count, Flag *sound)
{
    for (uint32_t row = 0; row < INPUTS; row++)
        load(code, row, first, count, packs[row], sound);
    for (int k = 0; k < count; k++)
        sound[k] &= straight_line(packs, packs + INPUTS, k);
    for (uint32_t row = 0; row < OUTPUTS; row++)
        store(code, row, first, count, packs[INPUTS + row], sound);
}
