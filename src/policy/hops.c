/* Lists are read from the right, as only that end is a proxy's own: whatever a client has put
 * before it, even an open quote, changes nothing. */
#include "policy/hops.h"

bool rn_is_trusted_hop(ration_text hop, const GArray *trusted)
{
    rn_address address;
    return trusted && rn_address_parse(hop, &address) && rn_networks_contain(trusted, &address);
}

static ration_text take_last(ration_text *list, char separator, bool has_quotes)
{
    size_t start = list->size;
    for (bool is_quoted = false; start && (is_quoted || list->data[start - 1] != separator);) {
        start--;
        bool is_escaped = is_quoted && start && list->data[start - 1] == '\\';
        is_quoted ^= has_quotes && list->data[start] == '"' && !is_escaped;
    }
    ration_text last = rn_text_trim(rn_text_after(*list, start));
    list->size = start ? start - 1 : 0;
    return last;
}

/* Of for="[2001:db8::1]:4711";proto=https. A port may be hidden, as _name. */
static ration_text find_for(ration_text element)
{
    while (element.size) {
        ration_text pair = take_last(&element, ';', true), name = rn_text_before(pair, '=');
        if (name.size == pair.size || !rn_text_spells(name, "for"))
            continue;
        ration_text node = rn_text_after(pair, name.size + 1);
        if (node.size >= 2 && node.data[0] == '"' && node.data[node.size - 1] == '"')
            node = (ration_text){node.data + 1, node.size - 2};
        const char *hidden_port = memmem(node.data, node.size, ":_", 2);
        return hidden_port ? (ration_text){node.data, (size_t)(hidden_port - node.data)} : node;
    }
    return ration_text_of("");
}

ration_text rn_client_among(ration_text list, const GArray *trusted, bool may_be_forwarded)
{
    ration_text client = ration_text_of("");
    while (list.size && (!client.size || rn_is_trusted_hop(client, trusted))) {
        ration_text hop = take_last(&list, ',', may_be_forwarded);
        /* A proxy that names nobody must not hand the choice to the client. */
        if (may_be_forwarded && memchr(hop.data, '=', hop.size) && !(hop = find_for(hop)).size)
            hop = ration_text_of("unknown");
        if (hop.size)
            client = hop;
    }
    return client;
}

ration_text rn_client_of_value(ration_text value, const GArray *trusted)
{
    bool may_be_forwarded = false;
    for (size_t i = 0; i + 4 <= value.size && !may_be_forwarded; i++)
        may_be_forwarded = rn_text_spells((ration_text){value.data + i, 4}, "for=");
    if (!may_be_forwarded && !memchr(value.data, ',', value.size))
        return value;
    return rn_client_among(value, trusted, may_be_forwarded);
}
