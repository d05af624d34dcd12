/* Finding and opening problems. The built-in ones are problems/FAMILY/NAME.lua; those in
 * problems/FAMILY/extra run only when they are named. */
#ifndef SB_RUN_CATALOGUE_H
#define SB_RUN_CATALOGUE_H

#include "families/family.h"

/* NULL if there is none. */
const sb_family *sb_family_find(const char *name);

/* The paths of a family's default problems, or of its extra ones. */
GPtrArray *sb_catalogue_list(const sb_family *family, bool extra);

/* Appends the paths that `what` stands for: a family, a problem's name, or a user's file. */
sb_status sb_catalogue_resolve(const char *what, GPtrArray *paths, sb_error *err);

/* A problem file opened with one value for each option. */
typedef struct sb_opened {
    const sb_family *family;
    char *path, *name;
    char *options; /* The given pairs that it read. */
    GStrv keys;    /* Every key that it read. */
    sb_problem problem;
    sb_script *script;
    sb_options *given;
} sb_opened;

/* Takes over options. inputs may be NULL. */
sb_status sb_catalogue_open(const char *path, sb_options *options, const char *inputs,
                            sb_opened **opened, sb_error *err);
void sb_opened_free(sb_opened *opened);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_opened, sb_opened_free)

/* The family of a file, which for a Lua file means running it with these options. */
sb_status sb_catalogue_family(const char *path, sb_options *options, const sb_family **family,
                              sb_script **script, sb_error *err);

#endif
