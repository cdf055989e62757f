/* An override: other terms for one key of one rule, for a time. It names the key by its digest, so
 * it holds no secret, and means the same on every node. */
#ifndef RATION_ENGINE_OVERRIDES_OVERRIDE_H
#define RATION_ENGINE_OVERRIDES_OVERRIDE_H

#include "policy/policy.h"
#include "store/digest.h"

#define RN_LONGEST_NOTE 500 /* bytes */

typedef enum rn_override_kind {
    RN_OVERRIDE_LIMIT, /* raised or lowered */
    RN_OVERRIDE_EXEMPT,
    RN_OVERRIDE_BAN
} rn_override_kind;

extern const char *const rn_override_kind_names[]; /* NULL-terminated */

typedef struct rn_override_id {
    uint64_t scope; /* from rn_override_scope */
    rn_digest key;
} rn_override_id;

typedef struct rn_override_id_text {
    char text[2 * sizeof(rn_override_id) + 1];
} rn_override_id_text;

/* Immutable, and counted: see rn_override_hold. */
typedef struct rn_override {
    rn_override_id id;
    rn_override_kind kind;
    uint64_t count; /* these three are for RN_OVERRIDE_LIMIT */
    uint64_t burst; /* 0 if none was given: see rn_override_burst */
    int64_t period; /* as rn_period_identity gives it */
    int64_t created_us, expires_us;
    char *rule, *key, *limit, *note; /* for people; UTF-8, and never NULL */
    char *stored;                    /* the text that it was read from, or NULL */
} rn_override;

/* An override as a person writes it. A text is NULL if it was left out. */
typedef struct rn_override_terms {
    rn_override_kind kind;
    const char *limit;    /* "500/min", in the rule's period; "unlimited" exempts */
    const char *burst;    /* for a bucket */
    const char *duration; /* "1h" */
    const char *note;
} rn_override_terms;

/* Of a rule's name and key attributes, so an override outlives any other change to its rule. */
uint64_t rn_override_scope(const rn_rule *rule);

/* For the key with this digest, which `key_text` shows to people. NULL, with a sentence in `error`
 * to g_free, if the terms do not suit the rule. */
rn_override *rn_override_new(const rn_rule *rule, rn_digest key, const char *key_text,
                             const rn_override_terms *terms, int64_t now_us, char **error);
rn_override *rn_override_hold(rn_override *override);
void rn_override_release(void *override);

/* False if it has expired, or is a limit in another period than the rule now has. */
bool rn_override_applies(const rn_override *override, const rn_rule *rule, int64_t now_us);

/* The burst for a key in this tier. If none was given it is the count, but a raised limit never
 * makes the tier's bucket smaller, nor a lowered one larger. */
uint64_t rn_override_burst(const rn_override *override, const rn_tier *tier);

rn_override_id_text rn_override_id_write(const rn_override_id *id);
bool rn_override_id_read(ration_text text, rn_override_id *id);

/* The stored form, which is one line of text to g_free. Reading gives NULL for any other text. */
char *rn_override_write(const rn_override *override);
rn_override *rn_override_read(const char *text);

#endif
