/* What all parts of one client share. It is fixed once the client is made. */
#ifndef RATION_STORE_REDIS_CLIENT_SETTINGS_H
#define RATION_STORE_REDIS_CLIENT_SETTINGS_H

#include "store/redis/client/client.h"
#include "store/redis/client/url.h"
#include "util/io/tls.h"

#define RN_HUNG_UP "it closed the connection" /* as the reason of a failure */

typedef struct rn_redis_settings {
    uv_loop_t *loop;
    rn_redis_options options;
    rn_redis_url *url;
    rn_tls_context *tls;  /* NULL without TLS */
    char **digests;       /* the scripts' SHA-1, in hex */
    uint64_t timeout_ns;  /* of silence, after which calls fail at once */
    uint64_t patience_ns; /* of silence, after which a connection, or an attempt at one, ends */
} rn_redis_settings;

void rn_redis_log(const rn_redis_settings *settings, bool is_warning, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static inline void rn_redis_note_turned_down(const rn_redis_settings *settings)
{
    if (settings->options.turned_down)
        settings->options.turned_down(settings->options.context);
}

#endif
