/* Words and numbers as users type them. */
#ifndef SB_BASE_TEXT_H
#define SB_BASE_TEXT_H

#include "base/base.h"

/* The whole of text as a number, in any locale. Accepts hex floats, inf and nan. */
bool sb_parse_real(const char *text, double *value);

/* A count written as 1024 or 2^10. */
bool sb_parse_count(const char *text, uint64_t *value);

/* SB_ERR_INPUT with "no NOUN named 'NAME'" and the nearest of the NULL-terminated `known`. */
sb_status sb_fail_unknown(sb_error *err, const char *noun, const char *name,
                          const char *const *known);

/* Orders the elements of a GPtrArray of strings. */
int sb_compare_strings(const void *a, const void *b);

/* The sorted paths of the files in a folder whose names end in suffix. Empty if it is missing. */
GPtrArray *sb_folder_list(const char *folder, const char *suffix);

/* A small file's text, without a byte-order mark. Free it with g_free. */
sb_status sb_text_read(const char *path, char **text, sb_error *err);

/* A file's name without its folder and extension. */
char *sb_path_stem(const char *path);

/* Three digits, or the whole of a large or whole number. "" for NaN. */
char *sb_format_number(double value);

/* A duration with three digits and a unit, such as "12.3 ms". */
char *sb_format_seconds(double seconds);

/* Markdown that shows exactly this text, even in a table's cell. */
char *sb_markdown_text(const char *text);

#endif
