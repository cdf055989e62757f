#include "engine/ledgers.h"

#include <errno.h>
#include <sodium/utils.h>

#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define ID_PREFIX "evt_"

/* With a shared store a check may be charged in steps, and taken back if a later one denies. So an
 * event must have stayed due for this long, which is many such steps. */
#define RIPENING_US (G_USEC_PER_SEC / 10)

typedef struct owned_event {
    ration_event event; /* first, as callers hand back this pointer */
    rn_event_hint source;
    int64_t due_since;
    int64_t ripe_at_us; /* by the monotonic clock */
    GStringChunk *texts;
    ration_attribute attributes[];
} owned_event;

void ration_event_free(ration_event *event)
{
    if (event)
        g_string_chunk_free(((owned_event *)event)->texts);
    g_free(event);
}

void rn_events_init(rn_events *events)
{
    events->must_look = true;
    events->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sem_init(&events->has_news, 0, 0);
}

void rn_events_destroy(rn_events *events)
{
    g_queue_clear_full(&events->ready, (GDestroyNotify)ration_event_free);
    g_queue_clear_full(&events->unripe, (GDestroyNotify)ration_event_free);
    g_queue_clear_full(&events->unsearched, g_free);
    g_hash_table_unref(events->taken);
    g_free(events->cursor);
    sem_destroy(&events->has_news);
}

void rn_events_look_again(void *context)
{
    rn_events *events = context;
    if (!atomic_exchange(&events->must_look, true))
        sem_post(&events->has_news);
}

void rn_events_note(rn_events *events, uint64_t rule_id, const rn_digest *digest)
{
    rn_lock(&events->lock);
    size_t count = events->hint_count;
    if (count < RN_MOST_HINTS)
        events->hints[(events->first_hint + events->hint_count++) % RN_MOST_HINTS] =
            (rn_event_hint){rule_id, *digest};
    rn_unlock(&events->lock);
    if (count == 0)
        sem_post(&events->has_news);
    else if (count == RN_MOST_HINTS)
        rn_events_look_again(events);
}

static bool take_hint(rn_events *events, rn_event_hint *hint)
{
    rn_lock(&events->lock);
    bool has_one = events->hint_count > 0;
    if (has_one) {
        *hint = events->hints[events->first_hint++ % RN_MOST_HINTS];
        events->hint_count--;
    }
    rn_unlock(&events->lock);
    return has_one;
}

/* The lowest that is due. If the rule's shares have changed, that may be the one that was reached.
 */
static uint32_t due_share(const rn_rule *rule, const rn_period *period)
{
    for (size_t i = 0; i < RN_MOST_NOTICES; i++) {
        if (rule->notify_at[i] > period->confirmed && rule->notify_at[i] < period->reached)
            return rule->notify_at[i];
    }
    return (uint32_t)period->reached;
}

static char *id_of(const rn_event_hint *source, int64_t first_start, uint32_t share)
{
    uint64_t words[5] = {GUINT64_TO_LE(source->rule_id), GUINT64_TO_LE((uint64_t)first_start),
                         GUINT64_TO_LE((uint64_t)share)};
    memcpy(words + 3, source->digest.bytes, sizeof source->digest);
    rn_digest hash = rn_digest_of((ration_text){(const char *)words, sizeof words});
    char text[sodium_base64_ENCODED_LEN(sizeof hash, ENCODING)];
    return g_strconcat(
        ID_PREFIX, sodium_bin2base64(text, sizeof text, hash.bytes, sizeof hash, ENCODING), NULL);
}

/* `seen` is an event whose time to ripen is over, or NULL. */
static void add_event(const rn_ledger_rule *found, const rn_ledger *ledger, const rn_period *period,
                      const owned_event *seen)
{
    rn_events *events = &found->engine->events;
    const rn_rule *rule = found->rule;
    rn_event_hint source = {found->counter->stored.id, ledger->digest};
    uint32_t share = due_share(rule, period);
    char *id = id_of(&source, period->first_start, share);
    if (!g_hash_table_add(events->taken, id))
        return;
    owned_event *self = g_malloc(sizeof *self + rule->key_count * sizeof(ration_attribute));
    GStringChunk *texts = g_string_chunk_new(256);
    bool has_label = rn_ledger_label_read(rule, rn_ledger_label(ledger), self->attributes, texts);
    self->event = (ration_event){g_string_chunk_insert(texts, id),
                                 g_string_chunk_insert(texts, rule->name),
                                 self->attributes,
                                 has_label ? rule->key_count : 0,
                                 share,
                                 rn_period_show(found->engine, ledger, period)};
    self->source = source;
    self->due_since = period->due_since;
    self->ripe_at_us = g_get_monotonic_time() + RIPENING_US;
    self->texts = texts;
    bool is_ripe = !found->engine->stores[RN_SHARED] || found->engine->clock.injected.now_ns ||
                   (seen && seen->due_since == self->due_since && strcmp(seen->event.id, id) == 0);
    g_queue_push_tail(is_ripe ? &events->ready : &events->unripe, self);
}

static ration_status look_at(const rn_ledger_rule *rule, rn_ledger_query *query,
                             const owned_event *seen, char **cause)
{
    if (!rule->rule)
        return RATION_OK;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    ration_status status = rn_ledgers_read(rule, query, found, cause);
    for (guint i = 0; i < found->len; i++) {
        const rn_ledger *ledger = found->pdata[i];
        for (const rn_period *each = ledger->periods; each < ledger->periods + ledger->period_count;
             each++) {
            if (each->reached > each->confirmed)
                add_event(rule, ledger, each, seen);
        }
    }
    return status;
}

static ration_status follow_hint(ration_engine *engine, const rn_event_hint *hint,
                                 const owned_event *seen, char **cause)
{
    g_auto(rn_ledger_rule) rule = rn_ledger_rule_find(engine, NULL, hint->rule_id);
    ration_status status = look_at(&rule, &(rn_ledger_query){.digest = &hint->digest}, seen, cause);
    if (status != RATION_OK)
        rn_events_note(&engine->events, hint->rule_id, &hint->digest);
    return status;
}

static ration_status look_again(ration_engine *engine, char **cause)
{
    owned_event *seen = g_queue_pop_head(&engine->events.unripe);
    g_hash_table_remove(engine->events.taken, seen->event.id);
    ration_status status = follow_hint(engine, &seen->source, seen, cause);
    ration_event_free(&seen->event);
    return status;
}

static ration_status search_on(ration_engine *engine, char **cause)
{
    rn_events *events = &engine->events;
    g_auto(rn_ledger_rule) rule =
        rn_ledger_rule_find(engine, g_queue_peek_head(&events->unsearched), 0);
    rn_ledger_query query = {.only_due = true, .cursor = events->cursor};
    ration_status status = look_at(&rule, &query, NULL, cause);
    events->cursor = query.cursor;
    if (status == RATION_ERROR_STORE)
        return status;
    if (!rule.rule || status != RATION_OK)
        g_free(g_steal_pointer(&events->cursor));
    if (!events->cursor)
        g_free(g_queue_pop_head(&events->unsearched));
    return status;
}

/* A node that has gone may have left events, and so may a rule that a reload has brought back. */
static void plan_search(ration_engine *engine)
{
    rn_events *events = &engine->events;
    rn_generation *generation = rn_engine_enter(engine);
    unsigned node_count = engine->node_count;
    if (node_count < events->node_count || generation->number != events->generation_number)
        events->must_look = true;
    events->node_count = node_count;
    events->generation_number = generation->number;
    const ration_policy *policy = generation->policy;
    bool starts = !events->unsearched.length && atomic_exchange(&events->must_look, false);
    for (size_t i = 0; starts && i < policy->rule_count; i++) {
        if (policy->rules[i].notify_at[0])
            g_queue_push_tail(&events->unsearched, g_strdup(policy->rules[i].name));
    }
    rn_engine_leave(generation);
}

static bool await_news(rn_events *events, int64_t until_us)
{
    struct timespec until = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};
    return sem_trywait(&events->has_news) == 0 ||
           (g_get_real_time() < until_us &&
            (sem_timedwait(&events->has_news, &until) == 0 || errno == EINTR));
}

ration_status ration_engine_take_event(ration_engine *engine, int64_t wait_us, ration_event **event,
                                       char **error)
{
    if (event)
        *event = NULL;
    if (!engine || !event)
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);
    if (rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, error);
    rn_events *events = &engine->events;
    int64_t until_us = g_get_real_time() + CLAMP(wait_us, 0, RN_DAY_US);
    ration_status status = RATION_OK;
    char *cause = NULL;
    while (status == RATION_OK && !(*event = g_queue_pop_head(&events->ready))) {
        rn_event_hint hint;
        plan_search(engine);
        const owned_event *unripe = g_queue_peek_head(&events->unripe);
        int64_t ripe_in_us = unripe ? unripe->ripe_at_us - g_get_monotonic_time() : RN_DAY_US;
        if (ripe_in_us <= 0)
            status = look_again(engine, &cause);
        else if (take_hint(events, &hint))
            status = follow_hint(engine, &hint, NULL, &cause);
        else if (events->unsearched.length)
            status = search_on(engine, &cause);
        else if (!await_news(events, MIN(until_us, g_get_real_time() + ripe_in_us)) &&
                 g_get_real_time() >= until_us)
            break;
    }
    return rn_report(status, cause, error);
}

ration_status ration_engine_confirm_event(ration_engine *engine, const ration_event *event,
                                          char **error)
{
    if (!engine || !event)
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);
    if (rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, error);
    const owned_event *self = (const owned_event *)event;
    g_auto(rn_ledger_rule) rule = rn_ledger_rule_find(engine, NULL, self->source.rule_id);
    rn_ledger_change change = {
        RN_LEDGER_CONFIRM, self->source.digest,
        .given = {.first_start = event->period.first_start_us, .confirmed = event->share_ppm}};
    char *cause = NULL;
    ration_status status = rule.rule ? rn_ledgers_change(&rule, &change, 1, &cause) : RATION_OK;
    if (status == RATION_OK) {
        g_hash_table_remove(engine->events.taken, event->id);
        rn_events_note(&engine->events, self->source.rule_id, &self->source.digest);
    }
    return rn_report(status, cause, error);
}
