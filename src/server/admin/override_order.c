#include "server/admin/override_order.h"

#include "policy/key_text.h"
#include "server/admin/denials_json.h"
#include "server/request/json_input.h"
#include "util/text/append.h"

#define REFUSE(call, ...) (admin_refuse(call, STATUS_BAD_REQUEST, __VA_ARGS__), false)

static const char *const key_fields[] = {"rule", "attributes", "key_id", "key", NULL};
static const char *const term_fields[] = {"kind", "limit", "burst", "duration", "note", NULL};

/* A whole number stands for its digits. NULL for any other kind of value. */
static const char *as_text(admin_call *call, const json_t *value)
{
    if (!json_is_integer(value))
        return json_string_value(value);
    g_autofree char *digits = g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return g_string_chunk_insert(call->texts, digits);
}

static const char *field(admin_call *call, const override_order *order, const char *name)
{
    return as_text(call, json_object_get(order->body, name));
}

static bool check_field(admin_call *call, const char *name, const json_t *value, bool has_terms)
{
    if (!g_strv_contains(key_fields, name) && !(has_terms && g_strv_contains(term_fields, name)))
        return REFUSE(call, "unknown field %s; use rule, attributes, key_id%s",
                      rn_quote(ration_text_of(name)).text,
                      has_terms ? ", key, kind, limit, burst, duration or note" : " or key");
    if (json_is_null(value))
        return true;
    if (strcmp(name, "attributes") != 0)
        return as_text(call, value) || REFUSE(call, "\"%s\" must be a string", name);
    return json_is_object(value) ||
           REFUSE(call, "\"attributes\" must be an object, such as {\"user\": \"ann\"}");
}

static bool read_body(admin_call *call, bool has_terms, override_order *order)
{
    http_problem problem;
    if (!request_check_json_extent(call->body, &problem))
        return REFUSE(call, "%s", problem.detail);
    json_error_t error;
    order->body = json_loadb(call->body.data, call->body.size, JSON_REJECT_DUPLICATES, &error);
    if (!order->body) /* jansson's own words quote the body, which may hold a secret */
        return REFUSE(call, "bad JSON at line %d, column %d: %s", error.line, error.column,
                      json_error_code(&error) == json_error_duplicate_key
                          ? "a name is repeated"
                          : "send an object, such as {\"rule\": \"api\", \"attributes\": {...}}");
    if (!json_is_object(order->body))
        return REFUSE(call, "the body must be one JSON object");
    for (void *at = json_object_iter(order->body); at;
         at = json_object_iter_next(order->body, at)) {
        if (!check_field(call, json_object_iter_key(at), json_object_iter_value(at), has_terms))
            return false;
    }
    return true;
}

static bool is_source_of_key(const rn_rule *rule, const char *name)
{
    for (size_t i = 0; i < rule->key_count; i++) {
        for (const rn_attribute *source = rule->key[i]; source; source = source->by) {
            if (rn_text_is(source->name, name))
                return true;
        }
    }
    return false;
}

/* To pass over an attribute would be to change the terms of more clients than were named. */
static bool read_attribute(admin_call *call, const rn_rule *rule, void *at, GArray *attributes)
{
    const char *name = json_object_iter_key(at);
    const char *value = as_text(call, json_object_iter_value(at));
    rn_quoted quoted = rn_quote(ration_text_of(name));
    if (!value)
        return REFUSE(call, "attribute %s must be a string or an integer", quoted.text);
    if (!is_source_of_key(rule, name)) {
        g_autofree char *key = g_strjoinv(" and ", rule->key_names);
        return REFUSE(call, "the rule \"%s\" does not count by %s; it %s%s", rule->name,
                      quoted.text, *key ? "counts by " : "has one counter for everybody", key);
    }
    ration_attribute attribute = {ration_text_of(name), ration_text_of(value)};
    g_array_append_val(attributes, attribute);
    return true;
}

static bool find_key_by_attributes(admin_call *call, override_order *order)
{
    json_t *given = json_object_get(order->body, "attributes");
    g_autoptr(GArray) attributes = g_array_new(FALSE, FALSE, sizeof(ration_attribute));
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        if (!read_attribute(call, order->rule, at, attributes))
            return false;
    }
    ration_request request = {.attributes = (ration_attribute *)(void *)attributes->data,
                              .attribute_count = attributes->len};
    rn_selection *selection = rn_selection_new();
    bool is_found = rn_select_key(order->policy, order->rule, &request, selection) ||
                    REFUSE(call, "%s", selection->error);
    if (is_found) {
        ration_text key = selection->items[0].key;
        order->id = (rn_override_id){rn_override_scope(order->rule), rn_digest_of(key)};
        rn_key_append_text(order->label, order->rule, key);
    }
    rn_selection_free(selection);
    return is_found;
}

/* What this node knows of the key comes before what the caller says of it. */
static void label_by_id(admin_call *call, override_order *order)
{
    ration_engine *engine = call->admin->engine;
    const char *label = field(call, order, "key");
    g_autoptr(GPtrArray) overrides =
        rn_overrides_list(&engine->overrides, rn_engine_now_us(engine));
    for (guint i = 0; i < overrides->len; i++) {
        const rn_override *override = overrides->pdata[i];
        if (memcmp(&override->id, &order->id, sizeof order->id) == 0)
            label = override->key;
    }
    g_autoptr(GPtrArray) keys = denials_read(call->admin->monitor);
    for (guint i = 0; i < keys->len; i++) {
        const denied_key *key = keys->pdata[i];
        if (denied_key_is(key, &order->id))
            label = key->identity.label;
    }
    if (!label && (!order->rule || order->rule->key_count))
        label = "(named by its id)";
    g_autofree char *start = g_strndup(label ? label : "", RECORD_LABEL_SIZE - 1);
    text_append_printable(order->label, start);
}

bool override_id_read(admin_call *call, ration_text text, rn_override_id *id)
{
    return rn_override_id_read(text, id) ||
           REFUSE(call,
                  "that is no key id; an id is the %zu hex digits that denials, explain and "
                  "the list of overrides give",
                  2 * sizeof *id);
}

static bool find_key_by_id(admin_call *call, const char *id, override_order *order)
{
    if (json_is_object(json_object_get(order->body, "attributes")))
        return REFUSE(call, "name the key by its attributes or by its id, not both");
    if (!override_id_read(call, ration_text_of(id), &order->id))
        return false;
    if (order->rule && rn_override_scope(order->rule) != order->id.scope)
        return REFUSE(call, "the key id is not of the rule \"%s\" as that is now",
                      order->rule->name);
    for (size_t i = 0; !order->rule && i < order->policy->rule_count; i++) {
        if (rn_override_scope(&order->policy->rules[i]) == order->id.scope)
            order->rule = &order->policy->rules[i];
    }
    label_by_id(call, order);
    return true;
}

static bool refuse_rule(admin_call *call, const ration_policy *policy, const char *name)
{
    enum {
        MOST_LISTED = 20
    };
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < MIN(policy->rule_count, MOST_LISTED); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", policy->rules[i].name);
    return REFUSE(call, "unknown rule %s; the policy has %s%s", rn_quote(ration_text_of(name)).text,
                  names->len ? names->str : "none",
                  policy->rule_count > MOST_LISTED ? ", ..." : "");
}

static bool find_key(admin_call *call, override_order *order)
{
    const char *name = field(call, order, "rule");
    const char *id = field(call, order, "key_id");
    if (name && !(order->rule = rn_policy_find_rule(order->policy, ration_text_of(name))))
        return refuse_rule(call, order->policy, name);
    if (id)
        return find_key_by_id(call, id, order);
    if (!name)
        return REFUSE(call, "give a rule and the attributes of its key, or a key_id");
    if (field(call, order, "key"))
        return REFUSE(call, "\"key\" is only a label for a key_id; name the key in \"attributes\"");
    return find_key_by_attributes(call, order);
}

static bool read_terms(admin_call *call, override_order *order)
{
    order->terms = (rn_override_terms){.limit = field(call, order, "limit"),
                                       .burst = field(call, order, "burst"),
                                       .duration = field(call, order, "duration"),
                                       .note = field(call, order, "note")};
    const char *kind = field(call, order, "kind");
    for (; kind && strcmp(kind, rn_override_kind_names[order->terms.kind]) != 0;
         order->terms.kind++) {
        if (!rn_override_kind_names[order->terms.kind + 1])
            return REFUSE(call, "unknown kind %s; use limit, exempt or ban",
                          rn_quote(ration_text_of(kind)).text);
    }
    return true;
}

bool override_order_read(admin_call *call, bool has_terms, override_order *order)
{
    order->policy = ration_engine_policy(call->admin->engine);
    order->label = g_string_new(NULL);
    return read_body(call, has_terms, order) && find_key(call, order) && read_terms(call, order);
}

void override_order_clear(override_order *order)
{
    ration_policy_free(order->policy);
    if (order->label)
        g_string_free(order->label, TRUE);
    json_decref(order->body);
}
