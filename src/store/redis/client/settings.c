#include "store/redis/client/settings.h"

enum {
    LONGEST_LINE = 512
};

void rn_redis_log(const rn_redis_settings *settings, bool is_warning, const char *format, ...)
{
    char line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *byte = line; *byte; byte++) /* some of it is the server's text */
        if (!g_ascii_isprint(*byte))
            *byte = '?';
    settings->options.log(settings->options.context, is_warning, line);
}
