#include "server/request/pairs.h"

static ration_text decoded(ration_text encoded, char plus, GString *scratch)
{
    char *cursor = g_string_set_size(scratch, encoded.size)->str;
    ration_text text;
    text_percent_decode(encoded, plus, &cursor, &text);
    return text;
}

ration_text pairs_parameter_value(ration_text written, GString *scratch)
{
    return decoded(written, ' ', scratch);
}

/* Many backends decode a cookie, so each spelling of a value must not get a counter of its own. */
ration_text pairs_cookie_value(ration_text written, GString *scratch)
{
    ration_text value = rn_text_trim(written);
    if (value.size >= 2 && value.data[0] == '"' && value.data[value.size - 1] == '"')
        value = (ration_text){value.data + 1, value.size - 2};
    return decoded(value, '+', scratch);
}

/* Takes the query up to the next such parameter, and gives its value as written. */
static bool take_parameter(ration_text *query, const char *name, GString *scratch,
                           ration_text *written)
{
    while (query->size) {
        *written = text_cut(query, '&');
        if (rn_text_is(pairs_parameter_value(text_cut(written, '='), scratch), name))
            return true;
    }
    return false;
}

ration_text pairs_find_parameter(ration_text query, const char *name, GString *scratch)
{
    ration_text written;
    query = text_cut(&query, '#');
    return take_parameter(&query, name, scratch, &written) ? pairs_parameter_value(written, scratch)
                                                           : (ration_text){NULL, 0};
}

bool pairs_differ(ration_text query, const char *name, GString *scratch)
{
    ration_text earlier, later, first, second;
    query = text_cut(&query, '#');
    if (!take_parameter(&query, name, scratch, &earlier))
        return false;
    for (; take_parameter(&query, name, scratch, &later); earlier = later) {
        char *cursor = g_string_set_size(scratch, earlier.size + later.size)->str;
        text_percent_decode(earlier, ' ', &cursor, &first);
        text_percent_decode(later, ' ', &cursor, &second);
        if (!rn_text_equal(first, second))
            return true;
    }
    return false;
}

ration_text pairs_find_cookie(ration_text list, const char *name, GString *scratch)
{
    while (list.size) {
        ration_text pair = text_cut(&list, ';');
        if (rn_text_is(rn_text_trim(text_cut(&pair, '=')), name) && pair.data)
            return pairs_cookie_value(pair, scratch);
    }
    return (ration_text){NULL, 0};
}
