/* Run folders with made-up times, so that what is derived from them has a known answer. */
#ifndef SB_TESTS_REPORT_MADE_UP_H
#define SB_TESTS_REPORT_MADE_UP_H

#include "formats/table.h"
#include "store/results.h"
#include "support/support.h"

typedef struct made_up {
    const char *name;   /* family/problem/method/backend/precision/size/options */
    double time_s;      /* Its interval is 10% either way, and transfers add 1 s. */
    const char *status; /* NULL for pass. */
    double unsolved;
    const char *metric;
    double value;
    const char *device; /* NULL for "BACKEND device". */
} made_up;

static inline void add_row(GString *csv, const char *const *cells)
{
    for (; *cells != NULL; cells++)
        sb_csv_text(csv, *cells);
    sb_csv_end(csv);
}

static inline void add_backend_facts(GString *csv, const char *machine, const char *backend)
{
    static const char *const peers[] = {"minpack", "gsl",   "serial", "opencv", "mpfi",
                                        "odeint",  "eigen", "hypre",  NULL};
    bool gpu = strcmp(backend, "cuda") == 0 || strcmp(backend, "hip") == 0;
    const char *const facts[][2] = {{"peer", g_strv_contains(peers, backend) ? "1" : "0"},
                                    {"gpu", gpu ? "1" : "0"},
                                    {"threads", gpu ? "" : "4"}};
    for (size_t i = 0; i < SB_COUNT(facts); i++)
        add_row(csv, (const char *[]){machine, text_of("backend.%s.%s", backend, facts[i][0]),
                                      facts[i][1], NULL});
}

static inline void write_in(const char *folder, const char *name, const char *text)
{
    assert_int_equal(g_mkdir_with_parents(folder, 0777), 0);
    assert_true(g_file_set_contents(text_of("%s/%s", folder, name), text, -1, NULL));
}

/* `rows` ends with one that has no name. Returns the folder. */
static inline const char *make_up(const char *folder, const char *machine, const made_up *rows)
{
    g_autoptr(GString) results = g_string_new(
        "machine,case,family,problem,method,backend,precision,size,options,device,status,time_s,"
        "time_lo_s,time_hi_s,total_s,solved,error,limit,message\n");
    g_autoptr(GString) metrics = g_string_new("machine,case,name,value\n");
    g_autoptr(GString) facts = g_string_new("machine,key,value\n");
    for (const made_up *row = rows; row->name != NULL; row++) {
        g_auto(GStrv) parts = g_strsplit(row->name, "/", 7);
        const char *device = row->device != NULL ? row->device : text_of("%s device", parts[3]);
        add_row(results, (const char *[]){machine,
                                          row->name,
                                          parts[0],
                                          parts[1],
                                          parts[2],
                                          parts[3],
                                          parts[4],
                                          parts[5],
                                          parts[6],
                                          device,
                                          row->status != NULL ? row->status : "pass",
                                          text_of("%g", row->time_s),
                                          text_of("%g", 0.9 * row->time_s),
                                          text_of("%g", 1.1 * row->time_s),
                                          text_of("%g", row->time_s + 1),
                                          text_of("%g", 1 - row->unsolved),
                                          "1e-12",
                                          "1e-10",
                                          "",
                                          NULL});
        if (row->metric != NULL)
            add_row(metrics, (const char *[]){machine, row->name, row->metric,
                                              text_of("%g", row->value), NULL});
        add_backend_facts(facts, machine, parts[3]);
    }
    write_in(folder, "results.csv", results->str);
    write_in(folder, "metrics.csv", metrics->str);
    write_in(folder, "machine.csv", facts->str);
    return folder;
}

static inline sb_results *read_runs(const char *first, const char *second)
{
    sb_results *results = NULL;
    sb_error err;
    if (sb_results_read((const char *[]){first, second, NULL}, &results, &err) != SB_OK)
        fail_msg("%s", err.message);
    return results;
}

/* A report with no pictures, which is quick. It has their scripts and numbers. */
static inline const char *undrawn_report(const char *folders)
{
    const char *out = scratch_path("report");
    assert_exit(
        shell("PATH=/nowhere %s report %s --out %s", build_path("solvebench"), folders, out), 0);
    return out;
}

#define ROWS(...) ((const made_up[]){__VA_ARGS__, {.name = NULL}})
#define ROW(case_name, ...)                                                                        \
    {                                                                                              \
        .name = (case_name), .time_s = __VA_ARGS__                                                 \
    }

#endif
