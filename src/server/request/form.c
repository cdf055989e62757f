/* A request as a form or a query string. */
#include "server/request/fields.h"
#include "util/text/append.h"

static bool read_pair(request_reader *reader, ration_text pair)
{
    g_string_set_size(reader->scratch, pair.size);
    char *cursor = reader->scratch->str;
    ration_text written_name = text_cut(&pair, '=');
    ration_text name;
    ration_text value;
    if (!pair.data || !written_name.size)
        return problem_bad_input(reader->problem,
                                 "%s is not NAME=VALUE; send a form such as user=ann&cost=2, "
                                 "or a JSON object",
                                 rn_quote(written_name).text);
    if (!text_percent_decode(written_name, ' ', &cursor, &name) ||
        !text_percent_decode(pair, ' ', &cursor, &value))
        return problem_bad_input(reader->problem,
                                 "%s has a %% without two hex digits; write %% itself as %%25",
                                 rn_quote(written_name).text);
    return request_add_pair(reader, name, value);
}

bool request_read_form(request_reader *reader, ration_text form)
{
    while (form.size) {
        ration_text pair = text_cut(&form, '&');
        if (pair.size && !read_pair(reader, pair))
            return false;
    }
    return true;
}
