/* What a policy reads from tables. Their rows are an engine's, which binds the policy to them. */
#ifndef RATION_POLICY_TABLES_H
#define RATION_POLICY_TABLES_H

#include "policy/policy.h"

typedef struct rn_table_use {
    const char *name;
    size_t index;           /* its place in the policy's `tables` */
    const rn_attribute *by; /* that of its first reader; the others' are normalised alike */
    bool is_secret;         /* any of those is */
    GPtrArray *readers;     /* of rn_attribute */
} rn_table_use;

/* Where an attribute's value comes from. */
typedef struct rn_column_use {
    const rn_table_use *table;
    ration_text name; /* terminated */

    /* The first attribute that reads the same row. A request finds that once, so all its columns
     * are of one version. */
    const rn_attribute *row_holder;
} rn_column_use;

typedef struct rn_row_source {
    /* The columns, as in columns.h, of the row of a normalised key, or none. They lie in `room`. */
    ration_text (*find)(void *table, ration_text key, GString *room);
    void *tables[]; /* one for each of the policy's */
} rn_row_source;

/* The same policy, held once, whose tables have those rows. It takes `rows`, to g_free. The tables
 * of a policy that is not bound are empty. */
ration_policy *rn_policy_bind(ration_policy *policy, rn_row_source *rows);

/* NULL if the policy, which may be NULL too, does not read it. */
const rn_table_use *rn_policy_find_table(const ration_policy *policy, const char *name);

#define RN_TABLE_NAME_FORM "up to 64 letters, digits, dashes and underscores, like customers"
bool rn_is_table_name(ration_text name);

/* Whether a text is the same key as a value of either. */
bool rn_are_normalised_alike(const rn_attribute *a, const rn_attribute *b);

/* Whether the rule reads a table, or something that is derived from one. */
bool rn_rule_needs_tables(const rn_rule *rule);

/* Whether a table decides its value, perhaps through others. False for NULL. */
bool rn_is_from_table(const rn_attribute *attribute);

/* Whether a rule or a tier takes its cost from the attribute. */
bool rn_holds_a_cost(const ration_policy *policy, const rn_attribute *attribute);

#endif
