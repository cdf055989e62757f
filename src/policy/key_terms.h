/* The terms that attributes set for one key: `limit_from`, `burst_from` and `anchor`. */
#ifndef RATION_POLICY_KEY_TERMS_H
#define RATION_POLICY_KEY_TERMS_H

#include "policy/request.h"

typedef struct rn_key_terms {
    bool has_limit, has_anchor;
    rn_rate rate;   /* a bare count has no period */
    uint64_t burst; /* 0 for none */
    int64_t anchor_us;
    uint64_t weight; /* only for rn_weight_read */
} rn_key_terms;

/* False, with `error` set, if one of the attributes holds anything else. It allocates only then. */
bool rn_key_terms_read(const rn_rule *rule, rn_values *values, rn_key_terms *terms,
                       char error[RN_ERROR_SIZE]);

/* A tenant's weight under that tier. Fails likewise. */
bool rn_weight_read(const rn_rule *rule, const rn_tier *tier, rn_values *values, uint64_t *weight,
                    char error[RN_ERROR_SIZE]);

/* NULL if every rule that takes terms from this attribute could use the value. Else a sentence to
 * g_free on why not. */
char *rn_check_value(const ration_policy *policy, const rn_attribute *attribute, ration_text value);

/* A limit that shares the rule's counter, as a tier or an override gives it. A limit of 0 gets the
 * rule's period. Fails as the parsers of quantity.h do. */
char *rn_parse_limit_of(const rn_rule *rule, ration_text text, rn_rate *rate);

/* Likewise for a weight, and an anchor. */
char *rn_parse_weight(ration_text text, uint64_t *weight);
char *rn_parse_anchor(const rn_rule *rule, ration_text text, int64_t *anchor_us);

/* Gives a limit of the rule this period, which only a bucket's may differ in. */
static inline void rn_limit_set_period(rn_limit *limit, const rn_rule *rule, int64_t period_us)
{
    limit->period = period_us;
    if (rn_is_bucket(rule->algorithm))
        limit->home_period = period_us == rule->period_us ? 0 : rule->period_us;
}

#endif
