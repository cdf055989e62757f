/* The keys that one thread has denied lately, in fixed room.
 *
 * It samples and holds: new keys are taken in at a capped rate, and every denial of a key that is
 * held is counted. So a flood of keys costs one word's comparison a denial, and the more often a
 * key is denied, the sooner it is taken in. Only taking one in reads the key's bytes. */
#ifndef RATION_SERVER_MONITOR_RECORD_H
#define RATION_SERVER_MONITOR_RECORD_H

#include "engine/decision.h"
#include "server/monitor/shared_name.h"
#include "util/quantity/quantity.h"

#define RECORD_SETS 128
#define RECORD_WAYS 8
#define RECORD_RUNS 4
#define RECORD_LABEL_SIZE 256
#define RECORD_RUN_GAP_US (10 * RN_SECOND_US)
#define RECORD_QUIET_US (3600 * RN_SECOND_US) /* then a key's count starts afresh */

/* Denials for one reason, with no pause above RECORD_RUN_GAP_US. */
typedef struct denial_run {
    uint64_t count;
    int64_t first_us, last_us;
    int64_t retry_after_us; /* of the last */
    ration_reason reason;
} denial_run;

/* A key as people see it. */
typedef struct key_identity {
    shared_name *rule; /* each copy holds it */
    bool is_shadow;
    bool is_direct; /* and so without an id */
    rn_override_id id;
    char label[RECORD_LABEL_SIZE];
} key_identity;

typedef struct recorded_key {
    uint64_t count; /* since `first_us` */
    uint64_t unlogged;
    denial_run runs[RECORD_RUNS]; /* newest first; an unused one has no count */
    int64_t first_us;
    uint64_t secrecy; /* under which the label was written: see key_label_secrecy */
    key_identity identity;
} recorded_key;

/* All that a denial of a held key touches, so that many of them fit the nearest cache. It is the
 * end of the key's newest run, which record_settle brings up to date. */
typedef struct record_tip {
    uint64_t tag; /* alike on all threads; 0 where there is no key */
    int64_t last_us;
    int64_t retry_after_us;
    uint32_t unsettled;
    ration_reason reason;
} record_tip;

typedef struct denial_record {
    uint64_t marks[RECORD_SETS]; /* a byte of each way's tag */
    record_tip (*tips)[RECORD_WAYS];
    recorded_key (*keys)[RECORD_WAYS];
    int64_t intake_at_us; /* no key is taken in before this */
    uint64_t unlogged;    /* denials of keys that are not held, or no longer */
    GString *label;
} denial_record;

void record_init(denial_record *record);
void record_destroy(denial_record *record);

/* The key at that place, with all of its denials; or NULL. */
recorded_key *record_settle(denial_record *record, size_t set, size_t way);

void record_forget(denial_record *record, size_t set, size_t way);

/* For record_denial. */
record_tip *record_take_in(denial_record *record, uint64_t tag, const rn_decision *check,
                           const rn_item *part, shared_name *rule_name);
void record_begin_run(denial_record *record, record_tip *tip, int64_t now_us, ration_reason reason);

static inline size_t record_set_of(uint64_t tag)
{
    return (tag >> 32) % RECORD_SETS;
}

static inline uint64_t record_mark_of(uint64_t tag)
{
    return tag >> 56;
}

/* It compares all marks at once, as a branch for each way could not be foreseen. */
static inline record_tip *record_find(denial_record *record, uint64_t tag)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t set = record_set_of(tag);
    uint64_t differences = record->marks[set] ^ record_mark_of(tag) * ones;
    for (uint64_t ways = (differences - ones) & ~differences & ones << 7; ways; ways &= ways - 1) {
        record_tip *tip = &record->tips[set][__builtin_ctzll(ways) / 8];
        if (G_LIKELY(tip->tag == tag))
            return tip;
    }
    return NULL;
}

/* `part` is one that denies `check`, or would. */
static inline void record_denial(denial_record *record, const rn_decision *check,
                                 const rn_item *part, shared_name *rule_name)
{
    const rn_claim *claim = &part->claim;
    uint64_t tag =
        ((claim->fingerprint ^ part->claim.counter->id) & ~UINT64_C(3)) | 2 | part->answer.shadow;
    record_tip *tip = record_find(record, tag);
    if (!tip && check->now_us < record->intake_at_us) {
        record->unlogged++;
        return;
    }
    if (!tip)
        tip = record_take_in(record, tag, check, part, rule_name);
    if (G_UNLIKELY(tip->reason != claim->answer.reason || tip->unsettled == UINT32_MAX ||
                   check->now_us - tip->last_us > RECORD_RUN_GAP_US))
        record_begin_run(record, tip, check->now_us, claim->answer.reason);
    tip->unsettled++;
    tip->last_us = MAX(tip->last_us, check->now_us);
    tip->retry_after_us = claim->answer.outcome.retry_after;
}

#endif
