#include "server/monitor/record.h"

#include "server/monitor/key_label.h"

#define INTAKE_INTERVAL_US RN_MILLISECOND_US
#define INTAKE_BURST 250

/* Of each set, this many of the most denied keys stay, however many others come and go. */
#define KEPT_WAYS 2

void record_init(denial_record *record)
{
    *record =
        (denial_record){.tips = g_aligned_alloc0(RECORD_SETS, sizeof *record->tips, RN_CACHE_LINE),
                        .keys = g_malloc0(RECORD_SETS * sizeof *record->keys),
                        .intake_at_us = INT64_MIN,
                        .label = g_string_sized_new(4 * RECORD_LABEL_SIZE)};
}

void record_destroy(denial_record *record)
{
    for (size_t set = 0; set < RECORD_SETS; set++) {
        for (size_t way = 0; way < RECORD_WAYS; way++)
            record_forget(record, set, way);
    }
    g_string_free(record->label, TRUE);
    g_free(record->keys);
    g_aligned_free(record->tips);
}

recorded_key *record_settle(denial_record *record, size_t set, size_t way)
{
    record_tip *tip = &record->tips[set][way];
    if (!tip->tag)
        return NULL;
    recorded_key *key = &record->keys[set][way];
    key->count += tip->unsettled;
    key->unlogged += tip->unsettled;
    key->runs[0].count += tip->unsettled;
    key->runs[0].last_us = tip->last_us;
    key->runs[0].retry_after_us = tip->retry_after_us;
    tip->unsettled = 0;
    return key;
}

void record_forget(denial_record *record, size_t set, size_t way)
{
    record_settle(record, set, way);
    record->unlogged += record->keys[set][way].unlogged;
    g_clear_pointer(&record->keys[set][way].identity.rule, shared_name_release);
    record->keys[set][way] = (recorded_key){0};
    record->tips[set][way] = (record_tip){0};
}

static uint64_t weight_of(const recorded_key *key, int64_t now_us)
{
    return now_us - key->runs[0].last_us > RECORD_QUIET_US ? 0 : key->count;
}

static bool is_kept(const recorded_key *ways, size_t way, int64_t now_us)
{
    size_t as_heavy = 0;
    for (size_t other = 0; other < RECORD_WAYS; other++)
        as_heavy += weight_of(&ways[other], now_us) >= weight_of(&ways[way], now_us);
    return as_heavy <= KEPT_WAYS;
}

/* An empty way, or else the one denied longest ago of those that are not kept. */
static size_t choose_way(const recorded_key *ways, int64_t now_us)
{
    size_t chosen = RECORD_WAYS;
    for (size_t way = 0; way < RECORD_WAYS; way++) {
        if (ways[way].count == 0)
            return way;
        if ((chosen == RECORD_WAYS || ways[way].runs[0].last_us < ways[chosen].runs[0].last_us) &&
            !is_kept(ways, way, now_us))
            chosen = way;
    }
    return chosen;
}

static void copy_label(char room[RECORD_LABEL_SIZE], GString *label)
{
    if (label->len >= RECORD_LABEL_SIZE) {
        const char *end = g_utf8_prev_char(label->str + RECORD_LABEL_SIZE - strlen("..."));
        g_string_append(g_string_truncate(label, (size_t)(end - label->str)), "...");
    }
    memcpy(room, label->str, label->len + 1);
}

record_tip *record_take_in(denial_record *record, uint64_t tag, const rn_decision *check,
                           const rn_item *part, shared_name *rule_name)
{
    int64_t saved_up_us = check->now_us - (INTAKE_BURST - 1) * INTAKE_INTERVAL_US;
    record->intake_at_us = MAX(record->intake_at_us, saved_up_us) + INTAKE_INTERVAL_US;

    size_t set = record_set_of(tag);
    for (size_t each = 0; each < RECORD_WAYS; each++)
        record_settle(record, set, each);
    size_t way = choose_way(record->keys[set], check->now_us);
    record_forget(record, set, way);
    record->tips[set][way].tag = tag;
    record->marks[set] &= ~(UINT64_C(0xff) << 8 * way);
    record->marks[set] |= record_mark_of(tag) << 8 * way;

    const ration_policy *policy = check->generation->policy;
    recorded_key *key = &record->keys[set][way];
    key->first_us = check->now_us;
    key->secrecy = key_label_secrecy(policy);
    key->identity.rule = g_atomic_rc_box_acquire(rule_name);
    key->identity.is_shadow = part->answer.shadow;
    key->identity.is_direct = !part->tier;
    if (part->tier)
        key->identity.id = (rn_override_id){rn_counter_of(&part->claim)->override_scope,
                                            rn_digest_of(part->claim.key)};
    g_string_assign(record->label, ration_decision_key_label((ration_decision *)&check->answer,
                                                             (size_t)(part - check->items)));
    copy_label(key->identity.label, record->label);
    return &record->tips[set][way];
}

void record_begin_run(denial_record *record, record_tip *tip, int64_t now_us, ration_reason reason)
{
    size_t set = record_set_of(tip->tag);
    recorded_key *key = record_settle(record, set, (size_t)(tip - record->tips[set]));
    tip->reason = reason;
    if (weight_of(key, now_us) == 0) {
        key->count = 0;
        key->first_us = now_us;
    }
    memmove(key->runs + 1, key->runs, (RECORD_RUNS - 1) * sizeof(denial_run));
    key->runs[0] = (denial_run){.first_us = now_us, .last_us = now_us, .reason = reason};
}
