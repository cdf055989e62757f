/* What a seed stands for: some nodes, a policy, and a list of requests and faults. */
#ifndef RATION_TESTS_SIMULATION_PLAN_H
#define RATION_TESTS_SIMULATION_PLAN_H

#include <ration/engine.h>

enum {
    MOST_NODES = 3,
    RULE_COUNT = 2,
    USER_COUNT = 2,
    MOST_STEPS = 120
};

typedef enum on_error {
    ON_ERROR_LOCAL,
    ON_ERROR_ALLOW,
    ON_ERROR_DENY
} on_error;

typedef struct planned_rule {
    const char *name;
    ration_algorithm algorithm;
    unsigned count, burst;
    int64_t period_us; /* or `hold_for` */
    int64_t block_for_us;
    bool leases;
    on_error on_store_error;
} planned_rule;

static inline bool rule_is_bucket(const planned_rule *rule)
{
    return rule->algorithm <= RATION_LEAKY_BUCKET;
}

typedef enum fault {
    NO_FAULT,
    STALLS_REQUESTS,
    STALLS_REPLIES,
    DROPS_A_REPLY, /* the next one on a limit, by hanging up */
    CUTS_OFF
} fault;

typedef enum action {
    ASK,
    WAIT,
    SET_LINK,
    SET_ALL_LINKS,
    FLUSH_REDIS,
    SAVE_REDIS,
    RESTART_REDIS, /* from what it has saved since it last lost data, or empty */
    KILL_NODE,     /* each of these two starts it again */
    STOP_NODE,
    BAN,
    UNBAN
} action;

typedef struct planned_step {
    action action;
    unsigned node;
    fault fault;
    int64_t length_us; /* of a wait or a ban */
    unsigned pick;     /* of a ticket or a ban, among those that there are by then */

    ration_op op;
    unsigned rules; /* a bit for each */
    unsigned user, cost, repeats;
} planned_step;

typedef struct history_plan {
    char name[80];
    uint64_t seed; /* of the engines' own random numbers */
    int64_t start_us;
    unsigned node_count;
    planned_rule rules[RULE_COUNT];
    unsigned step_count;
    planned_step steps[MOST_STEPS];
} history_plan;

void plan_make(history_plan *self, uint64_t seed);

/* The rules as YAML, to be freed, and after them `gate`, which only bans deny. */
char *plan_policy(const planned_rule *rules);

#endif
