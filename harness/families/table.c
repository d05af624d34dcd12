#include "families/family.h"
#include "model/script.h"

extern const sb_family sb_nonlinear_family;
extern const sb_family sb_ode_family;
extern const sb_family sb_fem_family;
extern const sb_family sb_pinv_family;
extern const sb_family sb_interval_family;

const sb_family *const sb_families[] = {
    &sb_nonlinear_family, &sb_ode_family,      &sb_fem_family,
    &sb_pinv_family,      &sb_interval_family, NULL,
};

sb_status sb_families_load(const char *path, sb_options *options, sb_script **script, sb_error *err)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const sb_family *const *family = sb_families; *family != NULL; family++)
        if ((*family)->constructor != NULL)
            g_strv_builder_add(names, (*family)->constructor);
    g_auto(GStrv) constructors = g_strv_builder_end(names);
    return sb_script_load(path, (const char *const *)constructors, options, script, err);
}
