#include "server/http/forwarded.h"

#include "policy/path.h"
#include "policy/request.h"
#include "server/http/forwarded_ip.h"
#include "server/request/pairs.h"

#define FORWARDED_FOR "X-Forwarded-For"

static const ration_text nothing = {"", 0};

/* What one family of headers says. A proxy sets its own family, and passes on a client's other. */
typedef struct account {
    ration_text method, host, path, query;
} account;

typedef struct reading {
    http_exchange *exchange;
    const ration_policy *policy;
    ration_text ip;
    bool has_client;
    account first, second; /* the same, unless both families came */
    unsigned doubts;
} reading;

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

static void set_target(account *told, ration_text target)
{
    told->path = text_cut(&target, '?');
    told->query = target.data ? target : nothing;
}

/* Each fills the other's gap. Returns whether they differ. */
static bool complete(ration_text *first, ration_text *second)
{
    if (!first->size)
        *first = *second;
    if (!second->size)
        *second = *first;
    return first->data != second->data && !rn_text_equal(*first, *second);
}

static void read_accounts(reading *self)
{
    const http_message *message = self->exchange->message;
    account *first = &self->first, *second = &self->second;
    ration_text target = proxys_header(message, "X-Forwarded-Uri");
    ration_text url = proxys_header(message, "X-Original-URL");
    *first = (account){.method = proxys_header(message, "X-Forwarded-Method"),
                       .host = proxys_header(message, "X-Forwarded-Host")};
    *second = (account){.method = proxys_header(message, "X-Original-Method"),
                        .host = rn_path_take_host(&url)};
    if (!second->host.data)
        second->host = nothing;
    else if (!url.size)
        url = ration_text_of("/");
    self->doubts = (complete(&target, &url) ? RN_DOUBT_TARGET : 0U) |
                   (complete(&first->method, &second->method) ? RN_DOUBT_METHOD : 0U) |
                   (complete(&first->host, &second->host) ? RN_DOUBT_HOST : 0U);
    set_target(first, target);
    set_target(second, url);
}

/* Backends differ on which of two values counts, so a client could show Ration the other one. */
static bool refuse_repeat(const reading *self, const char *what, const char *name)
{
    return problem_bad_input(&self->exchange->message->problem,
                             "the %s %s is repeated with different values; send it once", what,
                             rn_quote(ration_text_of(name)).text);
}

static bool find_header(const reading *self, const rn_attribute *attribute, ration_text *value)
{
    const http_message *message = self->exchange->message;
    ration_text name = ration_text_of(attribute->header), next;
    if (attribute->kind == RN_ATTRIBUTE_IP &&
        (rn_text_spells(name, FORWARDED_FOR) || rn_text_spells(name, "Forwarded"))) {
        *value = forwarded_client(self->policy, message, attribute->header);
        return true;
    }
    size_t cursor = 0;
    *value = http_message_next_header(message, name, &cursor);
    while (value->data && (next = http_message_next_header(message, name, &cursor)).data) {
        if (!rn_text_equal(next, *value))
            return refuse_repeat(self, "header", attribute->header);
    }
    return true;
}

static bool find(const reading *self, const account *told, const rn_attribute *attribute,
                 ration_text *value)
{
    GString *scratch = self->exchange->scratch;
    if (attribute->header)
        return find_header(self, attribute, value);
    if (attribute->query && pairs_differ(told->query, attribute->query, scratch))
        return refuse_repeat(self, "query parameter", attribute->query);
    if (attribute->query)
        *value = pairs_find_parameter(told->query, attribute->query, scratch);
    else if (attribute->cookie)
        *value = find_cookie(self->exchange->message, attribute->cookie, scratch);
    else if (attribute->kind == RN_ATTRIBUTE_IP)
        *value = self->ip;
    else if (attribute->kind == RN_ATTRIBUTE_PATH)
        *value = told->path;
    else if (attribute->kind == RN_ATTRIBUTE_METHOD)
        *value = told->method;
    else
        *value = attribute->kind == RN_ATTRIBUTE_HOST ? told->host : nothing;
    return true;
}

static void note_any_gap(const reading *self, const rn_attribute *attribute, ration_text value)
{
    if (attribute->by || attribute->default_value.size || attribute->query || attribute->cookie)
        return;
    bool is_callers = attribute->kind == RN_ATTRIBUTE_IP && !attribute->header && !self->has_client;
    if (rn_is_request_part(attribute) && (is_callers || !value.size))
        proxy_gaps_note(self->exchange->settings->gaps, attribute->kind, attribute->header);
}

static bool add_attributes(const reading *self)
{
    for (guint i = 0; i < self->policy->attributes->len; i++) {
        const rn_attribute *attribute = g_ptr_array_index(self->policy->attributes, i);
        ration_text value = nothing;
        if (!find(self, &self->first, attribute, &value))
            return false;
        note_any_gap(self, attribute, value);
        if (value.size)
            request_list_add_attribute(self->exchange->requests, attribute->name, value);
    }
    return true;
}

static bool is_in_doubt(const reading *self, const rn_attribute *attribute)
{
    if (attribute->query)
        return self->doubts & RN_DOUBT_TARGET;
    return !attribute->header && !attribute->cookie && rn_is_request_part(attribute) &&
           attribute->kind != RN_ATTRIBUTE_IP && self->doubts & rn_doubt_about(attribute->name);
}

static bool add_twins(const reading *self)
{
    char name[1 + RATION_MAX_VALUE_SIZE];
    name[0] = RN_TWIN_MARK;
    for (guint i = 0; i < self->policy->attributes->len; i++) {
        const rn_attribute *attribute = g_ptr_array_index(self->policy->attributes, i);
        ration_text value = nothing;
        if (!is_in_doubt(self, attribute))
            continue;
        if (!find(self, &self->second, attribute, &value))
            return false;
        memcpy(name + 1, attribute->name.data, attribute->name.size);
        request_list_add_attribute(self->exchange->requests,
                                   (ration_text){name, 1 + attribute->name.size},
                                   value.size ? value : nothing);
    }
    return true;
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
    rn_address_room room;
    if (!forwarded_trusts(policy, exchange->peer))
        return refuse_caller(&exchange->message->problem, policy,
                             forwarded_peer(exchange->peer, &room).data);
    reading self = {exchange, policy,
                    .ip = forwarded_client(policy, exchange->message, FORWARDED_FOR)};
    self.has_client = self.ip.size;
    if (!self.has_client)
        self.ip = forwarded_peer(exchange->peer, &room);
    request_list_add(exchange->requests, RATION_CHECK);
    if (!policy->is_from_limit) {
        read_accounts(&self);
        return add_attributes(&self) && (!self.doubts || add_twins(&self));
    }
    if (!self.has_client)
        proxy_gaps_note(exchange->settings->gaps, RN_ATTRIBUTE_IP, NULL);
    if (self.ip.size)
        request_list_add_attribute(exchange->requests, ration_text_of("ip"), self.ip);
    return true;
}
