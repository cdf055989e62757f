#include "server/net/address.h"
#include "store/redis/client/reader.h"
#include "store/redis/client/url.h"
#include "tools/cli/pace_sources.h"
#include "tools/client/stream.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>

/* A stream has one deadline for all its work, so it is replaced well before that. */
#define STREAM_LIFE_US (5 * RN_SECOND_US)

enum {
    ALLOWED = 0,
    RETRY_AFTER = 2,
    DELAY = 4
};

typedef struct resp_source {
    pace_source source;
    const pace_queue *queue;
    rn_redis_url *url;
    char *name; /* for messages, as the URL may hold a password */
    const char *token, *ca_path;
    client_stream *stream;
    rn_redis_reader *reader;
    int64_t opened_us;
} resp_source;

static void hang_up(resp_source *self)
{
    g_clear_pointer(&self->stream, client_stream_free);
    g_clear_pointer(&self->reader, rn_redis_reader_free);
}

static const redisReply *fail(GError **error, const char *cause)
{
    client_fail(error, cause);
    return NULL;
}

static const redisReply *read_reply(resp_source *self, GError **error)
{
    const redisReply *reply;
    const char *failure = NULL;
    while (!(reply = rn_redis_reader_next(self->reader, &failure))) {
        if (failure)
            return fail(error, "its reply is not in the Redis protocol; give the --resp address");
        const GString *bytes = client_stream_read(self->stream, error);
        if (!bytes)
            return NULL;
        if (!bytes->len)
            return fail(error, "it hung up without a whole reply");
        rn_redis_reader_feed(self->reader, bytes->str, bytes->len);
    }
    if (reply->type != REDIS_REPLY_ERROR || g_str_has_prefix(reply->str, "FELLBACK "))
        return reply;
    return fail(error, g_str_has_prefix(reply->str, "ERR unknown command")
                           ? "it is no Ration server; for Redis itself, use --redis"
                           : reply->str);
}

static const redisReply *call(resp_source *self, const char *const *words, GError **error)
{
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "*%u\r\n", g_strv_length((char **)words));
    for (; *words; words++)
        g_string_append_printf(command, "$%zu\r\n%s\r\n", strlen(*words), *words);
    return client_stream_write(self->stream, command->str, error) ? read_reply(self, error) : NULL;
}

static bool connect_to_server(resp_source *self, GError **error)
{
    if (self->stream && g_get_monotonic_time() - self->opened_us < STREAM_LIFE_US)
        return true;
    hang_up(self);
    const rn_redis_address *at = self->url->addresses;
    const char *scheme = self->url->uses_tls ? "https://" : "http://";
    g_autofree char *server = at->port ? g_strconcat(scheme, self->name, NULL)
                                       : g_strconcat(NET_UNIX_PREFIX, at->host, NULL);
    self->stream =
        client_stream_open(&(http_server){.url = server, .ca_path = self->ca_path}, error);
    self->reader = rn_redis_reader_new();
    self->opened_us = g_get_monotonic_time();
    g_autofree char *database = g_strdup_printf("%u", self->url->database);
    return self->stream &&
           (!self->token || call(self, (const char *[]){"AUTH", self->token, NULL}, error)) &&
           (!self->url->database || call(self, (const char *[]){"SELECT", database, NULL}, error));
}

static const redisReply *take(resp_source *self, uint64_t units, GError **error)
{
    const pace_queue *queue = self->queue;
    g_autofree char *period = rn_duration_text(queue->limit.period_us);
    g_autofree char *limit = g_strdup_printf("%" PRIu64 "/%s", queue->limit.count, period);
    g_autofree char *size = g_strdup_printf("%" PRIu64, queue->size);
    g_autofree char *cost = g_strdup_printf("%" PRIu64, units);
    const char *words[] = {"RATION.TAKE", queue->key, limit, "ALGORITHM", "leaky_bucket", "BURST",
                           size,          "COST",     cost,  "FALLBACK",  "error",        NULL};
    return call(self, words, error);
}

static int64_t time_us(const redisReply *reply, size_t index)
{
    long long length_ms = rn_reply_number(rn_reply_item(reply, index));
    return CLAMP(length_ms, 0, RN_LONGEST_WAIT_US / RN_MILLISECOND_US) * RN_MILLISECOND_US;
}

static pace_turn ask(pace_source *source, uint64_t units)
{
    resp_source *self = (resp_source *)source;
    g_autoptr(GError) error = NULL;
    const redisReply *reply = connect_to_server(self, &error) ? take(self, units, &error) : NULL;
    if (!reply) {
        hang_up(self);
        return pace_failure_to_ask(self->name, error);
    }
    if (reply->type == REDIS_REPLY_ERROR)
        return pace_failure_to_count(self->name);
    if (rn_reply_number(rn_reply_item(reply, ALLOWED)) == 1)
        return (pace_turn){.verdict = PACE_GRANTED,
                           .units = units,
                           .wait_us =
                               pace_queue_wait_us(self->queue, units, time_us(reply, DELAY))};
    if (time_us(reply, RETRY_AFTER))
        return (pace_turn){.verdict = PACE_LATER, .wait_us = time_us(reply, RETRY_AFTER)};
    return pace_no_turn(PACE_REFUSED, "%s gives no turn; is it a Ration server?", self->name);
}

static void free_source(pace_source *source)
{
    resp_source *self = (resp_source *)source;
    hang_up(self);
    rn_redis_url_free(self->url);
    g_free(self->name);
    g_free(self);
}

static const char *find_mistake(const rn_redis_url *url, const http_server *server)
{
    if (url->master || url->address_count != 1)
        return "give one address of a Ration server; for Redis itself, use --redis";
    if (server->ca_path && !url->uses_tls)
        return "--ca-file needs a server that begins with rediss://";
    return url->cert_file ? "a Ration server takes no client certificate" : NULL;
}

pace_source *pace_resp_source(const http_server *server, const pace_queue *queue, char **error)
{
    rn_redis_url *url = rn_redis_url_parse(server->url, error);
    if (!url)
        return NULL;
    *error = g_strdup(find_mistake(url, server));
    if (*error) {
        rn_redis_url_free(url);
        return NULL;
    }
    resp_source *self = g_new(resp_source, 1);
    *self = (resp_source){.source = {ask, free_source},
                          .queue = queue,
                          .url = url,
                          .name = rn_redis_address_text(url->addresses),
                          .token = url->login.password ? url->login.password : server->token,
                          .ca_path = url->ca_file ? url->ca_file : server->ca_path};
    return &self->source;
}
