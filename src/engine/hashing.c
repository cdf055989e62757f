#include "engine/hashing.h"

#define MOST_KEYS 32

/* Each key has a run of items, as a user's rate and quota share theirs. */
typedef struct pile {
    size_t count;
    rn_bytes keys[MOST_KEYS];
    struct {
        rn_item *first, *end;
    } runs[MOST_KEYS];
} pile;

static void hash_pile(pile *self, const rn_memory *memory)
{
    uint64_t hashes[MOST_KEYS];
    rn_siphash_many(memory->hash_key, self->keys, self->count, hashes);
    for (size_t i = 0; i < self->count; i++) {
        for (rn_item *item = self->runs[i].first; item < self->runs[i].end; item++) {
            item->claim.fingerprint = rn_as_fingerprint(hashes[i]);
            if (item->place == RN_LOCAL)
                item->home = rn_prefetch(item->claim.counter->table, item->claim.fingerprint);
        }
    }
    self->count = 0;
}

void rn_hash_keys(ration_decision *const *decisions, size_t count)
{
    const ration_engine *engine = rn_decision_of(decisions[0])->engine;
    pile keys;
    keys.count = 0;
    for (size_t i = 0; i < count; i++) {
        rn_decision *decision = rn_decision_of(decisions[i]);
        if (!decision->hashes_later || decision->answer.status != RATION_OK)
            continue;
        decision->hashes_later = false;
        ration_text last = {0};
        RN_EACH_ITEM (item, decision) {
            ration_text key = item->claim.key;
            if (!key.size) {
                item->claim.fingerprint = engine->keyless_fingerprint;
            } else if (key.data == last.data && key.size == last.size) {
                keys.runs[keys.count - 1].end++;
            } else {
                if (keys.count == MOST_KEYS)
                    hash_pile(&keys, engine->memory);
                keys.keys[keys.count] = (rn_bytes){key.data, key.size};
                keys.runs[keys.count].first = item;
                keys.runs[keys.count++].end = item + 1;
            }
            last = key;
        }
    }
    hash_pile(&keys, engine->memory);
}
