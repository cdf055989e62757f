/* Whether the logs told their clients apart. */
#ifndef RATION_TOOLS_REPLAY_CLIENTS_H
#define RATION_TOOLS_REPLAY_CLIENTS_H

#include "tools/replay/simulation.h"

/* How many requests had an `ip` that is no address. `example` is the commonest such value. */
uint64_t clients_without_address(const simulation *run, ration_text *example);

/* Whether there were clients, and each is one of the trusted proxies. */
bool clients_are_proxies(const simulation *run);

/* An attribute of the rule's key that the logs do not give, or NULL. For `ip` it is enough that
 * most requests lack it, or have one of a few proxies or names there. */
const rn_attribute *clients_lacking_key(const rn_rule *rule, const simulation *run,
                                        const sightings *seen);

#endif
