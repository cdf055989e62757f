/* What a request's limit is made of, so that it can be made again for another `limit` and `burst`
 * of its rule. */
#ifndef RATION_TOOLS_REPLAY_BASIS_H
#define RATION_TOOLS_REPLAY_BASIS_H

#include "policy/selection.h"

typedef struct basis {
    const rn_tier *tiers[2]; /* see rn_select_rivals */
    uint64_t costs[2];       /* under each of them, if they differ */
    rn_key_terms key;
} basis;

/* Whether the rule's requests differ in their basis. If not, basis_of needs no selection. */
static inline bool basis_varies(const rn_rule *rule)
{
    return rule->tier_count > 1 || rn_has_key_terms(rule);
}

/* Of the request that was last given to `selection`, and that the rule has decided. */
basis basis_of(const rn_rule *rule, rn_selection *selection);

/* For a GHashTable. */
guint basis_hash(const void *item);
gboolean basis_equal(const void *first, const void *second);

typedef struct basis_terms {
    rn_limit limit;
    const uint64_t *cost; /* NULL if it is the one that the request was replayed at */
    bool is_unlimited;
    bool is_soft;
    bool has_rules_count; /* and not that of a tier or of the key */
} basis_terms;

/* The terms if the rule were written with this count, which is above 0, and this burst. */
basis_terms basis_under(const basis *parts, const rn_rule *rule, uint64_t count, uint64_t burst);

#endif
