/* Checks the columns that a caller gives for a row, and packs them. */
#ifndef RATION_ENGINE_TABLES_DRAFT_H
#define RATION_ENGINE_TABLES_DRAFT_H

#include "policy/tables.h"
#include "policy/value.h"

/* For the rows of one table under one policy. */
typedef struct rn_drafter {
    const ration_policy *policy;
    const rn_table_use *use; /* or NULL */
    bool *holds_cost;        /* for each of its readers */
    rn_value value;
} rn_drafter;

rn_drafter rn_drafter_for(const ration_policy *policy, const rn_table_use *use);
void rn_drafter_clear(rn_drafter *drafter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rn_drafter, rn_drafter_clear)

/* Appends them to `packed`, spelt as the policy spells them. NULL, or a sentence to g_free. */
char *rn_draft_columns(rn_drafter *drafter, const ration_attribute *columns, size_t count,
                       GString *packed);

#endif
