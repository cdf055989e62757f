#include "tools/cli/admin_text.h"
#include "tools/cli/pace_sources.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>
#include <jansson.h>
#include <llhttp.h>

/* A long wait can end early, through a refund, reset or reload. */
#define PEEK_INTERVAL_US RN_SECOND_US

/* To wait longer for several units shows that the policy is slower than the worker's own limit. */
#define LONGEST_GATHERING_US 50000

/* Workers that are told the same time would otherwise come back in the same order. */
#define JITTER_US 5000

typedef struct http_source {
    pace_source source;
    const http_server *server;
    const char *key;
    uint64_t cost;      /* the most to ask for next */
    uint64_t most_cost; /* anything above is known never to fit */
    bool peeks_first;   /* when units are short, as a denied check may start a block */
    bool must_check;    /* though a peek said no, as a fair rule keeps a turn only for a check */
    int64_t yield_us;   /* to wait before asking again, having taken the last units */
} http_source;

pace_turn pace_failure_to_ask(const char *server, const GError *error)
{
    bool is_mistake = g_error_matches(error, CLIENT_ERROR, CLIENT_MISTAKE);
    return pace_no_turn(is_mistake ? PACE_REFUSED : PACE_DOWN, "cannot ask %s: %s", server,
                        error->message);
}

pace_turn pace_failure_to_count(const char *server)
{
    return pace_no_turn(PACE_DOWN, "%s cannot count, for want of Redis or of memory", server);
}

static int64_t time_us(const json_t *answer, const char *name)
{
    double length_us = number_at(answer, name) * RN_SECOND_US;
    const int64_t longest_us = RN_LONGEST_WAIT_US;
    return (int64_t)CLAMP(length_us, 0, (double)longest_us);
}

static int64_t jitter_us(int64_t most_us)
{
    return g_random_int_range(0, (int32_t)MIN(most_us, JITTER_US) + 1);
}

static pace_turn read_problem(const http_source *self, int status, const json_t *answer)
{
    const char *detail = json_string_value(json_object_get(answer, "detail"));
    bool may_pass = status >= HTTP_STATUS_INTERNAL_SERVER_ERROR ||
                    status == HTTP_STATUS_REQUEST_TIMEOUT ||
                    status == HTTP_STATUS_TOO_MANY_REQUESTS;
    return pace_no_turn(may_pass ? PACE_DOWN : PACE_REFUSED, "%s gave status %d: %s",
                        self->server->url, status,
                        detail ? detail : "no decision; is it a Ration server?");
}

static pace_turn read_denial(http_source *self, const json_t *answer, uint64_t cost)
{
    bool never_fits = !json_is_number(json_object_get(answer, "retry_after"));
    int64_t wait_us = time_us(answer, "retry_after");
    self->peeks_first = true;
    if (cost > 1 && (never_fits || wait_us > LONGEST_GATHERING_US)) {
        self->cost = cost / 2;
        self->most_cost = never_fits ? cost - 1 : self->most_cost;
        return (pace_turn){.verdict = PACE_LATER};
    }
    if (never_fits)
        return pace_no_turn(PACE_REFUSED, "the policy of %s lets nothing through for this key",
                            self->server->url);
    self->must_check = is_set(answer, "fair");
    return (pace_turn){.verdict = PACE_LATER,
                       .wait_us = MIN(wait_us, PEEK_INTERVAL_US) + jitter_us(wait_us)};
}

static pace_turn read_answer(http_source *self, int status, const json_t *answer, uint64_t cost)
{
    if (!json_is_boolean(json_object_get(answer, "allowed")))
        return read_problem(self, status, answer);
    if (is_set(answer, "fell_back") || is_set(answer, "uncounted")) {
        self->peeks_first = true; /* as a check that falls back is still charged */
        return pace_failure_to_count(self->server->url);
    }
    if (!is_set(answer, "allowed"))
        return read_denial(self, answer, cost);
    if (!json_is_number(json_object_get(answer, "remaining")))
        return pace_no_turn(PACE_REFUSED,
                            "no rule of %s limits this key; it needs one with \"key: [key]\"",
                            self->server->url);
    /* Else a worker that keeps step with the refill would win every unit. */
    bool is_dry = (uint64_t)json_integer_value(json_object_get(answer, "remaining")) < cost;
    self->yield_us = is_dry ? jitter_us(time_us(answer, "reset_after")) : 0;
    return (pace_turn){.verdict = PACE_GRANTED, .units = cost, .wait_us = time_us(answer, "delay")};
}

static pace_turn post(http_source *self, const char *path, uint64_t cost)
{
    g_autofree char *key = g_uri_escape_string(self->key, NULL, FALSE);
    g_autofree char *form = g_strdup_printf("key=%s&cost=%" PRIu64, key, cost);
    http_answer reply;
    g_autoptr(GError) error = NULL;
    if (!http_client_post(self->server, path, form, &reply, &error))
        return pace_failure_to_ask(self->server->url, error);
    g_autoptr(GString) body = reply.body;
    json_auto_t *answer = json_loadb(body->str, body->len, 0, NULL);
    return read_answer(self, reply.status, answer, cost);
}

static pace_turn ask(pace_source *source, uint64_t units)
{
    http_source *self = (http_source *)source;
    if (self->yield_us) {
        pace_turn later = {.verdict = PACE_LATER, .wait_us = self->yield_us};
        self->yield_us = 0;
        self->peeks_first = true;
        return later;
    }
    uint64_t cost = CLAMP(units, 1, self->cost);
    if (!units || self->peeks_first) {
        self->must_check = false;
        pace_turn outlook = post(self, "/v1/peek", cost);
        if (!units || (outlook.verdict != PACE_GRANTED && !self->must_check))
            return outlook;
    } else {
        self->cost = MIN(2 * self->cost, self->most_cost);
    }
    self->peeks_first = false;
    return post(self, "/v1/check", cost);
}

static void free_source(pace_source *source)
{
    g_free(source);
}

pace_source *pace_http_source(const http_server *server, const char *key)
{
    http_source *self = g_new(http_source, 1);
    *self = (http_source){
        {ask, free_source}, server, key, .cost = RATION_MAX_COUNT, .most_cost = RATION_MAX_COUNT};
    return &self->source;
}
