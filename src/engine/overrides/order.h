/* From a caller's key and terms to an override. A function returns NULL, or a mistake to g_free. */
#ifndef RATION_ENGINE_OVERRIDES_ORDER_H
#define RATION_ENGINE_OVERRIDES_ORDER_H

#include "engine/overrides/direct_names.h"

/* Start from zero. */
typedef struct rn_named_key {
    const rn_rule *rule;   /* or NULL */
    rn_direct_name direct; /* or without a name; an id may fit neither */
    int64_t period_us;     /* of a direct limit, if its counter knows it for these values */
    rn_override_id id;
    char *label;    /* NULL for an id that came without one */
    GString *bytes; /* of one key of a rule, if its values are known; else NULL */
    char *futility; /* why those values are not what any client has, or NULL */
} rn_named_key;

void rn_named_key_clear(rn_named_key *named);

/* False for one that no version takes. */
bool rn_order_key_is_sound(const ration_override_key *key);

char *rn_order_read_key(const ration_policy *policy, rn_direct_names *names,
                        const ration_override_key *key, rn_named_key *named);

/* For a key that has a label. */
char *rn_order_read_terms(const rn_named_key *key, const ration_override_terms *terms,
                          int64_t now_us, rn_override **override);

#endif
