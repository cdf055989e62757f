#include "engine/ledgers.h"

#include "policy/key_text.h"

#include <semaphore.h>

#define PART_HEAD_SIZE (1 + sizeof(uint32_t))

rn_ledger_terms rn_ledger_terms_of(const rn_rule *rule, const ration_counter *counter)
{
    /* What the longest of a rule's windows has beyond its period. */
    int64_t spare_us = rn_varies_in_length(rule->calendar_unit) ? RN_DAY_US : 0;
    int64_t keep_us = rule->history * (rule->period_us + spare_us);
    rn_ledger_terms terms = {counter->ledgers->stored.id, counter->ledgers->stored.table,
                             .keep_us =
                                 keep_us + (keep_us && rule->calendar_unit ? RN_DAY_US / 24 : 0)};
    G_STATIC_ASSERT(sizeof terms.shares == sizeof rule->notify_at);
    memcpy(terms.shares, rule->notify_at, sizeof terms.shares);
    return terms;
}

size_t rn_ledger_label_room(const rn_rule *rule, ration_text key)
{
    return key.size + rule->key_count * (PART_HEAD_SIZE + RN_LEAST_MASK_DIGITS);
}

/* `masking` is 0 for a whole value. Else it is 1 more than the digits of its mask, which end it. */
static char *write_part(const rn_attribute *attribute, ration_text value, size_t masking,
                        char *room)
{
    rn_mask mask = {.start = value};
    if (!masking && attribute->secret && value.size) {
        mask = rn_mask_of(value);
        masking = 1 + strlen(mask.digest);
    }
    size_t digit_count = strlen(mask.digest);
    uint32_t size = GUINT32_TO_LE((uint32_t)(mask.start.size + digit_count));
    *room++ = (char)masking;
    room = mempcpy(mempcpy(room, &size, sizeof size), mask.start.data, mask.start.size);
    return mempcpy(room, mask.digest, digit_count);
}

/* Takes it off the label. False if that has no whole one. */
static bool take_part(ration_text *label, ration_text *value, size_t *masking)
{
    uint32_t size;
    if (label->size < PART_HEAD_SIZE)
        return false;
    memcpy(&size, label->data + 1, sizeof size);
    *value = (ration_text){label->data + PART_HEAD_SIZE, GUINT32_FROM_LE(size)};
    *masking = (unsigned char)label->data[0];
    if (value->size > label->size - PART_HEAD_SIZE || *masking > value->size + 1)
        return false;
    *label = rn_text_after(*label, PART_HEAD_SIZE + value->size);
    return true;
}

char *rn_ledger_label_write(const rn_rule *rule, ration_text key, char *room)
{
    for (size_t i = 0; i < rule->key_count; i++)
        room = write_part(rule->key[i], rn_key_take_part(rule, i, &key), 0, room);
    return room;
}

ration_text rn_ledger_label_mask(const rn_rule *rule, ration_text label, GStringChunk *texts)
{
    g_autoptr(GString) room = g_string_sized_new(rn_ledger_label_room(rule, label));
    char *start = room->str, *end = start;
    ration_text value;
    size_t masking;
    for (size_t i = 0; i < rule->key_count && take_part(&label, &value, &masking); i++)
        end = write_part(rule->key[i], value, masking, end);
    return (ration_text){g_string_chunk_insert_len(texts, start, end - start),
                         (size_t)(end - start)};
}

static bool is_printable(ration_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (g_ascii_iscntrl(text.data[i]))
            return false;
    }
    return g_utf8_validate_len(text.data, text.size, NULL);
}

static void show_value(GString *out, const rn_attribute *attribute, ration_text value,
                       size_t masking)
{
    if (masking) {
        ration_text start = {value.data, value.size - (masking - 1)};
        rn_append_escaped(out, start);
        rn_append_escaped(g_string_append(out, "..."), rn_text_after(value, start.size));
    } else if (attribute->secret || attribute->kind == RN_ATTRIBUTE_IP) {
        rn_value_append_text(out, attribute, value);
    } else if (is_printable(value)) {
        g_string_append_len(out, value.data, (gssize)value.size);
    } else {
        rn_append_escaped(out, value);
    }
}

bool rn_ledger_label_read(const rn_rule *rule, ration_text label, ration_attribute *attributes,
                          GStringChunk *texts)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    for (size_t i = 0; i < rule->key_count; i++) {
        ration_text value;
        size_t masking;
        if (!take_part(&label, &value, &masking))
            return false;
        show_value(g_string_truncate(shown, 0), rule->key[i], value, masking);
        attributes[i] = (ration_attribute){
            ration_text_of(g_string_chunk_insert_const(texts, rule->key_names[i])),
            ration_text_of(g_string_chunk_insert(texts, shown->str))};
    }
    return label.size == 0;
}

rn_ledger_rule rn_ledger_rule_find(ration_engine *engine, const char *name, uint64_t id)
{
    rn_generation *generation = rn_engine_enter(engine);
    const rn_rule *rule = name ? rn_policy_find_rule(generation->policy, ration_text_of(name))
                               : g_hash_table_lookup(generation->rules_by_id, &id);
    if (!rule || !rn_has_ledger(rule))
        return (rn_ledger_rule){engine, .generation = generation};
    return (rn_ledger_rule){engine, generation, rule, generation->counters[rule->index],
                            engine->stores[rn_place_of(engine, rule->sharing)]};
}

void rn_ledger_rule_clear(rn_ledger_rule *found)
{
    rn_engine_leave(g_steal_pointer(&found->generation));
}

ration_status rn_ledgers_read(const rn_ledger_rule *rule, rn_ledger_query *query, GPtrArray *found,
                              char **error)
{
    query->id = rule->counter->ledgers->stored.id;
    query->table = rule->counter->ledgers->stored.table;
    query->hashing = rule->engine->memory;
    query->now_us = rn_engine_now_us(rule->engine);
    return rule->store->type->read_ledgers(rule->store, query, found, error);
}

typedef struct change_job {
    rn_job job;
    rn_claim claim, *claims[1];
    rn_ledger_terms terms;
} change_job;

static void word_change(const rn_ledger_rule *rule, const rn_ledger_change *change, void *room,
                        change_job *self)
{
    static const rn_hold_id no_hold;
    *self = (change_job){
        {RATION_CHARGE, .now_us = rn_engine_now_us(rule->engine), .hold = &no_hold,
         .holders = &rule->generation->users, .claims = self->claims, .count = 1, .room = room},
        {&rule->counter->stored, .digest = change->digest, .has_digest = true,
         .limit = rn_own_terms(rule->rule)->limit, .options = {&self->terms, .durable = true}},
        {&self->claim},
        rn_ledger_terms_of(rule->rule, rule->counter)};
    self->terms.action = change->action;
    self->terms.limit = change->given.limit;
    self->terms.label = change->label;
    self->terms.given = &change->given;
    self->terms.given_used = change->given_used;
}

static void wake(void *semaphore)
{
    sem_post(semaphore);
}

ration_status rn_ledgers_change(const rn_ledger_rule *rule, const rn_ledger_change *changes,
                                size_t count, char **error)
{
    rn_store *store = rule->store;
    change_job *jobs = g_new(change_job, count);
    char *rooms = g_malloc_n(count, store->room_per_claim);
    sem_t finished;
    rn_batch batch = {.done = wake, .context = &finished};
    rn_job **end = &batch.jobs;
    for (size_t i = 0; i < count; i++) {
        word_change(rule, &changes[i], rooms + i * store->room_per_claim, &jobs[i]);
        if (!store->type->apply(store, &jobs[i].job)) {
            *end = &jobs[i].job;
            end = &jobs[i].job.next;
        }
    }
    if (batch.jobs) {
        sem_init(&finished, 0, 0);
        store->type->finish(store, &batch);
        while (sem_wait(&finished) != 0)
            continue;
        sem_destroy(&finished);
    }
    bool has_failed = false;
    for (size_t i = 0; i < count; i++) {
        has_failed |= jobs[i].job.must_divide || jobs[i].claim.answer.failure;
        if (jobs[i].terms.has_news)
            rn_events_note(&rule->engine->events, rule->counter->stored.id, &changes[i].digest);
    }
    g_free(rooms);
    g_free(jobs);
    if (has_failed)
        *error = g_strdup_printf("%s did not take the change; try again", store->records->name);
    return has_failed ? RATION_ERROR_STORE : RATION_OK;
}

int64_t rn_ledgers_now_us(ration_engine *engine)
{
    return rn_engine_now_us(engine) + engine->clock.jumps.skew_ns / 1000;
}

ration_period rn_period_show(ration_engine *engine, const rn_ledger *ledger,
                             const rn_period *period)
{
    int64_t now_us = rn_ledgers_now_us(engine);
    bool counts =
        period->start <= now_us && now_us < period->end && rn_engine_now_us(engine) < ledger->end;
    return (ration_period){period->start,
                           period->end,
                           (uint64_t)period->total,
                           period->limit,
                           counts ? (uint64_t)MIN(ledger->used, period->total) : 0,
                           period->last,
                           period->first_start,
                           .reached_ppm = (uint32_t)period->reached,
                           .announced_ppm = (uint32_t)period->confirmed};
}
