/* A Lua with no I/O, strict globals, a fixed order for pairs, and limits. It guards against
 * mistakes, and is no security boundary. */
#include "base/text.h"
#include "model/lua_state.h"

#include <lualib.h>

enum { MEMORY_LIMIT_MB = 512, MOST_LINES = 1000000, MOST_HINTS = 512 };

static void *allocate(void *data, void *block, size_t old_size, size_t size)
{
    sb_script *script = data;
    size_t others = script->bytes - (block != NULL ? old_size : 0);
    if (size == 0) {
        free(block);
        script->bytes = others;
        return NULL;
    }
    size_t limit = (size_t)MEMORY_LIMIT_MB << 20;
    void *moved = size <= limit - others ? realloc(block, size) : NULL;
    if (moved != NULL)
        script->bytes = others + size;
    return moved;
}

lua_State *sb_lua_new(sb_script *script)
{
    lua_State *lua = lua_newstate(allocate, script);
    if (lua != NULL)
        *(sb_script **)lua_getextraspace(lua) = script;
    return lua;
}

static void record_line(lua_State *lua, lua_Debug *event)
{
    GArray *lines = sb_lua_script(lua)->lines;
    if (lines->len < MOST_LINES)
        g_array_append_val(lines, event->currentline);
}

void sb_lua_record_lines(sb_script *script, GArray *lines)
{
    script->lines = lines;
    lua_sethook(script->lua, record_line, lines != NULL ? LUA_MASKLINE : 0, 0);
}

/* ---- Errors ---- */

int sb_lua_line(lua_State *lua)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "l", &frame) && frame.currentline > 0)
            return frame.currentline;
    return 0;
}

static int add_line(lua_State *lua)
{
    const char *message = lua_isstring(lua, 1) ? lua_tostring(lua, 1) : "an error with no message";
    int line = sb_lua_line(lua);
    if (line > 0 && !g_str_has_prefix(message, SB_LUA_CHUNK ":"))
        lua_pushfstring(lua, SB_LUA_CHUNK ":%d: %s", line, message);
    else
        lua_pushstring(lua, message);
    return 1;
}

typedef struct protected_call {
    void (*body)(lua_State *, void *);
    void *data;
} protected_call;

static int run_body(lua_State *lua)
{
    const protected_call *call = lua_touserdata(lua, 1);
    lua_settop(lua, 0);
    call->body(lua, call->data);
    return 0;
}

sb_status sb_lua_protect(sb_script *script, const char *field, void (*body)(lua_State *, void *),
                         void *data, sb_error *err)
{
    lua_State *lua = script->lua;
    protected_call call = {body, data};
    script->exhausted = false;
    lua_pushcfunction(lua, add_line);
    lua_pushcfunction(lua, run_body);
    lua_pushlightuserdata(lua, &call);
    sb_lua_clock_start(script);
    int status = lua_pcall(lua, 1, 0, -3);
    sb_lua_clock_stop();
    if (status == LUA_OK) {
        lua_pop(lua, 1);
        return SB_OK;
    }
    const char *message = lua_tostring(lua, -1);
    if (status == LUA_ERRMEM)
        sb_script_error(script, field, err, "the file needs more than its limit of %d MB of memory",
                        MEMORY_LIMIT_MB);
    else if (g_str_has_prefix(message, SB_LUA_CHUNK ":"))
        sb_error_set(err, "%s%s", script->path, message + strlen(SB_LUA_CHUNK));
    else
        sb_script_error(script, field, err, "%s", message);
    lua_pop(lua, 2);
    return SB_ERR_INPUT;
}

int sb_lua_fail_unknown(lua_State *lua, const char *noun, const char *name,
                        const char *const *known)
{
    sb_error err;
    sb_fail_unknown(&err, noun, name, known);
    return luaL_error(lua, "%s", err.message);
}

/* ---- pairs in a fixed order ---- */

typedef struct sort_key {
    const char *text; /* NULL for a number. */
    double number;
    lua_Integer position;
} sort_key;

static int compare_keys(const void *first, const void *second)
{
    const sort_key *a = first;
    const sort_key *b = second;
    if (a->text != NULL || b->text != NULL)
        return g_strcmp0(a->text, b->text);
    return (a->number > b->number) - (a->number < b->number);
}

void sb_lua_push_keys(lua_State *lua, int table)
{
    table = lua_absindex(lua, table);
    lua_newtable(lua);
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, table);) {
        lua_copy(lua, -2, -1);
        lua_rawseti(lua, -3, (lua_Integer)++count);
    }
    sort_key *keys = lua_newuserdatauv(lua, count * sizeof(sort_key), 0);
    for (size_t i = 0; i < count; i++) {
        int type = lua_rawgeti(lua, -2, (lua_Integer)i + 1);
        if (type != LUA_TSTRING && type != LUA_TNUMBER && type != LUA_TBOOLEAN)
            luaL_error(lua, "a table whose key is %s has no fixed order", sb_lua_describe(lua, -1));
        keys[i] =
            (sort_key){type == LUA_TSTRING ? lua_tostring(lua, -1) : NULL,
                       type == LUA_TBOOLEAN ? lua_toboolean(lua, -1) + 0.5 : lua_tonumber(lua, -1),
                       (lua_Integer)i + 1};
        lua_pop(lua, 1);
    }
    qsort(keys, count, sizeof(sort_key), compare_keys);
    lua_newtable(lua);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, -3, keys[i].position);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    lua_replace(lua, -3);
    lua_pop(lua, 1);
}

/* Upvalues: the table, its sorted keys and the last position. */
static int next_sorted(lua_State *lua)
{
    for (lua_Integer position = lua_tointeger(lua, lua_upvalueindex(3)) + 1;; position++) {
        lua_settop(lua, 0);
        if (lua_rawgeti(lua, lua_upvalueindex(2), position) == LUA_TNIL)
            return 1;
        lua_pushinteger(lua, position);
        lua_replace(lua, lua_upvalueindex(3));
        lua_pushvalue(lua, -1);
        if (lua_rawget(lua, lua_upvalueindex(1)) != LUA_TNIL)
            return 2;
    }
}

static int sorted_pairs(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 1);
    sb_lua_push_keys(lua, 1);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_sorted, 3);
    return 1;
}

/* ---- The other globals ---- */

static int limited_pcall(lua_State *lua)
{
    luaL_checkany(lua, 1);
    int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);
    if (status != LUA_OK && (status == LUA_ERRMEM || sb_lua_script(lua)->exhausted))
        return lua_error(lua);
    lua_pushboolean(lua, status == LUA_OK);
    lua_insert(lua, 1);
    return lua_gettop(lua);
}

/* Finalizers run with hooks off, where the time limit could not stop them. */
static int set_metatable(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 2);
    if (!lua_isnil(lua, 2)) {
        luaL_checktype(lua, 2, LUA_TTABLE);
        lua_pushliteral(lua, "__gc");
        luaL_argcheck(lua, lua_rawget(lua, 2) == LUA_TNIL, 2, "__gc is not available");
        lua_pop(lua, 1);
    }
    lua_setmetatable(lua, 1);
    return 1;
}

/* Standard output is for results. */
static int print_message(lua_State *lua)
{
    int count = lua_gettop(lua);
    for (int i = 1; i <= count; i++) {
        (void)fprintf(stderr, "%s%s", i > 1 ? "\t" : "", luaL_tolstring(lua, i, NULL));
        lua_pop(lua, 1);
    }
    (void)fputc('\n', stderr);
    return 0;
}

static int refuse_global(lua_State *lua)
{
    static const char *const withheld[] = {"io",       "os",    "require", "dofile",    "load",
                                           "loadfile", "debug", "package", "coroutine", NULL};
    const char *name = luaL_tolstring(lua, 2, NULL);
    if (g_strv_contains(withheld, name))
        return luaL_error(lua, "'%s' is not available in a problem file", name);
    const char *known[MOST_HINTS + 1] = {NULL};
    sb_lua_push_keys(lua, 1);
    size_t count = 0;
    for (lua_Integer i = 1; count < MOST_HINTS && lua_rawgeti(lua, -1, i) != LUA_TNIL; i++) {
        if (lua_type(lua, -1) == LUA_TSTRING)
            known[count++] = lua_tostring(lua, -1);
        lua_pop(lua, 1);
    }
    return sb_lua_fail_unknown(lua, "variable or function", name, known);
}

void sb_lua_open_sandbox(lua_State *lua)
{
    static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},
                                         {LUA_MATHLIBNAME, luaopen_math},
                                         {LUA_STRLIBNAME, luaopen_string},
                                         {LUA_TABLIBNAME, luaopen_table}};
    static const luaL_Reg replaced[] = {{"pairs", sorted_pairs},
                                        {"pcall", limited_pcall},
                                        {"setmetatable", set_metatable},
                                        {"print", print_message},
                                        {NULL, NULL}};
    static const char *const removed[] = {"dofile", "load", "loadfile",
                                          "xpcall", "warn", "collectgarbage"};
    for (size_t i = 0; i < SB_COUNT(libraries); i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].func, 1);
        lua_pop(lua, 1);
    }
    /* A file that calls math.random is the same problem in every run. */
    lua_getglobal(lua, LUA_MATHLIBNAME);
    lua_getfield(lua, -1, "randomseed");
    lua_pushinteger(lua, 0);
    lua_call(lua, 1, 0);

    lua_pushglobaltable(lua);
    luaL_setfuncs(lua, replaced, 0);
    for (size_t i = 0; i < SB_COUNT(removed); i++) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, removed[i]);
    }
    lua_newtable(lua);
    lua_pushcfunction(lua, refuse_global);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    lua_pop(lua, 2);
}
