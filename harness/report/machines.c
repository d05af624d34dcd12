/* What a page says of the machines that its runs were made on. */
#include "report/summary.h"

#include "base/text.h"

static const char *fact_or(const sb_run *run, const char *key, const char *otherwise)
{
    const char *value = sb_run_fact(run, key);
    return value != NULL ? value : otherwise;
}

static void add_facts(sb_page *page, const sb_run *run)
{
    g_autofree char *title =
        g_strdup_printf("All that %s records of %s", run->folder, run->machine);
    sb_page_details(page, title);
    sb_page_table(page, (const char *[]){"Key", "Value", NULL});
    for (guint i = 0; i < run->keys->len; i++) {
        sb_page_cell(page, SB_PLAIN, "%s", (const char *)run->keys->pdata[i]);
        sb_page_cell(page, SB_PLAIN, "%s", sb_run_fact(run, run->keys->pdata[i]));
    }
    sb_page_table_end(page);
    sb_page_details_end(page);
}

static char *skipped_backends(const sb_run *run)
{
    GString *text = g_string_new("");
    for (guint i = 0; i < run->keys->len; i++) {
        g_auto(GStrv) parts = g_strsplit(run->keys->pdata[i], ".", -1);
        if (g_strv_length(parts) == 3 && strcmp(parts[2], "skipped") == 0)
            g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", parts[1]);
    }
    return g_string_free(text, FALSE);
}

void sb_summary_machines(sb_page *page, const sb_results *results)
{
    sb_page_heading(page, 2, "Machines");
    sb_page_table(page, (const char *[]){"Machine", "Processor", "System", "solvebench",
                                         "Skipped backends", NULL});
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->runs->len; i++) {
        const sb_run *run = results->runs->pdata[i];
        if (!g_hash_table_add(shown, (char *)run->label))
            continue;
        g_autofree char *memory =
            sb_format_number(sb_fact_number(sb_run_fact(run, "memory_bytes")) / 0x1p30);
        g_autofree char *skipped = skipped_backends(run);
        sb_page_cell(page, SB_PLAIN, "%s\n%s", run->label, fact_or(run, "started", ""));
        sb_page_cell(page, SB_PLAIN, "%s\n%s threads, %s GiB", fact_or(run, "cpu", "?"),
                     fact_or(run, "cpu_threads", "?"), *memory != '\0' ? memory : "?");
        sb_page_cell(page, SB_PLAIN, "%s\n%s", fact_or(run, "os", "?"),
                     fact_or(run, "compiler", ""));
        sb_page_cell(page, SB_PLAIN, "%s\n%s", fact_or(run, "version", "?"),
                     fact_or(run, "commit", ""));
        sb_page_cell(page, SB_PLAIN, "%s", skipped);
    }
    sb_page_table_end(page);
    for (guint i = 0; i < results->runs->len; i++)
        add_facts(page, results->runs->pdata[i]);
}
