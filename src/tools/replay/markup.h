/* The one way in which anything variable gets into the page. */
#ifndef RATION_TOOLS_REPLAY_MARKUP_H
#define RATION_TOOLS_REPLAY_MARKUP_H

#include <glib.h>

/* Appends the format as markup and its arguments as text. */
G_GNUC_PRINTF(2, 3) static inline void markup(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, escaped);
}

#endif
