#include "server/monitor/record.h"

#include "core/base/spinlock.h"
#include "policy/policy.h"
#include "store/digest.h"

#define INTAKE_INTERVAL_US RN_MILLISECOND_US
#define INTAKE_BURST 250

/* Of each set, this many of the most denied keys stay, however many others come and go. */
#define KEPT_WAYS 2

void record_init(denial_record *record)
{
    *record =
        (denial_record){.tips = g_aligned_alloc0(RECORD_SETS, sizeof *record->tips, RN_CACHE_LINE),
                        .keys = g_malloc0(RECORD_SETS * sizeof *record->keys),
                        .requests = g_malloc0(RECORD_SETS * sizeof *record->requests),
                        .intake_at_us = INT64_MIN,
                        .reading_at_us = INT64_MIN,
                        .names = g_hash_table_new_full(g_str_hash, g_str_equal,
                                                       (GDestroyNotify)shared_name_release, NULL)};
}

void record_destroy(denial_record *record)
{
    for (size_t set = 0; set < RECORD_SETS; set++) {
        for (size_t way = 0; way < RECORD_WAYS; way++)
            record_forget(record, set, way);
    }
    g_hash_table_destroy(record->names);
    g_free(record->requests);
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

static size_t set_of(uint64_t tag)
{
    return (tag >> 32) % RECORD_SETS;
}

static uint64_t mark_of(uint64_t tag)
{
    return tag >> 56;
}

/* It compares all marks at once, as a branch for each way could not be foreseen. */
static record_tip *find(denial_record *record, uint64_t tag)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t set = set_of(tag);
    uint64_t differences = record->marks[set] ^ mark_of(tag) * ones;
    for (uint64_t ways = (differences - ones) & ~differences & ones << 7; ways; ways &= ways - 1) {
        record_tip *tip = &record->tips[set][__builtin_ctzll(ways) / 8];
        if (G_LIKELY(tip->tag == tag))
            return tip;
    }
    return NULL;
}

void record_copy_label(char room[RECORD_LABEL_SIZE], const char *label)
{
    if (g_strlcpy(room, label, RECORD_LABEL_SIZE) >= RECORD_LABEL_SIZE)
        memcpy(g_utf8_prev_char(room + RECORD_LABEL_SIZE - strlen("...")), "...", sizeof "...");
}

/* Keys hold their own names, so the set can be emptied before rules that have left pile up. */
static shared_name *hold_name(denial_record *record, const char *text)
{
    shared_name *name = g_hash_table_lookup(record->names, text);
    if (!name) {
        if (g_hash_table_size(record->names) == RECORD_SETS * RECORD_WAYS)
            g_hash_table_remove_all(record->names);
        g_hash_table_add(record->names, name = shared_name_new(text));
    }
    return g_atomic_rc_box_acquire(name);
}

uint64_t record_secrecy(const ration_policy *policy)
{
    uint64_t sum = 0;
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        uint64_t hash = 0;
        if (attribute->secret)
            memcpy(&hash, rn_digest_of(attribute->name).bytes, sizeof hash);
        sum += hash;
    }
    return sum;
}

static void use_turn(int64_t *next_at_us, int64_t now_us)
{
    int64_t saved_up_us = now_us - (INTAKE_BURST - 1) * INTAKE_INTERVAL_US;
    *next_at_us = MAX(*next_at_us, saved_up_us) + INTAKE_INTERVAL_US;
}

static uint16_t terms_of(const ration_rule_detail *detail)
{
    return (uint16_t)((detail->cost * 0x9e37 + detail->tier_index) % UINT16_MAX + 1);
}

static record_tip *take_in(denial_record *record, uint64_t tag, const ration_denial *denial)
{
    use_turn(&record->intake_at_us, denial->time_us);
    size_t set = set_of(tag);
    for (size_t each = 0; each < RECORD_WAYS; each++)
        record_settle(record, set, each);
    size_t way = choose_way(record->keys[set], denial->time_us);
    record_forget(record, set, way);
    record->tips[set][way].tag = tag;
    record->marks[set] &= ~(UINT64_C(0xff) << 8 * way);
    record->marks[set] |= mark_of(tag) << 8 * way;

    recorded_key *key = &record->keys[set][way];
    key->first_us = denial->time_us;
    key->secrecy = record_secrecy(ration_decision_policy(denial->decision));
    key->identity.rule =
        hold_name(record, ration_decision_rule(denial->decision, denial->index)->name);
    key->identity.is_shadow = denial->shadow;
    ration_rule_detail detail;
    ration_decision_detail(denial->decision, denial->index, &detail);
    key->identity.is_direct = detail.rule_index == RATION_DIRECT;
    key->identity.hash = denial->key_hash;
    denied_request_write(&record->requests[set][way], denial, &detail);
    record->tips[set][way].terms = terms_of(&detail);
    g_strlcpy(key->identity.id, ration_decision_key_id(denial->decision, denial->index),
              RECORD_ID_SIZE);
    record_copy_label(key->identity.label,
                      ration_decision_key_label(denial->decision, denial->index));
    return &record->tips[set][way];
}

static void extend_run(record_tip *tip, const ration_denial *denial)
{
    tip->unsettled++;
    tip->last_us = MAX(tip->last_us, denial->time_us);
    tip->retry_after_us = denial->retry_after_us;
}

/* Under other secrets than the key's, a value might be written that must not be shown with it. */
static G_GNUC_NO_INLINE void read_request(denial_record *record, record_tip *tip,
                                          const ration_denial *denial,
                                          const ration_rule_detail *detail)
{
    use_turn(&record->reading_at_us, denial->time_us);
    size_t set = set_of(tip->tag), way = (size_t)(tip - record->tips[set]);
    if (record->keys[set][way].secrecy == record_secrecy(ration_decision_policy(denial->decision)))
        denied_request_write(&record->requests[set][way], denial, detail);
    tip->terms = terms_of(detail);
}

static void follow_terms(denial_record *record, record_tip *tip, const ration_denial *denial)
{
    ration_rule_detail detail;
    ration_decision_detail(denial->decision, denial->index, &detail);
    if (G_UNLIKELY(tip->terms != terms_of(&detail)) && denial->time_us >= record->reading_at_us)
        read_request(record, tip, denial, &detail);
}

/* A key with no `tip` is taken in first. */
static G_GNUC_NO_INLINE void begin_run(denial_record *record, uint64_t tag, record_tip *tip,
                                       const ration_denial *denial)
{
    int64_t now_us = denial->time_us;
    if (tip)
        tip->terms = 0;
    else
        tip = take_in(record, tag, denial);
    size_t set = set_of(tag);
    recorded_key *key = record_settle(record, set, (size_t)(tip - record->tips[set]));
    tip->reason = (uint16_t)denial->reason;
    if (weight_of(key, now_us) == 0) {
        key->count = 0;
        key->first_us = now_us;
    }
    memmove(key->runs + 1, key->runs, (RECORD_RUNS - 1) * sizeof(denial_run));
    key->runs[0] = (denial_run){.first_us = now_us, .last_us = now_us, .reason = denial->reason};
    extend_run(tip, denial);
}

static bool is_in_run(const record_tip *tip, const ration_denial *denial)
{
    return tip->reason == denial->reason && tip->unsettled < UINT32_MAX &&
           denial->time_us - tip->last_us <= RECORD_RUN_GAP_US;
}

void record_denial(void *context, const ration_denial *denial)
{
    denial_record *record = context;
    uint64_t tag = (denial->key_hash & ~UINT64_C(3)) | 2 | denial->shadow;
    record_tip *tip = find(record, tag);
    if (tip && G_LIKELY(is_in_run(tip, denial)))
        extend_run(tip, denial);
    else if (tip || denial->time_us >= record->intake_at_us)
        begin_run(record, tag, tip, denial);
    else
        record->unlogged++;
    if (tip)
        follow_terms(record, tip, denial);
}
