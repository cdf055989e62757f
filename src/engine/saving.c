#include "engine/saving.h"

#include <inttypes.h>

static void G_GNUC_PRINTF(2, 3) warn(const ration_engine_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (options->log)
        options->log(options->log_context, true, line);
}

static void add(GArray *counters, const rn_counter *counter, const rn_rule *rule)
{
    rn_saved_counter saved = {.id = counter->id,
                              .name = g_strdup(rule->name),
                              .algorithm = g_strdup(ration_algorithm_name(rule->algorithm)),
                              .direct = rule == &counter->direct_rule,
                              .table = counter->table};
    g_array_append_val(counters, saved);
}

static void add_set_aside(GArray *counters, const rn_generation *generation, size_t first)
{
    for (size_t i = first; i < generation->set_aside->len; i++) {
        const rn_set_aside *kept = rn_set_aside_at(generation, i);
        add(counters, kept->counter, &(rn_rule){.name = kept->name, .algorithm = kept->algorithm});
    }
}

static GArray *durable_counters(const ration_engine *engine, const rn_generation *generation)
{
    GArray *counters = rn_saved_counters_new();
    for (size_t i = 0; i < generation->policy->rule_count; i++) {
        if (rn_is_kept_in_file(engine, &generation->policy->rules[i]))
            add(counters, generation->counters[i], &generation->policy->rules[i]);
    }
    add_set_aside(counters, generation, 0);
    return counters;
}

static GArray *all_counters(const ration_engine *engine)
{
    GArray *counters = rn_saved_counters_new();
    const rn_generation *generation = engine->current;
    for (size_t i = 0; i < generation->policy->rule_count; i++)
        add(counters, generation->counters[i], &generation->policy->rules[i]);
    add_set_aside(counters, generation, 0);
    GHashTableIter directs;
    g_hash_table_iter_init(&directs, engine->direct_counters);
    for (void *counter; g_hash_table_iter_next(&directs, NULL, &counter);)
        add(counters, counter, &((rn_counter *)counter)->direct_rule);
    return counters;
}

typedef struct loading {
    ration_engine *engine;
    GArray *durable;
    GPtrArray *lost_names;
} loading;

/* A direct counter is made now, so its keys count against the cap and are saved again. */
static rn_counter *find_direct(ration_engine *engine, const rn_saved_counter *saved)
{
    for (ration_algorithm algorithm = 0; algorithm < RATION_CONCURRENCY; algorithm++) {
        if (rn_direct_id(saved->name, algorithm) == saved->id)
            return rn_engine_counter(engine, saved->name, algorithm);
    }
    return NULL;
}

static rn_counter *set_aside(loading *load, const rn_saved_counter *saved)
{
    ration_algorithm algorithm = 0;
    while (strcmp(ration_algorithm_name(algorithm), saved->algorithm) != 0) {
        if (algorithm++ == RATION_CONCURRENCY)
            return NULL;
    }
    rn_generation *generation = load->engine->current;
    rn_counter *counter = rn_counter_new(load->engine->store, saved->id, algorithm);
    if (counter) {
        rn_generation_set_aside(generation, counter, saved->name, algorithm);
        add_set_aside(load->durable, generation, generation->set_aside->len - 1);
    }
    return counter;
}

static rn_counter *find_rule(loading *load, const rn_saved_counter *saved)
{
    const rn_generation *generation = load->engine->current;
    const rn_rule *rule = g_hash_table_lookup(generation->rules_by_id, &saved->id);
    return rule ? generation->counters[rule->index] : set_aside(load, saved);
}

static rn_table *find_table(void *context, const rn_saved_counter *saved)
{
    loading *load = context;
    const rn_counter *counter =
        saved->direct ? find_direct(load->engine, saved) : find_rule(load, saved);
    if (!counter)
        g_ptr_array_add(load->lost_names, g_strdup(saved->name));
    return counter ? counter->table : NULL;
}

/* To the clock, a restart with the wall clock behind is one more step back, which it ignores. */
static void catch_up(rn_clock *clock, int64_t behind_us, const ration_engine_options *options)
{
    if (clock->injected.now_ns)
        return;
    rn_clock_advance(clock, behind_us * 1000);
    if (behind_us >= G_USEC_PER_SEC)
        warn(options,
             "the system clock is %" PRId64 " s behind the state file %s; time goes on from the "
             "file's, so windows turn over that much early",
             behind_us / G_USEC_PER_SEC, options->state_path);
}

static void warn_of_losses(const loading *load, const ration_engine_options *options)
{
    for (size_t i = 0; i < load->lost_names->len; i++)
        warn(options, "the saved use of \"%s\" cannot be loaded, and is dropped",
             (const char *)load->lost_names->pdata[i]);
    const rn_generation *generation = load->engine->current;
    for (size_t i = 0; i < generation->set_aside->len; i++) {
        const rn_set_aside *kept = rn_set_aside_at(generation, i);
        if (rn_counter_has_keys(kept->counter))
            warn(options,
                 "the saved use of rule \"%s\" is set aside, as the rule is gone or its algorithm, "
                 "period or key changed; it applies again if the rule returns as it was",
                 kept->name);
    }
    rn_pool *pool = &load->engine->store->pool;
    size_t used_bytes = rn_pool_used_bytes(pool);
    if (used_bytes > pool->cap_bytes)
        warn(options,
             "the state in %s takes %zu bytes, above the memory cap of %zu; all of it is kept, and "
             "new keys may find no room until some drains",
             options->state_path, used_bytes, pool->cap_bytes);
}

static void keep_overrides(ration_engine *engine, const GPtrArray *texts,
                           const ration_engine_options *options)
{
    engine->overrides.home =
        (rn_override_home){.put = rn_state_file_put_override, .context = engine->state_file};
    size_t unread =
        rn_overrides_load(&engine->overrides, (const char *const *)texts->pdata, texts->len);
    if (unread)
        warn(options, "%zu of the overrides in the state file %s cannot be read, and do not apply",
             unread, options->state_path);
}

static void warn_of_redis(const ration_engine *engine, guint override_count,
                          const ration_engine_options *options)
{
    const rn_generation *generation = engine->current;
    for (size_t i = 0; i < generation->policy->rule_count; i++) {
        const rn_rule *rule = &generation->policy->rules[i];
        if (rule->durable && !rn_is_kept_in_file(engine, rule) &&
            rn_counter_has_keys(generation->counters[i]))
            warn(options, "rule \"%s\" counts in Redis, which does not get its use from %s",
                 rule->name, options->state_path);
    }
    if (override_count)
        warn(options, "the overrides in %s (%u) do not apply, as Redis keeps overrides",
             options->state_path, override_count);
}

bool rn_saving_open(ration_engine *engine, const ration_engine_options *options, char **error)
{
    g_autoptr(GPtrArray) lost_names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) overrides = g_ptr_array_new_with_free_func(g_free);
    loading load = {engine, durable_counters(engine, engine->current), lost_names};
    rn_state_file_options file = {.path = options->state_path,
                                  .store = engine->store,
                                  .now_us = rn_engine_now_us(engine),
                                  .durable = load.durable,
                                  .find = find_table,
                                  .find_context = &load,
                                  .overrides = overrides,
                                  .log = options->log,
                                  .log_context = options->log_context};
    int64_t latest_us;
    engine->state_file = rn_state_file_open(&file, &latest_us, error);
    if (!engine->state_file)
        return false;
    catch_up(&engine->clock, RN_MAX(latest_us - rn_engine_now_us(engine), 0), options);
    warn_of_losses(&load, options);
    if (engine->remote)
        warn_of_redis(engine, overrides->len, options);
    else
        keep_overrides(engine, overrides, options);
    return true;
}

char *rn_saving_close(ration_engine *engine)
{
    return rn_state_file_close(g_steal_pointer(&engine->state_file), all_counters(engine),
                               rn_engine_now_us(engine));
}

static bool have_same_tables(GArray *left, GArray *right)
{
    bool same = left->len == right->len;
    for (size_t i = 0; same && i < left->len; i++)
        same = rn_saved_counter_at(left, i)->table == rn_saved_counter_at(right, i)->table;
    return same;
}

bool rn_saving_follow(ration_engine *engine, const rn_generation *next)
{
    g_autoptr(GArray) before = durable_counters(engine, engine->current);
    g_autoptr(GArray) after = durable_counters(engine, next);
    if (have_same_tables(before, after))
        return false;
    rn_state_file_track(engine->state_file, g_steal_pointer(&after));
    return true;
}

char *rn_saving_refusal(const ration_engine *engine, const ration_policy *policy)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        const rn_rule *rule = &policy->rules[i];
        if (rn_is_kept_in_file(engine, rule))
            return g_strdup_printf("rule \"%s\" is durable, so it needs a state file%s", rule->name,
                                   rule->sharing == RN_SHARING_LOCAL ? "" : " or Redis");
    }
    return NULL;
}
