/* A blocking connection to a server, plain or with TLS, that has one deadline for all its work. */
#ifndef RATION_TOOLS_CLIENT_STREAM_H
#define RATION_TOOLS_CLIENT_STREAM_H

#include "tools/client/http.h"

typedef struct client_stream client_stream;

/* "https://" asks for TLS. No HTTP is spoken, and no token is sent. */
client_stream *client_stream_open(const http_server *server, GError **error);
void client_stream_free(client_stream *stream);

gboolean client_stream_write(client_stream *stream, const char *text, GError **error);

/* The next bytes, which last until the next call. Empty once the server has hung up. */
const GString *client_stream_read(client_stream *stream, GError **error);

#endif
