/* Bytes that a loop's connections hold for their clients, and who has held them longest. */
#ifndef RATION_SERVER_NET_BUDGET_H
#define RATION_SERVER_NET_BUDGET_H

#include <glib.h>

/* Both start from zero. */
typedef struct net_budget {
    GQueue shares; /* those above 0, oldest first */
    size_t size;
} net_budget;

typedef struct net_share {
    GList link; /* its data is the holder */
    size_t size;
} net_share;

/* A share keeps its age until it is set to 0. */
void net_budget_set(net_budget *budget, net_share *share, size_t size);

/* The holder that must give way for the budget to be within `most`, or NULL. The last one stays. */
void *net_budget_overdrawer(const net_budget *budget, size_t most);

#endif
