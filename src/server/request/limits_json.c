#include "server/request/limits_json.h"

#include "engine/engine.h"
#include "server/request/json_output.h"

#include <inttypes.h>

static void append_name(GString *out, const char *name)
{
    g_string_append_printf(out, ",\"%s\":", name);
}

static void append_texts(GString *out, char *const *texts)
{
    text_append(out, "[");
    for (size_t i = 0; texts[i]; i++) {
        text_append(out, i ? "," : "");
        text_append_json(out, texts[i]);
    }
    text_append(out, "]");
}

static void append_condition(GString *out, const rn_condition *condition)
{
    text_append(out, "{");
    for (size_t i = 0; i < condition->clause_count; i++) {
        text_append(out, i ? "," : "");
        text_append_json(out, condition->clauses[i].attribute->name.data);
        text_append(out, ":");
        append_texts(out, condition->clauses[i].written);
    }
    text_append(out, "}");
}

/* These three write nothing for an option that is off. */

static void append_optional_condition(GString *out, const char *name, const rn_condition *condition)
{
    if (condition) {
        append_name(out, name);
        append_condition(out, condition);
    }
}

static void append_optional_text(GString *out, const char *name, const char *text)
{
    if (text) {
        append_name(out, name);
        text_append_json(out, text);
    }
}

static void append_optional_decimal(GString *out, const char *name, int64_t millionths)
{
    if (millionths) {
        append_name(out, name);
        text_append_seconds(out, millionths);
    }
}

static void append_terms(GString *out, const rn_rule *rule, const rn_tier *tier)
{
    if (tier->unlimited) {
        text_append(out, ",\"limit\":null");
        return;
    }
    g_string_append_printf(out, ",\"limit\":%" PRIu64, tier->limit.count);
    if (rn_is_bucket(rule->algorithm))
        g_string_append_printf(out, ",\"burst\":%" PRIu64, tier->limit.burst);
    if (tier->cost.fixed)
        g_string_append_printf(out, ",\"cost\":%" PRIu64, tier->cost.amount);
    else if (tier->cost.attribute)
        append_optional_text(out, "cost", tier->cost.attribute->name.data);
}

static void append_tiers(GString *out, const rn_rule *rule)
{
    text_append(out, ",\"tiers\":[");
    for (size_t i = 0; i + 1 < rule->tier_count; i++) {
        text_append(out, i ? ",{\"match\":" : "{\"match\":");
        append_condition(out, rule->tiers[i].match);
        append_terms(out, rule, &rule->tiers[i]);
        text_append(out, "}");
    }
    text_append(out, "]");
}

static void append_storage(GString *out, const rn_rule *rule, bool has_redis)
{
    bool is_in_redis = has_redis && rule->sharing != RN_SHARING_LOCAL;
    append_optional_text(out, "sharing", rn_sharing_names[rule->sharing]);
    append_optional_text(out, "on_store_error",
                         rn_on_store_error_names[rn_on_store_error_of(rule, is_in_redis)]);
    if (rule->durable)
        text_append(out, ",\"durable\":true");
}

static void append_adaptive(GString *out, const rn_rule *rule)
{
    g_string_append_printf(out, ",\"adaptive\":{\"min\":%" PRIu64, rule->adaptive.min_count);
    append_optional_decimal(out, "target_latency", rule->adaptive.target_us);
    text_append(out, "}");
}

static void append_rule(GString *out, const rn_rule *rule, bool all_shadow, bool has_redis)
{
    const rn_tier *own = rn_own_terms(rule);
    g_string_append_printf(
        out, "{\"name\":\"%s\",\"algorithm\":\"%s\",\"shadow\":%s,\"key\":", rule->name,
        ration_algorithm_name(rule->algorithm), rule->shadow || all_shadow ? "true" : "false");
    append_texts(out, rule->key_names);
    append_optional_condition(out, "match", rule->match);
    append_optional_condition(out, "except", rule->except);
    append_terms(out, rule, own);
    append_optional_decimal(out, "period", rule->period_us);
    append_optional_text(out, "calendar", rn_calendar_unit_names[rule->calendar_unit]);
    append_optional_text(out, "timezone", rule->timezone);
    append_optional_decimal(out, "max_delay", own->limit.max_delay);
    append_optional_decimal(out, "degrade_at", own->limit.degrade_ppm);
    append_optional_decimal(out, "block_for", rule->block_for_us);
    if (rule->algorithm == RATION_CONCURRENCY)
        append_optional_decimal(out, "hold_for", own->limit.hold_for);
    if (rn_is_adaptive(rule))
        append_adaptive(out, rule);
    append_storage(out, rule, has_redis);
    append_optional_text(out, "message", rule->message);
    append_tiers(out, rule);
    text_append(out, "}");
}

static void append_rules(GString *out, const ration_policy *policy, bool all_shadow, bool has_redis)
{
    text_append(out, "{\"rules\":[");
    for (size_t i = 0; i < policy->rule_count; i++) {
        text_append(out, i ? "," : "");
        append_rule(out, &policy->rules[i], all_shadow, has_redis);
    }
    text_append(out, "]}");
}

void limits_json_append(GString *out, const ration_policy *policy, bool all_shadow)
{
    append_rules(out, policy, all_shadow, false);
}

void limits_json_append_in_force(GString *out, ration_engine *engine, bool all_shadow)
{
    ration_policy *policy = ration_engine_policy(engine);
    append_rules(out, policy, all_shadow, engine->remote != NULL);
    ration_policy_free(policy);
}
