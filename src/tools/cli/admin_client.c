#include "tools/cli/admin_client.h"

#include "tools/cli/admin_text.h"
#include "tools/cli/secret.h"

#include <llhttp.h>

admin_client admin_client_of(const cli_syntax *syntax)
{
    const char *url = g_getenv("RATION_ADMIN_SERVER");
    return (admin_client){.syntax = syntax,
                          .server.url = url && *url ? url : "http://127.0.0.1:7430"};
}

/* A 404 may be about a thing that is gone, or come from a listener that lacks the path. */
static bool is_admin_listener(const admin_client *client)
{
    http_answer answer;
    if (!http_client_send(&client->server, &(http_request){.method = "GET", .path = "/v1/status"},
                          &answer, NULL))
        return false;
    g_string_free(answer.body, TRUE);
    return answer.status == HTTP_STATUS_OK;
}

static void report_refusal(const admin_client *client, int status, const json_t *reply)
{
    const char *name = client->syntax->name;
    const char *detail = text_at(reply, "detail");
    if (status == HTTP_STATUS_UNAUTHORIZED)
        print_safely(stderr, "ration %s: %s; give the server's --admin-token or --admin-token-file",
                     name, client->server.token ? "the token is wrong" : "a token is needed");
    else if (*detail && (status != HTTP_STATUS_NOT_FOUND || is_admin_listener(client)))
        print_safely(stderr, "ration %s: %s", name, detail);
    else
        print_safely(stderr,
                     "ration %s: %s is no admin listener (status %d); --server takes the address "
                     "that the server has as --admin",
                     name, client->server.url, status);
}

json_t *admin_client_ask(admin_client *client, const http_request *request, const char *expected)
{
    return admin_client_try(client, request, expected, NULL);
}

json_t *admin_client_try(admin_client *client, const http_request *request, const char *expected,
                         const char *spared)
{
    if (!secret_read(client->syntax, "admin-token", client->token_path, &client->server.token))
        return NULL;
    client->token_path = NULL; /* the token is read, for later calls too */
    http_answer answer;
    g_autoptr(GError) error = NULL;
    if (!http_client_send(&client->server, request, &answer, &error)) {
        print_safely(stderr, "ration %s: cannot ask %s: %s", client->syntax->name,
                     client->server.url, error->message);
        return NULL;
    }
    g_autoptr(GString) body = answer.body;
    g_autoptr(json_t) reply = json_loadb(body->str, body->len, 0, NULL);
    if (answer.status == HTTP_STATUS_BAD_REQUEST && spared && json_object_get(reply, spared))
        return g_steal_pointer(&reply);
    if (answer.status != HTTP_STATUS_OK || !json_object_get(reply, expected)) {
        report_refusal(client, answer.status, reply);
        return NULL;
    }
    if (client->json)
        puts(g_strchomp(body->str));
    return g_steal_pointer(&reply);
}

const char *admin_client_cause(const json_t *refusal)
{
    const char *detail = text_at(refusal, "detail"), *after_place = strstr(detail, "]: ");
    return after_place ? after_place + strlen("]: ") : detail;
}

bool admin_client_visit(admin_client *client, const char *target, const char *expected,
                        void (*visit)(void *context, const json_t *page), void *context)
{
    g_autoptr(GString) path = g_string_new(target);
    for (bool has_more = true; has_more && !ferror(stdout);) {
        g_autoptr(json_t) page = admin_client_ask(
            client, &(http_request){"GET", path->str, "application/json", ""}, expected);
        if (!page)
            return false;
        visit(context, page);
        has_more = *text_at(page, "next");
        g_string_printf(path, "%s&cursor=", target);
        g_string_append_uri_escaped(path, text_at(page, "next"), NULL, FALSE);
    }
    return true;
}
