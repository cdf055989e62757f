/* A listener with routes from a layer above. */
#include "rig.h"
#include "server/http/route.h"

#include <semaphore.h>

#define SEND(method, target, headers)                                                              \
    method " " target " HTTP/1.1\r\nHost: localhost\r\n" headers "\r\n"

static sem_t gate; /* a job waits here */
static size_t freed_job_count;

static void serve_file(http_exchange *exchange)
{
    ration_text path = exchange->message->path;
    g_string_append_printf(exchange->body, "%s %.*s", (const char *)exchange->context,
                           (int)path.size, path.data);
    g_string_append(exchange->headers, "Referrer-Policy: same-origin\r\n");
    http_answer(exchange, STATUS_OK, "text/plain");
}

static void serve_removal(http_exchange *exchange)
{
    g_string_append(exchange->body, "removed");
    http_answer(exchange, STATUS_OK, "text/plain");
}

static void serve_pair(http_exchange *exchange)
{
    request_list_add(exchange->requests, RATION_CHECK);
    request_list_add(exchange->requests, RATION_CHECK);
    ration_text query = exchange->message->query;
    if (query.size)
        http_answer_when_decided(exchange, query.data, query.size);
    else
        http_refuse(exchange, STATUS_CONFLICT, "no query");
}

static void finish_pair(http_exchange *exchange)
{
    assert_int_equal(exchange->decision_count, 2);
    g_string_append_printf(exchange->body, "%.*s:%d%d", (int)exchange->memo.size,
                           exchange->memo.data, http_decision(exchange, 0)->allowed,
                           http_decision(exchange, 1)->allowed);
    http_answer(exchange, STATUS_OK, "text/plain");
}

static void work(void *job)
{
    sem_wait(&gate);
    *(const char **)job = "worked";
}

static void free_job(void *job)
{
    g_free(job);
    freed_job_count++;
}

static void serve_slowly(http_exchange *exchange)
{
    http_answer_after(exchange, work, g_new0(const char *, 1), free_job);
}

static void finish_slowly(http_exchange *exchange)
{
    g_string_append(exchange->body, *(const char **)exchange->job);
    http_answer(exchange, STATUS_OK, "text/plain");
}

static const http_route routes[] = {
    {"/files/", true, METHOD_GET, ACCESS_ANYONE, .serve = serve_file},
    {"/files/", true, METHOD_DELETE, ACCESS_LOOPBACK_OR_TOKEN, .serve = serve_removal},
    {"/pair", false, METHOD_POST, ACCESS_TOKEN_IF_SET, .serve = serve_pair, .finish = finish_pair},
    {"/slow", false, METHOD_POST, .serve = serve_slowly, .finish = finish_slowly},
};

static int start(void **state)
{
    http_settings settings = *(http_settings *)*state;
    settings.routes = (http_route_table){routes, G_N_ELEMENTS(routes)};
    settings.route_context = "context";
    freed_job_count = 0;
    return rig_start_with(settings);
}

static void let_job_end(void)
{
    sem_post(&gate);
    int64_t deadline_us = g_get_monotonic_time() + 30 * G_TIME_SPAN_SECOND;
    while (!freed_job_count && g_get_monotonic_time() < deadline_us)
        rig_turn();
    assert_int_equal(freed_job_count, 1);
}

TEST(routes_are_found_by_path_and_method)
{
    rig_send(GET("/files/a.js") SEND("DELETE", "/files/a", "") POST("/files/a") POST("/v1/check"));
    assert_replies(4, "text/plain", "no-store", "same-origin\r\n\r\ncontext /files/a.js", "removed",
                   "405", "Allow: GET, HEAD, DELETE\r\n", "404", "are /files/, /pair, /slow");
}

TEST(a_route_gets_its_own_decisions_and_memo)
{
    rig.pace = STORE_LATER;
    rig_send(SEND("POST", "/pair?a", "") SEND("POST", "/pair", "") SEND("POST", "/pair?bc", ""));
    assert_string_equal(rig_received(), "");
    rig_complete();
    assert_replies(3, "a:11", "409 Conflict", "bc:10");
}

TEST(replies_keep_their_order_around_a_job)
{
    rig_send(GET("/files/first") POST("/slow") GET("/files/last"));
    assert_replies(1, "first");
    let_job_end();
    assert_replies(2, "200 OK", "worked", "last");
}

TEST(a_job_outlives_its_connection)
{
    rig_send(POST("/slow"));
    net_connection_close(g_queue_peek_head(&rig.loop->connections));
    rig_turn();
    assert_false(rig_is_open());
    assert_int_equal(freed_job_count, 0);
    let_job_end();
}

TEST(off_loopback_a_route_may_need_a_token)
{
    rig_send(GET("/files/a") SEND("POST", "/pair?a", "") SEND("DELETE", "/files/a", ""));
    assert_replies(3, "200 OK", "200 OK", "403", "--admin-token");
}

TEST(a_token_is_asked_of_all_but_open_routes)
{
    rig_send(GET("/files/a") SEND("POST", "/pair?a", "") SEND("DELETE", "/files/a", "")
                 SEND("DELETE", "/files/a", "Ration-Token: sesame\r\n")
                     SEND("POST", "/v1/charge", "Ration-Token: sesame\r\n"));
    assert_replies(5, "200 OK", "401", "401", "removed", "200 OK");
}

TEST(a_server_that_drains_lives_and_is_not_ready)
{
    rig_send(GET("/readyz"));
    rig_send("GET /readyz HTTP/1.1\r\n");
    net_connection_drain(g_queue_peek_head(&rig.loop->connections));
    rig_send("Host: localhost\r\n\r\n" GET("/healthz") POST("/v1/check"));
    assert_replies(4, "200 OK", "503", "stopping", "200 OK", "200 OK");
}

#define WITH(name, ...)                                                                            \
    cmocka_unit_test_prestate_setup_teardown(name, start, rig_stop, (&(http_settings){__VA_ARGS__}))

int main(void)
{
    sem_init(&gate, 0, 0);
    const struct CMUnitTest tests[] = {
        WITH(routes_are_found_by_path_and_method, .is_loopback = true, .without_api = true),
        WITH(a_route_gets_its_own_decisions_and_memo, .is_loopback = true),
        WITH(replies_keep_their_order_around_a_job, .is_loopback = true),
        WITH(a_job_outlives_its_connection, .is_loopback = true),
        WITH(off_loopback_a_route_may_need_a_token, .token_flag = "--admin-token"),
        WITH(a_token_is_asked_of_all_but_open_routes, .token = "sesame"),
        WITH(a_server_that_drains_lives_and_is_not_ready, .is_loopback = true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
