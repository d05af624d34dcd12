#include "run/axes.h"

#include "base/text.h"

static void free_values(void *values)
{
    g_strfreev(values);
}

static sb_status read_precisions(char *const *names, GArray *precisions, sb_error *err)
{
    static const char *const known[] = {"f64", "f32", NULL};
    for (size_t i = 0; i == 0 || (names != NULL && names[i] != NULL); i++) {
        g_autofree char *name = g_ascii_strdown(names != NULL ? names[i] : "f64", -1);
        if (!g_strv_contains(known, name))
            return sb_fail_unknown(err, "precision", name, known);
        sb_type type = strcmp(name, "f64") == 0 ? SB_F64 : SB_F32;
        g_array_append_val(precisions, type);
    }
    return SB_OK;
}

static sb_status read_sizes(char *const *texts, GArray *sizes, sb_error *err)
{
    for (size_t i = 0; texts != NULL && texts[i] != NULL; i++) {
        uint64_t size = 0;
        if (!sb_parse_count(texts[i], &size))
            return sb_fail(err, SB_ERR_INPUT, "the size '%s' is not a count such as 1024 or 2^20",
                           texts[i]);
        if (i > 0 && texts[i][0] == '0' && strlen(texts[i]) == 3)
            return sb_fail(err, SB_ERR_INPUT,
                           "the sizes '%s' and '%s' are ambiguous: write one size with no "
                           "separator of thousands",
                           texts[i - 1], texts[i]);
        g_array_append_val(sizes, size);
    }
    return SB_OK;
}

/* A later pair replaces an earlier one with the same key. */
static sb_status read_options(char *const *pairs, sb_axes *axes, sb_error *err)
{
    for (size_t i = 0; pairs != NULL && pairs[i] != NULL; i++) {
        const char *equals = strchr(pairs[i], '=');
        g_auto(GStrv) values = equals != NULL ? sb_split_list(equals + 1) : NULL;
        if (values == NULL || equals == pairs[i] || strchr(pairs[i], ';') != NULL ||
            !g_utf8_validate(pairs[i], -1, NULL))
            return sb_fail(err, SB_ERR_INPUT, "write the option '%s' as key=value or key=v1,v2",
                           pairs[i]);
        char *key = g_strstrip(g_strndup(pairs[i], (size_t)(equals - pairs[i])));
        guint at = 0;
        if (g_ptr_array_find_with_equal_func(axes->keys, key, g_str_equal, &at)) {
            g_ptr_array_remove_index(axes->keys, at);
            g_ptr_array_remove_index(axes->values, at);
        }
        g_ptr_array_add(axes->keys, key);
        g_ptr_array_add(axes->values, g_steal_pointer(&values));
    }
    return SB_OK;
}

sb_status sb_axes_read(const sb_selection *row, const sb_selection *flags, sb_axes *axes,
                       sb_error *err)
{
    axes->methods = flags->methods != NULL ? flags->methods : row->methods;
    axes->precisions = g_array_new(FALSE, FALSE, sizeof(sb_type));
    axes->sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    axes->counts = g_array_new(FALSE, FALSE, sizeof(guint));
    axes->keys = g_ptr_array_new_with_free_func(g_free);
    axes->values = g_ptr_array_new_with_free_func(free_values);
    SB_TRY(read_precisions(flags->precisions != NULL ? flags->precisions : row->precisions,
                           axes->precisions, err));
    SB_TRY(read_sizes(flags->sizes != NULL ? flags->sizes : row->sizes, axes->sizes, err));
    SB_TRY(read_options(row->options, axes, err));
    SB_TRY(read_options(flags->options, axes, err));
    axes->combinations = 1;
    for (guint i = 0; i < axes->values->len; i++) {
        const guint count = g_strv_length(axes->values->pdata[i]);
        g_array_append_val(axes->counts, count);
        axes->combinations *= count;
        if (axes->combinations > SB_MAX_COMBINATIONS)
            return sb_fail(err, SB_ERR_INPUT, "the options make more than %d combinations",
                           SB_MAX_COMBINATIONS);
    }
    return SB_OK;
}

void sb_axes_clear(sb_axes *axes)
{
    g_clear_pointer(&axes->precisions, g_array_unref);
    g_clear_pointer(&axes->sizes, g_array_unref);
    g_clear_pointer(&axes->counts, g_array_unref);
    g_clear_pointer(&axes->keys, g_ptr_array_unref);
    g_clear_pointer(&axes->values, g_ptr_array_unref);
}

sb_options *sb_axes_combination(const sb_axes *axes, size_t index)
{
    sb_options *options = sb_options_new();
    for (guint i = axes->keys->len; i-- > 0;) {
        GStrv values = axes->values->pdata[i];
        size_t count = g_array_index(axes->counts, guint, i);
        sb_options_set(options, axes->keys->pdata[i], values[index % count]);
        if (count > 1)
            sb_options_mark_swept(options, axes->keys->pdata[i]);
        index /= count;
    }
    return options;
}
