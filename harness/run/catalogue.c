#include "run/catalogue.h"

#include "base/paths.h"
#include "base/text.h"
#include "model/script.h"

const sb_family *sb_family_find(const char *name)
{
    for (size_t i = 0; sb_families[i] != NULL; i++)
        if (strcmp(sb_families[i]->name, name) == 0)
            return sb_families[i];
    return NULL;
}

GPtrArray *sb_catalogue_list(const sb_family *family, bool extra)
{
    g_autofree char *relative =
        g_build_filename("problems", family->name, extra ? "extra" : NULL, NULL);
    g_autofree char *folder = sb_data_path(relative);
    return sb_folder_list(folder, ".lua");
}

sb_status sb_catalogue_resolve(const char *what, GPtrArray *paths, sb_error *err)
{
    const sb_family *family = sb_family_find(what);
    if (family != NULL) {
        g_ptr_array_extend_and_steal(paths, sb_catalogue_list(family, false));
        return SB_OK;
    }
    if (strpbrk(what, "./") != NULL) {
        if (!g_file_test(what, G_FILE_TEST_IS_REGULAR))
            return sb_fail(err, SB_ERR_INPUT, "%s: no such file", what);
        g_ptr_array_add(paths, g_strdup(what));
        return SB_OK;
    }
    g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (size_t f = 0; sb_families[f] != NULL; f++) {
        g_ptr_array_add(known, g_strdup(sb_families[f]->name));
        g_autoptr(GPtrArray) files = sb_catalogue_list(sb_families[f], false);
        g_ptr_array_extend_and_steal(files, sb_catalogue_list(sb_families[f], true));
        for (guint i = 0; i < files->len; i++) {
            g_ptr_array_add(known, sb_path_stem(files->pdata[i]));
            if (strcmp(known->pdata[known->len - 1], what) == 0) {
                g_ptr_array_add(paths, g_strdup(files->pdata[i]));
                return SB_OK;
            }
        }
    }
    return sb_fail_unknown(err, "family or problem", what, (const char *const *)known->pdata);
}

sb_status sb_catalogue_family(const char *path, sb_options *options, const sb_family **family,
                              sb_script **script, sb_error *err)
{
    const char *dot = strrchr(path, '.');
    g_autofree char *extension = g_ascii_strdown(dot != NULL ? dot : "", -1);
    if (strcmp(extension, ".lua") == 0)
        SB_TRY(sb_families_load(path, options, script, err));
    g_autoptr(GString) known = g_string_new(".lua");
    for (size_t i = 0; sb_families[i] != NULL; i++) {
        *family = sb_families[i];
        if (*script != NULL && strcmp(sb_script_constructor(*script), (*family)->constructor) == 0)
            return SB_OK;
        for (const char *const *own = (*family)->extensions; own != NULL && *own != NULL; own++) {
            if (strcmp(*own, extension) == 0)
                return SB_OK;
            g_string_append_printf(known, ", %s", *own);
        }
    }
    return sb_fail(err, SB_ERR_INPUT, "%s: a problem file's name ends in one of %s", path,
                   known->str);
}

sb_status sb_catalogue_open(const char *path, sb_options *options, const char *inputs,
                            sb_opened **opened, sb_error *err)
{
    g_autoptr(sb_opened) self = g_new0(sb_opened, 1);
    self->given = options;
    self->path = g_strdup(path);
    g_autofree char *stem = sb_path_stem(path);
    self->name = g_utf8_make_valid(stem, -1);
    SB_TRY(sb_catalogue_family(path, options, &self->family, &self->script, err));
    sb_source source = {self->path, self->script, inputs, options};
    SB_TRY(self->family->open(&source, &self->problem, err));
    self->keys = g_strdupv((char **)sb_options_asked(options));
    self->options = sb_options_format(options, sb_options_asked(options));
    *opened = g_steal_pointer(&self);
    return SB_OK;
}

void sb_opened_free(sb_opened *opened)
{
    if (opened == NULL)
        return;
    if (opened->problem.state != NULL)
        opened->family->close(opened->problem.state);
    sb_script_free(opened->script);
    sb_options_free(opened->given);
    g_strfreev(opened->keys);
    g_free(opened->options);
    g_free(opened->name);
    g_free(opened->path);
    g_free(opened);
}
