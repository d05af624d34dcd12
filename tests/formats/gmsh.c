#include "support/support.h"

#include "base/random.h"
#include "formats/gmsh.h"

#define HEAD "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
#define NODES "$Nodes\n4\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 2 0 0\n$EndNodes\n"
#define ONE(element) "$Elements\n1\n" element "\n$EndElements\n"

static void refusals_name_the_place_and_the_cause(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"", "m:1: there is no $MeshFormat"},
        {"$MeshFormat\n4 0 8\n$EndMeshFormat\n", "m:2: format version 4 "},
        {HEAD "$Nodes\n999999999999\n1 0 0 0\n", "m:5: the number of nodes"},
        {HEAD "$Nodes\n1\n1 0,5 0 0\n", "m:6: expected a number with a decimal point"},
        {HEAD "$Nodes\n1\n1 nan 0 0\n", "m:6: node 1 has a coordinate that is not finite"},
        {HEAD "$ParametricNodes\n", "m:4: $ParametricNodes"},
        {HEAD NODES NODES, "defined twice"},
        {HEAD NODES ONE("1 1 0 1 2"), "Physical Surface"},
        {HEAD NODES ONE("1 2 0 1 2 9"), "m:13: element 1 uses node 9"},
        {HEAD NODES ONE("1 2 0 1 2 4"), "m:13: element 1 is degenerate"},
        {HEAD NODES ONE("1 3 0 1 2 4 2"), "m:13: element 1 is a quadrangle that is too flat"},
        {HEAD NODES ONE("1 999 0 1"), "m:13: element type 999"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        sb_error err;
        sb_mesh *mesh = NULL;
        assert_int_equal(sb_gmsh_parse("m", cases[i][0], strlen(cases[i][0]), false, &mesh, &err),
                         SB_ERR_INPUT);
        assert_contains(err.message, cases[i][1]);
    }
}

static void a_mark_a_title_and_letter_case_change_nothing(G_GNUC_UNUSED void **state)
{
    const char text[] = "\xef\xbb\xbfMy mesh\r\n\r\n" HEAD NODES
                        "$ELEMENTS \r\n2\r\n1 2 0 1 2 3\r\n2 2 0 3 2 1\r\n$endelements";
    g_autoptr(sb_mesh) mesh = NULL;
    sb_error err;
    assert_int_equal(sb_gmsh_parse("m", text, sizeof text - 1, false, &mesh, &err), SB_OK);
    assert_int_equal(mesh->cell_count, 1);
    assert_string_equal(mesh->notes, "dropped 1 repeated cell; dropped 1 node at no cell's corner");
}

/* Appends big-endian values: i is 4 bytes, z is 8, and x is a double. */
static void add_big_endian(GString *file, const char *kinds, const double *values)
{
    for (; *kinds != '\0'; kinds++, values++) {
        uint64_t word = (uint64_t)*values;
        if (*kinds == 'x')
            memcpy(&word, values, sizeof word);
        for (int byte = *kinds == 'i' ? 3 : 7; byte >= 0; byte--)
            g_string_append_c(file, (char)(word >> 8 * byte));
    }
}

static void big_endian_parametric_nodes_are_read(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) file = g_string_new("$MeshFormat\n4.1 1 8\n");
    add_big_endian(file, "i", (const double[]){1});
    g_string_append(file, "\n$EndMeshFormat\n$Nodes\n");
    add_big_endian(file, "zzzziiizzzz", (const double[]){1, 3, 1, 3, 2, 1, 1, 3, 1, 2, 3});
    add_big_endian(file, "xxxxxxxxxxxxxxx",
                   (const double[]){0, 0, 0, 7, 7, 2, 0, 0, 8, 8, 0, 3, 0, 9, 9});
    g_string_append(file, "\n$EndNodes\n$Elements\n");
    add_big_endian(file, "zzzziiizzzzz", (const double[]){1, 1, 1, 1, 2, 1, 2, 1, 1, 1, 2, 3});
    g_string_append(file, "\n$EndElements\n");

    g_autoptr(sb_mesh) mesh = NULL;
    sb_error err;
    assert_int_equal(sb_gmsh_parse("m", file->str, file->len, false, &mesh, &err), SB_OK);
    const double points[] = {0, 0, 0, 2, 0, 0, 0, 3, 0};
    assert_int_equal(mesh->cell_count, 1);
    assert_memory_equal(mesh->points, points, sizeof points);
}

static void cut_files_are_refused_and_damaged_ones_do_no_harm(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"v22_ascii", "v22_binary", "v41_ascii", "v41_binary"};
    for (size_t i = 0; i < 400; i++) {
        g_autofree char *data = NULL;
        gsize length = 0;
        assert_true(g_file_get_contents(
            source_path(text_of("tests/data/meshes/plate_%s.msh", names[i % 4])), &data, &length,
            NULL));
        const size_t at = 1 + sb_random_bits(1, 0, i) % (length - 2);
        g_autofree char *start = g_memdup2(data, at);
        g_autoptr(sb_mesh) mesh = NULL;
        sb_error err;
        assert_int_equal(sb_gmsh_parse("m", start, at, false, &mesh, &err), SB_ERR_INPUT);
        data[at] = (char)sb_random_bits(1, 1, i);
        const sb_status status = sb_gmsh_parse("m", data, length, false, &mesh, &err);
        assert_int_equal(status, mesh ? SB_OK : SB_ERR_INPUT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refusals_name_the_place_and_the_cause),
        cmocka_unit_test(a_mark_a_title_and_letter_case_change_nothing),
        cmocka_unit_test(big_endian_parametric_nodes_are_read),
        cmocka_unit_test(cut_files_are_refused_and_damaged_ones_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
