/* A ledger: the totals of one key's present and past windows, and the shares of its limit that it
 * has reached. It changes in the same step as the key's counter, so it is as exact and as durable.
 *
 * It also mirrors that counter, and each step first brings the lower of the two up to the other. So
 * use from before the rule had a ledger enters the total, and use that was imported, or that the
 * counter had no room for, holds against the limit. store/redis/script/ledger.lua is the twin. */
#ifndef RATION_STORE_LEDGER_H
#define RATION_STORE_LEDGER_H

#include "store/blob.h"
#include "store/digest.h"

#include <glib.h>

#define RN_MOST_SHARES 8

/* How long an event that nobody confirms is kept. */
#define RN_DUE_US (INT64_C(400) * 86400 * G_USEC_PER_SEC)

/* Times are by the wall clock. No two periods of a ledger overlap. */
typedef struct rn_period {
    int64_t start, end;
    int64_t first_start; /* before any anchor moved it; this names it */
    int64_t last;        /* the time of its last change */
    int64_t total;
    int64_t imported, imported_at; /* that part of the total, and its own `last`; or zeros */
    int64_t limit;                 /* as of the last change, or RATION_UNLIMITED */
    int64_t due_since;             /* since when the next two have differed, if they do */
    int64_t reached, confirmed;    /* in parts per million; an event is due while they differ */
} rn_period;

/* The words of a blob. The label follows the periods, which are oldest first. */
typedef struct rn_ledger {
    int64_t at, end, used; /* the counter's */
    rn_digest digest;
    int64_t keep_us; /* as of its last change */
    int64_t period_count, label_size;
    rn_period periods[];
} rn_ledger;

static inline size_t rn_ledger_words(size_t period_count, size_t label_size)
{
    return (sizeof(rn_ledger) + period_count * sizeof(rn_period) + label_size + 7) / 8;
}

static inline ration_text rn_ledger_label(const rn_ledger *self)
{
    return (ration_text){(const char *)(self->periods + self->period_count),
                         (size_t)self->label_size};
}

/* NULL unless the words are one. */
rn_ledger *rn_ledger_of(void *words, size_t count);

bool rn_ledger_is_due(const rn_ledger *ledger);

typedef enum rn_ledger_action {
    RN_LEDGER_FOLLOW,  /* what the job does to the counter */
    RN_LEDGER_RECORD,  /* the same, but the counter has no part: the key is unlimited or exempt */
    RN_LEDGER_IMPORT,  /* `given`, of which `given_used` holds against the limit */
    RN_LEDGER_CONFIRM, /* the event `given.confirmed` of the period `given.first_start` */
    RN_LEDGER_RENEW    /* only its label, and how long it is kept */
} rn_ledger_action;

/* What a claim on a fixed window says of its ledger. */
typedef struct rn_ledger_terms {
    uint64_t id;
    rn_table *table;
    rn_ledger_action action;
    int64_t keep_us; /* a period is kept for so long after its end */
    int64_t limit;
    uint32_t shares[RN_MOST_SHARES]; /* rising, and then zeros */
    ration_text label;               /* the store does not read it; NULL data keeps the old one */
    rn_window window;                /* of a write that comes late; else zero */
    const rn_period *given;
    int64_t given_used;

    /* The answer. */
    bool has_changed, is_due;
    bool has_news; /* an event has become due; only the caller clears this */
} rn_ledger_terms;

/* What a job did for one claim. */
typedef struct rn_ledger_step {
    const rn_limit *limit;
    const rn_jumps *jumps;
    rn_digest digest;
    uint64_t counted_before; /* by the counter, once it was brought up */
    int64_t change;          /* of the total */
    int64_t counted_change;
    bool is_charged;
    int64_t undone_at_us; /* the time of the charge that was taken back, or -1 */
} rn_ledger_step;

/* These two take the ledger's open place, which may be empty. The first gives the use that the
 * counter should have at least. */
uint64_t rn_ledger_counted(const rn_blob_place *place, const rn_limit *limit,
                           const rn_jumps *jumps);
void rn_ledger_write(rn_blob_place *place, rn_ledger_terms *terms, const rn_ledger_step *step);

#define RN_NO_CURSOR "that is no cursor; give the \"next\" of the page before"

/* Which ledgers to read, and the place among them. */
typedef struct rn_ledger_query {
    uint64_t id;
    rn_table *table;
    const rn_memory *hashing; /* whose fingerprints that table has */
    const rn_digest *digest;  /* of the only one, or NULL */
    bool only_due;
    int64_t now_us;
    char *cursor; /* NULL at first and after the last page; else the store's, to g_free */
} rn_ledger_query;

static inline uint64_t rn_ledger_fingerprint(const rn_memory *hashing, const rn_digest *digest)
{
    return rn_memory_fingerprint(hashing, digest->bytes, sizeof digest->bytes);
}

#endif
