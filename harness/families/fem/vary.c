/* Other values for the same mesh, so that `check` can tell a computed answer from a remembered one.
 * Every value is multiplied by a factor near 1, so zeros, NaNs and signs stay. The coordinates
 * stay too, since set-up may partition the mesh by them. */
#include "families/fem/fem.h"

#include "base/random.h"

enum { VARY_STREAM = 16 };

sb_status sb_fem_vary(sb_workload *workload, unsigned round, sb_error *err)
{
    sb_fem_system *system = workload->state;
    const sb_array *const arrays[] = {system->conductivity, system->source, system->boundary};
    size_t total = 0;
    for (size_t a = 0; a < SB_COUNT(arrays); a++)
        total += arrays[a] ? arrays[a]->cols : 0;
    const bool first = !system->originals;
    if (first)
        system->originals = sb_fem_alloc(total, sizeof(double), err);
    if (!system->originals)
        return SB_ERR_MEMORY;

    double *original = system->originals;
    for (size_t a = 0; a < SB_COUNT(arrays); a++) {
        for (size_t i = 0; arrays[a] && i < arrays[a]->cols; i++, original++) {
            if (first)
                *original = sb_array_get(arrays[a], i);
            const double unit = sb_random_unit(round, VARY_STREAM + a, i);
            sb_array_set(arrays[a], i, round == 0 ? *original : *original * (0.75 + unit / 2));
        }
    }
    if (round == 0)
        g_clear_pointer(&system->originals, g_free);
    sb_fem_reference_clear(&system->reference);
    return SB_OK;
}
