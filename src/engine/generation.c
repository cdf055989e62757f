#include "engine/generation.h"

#include "engine/overrides/override.h"

/* So few rules stay in the cache, and need no hints. */
#define FEW_RULES 100

static ration_counter *find_set_aside(const rn_generation *generation, uint64_t id)
{
    for (guint i = 0; i < generation->set_aside->len; i++) {
        ration_counter *kept = generation->set_aside->pdata[i];
        if (kept->stored.id == id)
            return kept;
    }
    return NULL;
}

static void note_loss(const rn_rule *old, const rn_generation *previous, const rn_generation *next,
                      GString *notes)
{
    const rn_rule *rule = rn_policy_find_rule(next->policy, ration_text_of(old->name));
    bool is_kept = find_set_aside(next, previous->counters[old->index]->stored.id);
    if (!rule && !is_kept) {
        g_string_append_printf(notes, "rule \"%s\" is gone, and its use with it\n", old->name);
    } else if (rule && !find_set_aside(previous, rn_rule_id(rule))) {
        const char *change = rule->algorithm != old->algorithm                     ? "algorithm"
                             : rn_period_identity(rule) != rn_period_identity(old) ? "period"
                                                                                   : "key";
        g_string_append_printf(notes, "rule \"%s\" starts afresh, as its %s changed\n", old->name,
                               change);
    }
    if (is_kept)
        g_string_append_printf(
            notes, "the use of rule \"%s\" is set aside, in case the rule returns as it was\n",
            old->name);
}

static void note_changes(const rn_generation *previous, const rn_generation *next, GString *notes)
{
    for (size_t i = 0; i < previous->policy->rule_count; i++) {
        if (!g_hash_table_contains(next->rules_by_id, &previous->counters[i]->stored.id))
            note_loss(&previous->policy->rules[i], previous, next, notes);
    }
    for (size_t i = 0; i < next->policy->rule_count; i++) {
        const char *name = next->policy->rules[i].name;
        if (find_set_aside(previous, rn_rule_id(&next->policy->rules[i])))
            g_string_append_printf(notes, "rule \"%s\" has its earlier use back\n", name);
        else if (!rn_policy_find_rule(previous->policy, ration_text_of(name)))
            g_string_append_printf(notes, "rule \"%s\" starts afresh, as it is new\n", name);
    }
}

static ration_counter *hold(ration_counter *counter)
{
    counter->holders++;
    return counter;
}

static ration_counter *hold_counter(rn_memory *memory, const rn_rule *rule,
                                    const rn_generation *previous)
{
    uint64_t id = rn_rule_id(rule);
    const rn_rule *old = previous ? g_hash_table_lookup(previous->rules_by_id, &id) : NULL;
    if (old)
        return hold(previous->counters[old->index]);
    ration_counter *kept = previous ? find_set_aside(previous, id) : NULL;
    ration_counter *counter =
        kept ? hold(kept)
             : rn_counter_new(memory, id, rule->name, rn_algorithm_of(rule->algorithm));
    if (counter && !counter->override_scope)
        counter->override_scope = rn_override_scope(rule);
    return counter;
}

static uint64_t tally_id(const rn_rule *rule, const rn_generation *previous, uint64_t number)
{
    const rn_rule *old =
        previous ? rn_policy_find_rule(previous->policy, ration_text_of(rule->name)) : NULL;
    return old ? previous->counters[old->index]->tally_id : number * RATION_MAX_RULES + rule->index;
}

static bool has_history(const ration_counter *counter)
{
    return counter->ledgers && rn_table_count(counter->ledgers->stored.table);
}

static void set_aside_leavers(const rn_generation *previous, bool keeps_durable,
                              rn_generation *next)
{
    for (guint i = 0; i < previous->set_aside->len; i++) {
        ration_counter *kept = previous->set_aside->pdata[i];
        if (!g_hash_table_contains(next->rules_by_id, &kept->stored.id) &&
            (rn_table_count(kept->stored.table) || has_history(kept)))
            g_ptr_array_add(next->set_aside, hold(kept));
    }
    for (size_t i = 0; i < previous->policy->rule_count; i++) {
        ration_counter *old = previous->counters[i];
        if (((keeps_durable && previous->policy->rules[i].durable) || has_history(old)) &&
            !g_hash_table_contains(next->rules_by_id, &old->stored.id))
            g_ptr_array_add(next->set_aside, hold(old));
    }
}

/* The way from a rule to its keys while its table has one segment, as most tables of a large policy
 * do. Decisions may be growing a table meanwhile, but it keeps its old directories and segments. */
static rn_rule_hints *new_hints(const rn_generation *generation)
{
    rn_rule_hints *hints = g_new(rn_rule_hints, generation->policy->rule_count);
    for (size_t i = 0; i < generation->policy->rule_count; i++) {
        const ration_counter *counter = generation->counters[i];
        const rn_segment *segment = rn_table_segment(counter->stored.table, 0);
        hints[i] = (rn_rule_hints){{&generation->counters[i], counter, counter->stored.table,
                                    RN_RELAXED(counter->stored.table->directory), segment,
                                    &segment->prefix}};
    }
    return hints;
}

rn_generation *rn_generation_new(rn_memory *memory, rn_memory *uncapped, bool sets_aside,
                                 ration_policy *policy, const rn_generation *previous,
                                 GString *notes)
{
    rn_generation *generation = g_new0(rn_generation, 1);
    generation->number = previous ? previous->number + 1 : 0;
    generation->policy = rn_policy_hold(policy);
    generation->counters = g_new0(ration_counter *, policy->rule_count);
    generation->rules_by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    generation->set_aside = g_ptr_array_new_with_free_func(rn_counter_release);
    for (size_t i = 0; i < policy->rule_count; i++) {
        ration_counter *counter = hold_counter(memory, &policy->rules[i], previous);
        generation->counters[i] = counter;
        if (!counter || !rn_counter_add_sides(counter, &policy->rules[i], memory) ||
            (rn_has_ledger(&policy->rules[i]) && !rn_counter_add_ledgers(counter, uncapped))) {
            rn_generation_free(generation);
            return NULL;
        }
        counter->tally_id = tally_id(&policy->rules[i], previous, generation->number);
        g_hash_table_insert(generation->rules_by_id, &counter->stored.id, &policy->rules[i]);
    }
    if (policy->rule_count > FEW_RULES)
        generation->hints = new_hints(generation);
    if (previous) {
        set_aside_leavers(previous, sets_aside, generation);
        note_changes(previous, generation, notes);
    }
    return generation;
}

void rn_generation_free(rn_generation *generation)
{
    g_hash_table_destroy(generation->rules_by_id);
    for (size_t i = 0; i < generation->policy->rule_count; i++)
        rn_counter_release(generation->counters[i]);
    g_ptr_array_unref(generation->set_aside);
    g_free(generation->hints);
    g_free(generation->counters);
    ration_policy_free(generation->policy);
    g_free(generation);
}
