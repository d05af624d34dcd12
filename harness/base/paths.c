#include "base/paths.h"

#include "base/text.h"
#include "config.h"

const char *sb_program_path(void)
{
    static char *path;
    if (path == NULL)
        path = g_file_read_link("/proc/self/exe", NULL);
    return path;
}

static char *beside_program(const char *relative)
{
    g_autofree char *folder = g_path_get_dirname(sb_program_path());
    return g_canonicalize_filename(relative, folder);
}

/* Meson writes this file into the build folder, and does not install it. */
static char *source_root(void)
{
    g_autofree char *marker = beside_program("source-root.txt");
    char *root = NULL;
    return g_file_get_contents(marker, &root, NULL, NULL) ? g_strchomp(root) : NULL;
}

char *sb_data_path(const char *relative)
{
    g_autofree char *root = source_root();
    if (root == NULL)
        root = beside_program(SB_BIN_TO_DATA);
    return g_build_filename(root, relative, NULL);
}

char *sb_library_path(const char *name)
{
    g_autofree char *root = source_root();
    g_autofree char *folder = beside_program(root != NULL ? "plugins" : SB_BIN_TO_PLUGINS "/..");
    return g_build_filename(folder, name, NULL);
}

GPtrArray *sb_plugin_folders(void)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    const char *extra = g_getenv("SOLVEBENCH_PLUGIN_PATH");
    g_auto(GStrv) parts = g_strsplit(extra != NULL ? extra : "", ":", -1);
    for (size_t i = 0; parts[i] != NULL; i++)
        if (parts[i][0] != '\0')
            g_ptr_array_add(folders, g_canonicalize_filename(parts[i], NULL));

    g_autofree char *root = source_root();
    if (root == NULL) {
        g_ptr_array_add(folders, beside_program(SB_BIN_TO_PLUGINS));
        return folders;
    }
    static const char *const parents[] = {"plugins", "reference"};
    for (size_t i = 0; i < SB_COUNT(parents); i++) {
        g_autofree char *parent = beside_program(parents[i]);
        g_ptr_array_extend_and_steal(folders, sb_folder_list(parent, ""));
    }
    return folders;
}
