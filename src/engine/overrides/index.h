/* The overrides that this node knows, by id, age and expiry. Any thread may call. No change copies
 * or rehashes the others, and a decision waits only while one chain is relinked. */
#ifndef RATION_ENGINE_OVERRIDES_INDEX_H
#define RATION_ENGINE_OVERRIDES_INDEX_H

#include "core/base/spinlock.h"
#include "engine/overrides/override.h"

#include <pthread.h>

#define RN_INDEX_LOCKS 64
#define RN_INDEX_SCOPE_CHAINS 1024

typedef struct rn_override_index {
    atomic_size_t count; /* with those that have expired and are not dropped yet */
    uint64_t multiplier; /* of the hash; random, so that nobody can choose keys that collide */
    rn_override *_Atomic *chains;
    atomic_size_t chain_count; /* in use */
    struct rn_scope_count *_Atomic scopes[RN_INDEX_SCOPE_CHAINS];
    struct {
        rn_spinlock lock;
        char padding[RN_CACHE_LINE - sizeof(rn_spinlock)];
    } stripes[RN_INDEX_LOCKS]; /* for deciding threads to read a chain, and for relinking one */

    pthread_mutex_t lock; /* for everything but decisions */
    GTree *by_age, *by_expiry;
    uint32_t load;
} rn_override_index;

void rn_override_index_init(rn_override_index *index);
void rn_override_index_destroy(rn_override_index *index);

/* These three are for decisions, and allocate nothing. The last two say whether an override applies
 * to a key, and copy its effect if so. */

static inline bool rn_has_overrides(const rn_override_index *index)
{
    return atomic_load_explicit(&index->count, memory_order_relaxed) != 0;
}

/* The key's own, or else that of the smallest network that holds it; `id` gets which. That takes a
 * probe, or two for a key of several parts, for each length of prefix that the rule has in use. */
bool rn_override_find(rn_override_index *index, const rn_rule *rule, uint64_t scope,
                      ration_text key, int64_t now_us, rn_override_id *id,
                      rn_override_effect *effect);

/* For a counter with this period. */
bool rn_override_find_id(rn_override_index *index, const rn_override_id *id, int64_t period,
                         int64_t now_us, rn_override_effect *effect);

/* How many the scope has, at an address that lasts as long as the index. */
const atomic_size_t *rn_override_scope_count(rn_override_index *index, uint64_t scope);

/* Takes over `override`, in place of any with that id. With NULL, it removes the id. */
void rn_override_index_set(rn_override_index *index, const rn_override_id *id,
                           rn_override *override);

/* The second call lists the ids of all that were not set since the first. */
void rn_override_index_begin_load(rn_override_index *index);
GArray *rn_override_index_not_loaded(rn_override_index *index);

/* Drops a bounded number of those that have expired, unless the index is busy. */
void rn_override_index_tidy(rn_override_index *index, int64_t now_us);

/* These three pass over those that have expired. A copy is to g_free. */
size_t rn_override_count(rn_override_index *index, int64_t now_us);
rn_override *rn_override_copy(rn_override_index *index, const rn_override_id *id, int64_t now_us);

/* Copies of up to `most`, newest first, from behind the time of creation and id of `after` if that
 * is not NULL. */
GPtrArray *rn_override_list(rn_override_index *index, const rn_override *after, size_t most,
                            int64_t now_us);

#endif
