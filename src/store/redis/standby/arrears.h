/* What Redis has yet to learn of a key, as a list of writes, and the sending of those. A write
 * stays in its list until Redis has confirmed it, or it no longer counts. For the remote's thread.
 */
#ifndef RATION_STORE_REDIS_STANDBY_ARREARS_H
#define RATION_STORE_REDIS_STANDBY_ARREARS_H

#include "core/base/clock.h"
#include "store/redis/remote.h"
#include "store/redis/standby/key.h"
#include "store/redis/standby/standby.h"

typedef struct rn_write {
    ration_op op;
    rn_script_mend mend;
    bool is_undo;
    rn_amount amount;
    /* Of a reset; or in Redis's time, of the charge to undo or the answer to put back. */
    int64_t at_us;
    /* When that reset's block, or that charge, was to end; or the key's use does. */
    int64_t other_us;
    int64_t joins_until_us;  /* a later write that ends by then may be added to this one */
    int64_t counts_until_us; /* it is written until then, or until its amount ends */
    union {
        rn_hold_id hold;
        struct {
            uint64_t name, estimate;
        } reservation; /* under a rate; it expires at `other_us` */
    };
    rn_window window;  /* that a ledger has it in, by Redis's clock */
    bool is_only_kept; /* in the ledger, as it does not count against the limit */

    bool was_sent;   /* so Redis may have it */
    bool is_sent;    /* and its answer is awaited */
    bool is_void;    /* a reset came meanwhile, so it is not sent again */
    bool is_counted; /* against the cap */
    GList link;
} rn_write;

typedef struct rn_arrears {
    rn_known_key *key;
    GQueue writes;
    rn_write *spare; /* so that noting the next write cannot fail */
    GList link;
    GList stale_link; /* without data unless it is among the backlog's `stale` */

    /* How this node counts the key meanwhile. */
    unsigned node_count; /* when the share started, or 0 before */
    uint64_t seed;       /* the part of that which stands for the use that Redis told */
    rn_state share;
} rn_arrears;

typedef struct rn_backlog {
    rn_remote *remote;
    rn_clock *clock;
    rn_known_keys keys;
    GQueue arrears; /* those tried longest ago first */
    rn_standby_links links;
    GQueue stale;   /* arrears that have changed since their copy was made */
    rn_jumps jumps; /* see rn_backlog_jumps */
    size_t sent_count;
    void (*confirmed)(struct rn_backlog *backlog); /* a write was */
} rn_backlog;

static inline int64_t rn_backlog_now_us(const rn_backlog *backlog)
{
    return rn_clock_now_ns(backlog->clock) / 1000;
}

/* How the clock that windows follow stands to this node's. That is Redis's, once it is known. */
const rn_jumps *rn_backlog_jumps(rn_backlog *backlog);

static inline int64_t rn_backlog_skew_us(rn_backlog *backlog)
{
    return rn_backlog_jumps(backlog)->skew_ns / 1000;
}

/* Pins the claim's key, with room for one more write. NULL without memory. */
rn_arrears *rn_arrears_open(rn_backlog *backlog, const rn_script_claim *claim, int64_t now_us);

/* Frees them if no write is left. The key must not be locked. */
void rn_arrears_close(rn_backlog *backlog, rn_arrears *arrears);

/* Appends a write, or adds it to the last. It takes the spare one. */
void rn_arrears_add(rn_arrears *arrears, rn_write write);

/* For a charge that no longer makes a reservation: adds it to its neighbours, where it can. */
void rn_arrears_join(rn_backlog *backlog, rn_arrears *arrears, rn_write *write);

/* Turns a charge or refund that no longer counts against the limit into one for the key's ledger
 * alone. False if it is no such write. */
bool rn_write_keep_for_ledger(const rn_known_key *key, rn_write *write);

/* Appends a write to a key that is locked, whatever the cap says. */
void rn_arrears_restore(rn_backlog *backlog, rn_known_key *key, rn_write write);

/* Removes one that is not being sent. */
void rn_arrears_remove(rn_backlog *backlog, rn_arrears *arrears, rn_write *write);

void rn_arrears_drop_share(rn_backlog *backlog, rn_arrears *arrears);

/* For a locked key: if Redis has lost its data since it told of the key, that is to be put back,
 * ahead of any other write. */
void rn_arrears_put_back(rn_backlog *backlog, rn_known_key *key, int64_t now_us);

/* Sends the writes that are not on their way, if Redis can be reached, and closes the arrears. */
void rn_arrears_send(rn_backlog *backlog, rn_arrears *arrears);

#endif
