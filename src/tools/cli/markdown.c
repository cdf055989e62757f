#include "tools/cli/markdown.h"

#include <stdbool.h>
#include <string.h>

void markdown_append_text(GString *out, const char *text)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_isspace(character))
            g_string_append_c(out, ' ');
        else if (!g_unichar_isprint(character))
            g_string_append_printf(out, "U+%04X", character);
        else if (strchr("\\`*_[]#", *at))
            g_string_append_printf(out, "\\%c", *at);
        else if (strchr("<>&|~${}", *at)) /* not every dialect takes a backslash before these */
            g_string_append_printf(out, "&#%u;", character);
        else
            g_string_append_unichar(out, character);
    }
}

static bool fits_a_span(const char *text)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        if (!g_unichar_isprint(g_utf8_get_char(at)) || strchr("`|", *at))
            return false;
    }
    return *text && *text != ' ' && !g_str_has_suffix(text, " ");
}

void markdown_append_code(GString *out, const char *text)
{
    if (fits_a_span(text)) {
        g_string_append_printf(out, "`%s`", text);
        return;
    }
    g_string_append_c(out, '"');
    markdown_append_text(out, text);
    g_string_append_c(out, '"');
}
