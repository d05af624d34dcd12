#include "cli/flags.h"
#include "formats/table.h"
#include "run/junit.h"

static const char *const kind_names[SB_FINDING_KINDS] = {
    "passed", "skipped", "failed", "failed as expected", "passed unexpectedly"};

typedef struct tally {
    const sb_table *expected; /* Columns test and reason; may be NULL. */
    bool strict;
    GPtrArray *findings;
    size_t counts[SB_FINDING_KINDS];
} tally;

static const char *expected_cell(const sb_table *table, size_t row, const char *column)
{
    return sb_table_text(table, row, sb_table_find(table, column));
}

static sb_status read_expected(const char *path, sb_table **table, sb_error *err)
{
    static const char *const columns[] = {"test", "reason", NULL};
    SB_TRY(sb_table_read(path, SB_TABLE_HEADED, columns, table, err));
    for (size_t c = 0; columns[c] != NULL; c++) {
        size_t at = 0;
        SB_TRY(sb_table_need(*table, columns[c], &at, err));
        for (size_t row = 0; row < sb_table_rows(*table); row++)
            if (sb_table_text(*table, row, at)[0] == '\0')
                return sb_table_fail(*table, row, at, err, "an expected failure needs a %s",
                                     columns[c]);
    }
    return SB_OK;
}

static void apply_expectations(const sb_table *expected, sb_finding *finding)
{
    for (size_t row = 0; row < sb_table_rows(expected); row++) {
        if (finding->kind == SB_FINDING_SKIP ||
            !g_pattern_match_simple(expected_cell(expected, row, "test"), finding->name))
            continue;
        bool failed = finding->kind == SB_FINDING_FAIL;
        g_autofree char *before = finding->message;
        finding->kind = failed ? SB_FINDING_EXPECTED_FAIL : SB_FINDING_UNEXPECTED_PASS;
        finding->message = g_strdup_printf("%s (expected to fail: %s)", failed ? before : "passed",
                                           expected_cell(expected, row, "reason"));
        return;
    }
}

static void take_finding(sb_finding *finding, void *context)
{
    static const char *const tags[SB_FINDING_KINDS] = {"ok", "skip", "FAIL", "xfail", "XPASS"};
    tally *self = context;
    if (self->expected != NULL)
        apply_expectations(self->expected, finding);
    if (self->strict && finding->kind == SB_FINDING_UNEXPECTED_PASS)
        finding->kind = SB_FINDING_FAIL;
    self->counts[finding->kind]++;
    g_ptr_array_add(self->findings, finding);
    printf("%-5s %s%s%s\n", tags[finding->kind], finding->name,
           finding->message[0] != '\0' ? "  " : "", finding->message);
    fflush(stdout);
}

static sb_status check(const sb_command *command, char **argv, sb_error *err)
{
    g_autofree char *junit = NULL;
    g_autofree char *expected_path = NULL;
    gboolean strict = FALSE;
    const GOptionEntry own[] = {
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &junit, "Write JUnit XML too", "FILE"},
        {"expected-failures", 0, 0, G_OPTION_ARG_FILENAME, &expected_path,
         "CSV with the columns test (a pattern) and reason", "FILE"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Fail on an unexpected pass", NULL},
        G_OPTION_ENTRY_NULL};
    g_auto(sb_flags) flags = {0};
    SB_TRY(sb_flags_parse(command, SB_FLAGS_CASE | SB_FLAGS_LIMITS, own, argv, &flags, err));
    char *const *backends = flags.plan.flags.backends;
    if (backends == NULL || backends[1] != NULL)
        return sb_fail(err, SB_ERR_INPUT, "check needs exactly one --backend");
    g_autoptr(sb_table) expected = NULL;
    if (expected_path != NULL)
        SB_TRY(read_expected(expected_path, &expected, err));

    g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(sb_finding_free);
    tally self = {expected, strict, findings, {0}};
    SB_TRY(sb_conformance_run(&flags.plan, &flags.policy, take_finding, &self, err));
    printf("%u tests", findings->len);
    for (size_t kind = 0; kind < SB_FINDING_KINDS; kind++)
        if (self.counts[kind] > 0)
            printf(", %zu %s", self.counts[kind], kind_names[kind]);
    putchar('\n');
    fflush(stdout);
    if (junit != NULL)
        SB_TRY(sb_junit_write(junit, backends[0], findings, err));
    if (self.counts[SB_FINDING_FAIL] > 0)
        return sb_fail(err, SB_ERR_FAILED, "%s does not conform", backends[0]);
    return SB_OK;
}

static int check_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(check(command, argv, &err), &err);
}

const sb_command sb_check_command = {"check", "[FAMILY...]",
                                     "Test that a backend does all that it claims", check_main};
