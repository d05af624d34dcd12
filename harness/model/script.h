/* Problem files. A script is a loaded Lua file; families read and trace its fields.
 *
 * A field is named as in the file, and "a.b" or "a.1" reaches into a table. Every failure is
 * SB_ERR_INPUT with a message that starts with the file and the line. One thread at a time. */
#ifndef SB_MODEL_SCRIPT_H
#define SB_MODEL_SCRIPT_H

#include "base/options.h"
#include "model/graph.h"
#include "model/parameters.h"

typedef struct sb_script sb_script;

/* Runs the file, which reads `options` through option() and through its parameters' names.
 * The options must outlive the script. `constructors` lists the functions that it may end with, and
 * is NULL-terminated. */
sb_status sb_script_load(const char *path, const char *const *constructors, sb_options *options,
                         sb_script **script, sb_error *err);
void sb_script_free(sb_script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_script, sb_script_free)

const char *sb_script_constructor(const sb_script *script);
/* The `summary` field, or "". */
const char *sb_script_summary(const sb_script *script);
const sb_parameters *sb_script_parameters(const sb_script *script);

/* The path of a file that the script names, relative to its own folder. The script owns it. */
const char *sb_script_locate(sb_script *script, const char *name);
/* All such paths so far, ended by NULL. A run records their hashes. */
const char *const *sb_script_located(const sb_script *script);

/* Yields SB_ERR_INPUT with "FILE:LINE: " and the message. The line is the field's, or the
 * constructor's if the field is NULL or absent. */
SB_PRINTF(4, 5)
void sb_script_error(sb_script *script, const char *field, sb_error *err, const char *format, ...);
#define sb_script_fail(script, field, err, ...)                                                    \
    (sb_script_error((script), (field), (err), __VA_ARGS__), SB_ERR_INPUT)

/* ---- Looking at fields ---- */

typedef enum sb_field_type {
    SB_FIELD_ABSENT,
    SB_FIELD_NUMBER,
    SB_FIELD_BOOLEAN,
    SB_FIELD_STRING,
    SB_FIELD_TABLE,
    SB_FIELD_FUNCTION,
    SB_FIELD_OTHER
} sb_field_type;

/* Refuses a missing field, and one that is in neither NULL-terminated list. `summary`,
 * `parameters` and `nominal` are always known. */
sb_status sb_script_check_fields(sb_script *script, const char *const *required,
                                 const char *const *optional, sb_error *err);
sb_field_type sb_script_type(sb_script *script, const char *field);
/* The keys of a table, numbers first and each kind sorted, as text. Free it with g_strfreev. */
char **sb_script_keys(sb_script *script, const char *field);
/* False if the field is the same whatever the parameters are. */
bool sb_script_varies(sb_script *script, const char *field);

/* ---- Reading fields ----
 * An absent field leaves the result alone. A function is called on the plain numbers `p`, or on
 * the nominal ones if `p` is NULL. Numbers may be NaN or infinite. */

sb_status sb_script_number(sb_script *script, const char *field, const double *p, double *value,
                           sb_error *err);
sb_status sb_script_boolean(sb_script *script, const char *field, bool *value, sb_error *err);
/* The string lives as long as the script. */
sb_status sb_script_string(sb_script *script, const char *field, const char **value, sb_error *err);

/* These replace the contents of `values`, a GArray of double. { 1, 2, 3 }: */
sb_status sb_script_numbers(sb_script *script, const char *field, const double *p, GArray *values,
                            sb_error *err);
/* { { 1, 2 }, { 3, 4 } }, flattened: */
sb_status sb_script_pairs(sb_script *script, const char *field, const double *p, GArray *values,
                          sb_error *err);
/* { { time = 0, amount = 1 }, ... }, flattened in the order of the NULL-terminated keys. A record
 * must have every key, and no other. */
sb_status sb_script_records(sb_script *script, const char *field, const double *p,
                            const char *const *keys, GArray *values, sb_error *err);

/* The same, but only the first `required` keys must be there, and the others are 0 if not. */
sb_status sb_script_loose_records(sb_script *script, const char *field, const double *p,
                                  const char *const *keys, size_t required, GArray *values,
                                  sb_error *err);
/* { 5, [3] = 7 }: a table whose keys are among 1 to values->len. The rest become 0. */
sb_status sb_script_sparse_numbers(sb_script *script, const char *field, const double *p,
                                   GArray *values, sb_error *err);

/* { k = 2 }: new values for some of the parameters `p`, which are replaced there. */
sb_status sb_script_update(sb_script *script, const char *field, double *p, sb_error *err);

/* ---- Tracing ---- */

#define SB_SCALAR UINT32_MAX
#define SB_ANY_LENGTH (UINT32_MAX - 1)

typedef struct sb_argument {
    const char *name; /* For messages. */
    uint32_t length;  /* Of a list, or SB_SCALAR. */
} sb_argument;

/* rhs(t, y, p) is {.arguments = {{"t", SB_SCALAR}, {"y", n}}, .results = n}. */
typedef struct sb_signature {
    sb_argument arguments[4]; /* Up to the first with no name; p follows them. */
    uint32_t results;         /* The length of its list, SB_ANY_LENGTH or SB_SCALAR. */
    const double *start;      /* Typical values of the arguments, flattened; or NULL. */
    bool floors;              /* floor, ceil, fmod, // and % are traced, through SB_OP_FLOOR. */
    bool enclosed; /* The graph is for intervals, so where() keeps both sides of a tie. */
} sb_signature;

/* The graph of a function field, or of a field that holds what the function would return. Its
 * inputs are the arguments, flattened, and then the parameters. A function that gives something
 * else on plain numbers is refused. The graph keeps exact constants: see sb_graph_fold. */
sb_status sb_script_trace(sb_script *script, const char *field, const sb_signature *signature,
                          sb_graph **graph, sb_error *err);

#endif
