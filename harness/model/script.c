/* Loading a problem file. */
#include "model/lua_state.h"

#include <sys/stat.h>

enum { MOST_FILE_MB = 64 };

static int call_constructor(lua_State *lua)
{
    sb_script *script = sb_lua_script(lua);
    const char *name = lua_tostring(lua, lua_upvalueindex(1));
    if (!lua_istable(lua, 1))
        return luaL_error(lua, "%s takes a table: write %s { ... }", name, name);
    if (script->constructor != NULL)
        return luaL_error(lua, "a file holds one problem, and line %d has made it", script->line);
    lua_settop(lua, 1);
    lua_pushvalue(lua, 1);
    script->fields = luaL_ref(lua, LUA_REGISTRYINDEX);
    script->constructor = g_string_chunk_insert(script->strings, name);
    script->line = sb_lua_line(lua);
    return 1;
}

typedef struct loading {
    const char *const *constructors;
    size_t length;
} loading;

static void run_file(lua_State *lua, void *data)
{
    const loading *job = data;
    sb_lua_open_sandbox(lua);
    sb_lua_open_values(lua);
    sb_lua_open_parameters(lua);
    for (const char *const *name = job->constructors; *name != NULL; name++) {
        lua_pushstring(lua, *name);
        lua_pushcclosure(lua, call_constructor, 1);
        lua_setglobal(lua, *name);
    }
    /* As Lua's own loader does, skip a byte order mark and a first line that starts with #. */
    const char *text = sb_lua_script(lua)->text;
    size_t skipped = g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    if (text[skipped] == '#')
        skipped += strcspn(text + skipped, "\r\n");
    if (luaL_loadbufferx(lua, text + skipped, job->length - skipped, "=" SB_LUA_CHUNK, "t") !=
        LUA_OK)
        lua_error(lua);
    lua_call(lua, 0, 0);
}

static sb_status read_file(sb_script *script, size_t *length, sb_error *err)
{
    struct stat file;
    if (stat(script->path, &file) == 0 && file.st_size > (off_t)MOST_FILE_MB << 20)
        return sb_fail(err, SB_ERR_INPUT, "%s: a problem file may have %d MB", script->path,
                       MOST_FILE_MB);
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(script->path, &script->text, length, &error))
        return sb_fail(err, SB_ERR_INPUT, "%s", error->message);
    if (strlen(script->text) != *length)
        return sb_fail(err, SB_ERR_INPUT, "%s:1: this is not Lua text in UTF-8 (UTF-16 or binary?)",
                       script->path);
    return SB_OK;
}

sb_status sb_script_load(const char *path, const char *const *constructors, sb_options *options,
                         sb_script **script, sb_error *err)
{
    *script = NULL;
    g_autoptr(sb_script) loaded = g_new(sb_script, 1);
    *loaded = (sb_script){.path = g_strdup(path),
                          .options = options,
                          .strings = g_string_chunk_new(256),
                          .files = g_ptr_array_new_null_terminated(1, g_free, TRUE),
                          .summary = "",
                          .fields = LUA_NOREF,
                          .blocks = g_ptr_array_new_with_free_func(g_free),
                          .builder = sb_builder_new(),
                          .unused = g_hash_table_new(NULL, NULL)};
    loading job = {.constructors = constructors};
    SB_TRY(read_file(loaded, &job.length, err));
    loaded->lua = sb_lua_new(loaded);
    if (loaded->lua == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "%s: no memory for Lua", path);
    SB_TRY(sb_lua_protect(loaded, NULL, run_file, &job, err));
    loaded->plain = true;
    if (loaded->constructor == NULL) {
        g_autofree char *names = g_strjoinv(", ", (char **)constructors);
        return sb_script_fail(loaded, NULL, err,
                              "the file defines no problem: end it with `return KIND { ... }`, "
                              "where KIND is one of %s",
                              names);
    }
    SB_TRY(sb_script_string(loaded, "summary", &loaded->summary, err));
    SB_TRY(sb_lua_protect(loaded, "parameters", sb_lua_read_parameters, NULL, err));
    SB_TRY(sb_lua_protect(loaded, "nominal", sb_lua_read_nominal, NULL, err));
    *script = g_steal_pointer(&loaded);
    return SB_OK;
}

void sb_script_free(sb_script *script)
{
    if (script == NULL)
        return;
    if (script->lua != NULL)
        lua_close(script->lua);
    g_free(script->path);
    g_free(script->text);
    g_string_chunk_free(script->strings);
    g_ptr_array_unref(script->files);
    g_ptr_array_unref(script->blocks);
    sb_builder_free(script->builder);
    g_hash_table_unref(script->unused);
    g_free(script);
}

const char *sb_script_constructor(const sb_script *script)
{
    return script->constructor;
}

const char *sb_script_summary(const sb_script *script)
{
    return script->summary;
}

const sb_parameters *sb_script_parameters(const sb_script *script)
{
    return &script->parameters;
}

const char *sb_script_locate(sb_script *script, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(script->path);
    char *path = g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    g_ptr_array_add(script->files, path);
    return path;
}

const char *const *sb_script_located(const sb_script *script)
{
    return (const char *const *)script->files->pdata;
}

void sb_script_error(sb_script *script, const char *field, sb_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sb_error_set(err, "%s:%d: %s", script->path, sb_lua_field_line(script, field), message);
}
