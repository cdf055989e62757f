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

ration_text pairs_find_parameter(ration_text query, const char *name, GString *scratch)
{
    query = text_cut(&query, '#');
    while (query.size) {
        ration_text pair = text_cut(&query, '&');
        if (rn_text_is(pairs_parameter_value(text_cut(&pair, '='), scratch), name))
            return pairs_parameter_value(pair, scratch);
    }
    return (ration_text){NULL, 0};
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
