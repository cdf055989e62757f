/* The network between each node and Redis, with its faults. */
#ifndef RATION_TESTS_SIMULATION_PROXY_H
#define RATION_TESTS_SIMULATION_PROXY_H

#include "simulation/plan.h"

#include <hiredis/hiredis.h>

enum {
    AUDITOR = MOST_NODES, /* a node that comes only at the end */
    LINK_COUNT
};

/* Told of each call that Redis ran on limits, as the words of the command. `is_heard` says whether
 * the node gets the reply in time. */
typedef void proxy_witness(unsigned node, const redisReply *call, bool is_heard);

void proxy_start(proxy_witness *witness);
void proxy_stop(void);

const char *proxy_url(unsigned node);

/* Passes on what it may of all that has come. False if there was nothing. */
bool proxy_serve(void);

/* The end of a stall takes time, so that whatever was held up has timed out. */
void proxy_set(unsigned node, fault kind);

void proxy_hang_up(unsigned node);

#endif
