#include "families/ode/subjects.h"

#include "formats/table.h"

#include <math.h>

/* From SS on, a column changes what the records mean in a way that is not supported. */
enum {
    ID,
    TIME,
    AMT,
    RATE,
    EVID,
    CMT,
    II,
    ADDL,
    DV,
    MDV,
    COMMENT,
    SS,
    DUR,
    TINF,
    DATE,
    DAT1,
    DAT2,
    DAT3,
    ITEMS
};

static const char *const item_names[ITEMS] = {"ID",  "TIME", "AMT",  "RATE", "EVID", "CMT",
                                              "II",  "ADDL", "DV",   "MDV",  "C",    "SS",
                                              "DUR", "TINF", "DATE", "DAT1", "DAT2", "DAT3"};

/* A column that gives a parameter or a start. */
typedef struct covariate {
    size_t column;
    uint32_t index; /* Of the parameter, or of the state. */
    bool is_start;
} covariate;

typedef struct person {
    const char *id;
    uint32_t line;
    uint32_t first, count; /* Of its records. */
    double latest;         /* The time of its last row so far. */
} person;

struct sb_ode_subjects {
    const sb_ode_model *model;
    char *path;
    GStringChunk *ids;
    GArray *people, *records, *covariates;
    GArray *values; /* For each subject, each covariate's; NaN until a row gives it. */
    double observations;
    bool start_early;
};

typedef struct reader {
    sb_ode_subjects *into;
    const sb_table *table;
    size_t columns[ITEMS];
    GHashTable *numbers; /* From an ID to its subject, plus 1. */
    size_t row;
} reader;

/* ---- The header ---- */

static const char *namesake(const sb_parameters *parameters, const char *name)
{
    for (uint32_t i = 0; i < parameters->count; i++)
        if (g_ascii_strcasecmp(parameters->names[i], name) == 0)
            return parameters->names[i];
    return NULL;
}

/* A parameter may take the name of any item that is not needed to read the records. */
static char **known_names(const sb_ode_model *model)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_auto(GStrv) starts = sb_numbered_names("y", model->states);
    for (size_t item = 0; item < ITEMS; item++)
        if (namesake(model->parameters, item_names[item]) == NULL)
            g_strv_builder_add(names, item_names[item]);
    g_strv_builder_addv(names, (const char **)model->parameters->names);
    g_strv_builder_addv(names, (const char **)starts);
    return g_strv_builder_end(names);
}

static sb_status find_items(reader *self, sb_error *err)
{
    const sb_ode_model *model = self->into->model;
    for (size_t item = 0; item < ITEMS; item++) {
        const char *taken = namesake(model->parameters, item_names[item]);
        self->columns[item] =
            taken ? SB_TABLE_ABSENT : sb_table_find(self->table, item_names[item]);
        if (taken && item <= ADDL && sb_table_find(self->table, taken) != SB_TABLE_ABSENT)
            return sb_script_fail(model->script, "parameters", err,
                                  "in an event table the column %s has another meaning: rename the "
                                  "parameter '%s'",
                                  item_names[item], taken);
    }
    for (size_t item = ID; item <= TIME; item++) {
        if (sb_table_need(self->table, item_names[item], &self->columns[item], err) == SB_OK)
            continue;
        g_strlcat(err->message, " (a model with no observe reads an event table)",
                  sizeof err->message);
        return SB_ERR_INPUT;
    }
    return SB_OK;
}

static void find_covariates(const reader *self)
{
    const sb_parameters *parameters = self->into->model->parameters;
    g_auto(GStrv) starts = sb_numbered_names("y", self->into->model->states);
    for (uint32_t i = 0; i < parameters->count + self->into->model->states; i++) {
        const bool is_start = i >= parameters->count;
        const uint32_t index = is_start ? i - parameters->count : i;
        const char *name = is_start ? starts[index] : parameters->names[index];
        const covariate found = {sb_table_find(self->table, name), index, is_start};
        if (found.column != SB_TABLE_ABSENT &&
            !(is_start && g_strv_contains(parameters->names, name)))
            g_array_append_val(self->into->covariates, found);
    }
}

/* Once, though a run opens the file for each combination of options. */
static void notice_unused(const reader *self, const char *const *known)
{
    g_autoptr(GString) unused = g_string_new("");
    for (size_t column = 0; column < sb_table_columns(self->table); column++)
        if (!g_strv_contains(known, sb_table_name(self->table, column)))
            g_string_append_printf(unused, "%s '%s'", unused->len > 0 ? "," : "",
                                   sb_table_name(self->table, column));
    g_autofree char *notice = g_strdup_printf(
        "%s: these columns name no parameter, and are not used:%s", self->into->path, unused->str);
    if (unused->len > 0 && g_quark_try_string(notice) == 0)
        sb_notice("%s", g_intern_string(notice));
}

/* ---- A row ---- */

static bool is_blank(const reader *self, size_t column)
{
    const char *text = sb_table_text(self->table, self->row, column);
    return text[0] == '\0' || strcmp(text, ".") == 0 || strcmp(text, "NA") == 0;
}

#define refuse(self, column, err, ...)                                                             \
    sb_table_fail((self)->table, (self)->row, (column), (err), __VA_ARGS__)

/* A blank leaves the value alone. */
static sb_status read_cell(const reader *self, size_t column, double *value, sb_error *err)
{
    if (is_blank(self, column))
        return SB_OK;
    SB_TRY(sb_table_number(self->table, self->row, column, value, err));
    if (!isfinite(*value))
        return refuse(self, column, err, "%s must be finite", sb_table_name(self->table, column));
    return SB_OK;
}

static sb_status refuse_unsupported(const reader *self, sb_error *err)
{
    for (size_t item = SS; item < ITEMS; item++) {
        const size_t column = self->columns[item];
        double value = 0;
        if (item < DATE)
            SB_TRY(read_cell(self, column, &value, err));
        if (item >= DATE && !is_blank(self, column))
            return refuse(self, column, err,
                          "%s: dates are not supported; give TIME as a number, without this column",
                          item_names[item]);
        if (value != 0 && item == SS)
            return refuse(
                self, column, err,
                "SS is %g: steady state is not supported; give the earlier doses with II and ADDL",
                value);
        if (value != 0)
            return refuse(self, column, err, "%s is not supported: give an infusion's RATE",
                          item_names[item]);
    }
    return SB_OK;
}

static sb_status read_dose(const reader *self, const double *cells, sb_ode_record *record,
                           sb_error *err)
{
    const size_t *columns = self->columns;
    const uint32_t states = self->into->model->states;
    if (cells[RATE] < 0)
        return refuse(self, columns[RATE], err,
                      "RATE is %g: a rate or a duration that the model sets is not supported",
                      cells[RATE]);
    if (cells[AMT] < 0 && cells[RATE] > 0)
        return refuse(self, columns[AMT], err, "AMT is negative, which an infusion's cannot be");
    if (cells[AMT] == 0 && cells[RATE] > 0)
        return refuse(self, columns[RATE], err,
                      "RATE with no AMT: an infusion with no end is not supported");
    if (cells[CMT] < 0 || cells[CMT] > states || cells[CMT] != floor(cells[CMT]))
        return refuse(self, columns[CMT], err, "CMT is %g, but the states are 1 to %u", cells[CMT],
                      states);
    if (cells[ADDL] < 0 || cells[ADDL] > INT32_MAX || cells[ADDL] != floor(cells[ADDL]))
        return refuse(self, columns[ADDL], err, "ADDL is %g, which is no count of doses",
                      cells[ADDL]);
    if (cells[ADDL] > 0 && cells[II] <= 0)
        return refuse(self, columns[ADDL], err, "ADDL needs a positive II, the time between doses");
    record->state = MAX((int32_t)cells[CMT], 1) - 1;
    record->amount = cells[AMT];
    record->duration = cells[RATE] > 0 ? cells[AMT] / cells[RATE] : 0;
    record->interval = cells[II];
    record->repeats = (int32_t)cells[ADDL];
    return SB_OK;
}

/* EVID 2 is a row that neither doses nor observes. */
static sb_status read_record(const reader *self, uint32_t subject, sb_error *err)
{
    double cells[ITEMS] = {0};
    for (size_t item = TIME; item <= ADDL; item++)
        SB_TRY(read_cell(self, self->columns[item], &cells[item], err));
    person *owner = &g_array_index(self->into->people, person, subject);
    if (cells[TIME] < owner->latest)
        return refuse(self, self->columns[TIME], err, "TIME goes back from %g to %g within ID %s",
                      owner->latest, cells[TIME], owner->id);
    owner->latest = cells[TIME];

    const bool gives = cells[AMT] != 0 || cells[RATE] != 0;
    const double event = is_blank(self, self->columns[EVID]) ? gives : cells[EVID];
    if (event != 0 && event != 1 && event != 2)
        return refuse(self, self->columns[EVID], err,
                      "EVID is %g: only 0 (observation), 1 (dose) and 2 (other) are supported%s",
                      event, event == 3 || event == 4 ? ", and not a reset" : "");
    if (event != 1 && gives)
        return refuse(self, self->columns[EVID], err,
                      "EVID is %g, but the row has the AMT or RATE of a dose", event);
    if (event == 1 && self->columns[AMT] == SB_TABLE_ABSENT)
        return refuse(self, self->columns[EVID], err, "EVID is 1, but no column is named AMT");
    if (event == 2)
        return SB_OK;
    sb_ode_record record = {.time = cells[TIME],
                            .state = SB_ODE_OBSERVE,
                            .line = (uint32_t)sb_table_line(self->table, self->row),
                            .subject = subject};
    if (event == 1)
        SB_TRY(read_dose(self, cells, &record, err));
    self->into->observations += event == 0;
    self->into->start_early |= record.time < 0;
    owner->count++;
    g_array_append_val(self->into->records, record);
    return SB_OK;
}

static double *values_of(const sb_ode_subjects *subjects, size_t subject)
{
    return &g_array_index(subjects->values, double, subject * subjects->covariates->len);
}

static sb_status read_covariates(const reader *self, uint32_t subject, sb_error *err)
{
    for (guint c = 0; c < self->into->covariates->len; c++) {
        const size_t column = g_array_index(self->into->covariates, covariate, c).column;
        double *value = values_of(self->into, subject) + c;
        const double before = *value;
        SB_TRY(read_cell(self, column, value, err));
        if (!isnan(before) && *value != before)
            return refuse(
                self, column, err,
                "%s changes from %.15g to %.15g within ID %s: a covariate that changes in "
                "time is not supported",
                sb_table_name(self->table, column), before, *value,
                sb_ode_subject_id(self->into, subject));
    }
    return SB_OK;
}

/* 7.0 is the subject 7, as a program that holds the column as reals may write it. */
static char *plain_id(const char *id)
{
    const size_t digits = strspn(id, "0123456789");
    const bool whole =
        digits > 0 && id[digits] == '.' && id[digits + 1 + strspn(id + digits + 1, "0")] == '\0';
    return whole ? g_strndup(id, digits) : g_strdup(id);
}

static uint32_t find_subject(const reader *self)
{
    sb_ode_subjects *into = self->into;
    g_autofree char *id = plain_id(sb_table_text(self->table, self->row, self->columns[ID]));
    const uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(self->numbers, id));
    if (known > 0)
        return known - 1;
    char *kept = g_string_chunk_insert(into->ids, id);
    const person added = {kept, (uint32_t)sb_table_line(self->table, self->row), 0, 0, -HUGE_VAL};
    const double unknown = (double)NAN;
    g_array_append_val(into->people, added);
    for (guint c = 0; c < into->covariates->len; c++)
        g_array_append_val(into->values, unknown);
    g_hash_table_insert(self->numbers, kept, GUINT_TO_POINTER(into->people->len));
    return into->people->len - 1;
}

static sb_status read_row(const reader *self, sb_error *err)
{
    if (g_ascii_strcasecmp(sb_table_text(self->table, self->row, self->columns[COMMENT]), "C") == 0)
        return SB_OK;
    for (size_t item = ID; item <= TIME; item++)
        if (is_blank(self, self->columns[item]))
            return refuse(self, self->columns[item], err, "%s is blank, and every row needs one",
                          item_names[item]);
    SB_TRY(refuse_unsupported(self, err));
    const uint32_t subject = find_subject(self);
    SB_TRY(read_covariates(self, subject, err));
    return read_record(self, subject, err);
}

/* ---- The table ---- */

static int by_subject(const void *a, const void *b)
{
    const uint32_t x = ((const sb_ode_record *)a)->subject, y = ((const sb_ode_record *)b)->subject;
    return (x > y) - (x < y);
}

static sb_status gather_subjects(const reader *self, sb_error *err)
{
    const sb_ode_subjects *into = self->into;
    g_array_sort(into->records, by_subject); /* It is stable. */
    for (uint32_t subject = 0, first = 0; subject < into->people->len; subject++) {
        person *each = &g_array_index(into->people, person, subject);
        each->first = first;
        first += each->count;
        for (guint c = 0; c < into->covariates->len; c++)
            if (isnan(values_of(into, subject)[c]))
                return sb_fail(err, SB_ERR_INPUT, "%s:%u: %s is blank in every row of ID %s",
                               into->path, each->line,
                               sb_table_name(self->table,
                                             g_array_index(into->covariates, covariate, c).column),
                               each->id);
    }
    return SB_OK;
}

static sb_status read_table(sb_ode_subjects *into, sb_error *err)
{
    g_auto(GStrv) known = known_names(into->model);
    g_autoptr(sb_table) table = NULL;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    SB_TRY(sb_table_read(into->path, SB_TABLE_HEADED, (const char *const *)known, &table, err));
    SB_TRY(sb_memory_check(4.0 * (double)sb_table_rows(table) * sizeof(sb_ode_record), into->path,
                           err));
    reader self = {.into = into, .table = table, .numbers = numbers};
    SB_TRY(find_items(&self, err));
    find_covariates(&self);
    for (; self.row < sb_table_rows(table); self.row++)
        SB_TRY(read_row(&self, err));
    SB_TRY(gather_subjects(&self, err));
    notice_unused(&self, (const char *const *)known);
    return SB_OK;
}

sb_status sb_ode_subjects_read(const char *path, const sb_ode_model *model,
                               sb_ode_subjects **subjects, sb_error *err)
{
    sb_ode_subjects *made = g_new(sb_ode_subjects, 1);
    *made = (sb_ode_subjects){
        .model = model,
        .path = g_strdup(path),
        .ids = g_string_chunk_new(4096),
        .people = g_array_new(FALSE, FALSE, sizeof(person)),
        .records = g_array_sized_new(FALSE, FALSE, sizeof(sb_ode_record), 1),
        .covariates = g_array_new(FALSE, FALSE, sizeof(covariate)),
        .values = g_array_new(FALSE, FALSE, sizeof(double)),
    };
    const sb_status status = read_table(made, err);
    if (status != SB_OK)
        g_clear_pointer(&made, sb_ode_subjects_free);
    *subjects = made;
    return status;
}

void sb_ode_subjects_free(sb_ode_subjects *subjects)
{
    if (subjects == NULL)
        return;
    g_free(subjects->path);
    g_string_chunk_free(subjects->ids);
    g_array_unref(subjects->people);
    g_array_unref(subjects->records);
    g_array_unref(subjects->covariates);
    g_array_unref(subjects->values);
    g_free(subjects);
}

size_t sb_ode_subjects_count(const sb_ode_subjects *subjects)
{
    return subjects->people->len;
}

double sb_ode_subjects_observations(const sb_ode_subjects *subjects)
{
    return subjects->observations;
}

bool sb_ode_subjects_start_early(const sb_ode_subjects *subjects)
{
    return subjects->start_early;
}

const sb_ode_record *sb_ode_subject_records(const sb_ode_subjects *subjects, size_t subject,
                                            size_t *count)
{
    const person *owner = &g_array_index(subjects->people, person, subject);
    *count = owner->count;
    return &g_array_index(subjects->records, sb_ode_record, owner->first);
}

const char *sb_ode_subject_id(const sb_ode_subjects *subjects, size_t subject)
{
    return g_array_index(subjects->people, person, subject).id;
}

static void override(const sb_ode_subjects *subjects, size_t subject, bool starts, double *values)
{
    for (guint c = 0; c < subjects->covariates->len; c++) {
        const covariate *each = &g_array_index(subjects->covariates, covariate, c);
        if (each->is_start == starts)
            values[each->index] = values_of(subjects, subject)[c];
    }
}

void sb_ode_subject_parameters(const sb_ode_subjects *subjects, size_t subject, double *p)
{
    const sb_parameters *parameters = subjects->model->parameters;
    for (uint32_t i = 0; i < parameters->count; i++)
        p[i] = parameters->nominal[i];
    override(subjects, subject, false, p);
}

void sb_ode_subject_start(const sb_ode_subjects *subjects, size_t subject, double *y)
{
    override(subjects, subject, true, y);
}

void sb_ode_subject_blame(const sb_ode_subjects *subjects, size_t subject, sb_error *err)
{
    const person *owner = &g_array_index(subjects->people, person, subject);
    sb_error_prefix(err, "%s:%u: ID %s: ", subjects->path, owner->line, owner->id);
}
