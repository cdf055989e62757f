/* Sends a command for each of many new keys over the Redis protocol, in pipelines, and fails unless
 * every reply is the expected one.
 *
 * With --rate the loop is open: pipelines are due at fixed times, whatever the server does, and
 * each is timed from when it was due to its last reply. Without it, a connection sends its next
 * pipeline when it has the last one's replies, which finds the rate that the server sustains. */
#include <arpa/inet.h>
#include <err.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>

#define CONNECTIONS 50
#define PIPELINE 64
#define KEY_DIGITS 12
#define SECOND_NS INT64_C(1000000000)
#define PATIENCE_NS (60 * SECOND_NS)

/* So few fit the sockets' buffers, and a send never blocks. Later ones wait, on the clock. */
#define MOST_UNANSWERED 8

/* Pipeline number n goes on connection n % CONNECTIONS. */
typedef struct connection {
    int fd;
    size_t sent_count;
    size_t answered_count;
    size_t reply_offset; /* in the replies to the next pipeline to be answered */
} connection;

typedef struct load {
    GString *commands; /* one pipeline */
    size_t key_end;    /* in its first command */
    GString *replies;  /* to one pipeline */
    size_t pipeline_count;
    int64_t interval_ns; /* 0 in a closed loop */

    connection connections[CONNECTIONS];
    int poller;
    int64_t start_ns;
    size_t sent_count;
    size_t answered_count;
    int64_t *latencies_ns; /* of each pipeline */
} load;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static int64_t due_ns(const load *self, size_t pipeline)
{
    return self->start_ns + (int64_t)pipeline * self->interval_ns;
}

static void repeat_for_pipeline(GString *text)
{
    size_t size = text->len;
    for (size_t i = 1; i < PIPELINE; i++)
        g_string_append_len(text, text->str, (gssize)size);
}

static void word_commands(load *self, const char *command)
{
    g_auto(GStrv) words = g_strsplit(command, " ", 0);
    GString *out = self->commands = g_string_new(NULL);
    g_string_printf(out, "*%u\r\n", g_strv_length(words));
    for (char **word = words; *word; word++) {
        bool is_key = strcmp(*word, "KEY") == 0;
        const char *text = is_key ? "key:000000000000" : *word;
        g_string_append_printf(out, "$%zu\r\n%s\r\n", strlen(text), text);
        if (is_key)
            self->key_end = out->len - strlen("\r\n");
    }
    if (!self->key_end)
        errx(1, "--command needs the word KEY");
    repeat_for_pipeline(out);
}

static void word_replies(load *self, const char *lines)
{
    self->replies = g_string_append(g_string_new(lines), " ");
    g_string_replace(self->replies, " ", "\r\n", 0);
    repeat_for_pipeline(self->replies);
}

static void connect_all(load *self, int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    self->poller = epoll_create1(0);
    for (uint32_t i = 0; i < CONNECTIONS; i++) {
        int fd = self->connections[i].fd = socket(AF_INET, SOCK_STREAM, 0);
        struct epoll_event event = {.events = EPOLLIN, .data.u32 = i};
        if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
            epoll_ctl(self->poller, EPOLL_CTL_ADD, fd, &event) != 0)
            err(1, "cannot connect to port %d", port);
    }
}

static void write_keys(load *self, size_t first_key)
{
    size_t command_size = self->commands->len / PIPELINE;
    for (size_t i = 0; i < PIPELINE; i++) {
        char *end = self->commands->str + i * command_size + self->key_end;
        for (size_t digit = 0, rest = first_key + i; digit < KEY_DIGITS; digit++, rest /= 10)
            *--end = (char)('0' + rest % 10);
    }
}

static void send_due(load *self)
{
    size_t most_unanswered = self->interval_ns ? MOST_UNANSWERED : 1;
    while (self->sent_count < self->pipeline_count && due_ns(self, self->sent_count) <= now_ns()) {
        connection *next = &self->connections[self->sent_count % CONNECTIONS];
        if (next->sent_count - next->answered_count == most_unanswered)
            return;
        write_keys(self, self->sent_count++ * PIPELINE);
        next->sent_count++;
        if (send(next->fd, self->commands->str, self->commands->len, MSG_NOSIGNAL) !=
            (ssize_t)self->commands->len)
            err(1, "cannot send");
    }
}

static void receive(load *self, size_t index)
{
    connection *from = &self->connections[index];
    char bytes[16 * 1024];
    size_t wanted = MIN(sizeof bytes, self->replies->len - from->reply_offset);
    ssize_t size = recv(from->fd, bytes, wanted, 0);
    if (size <= 0)
        errx(1, "the server hung up");
    if (from->answered_count == from->sent_count ||
        memcmp(bytes, self->replies->str + from->reply_offset, (size_t)size) != 0)
        errx(1, "a reply is not the expected one, among: %.*s", (int)size, bytes);
    from->reply_offset += (size_t)size;
    if (from->reply_offset < self->replies->len)
        return;
    from->reply_offset = 0;
    size_t pipeline = from->answered_count++ * CONNECTIONS + index;
    self->latencies_ns[self->answered_count++] = now_ns() - due_ns(self, pipeline);
}

/* It never sleeps, as waking late would count against the server. */
static void run(load *self)
{
    int64_t heard_ns = self->start_ns = now_ns();
    while (self->answered_count < self->pipeline_count) {
        send_due(self);
        struct epoll_event events[CONNECTIONS];
        int count = epoll_wait(self->poller, events, CONNECTIONS, 0);
        for (int i = 0; i < count; i++)
            receive(self, events[i].data.u32);
        if (count > 0)
            heard_ns = now_ns();
        else if (now_ns() - heard_ns > PATIENCE_NS)
            errx(1, "the server stopped answering");
    }
}

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void print_latency(const load *self, const char *name, size_t thousandths)
{
    size_t rank = (self->pipeline_count * thousandths + 999) / 1000;
    printf("%s_us %.1f\n", name, (double)self->latencies_ns[rank - 1] / 1000);
}

static void report(load *self)
{
    double spent_s = (double)(now_ns() - self->start_ns) / SECOND_NS;
    printf("rate %.0f\n", (double)(self->pipeline_count * PIPELINE) / spent_s);
    if (!self->interval_ns)
        return;
    qsort(self->latencies_ns, self->pipeline_count, sizeof(int64_t), by_value);
    print_latency(self, "median", 500);
    print_latency(self, "p99.9", 999);
    print_latency(self, "longest", 1000);
}

static void set_up(load *self, char **arguments)
{
    int port = 0, key_count = 0, rate = 0;
    g_autofree char *command = NULL, *reply = NULL;
    const GOptionEntry flags[] = {
        {"port", 0, 0, G_OPTION_ARG_INT, &port, "The server's, on loopback", "N"},
        {"command", 0, 0, G_OPTION_ARG_STRING, &command, "With KEY for the key", "WORDS"},
        {"reply", 0, 0, G_OPTION_ARG_STRING, &reply, "Its lines, with spaces between", "LINES"},
        {"keys", 0, 0, G_OPTION_ARG_INT, &key_count, "How many, in whole pipelines", "N"},
        {"rate", 0, 0, G_OPTION_ARG_INT, &rate, "Commands a second", "N"},
        {0}};
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_add_main_entries(options, flags, NULL);
    if (!g_option_context_parse(options, &(int){(int)g_strv_length(arguments)}, &arguments, NULL) ||
        !command || !reply || key_count <= 0 || key_count % PIPELINE || rate < 0)
        errx(1, "wrong flags\n%s", g_option_context_get_help(options, TRUE, NULL));

    word_commands(self, command);
    word_replies(self, reply);
    self->pipeline_count = (size_t)key_count / PIPELINE;
    self->interval_ns = rate ? PIPELINE * SECOND_NS / rate : 0;
    self->latencies_ns = g_new(int64_t, self->pipeline_count);
    connect_all(self, port);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    static load self;
    set_up(&self, argv);
    run(&self);
    report(&self);
    return 0;
}
