#include "engine/restoring.h"

#include "store/blob.h"
#include "store/journal/store.h"

static void G_GNUC_PRINTF(2, 3) warn(const ration_engine_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (options->log)
        options->log(options->log_context, true, line);
}

typedef struct loading {
    ration_engine *engine;
    GArray *counters;
    GPtrArray *lost_names;
} loading;

/* A direct counter is made now, so its keys count against the cap and are saved again. */
static ration_counter *find_direct(loading *load, const rn_saved_counter *saved,
                                   const rn_algorithm *algorithm)
{
    ration_counter *counter = NULL;
    if (rn_direct_id(saved->name, algorithm) == saved->id)
        ration_engine_counter(load->engine, saved->name, algorithm->id, NULL, &counter);
    if (counter)
        rn_saved_counters_add(load->counters, &counter->stored, false);
    return counter;
}

static ration_counter *find_rule(loading *load, const rn_saved_counter *saved,
                                 const rn_algorithm *algorithm)
{
    rn_generation *generation = load->engine->current;
    const rn_rule *rule = g_hash_table_lookup(generation->rules_by_id, &saved->id);
    if (rule)
        return generation->counters[rule->index];
    for (guint i = 0; i < generation->set_aside->len; i++) {
        ration_counter *kept = generation->set_aside->pdata[i];
        if (kept->stored.id == saved->id)
            return kept;
    }
    ration_counter *counter =
        rn_counter_new(load->engine->memory, saved->id, saved->name, algorithm);
    if (counter) {
        g_ptr_array_add(generation->set_aside, counter);
        rn_saved_counters_add(load->counters, &counter->stored, true);
    }
    return counter;
}

static ration_counter *find_ledgers(loading *load, const rn_saved_counter *saved)
{
    ration_engine *engine = load->engine;
    rn_saved_counter of_rule = {rn_ledgers_id(saved->id), .name = saved->name};
    ration_counter *counter = find_rule(load, &of_rule, rn_algorithm_of(RATION_FIXED_WINDOW));
    if (!counter || counter->ledgers || !rn_counter_add_ledgers(counter, engine->uncapped))
        return counter ? counter->ledgers : NULL;
    const rn_rule *rule = g_hash_table_lookup(engine->current->rules_by_id, &of_rule.id);
    rn_saved_counters_add(load->counters, &counter->ledgers->stored,
                          !rule ||
                              (rule->durable && rn_place_of(engine, rule->sharing) == RN_LOCAL));
    return counter->ledgers;
}

/* That of a rule which is gone, or no longer has it, is not found. */
static const ration_counter *find_side(const loading *load, const rn_saved_counter *saved,
                                       const rn_algorithm *kind)
{
    const rn_generation *generation = load->engine->current;
    for (rn_side side = 0; side < RN_SIDE_COUNT; side++) {
        uint64_t id = rn_side_id(saved->id, side);
        const rn_rule *rule = g_hash_table_lookup(generation->rules_by_id, &id);
        if (rule && kind == rn_side_kind(side))
            return generation->counters[rule->index]->sides[side];
    }
    return NULL;
}

static rn_table *find_table(void *context, const rn_saved_counter *saved)
{
    loading *load = context;
    const ration_counter *counter = NULL;
    const rn_algorithm *kind = rn_kind_named(saved->algorithm);
    const ration_counter *side = find_side(load, saved, kind);
    if (side)
        counter = side;
    else if (kind == &rn_standby_copies)
        counter = load->engine->standby_copies;
    else if (kind == &rn_memos)
        counter = load->engine->memo_counter;
    else if (kind == &rn_ledgers)
        counter = find_ledgers(load, saved);
    else if (kind && (kind->is_blob || kind == &rn_tenant_slots))
        return NULL;
    else if (kind)
        counter = saved->direct ? find_direct(load, saved, kind) : find_rule(load, saved, kind);
    if (counter && counter->stored.id != saved->id)
        counter = NULL;
    if (!counter)
        g_ptr_array_add(load->lost_names, g_strdup(saved->name));
    return counter ? counter->stored.table : NULL;
}

rn_table *rn_restore_table(ration_engine *engine, const rn_saved_counter *saved)
{
    g_autoptr(GArray) counters = rn_saved_counters_new();
    g_autoptr(GPtrArray) lost_names = g_ptr_array_new_with_free_func(g_free);
    return find_table(&(loading){engine, counters, lost_names}, saved);
}

static char *shift_override(const char *text, int64_t by_us)
{
    g_autofree rn_override *override = rn_override_read(text);
    if (!override)
        return NULL;
    rn_override_shift(override, by_us);
    return rn_override_write(override);
}

static void warn_of_losses(const loading *load, const ration_engine_options *options)
{
    for (size_t i = 0; i < load->lost_names->len; i++)
        warn(options, "the saved use of \"%s\" cannot be loaded, and is dropped",
             (const char *)load->lost_names->pdata[i]);
    const rn_generation *generation = load->engine->current;
    for (size_t i = 0; i < generation->set_aside->len; i++) {
        const rn_counter *kept = generation->set_aside->pdata[i];
        if (rn_table_count(kept->table))
            warn(options,
                 "the saved use of rule \"%s\" is set aside, as the rule is gone or its algorithm, "
                 "period or key changed; it applies again if the rule returns as it was",
                 kept->name);
    }
    rn_pool *pool = &load->engine->memory->pool;
    size_t used_bytes = rn_pool_used_bytes(pool);
    if (used_bytes > pool->cap_bytes)
        warn(options,
             "the state in %s takes %zu bytes, above the memory cap of %zu; all of it is kept, and "
             "new keys may find no room until some drains",
             options->state_path, used_bytes, pool->cap_bytes);
}

static void warn_of_sharing(ration_engine *engine, const ration_engine_options *options)
{
    const rn_generation *generation = engine->current;
    const char *shared = engine->stores[RN_SHARED]->records->name;
    for (size_t i = 0; i < generation->policy->rule_count; i++) {
        const rn_rule *rule = &generation->policy->rules[i];
        if (rule->durable && rn_place_of(engine, rule->sharing) == RN_SHARED &&
            rn_table_count(generation->counters[i]->stored.table))
            warn(options, "rule \"%s\" counts in %s, which does not get its use from %s",
                 rule->name, shared, options->state_path);
    }
    static const char *const collections[] = {RN_OVERRIDES_COLLECTION, RN_TABLES_COLLECTION};
    for (size_t i = 0; i < G_N_ELEMENTS(collections); i++) {
        size_t count = rn_records_count(engine->stores[RN_LOCAL]->records, collections[i],
                                        rn_engine_now_us(engine));
        if (count)
            warn(options, "the %s in %s (%zu) do not apply, as %s keeps %s", collections[i],
                 options->state_path, count, shared, collections[i]);
    }
}

bool rn_restore_state(ration_engine *engine, const ration_engine_options *options, char **error)
{
    g_autoptr(GPtrArray) lost_names = g_ptr_array_new_with_free_func(g_free);
    size_t durable_count;
    g_autoptr(GPtrArray) rules = rn_all_counters(engine, engine->current, &durable_count);
    loading load = {engine, rn_saved_counters_of(rules, durable_count), lost_names};
    rn_state_file_options settings = {.path = options->state_path,
                                      .store = engine->memory,
                                      .now_us = rn_engine_now_us(engine),
                                      .clock = options->clock.now_ns ? NULL : &engine->clock,
                                      .shift_override = shift_override,
                                      .node_count = &engine->node_count,
                                      .counters = load.counters,
                                      .find = find_table,
                                      .find_context = &load,
                                      .log = options->log,
                                      .log_context = options->log_context};
    rn_state_file *file = rn_state_file_open(&settings, error);
    if (!file)
        return false;
    g_autoptr(GPtrArray) counters = rn_all_counters(engine, engine->current, &durable_count);
    engine->stores[RN_LOCAL] =
        rn_journal_store_new(engine->stores[RN_LOCAL], file, counters, durable_count);
    warn_of_losses(&load, options);
    if (engine->stores[RN_SHARED])
        warn_of_sharing(engine, options);
    return true;
}
