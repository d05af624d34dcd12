/* Distributions, option(), and the fields `parameters` and `nominal`. */
#include "base/text.h"
#include "model/lua_state.h"

#include <float.h>
#include <math.h>

#define DISTRIBUTION_TYPE "distribution"
#define PARAMETERS_TYPE "parameters"

enum { MOST_PARAMETERS = 10000 };

/* The userdata is an sb_parameter with no name, followed by its choices. */
static double *push_distribution(lua_State *lua, sb_parameter shape)
{
    sb_parameter *held =
        lua_newuserdatauv(lua, sizeof shape + shape.choice_count * sizeof(double), 0);
    *held = shape;
    luaL_setmetatable(lua, DISTRIBUTION_TYPE);
    return (double *)(held + 1);
}

static int call_distribution(lua_State *lua)
{
    sb_parameter shape = {.distribution = (sb_distribution)lua_tointeger(lua, lua_upvalueindex(1))};
    double a = shape.a = sb_lua_check_number(lua, 1);
    double b = shape.b = sb_lua_check_number(lua, 2);
    if (!isfinite(b - a))
        return luaL_error(lua, "a distribution needs finite numbers");
    if (shape.distribution == SB_UNIFORM && a > b)
        return luaL_error(lua, "uniform(a, b) needs a <= b");
    if (shape.distribution == SB_LOGUNIFORM && !(a > 0 && a <= b && isfinite(b / a)))
        return luaL_error(lua, "loguniform(a, b) needs 0 < a <= b");
    if (shape.distribution == SB_LOGNORMAL && !(a > 0 && b >= 0))
        return luaL_error(lua, "lognormal(median, s) needs median > 0 and s >= 0");
    if (lua_toboolean(lua, 3)) {
        luaL_argcheck(lua, shape.distribution == SB_SWEEP, 3, "it takes two arguments");
        luaL_argcheck(lua,
                      lua_isboolean(lua, 3) || g_strcmp0(lua_tostring(lua, 3), "shuffled") == 0, 3,
                      "expected \"shuffled\"");
        shape.distribution = SB_SHUFFLED_SWEEP;
    }
    push_distribution(lua, shape);
    return 1;
}

static int call_choice(lua_State *lua)
{
    size_t count = sb_lua_list_length(lua, 1, "the argument of choice");
    luaL_argcheck(lua, count > 0, 1, "the list is empty");
    double *choices = push_distribution(
        lua, (sb_parameter){.distribution = SB_CHOICE, .choice_count = (uint32_t)count});
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, 1, (lua_Integer)i + 1);
        if (!sb_lua_number(lua, -1, &choices[i]) || !isfinite(choices[i]))
            return luaL_error(lua, "choice needs a list of finite numbers");
        lua_pop(lua, 1);
    }
    return 1;
}

/* ---- option(name, default, least, most) or option(name, default, { choices }) ---- */

static int push_text_option(lua_State *lua, const char *key, const char *given)
{
    if (!lua_isnoneornil(lua, 3)) {
        size_t count = sb_lua_list_length(lua, 3, "the choices of an option");
        const char **choices = lua_newuserdatauv(lua, (count + 1) * sizeof(char *), 0);
        for (size_t i = 0; i < count; i++) {
            luaL_argcheck(lua, lua_rawgeti(lua, 3, (lua_Integer)i + 1) == LUA_TSTRING, 3,
                          "expected a list of strings");
            choices[i] = lua_tostring(lua, -1);
            lua_pop(lua, 1);
        }
        choices[count] = NULL;
        int chosen = 0;
        sb_error err;
        if (sb_options_choice(sb_lua_script(lua)->options, key, choices, &chosen, &err) != SB_OK)
            return luaL_error(lua, "%s", err.message);
    }
    lua_pushstring(lua, given);
    return 1;
}

static int push_number_option(lua_State *lua, const char *key, const char *given)
{
    double least = lua_isnoneornil(lua, 3) ? -DBL_MAX : sb_lua_check_number(lua, 3);
    double most = lua_isnoneornil(lua, 4) ? DBL_MAX : sb_lua_check_number(lua, 4);
    /* Whole bounds on a whole default ask for a whole number. */
    bool whole = lua_isinteger(lua, 2) && lua_isinteger(lua, 3);
    uint64_t count = 0;
    double number = 0;
    bool counted = sb_parse_count(given, &count);
    if (counted)
        number = (double)count;
    else if (!sb_parse_real(given, &number) || !isfinite(number))
        return luaL_error(lua, "-P %s=%s: %s must be a number", key, given, key);
    if (whole && number != floor(number))
        return luaL_error(lua, "-P %s=%s: %s must be a whole number", key, given, key);
    if (number < least || number > most)
        return luaL_error(lua, "-P %s=%s: %s must be at %s %s", key, given, key,
                          number < least ? "least" : "most",
                          luaL_tolstring(lua, number < least ? 3 : 4, NULL));
    if (lua_isinteger(lua, 2) && (counted || (number == floor(number) && fabs(number) < 0x1p53)))
        lua_pushinteger(lua, counted ? (lua_Integer)count : (lua_Integer)number);
    else
        lua_pushnumber(lua, number);
    return 1;
}

static int call_option(lua_State *lua)
{
    const char *key = luaL_checkstring(lua, 1);
    double number = 0;
    bool numeric = sb_lua_number(lua, 2, &number);
    luaL_argcheck(lua, numeric || lua_isstring(lua, 2) || lua_isboolean(lua, 2), 2,
                  "the default must be a number, a string or a boolean");
    const char *given = sb_options_get(sb_lua_script(lua)->options, key);
    if (given == NULL) {
        lua_settop(lua, 2);
        return 1;
    }
    if (!lua_isboolean(lua, 2))
        return numeric ? push_number_option(lua, key, given) : push_text_option(lua, key, given);
    static const char *const truths[] = {"0", "1", "false", "true", NULL};
    int truth = 0;
    sb_error err;
    if (sb_options_choice(sb_lua_script(lua)->options, key, truths, &truth, &err) != SB_OK)
        return luaL_error(lua, "%s", err.message);
    lua_pushboolean(lua, truth % 2);
    return 1;
}

/* ---- The fields ---- */

static void *keep(sb_script *script, size_t bytes)
{
    void *block = g_malloc0(bytes + 1);
    g_ptr_array_add(script->blocks, block);
    return block;
}

static void read_parameter(lua_State *lua, const char *name, sb_parameter *parameter)
{
    sb_script *script = sb_lua_script(lua);
    const sb_parameter *shape = luaL_testudata(lua, -1, DISTRIBUTION_TYPE);
    if (shape != NULL) {
        *parameter = *shape;
        size_t bytes = shape->choice_count * sizeof(double);
        parameter->choices = memcpy(keep(script, bytes), shape + 1, bytes);
    } else if (!sb_lua_number(lua, -1, &parameter->a)) {
        luaL_error(lua, "parameter '%s' must be a number or a distribution, not %s", name,
                   sb_lua_describe(lua, -1));
    }
    const char *given = sb_options_get(script->options, name);
    if (given != NULL) {
        *parameter = (sb_parameter){.distribution = SB_FIXED};
        if (!sb_parse_real(given, &parameter->a) || !isfinite(parameter->a))
            luaL_error(lua, "-P %s=%s: parameter %s must be a finite number", name, given, name);
    }
    parameter->name = name;
    parameter->nominal = sb_parameter_median(parameter);
}

/* Pushes a field that maps names to values, and then its sorted names. Returns their number. */
static uint32_t push_named(lua_State *lua, const char *field)
{
    int type = sb_lua_push_field(lua, field);
    if (type == LUA_TNIL)
        return 0;
    if (type != LUA_TTABLE)
        luaL_error(lua, "%s must be a table such as { k = 1 }, not %s", field,
                   sb_lua_describe(lua, -1));
    sb_lua_push_keys(lua, -1);
    size_t count = lua_rawlen(lua, -1);
    if (count > MOST_PARAMETERS)
        luaL_error(lua, "a problem may have %d parameters", MOST_PARAMETERS);
    if (count > 0 && lua_rawgeti(lua, -1, 1) != LUA_TSTRING)
        luaL_error(lua, "every entry of %s needs a name, as in { k = 1 }", field);
    lua_settop(lua, 2);
    return (uint32_t)count;
}

void sb_lua_read_parameters(lua_State *lua, G_GNUC_UNUSED void *unused)
{
    sb_script *script = sb_lua_script(lua);
    uint32_t count = push_named(lua, "parameters");
    sb_parameter *items = keep(script, count * sizeof(sb_parameter));
    const char **names = keep(script, (count + 1) * sizeof(char *));
    double *nominal = keep(script, count * sizeof(double));
    for (uint32_t i = 0; i < count; i++) {
        lua_rawgeti(lua, 2, i + 1);
        names[i] = g_string_chunk_insert(script->strings, lua_tostring(lua, -1));
        lua_rawget(lua, 1);
        read_parameter(lua, names[i], &items[i]);
        nominal[i] = items[i].nominal;
        lua_pop(lua, 1);
    }
    script->parameters = (sb_parameters){count, items, names, nominal};
}

void sb_lua_read_nominal(lua_State *lua, G_GNUC_UNUSED void *unused)
{
    sb_script *script = sb_lua_script(lua);
    const char *const *names = script->parameters.names;
    uint32_t count = push_named(lua, "nominal");
    for (uint32_t i = 0; i < count; i++) {
        lua_rawgeti(lua, 2, i + 1);
        const char *name = lua_tostring(lua, -1);
        const char *const *found =
            bsearch(&name, names, script->parameters.count, sizeof name, sb_compare_strings);
        if (found == NULL) {
            sb_lua_fail_unknown(lua, "parameter", name, names);
            return;
        }
        lua_rawget(lua, 1);
        double number = 0;
        if (!sb_lua_number(lua, -1, &number) || !isfinite(number))
            luaL_error(lua, "the nominal value of '%s' must be a finite number", name);
        lua_pop(lua, 1);
        if (sb_options_get(script->options, name) == NULL) {
            ((sb_parameter *)script->parameters.items)[found - names].nominal = number;
            ((double *)script->parameters.nominal)[found - names] = number;
        }
    }
}

static int refuse_parameter(lua_State *lua)
{
    return sb_lua_fail_unknown(lua, "parameter", luaL_tolstring(lua, 2, NULL),
                               sb_lua_script(lua)->parameters.names);
}

void sb_lua_push_parameters(lua_State *lua, const double *p, uint32_t first)
{
    const sb_parameters *parameters = &sb_lua_script(lua)->parameters;
    lua_createtable(lua, 0, (int)parameters->count);
    for (uint32_t i = 0; i < parameters->count; i++) {
        if (p != NULL)
            lua_pushnumber(lua, p[i]);
        else
            sb_lua_push_input(lua, first + i);
        lua_setfield(lua, -2, parameters->names[i]);
    }
    luaL_setmetatable(lua, PARAMETERS_TYPE);
}

void sb_lua_open_parameters(lua_State *lua)
{
    static const char *const names[] = {[SB_UNIFORM] = "uniform",
                                        [SB_LOGUNIFORM] = "loguniform",
                                        [SB_LOGNORMAL] = "lognormal",
                                        [SB_SWEEP] = "sweep"};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        if (names[i] == NULL)
            continue;
        lua_pushinteger(lua, (lua_Integer)i);
        lua_pushcclosure(lua, call_distribution, 1);
        lua_setglobal(lua, names[i]);
    }
    lua_register(lua, "choice", call_choice);
    lua_register(lua, "option", call_option);
    luaL_newmetatable(lua, DISTRIBUTION_TYPE);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    luaL_newmetatable(lua, PARAMETERS_TYPE);
    lua_pushcfunction(lua, refuse_parameter);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 2);
}
