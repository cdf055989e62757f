/* How the answers of several limits make one verdict. */
#ifndef RATION_CORE_ALGORITHM_VOTE_H
#define RATION_CORE_ALGORITHM_VOTE_H

#include <ration/ration.h>

/* Zeroed memory allows. */
typedef struct rn_vote {
    bool is_denied;
    bool has_any_of, any_allows;
} rn_vote;

/* A shadow has no say. Those marked `any_of` deny only if all of them do. */
static inline void rn_vote_add(rn_vote *vote, bool shadow, bool any_of, ration_reason reason)
{
    if (shadow)
        return;
    vote->is_denied |= !any_of && reason;
    vote->has_any_of |= any_of;
    vote->any_allows |= any_of && !reason;
}

static inline bool rn_vote_allows(rn_vote vote)
{
    return !vote.is_denied && vote.has_any_of == vote.any_allows;
}

#endif
