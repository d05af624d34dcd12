/* Where the items of a batch come from: the rows of --inputs, the parameters' distributions, or
 * their nominal values. Items count from 0, but from 1 in what is printed. */
#ifndef SB_FAMILIES_INPUTS_H
#define SB_FAMILIES_INPUTS_H

#include "families/family.h"

typedef struct sb_inputs sb_inputs;

/* PREFIX1 to PREFIXcount, such as x1 and x2. Free it with g_strfreev. */
char **sb_numbered_names(const char *prefix, uint32_t count);

/* Reads the source's --inputs file, if it has one, and then gives the problem its size. The file
 * may name `id`, the script's parameters and the family's NULL-terminated `columns`. Any other
 * column is refused, and so is a cell that is not a number. */
sb_status sb_inputs_open(const sb_source *source, const char *const *columns, sb_problem *problem,
                         sb_inputs **inputs, sb_error *err);
void sb_inputs_free(sb_inputs *inputs);

/* Whether items are drawn at random, and not read from a file or nominal. */
bool sb_inputs_drawn(const sb_inputs *inputs, const sb_request *request);
/* An item's parameters, in the script's order. */
void sb_inputs_parameters(const sb_inputs *inputs, const sb_request *request, uint64_t item,
                          double *p);
/* Replaces values[c] for each of the family's columns that the file has. */
void sb_inputs_override(const sb_inputs *inputs, uint64_t item, double *values);
/* The digits of a cell, for exact conversion, or NULL if the file lacks it. Columns are numbered
 * as the family's, and then the parameters. Free it with g_free. */
char *sb_inputs_decimal(const sb_inputs *inputs, uint64_t item, size_t column);
/* Puts the item in front of the message in err: as "FILE:LINE: ", or else as "item N: ". */
void sb_inputs_blame(const sb_inputs *inputs, uint64_t item, sb_error *err);

/* Begin the header and an item's row for `solve`: with `item`, and `id` if the file has it. */
void sb_inputs_header(const sb_inputs *inputs, GString *csv);
void sb_inputs_label(const sb_inputs *inputs, uint64_t item, GString *csv);
/* Appends a cell of an answer: 17 digits, or nan, inf or -inf. */
void sb_answer_number(GString *csv, double value);
/* Ends the row, prints it and empties `csv`. */
void sb_answer_end(GString *csv, FILE *out);

/* An item's column of a batch's array. */
static inline void sb_item_set(const sb_array *array, uint64_t item, const double *values)
{
    for (uint64_t row = 0; row < array->rows; row++)
        sb_array_set(array, row * array->cols + item, values[row]);
}

static inline void sb_item_get(const sb_array *array, uint64_t item, double *values)
{
    for (uint64_t row = 0; row < array->rows; row++)
        values[row] = sb_array_get(array, row * array->cols + item);
}

#endif
