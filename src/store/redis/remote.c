/* A node with no jobs rests, so that it costs a metered Redis less than a command a second. It
 * beats seldom, and hears of changes on a channel in place of asking. It does not rest unless it
 * has heard that channel work, and all other nodes publish there. */
#include "store/redis/batcher.h"
#include "store/redis/calm.h"
#include "store/redis/redis_records.h"
#include "store/redis/script/keys.h"
#include "store/redis/script/wire.h"
#include "util/io/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <sodium/randombytes.h>
#include <string.h>

enum {
    HEARTBEAT_MS = 1000,
    SILENCE_MS = 5000,  /* after which a node is not counted */
    RESTING_PULSES = 4, /* from one beat to the next */
    NEWS_PULSES = 32,   /* for changes that nobody published */
    TIDYING_PULSES = 64,
    WARNING_GAP_MS = 10000,
    LONGEST_PREFIX = 128
};

#define LONGEST_TIMEOUT_US (60 * G_USEC_PER_SEC)

typedef struct heartbeat {
    rn_redis_call call; /* first, as the client hands back this pointer */
    rn_remote *remote;
    bool in_flight;
    rn_beat kind;
} heartbeat;

struct rn_remote {
    uv_loop_t loop;
    pthread_t thread;
    rn_mailbox mailbox;
    rn_task stop;
    sem_t started;
    rn_batcher batcher;
    rn_records *records;
    rn_ledger_reader ledgers;

    uv_timer_t pulse;
    heartbeat beat;
    uint64_t node_id;
    atomic_uint node_count, assumed_count; /* the first is 0 until Redis has answered */
    atomic_uint *_Atomic last_count;
    atomic_bool is_up, was_turned_down;
    bool has_started, stopping, sees_newer_nodes;
    atomic_bool sees_older_nodes;
    bool has_worked; /* since the last pulse */
    bool is_resting, must_beat, must_announce;
    unsigned rested_pulses;
    uint64_t counted_ms, keeps_count_until_ms;

    void (*log)(void *context, bool is_warning, const char *line);
    void *log_context;
    uint64_t quiet_until_ms;
};

static void log_line(void *context, bool is_warning, const char *line)
{
    const rn_remote *remote = context;
    if (remote->log)
        remote->log(remote->log_context, is_warning, line);
}

static void note_turned_down(void *remote)
{
    ((rn_remote *)remote)->was_turned_down = true;
}

/* For what may happen on every request. */
static void warn_seldom(void *context, const char *line)
{
    rn_remote *remote = context;
    if (uv_now(&remote->loop) < remote->quiet_until_ms)
        return;
    remote->quiet_until_ms = uv_now(&remote->loop) + WARNING_GAP_MS;
    log_line(remote, true, line);
}

static size_t write_heartbeat(rn_redis_call *call, int64_t now_us,
                              int64_t deadline_us G_GNUC_UNUSED, GString *out)
{
    const heartbeat *beat = (heartbeat *)call;
    return rn_heartbeat_write(beat->remote->batcher.writer, beat->remote->node_id, beat->kind,
                              now_us, out);
}

static void note_newer_nodes(rn_remote *remote, bool sees_some)
{
    if (sees_some && !remote->sees_newer_nodes)
        log_line(remote, true,
                 "nodes of a newer Ration keep a later format under this Redis prefix; their use "
                 "and overrides do not count here, so upgrade this node");
    remote->sees_newer_nodes = sees_some;
}

/* After a loss or an outage the others have yet to say that they are alive, so the count does not
 * fall until they have had the time. */
static void count_nodes(rn_remote *remote, int64_t reply)
{
    uint64_t now_ms = uv_now(&remote->loop);
    bool was_away = reply & RN_BEAT_WAS_MISSING || !remote->counted_ms ||
                    now_ms >= remote->counted_ms + SILENCE_MS;
    if (was_away && remote->node_count)
        remote->keeps_count_until_ms = now_ms + SILENCE_MS;
    remote->counted_ms = now_ms;
    unsigned least = now_ms < remote->keeps_count_until_ms ? remote->node_count : 1;
    remote->node_count = MAX((unsigned)(reply & G_MAXINT), least);
    if (remote->last_count && !remote->stopping)
        *remote->last_count = remote->node_count;
}

static void set_resting(rn_remote *remote, bool is_resting)
{
    remote->is_resting = is_resting;
    rn_redis_set_resting(remote->batcher.redis, is_resting);
    rn_redis_records_set_resting(remote->records, is_resting);
}

static void take_heartbeat(rn_remote *remote, int64_t reply)
{
    if (remote->beat.kind != RN_BEAT_RESTING)
        note_newer_nodes(remote, reply & RN_BEAT_SEES_NEWER);
    remote->sees_older_nodes = reply & RN_BEAT_SEES_OLDER;
    if (remote->sees_older_nodes)
        set_resting(remote, false);
    if (reply & RN_BEAT_WAS_MISSING) {
        rn_batcher_probe(&remote->batcher);
        rn_redis_records_note_news(remote->records);
    }
    count_nodes(remote, reply);
}

static void go_on_stopping(void *context);
static void beat_now(rn_remote *remote);

static void finish_heartbeat(rn_redis_call *call, const rn_redis_reply *reply)
{
    rn_remote *remote = ((heartbeat *)call)->remote;
    remote->beat.in_flight = false;
    if (!reply->failure)
        take_heartbeat(remote, reply->integer);
    else
        remote->counted_ms = 0;
    remote->is_up = !reply->failure && rn_redis_is_up(remote->batcher.redis);
    if (!remote->has_started)
        sem_post(&remote->started);
    remote->has_started = true;
    if (remote->must_beat)
        beat_now(remote);
    go_on_stopping(remote);
}

static void send_heartbeat(rn_remote *remote, rn_beat kind)
{
    if (remote->beat.in_flight)
        return;
    remote->beat = (heartbeat){.call = {.script = RN_HEARTBEAT_SCRIPT,
                                        .slot = rn_heartbeat_slot(),
                                        .is_chore = true,
                                        .write = write_heartbeat,
                                        .done = finish_heartbeat},
                               .remote = remote,
                               .in_flight = true,
                               .kind = kind};
    rn_redis_run(remote->batcher.redis, &remote->beat.call);
}

static void beat_now(rn_remote *remote)
{
    remote->must_beat = remote->beat.in_flight;
    if (remote->must_beat || remote->stopping)
        return;
    send_heartbeat(remote, remote->must_announce ? RN_BEAT_ANNOUNCING : RN_BEAT_ALIVE);
    remote->must_announce = false;
}

static void take_pulse(uv_timer_t *pulse)
{
    rn_remote *remote = pulse->data;
    const rn_redis *redis = remote->batcher.redis;
    set_resting(remote, !remote->has_worked && !remote->sees_older_nodes && remote->is_up &&
                            rn_redis_is_up(redis) && rn_redis_is_listening(redis));
    remote->has_worked = false;
    remote->rested_pulses = remote->is_resting ? remote->rested_pulses + 1 : 0;
    if (remote->rested_pulses % NEWS_PULSES == 0)
        rn_redis_records_note_news(remote->records);
    if (remote->rested_pulses % TIDYING_PULSES == 0)
        send_heartbeat(remote, RN_BEAT_ALIVE);
    else if (remote->rested_pulses % RESTING_PULSES == 0)
        send_heartbeat(remote, RN_BEAT_RESTING);
}

/* A new subscription is tried with an announcement. */
static void hear(void *context, const char *message)
{
    rn_remote *remote = context;
    remote->must_announce |= !message;
    if (g_strcmp0(message, "nodes") != 0)
        rn_redis_records_note_news(remote->records);
    if (g_strcmp0(message, "records") != 0)
        beat_now(remote);
}

static void note_connection(void *context)
{
    rn_remote *remote = context;
    rn_batcher_note_connection(&remote->batcher);
    remote->has_worked |= remote->has_started;
}

static void say_goodbye(uv_timer_t *pulse)
{
    send_heartbeat(pulse->data, RN_BEAT_LEAVING);
}

static void start_pulse(void *context)
{
    rn_remote *remote = context;
    if (remote->stopping)
        return;
    uv_timer_start(&remote->pulse, take_pulse, 0, HEARTBEAT_MS);
}

static void close_handles(uv_timer_t *pulse)
{
    rn_remote *remote = pulse->data;
    if (remote->batcher.redis)
        rn_redis_close(remote->batcher.redis);
    rn_batcher_close(&remote->batcher);
    uv_close((uv_handle_t *)&remote->pulse, NULL);
    uv_close((uv_handle_t *)&remote->mailbox.wakeup, NULL);
}

/* Once the last job is done the node says that it leaves, and then all closes. */
static void go_on_stopping(void *context)
{
    rn_remote *remote = context;
    if (!remote->stopping || remote->beat.in_flight || !rn_batcher_is_idle(&remote->batcher))
        return;
    uv_timer_start(&remote->pulse,
                   remote->beat.kind == RN_BEAT_LEAVING ? close_handles : say_goodbye, 0, 0);
}

static void begin_stopping(void *context)
{
    rn_remote *remote = context;
    remote->stopping = true;
    uv_timer_stop(&remote->pulse);
    rn_batcher_stop(&remote->batcher);
    go_on_stopping(remote);
}

static void *run_loop(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    return NULL;
}

static void destroy(rn_remote *remote)
{
    uv_loop_close(&remote->loop);
    const rn_remote_watcher *watcher = &remote->batcher.watcher;
    size_t unwritten = watcher->free ? watcher->free(watcher->context) : 0;
    if (unwritten) {
        g_autofree char *line = g_strdup_printf(
            "Redis did not get what this node counted for %zu key%s while it gave no answer",
            unwritten, unwritten == 1 ? "" : "s");
        log_line(remote, true, line);
    }
    remote->records->free(remote->records);
    g_free(remote->ledgers.prefix);
    rn_script_writer_free(remote->batcher.writer);
    sem_destroy(&remote->started);
    g_free(remote);
}

static char *start_thread(rn_remote *remote)
{
    int error = rn_thread_start(&remote->thread, run_loop, &remote->loop);
    if (error)
        return g_strdup_printf("cannot start a thread for Redis: %s", strerror(error));

    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    while (sem_timedwait(&remote->started, &until) != 0 && errno == EINTR)
        continue;
    return NULL;
}

static char *check_settings(const char *prefix, int64_t timeout_us)
{
    if (strlen(prefix) > LONGEST_PREFIX || strpbrk(prefix, "{}"))
        return g_strdup_printf("the Redis prefix must have at most %d bytes and no brace, as "
                               "braces pick a Cluster slot",
                               LONGEST_PREFIX);
    if (timeout_us < 1000 || timeout_us > LONGEST_TIMEOUT_US)
        return g_strdup("the Redis timeout must be from 1 ms to 60 s");
    return NULL;
}

static rn_remote *make(const ration_engine_options *options, const char *prefix, char **error)
{
    rn_remote *remote = g_new0(rn_remote, 1);
    int failure = uv_loop_init(&remote->loop);
    if (failure) {
        *error = g_strdup_printf("cannot make an event loop for Redis: %s", uv_strerror(failure));
        g_free(remote);
        return NULL;
    }
    remote->log = options->log;
    remote->log_context = options->log_context;
    remote->stop = (rn_task){.run = begin_stopping, .context = remote};
    randombytes_buf(&remote->node_id, sizeof remote->node_id);
    sem_init(&remote->started, 0, 0);
    rn_mailbox_init(&remote->mailbox, &remote->loop);
    uv_timer_init(&remote->loop, &remote->pulse);
    remote->pulse.data = remote;

    rn_batcher *batcher = &remote->batcher;
    batcher->writer = rn_script_writer_new(prefix);
    batcher->warn = warn_seldom;
    batcher->idle = go_on_stopping;
    batcher->context = remote;
    rn_batcher_init(batcher, &remote->loop);
    return remote;
}

rn_remote *rn_remote_new(const ration_engine_options *options, char **error)
{
    static const char *const scripts[] = {[RN_DECIDE_SCRIPT] = rn_decide_lua,
                                          [RN_HEARTBEAT_SCRIPT] = rn_heartbeat_lua,
                                          [RN_RECORDS_SCRIPT] = rn_records_lua,
                                          [RN_LEDGERS_SCRIPT] = rn_ledgers_lua,
                                          NULL};
    const char *prefix =
        options->redis_prefix ? options->redis_prefix : RATION_DEFAULT_REDIS_PREFIX;
    int64_t timeout_us =
        options->redis_timeout_us ? options->redis_timeout_us : RATION_DEFAULT_REDIS_TIMEOUT_US;
    *error = check_settings(prefix, timeout_us);
    rn_remote *remote = *error ? NULL : make(options, prefix, error);
    if (!remote)
        return NULL;

    g_autofree char *channel = g_strconcat(prefix, RN_NODES_NAME, NULL);
    rn_redis_options client = {.url = options->redis_url,
                               .scripts = scripts,
                               .timeout_us = timeout_us,
                               .late_reply = RN_LATE_REPLY,
                               .log = log_line,
                               .settled = start_pulse,
                               .connected = note_connection,
                               .turned_down = note_turned_down,
                               .channel = channel,
                               .heard = hear,
                               .context = remote};
    remote->batcher.redis = rn_redis_new(&remote->loop, &client, error);
    remote->records =
        rn_redis_records_new(remote->batcher.redis, RN_RECORDS_SCRIPT, &remote->mailbox, prefix);
    remote->ledgers = (rn_ledger_reader){remote->batcher.redis, RN_LEDGERS_SCRIPT, &remote->mailbox,
                                         g_strdup(prefix)};
    if (remote->batcher.redis)
        *error = start_thread(remote);
    if (!*error)
        return remote;
    close_handles(&remote->pulse);
    run_loop(&remote->loop);
    destroy(remote);
    return NULL;
}

void rn_remote_free(rn_remote *remote)
{
    rn_remote_post(remote, &remote->stop);
    pthread_join(remote->thread, NULL);
    destroy(remote);
}

void rn_remote_post(rn_remote *remote, rn_task *task)
{
    rn_mailbox_post(&remote->mailbox, task);
}

rn_records *rn_remote_records(const rn_remote *remote)
{
    return remote->records;
}

const rn_ledger_reader *rn_remote_ledgers(const rn_remote *remote)
{
    return &remote->ledgers;
}

unsigned rn_remote_node_count(const rn_remote *remote)
{
    unsigned count = remote->node_count ? remote->node_count : remote->assumed_count;
    return count || !remote->last_count ? MAX(count, 1) : MAX(*remote->last_count, 1);
}

void rn_remote_assume_nodes(rn_remote *remote, unsigned count)
{
    remote->assumed_count = count;
}

void rn_remote_keep_count_in(rn_remote *remote, atomic_uint *last_count)
{
    remote->last_count = last_count;
    if (remote->node_count)
        *last_count = remote->node_count;
}

bool rn_remote_sees_older_nodes(const rn_remote *remote)
{
    return remote->sees_older_nodes;
}

bool rn_remote_is_up(const rn_remote *remote)
{
    return remote->is_up;
}

bool rn_remote_was_turned_down(const rn_remote *remote)
{
    return remote->was_turned_down;
}

bool rn_remote_is_sharded(const rn_remote *remote)
{
    return rn_redis_is_sharded(remote->batcher.redis);
}

static unsigned group_of(const rn_remote *remote, const rn_digest *digest)
{
    return rn_redis_is_sharded(remote->batcher.redis) ? rn_digest_slot(digest) : 0;
}

void rn_remote_run(rn_remote *remote, rn_remote_job *job)
{
    remote->has_worked = true;
    if (remote->is_resting)
        set_resting(remote, false);
    job->group = group_of(remote, &job->script.claims[0]->digest);
    remote->batcher.late_count += job->is_late;
    rn_batcher_add(&remote->batcher, job);
}

bool rn_remote_is_caught_up(rn_remote *remote)
{
    return rn_is_calm(&remote->batcher, &remote->mailbox);
}

void rn_remote_watch(rn_remote *remote, rn_remote_watcher watcher)
{
    remote->batcher.watcher = watcher;
}

bool rn_remote_can_reach(const rn_remote *remote, const rn_digest *digest)
{
    return rn_redis_can_reach(remote->batcher.redis, group_of(remote, digest));
}

uint32_t rn_remote_epoch(const rn_remote *remote, unsigned group)
{
    return remote->batcher.epochs[group];
}

unsigned rn_remote_expect(rn_remote *remote, unsigned group, uint32_t epoch)
{
    group %= RN_SLOT_COUNT;
    if (!remote->batcher.epochs[group] && epoch) {
        remote->batcher.epochs[group] = epoch;
        rn_batcher_probe(&remote->batcher);
    }
    return group;
}

uv_loop_t *rn_remote_loop(rn_remote *remote)
{
    return &remote->loop;
}
