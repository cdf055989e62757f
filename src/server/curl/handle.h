/* How Ration sets up libcurl: straight to one URL, with the trust that its own TLS has. */
#ifndef RATION_SERVER_CURL_HANDLE_H
#define RATION_SERVER_CURL_HANDLE_H

#include <curl/curl.h>

#define CLIENT_TIMEOUT_SECONDS 10L

/* It uses no proxy and follows no redirect. `ca_path` is NULL for the system's authorities, and
 * `detail` gets the cause of a failure. NULL if libcurl cannot start. */
CURL *handle_new(const char *url, const char *ca_path, char detail[CURL_ERROR_SIZE]);

struct curl_slist *handle_add_header(struct curl_slist *headers, const char *name,
                                     const char *value);

#endif
