/* Deciding a long list of requests a bounded piece at a time. */
#ifndef RATION_PIECE_H
#define RATION_PIECE_H

#include <ration/overdraft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Bounds on one submission, for a caller whose clients choose how much is asked at once. */
typedef struct ration_piece {
    size_t most_bytes; /* no further request is begun once the decisions need this much, */
    int64_t most_us;   /* or after about this long */

    size_t count; /* the requests that were taken: the first, and those after it that fitted */
    size_t bytes; /* that their decisions need for rules and keys */
    uint64_t reserved[4];
} ration_piece;

/* ration_engine_submit_overdraft for as many requests as fit the piece, which is filled in before
 * `done` can be called. The other requests and decisions are left alone. */
RATION_API ration_status ration_engine_submit_piece(
    ration_engine *engine, const ration_request *requests, const ration_direct *directs,
    const ration_overdraft *overdrafts, ration_decision *const *decisions, size_t count,
    ration_piece *piece, ration_done_fn done, void *context);

#ifdef __cplusplus
}
#endif

#endif
