/* Reservations: charges whose cost is an estimate, which a ticket settles once.
 *
 * Each has a blob of its own, and each key with any has a book. A reservation belongs to an era of
 * its book, and a refund or reset that empties the key starts another.
 *
 * A bucket gives back no more than leaves it what came later, as settled so far. That may all still
 * be owed, and whatever is owed beyond it would be less had the earlier charge been less. So its
 * book lays all charges end to end, and notes for each run of settled ones how much less they came
 * to. store/redis/script/reserve.lua is the twin. */
#ifndef RATION_STORE_RESERVE_H
#define RATION_STORE_RESERVE_H

#include "store/blob.h"

typedef struct rn_reserve_terms {
    int64_t hold_for; /* 0 is off */
    rn_table *books, *reservations;
    uint64_t name;     /* of the reservation, from its ticket; 0 without one */
    uint64_t estimate; /* as that ticket says, for when a shared store cannot be asked */

    bool has_changed; /* the answer */
} rn_reserve_terms;

/* One claim's work on its book, which is locked from _open to _close. */
typedef struct rn_booking {
    rn_reserve_terms *terms;
    rn_blob_place place;
    bool is_of_bucket;
} rn_booking;

typedef struct rn_reservation {
    int64_t charged_at, drained_at; /* as in its receipt */
    uint64_t estimate;
    uint64_t charged; /* less than that if it was charged late, when some had come back */
    uint64_t era, start;
} rn_reservation;

/* What settling for less than the estimate takes back from the counter. */
typedef struct rn_settlement {
    rn_receipt receipt;
    bool is_void;  /* the key has been emptied since, so nothing */
    uint64_t kept; /* as in rn_part_details */
} rn_settlement;

static inline uint64_t rn_reservation_fingerprint(const rn_reserve_terms *terms, uint64_t of_key)
{
    return rn_as_fingerprint(terms->name ^ of_key);
}

void rn_booking_open(rn_booking *self, rn_reserve_terms *terms, const rn_algorithm *algorithm,
                     uint64_t fingerprint, int64_t now_us);

static inline void rn_booking_close(rn_booking *self)
{
    rn_blob_close(&self->place);
}

/* Ahead of a check: makes room for its reservation. False if there is none. If so, _enter follows,
 * with NULL unless the check was charged. */
bool rn_booking_prepare(rn_booking *self);
void rn_booking_enter(rn_booking *self, const rn_receipt *receipt);

/* After any other charge, and after the key was emptied. */
void rn_booking_note_charge(rn_booking *self, uint64_t cost);
void rn_booking_note_emptied(rn_booking *self);

/* False if it is spent or has run out. */
bool rn_booking_find(rn_booking *self, rn_reservation *found);

/* A mark in a reservation's place, for `hold_for` and as far as there is memory. */
void rn_booking_mark(rn_booking *self);
bool rn_booking_is_marked(rn_booking *self);

/* These two take one that was found. */
void rn_booking_renew(rn_booking *self);
rn_settlement rn_booking_spend(rn_booking *self, const rn_reservation *found, uint64_t cost);

#endif
