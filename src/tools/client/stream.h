/* A blocking connection to a server, plain or with TLS, that has one deadline for all its work. */
#ifndef RATION_TOOLS_CLIENT_STREAM_H
#define RATION_TOOLS_CLIENT_STREAM_H

#include <gio/gio.h>

typedef struct client_stream client_stream;

/* With `tls_host`, the server must prove to be that host, to the authorities in `ca_path` or, if
 * that is NULL, to the system's. */
client_stream *client_stream_open(GSocketConnectable *address, const char *tls_host,
                                  const char *ca_path, GError **error);
void client_stream_free(client_stream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(client_stream, client_stream_free)

gboolean client_stream_write(client_stream *stream, const char *text, GError **error);

/* The next bytes, which last until the next call. Empty once the server has hung up. */
const GString *client_stream_read(client_stream *stream, GError **error);

/* Sets `error` to a failure that waiting will not mend. Returns FALSE. */
gboolean client_fail(GError **error, const char *cause);

#endif
