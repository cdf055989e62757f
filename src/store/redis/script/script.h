/* Transactions as calls of a Lua script, which is the memory store's twin inside Redis. This turns
 * them into arguments and replies into answers, and does no I/O. Times are microseconds. */
#ifndef RATION_STORE_REDIS_SCRIPT_SCRIPT_H
#define RATION_STORE_REDIS_SCRIPT_SCRIPT_H

#include "core/algorithm/algorithm.h"
#include "core/algorithm/overdraft.h"
#include "store/annex.h"
#include "store/ledger.h"
#include "store/memo.h"

#include <glib.h>
#include <ration/engine.h>

/* The Cluster slot of every Redis key that has this digest, whatever its rule and prefix. */
unsigned rn_digest_slot(const rn_digest *digest);

/* What this node does for a claim that Redis does not answer. */
typedef enum rn_script_standby {
    RN_STANDBY_NONE,
    RN_STANDBY_DECIDES, /* on its share of the limit */
    RN_STANDBY_ALLOWS,  /* unless the key is blocked */
    RN_STANDBY_RECORDS  /* what cannot be denied, and leaves a check or peek unanswered */
} rn_script_standby;

/* What a job does in place of its operation. See mend.lua. */
typedef enum rn_script_mend {
    RN_MEND_NONE,
    RN_MEND_BLOCK, /* the key is blocked for at least `block_for`, and as its late terms say */
    RN_MEND_PUT_BACK,
    RN_MEND_ADD_HOLD,
    RN_MEND_NAME_HOLD,
    RN_MEND_RESET,
    RN_MEND_COUNT
} rn_script_mend;

/* What else the annex of a write that comes late has. Its pause may have ended. */
typedef struct rn_late_terms {
    uint64_t estimate; /* of a reservation that its charge makes */
    int64_t lag;       /* by which a log's period has been cut for that charge */
    int64_t forgiven_after;
    uint8_t block_count;
} rn_late_terms;

/* One limit's part in a job. */
typedef struct rn_script_claim {
    uint64_t rule_id;
    rn_digest digest;
    rn_ledger_terms
        *ledger; /* these three as in store/claim.h; a memo's claim is its job's first */
    rn_memo *memo;
    rn_annex *annex;
    const rn_limit *limit;
    uint64_t cost;
    int64_t block_for; /* 0 is off */
    ration_algorithm algorithm;
    bool shadow, any_of, peeks; /* as in memory/transaction.h */
    rn_overdraft overdraft;     /* likewise; never with `extra` */

    /* For a lease: a check that charges also charges up to this many more units, as far as they
     * fit at once. The answer sets it to the number that it did. */
    uint64_t extra;

    /* The answer, with any block worked in. */
    bool failed; /* the stored value is not ours, so this claim had no say and changed nothing */
    bool charged;
    bool overdrew; /* by `overdrawn` units, and is not `charged` */
    ration_reason reason;
    uint64_t overdrawn;
    rn_outcome outcome;
    int64_t charged_at; /* in Redis's time; an undo reads it, and the charge's `reset_after` */
    struct {
        uint64_t room;
        int64_t drains_after, blocked_for;
        rn_block block; /* its times count from then, and are 0 if they have passed */
        int64_t at;     /* by Redis's own clock */
    } told;             /* the key's use and its block, apart */

    /* The standby's. */
    rn_script_standby standby;
    bool stood_in;     /* it gave the answer, or that of the charge to undo */
    int64_t refill_us; /* as in rn_answer */
    uint64_t hash;
} rn_script_claim;

static inline bool rn_script_claim_has_counter(const rn_script_claim *claim)
{
    return !claim->memo && (!claim->ledger || claim->ledger->action == RN_LEDGER_FOLLOW);
}

static inline const rn_hold_id *rn_script_claim_hold(const rn_script_claim *claim,
                                                     const rn_hold_id *of_job)
{
    return rn_annex_hold(claim->annex, rn_algorithm_of(claim->algorithm), of_job);
}

static inline void rn_script_claim_undo(rn_script_claim *claim, const rn_receipt *receipt)
{
    claim->cost = receipt->cost;
    claim->charged_at = receipt->at;
    claim->outcome.reset_after = receipt->drained_at - receipt->at;
}

/* One operation on distinct keys, all or nothing. On Cluster they share a slot. */
typedef struct rn_script_job {
    ration_op op;
    bool vetoed; /* a check that is denied elsewhere: it may start blocks, but charges nothing */
    bool starts_no_block;

    /* With RATION_REFUND: takes back `cost` of the charge made at `charged_at`, or the slots of
     * `hold`, as rn_undo does in memory. */
    bool undo;
    bool is_put_off; /* the answer: the call had done enough work, so send this job again */
    rn_script_mend mend;

    int64_t now; /* a virtual time, or -1 for Redis's own */
    rn_hold_id hold;
    rn_script_claim **claims;
    size_t claim_count;
} rn_script_job;

/* The source of the script. */
extern const char rn_decide_lua[];

/* Builds calls one after another, and stops allocating once it has grown to fit. */
typedef struct rn_script_writer rn_script_writer;

rn_script_writer *rn_script_writer_new(const char *prefix); /* which holds no brace */
void rn_script_writer_free(rn_script_writer *writer);

/* Appends what follows the script in EVALSHA (the count of keys, the keys and the arguments) as
 * RESP bulk strings, and returns how many. The jobs run in order. `redis_now` is an estimate of
 * Redis's clock, by which calendar windows are picked. If that clock is past `redis_deadline` when
 * the call arrives, the script does nothing. */
size_t rn_script_write(rn_script_writer *writer, rn_script_job *const *jobs, size_t job_count,
                       int64_t redis_now, int64_t redis_deadline, GString *out);

/* Each slot has a key that holds its epoch, which changes when Redis loses its data. From now on
 * calls read that of `slot`, and do nothing if it is not `epoch`. Any will do for 0. A call that
 * `doubts` also starts an epoch if the server is not the one that started the last. */
void rn_script_writer_expect(rn_script_writer *writer, unsigned slot, uint32_t epoch, bool doubts);

/* The epoch that such a call found, or 0 if the reply has none. */
uint32_t rn_script_epoch_of(ration_text reply, uint32_t expected);

/* Fills in the answers from the script's reply, which is one bulk string. Returns NULL, or a static
 * sentence on why there are none, such as that the call came too late. */
const char *rn_script_read(ration_text reply, rn_script_job *const *jobs, size_t job_count);

/* A second script says that a node is alive, or no longer is. Its reply is the integer count of the
 * nodes heard from in the last five seconds, plus these flags. */
extern const char rn_heartbeat_lua[];
#define RN_BEAT_WAS_MISSING (INT64_C(1) << 32) /* Redis did not know this node */
#define RN_BEAT_SEES_OLDER (INT64_C(1) << 33)  /* nodes that do not publish their changes */
#define RN_BEAT_SEES_NEWER (INT64_C(1) << 34)  /* nodes of the next format */

typedef enum rn_beat {
    RN_BEAT_ALIVE,
    RN_BEAT_RESTING, /* in as few commands as can be: it tidies nothing, and sees no newer nodes */
    RN_BEAT_ANNOUNCING,
    RN_BEAT_LEAVING
} rn_beat;

size_t rn_heartbeat_write(rn_script_writer *writer, uint64_t node_id, rn_beat beat,
                          int64_t redis_now, GString *out);
unsigned rn_heartbeat_slot(void);

#endif
