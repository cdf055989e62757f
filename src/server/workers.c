#include "server/workers.h"

#include "server/log.h"
#include "server/net/arrivals.h"
#include "server/net/listener.h"
#include "server/net/secure.h"
#include "server/request/json_arena.h"

#include <semaphore.h>
#include <sys/resource.h>

#define MAX_CONNECTIONS 100000

/* Descriptors that connections may not have, so that there are always some for a reload, the state
 * file and each node of a Redis Cluster. */
#define LEAST_RESERVED_FILES 40
#define RESERVED_SHARE 16
#define FILES_PER_LOOP 5

/* For clients that were asked to connect again to do so. New connections wait meanwhile. */
#define SEND_AWAY_US 250000
#define SLOW_READER_US 2000000
#define ASK_AGAIN_US 500

typedef struct worker {
    worker_pool *pool;
    net_loop *loop;
    decider *decider;
    rn_task drain;
    pthread_t thread;
    bool is_running;
} worker;

typedef struct open_front {
    worker_front *front;
    net_service *services; /* one for each worker */
    net_service *plain;    /* the same, without TLS */
    size_t max_connections;
    net_listener *listener; /* on the first worker's loop */
} open_front;

struct worker_pool {
    worker *workers;
    size_t count;
    open_front *fronts;
    size_t front_count;
    net_arrivals *arrivals; /* on the first worker's loop, or NULL */
    size_t arrival_count;
    int channel;
    net_courier *courier;
    rn_task stop;
    bool is_draining;
};

/* Raises the limit on open files as far as it goes. */
static size_t affordable_connections(size_t loop_count)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t reserved =
        MAX(LEAST_RESERVED_FILES, files.rlim_cur / RESERVED_SHARE) + FILES_PER_LOOP * loop_count;
    return MIN(files.rlim_cur > reserved ? files.rlim_cur - reserved : 1, MAX_CONNECTIONS);
}

static void *serve(void *context)
{
    worker *self = context;
    json_arena_open();
    uv_run(&self->loop->uv, UV_RUN_DEFAULT);
    json_arena_close();
    return NULL;
}

static void drain_worker(void *context)
{
    const worker *self = context;
    net_loop_drain(self->loop);
}

/* Runs on the listener's loop, so that each loop gets its last connections before it drains. */
static void stop_serving(void *context)
{
    worker_pool *pool = context;
    for (size_t i = 0; i < pool->front_count; i++)
        g_clear_pointer(&pool->fronts[i].listener, net_listener_close);
    g_clear_pointer(&pool->arrivals, net_arrivals_close);
    for (size_t i = 1; i < pool->count; i++)
        rn_mailbox_post(&pool->workers[i].loop->mailbox, &pool->workers[i].drain);
    drain_worker(&pool->workers[0]);
}

/* These two return 0 or a libuv error. */

static int add_worker(worker_pool *pool, ration_engine *engine, monitor *watching)
{
    int error;
    net_loop *loop = net_loop_new(&error);
    if (!loop)
        return error;
    worker *added = &pool->workers[pool->count++];
    *added = (worker){.pool = pool,
                      .loop = loop,
                      .decider = decider_new(engine, &loop->uv),
                      .drain = {.run = drain_worker, .context = added}};
    if (watching)
        decider_observe(added->decider, monitor_observe, monitor_add_probe(watching));
    return 0;
}

static int start_thread(worker *self)
{
    int error = pthread_create(&self->thread, NULL, serve, self);
    self->is_running = !error;
    return uv_translate_sys_error(error);
}

static void add_front(worker_pool *pool, worker_front *front, size_t max_connections)
{
    net_service *services = g_new(net_service, pool->count);
    net_service *plain = g_new(net_service, pool->count);
    for (size_t i = 0; i < pool->count; i++) {
        const worker *serving = &pool->workers[i];
        void *context = front->context_new(front->settings, serving->decider);
        services[i] = plain[i] = (net_service){serving->loop, front->protocol, context, front->id};
        if (front->tls)
            net_service_secure(&services[i], front->tls);
    }
    pool->fronts[pool->front_count++] = (open_front){
        front, services, plain, .max_connections = max_connections + front->extra_connections};
}

static void free_services(const open_front *open, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (open->front->tls)
            net_service_unsecure(&open->services[i]);
        open->front->context_free(open->plain[i].context);
    }
    g_free(open->services);
    g_free(open->plain);
}

worker_pool *workers_start(size_t count, ration_engine *engine, monitor *watching,
                           worker_front *fronts, size_t front_count, char **error)
{
    size_t max_connections = affordable_connections(count);
    worker_pool *pool = g_new0(worker_pool, 1);
    pool->workers = g_new0(worker, count);
    pool->fronts = g_new0(open_front, front_count);
    pool->stop = (rn_task){.run = stop_serving, .context = pool};

    int failure = 0;
    while (pool->count < count && !failure)
        failure = add_worker(pool, engine, watching);
    for (size_t i = 0; i < front_count && !failure; i++)
        add_front(pool, &fronts[i], max_connections);
    for (size_t i = 0; i < count && !failure; i++)
        failure = start_thread(&pool->workers[i]);
    if (!failure)
        return pool;
    *error = g_strdup_printf("cannot start %zu threads: %s; lower --threads", count,
                             uv_strerror(failure));
    workers_stop(pool);
    return NULL;
}

typedef bool worker_question(worker *self);

typedef struct asking {
    rn_task task;
    worker_question *question;
    worker *asked;
    bool answer;
    sem_t *answered;
} asking;

static void answer(void *context)
{
    asking *ask = context;
    ask->answer = ask->question(ask->asked);
    sem_post(ask->answered);
}

/* Runs the question on the threads of the first `count` workers. True if all say yes. */
static bool ask(worker_pool *pool, size_t count, worker_question *question)
{
    sem_t answered;
    sem_init(&answered, 0, 0);
    g_autofree asking *asks = g_new(asking, count);
    for (size_t i = 0; i < count; i++) {
        asks[i] = (asking){{.run = answer, .context = &asks[i]},
                           question,
                           &pool->workers[i],
                           .answered = &answered};
        rn_mailbox_post(&pool->workers[i].loop->mailbox, &asks[i].task);
    }
    for (size_t i = 0; i < count;)
        i += sem_wait(&answered) == 0;
    sem_destroy(&answered);
    bool all_agree = true;
    for (size_t i = 0; i < count; i++)
        all_agree &= asks[i].answer;
    return all_agree;
}

static const net_service *find_service(void *context, const net_transfer *transfer)
{
    worker_pool *pool = context;
    for (const open_front *open = pool->fronts; open < pool->fronts + pool->front_count; open++) {
        if (open->front->id == transfer->listener && open->front->protocol->unpack)
            return &open->plain[pool->arrival_count++ % pool->count];
    }
    return NULL;
}

static bool start_accepting(worker *first)
{
    worker_pool *pool = first->pool;
    for (open_front *open = pool->fronts; open < pool->fronts + pool->front_count; open++)
        open->listener = net_listener_new(
            &(net_listener_options){g_steal_pointer(&open->front->socket), open->services,
                                    pool->count, open->max_connections, log_warning});
    if (pool->channel >= 0)
        pool->arrivals = net_arrivals_new(first->loop, pool->channel, find_service, pool);
    return true;
}

void workers_serve(worker_pool *pool, int channel)
{
    pool->channel = channel;
    ask(pool, 1, start_accepting);
}

static bool leave_listeners(worker *first)
{
    worker_pool *pool = first->pool;
    for (size_t i = 0; i < pool->front_count; i++)
        g_clear_pointer(&pool->fronts[i].listener, net_listener_leave);
    g_clear_pointer(&pool->arrivals, net_arrivals_close);
    return true;
}

static bool send_away(worker *self)
{
    return net_loop_send_away(self->loop);
}

static bool hand_over(worker *self)
{
    net_loop_hand_over(self->loop, self->pool->courier);
    return true;
}

static bool has_left_engine(worker *self)
{
    return !decider_is_busy(self->decider);
}

static bool drop_those_behind(worker *self)
{
    if (decider_is_busy(self->decider))
        net_loop_drop_those_behind(self->loop);
    return true;
}

void workers_hand_over(worker_pool *pool, net_courier *courier)
{
    pool->courier = courier;
    ask(pool, 1, leave_listeners);
    int64_t until_us = g_get_monotonic_time() + SEND_AWAY_US;
    while (!ask(pool, pool->count, send_away) && g_get_monotonic_time() < until_us)
        g_usleep(ASK_AGAIN_US);
    ask(pool, pool->count, hand_over);
    until_us = g_get_monotonic_time() + SLOW_READER_US;
    while (!ask(pool, pool->count, has_left_engine)) {
        if (g_get_monotonic_time() >= until_us)
            ask(pool, pool->count, drop_those_behind);
        g_usleep(ASK_AGAIN_US);
    }
}

bool workers_have_connections(const worker_pool *pool)
{
    size_t load = 0;
    for (size_t i = 0; i < pool->count; i++)
        load += atomic_load(&pool->workers[i].loop->load);
    return load > 0;
}

void workers_drain(worker_pool *pool)
{
    if (pool->count && !pool->is_draining)
        rn_mailbox_post(&pool->workers[0].loop->mailbox, &pool->stop);
    pool->is_draining = true;
}

void workers_stop(worker_pool *pool)
{
    workers_drain(pool);
    for (size_t i = 0; i < pool->count; i++) {
        if (pool->workers[i].is_running)
            pthread_join(pool->workers[i].thread, NULL);
        else
            serve(&pool->workers[i]);
    }
    for (size_t i = 0; i < pool->count; i++)
        net_loop_free(pool->workers[i].loop);
    for (size_t i = 0; i < pool->front_count; i++)
        free_services(&pool->fronts[i], pool->count);
    for (size_t i = 0; i < pool->count; i++)
        decider_free(pool->workers[i].decider);
    g_free(pool->workers);
    g_free(pool->fronts);
    g_free(pool);
}
