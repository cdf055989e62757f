#include "engine/engine.h"

#include "engine/binding.h"
#include "engine/meter.h"
#include "engine/snapshot.h"
#include "engine/stores.h"

/* At one call a second, this goes through ten million keys in about a minute. */
enum {
    TIDY_LOOKS = 1024,
    TIDY_SWEEPS = 256,
    TIDY_STEPS = 16
};

unsigned rn_fork_count;

static void count_fork(void)
{
    rn_fork_count++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

ration_status rn_report(ration_status status, char *cause, char **error)
{
    if (error)
        *error = cause || status == RATION_OK ? cause : g_strdup(ration_status_text(status));
    else
        g_free(cause);
    return status;
}

static ration_status start(ration_engine *engine, ration_policy *policy,
                           const ration_engine_options *options, ration_text snapshot, char **cause)
{
    ration_status status = rn_memory_new(options->memory_bytes, &engine->memory);
    if (status != RATION_OK ||
        (status = rn_memory_new(SIZE_MAX / 8, &engine->uncapped)) != RATION_OK)
        return status;
    engine->memory->jumps = &engine->clock.jumps;
    engine->current = rn_bind_generation(engine, policy, NULL);
    engine->memo_counter =
        rn_counter_new(engine->memory, rn_direct_id("", &rn_memos), "", &rn_memos);
    if (!engine->current || !engine->memo_counter)
        return RATION_ERROR_MEMORY;
    rn_memo_table_init(&engine->memos, engine->memo_counter->stored.table);
    if (!rn_stores_open(engine, options, cause))
        return RATION_ERROR_STORE;
    rn_store *widest = engine->stores[rn_place_of(engine, RN_SHARING_EXACT)];
    rn_tables_attach(&engine->tables, widest->records, options);
    if (snapshot.size && !rn_snapshot_restore(engine, snapshot, cause))
        return RATION_ERROR_STORE;
    /* Only now, as a state file or a snapshot brings its own hash key. */
    engine->keyless_fingerprint = rn_memory_fingerprint(engine->memory, "", 0);
    rn_stores_begin(engine);
    status = rn_overrides_open(&engine->overrides, widest->records, options, cause);
    return status == RATION_OK
               ? rn_tables_open(&engine->tables, engine->overrides.replica.has_loaded, cause)
               : status;
}

ration_status ration_engine_new(ration_policy *policy, const ration_engine_options *options,
                                ration_engine **engine, char **error)
{
    return ration_engine_take_over(policy, options, NULL, 0, engine, error);
}

ration_status ration_engine_take_over(ration_policy *policy, const ration_engine_options *options,
                                      const void *snapshot, size_t size, ration_engine **engine,
                                      char **error)
{
    static const ration_engine_options defaults;
    if (engine)
        *engine = NULL;
    if (!options)
        options = &defaults;
    if (!policy || !engine || (size && (!snapshot || options->state_path)) ||
        memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    ration_engine *made = g_new0(ration_engine, 1);
    made->fork_count = rn_fork_count;
    made->shadow = options->shadow;
    made->needs_durable_store = options->needs_durable_store;
    made->log = options->log;
    made->log_context = options->log_context;
    made->retired = g_ptr_array_new_with_free_func((GDestroyNotify)rn_generation_free);
    made->meters = g_ptr_array_new_with_free_func(rn_meter_free);
    made->direct_counters =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, rn_counter_release);
    pthread_mutex_init(&made->reload_lock, NULL);
    rn_overrides_init(&made->overrides);
    rn_tables_init(&made->tables, policy);
    rn_events_init(&made->events);
    rn_clock_init(&made->clock, &options->clock);
    made->clock.jumps.tick_ns = 1000;
    made->overrides.clock = &made->clock;

    g_autofree char *cause = NULL;
    ration_status status = start(made, policy, options, (ration_text){snapshot, size}, &cause);
    rn_report(status, g_steal_pointer(&cause), error);
    if (status == RATION_OK)
        *engine = made;
    else
        ration_engine_free(made);
    return status;
}

static void log_jumps(ration_engine *engine)
{
    uint64_t count = engine->clock.step_count;
    uint64_t next = engine->logged_steps;
    if (!engine->log || next >= count ||
        !atomic_compare_exchange_strong(&engine->logged_steps, &next, count))
        return;
    for (next = count - RN_MIN(count - next, RN_KEPT_STEPS); next < count; next++) {
        int64_t step_ns = engine->clock.steps_ns[next % RN_KEPT_STEPS];
        g_autofree char *line = g_strdup_printf(
            "the system clock jumped %s by %.2f s; refills, blocks and overrides run on elapsed "
            "time, and calendar windows follow the clock",
            step_ns > 0 ? "forward" : "back", (double)ABS(step_ns) / RATION_SECOND);
        engine->log(engine->log_context, true, line);
    }
}

/* Returns why the state could not be saved, or NULL. */
static char *destroy(ration_engine *engine)
{
    rn_overrides_stop(&engine->overrides);
    rn_replica_stop(&engine->tables.replica);
    char *cause = rn_stores_close(engine, NULL, NULL);
    log_jumps(engine);
    rn_overrides_destroy(&engine->overrides);
    rn_catalog_destroy(&engine->tables);
    g_ptr_array_unref(engine->meters);
    g_hash_table_destroy(engine->direct_counters);
    g_ptr_array_free(engine->retired, TRUE);
    if (engine->current)
        rn_generation_free(engine->current);
    rn_events_destroy(&engine->events);
    g_free(engine->renewal.cursor);
    rn_counter_release(engine->memo_counter);
    rn_counter_release(engine->standby_copies);
    rn_memory_free(engine->uncapped);
    rn_memory_free(engine->memory);
    pthread_mutex_destroy(&engine->reload_lock);
    g_free(engine);
    return cause;
}

ration_status ration_engine_close(ration_engine *engine, char **error)
{
    if (engine && rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, error);
    char *cause = engine ? destroy(engine) : NULL;
    return cause ? rn_report(RATION_ERROR_STORE, cause, error) : rn_report(RATION_OK, NULL, error);
}

ration_status ration_engine_hand_over(ration_engine *engine, void **snapshot, size_t *size,
                                      char **error)
{
    if (!engine || !snapshot || !size || !engine->stores[RN_LOCAL])
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);
    if (rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, error);
    rn_overrides_stop(&engine->overrides);
    rn_replica_stop(&engine->tables.replica);
    char *cause = rn_stores_close(engine, snapshot, size);
    return cause ? rn_report(RATION_ERROR_STORE, cause, error) : rn_report(RATION_OK, NULL, error);
}

void ration_engine_free(ration_engine *engine)
{
    if (!engine || rn_engine_is_inherited(engine))
        return;
    void (*log)(void *, bool, const char *) = engine->log;
    void *log_context = engine->log_context;
    g_autofree char *cause = destroy(engine);
    if (cause && log)
        log(log_context, true, cause);
}

/* Shares are not committed with each decision, so they are saved as if their rule were not durable.
 */
static void add_counter(ration_counter *counter, bool is_durable, bool are_durable,
                        GPtrArray *counters)
{
    guint first = counters->len;
    rn_counter_list(counter, counters);
    for (guint i = counters->len; i-- > first;) {
        const void *added = counters->pdata[i];
        bool is_of_shares = added == counter->sides[RN_SHARES] ||
                            added == counter->sides[RN_TENANTS] ||
                            added == counter->sides[RN_TENANT_SLOTS];
        if ((is_durable && !is_of_shares) != are_durable)
            g_ptr_array_remove_index(counters, i);
    }
}

static void add_rule_counters(const ration_engine *engine, const rn_generation *generation,
                              bool are_durable, GPtrArray *counters)
{
    for (size_t i = 0; i < generation->policy->rule_count; i++) {
        const rn_rule *rule = &generation->policy->rules[i];
        add_counter(generation->counters[i],
                    rule->durable && rn_place_of(engine, rule->sharing) == RN_LOCAL, are_durable,
                    counters);
    }
}

GPtrArray *rn_all_counters(const ration_engine *engine, const rn_generation *generation,
                           size_t *durable_count)
{
    GPtrArray *counters = g_ptr_array_new();
    add_rule_counters(engine, generation, true, counters);
    g_ptr_array_foreach(generation->set_aside, rn_counter_list, counters);
    *durable_count = counters->len;
    add_rule_counters(engine, generation, false, counters);
    g_ptr_array_add(counters, engine->memo_counter);
    if (engine->standby_copies)
        g_ptr_array_add(counters, engine->standby_copies);
    GHashTableIter directs;
    g_hash_table_iter_init(&directs, engine->direct_counters);
    for (void *counter; g_hash_table_iter_next(&directs, NULL, &counter);)
        g_ptr_array_add(counters, counter);
    return counters;
}

rn_generation *rn_engine_enter(ration_engine *engine)
{
    rn_lock(&engine->current_lock);
    rn_generation *generation = engine->current;
    generation->users++;
    rn_unlock(&engine->current_lock);
    return generation;
}

void rn_engine_leave(rn_generation *generation)
{
    if (generation)
        generation->users--;
}

static void free_unused_generations(ration_engine *engine)
{
    for (guint i = engine->retired->len; i-- > 0;) {
        const rn_generation *generation = engine->retired->pdata[i];
        if (generation->users == 0 && !rn_has_lent_policy(generation))
            g_ptr_array_remove_index_fast(engine->retired, i);
    }
}

/* With `reload_lock` held, except while it waits for the store. */
static void replace(ration_engine *engine, rn_generation *next)
{
    rn_store *local = engine->stores[RN_LOCAL];
    size_t durable_count;
    g_autoptr(GPtrArray) counters = rn_all_counters(engine, next, &durable_count);
    bool must_settle = local->type->keep && local->type->keep(local, counters, durable_count);
    rn_generation *previous = must_settle ? rn_engine_enter(engine) : NULL;
    g_ptr_array_add(engine->retired, engine->current);
    rn_lock(&engine->current_lock);
    engine->current = next;
    rn_unlock(&engine->current_lock);
    if (must_settle) {
        pthread_mutex_unlock(&engine->reload_lock);
        local->type->settle(local);
        rn_engine_leave(previous);
        pthread_mutex_lock(&engine->reload_lock);
    }
    free_unused_generations(engine);
}

ration_status ration_engine_reload(ration_engine *engine, ration_policy *policy, char **notes)
{
    if (!engine || !policy)
        return rn_report(RATION_ERROR_ARGUMENT, NULL, notes);
    if (rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, notes);
    char *refusal = rn_stores_refusal(engine, policy);
    if (refusal)
        return rn_report(RATION_ERROR_STORE, refusal, notes);

    rn_tables_follow(&engine->tables, policy);
    GString *lines = g_string_new(NULL);
    pthread_mutex_lock(&engine->reload_lock);
    rn_generation *next = rn_bind_generation(engine, policy, lines);
    if (next)
        replace(engine, next);
    /* Again, as this reload may have failed, or another have come between. */
    rn_tables_follow(&engine->tables, engine->current->policy);
    pthread_mutex_unlock(&engine->reload_lock);

    ration_status status = rn_report(next ? RATION_OK : RATION_ERROR_MEMORY, NULL, notes);
    if (notes && lines->len)
        *notes = g_strdup(lines->str);
    g_string_free(lines, TRUE);
    return status;
}

ration_policy *ration_engine_policy(ration_engine *engine)
{
    if (rn_engine_is_inherited(engine))
        return rn_policy_hold(engine->current->policy);
    rn_lock(&engine->current_lock);
    ration_policy *policy = rn_policy_hold(engine->current->policy);
    rn_unlock(&engine->current_lock);
    return policy;
}

uint64_t ration_engine_forgotten_count(ration_engine *engine)
{
    return engine->memos.forgotten_count;
}

int64_t ration_engine_now_ns(ration_engine *engine)
{
    return rn_clock_now_ns(&engine->clock);
}

int64_t ration_engine_skew_ns(ration_engine *engine)
{
    return engine->clock.jumps.skew_ns;
}

void ration_engine_tidy(ration_engine *engine)
{
    if (rn_engine_is_inherited(engine))
        return;
    /* In steps, as a request that finds memory full waits for one to end. */
    int64_t now_us = rn_engine_now_us(engine);
    log_jumps(engine);
    for (int step = 0; step < TIDY_STEPS; step++)
        rn_memory_tidy(engine->memory, now_us, TIDY_LOOKS / TIDY_STEPS, TIDY_SWEEPS / TIDY_STEPS);
    rn_memory_tidy(engine->uncapped, now_us, TIDY_LOOKS, TIDY_SWEEPS);
    rn_override_index_tidy(&engine->overrides.index, now_us);
    for (size_t place = 0; place < RN_PLACE_COUNT; place++) {
        rn_store *store = engine->stores[place];
        if (store && store->type->tidy)
            store->type->tidy(store, now_us);
    }
    if (pthread_mutex_trylock(&engine->reload_lock) == 0) {
        free_unused_generations(engine);
        pthread_mutex_unlock(&engine->reload_lock);
    }
}

void ration_engine_usage(ration_engine *engine, ration_usage *usage)
{
    *usage = (ration_usage){0};
    if (!rn_engine_is_inherited(engine))
        rn_memory_usage(engine->memory, usage);
}
