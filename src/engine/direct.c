#include "engine/direct.h"

#include "engine/terms.h"
#include "util/quantity/calendar.h"

ration_status ration_engine_counter(ration_engine *engine, const char *name,
                                    ration_algorithm algorithm, ration_key_reader *read_key,
                                    ration_counter **counter)
{
    if (counter)
        *counter = NULL;
    const rn_algorithm *traits = rn_algorithm_of(algorithm);
    if (!engine || !name || !counter)
        return RATION_ERROR_ARGUMENT;
    if (!traits || traits->names_entries)
        return RATION_ERROR_ALGORITHM;
    if (rn_engine_is_inherited(engine))
        return RATION_ERROR_FORK;

    uint64_t id = rn_direct_id(name, traits);
    pthread_mutex_lock(&engine->reload_lock);
    *counter = g_hash_table_lookup(engine->direct_counters, &id);
    if (!*counter && (*counter = rn_counter_new(engine->memory, id, name, traits))) {
        (*counter)->stored.is_direct = true;
        (*counter)->override_scope = rn_direct_scope(name);
        (*counter)->override_count =
            rn_override_scope_count(&engine->overrides.index, (*counter)->override_scope);
        g_hash_table_insert(engine->direct_counters, &(*counter)->stored.id, *counter);
        rn_store *local = engine->stores[RN_LOCAL];
        if (local->type->keep_new)
            local->type->keep_new(local, &(*counter)->stored);
    }
    if (*counter && read_key)
        (*counter)->read_key = read_key;
    pthread_mutex_unlock(&engine->reload_lock);
    if (!*counter)
        return RATION_ERROR_MEMORY;
    rn_direct_names_learn(&engine->overrides.direct_names,
                          (rn_direct_name){(*counter)->override_scope, (*counter)->stored.name,
                                           .has_bucket = traits->is_bucket,
                                           .has_reader = read_key});
    return RATION_OK;
}

ration_status ration_engine_check_keys(ration_engine *engine, const ration_counter *counter,
                                       ration_key_checker *check, void *context)
{
    if (!engine || !counter || !check || counter->stored.table->memory != engine->memory)
        return RATION_ERROR_ARGUMENT;
    if (rn_engine_is_inherited(engine))
        return RATION_ERROR_FORK;
    rn_direct_names_learn(&engine->overrides.direct_names,
                          (rn_direct_name){counter->override_scope, counter->stored.name,
                                           .check = check, .context = context});
    return RATION_OK;
}

ration_calendar *ration_calendar_new(const char *unit, const char *zone)
{
    for (rn_calendar_unit each = 0; unit && zone && each < G_N_ELEMENTS(rn_calendar_unit_names);
         each++) {
        if (g_strcmp0(rn_calendar_unit_names[each], unit) == 0)
            return rn_calendar_new(zone, each);
    }
    return NULL;
}

void ration_calendar_free(ration_calendar *calendar)
{
    if (calendar)
        rn_calendar_free(calendar);
}

/* NULL, or what is wrong. */
RN_ALWAYS_INLINE const char *find_mistake(const ration_engine *engine,
                                          const ration_direct_limit *limit)
{
    if (!limit->counter || limit->counter->stored.table->memory != engine->memory)
        return "a direct limit needs a counter of this engine";
    if ((!limit->key.data && limit->key.size) || limit->reserved[0] | limit->reserved[1])
        return "a direct limit's key is NULL, or its `reserved` is not zero";
    if (limit->count > RATION_MAX_COUNT || limit->burst > RATION_MAX_COUNT ||
        limit->cost > RATION_MAX_COUNT)
        return "a direct limit's count, burst or cost is too large; use at most 10^15";
    if ((limit->period_us < RATION_MIN_PERIOD / 1000 ||
         limit->period_us > RATION_MAX_PERIOD / 1000) &&
        !limit->unlimited)
        return "a direct limit's period is out of range; use 1 ms to 400 days, in microseconds";
    const rn_algorithm *algorithm = limit->counter->stored.algorithm;
    if (limit->burst && limit->burst != limit->count && (!algorithm->is_bucket || !limit->count))
        return "only a bucket with a count above 0 takes a burst";
    return limit->calendar && !algorithm->follows_calendar ? "only a fixed window takes a calendar"
                                                           : NULL;
}

RN_ALWAYS_INLINE void add(rn_decision *decision, const ration_direct_limit *limit, char *key)
{
    rn_item *item = rn_decision_add(
        decision, limit->counter, rn_place_of(decision->engine, RN_SHARING_EXACT),
        limit->cost || limit->exact_cost ? limit->cost : 1,
        (rn_options){.shadow = limit->shadow,
                     .any_of = limit->any_of,
                     .peeks = limit->peeks,
                     .on_store_error = limit->needs_store ? RN_ON_ERROR_DENY : RN_ON_ERROR_LOCAL});
    item->claim.limit = (rn_limit){.count = limit->count,
                                   .burst = limit->burst ? limit->burst : limit->count,
                                   .period = limit->period_us,
                                   .longest_wait = RN_LONGEST_WAIT_US,
                                   .calendar_window = limit->calendar ? rn_calendar_window : NULL,
                                   .calendar = limit->calendar};
    decision->any_of_count += limit->any_of && !item->claim.options.shadow;
    item->claim.key = (ration_text){key, limit->key.size};
    if (!decision->hashes_later)
        rn_item_set_key(item, item->claim.key, rn_fingerprint_of(decision->engine, limit->key));
    if (limit->key.size)
        memcpy(key, limit->key.data, limit->key.size);
    if (G_UNLIKELY(RN_RELAXED(*limit->counter->override_count) | limit->unlimited))
        rn_terms_change_direct(decision, item, limit->unlimited);
}

RN_ALWAYS_INLINE void plan(rn_decision *decision, const ration_direct_limit *limits, size_t count)
{
    const rn_operation *op = rn_operation_of(decision->op);
    const char *mistake = NULL;
    if (!op || op->needs_policy)
        mistake = "direct limits take a check, peek, charge, refund or reset";
    else if (!limits || count > RATION_MAX_RULES)
        mistake = "the direct limits are NULL, or more than " G_STRINGIFY(RATION_MAX_RULES);
    size_t keys_size = 0;
    for (size_t i = 0; !mistake && i < count; i++) {
        mistake = find_mistake(decision->engine, &limits[i]);
        keys_size += limits[i].key.size;
    }
    if (mistake) {
        rn_decision_fail(decision, RATION_ERROR_REQUEST, mistake);
        return;
    }

    rn_decision_reserve(decision, count);
    if (keys_size > decision->keys->len)
        g_string_set_size(decision->keys, keys_size);
    char *key = decision->keys->str;
    for (size_t i = 0; i < count; key += limits[i++].key.size)
        add(decision, &limits[i], key);

    /* One that is alone denies as any limit does. */
    if (decision->any_of_count == 1) {
        RN_EACH_ITEM (item, decision)
            item->claim.options.any_of = false;
        decision->any_of_count = 0;
    }
}

void rn_plan_direct(rn_decision *decision, const ration_direct *direct)
{
    if (direct->count == 1)
        plan(decision, direct->limits, 1);
    else
        plan(decision, direct->limits, direct->count);
}
