/* One document, written as a self-contained HTML page and as a Markdown summary. All that it is
 * given stays text in both. */
#ifndef SB_REPORT_PAGE_H
#define SB_REPORT_PAGE_H

#include "report/chart.h"

/* A table's later rows are left out of the summary, which has to fit in a comment. */
enum { SB_SUMMARY_ROWS = 30 };

typedef enum sb_tone { SB_PLAIN, SB_GOOD, SB_BAD, SB_FAINT, SB_NUMBER } sb_tone;

typedef struct sb_page sb_page;

/* Makes the folder, if need be. */
sb_status sb_page_begin(const char *folder, const char *title, sb_page **out, sb_error *err);
/* Writes index.html and summary.md. */
sb_status sb_page_end(sb_page *page, sb_error *err);
/* Prints where the page in a folder is, and a notice if it has no pictures. */
void sb_page_announce(const char *folder);
void sb_page_free(sb_page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_page, sb_page_free)

/* Level 2 headings are listed at the top of the page. */
void sb_page_heading(sb_page *page, int level, const char *text);
/* A paragraph, after a bold `lead` unless that is NULL. */
SB_PRINTF(4, 5)
void sb_page_text(sb_page *page, sb_tone tone, const char *lead, const char *format, ...);

/* Cells fill the rows from left to right. `titles` is NULL-terminated. A newline breaks a line. */
void sb_page_table(sb_page *page, const char *const *titles);
SB_PRINTF(3, 4) void sb_page_cell(sb_page *page, sb_tone tone, const char *format, ...);
/* A cell from a pattern of fields. */
void sb_page_fields(sb_page *page, sb_tone tone, const sb_row *row, const char *pattern);
/* Two cells: the geometric mean of a field such as `speedup` over the rows, and its interval. */
void sb_page_ratio(sb_page *page, const GArray *rows, const char *field);
void sb_page_table_end(sb_page *page);

/* While this is off, what is added goes to the page alone. */
void sb_page_summarise(sb_page *page, bool on);
/* What comes between these is folded away on the page, and left out of the summary. */
void sb_page_details(sb_page *page, const char *title);
void sb_page_details_end(sb_page *page);

/* Shows a picture that was made in the page's folder, with its figure's caption. */
sb_status sb_page_picture(sb_page *page, const sb_figure *figure, const sb_picture *picture,
                          sb_error *err);

sb_status sb_page_folder(const char *folder, sb_error *err);
/* Writes FOLDER/NAMESUFFIX whole, or not at all. */
sb_status sb_page_file(const char *folder, const char *name, const char *suffix, const char *text,
                       sb_error *err);

#endif
