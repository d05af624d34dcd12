#include "report/page.h"

#include "base/paths.h"
#include "base/text.h"

#include <errno.h>

struct sb_page {
    char *folder, *title;
    GString *contents, *html, *markdown;
    size_t headings, columns, cells;
    unsigned folded; /* Above 0, nothing goes into the summary. */
};

static const char *const classes[] = {"", " class=good", " class=bad", " class=faint",
                                      " class=number"};

static void add_html(GString *html, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_autoptr(GString) broken = g_string_new(escaped);
    g_string_replace(broken, "\n", "<br>", 0);
    g_string_append(html, broken->str);
}

/* Adds Markdown's own marks, unless this part is folded away. */
static void add_marks(sb_page *page, const char *marks)
{
    if (page->folded == 0)
        g_string_append(page->markdown, marks);
}

static void add_text(sb_page *page, const char *text)
{
    add_html(page->html, text);
    g_autofree char *markdown = sb_markdown_text(text);
    add_marks(page, markdown);
}

sb_status sb_page_file(const char *folder, const char *name, const char *suffix, const char *text,
                       sb_error *err)
{
    g_autofree char *path = g_strconcat(folder, G_DIR_SEPARATOR_S, name, suffix, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, &error))
        return sb_fail(err, SB_ERR_FAILED, "%s", error->message);
    return SB_OK;
}

sb_status sb_page_folder(const char *folder, sb_error *err)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return sb_fail(err, SB_ERR_INPUT, "cannot make the folder %s: %s", folder,
                       g_strerror(errno));
    return SB_OK;
}

sb_status sb_page_begin(const char *folder, const char *title, sb_page **out, sb_error *err)
{
    SB_TRY(sb_page_folder(folder, err));
    sb_page *page = *out = g_new(sb_page, 1);
    *page = (sb_page){.folder = g_strdup(folder),
                      .title = g_strdup(title),
                      .contents = g_string_new(""),
                      .html = g_string_new("<h1>"),
                      .markdown = g_string_new("# ")};
    add_text(page, title);
    g_string_append(page->html, "</h1>\n<nav></nav>\n");
    add_marks(page, "\n");
    return SB_OK;
}

sb_status sb_page_end(sb_page *page, sb_error *err)
{
    g_autofree char *path = sb_data_path("plots/style/page.css");
    g_autofree char *style = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &style, NULL, &error))
        return sb_fail(err, SB_ERR_FAILED, "%s", error->message);
    g_autofree char *contents = g_strconcat("<nav>", page->contents->str, "</nav>", NULL);
    g_string_replace(page->html, "<nav></nav>", contents, 1);
    g_autofree char *title = g_markup_escape_text(page->title, -1);
    g_autofree char *html =
        g_strconcat("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
                    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n<title>",
                    title, "</title>\n<style>\n", style, "</style>\n<main>\n", page->html->str,
                    "</main>\n</html>\n", NULL);
    SB_TRY(sb_page_file(page->folder, "index", ".html", html, err));
    return sb_page_file(page->folder, "summary", ".md", page->markdown->str, err);
}

void sb_page_announce(const char *folder)
{
    if (!sb_picture_drawable())
        sb_notice("gnuplot is not installed, so there are no pictures; copy the results to a "
                  "machine that has it, and draw them there");
    g_autofree char *index = g_build_filename(folder, "index.html", NULL);
    puts(index);
}

void sb_page_free(sb_page *page)
{
    if (page == NULL)
        return;
    g_free(page->folder);
    g_free(page->title);
    g_string_free(page->contents, TRUE);
    g_string_free(page->html, TRUE);
    g_string_free(page->markdown, TRUE);
    g_free(page);
}

void sb_page_heading(sb_page *page, int level, const char *text)
{
    g_string_append_printf(page->html, "<h%d id=s%zu>", level, ++page->headings);
    add_marks(page, level == 2 ? "\n## " : "\n### ");
    add_text(page, text);
    g_string_append_printf(page->html, "</h%d>\n", level);
    add_marks(page, "\n");
    if (level == 2) {
        g_string_append_printf(page->contents, "<a href=\"#s%zu\">", page->headings);
        add_html(page->contents, text);
        g_string_append(page->contents, "</a> ");
    }
}

void sb_page_text(sb_page *page, sb_tone tone, const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(page->html, "<p%s>", classes[tone]);
    add_marks(page, "\n");
    if (lead != NULL) {
        g_string_append(page->html, "<b>");
        add_marks(page, "**");
        add_text(page, lead);
        g_string_append(page->html, "</b> ");
        add_marks(page, "** ");
    }
    add_text(page, text);
    g_string_append(page->html, "</p>\n");
    add_marks(page, "\n");
}

void sb_page_table(sb_page *page, const char *const *titles)
{
    g_string_append(page->html, "<div class=wide><table>\n<tr>");
    add_marks(page, "\n|");
    page->cells = 0;
    for (page->columns = 0; titles[page->columns] != NULL; page->columns++) {
        g_string_append(page->html, "<th>");
        add_marks(page, " ");
        add_text(page, titles[page->columns]);
        add_marks(page, " |");
    }
    add_marks(page, "\n|");
    for (size_t i = 0; i < page->columns; i++)
        add_marks(page, "---|");
}

void sb_page_cell(sb_page *page, sb_tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    unsigned folded = page->folded;
    page->folded += page->cells >= SB_SUMMARY_ROWS * page->columns;
    if (page->cells++ % page->columns == 0) {
        g_string_append(page->html, "\n<tr>");
        add_marks(page, "\n|");
    }
    g_string_append_printf(page->html, "<td%s>", classes[tone]);
    add_marks(page, " ");
    add_text(page, text);
    add_marks(page, " |");
    page->folded = folded;
}

void sb_page_fields(sb_page *page, sb_tone tone, const sb_row *row, const char *pattern)
{
    g_autofree char *text = sb_fields_fill(row, pattern, NULL);
    sb_page_cell(page, tone, "%s", text);
}

void sb_page_ratio(sb_page *page, const GArray *rows, const char *field)
{
    g_autofree char *lo_field = g_strconcat(field, "_lo", NULL);
    g_autofree char *hi_field = g_strconcat(field, "_hi", NULL);
    g_autofree char *mean = sb_format_number(sb_rows_geomean(rows, field));
    g_autofree char *lo = sb_format_number(sb_rows_geomean(rows, lo_field));
    g_autofree char *hi = sb_format_number(sb_rows_geomean(rows, hi_field));
    bool intervals = true;
    for (guint i = 0; i < rows->len; i++)
        intervals = intervals && sb_field_number(sb_rows_at(rows, i), lo_field) > 0;
    sb_page_cell(page, SB_NUMBER, "%s%s", mean, *mean != '\0' ? "×" : "");
    if (intervals && rows->len > 0)
        sb_page_cell(page, SB_NUMBER, "%s to %s", lo, hi);
    else
        sb_page_cell(page, SB_FAINT, "%s", rows->len > 0 ? "too few samples" : "");
}

void sb_page_table_end(sb_page *page)
{
    size_t rows = page->cells / page->columns;
    g_string_append(page->html, "\n</table></div>\n");
    add_marks(page, "\n");
    if (page->folded == 0 && rows > SB_SUMMARY_ROWS)
        g_string_append_printf(page->markdown, "\nindex.html has %zu more rows.\n",
                               rows - SB_SUMMARY_ROWS);
}

void sb_page_summarise(sb_page *page, bool on)
{
    page->folded = on ? page->folded - 1 : page->folded + 1;
}

void sb_page_details(sb_page *page, const char *title)
{
    sb_page_summarise(page, false);
    g_string_append(page->html, "<details><summary>");
    add_text(page, title);
    g_string_append(page->html, "</summary>\n");
}

void sb_page_details_end(sb_page *page)
{
    g_string_append(page->html, "</details>\n");
    sb_page_summarise(page, true);
}

/* As an image, the drawing can neither run a script nor clash with another's ids. */
static sb_status embed(sb_page *page, const char *name, const char *title, sb_error *err)
{
    g_autofree char *path = g_strconcat(page->folder, G_DIR_SEPARATOR_S, name, ".svg", NULL);
    g_autofree char *svg = NULL;
    g_autoptr(GError) error = NULL;
    size_t length = 0;
    if (!g_file_get_contents(path, &svg, &length, &error))
        return sb_fail(err, SB_ERR_FAILED, "%s", error->message);
    g_autofree char *encoded = g_base64_encode((const guchar *)svg, length);
    g_string_append(page->html, "<img alt=\"");
    add_html(page->html, title);
    g_string_append_printf(page->html, "\" src=\"data:image/svg+xml;base64,%s\">", encoded);
    return SB_OK;
}

sb_status sb_page_picture(sb_page *page, const sb_figure *figure, const sb_picture *picture,
                          sb_error *err)
{
    if (picture->name == NULL)
        return SB_OK;
    const char *title = sb_figure_get(figure, "title");
    const char *caption = sb_figure_get(figure, "caption");
    g_string_append(page->html, "<figure>");
    if (picture->drawn)
        SB_TRY(embed(page, picture->name, title, err));
    g_autofree char *text = g_strdup_printf(
        "%s. %s%s %s %s.gp.", title, caption != NULL ? caption : "",
        picture->cut ? " There are too many cases for one picture: it has the first ones." : "",
        picture->drawn ? "Drawn by" : "Not drawn, for lack of gnuplot:", picture->name);
    g_string_append(page->html, "<figcaption>");
    add_html(page->html, text);
    g_string_append(page->html, "</figcaption></figure>\n");
    return SB_OK;
}
