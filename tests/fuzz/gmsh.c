/* Any bytes give a message, or a mesh whose corners are among its vertices. */
#include "formats/gmsh.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(sb_mesh) mesh = NULL;
    sb_error err;
    if (sb_gmsh_parse("fuzz", (const char *)data, size, false, &mesh, &err) != SB_OK) {
        g_assert(g_str_has_prefix(err.message, "fuzz:"));
        return 0;
    }
    for (int32_t i = 0; i < mesh->cell_count * (mesh->dimension + 1); i++)
        g_assert(mesh->corners[i] >= 0 && mesh->corners[i] < mesh->vertex_count);
    return 0;
}
