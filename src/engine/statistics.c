/* Adds an engine's meters up. */
#include "engine/meter.h"
#include "engine/terms.h"

#define AT(counts, index) ((size_t)(index) < G_N_ELEMENTS(counts) ? (counts)[index] : 0)

/* In both, the public part is first, so that the public pointer is this one. */
typedef struct rule_sums {
    ration_rule_statistics shown;
    uint64_t checks[G_N_ELEMENTS(rn_outcome_names)];
    uint64_t expired[RN_OPERATION_COUNT];
    char name[];
} rule_sums;

typedef struct sums {
    ration_statistics shown;
    rn_counts counts;
    GPtrArray *rules;
    ration_policy *policy;
} sums;

/* Returns how much that was in all. */
static uint64_t add_all(uint64_t *to, const uint64_t *counts, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        to[i] += counts[i];
        total += counts[i];
    }
    return total;
}

static void add_counts(sums *self, ration_meter *meter)
{
    rn_lock(&meter->lock);
    rn_counts counts = meter->counts;
    rn_unlock(&meter->lock);
    rn_counts *sum = &self->counts;
    counts.checks[RATION_OUTCOME_DENIED] =
        add_all(sum->denials, counts.denials, G_N_ELEMENTS(counts.denials));
    counts.operations[RATION_CHECK] =
        add_all(sum->checks, counts.checks, G_N_ELEMENTS(counts.checks));
    add_all(sum->operations, counts.operations, G_N_ELEMENTS(counts.operations));
    add_all(sum->expired, counts.expired, G_N_ELEMENTS(counts.expired));
    self->shown.errors += counts.errors;
    self->shown.fallbacks += counts.fallbacks;
    self->shown.uncounted += counts.uncounted;
}

/* False if no meter has met the counter. */
static bool add_tallies(rule_sums *rule, const GPtrArray *meters, const ration_counter *counter)
{
    bool is_met = false;
    uint64_t id = counter->tally_id;
    for (guint i = 0; i < meters->len; i++) {
        ration_meter *meter = meters->pdata[i];
        rn_lock(&meter->lock);
        const rn_tally *tally = g_hash_table_lookup(meter->tallies, &id);
        if (tally) {
            add_all(rule->checks, tally->checks, G_N_ELEMENTS(tally->checks));
            add_all(rule->expired, tally->expired, G_N_ELEMENTS(tally->expired));
            rule->shown.empty_keys += tally->empty_keys;
            rule->shown.fallbacks += tally->fallbacks;
            is_met = true;
        }
        rn_unlock(&meter->lock);
    }
    return is_met;
}

static rule_sums *add_rule(sums *self, const char *name, size_t rule_index)
{
    rule_sums *rule = g_malloc0(sizeof *rule + strlen(name) + 1);
    rule->shown.name = memcpy(rule->name, name, strlen(name) + 1);
    rule->shown.rule_index = rule_index;
    g_ptr_array_add(self->rules, rule);
    return rule;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const rn_counter *)left)->name, ((const rn_counter *)right)->name);
}

/* Counters that share a name, with each other or with a rule, count as one. */
static void add_direct_limits(sums *self, const ration_engine *engine)
{
    g_autoptr(GList) counters =
        g_list_sort(g_hash_table_get_values(engine->direct_counters), by_name);
    rule_sums *last = NULL;
    for (const GList *each = counters; each; each = each->next) {
        const ration_counter *counter = each->data;
        const char *name = counter->stored.name;
        const rn_rule *namesake = rn_policy_find_rule(self->policy, ration_text_of(name));
        if (namesake)
            add_tallies(self->rules->pdata[namesake->index], engine->meters, counter);
        else if (last && strcmp(last->name, name) == 0)
            add_tallies(last, engine->meters, counter);
        else if (add_tallies(add_rule(self, name, RATION_DIRECT), engine->meters, counter))
            last = self->rules->pdata[self->rules->len - 1];
        else
            g_ptr_array_remove_index(self->rules, self->rules->len - 1);
    }
}

/* No reload comes between, so none of the policy's rules loses a tally to a sweep. */
static void add_meters(sums *self, ration_engine *engine)
{
    pthread_mutex_lock(&engine->reload_lock);
    const rn_generation *generation = engine->current;
    self->policy = rn_policy_hold(generation->policy);
    for (guint i = 0; i < engine->meters->len; i++)
        add_counts(self, engine->meters->pdata[i]);
    for (size_t i = 0; i < self->policy->rule_count; i++) {
        const rn_rule *rule = &self->policy->rules[i];
        rule_sums *added = add_rule(self, rule->name, i);
        added->shown.current_count = rn_current_count(rule, generation->counters[i]);
        add_tallies(added, engine->meters, generation->counters[i]);
    }
    add_direct_limits(self, engine);
    pthread_mutex_unlock(&engine->reload_lock);
}

ration_status ration_engine_statistics(ration_engine *engine, ration_statistics **statistics)
{
    if (statistics)
        *statistics = NULL;
    if (!engine || !statistics)
        return RATION_ERROR_ARGUMENT;
    if (rn_engine_is_inherited(engine))
        return RATION_ERROR_FORK;
    sums *self = g_new0(sums, 1);
    self->rules = g_ptr_array_new_with_free_func(g_free);
    add_meters(self, engine);
    self->shown.rule_count = self->rules->len;
    self->shown.override_count =
        rn_override_count(&engine->overrides.index, rn_engine_now_us(engine));
    self->shown.memory_cap_bytes = engine->memory->pool.cap_bytes;
    self->shown.policy = self->policy;
    *statistics = &self->shown;
    return RATION_OK;
}

void ration_statistics_free(ration_statistics *statistics)
{
    sums *self = (sums *)statistics;
    if (!self)
        return;
    g_ptr_array_unref(self->rules);
    ration_policy_free(self->policy);
    g_free(self);
}

const ration_rule_statistics *ration_statistics_rule(const ration_statistics *statistics,
                                                     size_t index)
{
    return index < statistics->rule_count ? ((const sums *)statistics)->rules->pdata[index] : NULL;
}

uint64_t ration_statistics_operations(const ration_statistics *statistics, ration_op op)
{
    return AT(((const sums *)statistics)->counts.operations, op);
}

uint64_t ration_statistics_checks(const ration_statistics *statistics, ration_outcome outcome)
{
    return AT(((const sums *)statistics)->counts.checks, outcome);
}

uint64_t ration_statistics_denials(const ration_statistics *statistics, ration_reason reason)
{
    return AT(((const sums *)statistics)->counts.denials, reason);
}

uint64_t ration_rule_statistics_checks(const ration_rule_statistics *rule, ration_outcome outcome)
{
    return AT(((const rule_sums *)rule)->checks, outcome);
}

uint64_t ration_statistics_expired(const ration_statistics *statistics, ration_op op)
{
    return AT(((const sums *)statistics)->counts.expired, op);
}

uint64_t ration_rule_statistics_expired(const ration_rule_statistics *rule, ration_op op)
{
    return AT(((const rule_sums *)rule)->expired, op);
}

const char *ration_outcome_name(ration_outcome outcome)
{
    return AT(rn_outcome_names, outcome);
}
