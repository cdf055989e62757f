/* Turns from a queue in Redis, with no Ration server. */
#ifndef RATION_TOOLS_PACE_REDIS_SOURCE_H
#define RATION_TOOLS_PACE_REDIS_SOURCE_H

#include "tools/pace/queue.h"
#include "tools/pace/source.h"

/* `queue` outlasts the source. NULL, with `error` to be freed, if the URL is wrong. */
pace_source *pace_redis_source(const char *url, const char *prefix, const pace_queue *queue,
                               char **error);

#endif
