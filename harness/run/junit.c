#include "run/junit.h"

/* XML 1.0 cannot hold control characters, U+FFFE or U+FFFF, not even as references. */
static char *escaped(const char *text, gssize length)
{
    g_autofree char *valid = g_utf8_make_valid(text, length);
    for (char *at = valid; *at != '\0'; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    g_autoptr(GString) legal = g_string_new(valid);
    g_string_replace(legal, "\uFFFE", "\uFFFD", 0);
    g_string_replace(legal, "\uFFFF", "\uFFFD", 0);
    return g_markup_escape_text(legal->str, -1);
}

static void append_case(GString *xml, const sb_finding *finding)
{
    const char *slash = strrchr(finding->name, '/');
    g_autofree char *class_name = escaped(finding->name, slash - finding->name);
    g_autofree char *name = escaped(slash + 1, -1);
    g_autofree char *message = escaped(finding->message, -1);
    g_string_append_printf(xml, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">",
                           class_name, name, finding->seconds);
    if (finding->kind == SB_FINDING_FAIL)
        g_string_append_printf(xml, "<failure message=\"%s\"/>", message);
    else if (finding->kind == SB_FINDING_UNEXPECTED_PASS)
        g_string_append_printf(xml, "<system-out>%s</system-out>", message);
    else if (finding->kind != SB_FINDING_PASS)
        g_string_append_printf(xml, "<skipped message=\"%s\"/>", message);
    g_string_append(xml, "</testcase>\n");
}

sb_status sb_junit_write(const char *path, const char *suite, const GPtrArray *findings,
                         sb_error *err)
{
    unsigned counts[SB_FINDING_KINDS] = {0};
    g_autoptr(GString) cases = g_string_new("");
    for (guint i = 0; i < findings->len; i++) {
        const sb_finding *finding = findings->pdata[i];
        counts[finding->kind]++;
        append_case(cases, finding);
    }
    g_autofree char *name = escaped(suite, -1);
    g_autofree char *xml = g_strdup_printf(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\">\n"
        "%s  </testsuite>\n</testsuites>\n",
        name, findings->len, counts[SB_FINDING_FAIL],
        counts[SB_FINDING_SKIP] + counts[SB_FINDING_EXPECTED_FAIL], cases->str);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, xml, -1, G_FILE_SET_CONTENTS_NONE, 0666, &error))
        return sb_fail(err, SB_ERR_INPUT, "%s", error->message);
    return SB_OK;
}
