#include "server/admin/override_order.h"

#include "policy/policy.h"
#include "server/request/json_input.h"

#include <math.h>

#define REFUSE(call, ...) (admin_refuse(call, STATUS_BAD_REQUEST, __VA_ARGS__), false)

#define LATEST_SECONDS 1e11

static const char *const key_fields[] = {"rule", "attributes", "key_id", "key", NULL};
static const char *const term_fields[] = {"kind",    "limit", "burst",   "duration",
                                          "expires", "note",  "dry_run", NULL};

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
                      has_terms ? ", key, kind, limit, burst, duration, expires, note or dry_run"
                                : " or key");
    if (json_is_null(value))
        return true;
    if (strcmp(name, "dry_run") == 0)
        return json_is_boolean(value) || REFUSE(call, "\"dry_run\" must be true or false");
    if (strcmp(name, "expires") == 0)
        return (json_number_value(value) >= 1 && json_number_value(value) < LATEST_SECONDS) ||
               REFUSE(call, "\"expires\" must be a number of Unix seconds");
    if (strcmp(name, "attributes") != 0)
        return as_text(call, value) || REFUSE(call, "\"%s\" must be a string", name);
    return json_is_object(value) ||
           REFUSE(call, "\"attributes\" must be an object, such as {\"user\": \"ann\"}");
}

static bool read_body(admin_call *call, bool has_terms, override_order *order)
{
    request_problem problem;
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

static bool read_key(admin_call *call, override_order *order)
{
    json_t *given = json_object_get(order->body, "attributes");
    if (json_is_object(given))
        order->attributes = g_new(ration_attribute, json_object_size(given) + 1);
    order->key = (ration_override_key){.rule = field(call, order, "rule"),
                                       .attributes = order->attributes,
                                       .id = field(call, order, "key_id"),
                                       .label = field(call, order, "key")};
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        ration_text name = ration_text_of(json_object_iter_key(at));
        const char *value = as_text(call, json_object_iter_value(at));
        if (!value)
            return REFUSE(call, "attribute %s must be a string or an integer", rn_quote(name).text);
        order->attributes[order->key.attribute_count++] =
            (ration_attribute){name, ration_text_of(value)};
    }
    return true;
}

/* To the millisecond, as admin_engine_time gives it, so that one which is sent back stays. */
static int64_t engine_time_us(const admin_call *call, const json_t *seconds)
{
    return llround(json_number_value(seconds) * 1000) * RN_MILLISECOND_US -
           ration_engine_skew_ns(call->admin->engine) / 1000;
}

static bool read_terms(admin_call *call, override_order *order)
{
    ration_override_terms *terms = &order->terms;
    terms->limit = field(call, order, "limit");
    terms->note = field(call, order, "note");
    terms->only_checks = json_is_true(json_object_get(order->body, "dry_run"));
    const json_t *expires = json_object_get(order->body, "expires");
    terms->expires_us = json_is_number(expires) ? engine_time_us(call, expires) : 0;
    const char *kind = field(call, order, "kind");
    for (; kind && strcmp(kind, ration_override_kind_name(terms->kind)) != 0; terms->kind++) {
        if (!ration_override_kind_name(terms->kind + 1))
            return REFUSE(call, "unknown kind %s; use limit, exempt or ban",
                          rn_quote(ration_text_of(kind)).text);
    }
    const char *burst = field(call, order, "burst");
    const char *duration = field(call, order, "duration");
    g_autofree char *mistake = burst ? rn_parse_count(ration_text_of(burst), &terms->burst) : NULL;
    if (!mistake && burst && terms->burst == 0)
        return REFUSE(call, "a burst must be above 0");
    if (!mistake && duration)
        mistake = rn_parse_duration(ration_text_of(duration), &terms->duration_us);
    return !mistake || REFUSE(call, "%s", mistake);
}

bool override_order_read(admin_call *call, bool has_terms, override_order *order)
{
    return read_body(call, has_terms, order) && read_key(call, order) && read_terms(call, order);
}

void override_order_clear(override_order *order)
{
    g_free(order->attributes);
    json_decref(order->body);
}
