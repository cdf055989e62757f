#include "tools/replay/results.h"

#include "policy/key_text.h"
#include "tools/replay/figure_notes.h"
#include "tools/replay/notes.h"
#include "tools/replay/study_results.h"
#include "util/quantity/quantity.h"

static void set_count(json_t *object, const char *name, uint64_t count)
{
    json_object_set_new(object, name, json_integer((json_int_t)count));
}

static void set_text(json_t *object, const char *name, char *taken)
{
    json_object_set_new(object, name, json_string(taken));
    g_free(taken);
}

static void set_seconds(json_t *object, const char *name, int64_t length_us)
{
    json_object_set_new(object, name,
                        length_us % RN_SECOND_US ? json_real((double)length_us / RN_SECOND_US)
                                                 : json_integer(length_us / RN_SECOND_US));
}

static json_t *with_counts(json_t *object, counts sum)
{
    set_count(object, "requests", sum.requests);
    set_count(object, "allowed", sum.requests - sum.denied);
    set_count(object, "delayed", sum.delayed);
    set_count(object, "denied", sum.denied);
    if (sum.shadow_denied)
        set_count(object, "shadow_denied", sum.shadow_denied);
    return object;
}

static void add_clients(json_t *object, const tally *sum)
{
    counts clients = {0};
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, sum->keys);
    for (void *key; g_hash_table_iter_next(&keys, NULL, &key);) {
        counts own = ((const key_tally *)key)->counts;
        counts_add(&clients, (counts){1, own.denied > 0, own.delayed > 0, own.shadow_denied > 0});
    }
    set_count(object, "clients", clients.requests);
    set_count(object, "clients_delayed", clients.delayed);
    set_count(object, "clients_denied", clients.denied);
    if (clients.shadow_denied)
        set_count(object, "clients_shadow_denied", clients.shadow_denied);
}

/* Without a rule, the keys are labels already. */
static json_t *worst_keys_json(const tally *sum, const rn_rule *rule, size_t top_count)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) worst = tally_worst_keys(sum, top_count);
    for (guint i = 0; i < worst->len; i++) {
        const key_tally *key = worst->pdata[i];
        g_autoptr(GString) text = g_string_new(NULL);
        if (rule)
            rn_key_append_text(text, rule, key_tally_text(key));
        else
            g_string_append_len(text, key->bytes, (gssize)key->size);
        json_t *item = with_counts(json_pack("{s:s}", "key", text->str), key->counts);
        if (key->study)
            set_count(item, "peak", key->study->peak);
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *busiest_json(const tally *sum)
{
    json_t *list = json_array();
    for (size_t i = 0; i < BUSIEST_SHOWN && sum->busiest[i].counts.requests; i++) {
        json_t *item = json_object();
        set_text(item, "time", rn_timestamp_text(sum->busiest[i].start_us));
        set_seconds(item, "seconds", sum->moment_us);
        json_array_append_new(list, with_counts(item, sum->busiest[i].counts));
    }
    return list;
}

/* `rule` says what the keys are made of. */
static void add_tally(json_t *object, const tally *sum, const rn_rule *rule, size_t top_count)
{
    with_counts(object, sum->counts);
    set_count(object, "denied_for_capacity", sum->capacity_denied);
    add_clients(object, sum);
    json_object_set_new(object, "worst_keys", worst_keys_json(sum, rule, top_count));
    json_object_set_new(object, "busiest", busiest_json(sum));
}

static json_t *name_json(const rn_attribute *attribute)
{
    if (!attribute)
        return NULL;
    g_autoptr(GString) name = g_string_new(NULL);
    rn_append_escaped(name, attribute->name);
    return json_string(name->str);
}

/* Those of the rule's fields that change what its limit means. */
static void add_options(json_t *object, const rn_rule *rule)
{
    const rn_tier *own = rn_own_terms(rule);
    if (rule->block_for_us)
        set_seconds(object, "block_for", rule->block_for_us);
    if (rule->growth)
        json_object_set_new(object, "blocks_grow", json_true());
    if (own->limit.max_delay)
        set_seconds(object, "max_delay", own->limit.max_delay);
    if (own->soft)
        json_object_set_new(object, "soft", json_true());
    if (own->cost.attribute)
        json_object_set_new(object, "cost_from", name_json(own->cost.attribute));
    else if (own->cost.fixed && own->cost.amount != 1)
        set_count(object, "cost", own->cost.amount);
    if (rule->limit_from)
        json_object_set_new(object, "limit_from", name_json(rule->limit_from));
    if (rule->burst_from)
        json_object_set_new(object, "burst_from", name_json(rule->burst_from));
}

static json_t *rule_json(const rn_rule *rule, const rule_result *result,
                         const replay_options *options)
{
    const rn_tier *own = rn_own_terms(rule);
    json_t *key = json_array();
    for (size_t i = 0; i < rule->key_count; i++)
        json_array_append_new(key, name_json(rule->key[i]));
    json_t *object =
        json_pack("{s:s, s:s, s:o, s:b, s:b, s:o*, s:o*, s:o*}", "name", rule->name, "algorithm",
                  ration_algorithm_name(rule->algorithm), "key", key, "shadow", rule->shadow,
                  "replayed", simulation_replays(rule), "of", name_json(rule->of), "fair_by",
                  name_json(rule->fair_by), "reserve", result->reserves ? json_true() : NULL);
    set_text(object, "limit", rn_limit_text(rule, own));
    if (!own->unlimited)
        set_count(object, "count", own->limit.count);
    if (!own->unlimited && rn_is_bucket(rule->algorithm))
        set_count(object, "burst", own->limit.burst);
    set_seconds(object, "period", rule->period_us);
    set_count(object, "tier_count", rule->tier_count - 1);
    add_options(object, rule);
    add_tally(object, &result->tally, rule, options->top_count);
    set_count(object, "denied_by_others", result->vetoed_count);
    if (result->tenants.keys) {
        set_count(object, "tenants", g_hash_table_size(result->tenants.keys));
        json_object_set_new(object, "worst_tenants",
                            worst_keys_json(&result->tenants, NULL, options->top_count));
    }
    if (result->study)
        study_results_add(object, result, options);
    return object;
}

static json_t *timeline_json(const timeline *line)
{
    uint64_t left_out = line->early_count + line->late_count;
    json_t *steps = json_array();
    for (size_t i = 0; i < line->count; i++) {
        json_t *step = json_object();
        set_text(step, "time", rn_timestamp_text(line->steps[i].start_us));
        json_array_append_new(steps, with_counts(step, line->steps[i].counts));
    }
    return json_pack("{s:I, s:I, s:o}", "seconds", (json_int_t)(line->step_us / RN_SECOND_US),
                     "left_out", (json_int_t)left_out, "steps", steps);
}

static json_t *logs_json(const merge *logs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < logs->count; i++) {
        const log_file *log = &logs->sources[i]->log;
        json_array_append_new(
            list, json_pack("{s:s, s:s?}", "file", log->name, "format", log->format_name));
    }
    return list;
}

static json_t *skipped_json(const skipped *lost)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(lost->count, SKIPPED_SHOWN); i++) {
        const skipped_line *line = &lost->first[i];
        json_array_append_new(list,
                              json_pack("{s:s, s:I, s:s}", "file", line->log_name, "line",
                                        (json_int_t)line->line_number, "problem", line->problem));
    }
    return list;
}

json_t *results_json(const simulation *run, const merge *logs, const skipped *lost,
                     const replay_options *options)
{
    json_t *results = with_counts(json_object(), run->overall.counts);
    set_count(results, "skipped", lost->count);
    set_count(results, "late", run->late_count);
    set_text(results, "start", rn_timestamp_text(run->first_us));
    set_text(results, "end", rn_timestamp_text(run->last_us));
    set_count(results, "seconds",
              (uint64_t)(run->last_us / RN_SECOND_US - run->first_us / RN_SECOND_US));

    const rn_attribute *ip = run->words->attributes->pdata[0];
    rn_rule by_ip = {.key_names = (char *[]){"ip", NULL}, .key = &ip, .key_count = 1};
    add_tally(results, &run->overall, &by_ip, options->top_count);

    json_t *rules = json_array();
    for (size_t i = 0; i < run->policy->rule_count; i++)
        json_array_append_new(rules, rule_json(&run->policy->rules[i], &run->rules[i], options));
    json_object_set_new(results, "rules", rules);
    json_t *notes = notes_json(run, logs, options);
    figure_notes_add(notes, run, logs);
    json_object_set_new(results, "notes", notes);
    json_object_set_new(results, "skipped_lines", skipped_json(lost));
    json_object_set_new(results, "logs", logs_json(logs));
    json_object_set_new(results, "timeline", timeline_json(&run->timeline));
    return results;
}
