/* Traced values and exact constants, and the arithmetic that problem files do on them. */
#include "base/text.h"
#include "model/decimal.h"
#include "model/eval.h"
#include "model/lua_state.h"

#include <float.h>
#include <math.h>

#define VALUE_TYPE "traced value"
/* In Lua's registry: the constant for each text that const() has read. */
#define DECIMALS "decimals"

typedef enum value_kind { PLAIN, CONSTANT, TRACED, CONDITION } value_kind;

typedef struct value {
    value_kind kind;
    uint32_t node; /* Unless it is plain. */
    double number; /* If it is plain or constant. */
    double doubt;  /* How far a constant may lie from that number. */
} value;

static value traced(uint32_t node)
{
    return (value){TRACED, .node = node};
}

static bool read_value(lua_State *lua, int index, value *result)
{
    if (lua_type(lua, index) == LUA_TNUMBER) {
        *result = (value){PLAIN, .number = lua_tonumber(lua, index)};
        return true;
    }
    const value *held = luaL_testudata(lua, index, VALUE_TYPE);
    if (held != NULL)
        *result = *held;
    return held != NULL;
}

static uint32_t node_of(lua_State *lua, value operand)
{
    return operand.kind == PLAIN ? sb_build_number(sb_lua_script(lua)->builder, operand.number)
                                 : operand.node;
}

/* A constant that a double holds exactly is pushed as a plain number. */
static int push_value(lua_State *lua, value result)
{
    sb_script *script = sb_lua_script(lua);
    sb_error err;
    if (sb_builder_check(script->builder, &err) != SB_OK) {
        script->exhausted = true;
        return luaL_error(lua, "%s", err.message);
    }
    if (result.kind == CONSTANT && sb_builder_equals(script->builder, result.node, result.number)) {
        lua_pushnumber(lua, result.number);
        return 1;
    }
    *(value *)lua_newuserdatauv(lua, sizeof(value), 0) = result;
    luaL_setmetatable(lua, VALUE_TYPE);
    return 1;
}

void sb_lua_push_input(lua_State *lua, uint32_t index)
{
    push_value(lua, traced(sb_build_input(sb_lua_script(lua)->builder, index)));
}

bool sb_lua_number(lua_State *lua, int index, double *number)
{
    value held;
    if (!read_value(lua, index, &held) || held.kind > CONSTANT)
        return false;
    *number = held.number;
    return true;
}

bool sb_lua_node(lua_State *lua, int index, uint32_t *node)
{
    value held;
    if (!read_value(lua, index, &held) || held.kind == CONDITION)
        return false;
    *node = node_of(lua, held);
    return true;
}

const char *sb_lua_describe(lua_State *lua, int index)
{
    value held;
    if (read_value(lua, index, &held))
        return held.kind == CONDITION ? "a comparison"
               : held.kind == TRACED  ? "a traced value"
                                      : "a number";
    switch (lua_type(lua, index)) {
    case LUA_TBOOLEAN:
        return "a boolean";
    case LUA_TSTRING:
        return "a string";
    case LUA_TTABLE:
        return "a table";
    case LUA_TFUNCTION:
        return "a function";
    case LUA_TUSERDATA:
        return "a distribution";
    default:
        return "nil";
    }
}

double sb_lua_check_number(lua_State *lua, int index)
{
    double number = 0;
    if (!sb_lua_number(lua, index, &number))
        luaL_argerror(
            lua, index,
            lua_pushfstring(lua, "expected a number, not %s", sb_lua_describe(lua, index)));
    return number;
}

static value check_operand(lua_State *lua, int index)
{
    value operand = {0};
    if (read_value(lua, index, &operand) && operand.kind != CONDITION)
        return operand;
    const char *hint = "";
    if (lua_isnoneornil(lua, index))
        hint = ": is an index out of range? Indices start at 1";
    else if (operand.kind == CONDITION)
        hint = ": write where(comparison, 1, 0)";
    luaL_error(lua, "attempt to do arithmetic on %s%s", sb_lua_describe(lua, index), hint);
    return operand;
}

/* ---- Operations ---- */

/* Whether two constants may compare otherwise than their nearest doubles do. */
static bool too_close(value a, value b)
{
    const bool same = a.kind == CONSTANT && b.kind == CONSTANT && a.node == b.node;
    return !same && fabs(a.number - b.number) < a.doubt + b.doubt;
}

static int push_result(lua_State *lua, sb_op op, value a, value b)
{
    sb_script *script = sb_lua_script(lua);
    sb_node node = {.op = op};
    bool constant = a.kind <= CONSTANT && b.kind <= CONSTANT;
    const sb_bounded first = {a.number, a.doubt}, second = {b.number, b.doubt};
    const sb_bounded near =
        constant ? sb_node_apply_bounded(&node, first, second, DBL_EPSILON) : (sb_bounded){0};
    const bool tie = constant && sb_op_compares(op) && !script->plain && too_close(a, b);
    script->met_tie = script->met_tie || tie;
    if (constant && sb_op_compares(op) && !(tie && script->keeps_ties)) {
        lua_pushboolean(lua, near.value != 0);
        return 1;
    }
    if (constant && (script->plain || !isfinite(near.value))) {
        lua_pushnumber(lua, near.value);
        return 1;
    }
    node.a = node_of(lua, a);
    node.b = node_of(lua, b);
    value result = {constant ? CONSTANT : TRACED, sb_build_node(script->builder, node), near.value,
                    near.bound};
    if (sb_op_compares(op)) {
        result.kind = CONDITION;
        g_hash_table_insert(script->unused, GUINT_TO_POINTER(result.node),
                            GINT_TO_POINTER(sb_lua_line(lua)));
    }
    return push_value(lua, result);
}

static sb_op own_op(lua_State *lua)
{
    return (sb_op)lua_tointeger(lua, lua_upvalueindex(1));
}

static int call_binary(lua_State *lua)
{
    value a = check_operand(lua, 1);
    return push_result(lua, own_op(lua), a, check_operand(lua, 2));
}

static int call_swapped(lua_State *lua)
{
    value a = check_operand(lua, 1);
    return push_result(lua, own_op(lua), check_operand(lua, 2), a);
}

static int call_unary(lua_State *lua)
{
    sb_op op = own_op(lua);
    if (op == SB_OP_ABS && lua_isinteger(lua, 1) && lua_tointeger(lua, 1) != LUA_MININTEGER) {
        lua_pushinteger(lua, llabs(lua_tointeger(lua, 1)));
        return 1;
    }
    value a = check_operand(lua, 1);
    if (!lua_isnoneornil(lua, 2) && op != SB_OP_NEG) {
        /* Lua's own atan(y, x) and log(x, base). */
        luaL_argcheck(lua, op == SB_OP_ATAN || op == SB_OP_LOG, 2, "it takes one argument");
        value b = check_operand(lua, 2);
        if (op == SB_OP_ATAN)
            return push_result(lua, SB_OP_ATAN2, a, b);
        if (a.kind == PLAIN && b.kind == PLAIN) {
            double whole = round(log(a.number) / log(b.number));
            if (whole > 0 && a.number < 0x1p53 && b.number == floor(b.number) &&
                pow(b.number, whole) == a.number) {
                lua_pushnumber(lua, whole);
                return 1;
            }
        }
        push_result(lua, op, a, a);
        push_result(lua, op, b, b);
        a = check_operand(lua, -2);
        return push_result(lua, SB_OP_DIV, a, check_operand(lua, -1));
    }
    return push_result(lua, op, a, a);
}

/* Integers stay integers, as loop bounds and indices need. */
static int call_extreme(lua_State *lua)
{
    int count = lua_gettop(lua);
    check_operand(lua, 1);
    for (int i = 2; i <= count; i++) {
        if (lua_isinteger(lua, 1) && lua_isinteger(lua, i)) {
            bool less = lua_tointeger(lua, i) < lua_tointeger(lua, 1);
            lua_pushvalue(lua, less == (own_op(lua) == SB_OP_MIN) ? i : 1);
        } else {
            push_result(lua, own_op(lua), check_operand(lua, 1), check_operand(lua, i));
        }
        lua_replace(lua, 1);
    }
    lua_settop(lua, 1);
    return 1;
}

static int call_where(lua_State *lua)
{
    sb_script *script = sb_lua_script(lua);
    if (lua_gettop(lua) != 3)
        return luaL_error(lua, "where takes a comparison and two values: where(lt(a, b), x, y)");
    if (lua_isboolean(lua, 1)) {
        lua_pushvalue(lua, lua_toboolean(lua, 1) ? 2 : 3);
        return 1;
    }
    value condition = {0};
    if (!read_value(lua, 1, &condition) || condition.kind != CONDITION)
        return luaL_error(lua, "the first argument of where must come from lt, le, gt, ge or eq");
    g_hash_table_remove(script->unused, GUINT_TO_POINTER(condition.node));
    uint32_t then = node_of(lua, check_operand(lua, 2));
    uint32_t otherwise = node_of(lua, check_operand(lua, 3));
    return push_value(lua,
                      traced(sb_build_where(script->builder, condition.node, then, otherwise)));
}

static int push_constant(lua_State *lua, double nearest, double lo, double hi)
{
    sb_script *script = sb_lua_script(lua);
    if (script->plain) {
        lua_pushnumber(lua, nearest);
        return 1;
    }
    sb_node node = {.op = SB_OP_CONST, .value = nearest, .lo = lo, .hi = hi};
    return push_value(lua,
                      (value){CONSTANT, sb_build_node(script->builder, node), nearest, hi - lo});
}

static int call_const(lua_State *lua)
{
    if (lua_type(lua, 1) != LUA_TSTRING)
        return luaL_error(lua, "const takes a decimal in quotes, such as const(\"0.1\")");
    const char *text = lua_tostring(lua, 1);
    double nearest = 0;
    double lo = 0;
    double hi = 0;
    if (!sb_parse_real(text, &nearest) || !isfinite(nearest) || !sb_parse_outward(text, &lo, &hi))
        return luaL_error(lua, "const(\"%s\"): that is not a finite number", text);
    if (sb_lua_script(lua)->plain)
        return push_constant(lua, nearest, lo, hi);
    /* The same text is the same number, and so the same node. */
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, DECIMALS);
    if (lua_getfield(lua, -1, text) == LUA_TNIL) {
        push_constant(lua, nearest, lo, hi);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, -4, text);
    }
    return 1;
}

/* ---- Whole numbers ---- */

typedef enum rounding { FLOOR, CEILING, QUOTIENT, REMAINDER, SIGNED_REMAINDER } rounding;

static uint32_t build_floor(sb_builder *builder, uint32_t a)
{
    return sb_build_unary(builder, SB_OP_FLOOR, a);
}

static uint32_t build_remainder(sb_builder *builder, uint32_t a, uint32_t b)
{
    uint32_t whole = build_floor(builder, sb_build_binary(builder, SB_OP_DIV, a, b));
    return sb_build_binary(builder, SB_OP_SUB, a, sb_build_binary(builder, SB_OP_MUL, b, whole));
}

static uint32_t build_rounding(sb_builder *builder, rounding kind, uint32_t a, uint32_t b)
{
    if (kind == FLOOR)
        return build_floor(builder, a);
    if (kind == CEILING)
        return sb_build_binary(builder, SB_OP_SUB, SB_ZERO_NODE,
                               build_floor(builder, sb_build_unary(builder, SB_OP_NEG, a)));
    if (kind == QUOTIENT)
        return build_floor(builder, sb_build_binary(builder, SB_OP_DIV, a, b));
    if (kind == REMAINDER)
        return build_remainder(builder, a, b);
    uint32_t size = build_remainder(builder, sb_build_unary(builder, SB_OP_ABS, a),
                                    sb_build_unary(builder, SB_OP_ABS, b));
    return sb_build_where(builder, sb_build_binary(builder, SB_OP_LT, a, SB_ZERO_NODE),
                          sb_build_unary(builder, SB_OP_NEG, size), size);
}

static bool is_traced(lua_State *lua, int index)
{
    value held;
    return read_value(lua, index, &held) && held.kind == TRACED;
}

/* Upvalues: the rounding, and the function that serves where nothing is to be traced. */
static int call_rounding(lua_State *lua)
{
    sb_script *script = sb_lua_script(lua);
    if (!script->floors || !(is_traced(lua, 1) || is_traced(lua, 2))) {
        lua_pushvalue(lua, lua_upvalueindex(2));
        lua_insert(lua, 1);
        lua_call(lua, lua_gettop(lua) - 1, 1);
        return 1;
    }
    rounding kind = (rounding)lua_tointeger(lua, lua_upvalueindex(1));
    uint32_t a = node_of(lua, check_operand(lua, 1));
    uint32_t b = kind >= QUOTIENT ? node_of(lua, check_operand(lua, 2)) : a;
    return push_value(lua, traced(build_rounding(script->builder, kind, a, b)));
}

/* Wraps a function of the table on the stack. */
static void trace_rounding(lua_State *lua, const char *name, rounding kind)
{
    lua_pushinteger(lua, kind);
    lua_getfield(lua, -2, name);
    lua_pushcclosure(lua, call_rounding, 2);
    lua_setfield(lua, -2, name);
}

/* ---- What only constants can do ---- */

/* Replaces the constants among the arguments by numbers, and refuses traced values. */
static void decay_arguments(lua_State *lua, const char *complaint)
{
    for (int i = 1; i <= lua_gettop(lua); i++) {
        const value *held = luaL_testudata(lua, i, VALUE_TYPE);
        if (held == NULL)
            continue;
        if (held->kind != CONSTANT)
            luaL_error(lua, "%s", complaint);
        lua_pushnumber(lua, held->number);
        lua_replace(lua, i);
    }
}

static int meta_compare(lua_State *lua)
{
    decay_arguments(lua,
                    "a branch on a traced value: Lua cannot compare what depends on the "
                    "unknowns or parameters; write where(lt(a, b), x, y), or le, gt, ge or eq");
    int op = (int)lua_tointeger(lua, lua_upvalueindex(1));
    lua_pushboolean(lua, lua_compare(lua, 1, 2, op));
    return 1;
}

static int meta_arithmetic(lua_State *lua)
{
    decay_arguments(lua, "// and % have no derivative, and do not work on traced values");
    lua_arith(lua, (int)lua_tointeger(lua, lua_upvalueindex(1)));
    return 1;
}

static int meta_concat(lua_State *lua)
{
    decay_arguments(lua, "a traced value cannot be joined to a string");
    lua_concat(lua, 2);
    return 1;
}

static int meta_tostring(lua_State *lua)
{
    double number = 0;
    if (sb_lua_number(lua, 1, &number))
        lua_pushfstring(lua, "%f", number);
    else
        lua_pushstring(lua, sb_lua_describe(lua, 1));
    return 1;
}

/* Upvalues: one of Lua's own functions, and the message for a traced argument. */
static int call_plain(lua_State *lua)
{
    decay_arguments(lua, lua_tostring(lua, lua_upvalueindex(2)));
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
    return lua_gettop(lua);
}

static void accept_constants(lua_State *lua, const char *library, const char *name)
{
    lua_getglobal(lua, library);
    lua_getfield(lua, -1, name);
    lua_pushfstring(lua, "%s needs a plain number, and does not work on traced values", name);
    lua_pushcclosure(lua, call_plain, 2);
    lua_setfield(lua, -2, name);
    lua_pop(lua, 1);
}

typedef struct binding {
    const char *name;
    lua_CFunction call;
    int op;
} binding;

static void bind(lua_State *lua, const binding *bindings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(lua, bindings[i].op);
        lua_pushcclosure(lua, bindings[i].call, 1);
        lua_setfield(lua, -2, bindings[i].name);
    }
}

void sb_lua_open_values(lua_State *lua)
{
    static const binding operators[] = {
        {"__add", call_binary, SB_OP_ADD},       {"__sub", call_binary, SB_OP_SUB},
        {"__mul", call_binary, SB_OP_MUL},       {"__div", call_binary, SB_OP_DIV},
        {"__pow", call_binary, SB_OP_POW},       {"__unm", call_unary, SB_OP_NEG},
        {"__lt", meta_compare, LUA_OPLT},        {"__le", meta_compare, LUA_OPLE},
        {"__eq", meta_compare, LUA_OPEQ},        {"__mod", meta_arithmetic, LUA_OPMOD},
        {"__idiv", meta_arithmetic, LUA_OPIDIV}, {"__concat", meta_concat, 0},
        {"__tostring", meta_tostring, 0}};
    static const binding functions[] = {{"sin", call_unary, SB_OP_SIN},
                                        {"cos", call_unary, SB_OP_COS},
                                        {"tan", call_unary, SB_OP_TAN},
                                        {"atan", call_unary, SB_OP_ATAN},
                                        {"atan2", call_binary, SB_OP_ATAN2},
                                        {"tanh", call_unary, SB_OP_TANH},
                                        {"exp", call_unary, SB_OP_EXP},
                                        {"expm1", call_unary, SB_OP_EXPM1},
                                        {"log", call_unary, SB_OP_LOG},
                                        {"sqrt", call_unary, SB_OP_SQRT},
                                        {"abs", call_unary, SB_OP_ABS},
                                        {"min", call_extreme, SB_OP_MIN},
                                        {"max", call_extreme, SB_OP_MAX},
                                        {"pow", call_binary, SB_OP_POW},
                                        {"lt", call_binary, SB_OP_LT},
                                        {"le", call_binary, SB_OP_LE},
                                        {"gt", call_swapped, SB_OP_LT},
                                        {"ge", call_swapped, SB_OP_LE},
                                        {"eq", call_binary, SB_OP_EQ},
                                        {"where", call_where, 0},
                                        {"const", call_const, 0}};
    static const char *const plain_math[] = {"floor", "ceil", "fmod", "modf",     "asin",
                                             "acos",  "deg",  "rad",  "tointeger"};
    luaL_newmetatable(lua, VALUE_TYPE);
    bind(lua, operators, SB_COUNT(operators));
    trace_rounding(lua, "__idiv", QUOTIENT);
    trace_rounding(lua, "__mod", REMAINDER);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 1);

    for (size_t i = 0; i < SB_COUNT(plain_math); i++)
        accept_constants(lua, "math", plain_math[i]);
    lua_getglobal(lua, "math");
    trace_rounding(lua, "floor", FLOOR);
    trace_rounding(lua, "ceil", CEILING);
    trace_rounding(lua, "fmod", SIGNED_REMAINDER);
    lua_getfield(lua, -1, "floor");
    lua_setglobal(lua, "floor");
    lua_getfield(lua, -1, "ceil");
    lua_setglobal(lua, "ceil");
    lua_pop(lua, 1);
    accept_constants(lua, "string", "format");
    accept_constants(lua, LUA_GNAME, "tonumber");

    static const char *const homes[] = {LUA_GNAME, "math"};
    push_constant(lua, G_PI, G_PI, nextafter(G_PI, 4));
    for (size_t i = 0; i < SB_COUNT(homes); i++) {
        lua_getglobal(lua, homes[i]);
        bind(lua, functions, SB_COUNT(functions));
        lua_pushvalue(lua, -2);
        lua_setfield(lua, -2, "pi");
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}
