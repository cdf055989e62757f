/* The engine's side of store/ledger.h: a rule's terms, the labels of its keys, and calls that read
 * or change ledgers outside any decision. */
#ifndef RATION_ENGINE_LEDGERS_H
#define RATION_ENGINE_LEDGERS_H

#include "engine/engine.h"

/* All but the action, the limit and the label. */
rn_ledger_terms rn_ledger_terms_of(const rn_rule *rule, const ration_counter *counter);

/* A label has each value of a key behind a byte that says if it is only a secret's start, and its
 * size in four bytes. Writing returns the end. */
size_t rn_ledger_label_room(const rn_rule *rule, ration_text key);
char *rn_ledger_label_write(const rn_rule *rule, ration_text key, char *room);

/* A copy in `texts`, with only the start of each value that the rule has as a secret by now. */
ration_text rn_ledger_label_mask(const rn_rule *rule, ration_text label, GStringChunk *texts);

/* One for each part of the rule's key, as ration_key_usage has them, with the texts in `texts`.
 * False if it is not a label of such a key. */
bool rn_ledger_label_read(const rn_rule *rule, ration_text label, ration_attribute *attributes,
                          GStringChunk *texts);

/* A rule of the generation in force, which it holds. */
typedef struct rn_ledger_rule {
    ration_engine *engine;
    rn_generation *generation;
    const rn_rule *rule; /* NULL if there is none with ledgers */
    ration_counter *counter;
    rn_store *store;
} rn_ledger_rule;

/* By its name, or if that is NULL by its id. */
rn_ledger_rule rn_ledger_rule_find(ration_engine *engine, const char *name, uint64_t id);
void rn_ledger_rule_clear(rn_ledger_rule *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rn_ledger_rule, rn_ledger_rule_clear)

/* As `read_ledgers` in store/store.h, for a query that has only its last three fields. */
ration_status rn_ledgers_read(const rn_ledger_rule *rule, rn_ledger_query *query, GPtrArray *found,
                              char **error);

typedef struct rn_ledger_change {
    rn_ledger_action action;
    rn_digest digest;
    ration_text label;
    rn_period given;
    int64_t given_used;
} rn_ledger_change;

/* Makes them in order, and waits until they are in the store. */
ration_status rn_ledgers_change(const rn_ledger_rule *rule, const rn_ledger_change *changes,
                                size_t count, char **error);

/* The system clock's time. */
int64_t rn_ledgers_now_us(ration_engine *engine);

ration_period rn_period_show(ration_engine *engine, const rn_ledger *ledger,
                             const rn_period *period);

#endif
