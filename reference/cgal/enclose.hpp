/* The entry point. It follows the enclose_pack() of tape.hpp or of inlined.hpp. */
#include "operations.hpp"

extern "C" void enclose(const program *code, void *packs, uint64_t begin, uint64_t end)
{
    const CGAL::Protect_FPU_rounding<true> upward;
    for (uint64_t first = begin; first < end; first += PACK) {
        const int count = static_cast<int>(std::min<uint64_t>(PACK, end - first));
        Flag sound[PACK];
        std::fill_n(sound, PACK, true);
        enclose_pack(*code, static_cast<Pack *>(packs), first, count, sound);
        std::copy_n(sound, count, code->smooth + first);
    }
}
