#include "server/curl/handle.h"

#include <glib.h>

/* The same trust as the connection to Redis has, for which OpenSSL reads these two variables. */
static void set_trust(CURL *curl, const char *ca_path)
{
    const char *file = ca_path ? ca_path : g_getenv("SSL_CERT_FILE");
    const char *folder = ca_path ? NULL : g_getenv("SSL_CERT_DIR");
    if (file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, file);
    if (ca_path || folder)
        curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_NO_PARTIALCHAIN);
}

CURL *handle_new(const char *url, const char *ca_path, char detail[CURL_ERROR_SIZE])
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return NULL;
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* or http_proxy would be sent tokens and keys */
    curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, CLIENT_TIMEOUT_SECONDS);
    set_trust(curl, ca_path);
    return curl;
}

struct curl_slist *handle_add_header(struct curl_slist *headers, const char *name,
                                     const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    return curl_slist_append(headers, line);
}
