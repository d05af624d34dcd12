/* What `solve` prints: X as NumPy reads it back, or for a batch a table of every X's rows. */
#include "families/inputs.h"
#include "families/pinv/pinv.h"

#include <math.h>

static void append_number(GString *csv, sb_type precision, bool with_sign, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    /* Adding 0 turns -0 into 0. */
    g_ascii_formatd(text, sizeof text, precision == SB_F64 ? "%.17g" : "%.9g", value + 0.0);
    g_string_append_printf(csv, "%s%s", with_sign && *text != '-' ? "+" : "", text);
}

static double entry_of(const sb_pinv_case *c, const sb_array *x, uint64_t item, size_t i, size_t j)
{
    if (c->outcomes[item] > SB_INCONCLUSIVE)
        return (double)NAN;
    return sb_array_get(x, (i * c->rows + j) * MAX(c->batch, 1) + item);
}

/* The real form has each part of a complex entry twice, and their mean is the nearer. */
static void append_row(GString *csv, const sb_pinv_case *c, const sb_array *x, uint64_t item,
                       size_t i)
{
    for (size_t j = 0; j < c->rows; j += c->is_complex ? 2 : 1) {
        const double first = entry_of(c, x, item, i, j);
        if (c->is_complex) {
            append_number(csv, x->type, false, first / 2 + entry_of(c, x, item, i + 1, j + 1) / 2);
            append_number(csv, x->type, true,
                          entry_of(c, x, item, i + 1, j) / 2 - entry_of(c, x, item, i, j + 1) / 2);
        } else {
            append_number(csv, x->type, false, first);
        }
        g_string_append(csv, c->is_complex ? "j," : ",");
    }
}

static void print_batch(const sb_pinv_case *c, const sb_case *spec, GString *csv, FILE *out)
{
    const size_t step = c->is_complex ? 2 : 1;
    g_string_append(csv, "item,status,rank,row,");
    for (size_t j = 1; j <= c->rows / step; j++)
        g_string_append_printf(csv, "x%zu,", j);
    sb_answer_end(csv, out);
    for (uint64_t item = 0; item < c->batch; item++) {
        const sb_outcome outcome = c->outcomes[item];
        const double rank = sb_array_get(sb_case_output(spec, "rank"), item) / (double)step;
        for (size_t i = 0; i < c->cols; i += step) {
            g_string_append_printf(csv, "%" PRIu64 ",%s,", item + 1,
                                   outcome == SB_PASS ? "ok" : sb_outcome_name(outcome));
            sb_answer_number(csv, outcome <= SB_INCONCLUSIVE ? rank : (double)NAN);
            g_string_append_printf(csv, "%zu,", i / step + 1);
            append_row(csv, c, sb_case_output(spec, "x"), item, i);
            sb_answer_end(csv, out);
        }
    }
}

sb_status sb_pinv_print(sb_workload *workload, const sb_answer *answer, FILE *out,
                        G_GNUC_UNUSED sb_error *err)
{
    const sb_pinv_case *c = workload->state;
    const size_t step = c->is_complex ? 2 : 1;
    g_autoptr(GString) csv = g_string_new(NULL);
    if (c->batch > 0)
        print_batch(c, answer->spec, csv, out);
    if (c->batch > 0 || c->outcomes[0] > SB_INCONCLUSIVE)
        return SB_OK;
    for (size_t i = 0; c->rows > 0 && i < c->cols; i += step) {
        append_row(csv, c, sb_case_output(answer->spec, "x"), 0, i);
        sb_answer_end(csv, out);
    }
    fflush(out);
    const sb_pinv_judge *judge = &c->judge;
    const double *rho = judge->measures.penrose;
    sb_notice("rank %.0f, condition %.7g, Penrose residuals %.2g %.2g %.2g %.2g%s",
              judge->measures.rank / (double)step, judge->truth.condition, rho[0], rho[1], rho[2],
              rho[3], judge->use_svd ? "" : ", with no SVD to compare");
    return SB_OK;
}
