/* Sets and removes bans, each of a new user, and checks that none ends early or comes back. */
#ifndef RATION_TESTS_SIMULATION_BANS_H
#define RATION_TESTS_SIMULATION_BANS_H

#include "simulation/plan.h"

typedef struct ban {
    char user[8];
    int64_t ends_us;
    bool is_stored;     /* Redis has confirmed it, and not lost it since */
    unsigned enforcers; /* a bit for each node that has been seen to */
    bool may_be_removed;
    bool is_removal_stored;
    unsigned removers; /* a bit for the node that removed it, while that lives */
} ban;

typedef struct bans {
    unsigned count;
    ban list[MOST_STEPS];
} bans;

void bans_set(bans *self, ration_engine *engine, const planned_step *step);
void bans_remove(bans *self, ration_engine *engine, const planned_step *step);

void bans_note_loss(bans *self);
void bans_note_death(bans *self, unsigned node);

/* A node that has enforced a ban must go on. `is_at_rest` once all have long reached Redis: then it
 * must know all that Redis or any node does. */
void bans_check(bans *self, unsigned node, ration_engine *engine, ration_decision *decision,
                bool is_at_rest);

#endif
