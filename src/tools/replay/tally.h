/* Counts of answers: in all, by key and over time. */
#ifndef RATION_TOOLS_REPLAY_TALLY_H
#define RATION_TOOLS_REPLAY_TALLY_H

#include "util/text/text.h"

#define BUSIEST_SHOWN 5

/* What is not denied is allowed, which includes the delayed. */
typedef struct counts {
    uint64_t requests;
    uint64_t denied;
    uint64_t delayed;
    uint64_t shadow_denied; /* of the allowed, those that a shadow rule would have denied */
} counts;

static inline void counts_add(counts *sum, counts more)
{
    sum->requests += more.requests;
    sum->denied += more.denied;
    sum->delayed += more.delayed;
    sum->shadow_denied += more.shadow_denied;
}

typedef struct key_tally {
    counts counts;
    struct key_tally *client; /* of a rule's key that has `ip` in it, once that is known */
    struct key_study *study;  /* or NULL; owned */
    size_t size;
    char bytes[];
} key_tally;

static inline ration_text key_tally_text(const key_tally *key)
{
    return (ration_text){key->bytes, key->size};
}

typedef struct moment {
    int64_t start_us;
    counts counts;
} moment;

typedef struct tally {
    counts counts;
    uint64_t capacity_denied; /* of the denied, those for want of memory */
    GHashTable *keys;         /* key_tally by fingerprint */
    int64_t moment_us;        /* the length of a moment; they align to the epoch */
    moment current;
    moment busiest[BUSIEST_SHOWN]; /* the busiest first; those unused have no requests */
} tally;

void tally_init(tally *sum, int64_t moment_us);
void tally_clear(tally *sum);

/* NULL for a key that has not been added. */
key_tally *tally_find(const tally *sum, uint64_t fingerprint);

/* Finds or adds a key. Clients choose keys, so the fingerprint comes from a keyed hash. */
key_tally *tally_key(tally *sum, uint64_t fingerprint, ration_text key);

/* Ends the current moment, and starts the one that holds the time. */
void tally_turn(tally *sum, int64_t time_us);

/* Time never goes back. `key` may be NULL. */
static inline void tally_add(tally *sum, key_tally *key, int64_t time_us, counts answer)
{
    if (time_us - sum->current.start_us >= sum->moment_us)
        tally_turn(sum, time_us);
    counts_add(&sum->counts, answer);
    counts_add(&sum->current.counts, answer);
    if (key)
        counts_add(&key->counts, answer);
}

/* Up to `most` key_tally: the most denied first, then by a shadow, then the most delayed, then the
 * busiest. */
GPtrArray *tally_worst_keys(const tally *sum, size_t most);

#endif
