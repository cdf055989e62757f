#include "util/io/tls.h"

#include "util/refcount.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>

#define RECORD_SIZE 16384

/* Counted: its maker and each stream hold a reference. */
struct rn_tls_context {
    SSL_CTX *openssl;
    BIO_METHOD *transport;
    char *protocols; /* in ALPN's form: a byte of length, then the name */
};

struct rn_tls {
    rn_tls_context *context;
    SSL *openssl;
    const char *failure;

    /* The caller's, for the length of one call. OpenSSL's own memory BIOs would copy them, and
     * keep their greatest size for as long as the connection lasts. */
    const char *input;
    size_t input_size;
    GString *wire;
};

static int read_input(BIO *transport, char *data, size_t room, size_t *size)
{
    rn_tls *tls = BIO_get_data(transport);
    BIO_clear_retry_flags(transport);
    *size = MIN(room, tls->input_size);
    if (!*size) {
        BIO_set_retry_read(transport);
        return 0;
    }
    memcpy(data, tls->input, *size);
    tls->input += *size;
    tls->input_size -= *size;
    return 1;
}

static int write_wire(BIO *transport, const char *data, size_t size, size_t *written)
{
    const rn_tls *tls = BIO_get_data(transport);
    g_string_append_len(tls->wire, data, (gssize)size);
    *written = size;
    return 1;
}

static long control(BIO *transport G_GNUC_UNUSED, int command, long number G_GNUC_UNUSED,
                    void *pointer G_GNUC_UNUSED)
{
    return command == BIO_CTRL_FLUSH;
}

/* Empties OpenSSL's queue of errors, whose first is the cause. */
static const char *take_failure(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "a TLS error";
}

static rn_tls_context *refuse(rn_tls_context *context, const char *what, const char *path,
                              char **error)
{
    *error = g_strdup_printf("cannot use %s as %s: %s", path, what, take_failure());
    rn_tls_context_free(context);
    return NULL;
}

static rn_tls_context *context_new(const SSL_METHOD *method, const char *cert_file,
                                   const char *key_file, char **error)
{
    rn_tls_context *context = g_atomic_rc_box_new0(rn_tls_context);
    SSL_CTX *openssl = context->openssl = SSL_CTX_new(method);
    context->transport = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "bytes");
    if (!openssl || !context->transport)
        return refuse(context, "a TLS library", "OpenSSL", error);
    BIO_meth_set_read_ex(context->transport, read_input);
    BIO_meth_set_write_ex(context->transport, write_wire);
    BIO_meth_set_ctrl(context->transport, control);
    SSL_CTX_set_min_proto_version(openssl, TLS1_2_VERSION);
    SSL_CTX_set_options(openssl, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(openssl, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb_userdata(openssl, ""); /* or an encrypted key would prompt */
    if (cert_file && !SSL_CTX_use_certificate_chain_file(openssl, cert_file))
        return refuse(context, "a PEM certificate", cert_file, error);
    if (key_file && (!SSL_CTX_use_PrivateKey_file(openssl, key_file, SSL_FILETYPE_PEM) ||
                     !SSL_CTX_check_private_key(openssl)))
        return refuse(context, "the certificate's unencrypted PEM key", key_file, error);
    return context;
}

static int pick_protocol(SSL *openssl G_GNUC_UNUSED, const unsigned char **picked,
                         unsigned char *picked_size, const unsigned char *offered,
                         unsigned offered_size, void *ours)
{
    int outcome = SSL_select_next_proto((unsigned char **)picked, picked_size, ours,
                                        (unsigned)strlen(ours), offered, offered_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

rn_tls_context *rn_tls_server_new(const char *cert_file, const char *key_file, const char *protocol,
                                  char **error)
{
    rn_tls_context *context = context_new(TLS_server_method(), cert_file, key_file, error);
    if (!context)
        return NULL;
    SSL_CTX_set_session_cache_mode(context->openssl, SSL_SESS_CACHE_OFF); /* tickets need none */
    if (protocol) {
        context->protocols = g_strdup_printf("%c%s", (int)strlen(protocol), protocol);
        SSL_CTX_set_alpn_select_cb(context->openssl, pick_protocol, context->protocols);
    }
    return context;
}

rn_tls_context *rn_tls_client_new(const char *ca_file, const char *cert_file, const char *key_file,
                                  char **error)
{
    rn_tls_context *context = context_new(TLS_client_method(), cert_file, key_file, error);
    if (!context)
        return NULL;
    SSL_CTX_set_verify(context->openssl, SSL_VERIFY_PEER, NULL);
    if (!ca_file)
        SSL_CTX_set_default_verify_paths(context->openssl);
    else if (!SSL_CTX_load_verify_file(context->openssl, ca_file))
        return refuse(context, "PEM certificates of authorities", ca_file, error);
    return context;
}

static void clear_context(void *data)
{
    RN_BEFORE_FREE(data);
    rn_tls_context *context = data;
    SSL_CTX_free(context->openssl);
    BIO_meth_free(context->transport);
    g_free(context->protocols);
}

void rn_tls_context_free(rn_tls_context *context)
{
    if (!context)
        return;
    RN_BEFORE_RELEASE(context);
    g_atomic_rc_box_release_full(context, clear_context);
}

static bool expect_host(SSL *openssl, const char *host)
{
    if (g_hostname_is_ip_address(host))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(openssl), host);
    return SSL_set1_host(openssl, host) && SSL_set_tlsext_host_name(openssl, host);
}

rn_tls *rn_tls_new(const rn_tls_context *context, const char *host)
{
    rn_tls *tls = g_new0(rn_tls, 1);
    tls->context = g_atomic_rc_box_acquire((rn_tls_context *)context);
    BIO *transport = BIO_new(context->transport);
    tls->openssl = SSL_new(context->openssl);
    if (!transport || !tls->openssl)
        g_error("no memory for a TLS stream");
    BIO_set_data(transport, tls);
    BIO_set_init(transport, 1);
    SSL_set_bio(tls->openssl, transport, transport);
    if (!host) {
        SSL_set_accept_state(tls->openssl);
        return tls;
    }
    SSL_set_connect_state(tls->openssl);
    if (!expect_host(tls->openssl, host))
        tls->failure = take_failure();
    return tls;
}

void rn_tls_free(rn_tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->openssl);
    rn_tls_context_free(tls->context);
    g_free(tls);
}

static int verify_by_name(int is_verified, X509_STORE_CTX *store)
{
    if (is_verified || X509_STORE_CTX_get_error(store) != X509_V_ERR_IP_ADDRESS_MISMATCH)
        return is_verified;
    const SSL *openssl = X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx());
    const char *name = SSL_get_app_data(openssl);
    if (X509_check_host(X509_STORE_CTX_get0_cert(store), name, 0, 0, NULL) != 1)
        return 0;
    X509_STORE_CTX_set_error(store, X509_V_OK);
    return 1;
}

void rn_tls_accept_name(rn_tls *tls, const char *name)
{
    SSL_set_app_data(tls->openssl, (char *)name);
    SSL_set_tlsext_host_name(tls->openssl, name);
    SSL_set_verify(tls->openssl, SSL_VERIFY_PEER, verify_by_name);
}

static void note_failure(rn_tls *tls)
{
    tls->failure = take_failure();
    long verdict = SSL_get_verify_result(tls->openssl);
    if (verdict != X509_V_OK)
        tls->failure = X509_verify_cert_error_string(verdict);
}

rn_tls_status rn_tls_receive(rn_tls *tls, const char *data, size_t size, GString *plain,
                             GString *wire)
{
    if (tls->failure)
        return RN_TLS_FAILED;
    ERR_clear_error();
    tls->input = data;
    tls->input_size = size;
    tls->wire = wire;
    char record[RECORD_SIZE];
    size_t count;
    while (SSL_read_ex(tls->openssl, record, sizeof record, &count))
        g_string_append_len(plain, record, (gssize)count);
    int error = SSL_get_error(tls->openssl, 0);
    tls->input_size = 0;
    if (error == SSL_ERROR_WANT_READ)
        return RN_TLS_OPEN;
    if (error == SSL_ERROR_ZERO_RETURN)
        return RN_TLS_ENDED;
    note_failure(tls);
    return RN_TLS_FAILED;
}

bool rn_tls_is_ready(const rn_tls *tls)
{
    return !tls->failure && SSL_is_init_finished(tls->openssl);
}

void rn_tls_send(rn_tls *tls, const char *data, size_t size, GString *wire)
{
    tls->wire = wire;
    size_t count;
    if (size && !tls->failure && !SSL_write_ex(tls->openssl, data, size, &count))
        note_failure(tls);
}

void rn_tls_end(rn_tls *tls, GString *wire)
{
    tls->wire = wire;
    if (rn_tls_is_ready(tls))
        SSL_shutdown(tls->openssl);
    ERR_clear_error();
}

const char *rn_tls_failure(const rn_tls *tls)
{
    return tls->failure;
}
