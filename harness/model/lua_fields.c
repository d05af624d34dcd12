/* Finding a problem's fields, and reading them as plain data. */
#include "base/text.h"
#include "model/lua_state.h"

/* Replaces the table on the stack by its entry: under that text, or else under that number. */
static int step_into(lua_State *lua, const char *key, size_t length)
{
    lua_pushlstring(lua, key, length);
    if (lua_rawget(lua, -2) == LUA_TNIL) {
        lua_pop(lua, 1);
        if (lua_stringtonumber(lua, lua_pushlstring(lua, key, length)) != 0)
            lua_remove(lua, -2);
        lua_rawget(lua, -2);
    }
    lua_remove(lua, -2);
    return lua_type(lua, -1);
}

int sb_lua_push_field(lua_State *lua, const char *field)
{
    int type = lua_rawgeti(lua, LUA_REGISTRYINDEX, sb_lua_script(lua)->fields);
    while (type == LUA_TTABLE) {
        /* A key may itself hold a dot. */
        lua_pushvalue(lua, -1);
        type = step_into(lua, field, strlen(field));
        const char *dot = strchr(field, '.');
        if (type != LUA_TNIL || dot == NULL) {
            lua_remove(lua, -2);
            return type;
        }
        lua_pop(lua, 1);
        type = step_into(lua, field, (size_t)(dot - field));
        field = dot + 1;
    }
    lua_pop(lua, 1);
    lua_pushnil(lua);
    return LUA_TNIL;
}

typedef struct inspection {
    const char *field;
    sb_field_type type;
    int line; /* Of a function. */
} inspection;

static int inspect_field(lua_State *lua)
{
    inspection *found = lua_touserdata(lua, 1);
    double number = 0;
    int type = sb_lua_push_field(lua, found->field);
    found->type = sb_lua_number(lua, -1, &number) ? SB_FIELD_NUMBER
                  : type == LUA_TNIL              ? SB_FIELD_ABSENT
                  : type == LUA_TBOOLEAN          ? SB_FIELD_BOOLEAN
                  : type == LUA_TSTRING           ? SB_FIELD_STRING
                  : type == LUA_TTABLE            ? SB_FIELD_TABLE
                  : type == LUA_TFUNCTION         ? SB_FIELD_FUNCTION
                                                  : SB_FIELD_OTHER;
    lua_Debug function;
    if (type == LUA_TFUNCTION && lua_getinfo(lua, ">S", &function))
        found->line = function.linedefined;
    return 0;
}

/* Not through sb_lua_protect, whose messages need this. */
static inspection inspect(sb_script *script, const char *field)
{
    inspection found = {field, SB_FIELD_OTHER, 0};
    lua_pushcfunction(script->lua, inspect_field);
    lua_pushlightuserdata(script->lua, &found);
    if (lua_pcall(script->lua, 1, 0, 0) != LUA_OK)
        lua_pop(script->lua, 1);
    return found;
}

sb_field_type sb_script_type(sb_script *script, const char *field)
{
    return inspect(script, field).type;
}

bool sb_script_varies(sb_script *script, const char *field)
{
    return script->parameters.count > 0 && sb_script_type(script, field) == SB_FIELD_FUNCTION;
}

/* Lua keeps no line for a table's entry, so look for `name =` from the constructor on. */
int sb_lua_field_line(sb_script *script, const char *field)
{
    int line = MAX(script->line, 1);
    if (field == NULL || script->constructor == NULL)
        return line;
    inspection found = inspect(script, field);
    if (found.line > 0 || found.type == SB_FIELD_ABSENT)
        return found.line > 0 ? found.line : line;
    g_auto(GStrv) lines = g_strsplit(script->text, "\n", -1);
    int line_count = (int)g_strv_length(lines);
    g_auto(GStrv) parts = g_strsplit(field, ".", -1);
    for (char **part = parts; *part != NULL; part++) {
        g_autofree char *name = g_regex_escape_string(*part, -1);
        g_autofree char *pattern = g_strdup_printf("^(?:(?!--).)*(?<![\\w.])%s\\s*=(?!=)", name);
        g_autoptr(GRegex) assignment = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        for (int at = line; assignment != NULL && at <= line_count; at++)
            if (g_regex_match(assignment, lines[at - 1], 0, NULL)) {
                line = at;
                break;
            }
    }
    return line;
}

typedef struct reading {
    const char *field;
    const double *p;
    const char *const *keys;
    void *result;
    size_t required; /* Of the keys. */
} reading;

static void read_keys(lua_State *lua, void *data)
{
    const reading *job = data;
    int type = job->field == NULL ? lua_rawgeti(lua, LUA_REGISTRYINDEX, sb_lua_script(lua)->fields)
                                  : sb_lua_push_field(lua, job->field);
    if (type != LUA_TTABLE)
        return;
    sb_lua_push_keys(lua, 1);
    for (lua_Integer i = 1; lua_rawgeti(lua, 2, i) != LUA_TNIL; i++) {
        g_strv_builder_add(job->result, luaL_tolstring(lua, -1, NULL));
        lua_settop(lua, 2);
    }
}

char **sb_script_keys(sb_script *script, const char *field)
{
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    sb_error ignored;
    sb_lua_protect(script, field, read_keys, &(reading){.field = field, .result = keys}, &ignored);
    return g_strv_builder_end(keys);
}

sb_status sb_script_check_fields(sb_script *script, const char *const *required,
                                 const char *const *optional, sb_error *err)
{
    static const char *const common[] = {"summary", "parameters", "nominal", NULL};
    const char *const *lists[] = {required, optional, common};
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; i < SB_COUNT(lists); i++)
        if (lists[i] != NULL)
            g_strv_builder_addv(names, (const char **)lists[i]);
    g_auto(GStrv) known = g_strv_builder_end(names);
    g_auto(GStrv) given = sb_script_keys(script, NULL);
    for (char **name = given; *name != NULL; name++) {
        if (g_strv_contains((const char *const *)known, *name))
            continue;
        sb_error unknown;
        sb_fail_unknown(&unknown, "field", *name, (const char *const *)known);
        return sb_script_fail(script, *name, err, "%s has %s", script->constructor,
                              unknown.message);
    }
    for (; required != NULL && *required != NULL; required++)
        if (!g_strv_contains((const char *const *)given, *required))
            return sb_script_fail(script, NULL, err, "%s needs the field '%s'", script->constructor,
                                  *required);
    return SB_OK;
}

/* ---- Typed readers ---- */

size_t sb_lua_list_length(lua_State *lua, int index, const char *what)
{
    index = lua_absindex(lua, index);
    if (!lua_istable(lua, index))
        luaL_error(lua, "%s must be a list, not %s", what, sb_lua_describe(lua, index));
    size_t count = 0;
    lua_Integer last = 0;
    for (lua_pushnil(lua); lua_next(lua, index); count++) {
        lua_pop(lua, 1);
        if (!lua_isinteger(lua, -1) || lua_tointeger(lua, -1) < 1)
            luaL_error(lua, "%s must be a list counted from 1, but has the key '%s'", what,
                       luaL_tolstring(lua, -1, NULL));
        last = MAX(last, lua_tointeger(lua, -1));
    }
    for (lua_Integer i = 1; (size_t)last != count && i <= last; i++) {
        if (lua_rawgeti(lua, index, i) == LUA_TNIL)
            luaL_error(lua, "%s has no entry %I", what, i);
        lua_pop(lua, 1);
    }
    return count;
}

/* Leaves the field, or what its function returns, at index 1. False if it is absent. */
static bool push_data(lua_State *lua, const reading *job)
{
    sb_script *script = sb_lua_script(lua);
    int type = sb_lua_push_field(lua, job->field);
    if (type == LUA_TFUNCTION) {
        sb_lua_push_parameters(lua, job->p != NULL ? job->p : script->parameters.nominal, 0);
        lua_call(lua, 1, 1);
    }
    return type != LUA_TNIL;
}

static void read_number(lua_State *lua, void *data)
{
    const reading *job = data;
    if (push_data(lua, job) && !sb_lua_number(lua, 1, job->result))
        luaL_error(lua, "%s must be a number, not %s", job->field, sb_lua_describe(lua, 1));
}

static void read_boolean(lua_State *lua, void *data)
{
    const reading *job = data;
    int type = sb_lua_push_field(lua, job->field);
    if (type == LUA_TBOOLEAN)
        *(bool *)job->result = lua_toboolean(lua, 1);
    else if (type != LUA_TNIL)
        luaL_error(lua, "%s must be true or false, not %s", job->field, sb_lua_describe(lua, 1));
}

static void read_string(lua_State *lua, void *data)
{
    const reading *job = data;
    int type = sb_lua_push_field(lua, job->field);
    if (type == LUA_TSTRING)
        *(const char **)job->result =
            g_string_chunk_insert_const(sb_lua_script(lua)->strings, lua_tostring(lua, 1));
    else if (type != LUA_TNIL)
        luaL_error(lua, "%s must be a string, not %s", job->field, sb_lua_describe(lua, 1));
}

/* Calls read_entry with each entry of the list at index 2, and room for `width` numbers. */
static void read_list(lua_State *lua, const reading *job, size_t width,
                      void (*read_entry)(lua_State *, const reading *, int, double *))
{
    if (!push_data(lua, job))
        return;
    size_t count = sb_lua_list_length(lua, 1, job->field);
    GArray *values = g_array_set_size(job->result, (guint)(count * width));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, 1, (lua_Integer)i + 1);
        read_entry(lua, job, (int)i + 1, &g_array_index(values, double, (i * width)));
        lua_settop(lua, 1);
    }
}

static void number_entry(lua_State *lua, const reading *job, int position, double *value)
{
    if (!sb_lua_number(lua, 2, value))
        luaL_error(lua, "%s[%d] must be a number, not %s", job->field, position,
                   sb_lua_describe(lua, 2));
}

static void pair_entry(lua_State *lua, const reading *job, int position, double *values)
{
    bool valid = lua_istable(lua, 2) && lua_rawlen(lua, 2) == 2;
    for (int k = 0; valid && k < 2; k++) {
        lua_rawgeti(lua, 2, k + 1);
        valid = sb_lua_number(lua, -1, &values[k]);
    }
    if (!valid)
        luaL_error(lua, "%s[%d] must be a pair of numbers, such as { 0, 1 }", job->field, position);
}

static void record_entry(lua_State *lua, const reading *job, int position, double *values)
{
    if (!lua_istable(lua, 2))
        luaL_error(lua, "%s[%d] must be a table such as { %s = ... }, not %s", job->field, position,
                   job->keys[0], sb_lua_describe(lua, 2));
    for (lua_pushnil(lua); lua_next(lua, 2);) {
        lua_pop(lua, 1);
        if (lua_type(lua, -1) == LUA_TSTRING && g_strv_contains(job->keys, lua_tostring(lua, -1)))
            continue;
        sb_error unknown;
        sb_fail_unknown(&unknown, "field", luaL_tolstring(lua, -1, NULL), job->keys);
        luaL_error(lua, "%s[%d] has %s", job->field, position, unknown.message);
    }
    for (size_t k = 0; job->keys[k] != NULL; k++) {
        values[k] = 0;
        const bool left_out = lua_getfield(lua, 2, job->keys[k]) == LUA_TNIL && k >= job->required;
        if (!left_out && !sb_lua_number(lua, -1, &values[k]))
            luaL_error(lua, "%s[%d].%s must be a number, not %s", job->field, position,
                       job->keys[k], sb_lua_describe(lua, -1));
        lua_pop(lua, 1);
    }
}

static void read_numbers(lua_State *lua, void *job)
{
    read_list(lua, job, 1, number_entry);
}

static void read_pairs(lua_State *lua, void *job)
{
    read_list(lua, job, 2, pair_entry);
}

static void read_records(lua_State *lua, void *job)
{
    read_list(lua, job, g_strv_length((char **)((const reading *)job)->keys), record_entry);
}

static void read_sparse_numbers(lua_State *lua, void *data)
{
    const reading *job = data;
    const GArray *values = job->result;
    if (!push_data(lua, job))
        return;
    if (!lua_istable(lua, 1))
        luaL_error(lua, "%s must be a table such as { [1] = 0.5 }, not %s", job->field,
                   sb_lua_describe(lua, 1));
    memset(values->data, 0, values->len * sizeof(double));
    for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1)) {
        const lua_Integer key = lua_isinteger(lua, 2) ? lua_tointeger(lua, 2) : 0;
        if (key < 1 || key > values->len)
            luaL_error(lua, "%s has the key '%s', and its keys must be from 1 to %d", job->field,
                       luaL_tolstring(lua, 2, NULL), (int)values->len);
        if (!sb_lua_number(lua, 3, &g_array_index(values, double, key - 1)))
            luaL_error(lua, "%s[%I] must be a number, not %s", job->field, key,
                       sb_lua_describe(lua, 3));
    }
}

static void read_update(lua_State *lua, void *data)
{
    const reading *job = data;
    const sb_parameters *known = &sb_lua_script(lua)->parameters;
    if (!push_data(lua, job))
        return;
    if (!lua_istable(lua, 1))
        luaL_error(lua, "%s must be a table such as { k = 1 }, not %s", job->field,
                   sb_lua_describe(lua, 1));
    for (lua_pushnil(lua); lua_next(lua, 1); lua_settop(lua, 2)) {
        const char *name = luaL_tolstring(lua, 2, NULL);
        const char *const *found =
            bsearch(&name, known->names, known->count, sizeof name, sb_compare_strings);
        if (found == NULL)
            sb_lua_fail_unknown(lua, "parameter", name, known->names);
        else if (!sb_lua_number(lua, 3, (double *)job->result + (found - known->names)))
            luaL_error(lua, "%s.%s must be a number, not %s", job->field, name,
                       sb_lua_describe(lua, 3));
    }
}

sb_status sb_script_update(sb_script *script, const char *field, double *p, sb_error *err)
{
    return sb_lua_protect(script, field, read_update, &(reading){field, p, NULL, p, 0}, err);
}

sb_status sb_script_number(sb_script *script, const char *field, const double *p, double *value,
                           sb_error *err)
{
    return sb_lua_protect(script, field, read_number, &(reading){field, p, NULL, value, 0}, err);
}

sb_status sb_script_boolean(sb_script *script, const char *field, bool *value, sb_error *err)
{
    return sb_lua_protect(script, field, read_boolean, &(reading){field, NULL, NULL, value, 0},
                          err);
}

sb_status sb_script_string(sb_script *script, const char *field, const char **value, sb_error *err)
{
    return sb_lua_protect(script, field, read_string, &(reading){field, NULL, NULL, value, 0}, err);
}

sb_status sb_script_numbers(sb_script *script, const char *field, const double *p, GArray *values,
                            sb_error *err)
{
    return sb_lua_protect(script, field, read_numbers, &(reading){field, p, NULL, values, 0}, err);
}

sb_status sb_script_pairs(sb_script *script, const char *field, const double *p, GArray *values,
                          sb_error *err)
{
    return sb_lua_protect(script, field, read_pairs, &(reading){field, p, NULL, values, 0}, err);
}

sb_status sb_script_records(sb_script *script, const char *field, const double *p,
                            const char *const *keys, GArray *values, sb_error *err)
{
    return sb_script_loose_records(script, field, p, keys, SIZE_MAX, values, err);
}

sb_status sb_script_loose_records(sb_script *script, const char *field, const double *p,
                                  const char *const *keys, size_t required, GArray *values,
                                  sb_error *err)
{
    return sb_lua_protect(script, field, read_records, &(reading){field, p, keys, values, required},
                          err);
}

sb_status sb_script_sparse_numbers(sb_script *script, const char *field, const double *p,
                                   GArray *values, sb_error *err)
{
    return sb_lua_protect(script, field, read_sparse_numbers, &(reading){field, p, NULL, values, 0},
                          err);
}
