#include "tools/client/transfer.h"

#include "server/net/address.h"
#include "util/io/tls.h"

#include <openssl/x509_vfy.h>

/* NULL if `server` is not the address of an HTTP server. */
static char *url_of(const char *server, const char *path)
{
    if (g_str_has_prefix(server, NET_UNIX_PREFIX))
        return server[strlen(NET_UNIX_PREFIX)] ? g_strconcat("http://localhost", path, NULL) : NULL;
    g_autofree char *url = g_strconcat(strstr(server, "://") ? "" : "http://", server, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)) ||
        !g_uri_get_host(uri) || !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) ||
        g_uri_get_query(uri) || strpbrk(url, " \t\r\n"))
        return NULL;
    g_autofree char *base = g_uri_to_string_partial(uri, G_URI_HIDE_FRAGMENT);
    return g_strconcat(base, path + (*path && g_str_has_suffix(base, "/")), NULL);
}

/* libcurl reads the file only once it has connected, and does not say what is wrong with it. */
static gboolean check_authorities(const char *ca_path, GError **error)
{
    g_autofree char *cause = NULL;
    rn_tls_context_free(rn_tls_client_new(ca_path, NULL, NULL, &cause));
    return !cause || client_fail(error, cause);
}

gboolean client_transfer_init(client_transfer *transfer, const http_server *server,
                              const char *path, GError **error)
{
    const char *ca_path = server->ca_path;
    g_autofree char *url = url_of(server->url, path);
    if (!url)
        return client_fail(error,
                           "write the server as http://HOST:PORT, https://HOST:PORT or unix:PATH");
    if (ca_path && !g_str_has_prefix(url, "https:"))
        return client_fail(error, "--ca-file needs a server that begins with https://");
    if (ca_path && !check_authorities(ca_path, error))
        return FALSE;
    transfer->curl = handle_new(url, ca_path, transfer->detail);
    if (!transfer->curl)
        return client_fail(error, "libcurl cannot start");
    if (g_str_has_prefix(server->url, NET_UNIX_PREFIX))
        curl_easy_setopt(transfer->curl, CURLOPT_UNIX_SOCKET_PATH,
                         server->url + strlen(NET_UNIX_PREFIX));
    if (server->takes_any_certificate) {
        curl_easy_setopt(transfer->curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(transfer->curl, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    return TRUE;
}

void client_transfer_clear(client_transfer *transfer)
{
    g_clear_pointer(&transfer->curl, curl_easy_cleanup);
}

static long number_of(const client_transfer *transfer, CURLINFO name)
{
    long number = 0;
    curl_easy_getinfo(transfer->curl, name, &number);
    return number;
}

/* libcurl compares names itself, so a mismatch is the failure for which OpenSSL has no verdict. */
static const char *certificate_fault(const client_transfer *transfer)
{
    long verdict = number_of(transfer, CURLINFO_SSL_VERIFYRESULT);
    return X509_verify_cert_error_string(
        verdict > X509_V_ERR_UNSPECIFIED ? verdict : X509_V_ERR_HOSTNAME_MISMATCH);
}

gboolean client_transfer_check(const client_transfer *transfer, CURLcode outcome, GError **error)
{
    const char *detail = *transfer->detail ? transfer->detail : curl_easy_strerror(outcome);
    int os_error = (int)number_of(transfer, CURLINFO_OS_ERRNO);
    switch (outcome) {
    case CURLE_OK:
        return TRUE;
    case CURLE_COULDNT_CONNECT:
        g_set_error(error, CLIENT_ERROR, CLIENT_OUTAGE, "Could not connect: %s",
                    os_error ? g_strerror(os_error) : detail);
        return FALSE;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        g_set_error_literal(error, CLIENT_ERROR, CLIENT_OUTAGE, detail);
        return FALSE;
    case CURLE_SSL_CONNECT_ERROR:
        g_set_error(error, CLIENT_ERROR, os_error == ECONNRESET ? CLIENT_OUTAGE : CLIENT_MISTAKE,
                    "TLS failed in the handshake: %s", detail);
        return FALSE;
    case CURLE_PEER_FAILED_VERIFICATION:
        g_set_error(error, CLIENT_ERROR, CLIENT_MISTAKE, "TLS failed: %s",
                    certificate_fault(transfer));
        return FALSE;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
        return client_fail(error, "it hung up without a whole reply");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return client_fail(error, "its reply is not HTTP");
    default:
        return client_fail(error, detail);
    }
}
