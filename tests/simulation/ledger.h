/* The promises of docs/redis.md for one key. From what callers were told, and from which calls on
 * the key Redis ran, it works out the least and the most that Redis may hold and what each node
 * must know. It checks every answer against those. */
#ifndef RATION_TESTS_SIMULATION_LEDGER_H
#define RATION_TESTS_SIMULATION_LEDGER_H

#include "simulation/plan.h"

typedef struct ledger ledger;

typedef struct request {
    unsigned node;
    ration_op op;
    unsigned cost;
    unsigned ticket; /* a number for the one that it takes or releases; else 0 */
} request;

typedef struct answer {
    bool is_granted; /* by all its rules */
    bool fell_back;
    ration_reason reason;
    int64_t remaining;
    unsigned node_count; /* as the node saw it */
} answer;

ledger *ledger_new(const planned_rule *rule, const char *name); /* for g_free */

void ledger_note_request(ledger *self, request asked);
void ledger_note_answer(ledger *self, answer given);

/* Redis ran a call of that node on the key. */
void ledger_note_call(ledger *self, unsigned node, bool is_heard);

/* The node has had time to write all that it owes. */
void ledger_note_rest(ledger *self, unsigned node);

void ledger_note_save(ledger *self);
void ledger_note_loss(ledger *self, bool keeps_save); /* of Redis's data */
void ledger_note_death(ledger *self, unsigned node);

/* These check what a new node finds in Redis. */
void ledger_audit_use(ledger *self, int64_t use);
void ledger_audit_block(ledger *self, bool is_blocked);

#endif
