/* Which server has which slot: the URL's, the one that the Sentinels name, or a Cluster's map. */
#ifndef RATION_STORE_REDIS_CLIENT_TOPOLOGY_H
#define RATION_STORE_REDIS_CLIENT_TOPOLOGY_H

#include "store/redis/client/node.h"

typedef struct rn_topology rn_topology;

/* `changed` is called when a node that was preparing may have ceased to, or a route has changed. */
rn_topology *rn_topology_new(const rn_redis_settings *settings, void (*changed)(void *context),
                             void *context);
void rn_topology_free(rn_topology *topology);

/* A node lasts while it is preparing or awaits a reply, and otherwise for this turn of the loop.
 * NULL until a Sentinel has named a master. */
rn_redis_node *rn_topology_route(const rn_topology *topology, unsigned slot);

const GPtrArray *rn_topology_nodes(const rn_topology *topology);

/* Reads a MOVED or ASK from `sender`, and returns the node that it names, or NULL. */
rn_redis_node *rn_topology_redirect(rn_topology *topology, const rn_redis_node *sender,
                                    const redisReply *error, unsigned *slot);

/* For a server that refuses keys of several slots, though it has not said that it is a Cluster. */
void rn_topology_note_shards(rn_topology *topology);

/* Has the Cluster's map read again soon. */
void rn_topology_doubt(rn_topology *topology);

void rn_topology_set_resting(rn_topology *topology, bool is_resting);

bool rn_topology_has_settled(const rn_topology *topology);
bool rn_topology_is_sharded(const rn_topology *topology);
bool rn_topology_is_up(const rn_topology *topology);

#endif
