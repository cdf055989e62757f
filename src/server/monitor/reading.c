#include "server/monitor/reading.h"

#include "engine/terms.h"
#include "server/monitor/probe.h"

static void add_all(uint64_t *sums, const uint64_t *counts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += counts[i];
}

static void add_node_counts(node_counts *sum, const node_counts *counts)
{
    add_all(sum->checks, counts->checks, G_N_ELEMENTS(sum->checks));
    add_all(sum->denials, counts->denials, G_N_ELEMENTS(sum->denials));
    add_all(sum->operations, counts->operations, G_N_ELEMENTS(sum->operations));
    sum->errors += counts->errors;
    sum->fallbacks += counts->fallbacks;
    sum->uncounted += counts->uncounted;
    histogram_merge(&sum->latency, &counts->latency);
    histogram_merge(&sum->store_latency, &counts->store_latency);
}

static void add_totals(node_counts *counts)
{
    for (size_t i = 0; i < G_N_ELEMENTS(counts->denials); i++)
        counts->checks[OUTCOME_DENIED] += counts->denials[i];
    for (size_t i = 0; i < G_N_ELEMENTS(counts->checks); i++)
        counts->operations[RATION_CHECK] += counts->checks[i];
}

static void clear_tally(void *tally)
{
    shared_name_release(((rule_tally *)tally)->name);
}

static void read_probe(monitor_probe *probe, monitor_reading *reading, GArray *tallies)
{
    rn_lock(&probe->lock);
    node_counts counts = probe->counts;
    guint tally_count = probe->tallies->len;
    rn_unlock(&probe->lock);
    add_node_counts(&reading->counts, &counts);
    for (guint i = 0; i < tally_count; i++) {
        rn_lock(&probe->lock);
        rule_tally tally = *(rule_tally *)probe->tallies->pdata[i];
        if (tally.name)
            g_atomic_rc_box_acquire(tally.name);
        rn_unlock(&probe->lock);
        if (tally.name)
            g_array_append_val(tallies, tally);
    }
}

static rule_reading *add_rule(monitor_reading *reading, GHashTable *by_name, rule_reading rule)
{
    rule_reading *added = g_memdup2(&rule, sizeof rule);
    g_ptr_array_add(reading->rules, added);
    g_hash_table_insert(by_name, (char *)rule.name, added);
    return added;
}

static void add_tally(monitor_reading *reading, GHashTable *by_name, const rule_tally *tally)
{
    rule_reading *rule = g_hash_table_lookup(by_name, tally->name);
    /* It is a direct limit, whose tally and name last as long as the monitor. */
    if (!rule)
        rule = add_rule(reading, by_name, (rule_reading){.name = tally->name});
    add_all(rule->counts.outcomes, tally->counts.outcomes, OUTCOME_COUNT);
    rule->counts.empty_keys += tally->counts.empty_keys;
    rule->counts.fallbacks += tally->counts.fallbacks;
}

/* The policy is read after the tallies, so that none of its rules can have lost one to a sweep. */
static void read_rules(ration_engine *engine, monitor_reading *reading, const GArray *tallies)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    rn_generation *generation = rn_engine_enter(engine);
    reading->policy = rn_policy_hold(generation->policy);
    for (size_t i = 0; i < reading->policy->rule_count; i++) {
        const rn_rule *rule = &reading->policy->rules[i];
        uint64_t count = rn_current_count(rule, generation->counters[i]);
        add_rule(reading, by_name,
                 (rule_reading){.name = rule->name, .rule = rule, .current_count = count});
    }
    for (guint i = 0; i < tallies->len; i++) {
        const rule_tally *tally = &g_array_index(tallies, rule_tally, i);
        if (tally->is_direct || tally_rule(tally, generation))
            add_tally(reading, by_name, tally);
    }
    rn_engine_leave(generation);
}

static void read_stores(ration_engine *engine, monitor_reading *reading)
{
    ration_engine_usage(engine, &reading->usage);
    reading->memory_cap = engine->memory->pool.cap_bytes;
    for (ration_store_health store;
         ration_engine_store_health(engine, reading->store_count, &store);)
        reading->stores[reading->store_count++] =
            (store_reading){store.name, store.is_up, store.node_count};
    reading->override_count = rn_override_count(&engine->overrides.index, reading->now_us);
}

void reading_take(monitor *watching, monitor_reading *reading)
{
    *reading = (monitor_reading){.now_us = rn_engine_now_us(watching->engine),
                                 .started_us = watching->started_us,
                                 .thread_count = watching->probes->len,
                                 .rules = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(rule_tally));
    g_array_set_clear_func(tallies, clear_tally);
    for (guint i = 0; i < watching->probes->len; i++)
        read_probe(watching->probes->pdata[i], reading, tallies);
    read_rules(watching->engine, reading, tallies);
    add_totals(&reading->counts);
    read_stores(watching->engine, reading);
}

void reload_reading_clear(reload_reading *reload)
{
    g_free(reload->hash);
    g_free(reload->mistakes);
}

void reading_clear(monitor_reading *reading)
{
    g_ptr_array_unref(reading->rules);
    ration_policy_free(reading->policy);
    reload_reading_clear(&reading->reload);
}
