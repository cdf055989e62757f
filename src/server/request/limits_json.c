#include "server/request/limits_json.h"

#include "server/request/json_output.h"
#include "util/quantity/timestamp.h"

#include <math.h>

#define MILLION 1e6

static json_t *texts_json(char *const *texts)
{
    json_t *list = json_array();
    for (; *texts; texts++)
        json_array_append_new(list, json_of_text(*texts));
    return list;
}

/* These give NULL for an option that is off, which leaves its field out. */

/* Callers who are no admins can read these, and could test guesses against a mask's digest. */
static json_t *patterns_json(const rn_clause *clause)
{
    json_t *list = json_array();
    for (char **pattern = clause->written; *pattern; pattern++) {
        const char *dot = clause->attribute->secret ? strrchr(*pattern, '.') : NULL;
        json_array_append_new(list, dot ? json_stringn(*pattern, (size_t)(dot + 1 - *pattern))
                                        : json_of_text(*pattern));
    }
    return list;
}

static json_t *condition_json(const rn_condition *condition)
{
    json_t *object = condition ? json_object() : NULL;
    for (size_t i = 0; condition && i < condition->clause_count; i++)
        json_object_set_new(object, condition->clauses[i].attribute->name.data,
                            patterns_json(&condition->clauses[i]));
    return object;
}

static json_t *decimal_json(int64_t millionths)
{
    return millionths ? json_real((double)millionths / MILLION) : NULL;
}

static json_t *name_json(const rn_attribute *attribute)
{
    return attribute ? json_of_text(attribute->name.data) : NULL;
}

static json_t *amount_json(const rn_cost *amount)
{
    return amount->fixed ? json_integer((json_int_t)amount->amount) : name_json(amount->attribute);
}

static json_t *block_lengths_json(const rn_growth *growth)
{
    json_t *list = growth ? json_array() : NULL;
    for (size_t i = 0; growth && i < growth->count; i++)
        json_array_append_new(list, decimal_json(growth->lengths[i]));
    return list;
}

static json_t *adaptive_json(const rn_rule *rule)
{
    if (!rn_is_adaptive(rule))
        return NULL;
    return json_pack("{s:I, s:o*}", "min", (json_int_t)rule->adaptive.min_count, "target_latency",
                     decimal_json(rule->adaptive.target_us));
}

static void set_optional(json_t *object, const char *name, json_t *value)
{
    if (value)
        json_object_set_new(object, name, value);
}

static json_t *with_terms(json_t *object, const rn_rule *rule, const rn_tier *tier)
{
    set_optional(object, "soft", tier->soft ? json_true() : NULL);
    if (tier->unlimited) {
        json_object_set_new(object, "limit", json_null());
        return object;
    }
    json_object_set_new(object, "limit", json_integer((json_int_t)tier->limit.count));
    if (rn_is_bucket(rule->algorithm))
        json_object_set_new(object, "burst", json_integer((json_int_t)tier->limit.burst));
    if (tier->limit.period != rule->period_us)
        set_optional(object, "period", decimal_json(tier->limit.period));
    set_optional(object, "cost", rule->of ? NULL : amount_json(&tier->cost));
    set_optional(object, "weight", amount_json(&tier->weight));
    return object;
}

static json_t *tiers_json(const rn_rule *rule)
{
    json_t *list = json_array();
    for (size_t i = 0; i + 1 < rule->tier_count; i++) {
        json_t *tier = json_pack("{s:o}", "match", condition_json(rule->tiers[i].match));
        json_array_append_new(list, with_terms(tier, rule, &rule->tiers[i]));
    }
    return list;
}

json_t *limits_json_of_plan(const rn_rule *rule)
{
    const rn_limit *own = &rn_own_terms(rule)->limit;
    g_autofree char *anchor = own->has_anchor ? rn_timestamp_text(own->anchor) : NULL;
    json_t *shares = rule->notify_at[0] ? json_array() : NULL;
    for (size_t i = 0; i < RN_MOST_NOTICES && rule->notify_at[i]; i++)
        json_array_append_new(shares, decimal_json(rule->notify_at[i]));
    return json_pack("{s:o*, s:o*, s:o*, s:o*, s:o*}", "limit_from", name_json(rule->limit_from),
                     "burst_from", name_json(rule->burst_from), "anchor",
                     anchor ? json_string(anchor) : name_json(rule->anchor_from), "history",
                     rule->history ? json_integer(rule->history) : NULL, "notify_at", shares);
}

static json_t *rule_json(const rn_rule *rule, bool all_shadow, bool has_redis)
{
    const rn_tier *own = rn_own_terms(rule);
    bool is_in_redis = has_redis && rule->sharing != RN_SHARING_LOCAL;
    json_t *object = json_pack("{s:s, s:s, s:b, s:o}", "name", rule->name, "algorithm",
                               ration_algorithm_name(rule->algorithm), "shadow",
                               rule->shadow || all_shadow, "key", texts_json(rule->key_names));
    set_optional(object, "match", condition_json(rule->match));
    set_optional(object, "except", condition_json(rule->except));
    with_terms(object, rule, own);
    set_optional(object, "period", decimal_json(rule->period_us));
    set_optional(object, "calendar", json_of_text(rn_calendar_unit_names[rule->calendar_unit]));
    set_optional(object, "timezone", json_of_text(rule->timezone));
    json_object_update_new(object, limits_json_of_plan(rule));
    set_optional(object, "max_delay", decimal_json(own->limit.max_delay));
    set_optional(object, "degrade_at", decimal_json(own->limit.degrade_ppm));
    set_optional(object, "block_for", decimal_json(rule->block_for_us));
    set_optional(object, "block_lengths", block_lengths_json(rule->growth));
    set_optional(object, "forgive_after",
                 decimal_json(rule->growth ? rule->growth->forgive_after : 0));
    set_optional(object, "reserve", rule->reserve_for_us ? json_true() : NULL);
    set_optional(
        object, "hold_for",
        decimal_json(rn_holds_slots(rule->algorithm) ? own->limit.hold_for : rule->reserve_for_us));
    set_optional(object, "fair_by", name_json(rule->fair_by));
    set_optional(object, "of", name_json(rule->of));
    set_optional(object, "adaptive", adaptive_json(rule));
    set_optional(object, "sharing", json_of_text(rn_sharing_names[rule->sharing]));
    set_optional(object, "on_store_error",
                 json_of_text(rn_on_store_error_names[rn_on_store_error_of(rule, is_in_redis)]));
    set_optional(object, "durable", rule->durable ? json_true() : NULL);
    set_optional(object, "message", json_of_text(rule->message));
    json_object_set_new(object, "tiers", tiers_json(rule));
    return object;
}

/* jansson hands over each real in one piece. It would write 0.00005 as 5e-5, and 60 as 60.0. */
static int append_piece(const char *piece, size_t size, void *buffer)
{
    GString *out = buffer;
    bool is_number = g_ascii_isdigit(*piece) && strchr(":[,", out->str[out->len - 1]);
    if (!is_number || (!memchr(piece, '.', size) && !memchr(piece, 'e', size)))
        return text_append_piece(piece, size, out);
    g_autofree char *real = g_strndup(piece, size);
    text_append_seconds(out, llround(g_ascii_strtod(real, NULL) * MILLION));
    return 0;
}

static void append_rules(GString *out, const ration_policy *policy, bool all_shadow, bool has_redis)
{
    json_t *rules = json_array();
    for (size_t i = 0; i < policy->rule_count; i++)
        json_array_append_new(rules, rule_json(&policy->rules[i], all_shadow, has_redis));
    json_auto_t *limits = json_pack("{s:o}", "rules", rules);
    json_dump_callback(limits, append_piece, out, JSON_COMPACT);
}

void limits_json_append(GString *out, const ration_policy *policy, bool all_shadow)
{
    append_rules(out, policy, all_shadow, false);
}

bool limits_are_shared(ration_engine *engine)
{
    ration_store_health store = {0};
    for (size_t i = 0; !store.is_shared && ration_engine_store_health(engine, i, &store); i++)
        continue;
    return store.is_shared;
}

void limits_json_append_in_force(GString *out, ration_engine *engine, bool all_shadow)
{
    ration_policy *policy = ration_engine_policy(engine);
    append_rules(out, policy, all_shadow, limits_are_shared(engine));
    ration_policy_free(policy);
}
