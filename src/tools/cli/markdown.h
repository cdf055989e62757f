/* Text that stays text in Markdown, in a paragraph, a heading or a table's cell. Both take valid
 * UTF-8, and neither may start a line. */
#ifndef RATION_TOOLS_CLI_MARKDOWN_H
#define RATION_TOOLS_CLI_MARKDOWN_H

#include <glib.h>

/* A line break becomes a space, and anything else unprintable is spelled out as U+001B is. */
void markdown_append_text(GString *out, const char *text);

/* A code span; or text in quotes, where renderers would disagree on what a span holds. */
void markdown_append_code(GString *out, const char *text);

#endif
