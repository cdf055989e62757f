/* One use of libcurl on a connection of its own: where it goes, whom it trusts and why it failed.
 */
#ifndef RATION_TOOLS_CLIENT_TRANSFER_H
#define RATION_TOOLS_CLIENT_TRANSFER_H

#include "server/curl/handle.h"
#include "tools/client/http.h"

typedef struct client_transfer {
    CURL *curl;
    char detail[CURL_ERROR_SIZE];
} client_transfer;

/* The transfer starts zeroed, must not move, and is to be cleared even if this fails. */
gboolean client_transfer_init(client_transfer *transfer, const http_server *server,
                              const char *path, GError **error);
void client_transfer_clear(client_transfer *transfer);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(client_transfer, client_transfer_clear)

/* TRUE if libcurl's `outcome` is success. Otherwise `error` names the cause. */
gboolean client_transfer_check(const client_transfer *transfer, CURLcode outcome, GError **error);

#endif
