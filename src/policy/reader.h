/* What the files that turn a document into a policy share. After a mistake they read on as well
 * as they can, so that all mistakes are found; the policy is then thrown away. */
#ifndef RATION_POLICY_READER_H
#define RATION_POLICY_READER_H

#include "policy/value.h"
#include "util/text/names.h"
#include "util/yaml/document.h"

typedef struct rn_reader {
    ration_policy *policy;
    rn_mistakes *mistakes;
    GHashTable *attributes_by_name;
    rn_value scratch;
} rn_reader;

/* One without rules, held once. */
ration_policy *rn_policy_new(void);

/* Has the policy free `part` when it is freed itself, and returns `part`. */
void *rn_policy_own(ration_policy *policy, void *part, GDestroyNotify free_part);

/* Zeroed memory, and a terminated copy of a text, that last as long as the policy. */
void *rn_policy_allocate(ration_policy *policy, size_t count, size_t size);
char *rn_policy_keep(ration_policy *policy, ration_text text);

/* Records a mistake unless the scalar fits RATION_MAX_VALUE_SIZE. */
bool rn_check_size(rn_reader *reader, const rn_node *node, const char *what);

/* A scalar that is not empty, holds no NUL and fits RATION_MAX_VALUE_SIZE. NULL after a mistake. */
char *rn_read_string(rn_reader *reader, const rn_node *node, const char *what);

/* The attribute that a scalar names, added to the policy if it is new. NULL after a mistake. */
rn_attribute *rn_read_attribute_name(rn_reader *reader, const rn_node *node);

void rn_read_attributes(rn_reader *reader, const rn_node *map);

/* A map, or the name of a file, for an attribute that has its `by`. `column` may be NULL. */
void rn_read_lookup(rn_reader *reader, const rn_node *node, const rn_node *column,
                    rn_attribute *attribute);
bool rn_names_csv(const rn_node *lookup);

/* Likewise for the name of a table. */
void rn_read_table(rn_reader *reader, const rn_node *table, const rn_node *column,
                   rn_attribute *attribute);

/* NULL if the map is empty, or is no map. */
rn_condition *rn_read_condition(rn_reader *reader, const rn_node *map, const char *what);

void rn_read_rule(rn_reader *reader, const rn_node *map, rn_rule *rule);

/* For a rule that has its tiers. */
void rn_read_adaptive(rn_reader *reader, const rn_node *map, rn_rule *rule);

/* The fields by which a plan is sold. Each is NULL if it was not written. */
typedef struct rn_plan_fields {
    const rn_pair *limit_from, *burst_from, *anchor, *history, *notify_at;
} rn_plan_fields;

/* For a rule that has its tiers and its calendar. */
void rn_read_plan(rn_reader *reader, rn_plan_fields found, rn_rule *rule);

/* An attribute that sets a rule's terms, and so must not be one that a client chooses. NULL without
 * a pair, or after a mistake. */
const rn_attribute *rn_read_source(rn_reader *reader, const rn_pair *pair);

/* False without a pair, or after a mistake. */
bool rn_read_duration(rn_reader *reader, const rn_pair *pair, int64_t *duration_us);

/* `block_for` and `forgive_after`, either of which may be NULL. */
void rn_read_blocks(rn_reader *reader, const rn_pair *lengths, const rn_pair *forgive_after,
                    rn_rule *rule);

/* The fields that a rule and its tiers both have. Each is NULL if it was not written. */
typedef struct rn_terms {
    const rn_pair *limit;
    const rn_pair *burst;
    const rn_pair *cost;
    const rn_pair *soft;
    const rn_pair *weight;
} rn_terms;

/* For a rule that has its `fair_by` and `of`. Sets its period and its tiers, each starting from
 * `shared`. `tiers` may be NULL. False if the period is not known, as no limit with one could be
 * read. */
bool rn_read_tiers(rn_reader *reader, rn_terms own, const rn_pair *tiers, rn_limit shared,
                   rn_rule *rule);

/* Records a mistake unless the algorithm is one that the pair's field `suits`. */
bool rn_check_algorithm(rn_reader *reader, const rn_pair *pair, rn_algorithm_test suits,
                        ration_algorithm algorithm);

#endif
