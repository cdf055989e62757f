/* The promises of io/tls.h that do not show over a socket. */
#include "support/test.h"
#include "util/io/tls.h"

#include <malloc.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

/* No sanitizer sees what OpenSSL reads, so what it frees is wiped. */
static void wipe_and_free(void *block, const char *file G_GNUC_UNUSED, int line G_GNUC_UNUSED)
{
    if (block)
        explicit_bzero(block, malloc_usable_size(block));
    free(block);
}

static rn_tls_status deliver(rn_tls *receiver, GString *wire)
{
    g_autoptr(GString) sent = g_string_new_len(wire->str, (gssize)wire->len);
    g_autoptr(GString) plain = g_string_new(NULL);
    return rn_tls_receive(receiver, sent->str, sent->len, plain, g_string_truncate(wire, 0));
}

/* The server has no certificate, so the handshake is a greeting and a refusal. */
TEST(streams_outlast_their_contexts)
{
    char *error = NULL;
    rn_tls_context *client_context = rn_tls_client_new(NULL, NULL, NULL, &error);
    rn_tls_context *server_context = rn_tls_server_new(NULL, NULL, "h2", &error);
    assert_null(error);
    rn_tls *client = rn_tls_new(client_context, "localhost");
    rn_tls *server = rn_tls_new(server_context, NULL);
    rn_tls_context_free(client_context);
    rn_tls_context_free(server_context);

    g_autoptr(GString) wire = g_string_new(NULL);
    assert_int_equal(deliver(client, wire), RN_TLS_OPEN);
    assert_int_equal(deliver(server, wire), RN_TLS_FAILED);
    assert_int_equal(deliver(client, wire), RN_TLS_FAILED);
    assert_non_null(strstr(rn_tls_failure(client), "alert handshake failure"));
    rn_tls_free(client);
    rn_tls_free(server);
}

int main(void)
{
    if (!CRYPTO_set_mem_functions(NULL, NULL, wipe_and_free))
        return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(streams_outlast_their_contexts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
