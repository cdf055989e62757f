/* A policy as the engine and the protocols read it. Immutable once loaded. */
#ifndef RATION_POLICY_POLICY_H
#define RATION_POLICY_POLICY_H

#include "core/algorithm/block.h"
#include "core/algorithm/limit.h"
#include "util/on_store_error.h"
#include "util/quantity/quantity.h"
#include "util/text/dictionary.h"
#include "util/text/text.h"
#include "util/yaml/sources.h"

#include <ration/engine.h>
#include <stdatomic.h>

/* The most lookups that may follow one from another. */
#define RN_MAX_LOOKUP_CHAIN 32

#define RN_MOST_NOTICES 8
#define RN_LONGEST_HISTORY 400
#define RN_MAX_WEIGHT 1000000

/* What gives an attribute's values a meaning: its name, or for the last three its options. */
typedef enum rn_attribute_kind {
    RN_ATTRIBUTE_TEXT,
    RN_ATTRIBUTE_IP,
    RN_ATTRIBUTE_PATH,
    RN_ATTRIBUTE_METHOD,
    RN_ATTRIBUTE_HOST,
    RN_ATTRIBUTE_CREDENTIALS, /* of an Authorization header */
    RN_ATTRIBUTE_EMAIL,
    RN_ATTRIBUTE_PHONE
} rn_attribute_kind;

/* An attribute that the policy declares or mentions. */
typedef struct rn_attribute {
    ration_text name; /* terminated */
    size_t index;     /* its place in the policy's `attributes` */
    rn_attribute_kind kind;
    bool fold;
    bool secret;
    bool matches_any_case; /* a lookup's or table's result, which keeps its case in a key */
    bool is_else_ip;       /* if it is missing, the request's `ip` stands in */
    unsigned ipv6_prefix;
    const GArray *trusted_proxies; /* the policy's, for an address that comes as a list; or NULL */
    ration_text default_value;     /* as written, and empty if there is none */
    char *header;                  /* where proxy auth finds it: at most one of these three */
    char *query;
    char *cookie;
    const struct rn_attribute *by; /* NULL unless it is derived, by one of the next three */
    const struct rn_countries *countries;
    rn_dictionary *lookup;              /* by the normalised value of `by`; never to be shown */
    const struct rn_column_use *column; /* of a table: see tables.h */
} rn_attribute;

/* Its name says where in an HTTP request it is. */
static inline bool rn_is_request_part(const rn_attribute *attribute)
{
    return attribute->kind >= RN_ATTRIBUTE_IP && attribute->kind <= RN_ATTRIBUTE_HOST;
}

/* One attribute of a `match` or `except`. */
typedef struct rn_clause {
    const rn_attribute *attribute;
    char **written; /* NULL-terminated and valid UTF-8; a secret is masked */
    const struct rn_patterns *patterns;
} rn_clause;

typedef struct rn_condition {
    rn_clause *clauses; /* all must hold */
    size_t clause_count;
} rn_condition;

/* With neither field set, it is the request's own cost. */
typedef struct rn_cost {
    bool fixed;
    uint64_t amount;               /* if `fixed` */
    const rn_attribute *attribute; /* the attribute that holds it, or NULL */
} rn_cost;

/* The terms under which a request is counted, with everything inherited from the rule filled in. */
typedef struct rn_tier {
    rn_condition *match; /* NULL in the rule's own terms */
    bool unlimited;
    bool soft;
    bool sets_limit, sets_burst; /* itself, as a written tier */
    rn_limit limit;              /* in microseconds */
    rn_cost cost;
    rn_cost weight; /* under `fair_by`; with neither field set, 1 */
} rn_tier;

/* Zero is the default. */
typedef enum rn_sharing {
    RN_SHARING_EXACT,
    RN_SHARING_LEASE,
    RN_SHARING_LOCAL
} rn_sharing;

/* The policy's words for those, NULL-terminated. */
extern const char *const rn_sharing_names[], *const rn_on_store_error_names[];

typedef struct rn_rule {
    char *name;
    size_t index; /* its place in the policy */
    ration_algorithm algorithm;
    int64_t period_us;              /* 0 for concurrency; a month is 30 days and a year 365 */
    rn_calendar_unit calendar_unit; /* fixed_window only */
    char *timezone;                 /* NULL without a calendar unit; "UTC" by default */
    rn_condition *match;            /* NULL for all requests */
    rn_condition *except;           /* NULL for none */
    char **key_names;               /* NULL-terminated; never NULL itself */
    const rn_attribute **key;       /* the attributes of those names */
    size_t key_count;
    rn_tier *tiers;       /* the written tiers in order, then the rule's own terms */
    size_t tier_count;    /* at least 1 */
    int64_t block_for_us; /* 0 is off; else the first length */
    bool is_plain;        /* a tier's terms are all that there is to know, but for overrides */
    bool shadow;
    bool allow_when_full;
    rn_sharing sharing;
    rn_on_store_error on_store_error;
    bool sets_on_store_error; /* else it depends on the store: see rn_on_store_error_of */
    bool durable;
    struct {
        uint64_t min_count;
        int64_t target_us; /* 0 is off */
    } adaptive;
    char *message; /* or NULL */

    /* The attributes that hold these for each key, or NULL. A fixed anchor is in the tiers. */
    const rn_attribute *limit_from, *burst_from, *anchor_from;

    const rn_growth *growth;     /* of blocks that have several lengths, or NULL */
    int64_t reserve_for_us;      /* the `hold_for` of a rule that reserves; else 0 */
    const rn_attribute *fair_by; /* these two may be NULL */
    const rn_attribute *of;

    unsigned history;                    /* past windows; 0 is off */
    uint32_t notify_at[RN_MOST_NOTICES]; /* in parts per million, rising, and then zeros */

    /* NULL for few tiers. Else one for each RATION_MAX_RULES of the written ones. */
    const struct rn_index **tier_indexes;
} rn_rule;

static inline const rn_tier *rn_own_terms(const rn_rule *rule)
{
    return &rule->tiers[rule->tier_count - 1];
}

static inline bool rn_is_adaptive(const rn_rule *rule)
{
    return rule->adaptive.target_us > 0;
}

static inline bool rn_has_ledger(const rn_rule *rule)
{
    return rule->history || rule->notify_at[0];
}

/* Its claims carry more than a limit and a cost. */
static inline bool rn_has_annex(const rn_rule *rule)
{
    return rule->growth || rule->reserve_for_us || rule->fair_by || rule->of;
}

static inline bool rn_has_key_terms(const rn_rule *rule)
{
    return rule->limit_from || rule->burst_from || rule->anchor_from;
}

static inline rn_on_store_error rn_on_store_error_of(const rn_rule *rule, bool is_in_redis)
{
    return rule->durable && is_in_redis && !rule->sets_on_store_error ? RN_ON_ERROR_DENY
                                                                      : rule->on_store_error;
}

/* Months and years vary in length, so they differ from any number of days. */
static inline int64_t rn_period_identity(const rn_rule *rule)
{
    return rn_varies_in_length(rule->calendar_unit) ? -rule->period_us : rule->period_us;
}

struct ration_policy {
    atomic_size_t holders;
    rn_rule *rules;
    size_t rule_count;
    GPtrArray *attributes;   /* of rn_attribute: the declared ones first */
    GArray *trusted_proxies; /* networks, as in address.h */
    bool is_from_limit;      /* proxy auth then gives only the client's address */
    int64_t remember_for_us; /* an idempotency key */
    GHashTable *rules_by_name;
    const struct rn_index *index;
    rn_sources *sources;
    GArray *parts; /* owns all that the policy points to */
    char *uncut;   /* the rest of the part that small ones are cut from */
    size_t uncut_size;

    GPtrArray *tables;          /* of rn_table_use, or NULL if it reads none */
    struct rn_row_source *rows; /* these two are NULL unless rn_policy_bind made it */
    ration_policy *unbound;
};

struct rn_node;
struct rn_mistakes;

/* Builds a policy from a node of document.h, which it does not need afterwards. Lookup files are
 * found beside the node's file. NULL if that adds to `mistakes`. */
ration_policy *rn_policy_from_node(const struct rn_node *node, struct rn_mistakes *mistakes);

/* ration_policy_load, which also gives the files that it read or tried to, even if it fails. */
ration_policy *rn_policy_load(const char *path, char **errors, rn_sources **sources);

/* Takes another hold, which ration_policy_free gives up. */
ration_policy *rn_policy_hold(ration_policy *policy);

/* NULL if there is none. Constant time. */
const rn_rule *rn_policy_find_rule(const ration_policy *policy, ration_text name);

/* The fields of a request that are no attributes. */
static inline bool rn_is_reserved_name(ration_text name)
{
    return rn_text_is(name, "cost") || rn_text_is(name, "rules") || rn_text_is(name, "ticket") ||
           rn_text_is(name, "idempotency_key");
}

/* Texts that parse back to the same value, for the caller to g_free. */
char *rn_period_text(const rn_rule *rule);                     /* "min", "15min", "month" */
char *rn_limit_text(const rn_rule *rule, const rn_tier *tier); /* "100/min", "20", "unlimited" */
char *rn_rate_text(const rn_rate *rate, ration_algorithm algorithm);

#endif
