/* TLS for either end of a connection, as a filter of bytes. It owns no socket and never waits. */
#ifndef RATION_UTIL_IO_TLS_H
#define RATION_UTIL_IO_TLS_H

#include <glib.h>
#include <stdbool.h>

/* Certificates and settings. Any thread may make streams of it, which keep it alive. */
typedef struct rn_tls_context rn_tls_context;

/* These two give NULL, with `error` to be freed, if a file is wrong. Files are PEM. */

/* `protocol` is the one name that ALPN accepts, such as "h2", or NULL. */
rn_tls_context *rn_tls_server_new(const char *cert_file, const char *key_file, const char *protocol,
                                  char **error);

/* Without `ca_file` it trusts the system's authorities. Its own certificate is optional. */
rn_tls_context *rn_tls_client_new(const char *ca_file, const char *cert_file, const char *key_file,
                                  char **error);
void rn_tls_context_free(rn_tls_context *context);

typedef struct rn_tls rn_tls;

/* A client's peer must prove to be `host`, a name or an address. A server passes NULL. */
rn_tls *rn_tls_new(const rn_tls_context *context, const char *host);
void rn_tls_free(rn_tls *tls);

/* Before the handshake: a peer that is expected by its address may instead prove to be `name`,
 * which must last while the stream receives. */
void rn_tls_accept_name(rn_tls *tls, const char *name);

typedef enum rn_tls_status {
    RN_TLS_OPEN,
    RN_TLS_ENDED, /* the peer has said that it sends no more */
    RN_TLS_FAILED
} rn_tls_status;

/* Takes all of the bytes from the socket, and appends what they hold to `plain` and what must go to
 * the peer to `wire`. A client starts the handshake by calling it with no bytes. */
rn_tls_status rn_tls_receive(rn_tls *tls, const char *data, size_t size, GString *plain,
                             GString *wire);

/* Whether the handshake is over. Nothing may be sent before. */
bool rn_tls_is_ready(const rn_tls *tls);

/* These two append to `wire`. */
void rn_tls_send(rn_tls *tls, const char *data, size_t size, GString *wire);
void rn_tls_end(rn_tls *tls, GString *wire);

/* Why the stream failed. Static. */
const char *rn_tls_failure(const rn_tls *tls);

#endif
