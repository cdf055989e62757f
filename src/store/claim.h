/* A claim: a cost on one key of one counter, under a limit. A policy's rule and a limit that comes
 * with a request both become one, and no store can tell which it was. Times are microseconds. */
#ifndef RATION_STORE_CLAIM_H
#define RATION_STORE_CLAIM_H

#include "core/algorithm/overdraft.h"
#include "core/memory/memory.h"
#include "store/annex.h"
#include "store/ledger.h"
#include "store/memo.h"
#include "util/on_store_error.h"

/* Keys that are counted alike, and apart from all others. */
typedef struct rn_counter {
    uint64_t id; /* the same in every process and version */
    char *name;
    const rn_algorithm *algorithm;
    rn_table *table; /* its keys in this process's memory */
    bool is_direct;  /* its id is of its name and algorithm alone */
} rn_counter;

typedef struct rn_options {
    rn_ledger_terms *ledger; /* or NULL */
    rn_memo *memo;           /* if this is not NULL, the claim is nothing else, and has no limit */
    rn_annex *annex;         /* or NULL */
    int64_t block_for;       /* 0 is off */
    int64_t revision;        /* differs between limits of one key of which one replaces the other */
    bool shadow;             /* its denial stops no other claim */
    bool any_of;             /* such claims stop the others only if all of them deny */
    bool peeks;              /* it has its say in a check, but is not charged */
    bool allow_when_full;
    bool durable; /* its answer waits until a crash could not lose the change */
    bool may_lease;
    rn_overdraft overdraft; /* only for a claim that has a cost to charge */
    rn_on_store_error on_store_error;
} rn_options;

typedef enum rn_failure {
    RN_NO_FAILURE,
    RN_UNANSWERED, /* the rest of the answer means nothing, and there is no receipt */
    RN_STOOD_IN,   /* both are good, but by what this process knows; it will pass the change on */
    RN_UNSAVED     /* the answer and the receipt are good, but a crash would lose the change */
} rn_failure;

/* With any block, or lack of room, worked in. */
typedef struct rn_answer {
    rn_outcome outcome;
    ration_reason reason;
    bool uncounted;
    bool overdrew; /* its receipt is for as much of the overdraft as fitted, and is never undone */
    rn_failure failure;
    int64_t refill_us; /* after RN_STOOD_IN: the wait until `remaining` grows, or 0 if unknown */
} rn_answer;

typedef struct rn_claim {
    rn_counter *counter;
    ration_text key;      /* a claim from a ticket has only the next two */
    uint64_t fingerprint; /* of the key, in this process's memory */
    rn_digest digest;     /* see rn_claim_digest */
    bool has_digest;
    unsigned group;
    rn_limit limit;
    uint64_t cost;
    rn_options options;

    rn_answer answer;
    rn_receipt receipt;
    uint64_t receipt_mark; /* what else the store needs to know of the charge */
} rn_claim;

/* False for a claim that is only on a memo or a ledger. */
static inline bool rn_claim_has_counter(const rn_claim *claim)
{
    const rn_ledger_terms *ledger = claim->options.ledger;
    return !claim->options.memo && (!ledger || ledger->action == RN_LEDGER_FOLLOW);
}

/* It costs more than a decision in memory, so it is worked out only when needed. */
static inline const rn_digest *rn_claim_digest(rn_claim *claim)
{
    if (!claim->has_digest)
        claim->digest = rn_digest_of(claim->key);
    claim->has_digest = true;
    return &claim->digest;
}

/* The same for equal keys of one counter, and all but never for any others. */
static inline uint64_t rn_claim_hash(const rn_claim *claim)
{
    return rn_as_fingerprint(claim->fingerprint ^ claim->counter->id);
}

/* For a claim that has its answer. */
static inline void rn_claim_set_receipt(rn_claim *claim, bool is_charged, int64_t at_us,
                                        uint64_t mark)
{
    claim->receipt = (rn_receipt){is_charged ? claim->cost : 0, at_us,
                                  at_us + claim->answer.outcome.reset_after};
    claim->receipt_mark = mark;
}

#endif
