/* An override: other terms for one key of one counter, for a time. It names the key by its digest,
 * so it holds no secret, and means the same on every node. */
#ifndef RATION_ENGINE_OVERRIDES_OVERRIDE_H
#define RATION_ENGINE_OVERRIDES_OVERRIDE_H

#include "policy/policy.h"
#include "store/digest.h"

#include <sodium/crypto_generichash.h>

typedef struct rn_override_id {
    uint64_t scope; /* from rn_scope_of */
    rn_digest key;
} rn_override_id;

typedef struct rn_override_id_text {
    char text[2 * sizeof(rn_override_id) + 1];
} rn_override_id_text;

/* All that a decision needs. */
typedef struct rn_override_effect {
    ration_override_kind kind;
    uint64_t count; /* these three are for RATION_OVERRIDE_LIMIT */
    uint64_t burst; /* 0 if none was given: see rn_override_burst */
    int64_t period; /* as rn_period_identity gives it; for a direct limit, its length */
    int64_t created_us, expires_us;
} rn_override_effect;

/* For people. */
typedef enum rn_override_text {
    RN_TEXT_RULE,
    RN_TEXT_KEY, /* show it through rn_safe_label */
    RN_TEXT_LIMIT,
    RN_TEXT_NOTE,
    RN_TEXT_COUNT
} rn_override_text;

/* One allocation, to g_free. */
typedef struct rn_override {
    struct rn_override *next; /* for the index, as is `load` */
    rn_override_id id;
    rn_override_effect effect;
    uint32_t load;
    uint32_t size; /* of the allocation */
    char texts[];  /* UTF-8, each terminated */
} rn_override;

/* Of a counter's name and the names of its key's parts, which are NULL-terminated. So an override
 * outlives any other change to its rule. */
uint64_t rn_scope_of(const char *name, char **key_names);

static inline uint64_t rn_override_scope(const rn_rule *rule)
{
    return rn_scope_of(rule->name, rule->key_names);
}

/* Adds a text after its size, so that no two run together. */
void rn_hash_text(crypto_generichash_state *hash, ration_text text);

rn_override *rn_override_new(const rn_override *figures, const char *const texts[RN_TEXT_COUNT]);
const char *rn_override_text_of(const rn_override *override, rn_override_text which);

/* For a direct limit, which converts a limit to its own period, and for a bucket. */
#define RN_ANY_PERIOD INT64_MIN

/* The period that an override's limit must have to hold for the rule. */
static inline int64_t rn_override_period(const rn_rule *rule)
{
    return rn_is_bucket(rule->algorithm) ? RN_ANY_PERIOD : rn_period_identity(rule);
}

/* False if it has expired, or is a limit in another period than its counter now has. */
static inline bool rn_override_applies(const rn_override_effect *effect, int64_t period,
                                       int64_t now_us)
{
    return now_us < effect->expires_us &&
           (effect->kind != RATION_OVERRIDE_LIMIT || effect->period == period ||
            (period == RN_ANY_PERIOD && effect->period > 0));
}

/* Restates a direct limit's override in this period. False if its count is not whole there. */
bool rn_override_convert(rn_override_effect *effect, int64_t period_us);

/* The burst for a key whose usual limit is this, or NULL for none. If no burst was given it is the
 * count, but a raised limit never makes the bucket smaller, nor a lowered one larger. */
uint64_t rn_override_burst(const rn_override_effect *effect, const rn_limit *usual);

/* Tells its times by a clock that is this far ahead. */
static inline void rn_override_shift(rn_override *override, int64_t by_us)
{
    rn_override_effect *effect = &override->effect;
    effect->created_us = MAX(effect->created_us + by_us, 0);
    effect->expires_us = MAX(effect->expires_us + by_us, effect->created_us + 1);
}

rn_override_id_text rn_override_id_write(const rn_override_id *id);
bool rn_override_id_read(ration_text text, rn_override_id *id);

/* The stored form, which is one line of text to g_free. Reading gives NULL for any other text. */
char *rn_override_write(const rn_override *override);
rn_override *rn_override_read(const char *text);

#endif
