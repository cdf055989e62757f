/* A decision object: the public answer, and the room in which it is worked out. */
#ifndef RATION_ENGINE_DECISION_H
#define RATION_ENGINE_DECISION_H

#include "core/memory/transaction.h"
#include "engine/awaiting.h"
#include "engine/coordinator.h"
#include "policy/selection.h"

/* The system gives this many random ids for little more than the price of one. */
#define RN_SPARE_HOLDS 8

/* One rule or direct limit that applies to the request. */
typedef struct rn_item {
    rn_claim claim;
    const rn_rule *rule; /* these two are NULL for a direct limit */
    const rn_tier *tier;
    rn_place place;
    bool is_banned;
    bool has_network_limit; /* from an override that a ticket could not find by the key's digest */
    bool is_free;           /* its key is not counted, but has a history */
    bool is_soft; /* while it is being decided, its claim has a limit that nothing reaches */

    uintptr_t home; /* for hashing.c */

    /* The coordinator's. */
    bool is_open;   /* its claim has no answer that counts yet */
    bool is_asked;  /* in a job of the present state */
    bool fell_back; /* its store failed it */
    rn_answer earlier;

    struct {
        uint64_t count, burst;
    } stated; /* of a soft limit */

    ration_rule_decision answer;
    rn_ledger_terms ledger; /* if its claim points here */
} rn_item;

typedef struct rn_item_annex {
    rn_annex stored;                  /* first, so that a claim leads here */
    size_t tenant_start, tenant_size; /* in the decision's `tenants` */
} rn_item_annex;

typedef struct rn_decision {
    ration_decision answer; /* first, so that the public pointer is this one */
    ration_engine *engine;
    rn_generation *generation; /* kept from one use to the next, which saves a shared count */
    bool has_overrides;
    bool awaits_tables;
    bool hashes_later; /* its items get their fingerprints from rn_hash_keys */
    rn_selection *selection;
    const char *error;

    ration_op op;
    int64_t now_us;
    rn_item *items; /* in the order of the policy, or of the request's direct limits */
    size_t item_count;
    size_t any_of_count; /* of those that are no shadows */
    bool any_of_denies;  /* if there are some, in a complete decision */
    size_t item_capacity;

    /* Soft limits, ledgers or a memo. Until the decision is complete, items that the caller never
     * sees may follow the others: for the history of keys that are not counted, and last the
     * memo's. */
    bool has_extras;
    size_t hidden_count;
    rn_item *memo_item; /* or NULL */
    rn_memo memo;

    bool has_ticket;        /* if it is allowed */
    bool has_annexes;       /* some of its rules need one */
    rn_item_annex *annexes; /* one for each item */
    size_t annex_capacity;
    rn_hold_id hold;
    rn_hold_id spare_holds[RN_SPARE_HOLDS];
    size_t spare_count;
    GString *ticket;
    GString *tenants;
    GString *keys;    /* of direct limits, ledgers and a memo */
    GString *scratch; /* a ticket's bytes, or the message */
    GString *label;

    rn_progress progress;
} rn_decision;

static inline rn_decision *rn_decision_of(ration_decision *answer)
{
    return (rn_decision *)answer;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is the name being declared
#define RN_EACH_ITEM(item, decision)                                                               \
    for (rn_item *item = (decision)->items, *end_ = (item) + (decision)->item_count;               \
         (item) < end_; (item)++)
// NOLINTEND(bugprone-macro-parentheses)

/* Empties the decision and points it at the generation in force. */
void rn_decision_begin(rn_decision *decision);

/* The bytes that each item takes, with its part in the stores. */
size_t rn_item_size(const ration_engine *engine);

void rn_decision_grow(rn_decision *decision, size_t item_count);

/* Makes room for this many items, before the first is added. */
static inline void rn_decision_reserve(rn_decision *decision, size_t item_count)
{
    if (item_count > decision->item_capacity || !decision->items)
        rn_decision_grow(decision, item_count);
}

/* Appends an item whose claim still needs its limit and its key. */
static inline rn_item *rn_decision_add(rn_decision *decision, ration_counter *counter,
                                       rn_place place, uint64_t cost, rn_options options)
{
    rn_item *item = &decision->items[decision->item_count++];
    item->claim.counter = &counter->stored;
    item->claim.has_digest = false;
    item->claim.cost = cost;
    item->claim.options = options;
    item->claim.options.shadow |= decision->engine->shadow;
    item->claim.receipt.cost = 0;
    item->rule = NULL;
    item->tier = NULL;
    item->place = place;
    item->home = 0;
    item->is_open = true;
    item->has_network_limit = false;
    item->is_banned = item->is_free = item->is_soft = item->is_asked = item->fell_back = false;
    return item;
}

/* The same for a rule of the policy, whose claim gets the tier's limit. */
static inline rn_item *rn_decision_add_rule(rn_decision *decision, const rn_rule *rule,
                                            const rn_tier *tier, uint64_t cost)
{
    rn_place place = rn_place_of(decision->engine, rule->sharing);
    rn_item *item =
        rn_decision_add(decision, decision->generation->counters[rule->index], place, cost,
                        (rn_options){.block_for = rule->block_for_us,
                                     .shadow = rule->shadow,
                                     .allow_when_full = rule->allow_when_full,
                                     .durable = rule->durable,
                                     .may_lease = rule->sharing == RN_SHARING_LEASE});
    item->claim.limit = tier->limit;
    item->rule = rule;
    item->tier = tier;
    item->claim.options.on_store_error = rn_on_store_error_of(rule, place == RN_SHARED);
    if (G_UNLIKELY(decision->awaits_tables))
        rn_answer_without_tables(decision, item);
    return item;
}

static inline uint64_t rn_fingerprint_of(const ration_engine *engine, ration_text key)
{
    return key.size ? rn_memory_fingerprint(engine->memory, key.data, key.size)
                    : engine->keyless_fingerprint;
}

/* Starts to fetch the key from memory. A rule without one has one counter, which is in the cache if
 * it is busy. */
static inline void rn_item_set_key(rn_item *item, ration_text key, uint64_t fingerprint)
{
    item->claim.key = key;
    item->claim.fingerprint = fingerprint;
    if (item->place == RN_LOCAL && key.size)
        rn_prefetch_around(rn_prefetch(item->claim.counter->table, fingerprint));
}

/* Gives an item the answer that no store needs to be asked for. */
static inline void rn_item_answer(rn_item *item, rn_answer answer)
{
    item->claim.answer = answer;
    item->is_open = false;
}

/* Completes a decision that has been planned, and waits for its stores. */
static inline void rn_decide_now(rn_decision *decision)
{
    rn_waiting *waiting = NULL;
    if (decision->answer.status == RATION_OK)
        rn_coordinate(decision, &waiting);
    if (waiting)
        rn_coordinate_rest(waiting, NULL, NULL);
}

/* Not for the items of a ticket, which have no keys. */
rn_override_id rn_item_key_id(const rn_item *item);

/* Each of these completes the answer: from an error that outlives it, or from the claims. */
void rn_decision_fail(rn_decision *decision, ration_status status, const char *error);
void rn_decision_sum_up(rn_decision *decision);

#endif
