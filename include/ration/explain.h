/* What an engine makes of a request, and why. Part of ration/engine.h, whose conventions hold here.
 *
 * These structs may grow at their end, so use them through the library's pointers and make none.
 * Their lists end with NULL. Their texts are UTF-8 on one line, with only the start of a secret. */
#ifndef RATION_EXPLAIN_H
#define RATION_EXPLAIN_H

#include <ration/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ration_finding_kind {
    RATION_FINDING_UNMATCHED = 0,
    RATION_FINDING_UNLIMITED = 1,
    RATION_FINDING_EXEMPT = 2,
    RATION_FINDING_ALLOWS = 3,
    RATION_FINDING_DENIES = 4
} ration_finding_kind;

/* What is known of one rule or direct limit. */
typedef struct ration_finding {
    const char *name;
    ration_algorithm algorithm;
    ration_finding_kind kind;
    const char *const *why; /* sentences on its `match`, `except`, tiers and terms */
    size_t tier;            /* the one that holds, from 1; or 0 */
    const char *limit;      /* in force, such as "100/min" */
    bool shadow;

    /* A rule that does not match has these too, if the request gives its whole key. Else NULL. */
    bool key_is_whole; /* the NAME=VALUE words of `key` name it: nothing is masked or escaped */
    const char *key;
    const char *key_id;
    const struct ration_override
        *override; /* or NULL: the key's or its network's; in force, but for a direct limit */

    /* For a rule that allows or denies. Else NULL and 0. */
    const ration_rule_decision *decision;
    uint64_t cost;
    uint64_t size; /* the burst, or the count */
    int64_t used;  /* perhaps above `size`; -1 if it is not known, as under a block or a ban */
    int64_t window_end_us; /* of a fixed window, by the system clock; else 0 */
    bool fell_back;        /* its store gave no answer, so the figures are on_store_error's */
} ration_finding;

/* An attribute as the policy sees it. */
typedef struct ration_explained_attribute {
    const char *name;
    const char *value;  /* NULL if it is unused, as it may be a secret one misspelt */
    const char *source; /* "request", "default", "lookup", "table", "geoip", "missing", "unused" */
    const char *by;     /* the attribute that it is derived from, or NULL */
    const char *ignored_for; /* if the request gave another value: the attribute to give instead */
} ration_explained_attribute;

typedef struct ration_explanation {
    ration_decision *decision; /* the answer to a peek; only to be read */
    int64_t now_us;
    const ration_finding *const *findings; /* for every rule, in policy order */
    const ration_explained_attribute *const
        *attributes; /* the policy's, then the request's others */
} ration_explanation;

/* Explains a check of the request, whatever its `op`. It changes nothing and counts in no
 * statistic, but waits for a store as ration_engine_decide does. A derived attribute may stand in
 * for its source, so it is for an operator's question and not for a client's. */
RATION_API ration_status ration_engine_explain(ration_engine *engine, const ration_request *request,
                                               ration_explanation **explanation, char **error);

/* The same for direct limits, of which there may be none. It has a finding for each, in order, and
 * no attributes. An override's `in_force` says whether it holds for that limit. */
struct ration_direct;
RATION_API ration_status ration_engine_explain_direct(ration_engine *engine,
                                                      const struct ration_direct *direct,
                                                      ration_explanation **explanation,
                                                      char **error);

/* `value` is for people, and lasts until this returns. If it `is_whole`, it is neither masked nor
 * cut, though it may have backslash escapes. */
typedef void ration_ground_fn(void *context, const char *name, const char *value, bool is_whole);

/* Visits what a rule of a decision read of the request besides its key: the attributes of its
 * conditions, tiers, cost and terms. With the key, they make a request that is explained alike.
 * Call it only while the request lasts. It allocates nothing once the decision has grown to fit. */
RATION_API void ration_decision_visit_grounds(ration_decision *decision, size_t index,
                                              ration_ground_fn *visit, void *context);

/* Gives the names of the attributes that a caller sends and that rule read, those of its key among
 * them, and returns how many there are. They last as long as the decision's answer. */
RATION_API size_t ration_decision_inputs(ration_decision *decision, size_t index,
                                         const char *names[RATION_MAX_ATTRIBUTES]);

/* Before its engine is freed. */
RATION_API void ration_explanation_free(ration_explanation *explanation);

/* "unmatched", "unlimited", "exempt", "allows" or "denies". Static. NULL if out of range. */
RATION_API const char *ration_finding_kind_name(ration_finding_kind kind);

#ifdef __cplusplus
}
#endif

#endif
