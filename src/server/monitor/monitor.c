#include "policy/key_text.h"
#include "server/monitor/probe.h"

#define LEAST_SWEEP_GAP 64

const char *const outcome_names[OUTCOME_COUNT] = {"allowed", "degraded", "delayed", "denied",
                                                  "shadow"};

static void free_tally(void *data)
{
    rule_tally *tally = data;
    g_clear_pointer(&tally->name, shared_name_release);
    g_free(tally);
}

static void free_probe(void *data)
{
    monitor_probe *probe = data;
    record_destroy(&probe->record);
    g_hash_table_destroy(probe->tallies_by_id);
    g_ptr_array_unref(probe->spare_tallies);
    g_ptr_array_unref(probe->tallies);
    g_free(probe);
}

monitor *monitor_new(ration_engine *engine)
{
    monitor *self = g_new(monitor, 1);
    *self = (monitor){engine, rn_engine_now_us(engine), g_ptr_array_new_with_free_func(free_probe)};
    return self;
}

void monitor_free(monitor *self)
{
    g_ptr_array_unref(self->probes);
    g_free(self);
}

void *monitor_add_probe(monitor *self)
{
    monitor_probe *probe = g_new0(monitor_probe, 1);
    probe->tallies = g_ptr_array_new_with_free_func(free_tally);
    probe->engine = self->engine;
    probe->spare_tallies = g_ptr_array_new();
    probe->sweep_at = LEAST_SWEEP_GAP;
    probe->tallies_by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    record_init(&probe->record);
    g_ptr_array_add(self->probes, probe);
    return probe;
}

/* Makes spares of the tallies whose rules have left. It goes by the policy in force, as that of
 * the decision at hand may be older. */
static void sweep_tallies(monitor_probe *probe)
{
    rn_generation *generation = rn_engine_enter(probe->engine);
    for (guint i = 0; i < probe->tallies->len; i++) {
        rule_tally *tally = probe->tallies->pdata[i];
        if (!tally->name || tally->is_direct || tally_rule(tally, generation))
            continue;
        g_hash_table_remove(probe->tallies_by_id, &tally->id);
        g_clear_pointer(&tally->name, shared_name_release);
        g_ptr_array_add(probe->spare_tallies, tally);
    }
    rn_engine_leave(generation);
    memset(probe->shortcuts, 0, sizeof probe->shortcuts);
    probe->sweep_at = 2 * g_hash_table_size(probe->tallies_by_id) + LEAST_SWEEP_GAP;
}

static rule_tally *take_tally(monitor_probe *probe)
{
    if (g_hash_table_size(probe->tallies_by_id) >= probe->sweep_at)
        sweep_tallies(probe);
    if (probe->spare_tallies->len)
        return g_ptr_array_steal_index(probe->spare_tallies, probe->spare_tallies->len - 1);
    rule_tally *tally = g_new(rule_tally, 1);
    g_ptr_array_add(probe->tallies, tally);
    return tally;
}

static G_GNUC_NO_INLINE rule_tally *find_tally(monitor_probe *probe, const rn_item *part,
                                               uint64_t id)
{
    rule_tally *tally = g_hash_table_lookup(probe->tallies_by_id, &id);
    if (tally)
        return tally;
    tally = take_tally(probe);
    *tally = (rule_tally){.id = id,
                          .named_since = id - part->claim.counter->id,
                          .name = shared_name_new(part->answer.name),
                          .is_direct = !part->tier};
    g_hash_table_insert(probe->tallies_by_id, &tally->id, tally);
    return tally;
}

static rule_tally *tally_of(monitor_probe *probe, const rn_item *part)
{
    uint64_t id = part->claim.counter->id + rn_counter_of(&part->claim)->named_since;
    rule_tally **shortcut = &probe->shortcuts[id % PROBE_SHORTCUTS];
    if (G_UNLIKELY(!*shortcut || (*shortcut)->id != id))
        *shortcut = find_tally(probe, part, id);
    return *shortcut;
}

static bool has_empty_part(const rn_rule *rule, ration_text key)
{
    for (size_t i = 0; i < rule->key_count; i++) {
        if (rn_key_take_part(rule, i, &key).size == 0)
            return true;
    }
    return false;
}

static check_outcome outcome_of_passing(int64_t delay_us, bool degraded)
{
    return delay_us ? OUTCOME_DELAYED : degraded ? OUTCOME_DEGRADED : OUTCOME_ALLOWED;
}

static void count_part(monitor_probe *probe, const rn_decision *check, const rn_item *part)
{
    const rn_claim *claim = &part->claim;
    rule_tally *tally = tally_of(probe, part);
    uint64_t *outcomes = tally->counts.outcomes;
    if (part->tier && has_empty_part(part->rule, part->claim.key))
        tally->counts.empty_keys++;
    if (claim->answer.reason) {
        outcomes[part->answer.shadow ? OUTCOME_SHADOW : OUTCOME_DENIED]++;
        record_denial(&probe->record, check, part, tally->name);
    } else if (check->answer.allowed) {
        outcomes[part->answer.shadow ? OUTCOME_ALLOWED
                                     : outcome_of_passing(claim->answer.outcome.delay,
                                                          claim->answer.outcome.degraded)]++;
    }
}

static void count_check(monitor_probe *probe, const rn_decision *check)
{
    const ration_decision *answer = &check->answer;
    if (answer->allowed)
        probe->counts.checks[outcome_of_passing(answer->delay_us, answer->degraded)]++;
    else
        probe->counts.denials[answer->reason]++;
    const rn_item *part = check->items;
    for (size_t left = check->item_count; left > 0; left--)
        count_part(probe, check, part++);
}

static G_GNUC_NO_INLINE void count_trouble(monitor_probe *probe, const rn_decision *decision)
{
    probe->counts.uncounted += decision->answer.uncounted;
    if (!decision->answer.fell_back)
        return;
    probe->counts.fallbacks++;
    for (size_t i = 0; i < decision->item_count; i++)
        tally_of(probe, &decision->items[i])->counts.fallbacks += decision->items[i].fell_back;
}

static void count_decision(monitor_probe *probe, const rn_decision *decision)
{
    if (G_UNLIKELY(decision->answer.status != RATION_OK)) {
        probe->counts.errors++;
        return;
    }
    if (G_LIKELY(decision->op == RATION_CHECK))
        count_check(probe, decision);
    else
        probe->counts.operations[decision->op]++;
    if (G_UNLIKELY(decision->answer.fell_back || decision->answer.uncounted))
        count_trouble(probe, decision);
}

void monitor_observe(void *context, ration_decision *const *decisions, size_t count,
                     int64_t latency_ns, int64_t store_ns)
{
    monitor_probe *probe = context;
    rn_lock(&probe->lock);
    for (size_t i = 0; i < count; i++)
        count_decision(probe, rn_decision_of(decisions[i]));
    histogram_add(&probe->counts.latency, latency_ns, count);
    if (store_ns >= 0)
        histogram_add(&probe->counts.store_latency, store_ns, 1);
    rn_unlock(&probe->lock);
}
