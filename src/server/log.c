#include "server/log.h"

#include "server/request/json_output.h"

#include <stdio.h>
#include <time.h>

#define VALUE_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static log_format chosen_format;

void log_set_format(log_format format)
{
    chosen_format = format;
}

/* Values are written as in JSON, so that a client's text cannot pass for another field. */
static void append_text_line(GString *line, const char *stamp, const char *level,
                             const char *message, json_t *fields)
{
    g_autoptr(GString) event = g_string_new(message);
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        g_string_append_printf(event, " %s=", json_object_iter_key(at));
        json_dump_callback(json_object_iter_value(at), text_append_piece, event, VALUE_FLAGS);
    }
    g_string_printf(line, "%s %s ", stamp, level);
    text_append_printable(line, event->str);
}

static void append_json_line(GString *line, const char *stamp, const char *level,
                             const char *message, json_t *fields)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    json_t *event = json_pack("{s:s, s:s, s:s}", "time", stamp, "level", level, "message", valid);
    json_object_update(event, fields);
    json_dump_callback(event, text_append_piece, line, VALUE_FLAGS | JSON_ENSURE_ASCII);
    json_decref(event);
}

static void write_line(const char *level, const char *message, json_t *fields)
{
    time_t now = time(NULL);
    struct tm parts;
    char stamp[sizeof "1970-01-01T00:00:00Z"];
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));

    g_autoptr(GString) line = g_string_new(NULL);
    (chosen_format == LOG_JSON ? append_json_line : append_text_line)(line, stamp, level, message,
                                                                      fields);
    fputs(g_string_append_c(line, '\n')->str, stderr);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_line("info", message, NULL);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_line("warning", message, NULL);
}

void log_event(const char *message, json_t *fields)
{
    write_line("info", message, fields);
    json_decref(fields);
}
