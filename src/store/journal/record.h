/* The state of keys as records of little-endian 64-bit words, which docs/state-format.md lays out.
 * A later record of a key replaces or amends the earlier ones. The layout is part of format 1. */
#ifndef RATION_STORE_JOURNAL_RECORD_H
#define RATION_STORE_JOURNAL_RECORD_H

#include "core/memory/memory.h"

#include <glib.h>

typedef enum rn_record_kind {
    RN_RECORD_KEY = 1,
    RN_RECORD_BLOCK,
    RN_RECORD_LOG_END, /* the newest entries of a sliding log */
    RN_RECORD_HOLD     /* the slots of one ticket, or one value */
} rn_record_kind;

#define RN_KIND_BITS 8 /* of a record's second word; the rest counts the words that follow */

/* Says what an operation touched. The values are read when the record is written, so changes may
 * be reported in any order. */
typedef struct rn_change {
    rn_table *table;
    uint64_t fingerprint;
    rn_record_kind kind;
    int64_t from_expiry; /* of a log's end: no entry that expires earlier was added */
    rn_hold_id hold;
} rn_change;

/* These three append to `out`, and may run beside decisions. */
void rn_record_change(const rn_change *change, GByteArray *out);

/* Records the live keys from the fingerprint `from` to the end of its segment. Returns where to go
 * on, or 0 after the last segment. */
uint64_t rn_record_segment(rn_table *table, uint64_t from, int64_t now_us, GByteArray *out);

/* The same for the cells of that segment that are marked as changed, and clears its marks. With
 * NULL for `out` it only clears them. */
uint64_t rn_record_changed(rn_table *table, uint64_t from, int64_t now_us, GByteArray *out);

/* Adds to every time in the records, stopping at 0. False if they are malformed. */
bool rn_shift_records(const rn_algorithm *algorithm, void *records, size_t size, int64_t by_us);

#endif
