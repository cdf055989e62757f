/* Keeps asking the URL's Sentinels, one at a time, where the master is. Asking finds a new master
 * sooner than +switch-master does, which waits for the replicas, and it cannot miss a message. */
#ifndef RATION_STORE_REDIS_CLIENT_SENTINEL_H
#define RATION_STORE_REDIS_CLIENT_SENTINEL_H

#include "store/redis/client/settings.h"

typedef struct rn_sentinels rn_sentinels;

/* Called with each answer, and with a NULL host when every Sentinel in turn has failed. Returns
 * false to doubt the answer, and then another Sentinel is soon asked. */
typedef bool rn_sentinels_report(void *context, const char *host, unsigned port);

rn_sentinels *rn_sentinels_new(const rn_redis_settings *settings, rn_sentinels_report *report,
                               void *context);
void rn_sentinels_free(rn_sentinels *sentinels);

/* At rest it asks once a second. When the rest ends it asks at once. */
void rn_sentinels_set_resting(rn_sentinels *sentinels, bool is_resting);

#endif
