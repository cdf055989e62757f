#include "server/http/forwarded.h"

#include "server/http/forwarded_ip.h"
#include "server/request/pairs.h"

static const ration_text nothing = {"", 0};

/* A proxy that adds its header, and does not replace the client's, adds it last. */
static ration_text proxys_header(const http_message *message, const char *name)
{
    ration_text last = nothing;
    ration_text next;
    size_t cursor = 0;
    while ((next = http_message_next_header(message, ration_text_of(name), &cursor)).data)
        last = next;
    return last;
}

static ration_text find_cookie(const http_message *message, const char *name, GString *scratch)
{
    ration_text list;
    size_t cursor = 0;
    while ((list = http_message_next_header(message, ration_text_of("Cookie"), &cursor)).data) {
        ration_text value = pairs_find_cookie(list, name, scratch);
        if (value.data)
            return value;
    }
    return nothing;
}

static ration_text find_declared(const http_exchange *exchange, const rn_attribute *attribute,
                                 ration_text query)
{
    if (attribute->header)
        return http_message_header(exchange->message, attribute->header);
    if (attribute->cookie)
        return find_cookie(exchange->message, attribute->cookie, exchange->scratch);
    return pairs_find_parameter(query, attribute->query, exchange->scratch);
}

static void add(http_exchange *exchange, ration_text name, ration_text value)
{
    if (value.size)
        request_list_add_attribute(exchange->requests, name, value);
}

static void add_attributes(http_exchange *exchange, const ration_policy *policy, ration_text ip)
{
    ration_text query = proxys_header(exchange->message, "X-Forwarded-Uri");
    ration_text path = text_cut(&query, '?');
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = g_ptr_array_index(policy->attributes, i);
        ration_text value = nothing;
        if (attribute->header || attribute->query || attribute->cookie)
            value = find_declared(exchange, attribute, query);
        else if (attribute->kind == RN_ATTRIBUTE_IP)
            value = ip;
        else if (attribute->kind == RN_ATTRIBUTE_PATH)
            value = path;
        else if (attribute->kind == RN_ATTRIBUTE_METHOD)
            value = proxys_header(exchange->message, "X-Forwarded-Method");
        else if (attribute->kind == RN_ATTRIBUTE_HOST)
            value = proxys_header(exchange->message, "X-Forwarded-Host");
        add(exchange, attribute->name, value);
    }
}

static bool refuse_caller(request_problem *problem, const ration_policy *policy,
                          const char *address)
{
    if (!policy->is_from_limit)
        return problem_set(problem, STATUS_FORBIDDEN,
                           "%s is not a trusted proxy; add it or its network to the policy, as in: "
                           "trusted_proxies: ['%s']",
                           address, address);
    const rn_rule *rule = &policy->rules[0];
    g_autofree char *limit = rn_limit_text(rule, &rule->tiers[0]);
    return problem_set(problem, STATUS_FORBIDDEN,
                       "%s is not a trusted proxy, and --limit trusts only loopback; in place of "
                       "--limit, run ration serve policy.yaml with this in the file: "
                       "{trusted_proxies: ['%s'], rules: [{name: default, key: [ip], limit: %s}]}",
                       address, address, limit);
}

bool forwarded_read(http_exchange *exchange, const ration_policy *policy)
{
    ip_room room;
    if (!forwarded_trusts(policy, exchange->peer))
        return refuse_caller(&exchange->message->problem, policy,
                             forwarded_peer(exchange->peer, &room).data);
    ration_text ip = forwarded_client(policy, exchange->message);
    if (!ip.size)
        ip = forwarded_peer(exchange->peer, &room);
    request_list_add(exchange->requests, RATION_CHECK);
    if (policy->is_from_limit)
        add(exchange, ration_text_of("key"), forwarded_key(ip, &room));
    else
        add_attributes(exchange, policy, ip);
    return true;
}
