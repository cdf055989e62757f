#include "tools/scenario/seconds.h"

#include "util/quantity/quantity.h"

#define DIGITS "0123456789"
#define LATEST_US (INT64_MAX / 1000)
#define MICROSECOND_PLACES 6

typedef enum outcome {
    PARSED,
    MALFORMED,
    TOO_FINE,
    OUT_OF_RANGE
} outcome;

/* Reads the whole of "12.5" or "1.0e-06", which is how YAML writers put a microsecond. */
static outcome parse_decimal(const char *text, int64_t *time_us)
{
    size_t whole_count = strspn(text, DIGITS);
    const char *fraction = text + whole_count + (text[whole_count] == '.');
    size_t digit_count = whole_count + strspn(fraction, DIGITS);
    const char *end = fraction + (digit_count - whole_count);
    gint64 exponent = 0;
    if (digit_count == 0 ||
        (*end && (g_ascii_tolower(*end) != 'e' ||
                  !g_ascii_string_to_signed(end + 1, 10, -99, 99, &exponent, NULL))))
        return MALFORMED;

    size_t kept_count = (size_t)MAX((gint64)whole_count + exponent + MICROSECOND_PLACES, 0);
    *time_us = 0;
    for (size_t i = 0; i < MAX(digit_count, kept_count); i++) {
        int digit = i >= digit_count ? 0 : (i < whole_count ? text[i] : text[i + 1]) - '0';
        if (i < kept_count)
            *time_us = *time_us * 10 + digit;
        else if (digit != 0)
            return TOO_FINE;
        if (*time_us > LATEST_US)
            return OUT_OF_RANGE;
    }
    return PARSED;
}

/* GLib reads a fraction of a second through a double, so it is given only the rest. */
static outcome parse_date(const char *text, int64_t *time_us)
{
    g_autofree char *date = g_ascii_strup(text, -1);
    int64_t fraction_us = 0;
    char *point = strpbrk(date, ".,");
    if (point) {
        size_t size = 1 + strspn(point + 1, DIGITS);
        g_autofree char *fraction = g_strndup(point, size);
        outcome result = parse_decimal(fraction, &fraction_us);
        if (result != PARSED)
            return result;
        memmove(point, point + size, strlen(point + size) + 1);
    }
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(date, NULL);
    if (!moment || (point && point - date != sizeof "2027-01-01T00:00:00" - 1))
        return MALFORMED;
    *time_us = g_date_time_to_unix(moment) * RN_SECOND_US + fraction_us;
    return *time_us < 0 || *time_us > LATEST_US ? OUT_OF_RANGE : PARSED;
}

static bool holds_nul(const rn_node *node)
{
    return strlen(node->text.data) != node->text.size;
}

static bool accept(outcome result, const rn_node *node, const char *what, const char *forms,
                   const char *range, rn_mistakes *mistakes)
{
    const char *const remedies[] = {
        [MALFORMED] = forms,
        [TOO_FINE] = "times count whole microseconds, so write at most six decimals",
        [OUT_OF_RANGE] = range,
    };
    if (result != PARSED)
        rn_mistake(mistakes, node->place, "%s is %s; %s", what, rn_quote(node->text).text,
                   remedies[result]);
    return result == PARSED;
}

bool seconds_read_length(const rn_node *node, const char *what, int64_t *length_us,
                         rn_mistakes *mistakes)
{
    if (!rn_node_expect(node, RN_NODE_SCALAR, what, mistakes))
        return false;
    outcome result = holds_nul(node) ? MALFORMED : parse_decimal(node->text.data, length_us);
    if (result == MALFORMED) {
        g_autofree char *problem = rn_parse_duration(node->text, length_us);
        result = problem ? MALFORMED : PARSED;
    }
    return accept(result, node, what, "write seconds such as 0.25, or a duration such as 15min",
                  "write at most 9223372036 seconds", mistakes);
}

bool seconds_read_time(const rn_node *node, int64_t *time_us, rn_mistakes *mistakes)
{
    if (!rn_node_expect(node, RN_NODE_SCALAR, "time", mistakes))
        return false;
    outcome result = MALFORMED;
    if (!holds_nul(node)) {
        const char *text = node->text.data;
        result = strchr(text, ':') ? parse_date(text, time_us) : parse_decimal(text, time_us);
    }
    return accept(result, node, "time",
                  "write Unix seconds from 0 up, such as 1.5, or a real date and time with its "
                  "offset, such as 2027-01-01T00:00:00Z",
                  "it must lie between 1970-01-01T00:00:00Z (0) and 2262-04-11T23:47:16Z "
                  "(9223372036 seconds)",
                  mistakes);
}
