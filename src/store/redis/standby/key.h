/* What this node remembers of the keys that Redis has told it about. Times are by the node's clock.
 *
 * Only the remote's thread changes a key. Any thread that needs memory may drop one, so a key is
 * used under its lock, unless it is pinned by having `arrears`. */
#ifndef RATION_STORE_REDIS_STANDBY_KEY_H
#define RATION_STORE_REDIS_STANDBY_KEY_H

#include "core/memory/memory.h"
#include "store/redis/script/script.h"

/* Units that count in full until `fade_us` before `until_us`, and then less and less. */
typedef struct rn_amount {
    uint64_t units;
    int64_t until_us;
    int64_t fade_us;
} rn_amount;

/* Rounded up. */
static inline uint64_t rn_amount_at(rn_amount amount, int64_t now_us)
{
    int64_t left_us = amount.until_us - now_us;
    if (left_us <= 0 || left_us >= amount.fade_us)
        return left_us > 0 ? amount.units : 0;
    return (uint64_t)rn_divide_up((rn_wide)amount.units * (uint64_t)left_us,
                                  (uint64_t)amount.fade_us);
}

typedef struct rn_known_key {
    uint64_t hash;
    uint64_t rule_id;
    rn_digest digest;
    uint64_t count; /* of the limit that it was last under */
    int64_t period_us;
    int64_t own_us; /* its anchor or its home period; under a calendar, its window's start */

    /* As Redis last told. */
    rn_amount use;
    int64_t block_ends_us;
    rn_block block;
    int64_t told_at_us; /* by its own clock */
    uint32_t epoch;     /* of its group then, or 0 if Redis has told nothing */
    uint16_t group;
    uint8_t fullness; /* of that limit; RN_EXHAUSTED if nothing remained */
    uint8_t algorithm : 4;
    bool has_book : 1; /* its rule reserves */
    bool has_copy : 1; /* see copy.h */
    bool has_calendar : 1, anchor_varies : 1;
    rn_state *own_holds; /* those of its slots or values that came through this node; or NULL */

    rn_ledger_terms *ledger; /* as of its last claim, with that window; or NULL */

    struct rn_arrears *arrears; /* what Redis has yet to learn of it; or NULL */
} rn_known_key;

#define RN_EXHAUSTED 254

/* Until then it is blocked or paused, or has blocks that are not forgiven. */
static inline int64_t rn_known_key_closed_until(const rn_known_key *key)
{
    return rn_block_kept_until(&key->block, key->block_ends_us);
}

/* `time_us` is by Redis's clock. */
static inline void rn_known_key_note_limit(rn_known_key *key, const rn_limit *limit,
                                           int64_t time_us)
{
    key->count = limit->count;
    key->period_us = limit->period;
    key->own_us = limit->calendar_window && limit->anchor_varies
                      ? rn_window_at(limit, time_us).start
                      : limit->anchor;
    key->has_calendar = limit->calendar_window != NULL;
    key->anchor_varies = limit->anchor_varies;
}

typedef struct rn_known_keys {
    rn_memory *memory;
    rn_table *table;
    _Atomic uint64_t drop_from; /* a hash in the segment that gives way next */
    int64_t fruitless_until_us; /* the remote's thread found nothing to drop a moment before */
} rn_known_keys;

/* From then on the keys give way to whatever else needs the memory. False if there is none. */
bool rn_known_keys_init(rn_known_keys *keys, rn_memory *memory);
void rn_known_keys_destroy(rn_known_keys *keys);

uint64_t rn_known_key_hash(const rn_known_keys *keys, const rn_script_claim *claim);

/* Locks the key with this hash. NULL, and nothing is locked, if there is none. */
rn_known_key *rn_known_key_lock(rn_known_keys *keys, uint64_t hash, rn_segment **segment);

/* The same, but a key that is not there is added, if less used ones can make room for it. */
rn_known_key *rn_known_key_lock_or_add(rn_known_keys *keys, const rn_script_claim *claim,
                                       int64_t now_us, rn_segment **segment);

/* Ends the use of a locked key, which may have changed. */
void rn_known_key_unlock(rn_known_key *key, rn_segment *segment);

/* Drops some of the least used keys for a new key or a write, but no exhausted or blocked one: a
 * flood would then buy a fresh limit. False if none can go. */
bool rn_known_keys_thin(rn_known_keys *keys, int64_t now_us);

/* Memory that counts against the cap, for which keys are thinned if they must be. Or NULL. */
void *rn_known_keys_take(rn_known_keys *keys, size_t size, int64_t now_us);

/* Drops some of the least used keys, of any kind. False if none can go. */
bool rn_known_keys_make_way(void *keys, int64_t now_us);

/* Shows `visit` each key in the segment of the hash `from`, under its lock. Returns where to go on,
 * or 0 after the last. */
uint64_t rn_known_keys_walk(rn_known_keys *keys, uint64_t from,
                            void (*visit)(void *context, rn_known_key *key), void *context);

/* Keeps the terms of a key's ledger for its late writes, as far as there is memory. */
void rn_known_key_note_ledger(rn_known_keys *keys, rn_known_key *key, const rn_ledger_terms *terms,
                              rn_window window, int64_t now_us);

/* These change a key's own holds, as far as there is memory. The second returns the slots freed,
 * and the third only looks for them. */
void rn_known_key_add_hold(rn_known_keys *keys, rn_known_key *key, const rn_entry *hold,
                           int64_t now_us);
uint64_t rn_known_key_free_hold(rn_known_key *key, const rn_hold_id *hold, int64_t now_us);
uint64_t rn_known_key_held(const rn_known_key *key, const rn_hold_id *hold, int64_t now_us);
void rn_known_key_drop_holds(rn_known_keys *keys, rn_known_key *key);

#endif
