#include "tools/pace/redis_source.h"

#include "util/quantity/quantity.h"

#include <pthread.h>

#define TIMEOUT_US (2 * RN_SECOND_US)
#define MEMORY_BYTES (1 << 20)

typedef struct redis_source {
    pace_source source;
    const pace_queue *queue;
    ration_engine *engine;
    ration_decision *decision;
    ration_counter *counter;
    pthread_mutex_t lock;
    char *warning; /* the engine's latest line if that was one, under the lock */
} redis_source;

static void keep_warning(void *context, bool is_warning, const char *line)
{
    redis_source *self = context;
    pthread_mutex_lock(&self->lock);
    g_free(self->warning);
    self->warning = is_warning ? g_strdup(line) : NULL;
    pthread_mutex_unlock(&self->lock);
}

static pace_turn outage(redis_source *self)
{
    ration_store_health redis;
    ration_engine_store_health(self->engine, 1, &redis);
    pthread_mutex_lock(&self->lock);
    pace_turn turn = pace_no_turn(redis.was_refused ? PACE_REFUSED : PACE_DOWN, "%s",
                                  self->warning ? self->warning : "Redis gives no answer");
    pthread_mutex_unlock(&self->lock);
    return turn;
}

static pace_turn ask(pace_source *source, uint64_t units)
{
    redis_source *self = (redis_source *)source;
    const pace_queue *queue = self->queue;
    const ration_direct_limit direct = {.counter = self->counter,
                                        .key = ration_text_of(queue->key),
                                        .count = queue->limit.count,
                                        .burst = queue->size,
                                        .period_us = queue->limit.period_us,
                                        .cost = MAX(units, 1),
                                        .needs_store = true};
    ration_engine_submit_direct(self->engine,
                                &(ration_request){.op = units ? RATION_CHECK : RATION_PEEK},
                                &(ration_direct){&direct, 1}, &self->decision, 1, NULL, NULL);
    const ration_decision *decision = self->decision;
    if (decision->status != RATION_OK)
        return pace_no_turn(PACE_REFUSED, "%s", ration_decision_message(self->decision));
    if (decision->fell_back)
        return outage(self);
    if (!decision->allowed)
        return (pace_turn){.verdict = PACE_LATER, .wait_us = decision->retry_after_us};
    return (pace_turn){.verdict = PACE_GRANTED,
                       .units = units,
                       .wait_us = pace_queue_wait_us(queue, units, decision->delay_us)};
}

static void free_source(pace_source *source)
{
    redis_source *self = (redis_source *)source;
    g_clear_pointer(&self->decision, ration_decision_free);
    g_clear_pointer(&self->engine, ration_engine_free);
    pthread_mutex_destroy(&self->lock);
    g_free(self->warning);
    g_free(self);
}

static bool start_engine(redis_source *self, const char *url, const char *prefix, char **error)
{
    /* Under the servers' own prefix, each worker would count as one of their nodes. */
    g_autofree char *own_prefix = g_strconcat(prefix, "pace:", NULL);
    const ration_engine_options options = {.memory_bytes = MEMORY_BYTES,
                                           .redis_url = url,
                                           .redis_prefix = own_prefix,
                                           .redis_timeout_us = TIMEOUT_US,
                                           .log = keep_warning,
                                           .log_context = self};
    ration_policy *unused;
    if (ration_policy_from_limit("unlimited", &unused, error) != RATION_OK)
        return false;
    ration_status status = ration_engine_new(unused, &options, &self->engine, error);
    ration_policy_free(unused);
    if (status != RATION_OK)
        return false;
    self->decision = ration_decision_new(self->engine);
    status = ration_engine_counter(self->engine, "pace", RATION_LEAKY_BUCKET, NULL, &self->counter);
    if (status != RATION_OK)
        *error = g_strdup(ration_status_text(status));
    return self->counter != NULL;
}

pace_source *pace_redis_source(const char *url, const char *prefix, const pace_queue *queue,
                               char **error)
{
    redis_source *self = g_new(redis_source, 1);
    *self = (redis_source){{ask, free_source}, queue, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (start_engine(self, url, prefix, error))
        return &self->source;
    free_source(&self->source);
    return NULL;
}
