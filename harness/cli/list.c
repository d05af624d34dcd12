#include "base/text.h"
#include "cli/command.h"
#include "model/script.h"
#include "report/figure.h"
#include "run/catalogue.h"
#include "run/roster.h"

static void list_backends(FILE *out)
{
    g_autoptr(GPtrArray) plugins = sb_roster_installed();
    for (guint i = 0; i < plugins->len; i++) {
        sb_plugin *plugin = plugins->pdata[i];
        sb_error err;
        if (sb_plugin_open(plugin, &err) != SB_OK) {
            fprintf(out, "%-10s unusable  %s\n", plugin->name, plugin->unusable);
            continue;
        }
        fprintf(out, "%-10s usable    %s: %s%s%s\n", plugin->name, sb_plugin_fact(plugin, "device"),
                plugin->summary, plugin->flags & SB_BACKEND_PEER ? " (peer)" : "",
                sb_roster_on_request(plugin->path) ? " (only by name)" : "");
        sb_plugin_rest(plugin);
    }
}

static void list_problem(FILE *out, const sb_family *family, const char *path, bool extra)
{
    g_autofree char *name = sb_path_stem(path);
    g_autoptr(sb_opened) opened = NULL;
    sb_error err;
    fprintf(out, "%-10s %-34s ", family->name, name);
    if (sb_catalogue_open(path, sb_options_new(), NULL, &opened, &err) != SB_OK) {
        fprintf(out, "%s\n", err.message);
        return;
    }
    g_autofree char *keys = g_strjoinv(", ", opened->keys);
    fprintf(out, "%s%s [-P %s]\n", extra ? "(only by name) " : "",
            sb_script_summary(opened->script), keys);
}

static void list_problems(FILE *out)
{
    for (size_t f = 0; sb_families[f] != NULL; f++) {
        for (int extra = 0; extra <= 1; extra++) {
            g_autoptr(GPtrArray) paths = sb_catalogue_list(sb_families[f], extra);
            for (guint i = 0; i < paths->len; i++)
                list_problem(out, sb_families[f], paths->pdata[i], extra);
        }
    }
}

static void add_traits(GString *text, const sb_plugin *plugin, const sb_method *method)
{
    if (method->flags & SB_METHOD_LOOSE)
        g_string_append_c(text, '~');
    if (method == sb_plugin_method(plugin, method->family, NULL))
        g_string_append_c(text, '*');
    for (const char *const *feature = sb_plugin_features(plugin, method); *feature; feature++)
        g_string_append_printf(text, "+%s", *feature);
}

/* Prints a method once, at the first backend that has it, with all the backends that do. */
static void list_method(FILE *out, const GPtrArray *plugins, guint first, const sb_method *method)
{
    g_autoptr(GString) owners = g_string_new("");
    for (guint i = 0; i < plugins->len; i++) {
        const sb_plugin *plugin = plugins->pdata[i];
        const sb_method *own = sb_plugin_method(plugin, method->family, method->name);
        if (own != NULL && i < first)
            return;
        if (own == NULL)
            continue;
        g_string_append_printf(owners, " %s", plugin->name);
        add_traits(owners, plugin, own);
    }
    fprintf(out, "%-10s %-20s%-34s %s\n", method->family, method->name, owners->str,
            method->summary);
}

static void list_methods(FILE *out)
{
    g_autoptr(GPtrArray) plugins = sb_roster_installed();
    for (guint i = 0; i < plugins->len; i++) {
        sb_error ignored;
        sb_plugin_load(plugins->pdata[i], &ignored);
    }
    for (size_t f = 0; sb_families[f] != NULL; f++) {
        for (guint i = 0; i < plugins->len; i++) {
            const GArray *methods = ((const sb_plugin *)plugins->pdata[i])->methods;
            for (guint m = 0; m < methods->len; m++)
                if (strcmp(g_array_index(methods, sb_method, m).family, sb_families[f]->name) == 0)
                    list_method(out, plugins, i, &g_array_index(methods, sb_method, m));
        }
    }
    fputs("* the backend's default; ~ held to a looser accuracy; +NAME a feature that it handles\n",
          out);
}

static const struct {
    const char *name;
    void (*print)(FILE *out);
} topics[] = {
    {"backends", list_backends},
    {"problems", list_problems},
    {"methods", list_methods},
    {"figures", sb_figures_list},
};

static sb_status list(const sb_command *command, char **argv, sb_error *err)
{
    g_auto(GStrv) wanted = NULL;
    SB_TRY(sb_command_parse(command, NULL, argv, &wanted, err));
    const char *names[SB_COUNT(topics) + 1] = {NULL};
    for (size_t i = 0; i < SB_COUNT(topics); i++)
        names[i] = topics[i].name;
    for (size_t i = 0; wanted[i] != NULL; i++)
        if (!g_strv_contains(names, wanted[i]))
            return sb_fail_unknown(err, "list", wanted[i], names);
    for (size_t i = 0; i < SB_COUNT(topics); i++) {
        if (wanted[0] == NULL)
            printf("%s%s:\n", i > 0 ? "\n" : "", topics[i].name);
        if (wanted[0] == NULL || g_strv_contains((const char **)wanted, topics[i].name))
            topics[i].print(stdout);
    }
    return SB_OK;
}

static int list_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(list(command, argv, &err), &err);
}

const sb_command sb_list_command = {"list", "[backends|problems|methods|figures]",
                                    "Show what is installed, and what is usable here", list_main};
