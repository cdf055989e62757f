#include "simulation/proxy.h"

#include "script/rig.h"
#include "simulation/machine.h"
#include "store/redis/script/keys.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define TIMED_OUT_US (RATION_DEFAULT_REDIS_TIMEOUT_US + 10 * MS_US)

enum {
    SHORTEST_ANSWER = 24, /* bytes. A call that did nothing gets a shorter reply, or an error. */
    MOST_CONNECTIONS = 16
};

typedef struct node_link {
    char *path, *url;
    int listener;
    fault kind;
    int64_t read_us; /* the last request */
} node_link;

typedef struct connection {
    node_link *link; /* NULL if this one is not in use */
    int client;
    redisReader *requests;
    redisContext *redis;
    GString *replies; /* that are yet to be passed on */
    bool subscribes;
} connection;

static struct {
    node_link links[LINK_COUNT];
    connection connections[MOST_CONNECTIONS];
    bool may_have_published;
    proxy_witness *witness;
} proxy;

static void close_connection(connection *closed)
{
    close(closed->client);
    redisReaderFree(closed->requests);
    redisFree(closed->redis);
    g_string_free(closed->replies, true);
    *closed = (connection){0};
}

/* False if nothing has come. Else it says whether a reply is whole. */
static bool read_redis(connection *self, int flags, bool *is_whole)
{
    char bytes[4096];
    ssize_t size = recv(self->redis->fd, bytes, sizeof bytes, flags);
    g_assert_true(size > 0 || flags);
    if (size <= 0)
        return false;
    g_string_append_len(self->replies, bytes, size);
    redisReaderFeed(self->redis->reader, bytes, (size_t)size);
    for (void *reply; redisReaderGetReply(self->redis->reader, &reply) == REDIS_OK && reply;) {
        freeReplyObject(reply);
        *is_whole = true;
    }
    return true;
}

static void ask_redis(connection *self, const redisReply *request)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_string_printf(words, "*%zu\r\n", request->elements);
    for (size_t i = 0; i < request->elements; i++) {
        const redisReply *word = request->element[i];
        g_string_append_printf(words, "$%zu\r\n", word->len);
        g_string_append(g_string_append_len(words, word->str, (gssize)word->len), "\r\n");
    }
    g_assert_true(write(self->redis->fd, words->str, words->len) == (ssize_t)words->len);
    for (bool is_whole = false; !is_whole;)
        read_redis(self, 0, &is_whole);
}

static bool names_a_limit(const redisReply *request)
{
    if (request->elements < 4 || !g_str_equal(request->element[0]->str, "EVALSHA"))
        return false;
    const char *tag = strchr(request->element[3]->str, '{');
    return tag && strcspn(tag + 1, "}") == RN_DIGEST_TEXT_SIZE;
}

/* A request that was held up is not reported: it must do nothing. */
static void pass_request(connection *self, const redisReply *request, bool was_held)
{
    node_link *link = self->link;
    size_t start = self->replies->len;
    const char *command = request->element[0]->str;
    ask_redis(self, request);
    self->subscribes |= g_str_equal(command, "SUBSCRIBE");
    proxy.may_have_published |= self->subscribes || g_str_equal(command, "PUBLISH") ||
                                (g_str_equal(command, "EVALSHA") && !names_a_limit(request));
    if (was_held || self->replies->str[start] != '$' ||
        self->replies->len - start < SHORTEST_ANSWER || !names_a_limit(request))
        return;
    proxy.witness((unsigned)(link - proxy.links), request, link->kind == NO_FAULT);
    if (link->kind == DROPS_A_REPLY) {
        link->kind = NO_FAULT;
        close_connection(self);
    }
}

static void pass_on(connection *self, bool was_held)
{
    for (void *request; self->link && self->link->kind != STALLS_REQUESTS &&
                        redisReaderGetReply(self->requests, &request) == REDIS_OK && request;) {
        pass_request(self, request, was_held);
        freeReplyObject(request);
    }
    if (!self->link || self->link->kind == STALLS_REPLIES || self->replies->len == 0)
        return;
    send(self->client, self->replies->str, self->replies->len, MSG_NOSIGNAL);
    g_string_truncate(self->replies, 0);
}

/* Once Redis has answered one more command, it has sent all messages that came before. */
static bool pass_messages(void)
{
    bool has_asked = false;
    for (size_t i = 0; proxy.may_have_published && i < MOST_CONNECTIONS; i++) {
        connection *each = &proxy.connections[i];
        if (!each->subscribes)
            continue;
        if (!has_asked)
            rig_command("PING");
        has_asked = true;
        for (bool is_whole; read_redis(each, MSG_DONTWAIT, &is_whole);)
            continue;
        pass_on(each, false);
    }
    proxy.may_have_published = false;
    return has_asked;
}

static void take_bytes(connection *self)
{
    static char bytes[1 << 16];
    ssize_t size = read(self->client, bytes, sizeof bytes);
    if (size <= 0) {
        close_connection(self);
        return;
    }
    self->link->read_us = machine_now_us();
    redisReaderFeed(self->requests, bytes, (size_t)size);
    pass_on(self, false);
}

static void take_client(node_link *link)
{
    int client = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC);
    if (link->kind == CUTS_OFF) {
        close(client);
        return;
    }
    connection *added = proxy.connections;
    while (added->link)
        g_assert_true(++added < proxy.connections + MOST_CONNECTIONS);
    *added = (connection){link, client, redisReaderCreate(), redisConnectUnix(rig_socket_path()),
                          .replies = g_string_new(NULL)};
}

bool proxy_serve(void)
{
    struct pollfd polled[MOST_CONNECTIONS + LINK_COUNT];
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        const connection *each = &proxy.connections[i];
        polled[i] = (struct pollfd){each->link ? each->client : -1, POLLIN, 0};
    }
    for (size_t i = 0; i < LINK_COUNT; i++)
        polled[MOST_CONNECTIONS + i] = (struct pollfd){proxy.links[i].listener, POLLIN, 0};
    if (poll(polled, G_N_ELEMENTS(polled), 0) == 0)
        return pass_messages();
    for (size_t i = 0; i < G_N_ELEMENTS(polled); i++) {
        if (polled[i].revents && i < MOST_CONNECTIONS)
            take_bytes(&proxy.connections[i]);
        else if (polled[i].revents)
            take_client(&proxy.links[i - MOST_CONNECTIONS]);
    }
    return true;
}

/* A node that has found Redis silent makes no more calls. */
static void end_stall(node_link *link)
{
    do
        machine_run_for(MAX(link->read_us + TIMED_OUT_US - machine_now_us(), 0));
    while (link->read_us + TIMED_OUT_US > machine_now_us());
    link->kind = NO_FAULT;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        if (proxy.connections[i].link == link)
            pass_on(&proxy.connections[i], true);
    }
}

void proxy_set(unsigned node, fault kind)
{
    node_link *link = &proxy.links[node];
    if (kind == CUTS_OFF)
        proxy_hang_up(node);
    else if (kind != link->kind && (link->kind == STALLS_REQUESTS || link->kind == STALLS_REPLIES))
        end_stall(link);
    link->kind = kind;
}

void proxy_hang_up(unsigned node)
{
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        if (proxy.connections[i].link == &proxy.links[node])
            close_connection(&proxy.connections[i]);
    }
}

const char *proxy_url(unsigned node)
{
    return proxy.links[node].url;
}

void proxy_start(proxy_witness *witness)
{
    proxy.witness = witness;
    for (unsigned node = 0; node < LINK_COUNT; node++) {
        node_link *link = &proxy.links[node];
        *link = (node_link){.path = g_strdup_printf("%s%u", rig_socket_path(), node),
                            .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
        link->url = g_strconcat("unix://", link->path, NULL);
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        g_strlcpy(address.sun_path, link->path, sizeof address.sun_path);
        g_assert_true(bind(link->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                      listen(link->listener, SOMAXCONN) == 0);
    }
}

void proxy_stop(void)
{
    for (node_link *link = proxy.links; link < proxy.links + LINK_COUNT; link++) {
        close(link->listener);
        unlink(link->path);
        g_free(link->path);
        g_free(link->url);
    }
}
