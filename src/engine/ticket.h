/* Tickets. One holds 128 random bits that name its slots, and says in which rules and under which
 * keys it has slots and reservations. So it needs no attributes, and the engine no index of
 * tickets.
 *
 * It is those bits and then units of one size, little-endian, in Base64. A reader passes over the
 * units of rules that it does not know, as one of format 1 does over all but those of slots. */
#ifndef RATION_ENGINE_TICKET_H
#define RATION_ENGINE_TICKET_H

#include "engine/decision.h"

/* In place of a rule's id. */
enum {
    RN_UNIT_SEAL = 1, /* the last; a hash of all before it, by which damage shows */
    RN_UNIT_TERMS,    /* these two add to the place before them */
    RN_UNIT_CALL
};

enum {
    RN_TERMS_ANCHORED = 1,
    RN_TERMS_FREE = 2, /* the key is not counted, but has a history */
    RN_TERMS_OF_NETWORK = 4
};

typedef struct __attribute__((packed)) rn_unit {
    uint64_t rule_id;
    union __attribute__((packed)) {
        struct __attribute__((packed)) { /* for each rule, and last for any memo */
            uint64_t masked_fingerprint;
            uint32_t tier;
            rn_digest
                digest; /* for overrides, and for a shared store, where any node may be asked */
        } place;
        struct __attribute__((packed)) { /* as the check's attributes or network set them */
            uint64_t count, burst, period_or_anchor;
            uint32_t flags;
        } terms;
        struct __attribute__((packed)) {
            uint64_t tenant, estimate;
            uint32_t weight;
        } call;
        uint64_t seal;
    };
} rn_unit;

/* For a check that `has_ticket` and all its items: gives it a hold, and its reservations names. */
void rn_ticket_plan(rn_decision *decision);

/* Sets the answer's ticket, for such a check that is allowed. */
void rn_ticket_write(rn_decision *decision);

uint64_t rn_ticket_seal(const void *bytes, size_t size);

/* Fingerprints stay secret, or clients could search for keys that crowd one segment. */
uint64_t rn_ticket_mask(const rn_decision *decision, uint64_t rule_id);

/* The same on every node, so that a repeat's ticket names what the first check reserved. */
uint64_t rn_reservation_name(const rn_decision *decision, const rn_claim *claim);

/* A reserving rule's tier is its place and, above that, a mark by which it is found after a reload.
 */
#define RN_TIER_BITS 20

static inline uint32_t rn_tier_mark(const rn_tier *tier)
{
    uint64_t sum = tier->limit.count * 3 + tier->limit.burst * 5 + (uint64_t)tier->limit.period;
    return (uint32_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> 32) >> RN_TIER_BITS;
}

#endif
