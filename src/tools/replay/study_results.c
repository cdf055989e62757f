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

static uint64_t shown_peak(const study *look, guint index)
{
    return MIN(((const key_study *)look->keys->pdata[index])->peak, 2 * RATION_MAX_COUNT);
}

/* The ranges run from the lowest peak to the highest or to the limit, at which one ends. */
static json_t *peaks_json(const study *look)
{
    const rn_tier *own = rn_own_terms(look->rule);
    uint64_t limit = own->unlimited ? 0 : own->limit.count;
    json_t *ranges = json_array();
    uint64_t left = look->keys->len;
    for (uint64_t from = 0, to = 0; left || (look->keys->len && from <= limit);
         from = to + 1, to = next_bound(to, limit)) {
        uint64_t count = 0;
        for (guint i = 0; i < look->keys->len; i++)
            count += shown_peak(look, i) >= from && shown_peak(look, i) <= to;
        left -= count;
        if (count || json_array_size(ranges) || (to && to == limit))
            json_array_append_new(ranges,
                                  json_pack("{s:I, s:I, s:I}", "from", (json_int_t)from, "to",
                                            (json_int_t)to, "clients", (json_int_t)count));
    }
    return ranges;
}

static json_t *compare_json(const study *look)
{
    json_t *list = json_array();
    for (int algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        if (!rn_is_rate(algorithm))
            continue;
        const contender *one = &look->contenders[algorithm];
        json_array_append_new(list,
                              json_pack("{s:s, s:I, s:I, s:I, s:I, s:I, s:I}", "algorithm",
                                        ration_algorithm_name(algorithm), "allowed",
                                        (json_int_t)(one->counts.requests - one->counts.denied),
                                        "delayed", (json_int_t)one->counts.delayed, "denied",
                                        (json_int_t)one->counts.denied, "clients_denied",
                                        (json_int_t)one->keys_denied, "most_in_period",
                                        (json_int_t)one->most_admitted, "differs_from_sliding_log",
                                        (json_int_t)one->differences));
    }
    return list;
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

static json_t *suggestions_json(const study *look, const replay_options *options)
{
    static const struct {
        uint64_t one_in;
        const char *untouched;
    } goals[] = {{100, "99%"}, {1000, "99.9%"}};
    json_t *list = json_array();
    suggestion found;
    for (size_t i = 0; i < G_N_ELEMENTS(goals) && suggest(look, goals[i].one_in, &found); i++) {
        g_autofree char *limit = rn_limit_text(look->rule, &(rn_tier){.limit.count = found.count});
        json_t *burst =
            rn_is_bucket(look->rule->algorithm) ? json_integer((json_int_t)found.burst) : NULL;
        json_array_append_new(list, json_pack("{s:s, s:s, s:o*, s:I, s:I, s:o}", "untouched",
                                              goals[i].untouched, "limit", limit, "burst", burst,
                                              "clients", (json_int_t)found.keys, "clients_denied",
                                              (json_int_t)found.keys_denied, "yaml",
                                              yaml_json(look->rule, limit, found.burst, options)));
    }
    return list;
}

void study_results_add(json_t *rule, const study *look, const replay_options *options)
{
    json_object_set_new(rule, "peaks", peaks_json(look));
    if (look->engine && !look->ran_out_of_memory)
        json_object_set_new(rule, "compare", compare_json(look));
    if (look->keeps_trace)
        json_object_set_new(rule, "suggestions", suggestions_json(look, options));
}
