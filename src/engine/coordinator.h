/* Takes decisions through their stores, and gives the only verdict. coordinator.c has the states.
 */
#ifndef RATION_ENGINE_COORDINATOR_H
#define RATION_ENGINE_COORDINATOR_H

#include "engine/engine.h"

struct rn_decision;

/* In the order in which they are gone through. */
typedef enum rn_state_name {
    RN_CLAIMING,
    RN_LOOKING_LOCALLY,
    RN_LOOKING_SHARED,
    RN_APPLYING_SHARED,
    RN_APPLYING_LOCALLY,
    RN_UNDOING_LOCALLY,
    RN_UNDOING_SHARED,
    RN_STARTING_BLOCKS,
    RN_OVERDRAWING_LOCALLY,
    RN_OVERDRAWING_SHARED,
    RN_CONFIRMING_LOCALLY,
    RN_CONFIRMING_SHARED,
    RN_AWAITING,
    RN_STATE_COUNT
} rn_state_name;

/* The decisions of one submission that wait. It lies in the first of them. */
typedef struct rn_waiting {
    struct rn_decision *first, **end;
    unsigned open_states; /* a bit for each that a later decision may enter without overtaking */
    bool gives_back;      /* one of them may make room for a later one */
    bool has_split;       /* one of them may have a charge to undo */
    uint64_t split_keys;  /* a bit for each key of those that can be blocked; keys share bits */
    rn_state_name state;  /* the first in which one of them waits */
    rn_batch batch;
    ration_done_fn done;
    void *context;
} rn_waiting;

/* How far one decision has come. */
typedef struct rn_progress {
    unsigned states; /* a bit for each that it has yet to end */
    unsigned states_after_claim, claim_count;
    bool is_split; /* a check that no one job can decide */
    bool holds_blocks_back, holds_overdrafts_back;
    bool is_denied;  /* by the answers so far */
    rn_job *put_off; /* the jobs of its present state that wait for their store */
    struct rn_decision *next;

    /* One allocation, with a place in each for every claim. */
    rn_job *jobs;
    rn_claim **claims;
    char *rooms;

    rn_waiting waiting;
} rn_progress;

/* The bytes that each claim takes there, and making room for `count` of them. */
size_t rn_progress_size(const ration_engine *engine);
void rn_progress_reserve(rn_progress *progress, const ration_engine *engine, size_t count);

/* Takes a planned decision as far as it goes at once. `*waiting` is NULL for the first decision of
 * a submission, and stays so while all are complete. */
void rn_coordinate(struct rn_decision *decision, rn_waiting **waiting);

/* Completes those that wait. As ration_engine_submit says, it waits too if `done` is NULL. */
ration_status rn_coordinate_rest(rn_waiting *waiting, ration_done_fn done, void *context);

#endif
