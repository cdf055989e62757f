#include "engine/explain/standing.h"

#include "policy/key_text.h"
#include "util/quantity/timestamp.h"

#include <inttypes.h>

static void add(GPtrArray *list, GString *sentence)
{
    g_ptr_array_add(list, g_string_free(sentence, FALSE));
}

static void append_duration(GString *out, int64_t duration_us)
{
    g_autofree char *text = rn_duration_text(duration_us);
    g_string_append(out, text);
}

/* As the rule tells values apart, so an IPv6 address shows as its network. */
static GString *name_value(const char *field, const rn_attribute *attribute, rn_values *values)
{
    ration_text value = rn_values_get(values, attribute)->text;
    GString *sentence = g_string_append(g_string_new(field), ": ");
    rn_append_escaped(sentence, attribute->name);
    if (!value.size)
        return g_string_append(sentence, " is missing");
    rn_value_append_text(g_string_append(sentence, " is \""), attribute, value);
    return g_string_append_c(sentence, '"');
}

static bool is_missing(const rn_attribute *attribute, rn_values *values)
{
    return rn_values_get(values, attribute)->text.size == 0;
}

/* Not so under a ban, or when on_store_error decided. */
static bool is_from_store(const rn_item *item)
{
    return item->claim.options.annex && !item->fell_back;
}

/* ---- A pause ---- */

/* A request's wait includes the time that its cost needs after the pause, so this asks for none. */
static ration_rule_decision peek_at_no_cost(const rn_decision *peek, const rn_item *item)
{
    const rn_claim *claim = &item->claim;
    rn_decision *probe = rn_decision_of(ration_decision_new(peek->engine));
    probe->generation = peek->generation; /* borrowed */
    probe->op = RATION_PEEK;
    probe->now_us = peek->now_us;
    rn_decision_reserve(probe, 1);
    rn_options options = {.annex = claim->options.annex, .on_store_error = RN_ON_ERROR_DENY};
    rn_item *again = rn_decision_add(probe, rn_counter_of(claim), item->place, 0, options);
    again->claim.limit = claim->limit;
    rn_item_set_key(again, claim->key, claim->fingerprint);
    rn_decide_now(probe);
    ration_rule_decision answer = again->answer;
    probe->generation = NULL;
    ration_decision_free(&probe->answer);
    return answer;
}

/* An overdrawn key has a wait even at no cost, which may be the longer. */
static void add_pause(GPtrArray *list, const rn_decision *peek, const rn_item *item)
{
    ration_rule_decision answer = peek_at_no_cost(peek, item);
    GString *sentence = g_string_new("the key is paused");
    if (answer.reason == RATION_REASON_PAUSED && answer.retry_after_us != RATION_NEVER) {
        int64_t end_us =
            peek->now_us + ration_engine_skew_ns(peek->engine) / 1000 + answer.retry_after_us;
        g_autofree char *end =
            rn_timestamp_text((end_us + RN_SECOND_US - 1) / RN_SECOND_US * RN_SECOND_US);
        g_string_append_printf(sentence, " until %s%s", end,
                               answer.used > answer.burst ? " at the latest" : "");
    }
    if (item->claim.counter->algorithm->resume && !item->is_soft)
        g_string_append(sentence, ", and then starts with no tokens");
    add(list, g_string_append(sentence, "; a reset lifts the pause"));
}

/* ---- Fields of the rule ---- */

static void add_reservation(GPtrArray *list, const rn_rule *rule)
{
    GString *sentence = g_string_new("reserve: a check is charged an estimate, which its ticket "
                                     "can settle within ");
    append_duration(sentence, rule->reserve_for_us);
    add(list, sentence);
}

static void add_tenant(GPtrArray *list, const rn_item *item, rn_values *values)
{
    const rn_attribute *tenant = item->rule->fair_by;
    const rn_cost *weight = &item->tier->weight;
    GString *sentence = name_value("fair_by", tenant, values);
    if (is_missing(tenant, values))
        g_string_append(sentence, ", and all such requests are one tenant");
    if (!weight->attribute)
        g_string_append_printf(sentence, ", with weight %" PRIu64,
                               weight->fixed ? weight->amount : 1);
    add(list, sentence);
    if (weight->attribute)
        add(list,
            g_string_append(name_value("weight", weight->attribute, values),
                            is_missing(weight->attribute, values) ? ", so the weight is 1" : ""));
}

static bool is_over_limit(const rn_item *item)
{
    return item->answer.reason == RATION_REASON_LIMIT &&
           item->answer.retry_after_us != RATION_NEVER && is_from_store(item);
}

static void add_share(GPtrArray *list, const rn_item *item)
{
    bool has_room = item->answer.used + item->claim.cost <= item->answer.burst;
    g_ptr_array_add(list, g_strdup(has_room ? "denied for its share: what is left is kept for "
                                              "other tenants, and the wait is an estimate"
                                            : "too little is left for any tenant to make this "
                                              "request, and the wait is an estimate"));
}

static void add_value(GPtrArray *list, const rn_item *item, rn_values *values)
{
    GString *sentence = name_value("of", item->rule->of, values);
    if (is_missing(item->rule->of, values))
        g_string_append(sentence, ", and all such requests are one value");
    if (is_from_store(item))
        g_string_append(sentence, item->claim.answer.outcome.was_held
                                      ? ", which is already counted"
                                      : ", which is not counted yet");
    add(list, sentence);
}

static void add_growth(GPtrArray *list, const rn_item *item)
{
    const rn_growth *growth = item->rule->growth;
    GString *sentence = g_string_new("block_for: a key's blocks last ");
    for (unsigned i = 0; i < growth->count; i++)
        append_duration(g_string_append(sentence, i ? ", then " : ""), growth->lengths[i]);
    append_duration(g_string_append(sentence, " each, until it has had none for "),
                    growth->forgive_after);
    add(list, sentence);
    if (item->claim.options.annex && !item->claim.options.annex->growth)
        g_ptr_array_add(list, g_strdup("blocks do not grow while a node of 1.0 shares the store"));
    if (is_over_limit(item))
        g_ptr_array_add(list, g_strdup("a check now would start a block, so its wait may be "
                                       "longer than this one"));
}

void rn_standing_add(GPtrArray *list, const rn_decision *peek, const rn_item *item,
                     rn_values *values)
{
    const rn_rule *rule = item->rule;
    if (item->answer.reason == RATION_REASON_PAUSED)
        add_pause(list, peek, item);
    if (rule->reserve_for_us)
        add_reservation(list, rule);
    if (rule->fair_by)
        add_tenant(list, item, values);
    if (rule->fair_by && is_over_limit(item))
        add_share(list, item);
    if (rule->of)
        add_value(list, item, values);
    if (rule->growth && item->claim.options.block_for)
        add_growth(list, item);
}
