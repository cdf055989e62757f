#include "engine/engine.h"

#include "engine/saving.h"

/* At one call a second, this goes through ten million keys in about a minute. */
enum {
    TIDY_LOOKS = 1024,
    TIDY_SWEEPS = 256,
    TIDY_STEPS = 16
};

static ration_status finish(ration_status status, char **text)
{
    if (text)
        *text = status == RATION_OK ? NULL : g_strdup(ration_status_text(status));
    return status;
}

/* Hands the caller a sentence, or frees it. */
static ration_status fail_in_store(char *cause, char **text)
{
    if (text)
        *text = cause;
    else
        g_free(cause);
    return RATION_ERROR_STORE;
}

static ration_status open_state_file(ration_engine *engine, const ration_engine_options *options,
                                     char **cause)
{
    if (options->state_path)
        return rn_saving_open(engine, options, cause) ? RATION_OK : RATION_ERROR_STORE;
    if (engine->needs_durable_store)
        *cause = rn_saving_refusal(engine, engine->current->policy);
    return *cause ? RATION_ERROR_STORE : RATION_OK;
}

static ration_status open_stores(ration_engine *engine, ration_policy *policy,
                                 const ration_engine_options *options, char **cause)
{
    ration_status status = rn_memory_new(options->memory_bytes, &engine->store);
    if (status != RATION_OK)
        return status;
    if (options->redis_url && !(engine->remote = rn_remote_new(options, &engine->overrides, cause)))
        return RATION_ERROR_STORE;
    if (engine->remote && !options->clock.now_ns)
        engine->keeper = rn_lease_keeper_new(engine->remote, &engine->clock);
    engine->current =
        rn_generation_new(engine->store, engine->keeper != NULL, false, policy, NULL, NULL);
    status = engine->current ? open_state_file(engine, options, cause) : RATION_ERROR_MEMORY;
    /* Only now, as a state file brings its own hash key. */
    engine->keyless_fingerprint = rn_memory_fingerprint(engine->store, "", 0);
    return status;
}

ration_status ration_engine_new(ration_policy *policy, const ration_engine_options *options,
                                ration_engine **engine, char **error)
{
    static const ration_engine_options defaults;
    if (engine)
        *engine = NULL;
    if (!options)
        options = &defaults;
    if (!policy || !engine ||
        memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
        return finish(RATION_ERROR_ARGUMENT, error);

    ration_engine *made = g_new0(ration_engine, 1);
    made->shadow = options->shadow;
    made->needs_durable_store = options->needs_durable_store;
    made->log = options->log;
    made->log_context = options->log_context;
    made->retired = g_ptr_array_new_with_free_func((GDestroyNotify)rn_generation_free);
    made->direct_counters = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                                  (GDestroyNotify)rn_counter_release);
    pthread_mutex_init(&made->reload_lock, NULL);
    rn_overrides_init(&made->overrides);
    rn_clock_init(&made->clock, &options->clock);

    g_autofree char *cause = NULL;
    ration_status status = open_stores(made, policy, options, &cause);
    finish(status, cause ? NULL : error);
    if (cause && error)
        *error = g_steal_pointer(&cause);
    if (status == RATION_OK)
        *engine = made;
    else
        ration_engine_free(made);
    return status;
}

/* Returns why the state could not be saved, or NULL. */
static char *destroy(ration_engine *engine)
{
    if (engine->keeper)
        rn_lease_keeper_close(engine->keeper);
    if (engine->remote)
        rn_remote_free(engine->remote);
    char *cause = engine->state_file ? rn_saving_close(engine) : NULL;
    rn_overrides_destroy(&engine->overrides);
    g_hash_table_destroy(engine->direct_counters);
    g_ptr_array_free(engine->retired, TRUE);
    if (engine->current)
        rn_generation_free(engine->current);
    rn_memory_free(engine->store);
    pthread_mutex_destroy(&engine->reload_lock);
    g_free(engine);
    return cause;
}

ration_status ration_engine_close(ration_engine *engine, char **error)
{
    char *cause = engine ? destroy(engine) : NULL;
    return cause ? fail_in_store(cause, error) : finish(RATION_OK, error);
}

void ration_engine_free(ration_engine *engine)
{
    if (!engine)
        return;
    void (*log)(void *, bool, const char *) = engine->log;
    void *log_context = engine->log_context;
    g_autofree char *cause = destroy(engine);
    if (cause && log)
        log(log_context, true, cause);
}

rn_counter *rn_engine_counter(ration_engine *engine, const char *name, ration_algorithm algorithm)
{
    uint64_t id = rn_direct_id(name, algorithm);
    pthread_mutex_lock(&engine->reload_lock);
    rn_counter *counter = g_hash_table_lookup(engine->direct_counters, &id);
    if (!counter && (counter = rn_counter_new(engine->store, id, algorithm))) {
        counter->direct_rule = (rn_rule){.name = g_strdup(name), .algorithm = algorithm};
        g_hash_table_insert(engine->direct_counters, &counter->id, counter);
    }
    pthread_mutex_unlock(&engine->reload_lock);
    return counter;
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
        if (generation->users == 0)
            g_ptr_array_remove_index_fast(engine->retired, i);
    }
}

/* With `reload_lock` held, except while it waits for the state file. */
static void replace(ration_engine *engine, rn_generation *next)
{
    bool must_settle = engine->state_file && rn_saving_follow(engine, next);
    rn_generation *previous = must_settle ? rn_engine_enter(engine) : NULL;
    g_ptr_array_add(engine->retired, engine->current);
    rn_lock(&engine->current_lock);
    engine->current = next;
    rn_unlock(&engine->current_lock);
    if (must_settle) {
        pthread_mutex_unlock(&engine->reload_lock);
        rn_state_file_settle(engine->state_file);
        rn_engine_leave(previous);
        pthread_mutex_lock(&engine->reload_lock);
    }
    free_unused_generations(engine);
}

ration_status ration_engine_reload(ration_engine *engine, ration_policy *policy, char **notes)
{
    if (!engine || !policy)
        return finish(RATION_ERROR_ARGUMENT, notes);
    char *refusal = engine->needs_durable_store && !engine->state_file
                        ? rn_saving_refusal(engine, policy)
                        : NULL;
    if (refusal)
        return fail_in_store(refusal, notes);

    GString *lines = g_string_new(NULL);
    pthread_mutex_lock(&engine->reload_lock);
    rn_generation *next =
        rn_generation_new(engine->store, engine->keeper != NULL, engine->state_file != NULL, policy,
                          engine->current, lines);
    if (next)
        replace(engine, next);
    pthread_mutex_unlock(&engine->reload_lock);

    ration_status status = finish(next ? RATION_OK : RATION_ERROR_MEMORY, notes);
    if (notes && lines->len)
        *notes = g_strdup(lines->str);
    g_string_free(lines, TRUE);
    return status;
}

ration_policy *ration_engine_policy(ration_engine *engine)
{
    rn_generation *generation = rn_engine_enter(engine);
    ration_policy *policy = rn_policy_hold(generation->policy);
    rn_engine_leave(generation);
    return policy;
}

void ration_engine_tidy(ration_engine *engine)
{
    /* In steps, as a request that finds the store full cannot reclaim during one. */
    int64_t now_us = rn_engine_now_us(engine);
    for (int step = 0; step < TIDY_STEPS; step++)
        rn_memory_tidy(engine->store, now_us, TIDY_LOOKS / TIDY_STEPS, TIDY_SWEEPS / TIDY_STEPS);
    rn_overrides_tidy(&engine->overrides, now_us);
    if (engine->state_file)
        rn_state_file_tidy(engine->state_file, now_us);
    if (pthread_mutex_trylock(&engine->reload_lock) == 0) {
        free_unused_generations(engine);
        pthread_mutex_unlock(&engine->reload_lock);
    }
}

void ration_engine_usage(ration_engine *engine, ration_usage *usage)
{
    rn_memory_usage(engine->store, usage);
}
