#include "tools/replay/study_results.h"

#include "tools/replay/suggest.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>

/* The next of 1, 2, 5, 10, 20 and so on, or the limit if that comes first. */
static uint64_t next_bound(uint64_t bound, uint64_t limit)
{
    uint64_t power = 1;
    while (bound / power >= 10)
        power *= 10;
    uint64_t digit = bound / power;
    uint64_t round = power * (digit == 0 ? 1 : digit < 2 ? 2 : digit < 5 ? 5 : 10);
    return limit > bound ? MIN(round, limit) : round;
}

typedef struct range {
    uint64_t keys, denied, others_delayed;
} range;

static range count_range(const tally *sum, uint64_t from, uint64_t to)
{
    range found = {0};
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, sum->keys);
    for (void *item; g_hash_table_iter_next(&keys, NULL, &item);) {
        const key_tally *key = item;
        uint64_t peak = MIN(key->study->peak, 2 * RATION_MAX_COUNT);
        if (peak < from || peak > to)
            continue;
        found.keys++;
        found.denied += key->counts.denied > 0;
        found.others_delayed += !key->counts.denied && key->counts.delayed;
    }
    return found;
}

/* The ranges run from the lowest peak to the highest or to the limit, at which one ends. */
static json_t *peaks_json(const rule_result *result)
{
    const study *look = result->study;
    const rn_tier *own = rn_own_terms(look->rule);
    uint64_t limit = own->unlimited ? 0 : own->limit.count;
    json_t *ranges = json_array();
    uint64_t left = look->keys->len;
    for (uint64_t from = 0, to = 0; left || (look->keys->len && from <= limit);
         from = to + 1, to = next_bound(to, limit)) {
        range found = count_range(&result->tally, from, to);
        left -= found.keys;
        if (found.keys || json_array_size(ranges) || (to && to == limit))
            json_array_append_new(ranges,
                                  json_pack("{s:I, s:I, s:I, s:I, s:I}", "from", (json_int_t)from,
                                            "to", (json_int_t)to, "clients", (json_int_t)found.keys,
                                            "clients_denied", (json_int_t)found.denied,
                                            "others_delayed", (json_int_t)found.others_delayed));
    }
    return ranges;
}

static json_t *contender_json(const study *look, const contender *one)
{
    return json_pack(
        "{s:s, s:I, s:I, s:I, s:I, s:I, s:I}", "algorithm",
        one->algorithm ? one->algorithm->name : ration_algorithm_name(look->rule->algorithm),
        "allowed", (json_int_t)(one->counts.requests - one->counts.denied), "delayed",
        (json_int_t)one->counts.delayed, "denied", (json_int_t)one->counts.denied, "clients_denied",
        (json_int_t)one->keys_denied, "most_in_period", (json_int_t)one->most_granted,
        "differs_from_sliding_log", (json_int_t)one->differences);
}

static bool has_soft_tier(const rn_rule *rule)
{
    for (size_t i = 0; i < rule->tier_count; i++) {
        if (rule->tiers[i].soft)
            return true;
    }
    return false;
}

/* What sets the rule as written apart from the contender with its algorithm. */
static json_t *left_out_json(const rule_result *result)
{
    const rn_rule *rule = result->study->rule;
    const rn_limit *own = &rn_own_terms(rule)->limit;
    const struct {
        const char *name;
        bool is_left_out;
    } parts[] = {{"block_for", rule->block_for_us > 0},
                 {"max_delay", own->max_delay > 0},
                 {"soft", has_soft_tier(rule)},
                 {"anchor", own->has_anchor || rule->anchor_from},
                 {"other rules", result->vetoed_count > 0},
                 {"--memory", result->tally.capacity_denied || result->uncounted}};
    json_t *list = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].is_left_out)
            json_array_append_new(list, json_string(parts[i].name));
    }
    return list;
}

static void add_comparison(json_t *object, const rule_result *result)
{
    const study *look = result->study;
    json_t *list = json_array();
    for (size_t i = 1; i < look->contender_count; i++)
        json_array_append_new(list, contender_json(look, &look->contenders[i]));
    json_object_set_new(object, "compare", list);
    json_object_set_new(object, "compare_leaves_out", left_out_json(result));
    json_object_set_new(object, "as_written", contender_json(look, &look->contenders[0]));
}

static json_t *yaml_json(const rn_rule *rule, const char *limit, uint64_t burst,
                         const replay_options *options)
{
    bool is_whole = options->is_from_limit;
    g_autoptr(GString) yaml = g_string_new(NULL);
    const char *indent = is_whole ? "    " : "";
    if (options->trusted_proxies) {
        g_autofree char *networks = g_strjoinv("\", \"", options->trusted_proxies);
        g_string_append_printf(
            yaml, *networks ? "trusted_proxies: [\"%s\"]\n" : "trusted_proxies: [%s]\n", networks);
    }
    if (is_whole)
        g_string_append_printf(yaml, "rules:\n  - name: %s\n    key: [ip]\n", rule->name);
    if (is_whole && rule->algorithm != RATION_TOKEN_BUCKET)
        g_string_append_printf(yaml, "    algorithm: %s\n", ration_algorithm_name(rule->algorithm));
    g_string_append_printf(yaml, "%slimit: %s\n", indent, limit);
    if (rn_is_bucket(rule->algorithm))
        g_string_append_printf(yaml, "%sburst: %" PRIu64 "\n", indent, burst);
    return json_string(yaml->str);
}

static json_t *suggestion_json(const rule_result *result, const char *untouched,
                               const suggestion *found, const replay_options *options)
{
    const rn_rule *rule = result->study->rule;
    g_autofree char *limit = rn_limit_text(rule, &(rn_tier){.limit.count = found->count});
    json_t *burst = rn_is_bucket(rule->algorithm) ? json_integer((json_int_t)found->burst) : NULL;
    return json_pack("{s:s, s:s, s:o*, s:I, s:I, s:I, s:I, s:I, s:I, s:b, s:o}", "untouched",
                     untouched, "limit", limit, "burst", burst, "clients", (json_int_t)found->keys,
                     "clients_at_stake", (json_int_t)found->keys_at_stake, "clients_denied",
                     (json_int_t)found->keys_denied, "clients_denied_anyway",
                     (json_int_t)found->keys_denied_anyway, "others_delayed",
                     (json_int_t)found->others_delayed, "others_past_soft",
                     (json_int_t)found->others_past_soft, "other_rules_apply", result->has_company,
                     "yaml", yaml_json(rule, limit, found->burst, options));
}

static json_t *suggestions_json(const rule_result *result, const replay_options *options)
{
    static const struct {
        uint64_t one_in;
        const char *untouched;
    } goals[] = {{100, "99%"}, {1000, "99.9%"}};
    json_t *list = json_array();
    suggestion found;
    for (size_t i = 0; i < G_N_ELEMENTS(goals) && suggest(result->study, goals[i].one_in, &found);
         i++)
        json_array_append_new(list, suggestion_json(result, goals[i].untouched, &found, options));
    return list;
}

void study_results_add(json_t *rule, const rule_result *result, const replay_options *options)
{
    const study *look = result->study;
    json_object_set_new(rule, "peaks", peaks_json(result));
    if (look->contender_count && !look->ran_out_of_memory)
        add_comparison(rule, result);
    if (look->keeps_trace)
        json_object_set_new(rule, "suggestions", suggestions_json(result, options));
}
