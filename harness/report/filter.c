#include "report/filter.h"

#include <math.h>

typedef struct term {
    char *field;
    char relation; /* '=', or the first character of "!=", "<=" or ">=". */
    GStrv values;
} term;

static void clear_term(void *memory)
{
    g_free(((term *)memory)->field);
    g_strfreev(((term *)memory)->values);
}

GStrv sb_words_of(const char *text)
{
    g_autofree char *copy = g_strstrip(g_strdup(text != NULL ? text : ""));
    return g_regex_split_simple("\\s+", copy, 0, 0);
}

GArray *sb_filter_parse(const char *text)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(term));
    g_array_set_clear_func(terms, clear_term);
    g_auto(GStrv) parts = g_strsplit(text != NULL ? text : "", ";", -1);
    for (size_t i = 0; parts[i] != NULL; i++) {
        const char *part = g_strstrip(parts[i]);
        size_t length = strcspn(part, "=!<>");
        const char *equals = part + length + (part[length] != '=' && part[length] != '\0');
        if (length == 0 || *equals != '=')
            return NULL;
        term parsed = {g_strstrip(g_strndup(part, length)), part[length], sb_words_of(equals + 1)};
        g_array_append_val(terms, parsed);
        if (strchr("<>", parsed.relation) != NULL && isnan(sb_fact_number(parsed.values[0])))
            return NULL;
    }
    return g_steal_pointer(&terms);
}

static bool term_holds(const term *test, const sb_row *row)
{
    double number = sb_field_number(row, test->field);
    if (test->relation == '<')
        return number <= sb_fact_number(test->values[0]);
    if (test->relation == '>')
        return number >= sb_fact_number(test->values[0]);
    g_autofree char *text = sb_field_text(row, test->field);
    bool found = test->values[0] == NULL && *text == '\0';
    for (size_t i = 0; test->values[i] != NULL && !found; i++)
        found = isnan(number) ? strcmp(text, test->values[i]) == 0
                              : number == sb_fact_number(test->values[i]);
    return found == (test->relation == '=');
}

bool sb_filter_holds(const GArray *terms, const sb_row *row)
{
    for (guint i = 0; i < terms->len; i++)
        if (!term_holds(&g_array_index(terms, term, i), row))
            return false;
    return true;
}

void sb_filter_fields(const GArray *terms, GPtrArray *names)
{
    for (guint i = 0; i < terms->len; i++)
        g_ptr_array_add(names, g_strdup(g_array_index(terms, term, i).field));
}
