#include "server/http/health.h"

#include "policy/policy.h"
#include "server/request/limits_json.h"
#include "util/text/append.h"

void http_serve_health(http_exchange *exchange)
{
    text_append(exchange->body, "{\"status\":\"ok\"}\n");
    http_answer(exchange, STATUS_OK, HTTP_JSON_TYPE);
}

static bool denies_without(const rn_rule *rule, const ration_store_health *store, bool has_shared)
{
    bool is_shared = has_shared && rule->sharing != RN_SHARING_LOCAL;
    bool needs_it = store->is_shared ? is_shared : rule->durable && !is_shared;
    return needs_it && !rule->shadow && rn_on_store_error_of(rule, is_shared) == RN_ON_ERROR_DENY;
}

/* False, with no reply made, if every rule gets by without the store. */
static bool refuse_for_want_of(http_exchange *exchange, const ration_store_health *store)
{
    ration_engine *engine = exchange->settings->engine;
    bool has_shared = limits_are_shared(engine);
    ration_policy *policy = ration_engine_policy(engine);
    size_t i = 0;
    while (i < policy->rule_count && !denies_without(&policy->rules[i], store, has_shared))
        i++;
    bool is_wanted = i < policy->rule_count;
    ration_policy_free(policy);
    if (is_wanted) /* the rule goes unnamed, as anyone may ask */
        http_refuse(exchange, STATUS_UNAVAILABLE,
                    "the store \"%s\" is down, and a rule denies without it", store->name);
    return is_wanted;
}

void http_serve_readiness(http_exchange *exchange)
{
    if (exchange->is_draining) {
        http_refuse(exchange, STATUS_UNAVAILABLE, "the server is stopping");
        return;
    }
    const http_settings *settings = exchange->settings;
    if (ration_engine_awaits_tables(settings->engine)) {
        http_refuse(exchange, STATUS_UNAVAILABLE, "the tables have not loaded yet");
        return;
    }
    ration_store_health store;
    for (size_t i = 0; ration_engine_store_health(settings->engine, i, &store); i++) {
        if (!store.is_up && !settings->all_shadow && refuse_for_want_of(exchange, &store))
            return;
    }
    http_serve_health(exchange);
}
