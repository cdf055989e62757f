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
    SHORTEST_ANSWER = 48 /* bytes. A call that did nothing gets a shorter reply, or an error. */
};

typedef struct node_link {
    char *path, *url;
    int listener, client; /* a node has one connection at a time, or -1 */
    fault kind;
    int64_t read_us; /* the last request */
    redisReader *requests;
    GString *replies; /* that are held up */
} node_link;

static struct {
    node_link links[LINK_COUNT];
    redisContext *redis;
    proxy_witness *witness;
} proxy;

static void close_client(node_link *link)
{
    if (link->client >= 0)
        close(link->client);
    link->client = -1;
    g_clear_pointer(&link->requests, redisReaderFree);
    g_string_truncate(link->replies, 0);
}

/* Appends Redis's reply to `out`, byte for byte. */
static void ask_redis(const redisReply *request, GString *out)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_string_printf(words, "*%zu\r\n", request->elements);
    for (size_t i = 0; i < request->elements; i++) {
        const redisReply *word = request->element[i];
        g_string_append_printf(words, "$%zu\r\n", word->len);
        g_string_append(g_string_append_len(words, word->str, (gssize)word->len), "\r\n");
    }
    g_assert_true(write(proxy.redis->fd, words->str, words->len) == (ssize_t)words->len);
    void *reply = NULL;
    while (!reply) {
        char bytes[4096];
        ssize_t size = read(proxy.redis->fd, bytes, sizeof bytes);
        g_assert_true(size > 0);
        g_string_append_len(out, bytes, size);
        redisReaderFeed(proxy.redis->reader, bytes, (size_t)size);
        g_assert_true(redisReaderGetReply(proxy.redis->reader, &reply) == REDIS_OK);
    }
    freeReplyObject(reply);
}

static bool names_a_limit(const redisReply *request)
{
    if (request->elements < 4 || !g_str_equal(request->element[0]->str, "EVALSHA"))
        return false;
    const char *tag = strchr(request->element[3]->str, '{');
    return tag && strcspn(tag + 1, "}") == RN_DIGEST_TEXT_SIZE;
}

/* A request that was held up is not reported: it must do nothing. */
static void pass_request(node_link *link, const redisReply *request, bool was_held)
{
    size_t start = link->replies->len;
    ask_redis(request, link->replies);
    if (was_held || link->replies->str[start] != '$' ||
        link->replies->len - start < SHORTEST_ANSWER || !names_a_limit(request))
        return;
    proxy.witness((unsigned)(link - proxy.links), request, link->kind == NO_FAULT);
    if (link->kind == DROPS_A_REPLY) {
        link->kind = NO_FAULT;
        close_client(link);
    }
}

static void pass_on(node_link *link, bool was_held)
{
    for (void *request; link->client >= 0 && link->kind != STALLS_REQUESTS &&
                        redisReaderGetReply(link->requests, &request) == REDIS_OK && request;) {
        pass_request(link, request, was_held);
        freeReplyObject(request);
    }
    if (link->kind == STALLS_REPLIES || link->replies->len == 0)
        return;
    send(link->client, link->replies->str, link->replies->len, MSG_NOSIGNAL);
    g_string_truncate(link->replies, 0);
}

static void take_bytes(node_link *link)
{
    static char bytes[1 << 16];
    ssize_t size = read(link->client, bytes, sizeof bytes);
    if (size <= 0) {
        close_client(link);
        return;
    }
    link->read_us = machine_now_us();
    redisReaderFeed(link->requests, bytes, (size_t)size);
    pass_on(link, false);
}

static void take_client(node_link *link)
{
    close_client(link);
    link->client = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC);
    link->requests = redisReaderCreate();
    if (link->kind == CUTS_OFF)
        close_client(link);
}

bool proxy_serve(void)
{
    struct pollfd polled[LINK_COUNT][2];
    for (unsigned node = 0; node < LINK_COUNT; node++) {
        polled[node][0] = (struct pollfd){proxy.links[node].client, POLLIN, 0};
        polled[node][1] = (struct pollfd){proxy.links[node].listener, POLLIN, 0};
    }
    if (poll((struct pollfd *)polled, (nfds_t)2 * LINK_COUNT, 0) == 0)
        return false;
    for (unsigned node = 0; node < LINK_COUNT; node++) {
        if (polled[node][0].revents)
            take_bytes(&proxy.links[node]);
        else if (polled[node][1].revents)
            take_client(&proxy.links[node]);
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
    pass_on(link, true);
}

void proxy_set(unsigned node, fault kind)
{
    node_link *link = &proxy.links[node];
    if (kind == CUTS_OFF)
        close_client(link);
    else if (kind != link->kind && (link->kind == STALLS_REQUESTS || link->kind == STALLS_REPLIES))
        end_stall(link);
    link->kind = kind;
}

void proxy_hang_up(unsigned node)
{
    close_client(&proxy.links[node]);
}

const char *proxy_url(unsigned node)
{
    return proxy.links[node].url;
}

void proxy_start(proxy_witness *witness)
{
    proxy.witness = witness;
    proxy.redis = redisConnectUnix(rig_socket_path());
    for (unsigned node = 0; node < LINK_COUNT; node++) {
        node_link *link = &proxy.links[node];
        *link = (node_link){.path = g_strdup_printf("%s%u", rig_socket_path(), node),
                            .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
                            .client = -1,
                            .replies = g_string_new(NULL)};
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
        close_client(link);
        close(link->listener);
        unlink(link->path);
        g_free(link->path);
        g_free(link->url);
        g_string_free(link->replies, true);
    }
    redisFree(proxy.redis);
}
