/* One value for each -P key. Reading a key marks it, and that is how the planner learns which
 * keys apply to a problem. */
#ifndef SB_BASE_OPTIONS_H
#define SB_BASE_OPTIONS_H

#include "base/base.h"

typedef struct sb_options sb_options;

sb_options *sb_options_new(void);
void sb_options_free(sb_options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_options, sb_options_free)

void sb_options_set(sb_options *options, const char *key, const char *value);

/* A key is swept if the run gives it other values too. */
void sb_options_mark_swept(sb_options *options, const char *key);
bool sb_options_swept(const sb_options *options, const char *key);

/* The value, or NULL if the user gave none. */
const char *sb_options_get(sb_options *options, const char *key);

/* These leave *value alone when the key is absent, and refuse what is out of range. */
sb_status sb_options_real(sb_options *options, const char *key, double least, double most,
                          double *value, sb_error *err);
sb_status sb_options_integer(sb_options *options, const char *key, int64_t least, int64_t most,
                             int64_t *value, sb_error *err);
/* *value is an index into the NULL-terminated choices. */
sb_status sb_options_choice(sb_options *options, const char *key, const char *const *choices,
                            int *value, sb_error *err);

/* Every key that was read, given or not: NULL-terminated and borrowed. */
const char *const *sb_options_asked(const sb_options *options);

/* The given pairs whose keys are in the NULL-terminated list, as "a=1;b=2", sorted by key. */
char *sb_options_format(const sb_options *options, const char *const *keys);

#endif
