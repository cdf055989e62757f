/* Where Redis is and how to get in, as docs/redis-urls.md describes it. */
#ifndef RATION_STORE_REDIS_CLIENT_URL_H
#define RATION_STORE_REDIS_CLIENT_URL_H

#include <glib.h>
#include <stdbool.h>

typedef struct rn_redis_address {
    char *host;    /* a name, an IP address without brackets, or the path of a Unix socket */
    unsigned port; /* 0 for a Unix socket */
} rn_redis_address;

typedef struct rn_redis_login {
    char *user;     /* NULL for the default user */
    char *password; /* NULL for no login */
} rn_redis_login;

/* What is not given is NULL. */
typedef struct rn_redis_url {
    rn_redis_address *addresses; /* of one server, or of the Sentinels */
    size_t address_count;
    char *master; /* the name that the Sentinels know */
    unsigned database;
    rn_redis_login login, sentinel_login;
    bool uses_tls;
    char *ca_file, *cert_file, *key_file;
} rn_redis_url;

/* Reads the password files too. NULL, with `error` to be freed, if something is wrong. As a stray
 * character can put a password anywhere, the error quotes nothing of a URL that does not parse. */
rn_redis_url *rn_redis_url_parse(const char *text, char **error);
void rn_redis_url_free(rn_redis_url *url);

/* For logs. To be freed. */
char *rn_redis_address_text(const rn_redis_address *address);

#endif
