/* Turning a Lua function into a graph, and checking the graph against the function. */
#include "base/random.h"
#include "model/eval.h"
#include "model/lua_state.h"

/* Lua decides `x == 0` without telling the tracer, so the function is also run on plain numbers:
 * at the start, with every argument at each of a few round values, and at random points. */
static const double round_values[] = {0, 1, -1, 2, 0.5};
enum { ROUND_PROBES = SB_COUNT(round_values), PROBES = 32, QUICK_PROBES = 10, QUICK_NODES = 50000 };

typedef struct trace {
    const char *field;
    const sb_signature *signature;
    uint32_t argument_count; /* Flattened. */
    uint32_t result_count;
    const double *point; /* The inputs of a plain call, or NULL. */
    uint32_t *nodes;     /* The results of the traced call, */
    double *numbers;     /* and those of a plain one. */
    GArray *room;        /* What holds `nodes`. */
} trace;

static void push_number(lua_State *lua, const trace *job, uint32_t input)
{
    if (job->point != NULL)
        lua_pushnumber(lua, job->point[input]);
    else
        sb_lua_push_input(lua, input);
}

static int push_arguments(lua_State *lua, const trace *job)
{
    const sb_argument *arguments = job->signature->arguments;
    uint32_t input = 0;
    int count = 0;
    for (; count < (int)SB_COUNT(job->signature->arguments) && arguments[count].name; count++) {
        if (arguments[count].length == SB_SCALAR) {
            push_number(lua, job, input++);
            continue;
        }
        lua_createtable(lua, (int)arguments[count].length, 0);
        for (uint32_t i = 0; i < arguments[count].length; i++) {
            push_number(lua, job, input++);
            lua_rawseti(lua, -2, i + 1);
        }
    }
    sb_lua_push_parameters(lua, job->point != NULL ? job->point + input : NULL, input);
    return count + 1;
}

static bool take_result(lua_State *lua, const trace *job, uint32_t index)
{
    return job->point != NULL ? sb_lua_number(lua, -1, &job->numbers[index])
                              : sb_lua_node(lua, -1, &job->nodes[index]);
}

static void call_field(lua_State *lua, void *data)
{
    trace *job = data;
    if (sb_lua_push_field(lua, job->field) == LUA_TFUNCTION)
        lua_call(lua, push_arguments(lua, job), 1);
    if (job->signature->results == SB_SCALAR) {
        if (!take_result(lua, job, 0))
            luaL_error(lua, "%s must return a number, not %s", job->field, sb_lua_describe(lua, 1));
        return;
    }
    size_t count = sb_lua_list_length(lua, 1, lua_pushfstring(lua, "what %s returns", job->field));
    if (job->result_count == SB_ANY_LENGTH) {
        job->result_count = (uint32_t)count;
        job->nodes = (uint32_t *)g_array_set_size(job->room, (guint)count + 1)->data;
    }
    if (count != job->result_count)
        luaL_error(lua, "%s must return a list of length %d, not %d", job->field,
                   (int)job->result_count, (int)count);
    for (uint32_t i = 0; i < count; i++) {
        lua_rawgeti(lua, 1, i + 1);
        if (!take_result(lua, job, i))
            luaL_error(lua, "entry %d of what %s returns must be a number, not %s", (int)i + 1,
                       job->field, sb_lua_describe(lua, -1));
        lua_pop(lua, 1);
    }
}

/* `if lt(a, b) then` always takes its first branch, and leaves the comparison unread. */
static sb_status check_comparisons(sb_script *script, sb_error *err)
{
    int first = INT_MAX;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, script->unused);
    for (void *line = NULL; g_hash_table_iter_next(&iter, NULL, &line);)
        first = MIN(first, GPOINTER_TO_INT(line));
    if (first == INT_MAX)
        return SB_OK;
    return sb_fail(err, SB_ERR_INPUT,
                   "%s:%d: a branch on a traced value: this comparison never reaches where(), and "
                   "if, and, or and not cannot test it; write where(lt(a, b), x, y)",
                   script->path, first);
}

static void choose_point(const sb_script *script, const trace *job, uint32_t probe, double *point)
{
    for (uint32_t i = 0; i < job->argument_count; i++) {
        double start = job->signature->start != NULL ? job->signature->start[i] : 0.25;
        double unit = sb_random_unit(probe, i, 0);
        if (probe == 0)
            point[i] = start;
        else if (probe <= ROUND_PROBES)
            point[i] = round_values[probe - 1];
        else if (probe % 2 == 0)
            point[i] = start + fmax(fabs(start), 1) * (2 * unit - 1);
        else
            point[i] = floor(16 * unit) - 5;
    }
    double *p = point + job->argument_count;
    for (uint32_t i = 0; i < script->parameters.count; i++) {
        const sb_parameter *parameter = &script->parameters.items[i];
        if (probe <= ROUND_PROBES)
            p[i] = parameter->nominal;
        else if (probe <= ROUND_PROBES + 2) /* --inputs can give any parameter any value. */
            p[i] = probe - ROUND_PROBES - 1;
        else if (parameter->distribution == SB_CHOICE)
            p[i] = parameter->choices[probe % parameter->choice_count];
        else
            p[i] = sb_parameter_value(parameter, 0, probe, PROBES);
    }
}

static bool agree(double plain, double traced, double bound)
{
    if (!isfinite(plain) || !isfinite(traced))
        return !isfinite(plain) && !isfinite(traced);
    return !(fabs(plain - traced) > 16 * bound + 0x1p-1000);
}

/* The last line that the plain call and the traced one share, or the function's if they never part.
 */
static int parting_line(sb_script *script, trace *job)
{
    g_autoptr(GArray) plain = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) traced = g_array_new(FALSE, FALSE, sizeof(int));
    sb_error ignored;
    sb_lua_record_lines(script, plain);
    sb_lua_protect(script, job->field, call_field, job, &ignored);
    job->point = NULL;
    sb_lua_record_lines(script, traced);
    sb_lua_protect(script, job->field, call_field, job, &ignored);
    sb_lua_record_lines(script, NULL);
    for (guint i = 1; i < MIN(plain->len, traced->len); i++)
        if (g_array_index(plain, int, i) != g_array_index(traced, int, i))
            return g_array_index(plain, int, i - 1);
    return sb_lua_field_line(script, job->field);
}

static sb_status cross_check(sb_script *script, trace *job, const sb_graph *graph, sb_error *err)
{
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
    g_autofree double *point = g_new0(double, graph->input_count + 1);
    g_autofree double *numbers = g_new0(double, 3 * job->result_count + 1);
    double *traced = numbers + job->result_count;
    double *bounds = traced + job->result_count;
    job->point = point;
    job->numbers = numbers;
    uint32_t probes = graph->node_count > QUICK_NODES ? QUICK_PROBES : PROBES;
    for (uint32_t probe = 0; probe < probes; probe++) {
        choose_point(script, job, probe, point);
        SB_TRY(sb_lua_protect(script, job->field, call_field, job, err));
        sb_evaluate_bounded(evaluator, 1, 1, point, 0x1p-53, traced, bounds);
        for (uint32_t i = 0; i < job->result_count; i++)
            if (!agree(numbers[i], traced[i], bounds[i]))
                return sb_fail(
                    err, SB_ERR_INPUT,
                    "%s:%d: %s gives %.17g on plain numbers but %.17g when traced (result %u). "
                    "Does it "
                    "branch on a traced value with == or ~=, or keep state between calls? Write "
                    "where(eq(a, b), x, y)",
                    script->path, parting_line(script, job), job->field, numbers[i], traced[i],
                    i + 1);
    }
    return SB_OK;
}

static sb_status trace_once(sb_script *script, const char *field, const sb_signature *signature,
                            sb_graph **graph, sb_error *err)
{
    *graph = NULL;
    trace job = {.field = field, .signature = signature};
    for (size_t i = 0; i < SB_COUNT(signature->arguments) && signature->arguments[i].name; i++)
        job.argument_count +=
            signature->arguments[i].length == SB_SCALAR ? 1 : signature->arguments[i].length;
    job.result_count = signature->results == SB_SCALAR ? 1 : signature->results;
    g_autoptr(GArray) room = job.room = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_array_set_size(room, job.result_count == SB_ANY_LENGTH ? 1 : job.result_count + 1);
    job.nodes = (uint32_t *)room->data;

    g_hash_table_remove_all(script->unused);
    script->plain = false;
    script->floors = signature->floors;
    sb_status status = sb_lua_protect(script, field, call_field, &job, err);
    script->plain = true;
    script->floors = false;
    SB_TRY(status);
    SB_TRY(check_comparisons(script, err));

    uint32_t input_count = job.argument_count + script->parameters.count;
    g_autoptr(sb_graph) traced = NULL;
    sb_error cause;
    if (sb_builder_finish(script->builder, input_count, job.nodes, job.result_count, &traced,
                          &cause) != SB_OK)
        return sb_script_fail(script, field, err, "%s", cause.message);
    for (uint32_t id = 0; id < traced->node_count; id++)
        if (traced->nodes[id].op == SB_OP_INPUT && traced->nodes[id].a >= input_count)
            return sb_script_fail(script, field, err,
                                  "%s uses a traced value that another function kept", field);
    SB_TRY(cross_check(script, &job, traced, err));
    *graph = g_steal_pointer(&traced);
    return SB_OK;
}

/* Nearest doubles decide a tie between constants, since Lua's `if` needs an answer. An enclosure
 * is better off with both sides, which it gets if the function also traces that way. */
sb_status sb_script_trace(sb_script *script, const char *field, const sb_signature *signature,
                          sb_graph **graph, sb_error *err)
{
    script->met_tie = false;
    SB_TRY(trace_once(script, field, signature, graph, err));
    if (!signature->enclosed || !script->met_tie)
        return SB_OK;
    sb_graph *undecided = NULL;
    sb_error ignored;
    script->keeps_ties = true;
    if (trace_once(script, field, signature, &undecided, &ignored) == SB_OK) {
        sb_graph_free(*graph);
        *graph = undecided;
    }
    script->keeps_ties = false;
    return SB_OK;
}
