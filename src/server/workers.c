#include "server/workers.h"

#include "server/log.h"
#include "server/net/listener.h"
#include "server/net/secure.h"
#include "server/request/json_arena.h"

#include <sys/resource.h>

#define MAX_CONNECTIONS 100000

/* Descriptors that connections may not have, so that there are always some for a reload, the state
 * file and each node of a Redis Cluster. */
#define LEAST_RESERVED_FILES 40
#define RESERVED_SHARE 16
#define FILES_PER_LOOP 5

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
    net_service *services;  /* one for each worker */
    void **contexts;        /* the same; a service's own may be TLS around it */
    net_listener *listener; /* on the first worker's loop */
} open_front;

struct worker_pool {
    worker *workers;
    size_t count;
    open_front *fronts;
    size_t front_count;
    rn_task stop;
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
    void **contexts = g_new(void *, pool->count);
    for (size_t i = 0; i < pool->count; i++) {
        const worker *serving = &pool->workers[i];
        contexts[i] = front->context_new(front->settings, serving->decider);
        services[i] = (net_service){serving->loop, front->protocol, contexts[i]};
        if (front->tls)
            net_service_secure(&services[i], front->tls);
    }
    net_listener *listener = net_listener_new(
        &(net_listener_options){g_steal_pointer(&front->socket), services, pool->count,
                                max_connections + front->extra_connections, log_warning});
    pool->fronts[pool->front_count++] = (open_front){front, services, contexts, listener};
}

static void free_services(const open_front *open, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (open->front->tls)
            net_service_unsecure(&open->services[i]);
        open->front->context_free(open->contexts[i]);
    }
    g_free(open->services);
    g_free(open->contexts);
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

void workers_stop(worker_pool *pool)
{
    if (pool->count)
        rn_mailbox_post(&pool->workers[0].loop->mailbox, &pool->stop);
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
