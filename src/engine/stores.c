#include "engine/stores.h"

#include "engine/restoring.h"
#include "engine/snapshot.h"
#include "store/blob.h"
#include "store/memory/store.h"
#include "store/redis/lease/store.h"
#include "store/redis/standby/standby.h"
#include "store/redis/store.h"

static bool open_shared(ration_engine *engine, const ration_engine_options *options, char **error)
{
    if (!options->redis_url)
        return true;
    rn_remote *remote = rn_remote_new(options, error);
    if (!remote)
        return false;
    const char *prefix =
        options->redis_prefix ? options->redis_prefix : RATION_DEFAULT_REDIS_PREFIX;
    ration_counter *copies = engine->standby_copies = rn_counter_new(
        engine->uncapped, rn_direct_id(prefix, &rn_standby_copies), prefix, &rn_standby_copies);
    rn_standby_links links = {copies ? copies->stored.table : NULL, &engine->memos,
                              rn_events_look_again, &engine->events};
    if (!copies ||
        !(engine->standby = rn_standby_attach(remote, engine->memory, &engine->clock, links))) {
        rn_remote_free(remote);
        *error = g_strdup(ration_status_text(RATION_ERROR_MEMORY));
        return false;
    }
    rn_remote_keep_count_in(remote, &engine->node_count);
    bool is_virtual = options->clock.now_ns != NULL;
    rn_store *redis = rn_redis_store_new(remote, is_virtual);
    engine->stores[RN_SHARED] =
        is_virtual ? redis : rn_lease_store_new(redis, engine->memory, &engine->clock);
    return true;
}

bool rn_stores_open(ration_engine *engine, const ration_engine_options *options, char **error)
{
    engine->stores[RN_LOCAL] = rn_memory_store_new(&engine->memos);
    if (!open_shared(engine, options, error) ||
        (options->state_path && !rn_restore_state(engine, options, error)))
        return false;
    *error = rn_stores_refusal(engine, engine->current->policy);
    return !*error;
}

char *rn_stores_refusal(const ration_engine *engine, const ration_policy *policy)
{
    if (!engine->needs_durable_store || engine->stores[RN_LOCAL]->type->keep)
        return NULL;
    for (const rn_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
        if (rule->durable && rn_place_of(engine, rule->sharing) == RN_LOCAL)
            return g_strdup_printf("rule \"%s\" is durable, so it needs a state file%s", rule->name,
                                   rule->sharing == RN_SHARING_LOCAL ? "" : " or Redis");
    }
    return NULL;
}

void rn_stores_begin(ration_engine *engine)
{
    if (engine->standby)
        rn_standby_recall(engine->standby);
}

char *rn_stores_close(ration_engine *engine, void **snapshot, size_t *size)
{
    if (!engine->stores[RN_LOCAL])
        return NULL;
    if (snapshot) {
        *snapshot = NULL;
        *size = 0;
    }
    if (snapshot && engine->standby_copies)
        engine->standby_copies->stored.table->is_saved = true;
    size_t durable_count;
    g_autoptr(GPtrArray) counters = rn_all_counters(engine, engine->current, &durable_count);
    char *error = NULL;
    for (size_t place = RN_PLACE_COUNT; place-- > 0;) {
        rn_store *store = engine->stores[place];
        if (snapshot && place == RN_LOCAL && !store->type->keep)
            *snapshot = rn_snapshot_take(engine, counters, size);
        g_autofree char *loss =
            store ? store->type->close(store, counters, rn_engine_now_us(engine)) : NULL;
        error = error ? error : g_steal_pointer(&loss);
        engine->stores[place] = NULL;
    }
    return error;
}

void ration_engine_assume_nodes(ration_engine *engine, unsigned count)
{
    rn_store *shared = engine->stores[RN_SHARED];
    if (shared && shared->type->assume_nodes)
        shared->type->assume_nodes(shared, count);
}

bool ration_engine_is_caught_up(ration_engine *engine)
{
    rn_store *shared = engine->stores[RN_SHARED];
    if (!shared || rn_engine_is_inherited(engine))
        return !shared;
    /* Any answer shows that it is up now, where its health is as old as the last heartbeat. */
    g_autofree rn_record *record = NULL;
    g_autofree char *error = NULL;
    return shared->records->get(shared->records, RN_OVERRIDES_COLLECTION, "",
                                rn_engine_now_us(engine), &record, &error) == RATION_OK &&
           (!shared->type->is_caught_up || shared->type->is_caught_up(shared));
}

bool ration_engine_store_health(ration_engine *engine, size_t index, ration_store_health *health)
{
    *health = (ration_store_health){.name = "memory", .is_up = true};
    for (size_t place = RN_PLACE_COUNT; index > 0 && place-- > 0;) {
        rn_store *store = engine->stores[place];
        if (!store || !store->type->check_health || --index > 0)
            continue;
        *health = (ration_store_health){.name = store->type->name, .is_shared = place == RN_SHARED};
        if (!rn_engine_is_inherited(engine))
            store->type->check_health(store, health);
    }
    return index == 0;
}
