#include "tools/replay/simulation.h"

#include "policy/key_text.h"
#include "server/rows/preload.h"
#include "util/quantity/quantity.h"

/* The engine forgets an event that nobody takes for long, as a log may span. */
#define EVENTS_EVERY_US (30 * RN_DAY_US)

static int64_t read_clock_ns(void *context)
{
    return ((const simulation *)context)->now_us * 1000;
}

static char *start_engine(simulation *run, const replay_options *options)
{
    ration_engine_options settings = {.memory_bytes = options->memory_bytes,
                                      .clock = {.now_ns = read_clock_ns, .context = run}};
    char *error = NULL;
    ration_engine_new(options->policy, &settings, &run->engine, &error);
    return error ? error : preload_tables(run->engine, options->tables);
}

static void init_rule(simulation *run, const replay_options *options, const rn_rule *rule)
{
    rule_result *result = &run->rules[rule->index];
    tally_init(&result->tally, CLAMP(rule->period_us, RN_SECOND_US, RN_DAY_US));
    for (size_t i = 0; i < rule->key_count; i++)
        result->keys_by_ip |= rule->key[i]->kind == RN_ATTRIBUTE_IP && !rule->key[i]->by;
    if (!simulation_replays(rule))
        return;
    g_array_append_vals(run->replayed_names, (ration_text[]){ration_text_of(rule->name)}, 1);
    if (rule->fair_by)
        tally_init(&result->tenants, result->tally.moment_us);
    bool tries_others = simulation_tries_others(rule);
    if ((options->compares || options->suggests) && rn_is_rate(rule->algorithm))
        result->study = study_new(rule, tries_others && options->compares, options->memory_bytes,
                                  tries_others && options->suggests ? &run->spool : NULL);
    if (tries_others && options->suggests && basis_varies(rule) && !run->selection)
        run->selection = rn_selection_new();
}

/* A log settles nothing. The verdicts are the same without tickets, which would only fill memory.
 */
static void drop_reservations(simulation *run, ration_policy *policy)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        run->rules[i].reserves = policy->rules[i].reserve_for_us > 0;
        policy->rules[i].reserve_for_us = 0;
    }
}

char *simulation_init(simulation *run, const replay_options *options, const vocabulary *words)
{
    const ration_policy *policy = options->policy;
    *run = (simulation){.policy = policy,
                        .words = words,
                        .label = g_string_new(NULL),
                        .rules = g_new0(rule_result, policy->rule_count),
                        .attributes = g_new(ration_attribute, words->attributes->len),
                        .replayed_names = g_array_new(FALSE, FALSE, sizeof(ration_text))};
    tally_init(&run->overall, RN_SECOND_US);
    crypto_shorthash_keygen(run->hash_key);
    drop_reservations(run, options->policy);
    char *error = start_engine(run, options);
    if (error)
        return error;
    run->decision = ration_decision_new(run->engine);
    for (size_t i = 0; i < policy->rule_count; i++)
        init_rule(run, options, &policy->rules[i]);
    if (run->replayed_names->len == policy->rule_count)
        g_clear_pointer(&run->replayed_names, g_array_unref);
    else if (run->replayed_names->len == 0)
        return g_strdup("the policy has only concurrency rules, and a log does not say when slots "
                        "were released; add a rule with a rate");
    return NULL;
}

void simulation_clear(simulation *run)
{
    for (size_t i = 0; run->rules && i < run->policy->rule_count; i++) {
        study_free(run->rules[i].study);
        tally_clear(&run->rules[i].tally);
        tally_clear(&run->rules[i].tenants);
    }
    tally_clear(&run->overall);
    ration_decision_free(run->decision);
    ration_engine_free(run->engine);
    rn_selection_free(run->selection);
    g_clear_pointer(&run->replayed_names, g_array_unref);
    rn_value_clear(&run->ip);
    if (run->label)
        g_string_free(run->label, TRUE);
    spool_clear(&run->spool);
    g_free(run->attributes);
    g_free(run->rules);
}

/* As a rule keyed by `ip` tells clients apart. NULL if the log gives no address. */
static key_tally *find_client(simulation *run, const entry *request)
{
    const rn_attribute *attribute = run->words->attributes->pdata[0];
    rn_value_set(&run->ip, attribute, entry_ip(request));
    ration_text key = run->ip.text;
    rn_address network = run->ip.address;
    if (run->ip.is_address && network.bytes[0] == RN_IPV6) {
        rn_address_mask(&network, attribute->ipv6_prefix);
        key = rn_address_bytes(&network);
    }
    if (key.size == 0)
        return NULL;
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)key.data, key.size,
                     run->hash_key);
    return tally_key(&run->overall, hash | 1, key);
}

/* Its label is spelt out only when it is new. */
static key_tally *find_tenant(simulation *run, size_t index, const ration_rule_detail *detail)
{
    const rn_rule *rule = &run->policy->rules[detail->rule_index];
    tally *tenants = &run->rules[detail->rule_index].tenants;
    key_tally *known = tally_find(tenants, detail->tenant_hash);
    if (known)
        return known;
    GString *label = g_string_truncate(run->label, 0);
    rn_key_append_text(label, rule, detail->key);
    rn_append_escaped(g_string_append(label, label->len ? " " : ""), rule->fair_by->name);
    g_string_append_printf(label, "=%s", ration_decision_tenant_label(run->decision, index));
    return tally_key(tenants, detail->tenant_hash, (ration_text){label->str, label->len});
}

static bool has_company(const ration_decision *decision, size_t index)
{
    for (size_t i = 0; i < decision->rule_count; i++) {
        if (i != index && !ration_decision_rule(decision, i)->shadow)
            return true;
    }
    return false;
}

static void study_rule(simulation *run, rule_result *result, key_tally *key, size_t index,
                       uint64_t cost, counts own)
{
    result->has_company = result->has_company || has_company(run->decision, index);
    study_add(result->study, key,
              &(sample){.time_us = run->now_us,
                        .cost = cost,
                        .answer = ration_decision_rule(run->decision, index),
                        .was_granted = !own.denied && run->decision->allowed,
                        .was_delayed = own.delayed,
                        .selection = run->selection});
}

/* Returns the request's client if the rule's key leads to it, which saves a search. */
static key_tally *count_rule(simulation *run, const entry *request, size_t index, counts *overall)
{
    ration_rule_detail detail;
    ration_decision_detail(run->decision, index, &detail);
    const ration_rule_decision *answer = ration_decision_rule(run->decision, index);
    const rn_rule *rule = &run->policy->rules[detail.rule_index];
    rule_result *result = &run->rules[detail.rule_index];
    key_tally *key = tally_key(&result->tally, detail.key_hash, detail.key);
    bool allowed = run->decision->allowed;
    bool denied = answer->reason != RATION_REASON_NONE;
    counts own = {
        .requests = 1, .denied = denied, .delayed = !denied && allowed && detail.delay_us > 0};
    tally_add(&result->tally, key, run->now_us, own);
    if (detail.weight)
        counts_add(&find_tenant(run, index, &detail)->counts, own);
    overall->shadow_denied |= denied && allowed;
    result->vetoed_count += !denied && !allowed;
    result->tally.capacity_denied += answer->reason == RATION_REASON_CAPACITY;
    result->uncounted += detail.uncounted;
    if (rule->tiers[detail.tier_index].soft && allowed)
        result->overage_count +=
            answer->used > (rn_is_bucket(rule->algorithm) ? answer->burst : answer->limit);
    if (result->study)
        study_rule(run, result, key, index, detail.cost, own);
    if (result->keys_by_ip && !key->client)
        key->client = find_client(run, request);
    return key->client;
}

static void count_answer(simulation *run, const entry *request)
{
    const ration_decision *decision = run->decision;
    counts answer = {
        .requests = 1, .denied = !decision->allowed, .delayed = decision->delay_us > 0};
    key_tally *client = NULL;
    for (size_t i = 0; i < decision->rule_count; i++) {
        key_tally *known = count_rule(run, request, i, &answer);
        client = known ? known : client;
    }
    if (run->now_us > run->last_us || run->overall.counts.requests == 0) {
        run->last_us = run->now_us;
        run->last_place = (log_place){request->log_index, request->line_number};
    }
    if (run->overall.counts.requests == 0) {
        run->first_us = run->now_us;
        run->first_place = run->last_place;
    }
    client = client ? client : find_client(run, request);
    run->addressless_count += !client;
    tally_add(&run->overall, client, run->now_us, answer);
    run->overall.capacity_denied += decision->reason == RATION_REASON_CAPACITY;
    timeline_add(&run->timeline, run->now_us, answer);
}

static void count_events(simulation *run)
{
    ration_event *event;
    while (ration_engine_take_event(run->engine, 0, &event, NULL) == RATION_OK && event) {
        run->rules[rn_policy_find_rule(run->policy, ration_text_of(event->rule))->index]
            .event_count++;
        ration_engine_confirm_event(run->engine, event, NULL);
        ration_event_free(event);
    }
}

const char *simulation_decide(simulation *run, const entry *request)
{
    if (request->time_us >= run->events_due_us) {
        count_events(run);
        run->events_due_us = request->time_us + EVENTS_EVERY_US;
    }
    if (request->time_us >= run->now_us) {
        run->now_us = request->time_us;
    } else {
        run->late_count++;
        run->latest_by_us = MAX(run->latest_by_us, run->now_us - request->time_us);
    }
    ration_request check = {.attributes = run->attributes,
                            .attribute_count = entry_unpack(request, run->words, run->attributes)};
    if (run->replayed_names) {
        check.rules = &g_array_index(run->replayed_names, ration_text, 0);
        check.rule_count = run->replayed_names->len;
    }
    if (ration_engine_decide(run->engine, &check, run->decision) != RATION_OK)
        return ration_decision_message(run->decision);
    if (run->selection && run->decision->rule_count)
        rn_select(ration_decision_policy(run->decision), &check, run->selection);
    count_answer(run, request);
    return NULL;
}

void simulation_finish(simulation *run)
{
    count_events(run);
    timeline_finish(&run->timeline);
    tally_turn(&run->overall, run->now_us);
    for (size_t i = 0; i < run->policy->rule_count; i++)
        tally_turn(&run->rules[i].tally, run->now_us);
}
