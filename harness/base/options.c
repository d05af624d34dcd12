#include "base/options.h"

#include "base/text.h"

struct sb_options {
    GHashTable *values, *swept;
    GPtrArray *asked;
};

sb_options *sb_options_new(void)
{
    sb_options *options = g_new(sb_options, 1);
    options->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    options->swept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    options->asked = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    return options;
}

void sb_options_free(sb_options *options)
{
    if (options == NULL)
        return;
    g_hash_table_unref(options->values);
    g_hash_table_unref(options->swept);
    g_ptr_array_unref(options->asked);
    g_free(options);
}

void sb_options_set(sb_options *options, const char *key, const char *value)
{
    g_hash_table_insert(options->values, g_strdup(key), g_strdup(value));
}

void sb_options_mark_swept(sb_options *options, const char *key)
{
    g_hash_table_add(options->swept, g_strdup(key));
}

bool sb_options_swept(const sb_options *options, const char *key)
{
    return g_hash_table_contains(options->swept, key);
}

const char *sb_options_get(sb_options *options, const char *key)
{
    if (!g_ptr_array_find_with_equal_func(options->asked, key, g_str_equal, NULL))
        g_ptr_array_add(options->asked, g_strdup(key));
    return g_hash_table_lookup(options->values, key);
}

sb_status sb_options_real(sb_options *options, const char *key, double least, double most,
                          double *value, sb_error *err)
{
    const char *text = sb_options_get(options, key);
    if (text == NULL)
        return SB_OK;
    double number = 0;
    if (!sb_parse_real(text, &number) || !(number >= least && number <= most))
        return sb_fail(err, SB_ERR_INPUT, "-P %s=%s: %s must be a number from %g to %g", key, text,
                       key, least, most);
    *value = number;
    return SB_OK;
}

sb_status sb_options_integer(sb_options *options, const char *key, int64_t least, int64_t most,
                             int64_t *value, sb_error *err)
{
    const char *text = sb_options_get(options, key);
    if (text == NULL)
        return SB_OK;
    bool negative = text[0] == '-';
    uint64_t magnitude = 0;
    bool parsed = sb_parse_count(text + negative, &magnitude);
    int64_t number = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    if (!parsed || number < least || number > most)
        return sb_fail(err, SB_ERR_INPUT,
                       "-P %s=%s: %s must be a whole number from %" PRId64 " to %" PRId64, key,
                       text, key, least, most);
    *value = number;
    return SB_OK;
}

sb_status sb_options_choice(sb_options *options, const char *key, const char *const *choices,
                            int *value, sb_error *err)
{
    const char *text = sb_options_get(options, key);
    if (text == NULL)
        return SB_OK;
    for (int i = 0; choices[i] != NULL; i++) {
        if (strcmp(choices[i], text) == 0) {
            *value = i;
            return SB_OK;
        }
    }
    sb_status status = sb_fail_unknown(err, "value", text, choices);
    sb_error_prefix(err, "-P %s: ", key);
    return status;
}

const char *const *sb_options_asked(const sb_options *options)
{
    return (const char *const *)options->asked->pdata;
}

char *sb_options_format(const sb_options *options, const char *const *keys)
{
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, options->values);
    for (void *key = NULL; g_hash_table_iter_next(&iter, &key, NULL);)
        if (g_strv_contains(keys, key))
            g_ptr_array_add(given, key);
    g_ptr_array_sort(given, sb_compare_strings);
    GString *text = g_string_new("");
    for (guint i = 0; i < given->len; i++)
        g_string_append_printf(text, "%s%s=%s", i > 0 ? ";" : "", (char *)given->pdata[i],
                               (char *)g_hash_table_lookup(options->values, given->pdata[i]));
    return g_string_free(text, FALSE);
}
