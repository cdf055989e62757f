/* The replies of one round, kept in order in its memo until the engine has decided. */
#ifndef RATION_SERVER_RESP_MEMO_H
#define RATION_SERVER_RESP_MEMO_H

#include "server/resp/call.h"

typedef struct resp_deferred resp_deferred;

/* Writes a reply from the round's decisions, starting at `first`. */
typedef void resp_writer(const resp_deferred *reply, const decision_round *round, size_t first,
                         GString *out);

/* A reply that needs decisions. It is used where it lies in the memo, at any alignment. */
struct __attribute__((packed, may_alias)) resp_deferred {
    size_t written_size; /* of the finished replies that precede it, and lie just behind it */
    resp_writer *write;
    uint32_t decision_count;
    resp_version version;
    int64_t detail; /* for `write` */
};

/* Points the call at an empty round. */
void resp_memo_begin(resp_call *call, decision_round *round);

/* Leaves a place for the reply to the requests that were added last. */
void resp_defer(resp_call *call, resp_writer *write, size_t decision_count, int64_t detail);

/* No reply may follow. */
void resp_memo_end(resp_call *call);

/* The first reply that has not been written. It starts from zero. */
typedef struct resp_cursor {
    size_t entry; /* its place in the memo */
    size_t decision;
} resp_cursor;

/* For a round that is no longer pending. Writes the replies that are decided; true if that is all.
 */
bool resp_memo_write(const decision_round *round, resp_cursor *cursor, GString *out);

/* If the engine refused the request, writes its reason as an error and returns true. */
static inline bool resp_write_refusal(GString *out, ration_decision *decision)
{
    return decision->status != RATION_OK &&
           !resp_write_error(out, "ERR %s", ration_decision_message(decision));
}

#endif
