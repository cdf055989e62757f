/* One thread's way to the engine, for any protocol. Requests go in rounds, which a store may answer
 * later. Rounds and decision objects are pooled here, so that a connection holds none when idle.
 *
 * A few bytes of request can make for megabytes of decisions, so a round is decided in pieces of
 * bounded size and time. Most rounds are one piece. Other connections are served between pieces,
 * and while the pending pieces of a thread are too large together, further ones wait their turn. */
#ifndef RATION_SERVER_REQUEST_DECIDER_H
#define RATION_SERVER_REQUEST_DECIDER_H

#include "server/net/session.h"
#include "server/request/list.h"
#include "util/io/mailbox.h"

#include <ration/piece.h>

#define DECIDER_MAX_HELD 10000

typedef struct decider decider;

typedef struct decision_round {
    request_list requests;
    GString *memo;        /* for the protocol: what it must remember to write the replies */
    bool pending;         /* a piece is under way or waits for its turn, or the round is held */
    size_t decided_count; /* of its requests, once it is not pending */

    /* Private. */
    decider *owner;
    GPtrArray *decisions; /* from that of request `first` on */
    size_t first;
    const ration_direct *directs;
    const ration_overdraft *overdrafts;
    ration_piece piece;
    bool is_inline;   /* the piece waits for no store, and only lets others go first */
    size_t left_size; /* as counted by the decider once nobody waits for the round */
    GList turn;
    net_link link;
    rn_task completion;
    uv_timer_t hold;
    int64_t submitted_ns, answered_ns;
} decision_round;

/* Sees each piece once, on the decider's thread, as soon as it has its answers. They took
 * `latency_ns`, of which `store_ns` was spent waiting for a store; that is negative if none was. */
typedef void decider_observer(void *context, ration_decision *const *decisions, size_t count,
                              int64_t latency_ns, int64_t store_ns);

/* A pending round keeps `loop` running. */
decider *decider_new(ration_engine *engine, uv_loop_t *loop);

/* Before the first round. */
void decider_observe(decider *self, decider_observer *observer, void *context);

/* Only after the loop has ended and its handles are closed. */
void decider_free(decider *self);

/* Around other work that uses the engine on this thread's behalf. */
void decider_begin_job(decider *self);
void decider_end_job(decider *self);

/* Whether the engine has a round or a job, or will get more of a round. A round that is only held
 * does not count. */
bool decider_is_busy(const decider *self);

/* An empty round. */
decision_round *round_begin(decider *self);

/* Sends the first piece of the requests to the engine. If that leaves the round pending, `link` is
 * resumed on this thread when it no longer is. */
void round_submit(decision_round *round, net_link link);

/* For a round that is not pending and has undecided requests. Drops the answers before `index` and
 * sends the next piece, which always leaves the round pending. */
void round_go_on(decision_round *round, size_t index);

static inline bool round_is_decided(const decision_round *round)
{
    return round->decided_count == request_list_count(&round->requests);
}

/* The answer to a decided request, for a round that is not pending. */
static inline ration_decision *round_decision(const decision_round *round, size_t index)
{
    return g_ptr_array_index(round->decisions, index - round->first);
}

static inline ration_op round_op(const decision_round *round, size_t index)
{
    return g_array_index(round->requests.requests, ration_request, index).op;
}

/* About how many bytes the round needs, with its decisions. */
size_t round_size(const decision_round *round);

/* The same for its requests and one piece, which may be asked while it is pending. */
size_t round_peak_size(const decision_round *round);

/* Makes a round that has its answers pending again, until at least `delay_us` from now. False, with
 * nothing done, if this thread holds DECIDER_MAX_HELD rounds. Otherwise its memo may have moved,
 * and its requests may have lost their texts. */
bool round_hold(decision_round *round, int64_t delay_us);

/* Gives the round back. It may be pending, and its link is then not resumed. Its undecided requests
 * are still decided, unless too many have been left like that. */
void round_end(decision_round *round);

#endif
