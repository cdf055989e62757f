/* The use of one key, as docs/algorithms.md defines it: a plain list of charges. It shares nothing
 * with the product. Time only goes forward, and each function first brings a tally up to `now_us`.
 */
#ifndef RATION_TESTS_SIMULATION_TALLY_H
#define RATION_TESTS_SIMULATION_TALLY_H

#include "simulation/plan.h"

enum {
    MOST_CHARGES = 400
};

typedef struct charge {
    double units;
    int64_t made_us, ends_us;
    unsigned ticket; /* 0 for none */
    bool is_put_back;
} charge;

typedef struct tally {
    planned_rule rule;
    int64_t now_us, block_ends_us;
    unsigned count;
    charge charges[MOST_CHARGES]; /* by their ends; a bucket's drain in this order */
} tally;

/* Of no use and no block. */
void tally_clear(tally *self, const planned_rule *rule);
void tally_copy(tally *self, const tally *other);

charge charge_at(const planned_rule *rule, double units, int64_t made_us, unsigned ticket);

double tally_use(tally *self, int64_t now_us);
void tally_add(tally *self, charge added, int64_t now_us);

/* Adds the other's charges, and takes the later block. */
void tally_add_all(tally *self, tally *other, int64_t now_us);

/* Lowers the use by that much, starting with what would count longest. */
void tally_refund(tally *self, double units, int64_t now_us);

void tally_release(tally *self, unsigned ticket);
void tally_drop_made_by(tally *self, int64_t made_us);
void tally_mark_put_back(tally *self, bool is_put_back);
void tally_drop_put_back(tally *self);

/* What is in use without a ticket counts as if it had been charged now. */
void tally_renew(tally *self, int64_t now_us);

/* So does what has a ticket, which it keeps. */
void tally_renew_slots(tally *self, int64_t now_us);

#endif
