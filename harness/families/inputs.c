#include "families/inputs.h"

#include "formats/table.h"
#include "model/script.h"

#include <math.h>

struct sb_inputs {
    const sb_parameters *parameters;
    char *path;
    sb_table *table;  /* NULL with no --inputs. */
    size_t own_count; /* The family's columns. */
    size_t *places;   /* In the table: of those, of the parameters, and of `id`. */
};

char **sb_numbered_names(const char *prefix, uint32_t count)
{
    char **names = g_new0(char *, (size_t)count + 1);
    for (uint32_t i = 0; i < count; i++)
        names[i] = g_strdup_printf("%s%u", prefix, i + 1);
    return names;
}

static size_t number_count(const sb_inputs *inputs)
{
    return inputs->own_count + inputs->parameters->count;
}

static sb_status check_numbers(const sb_inputs *inputs, sb_error *err)
{
    double value = 0;
    for (size_t row = 0; row < sb_table_rows(inputs->table); row++)
        for (size_t c = 0; c < number_count(inputs); c++)
            if (inputs->places[c] != SB_TABLE_ABSENT)
                SB_TRY(sb_table_number(inputs->table, row, inputs->places[c], &value, err));
    return SB_OK;
}

static sb_status read_file(sb_inputs *inputs, const sb_source *source, const char *const *columns,
                           sb_error *err)
{
    const size_t count = number_count(inputs);
    g_autofree const char **known = g_new0(const char *, count + 2);
    for (size_t c = 0; c < inputs->own_count; c++)
        known[c] = columns[c];
    for (size_t i = 0; i < inputs->parameters->count; i++) {
        const char *name = inputs->parameters->names[i];
        if (strcmp(name, "id") == 0 || g_strv_contains(columns, name))
            return sb_script_fail(source->script, "parameters", err,
                                  "in --inputs the column '%s' has another meaning: rename the "
                                  "parameter",
                                  name);
        known[inputs->own_count + i] = name;
    }
    known[count] = "id";

    SB_TRY(sb_table_read(source->inputs, SB_TABLE_HEADED, known, &inputs->table, err));
    SB_TRY(sb_table_only(inputs->table, known, err));
    inputs->path = g_strdup(source->inputs);
    inputs->places = g_new(size_t, count + 1);
    for (size_t c = 0; c <= count; c++)
        inputs->places[c] = sb_table_find(inputs->table, known[c]);
    return check_numbers(inputs, err);
}

sb_status sb_inputs_open(const sb_source *source, const char *const *columns, sb_problem *problem,
                         sb_inputs **inputs, sb_error *err)
{
    sb_inputs *made = g_new0(sb_inputs, 1);
    made->parameters = sb_script_parameters(source->script);
    while (columns[made->own_count])
        made->own_count++;
    if (source->inputs) {
        const sb_status status = read_file(made, source, columns, err);
        if (status != SB_OK) {
            sb_inputs_free(made);
            return status;
        }
        problem->sized = true;
        problem->size = sb_table_rows(made->table);
    }
    *inputs = made;
    return SB_OK;
}

void sb_inputs_free(sb_inputs *inputs)
{
    if (!inputs)
        return;
    sb_table_free(inputs->table);
    g_free(inputs->places);
    g_free(inputs->path);
    g_free(inputs);
}

bool sb_inputs_drawn(const sb_inputs *inputs, const sb_request *request)
{
    return !inputs->table && !request->nominal;
}

static size_t place_of(const sb_inputs *inputs, size_t column)
{
    return inputs->table ? inputs->places[column] : SB_TABLE_ABSENT;
}

/* Every cell has passed check_numbers. */
static void read_cells(const sb_inputs *inputs, uint64_t item, size_t first, size_t count,
                       double *values)
{
    sb_error unused;
    for (size_t c = 0; c < count; c++)
        if (place_of(inputs, first + c) != SB_TABLE_ABSENT)
            (void)sb_table_number(inputs->table, item, inputs->places[first + c], &values[c],
                                  &unused);
}

void sb_inputs_parameters(const sb_inputs *inputs, const sb_request *request, uint64_t item,
                          double *p)
{
    const sb_parameters *parameters = inputs->parameters;
    if (sb_inputs_drawn(inputs, request)) {
        sb_parameters_draw(parameters, request->seed, item, request->size, p);
        return;
    }
    for (uint32_t i = 0; i < parameters->count; i++)
        p[i] = parameters->nominal[i];
    read_cells(inputs, item, inputs->own_count, parameters->count, p);
}

void sb_inputs_override(const sb_inputs *inputs, uint64_t item, double *values)
{
    read_cells(inputs, item, 0, inputs->own_count, values);
}

char *sb_inputs_decimal(const sb_inputs *inputs, uint64_t item, size_t column)
{
    char *text = NULL;
    sb_error unused;
    if (place_of(inputs, column) != SB_TABLE_ABSENT)
        (void)sb_table_decimal(inputs->table, item, inputs->places[column], &text, &unused);
    return text;
}

void sb_inputs_blame(const sb_inputs *inputs, uint64_t item, sb_error *err)
{
    if (inputs->table)
        sb_error_prefix(err, "%s:%zu: ", inputs->path, sb_table_line(inputs->table, item));
    else
        sb_error_prefix(err, "item %" PRIu64 ": ", item + 1);
}

void sb_inputs_header(const sb_inputs *inputs, GString *csv)
{
    sb_csv_text(csv, "item");
    if (place_of(inputs, number_count(inputs)) != SB_TABLE_ABSENT)
        sb_csv_text(csv, "id");
}

void sb_inputs_label(const sb_inputs *inputs, uint64_t item, GString *csv)
{
    g_string_append_printf(csv, "%" PRIu64 ",", item + 1);
    const size_t id = place_of(inputs, number_count(inputs));
    if (id != SB_TABLE_ABSENT)
        sb_csv_text(csv, sb_table_text(inputs->table, item, id));
}

void sb_answer_number(GString *csv, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(csv, isnan(value) ? "nan" : g_ascii_formatd(text, sizeof text, "%.17g", value));
    g_string_append_c(csv, ',');
}

void sb_answer_end(GString *csv, FILE *out)
{
    sb_csv_end(csv);
    (void)fputs(csv->str, out);
    g_string_truncate(csv, 0);
}
