#include "tools/cli/admin_text.h"

#include "util/quantity/timestamp.h"
#include "util/text/append.h"

#include <inttypes.h>

#define LABEL_WIDTH 9

void print_safely(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) escaped = g_string_new(NULL);
    text_append_printable(escaped, line);
    fprintf(out, "%s\n", escaped->str);
}

void print_item(const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_safely(stdout, "  %-*s %s", LABEL_WIDTH, label, text);
}

void append_word(GString *out, const char *word)
{
    if (strpbrk(word, " \"\\="))
        g_string_append_c(out, '"');
    rn_append_escaped(out, ration_text_of(word));
    if (strpbrk(word, " \"\\="))
        g_string_append_c(out, '"');
}

void append_pairs(GString *out, json_t *object)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        append_word(g_string_append(out, "  "), name);
        append_word(g_string_append_c(out, '='), json_string_value(value) ?: "");
    }
}

char *time_at(const json_t *row, const char *name)
{
    return rn_timestamp_text((int64_t)CLAMP(number_at(row, name), 0, 1e11) * G_USEC_PER_SEC);
}

span_text span_of(double seconds)
{
    static const struct {
        const char *name;
        int64_t length_ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}};
    const size_t last = G_N_ELEMENTS(units) - 1;
    span_text span;
    int64_t span_ms = (int64_t)(CLAMP(seconds, 0, 1e10) * 1000 + 0.999);
    if (span_ms < 1000) {
        snprintf(span.text, sizeof span.text, "%" PRId64 "ms", span_ms);
        return span;
    }
    size_t unit = 0;
    while (span_ms < units[unit].length_ms)
        unit++;
    int64_t step_ms = units[MIN(unit + 1, last)].length_ms;
    span_ms = (span_ms + step_ms - 1) / step_ms * step_ms;
    if (unit > 0 && span_ms == units[unit - 1].length_ms)
        unit--;
    int size = snprintf(span.text, sizeof span.text, "%" PRId64 "%s",
                        span_ms / units[unit].length_ms, units[unit].name);
    if (unit < last && span_ms % units[unit].length_ms)
        snprintf(span.text + size, sizeof span.text - (size_t)size, " %" PRId64 "%s",
                 span_ms % units[unit].length_ms / step_ms, units[unit + 1].name);
    return span;
}

const char *key_at(const json_t *object)
{
    const char *key = text_at(object, "key");
    return *key ? key : "(one counter for everybody)";
}

char *override_text(const json_t *override, double now)
{
    const char *kind = text_at(override, "kind");
    GString *text = g_string_new(strcmp(kind, "ban") == 0 ? "banned" : kind);
    if (*text_at(override, "limit"))
        g_string_append_printf(text, " %s", text_at(override, "limit"));
    if (json_is_number(json_object_get(override, "burst")))
        g_string_append_printf(text, " with burst %.0f", number_at(override, "burst"));
    double expires = number_at(override, "expires");
    g_autoptr(GDateTime) end = g_date_time_new_from_unix_utc((gint64)CLAMP(expires, 0, 1e11));
    g_autofree char *date = g_date_time_format(end, "%F %R");
    g_string_append_printf(text, " for %s, until %s UTC", span_of(expires - now).text, date);
    return g_string_free(text, FALSE);
}
