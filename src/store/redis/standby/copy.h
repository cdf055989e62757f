/* Copies of what this node knows of Redis and has yet to write, in a table that the state file or a
 * snapshot takes to the next process. While the node runs, keys have one if they are in arrears, or
 * blocked or exhausted for long. At its end all do. For the remote's thread. */
#ifndef RATION_STORE_REDIS_STANDBY_COPY_H
#define RATION_STORE_REDIS_STANDBY_COPY_H

#include "store/redis/standby/arrears.h"

/* Makes or removes a locked key's copy, as the key now deserves. */
void rn_copy_renew(rn_backlog *backlog, rn_known_key *key, int64_t now_us);

/* Renews those of the arrears that have changed. */
void rn_copies_renew_stale(rn_backlog *backlog);

void rn_copies_make_all(rn_backlog *backlog);

/* Remembers the keys of all copies. False if there were none. */
bool rn_copies_recall(rn_backlog *backlog);

#endif
