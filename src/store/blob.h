/* Tables whose states are words of any number, each kept until a time. The state file and snapshots
 * save them as they save use, without knowing what they mean. */
#ifndef RATION_STORE_BLOB_H
#define RATION_STORE_BLOB_H

#include "core/memory/memory.h"

typedef struct rn_blob {
    uint32_t count, room;
    uint64_t words[];
} rn_blob;

/* The kinds of such tables: see ledger.h, memo.h, reserve.h, fair.h and redis/standby/copy.h. */
extern const rn_algorithm rn_ledgers, rn_memos, rn_books, rn_reservations, rn_shares, rn_tenants,
    rn_standby_copies;

/* One of those, or an algorithm. NULL if the name is neither's. */
const rn_algorithm *rn_kind_named(const char *name);

/* Gives a state that many words, and keeps those that it had. False without memory. */
bool rn_blob_resize(rn_state *state, size_t count, rn_account *account);

/* A place in a table, locked from _open to _close. */
typedef struct rn_blob_place {
    rn_table *table;
    uint64_t fingerprint;
    int64_t now_us;
    rn_segment *segment;
    rn_state *state; /* or NULL */
    uint64_t *words;
    size_t count; /* 0 if there is nothing, or it has expired */
} rn_blob_place;

void rn_blob_open(rn_blob_place *place, rn_table *table, uint64_t fingerprint, int64_t now_us);

/* After the segment has been swept. */
void rn_blob_find_again(rn_blob_place *place);

/* Sets `count`, and may move `words`. False, and no change, without memory. */
bool rn_blob_set_count(rn_blob_place *place, size_t count);

/* The same, but it first frees what it can of the whole memory if it must. */
bool rn_blob_secure(rn_blob_place *place, size_t count);

/* After any change. A time that has come removes the words. */
void rn_blob_keep_until(rn_blob_place *place, int64_t until_us);

static inline void rn_blob_close(rn_blob_place *place)
{
    rn_unlock(&place->segment->lock);
}

typedef void rn_blob_visitor(void *context, uint64_t fingerprint, const rn_state *state);

/* Shows each live state from the fingerprint `from` to the end of its segment, in order and under
 * that lock. Returns where to go on, or 0 after the last. */
uint64_t rn_blobs_walk(rn_table *table, uint64_t from, int64_t now_us, rn_blob_visitor *visit,
                       void *context);

#endif
