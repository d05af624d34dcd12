/* What the files of the Lua front end share. Lua raises errors by longjmp, so functions that it
 * calls hold no resources but Lua's own. */
#ifndef SB_MODEL_LUA_STATE_H
#define SB_MODEL_LUA_STATE_H

#include "model/script.h"

#include <lauxlib.h>
#include <lua.h>

/* What Lua calls the file. Messages get the real path, which Lua would cut short. */
#define SB_LUA_CHUNK "problem"

struct sb_script {
    lua_State *lua;
    char *path, *text;
    sb_options *options;
    GStringChunk *strings;
    GPtrArray *files; /* Those that it names. */

    /* Set by the constructor. */
    const char *constructor, *summary;
    int line;
    int fields; /* A reference to its table. */

    sb_parameters parameters;
    GPtrArray *blocks; /* What `parameters` points into. */

    sb_builder *builder; /* Every traced value is one of its nodes. */
    bool plain;          /* Exact constants decay to numbers, so that no node is made. */
    bool floors;         /* The running trace may make SB_OP_FLOOR. */
    bool keeps_ties;     /* It leaves a tie, a comparison that rounding could reverse, undecided. */
    bool met_tie;
    GHashTable *unused; /* Comparisons that no where() has read: node to line. */

    GArray *lines; /* If set, each line that runs is appended, as an int. */

    size_t bytes;
    bool exhausted; /* A limit was passed, which pcall must not hide. */
};

static inline sb_script *sb_lua_script(lua_State *lua)
{
    return *(sb_script **)lua_getextraspace(lua);
}

/* ---- lua_sandbox.c ---- */

/* A state with a limit on memory, and no globals yet. NULL if memory runs out. */
lua_State *sb_lua_new(sb_script *script);
void sb_lua_open_sandbox(lua_State *lua);
/* Runs body(data) with errors caught. Those that have no line of their own get the field's. */
sb_status sb_lua_protect(sb_script *script, const char *field, void (*body)(lua_State *, void *),
                         void *data, sb_error *err);
/* Starts to record in `lines` each line that runs, or stops if it is NULL. */
void sb_lua_record_lines(sb_script *script, GArray *lines);
/* The line of the file that is running, or 0. */
int sb_lua_line(lua_State *lua);
/* Pushes the keys of a table as a list, numbers first and each kind sorted. */
void sb_lua_push_keys(lua_State *lua, int table);
/* Raises "no NOUN named 'NAME'", with the nearest of `known`. */
int sb_lua_fail_unknown(lua_State *lua, const char *noun, const char *name,
                        const char *const *known);

/* ---- lua_clock.c ---- */

/* Between these two, the thread's call of Lua is held to the time limit. They do not nest. */
void sb_lua_clock_start(sb_script *script);
void sb_lua_clock_stop(void);

/* ---- lua_values.c ---- */

void sb_lua_open_values(lua_State *lua);
void sb_lua_push_input(lua_State *lua, uint32_t index);
/* A number or an exact constant, as the nearest double. False for anything else. */
bool sb_lua_number(lua_State *lua, int index, double *value);
/* The same, as a function's argument. */
double sb_lua_check_number(lua_State *lua, int index);
/* A number, a constant or a traced value, as a node. False for anything else. */
bool sb_lua_node(lua_State *lua, int index, uint32_t *node);
/* "a string", "nil", "a traced value" and so on. */
const char *sb_lua_describe(lua_State *lua, int index);

/* ---- lua_parameters.c ---- */

void sb_lua_open_parameters(lua_State *lua);
/* Fills script->parameters from the fields and the options. */
void sb_lua_read_parameters(lua_State *lua, void *unused);
void sb_lua_read_nominal(lua_State *lua, void *unused);
/* Pushes the table p, of these numbers or, if p is NULL, of the inputs from `first` on. */
void sb_lua_push_parameters(lua_State *lua, const double *p, uint32_t first);

/* ---- lua_fields.c ---- */

/* Pushes a field, or nil, and returns its Lua type. */
int sb_lua_push_field(lua_State *lua, const char *field);
/* The length of the table at `index`. Raises an error unless it is a list with no holes. */
size_t sb_lua_list_length(lua_State *lua, int index, const char *what);
int sb_lua_field_line(sb_script *script, const char *field);

#endif
