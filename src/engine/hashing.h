/* The keys of a batch are hashed several at once, and then all fetched from memory together. */
#ifndef RATION_ENGINE_HASHING_H
#define RATION_ENGINE_HASHING_H

#include "engine/decision.h"

/* Gives their fingerprints to the items of those planned decisions that `hashes_later`. */
void rn_hash_keys(ration_decision *const *decisions, size_t count);

/* Shortly before its turn, fetches the rest of what a decision's searches may read. */
RN_ALWAYS_INLINE void rn_fetch_around_keys(const rn_decision *decision)
{
    for (size_t i = 0; i < decision->item_count; i++) {
        if (decision->items[i].home)
            rn_prefetch_around(decision->items[i].home);
    }
}

#endif
