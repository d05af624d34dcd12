#include "solvers/nonlinear/fit.h"

#include "kit/codegen.h"
#include "solvers/nonlinear/rows.h"

static bool same_operand(const sb_operand *a, const sb_operand *b)
{
    return a->constant == b->constant &&
           memcmp(a->numbers->data, b->numbers->data, a->numbers->len * sizeof(double)) == 0;
}

static bool varies_by_row(const GArray *numbers)
{
    const size_t bytes = (numbers->len - 1) * sizeof(double);
    return memcmp(numbers->data, numbers->data + sizeof(double), bytes) != 0;
}

/* Returns where the operand's column starts. */
static guint add_column(const sb_job *job, sb_fit_tables *tables, const sb_operand *operand)
{
    GArray *table = operand->constant ? tables->constants : tables->places;
    const guint first = table->len;
    g_array_set_size(table, first + operand->numbers->len);
    for (guint row = 0; row < operand->numbers->len; row++) {
        const double number = g_array_index(operand->numbers, double, row);
        if (!operand->constant)
            g_array_index(table, int32_t, first + row) = (int32_t)number;
        else if (job->spec->precision == SB_F32)
            g_array_index(table, float, first + row) = (float)number;
        else
            g_array_index(table, double, first + row) = number;
    }
    return first;
}

static void write_operand(sb_job *job, sb_fit_tables *tables, const sb_form *form, uint32_t k)
{
    const sb_operand *operand = &form->operands[k];
    const double first = g_array_index(operand->numbers, double, 0);
    uint32_t twin = 0;
    while (!same_operand(&form->operands[twin], operand))
        twin++;
    g_string_append_printf(job->source, "        in[%u] = ", k);
    if (twin < k) {
        g_string_append_printf(job->source, "in[%u]", twin);
    } else if (varies_by_row(operand->numbers)) {
        g_string_append_printf(job->source, "%s[%u + row]%s",
                               operand->constant ? "splat(constants" : "values[places",
                               add_column(job, tables, operand), operand->constant ? ")" : "]");
    } else if (operand->constant) {
        sb_lane_spelling.constant(job->source, &(sb_node){.value = first}, job->spec->precision);
    } else {
        g_string_append_printf(job->source, "values[%u]", (uint32_t)first);
    }
    g_string_append(job->source, ";\n");
}

static void write_row_function(sb_job *job, sb_fit_tables *tables, const GPtrArray *forms)
{
    g_string_append(job->source,
                    "FUNCTION void linearise_row(TAPE tape, GLOBAL const scalar *constants,\n"
                    "    GLOBAL const i32 *places, const real *values, int row, real *out)\n{\n");
    for (guint i = 0; i < forms->len; i++) {
        const sb_form *form = forms->pdata[i];
        g_string_append_printf(job->source, "    if (%d || row < %u) {\n        real in[%u];\n",
                               i + 1 == forms->len, form->row_count, form->graph.input_count);
        for (uint32_t k = 0; k < form->graph.input_count; k++)
            write_operand(job, tables, form, k);
        g_string_append_printf(job->source,
                               "        form_%u(tape, in, out);\n        return;\n    }\n"
                               "    row -= %u;\n",
                               i, form->row_count);
    }
    g_string_append(job->source, "}\n");
}

/* Returns the slots that it takes, if it is interpreted. */
static size_t write_function(sb_job *job, const char *name, const sb_graph *graph)
{
    if (!sb_job_graph(job, name, graph))
        return 0;
    g_autoptr(sb_tape) tape = sb_tape_new(graph);
    return tape->slot_count;
}

/* The unknown whose derivative is 1 in every row, or -1. */
static int64_t find_offset(const sb_graph *jacobian, size_t m, size_t n)
{
    for (size_t k = 0; k < n; k++) {
        const uint32_t *column = jacobian->outputs + m + k;
        const sb_node *first = column[0] == SB_ZERO_NODE ? NULL : &jacobian->nodes[column[0]];
        bool ones = first && first->op == SB_OP_CONST && first->value == 1;
        for (size_t row = 1; ones && row < m; row++)
            ones = column[row * n] == column[0];
        if (ones)
            return (int64_t)k;
    }
    return -1;
}

size_t sb_fit_write(sb_job *job, uint32_t unknowns, sb_fit_tables *tables)
{
    const sb_graph *jacobian = sb_case_graph(job->spec, "jacobian");
    g_autoptr(sb_rows) rows = sb_rows_new(jacobian, unknowns);
    const size_t values = (size_t)jacobian->input_count + rows->shared.output_count;
    const uint32_t m = jacobian->output_count / (unknowns + 1);
    sb_job_define(job, "ROWS", m);
    sb_job_define(job, "OFFSET", find_offset(jacobian, m, unknowns));
    sb_job_define(job, "VALUES", (int64_t)values);
    sb_job_metric(job, "forms", rows->forms->len);

    size_t most = 0;
    for (guint i = 0; i < rows->forms->len; i++) {
        const sb_form *form = rows->forms->pdata[i];
        g_autofree char *name = g_strdup_printf("form_%u", i);
        const size_t reals = form->graph.input_count + write_function(job, name, &form->graph);
        most = MAX(most, reals);
    }
    const size_t slots = write_function(job, "share", &rows->shared);

    /* Neither table is empty, so that every device can allocate it. */
    tables->constants = g_array_new(FALSE, TRUE, (guint)sb_type_bytes(job->spec->precision));
    tables->places = g_array_new(FALSE, TRUE, sizeof(int32_t));
    g_array_set_size(tables->constants, 1);
    g_array_set_size(tables->places, 1);
    write_row_function(job, tables, rows->forms);
    return values + MAX(most, slots);
}

void sb_fit_tables_clear(sb_fit_tables *tables)
{
    g_clear_pointer(&tables->constants, g_array_unref);
    g_clear_pointer(&tables->places, g_array_unref);
}
