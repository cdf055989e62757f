#include "engine/replica/replica.h"

#include "util/io/thread.h"
#include "util/quantity/quantity.h"

#define POLL_US (400 * RN_MILLISECOND_US)
#define WARNING_GAP_US (10 * RN_SECOND_US)
#define START_PATIENCE_US RN_SECOND_US
#define MOST_PAGES_IN_A_TURN 16

void rn_replica_init(rn_replica *replica, const rn_copy_type *type, void *copy)
{
    *replica = (rn_replica){.merge = {.type = type, .copy = copy},
                            .store_lock = PTHREAD_MUTEX_INITIALIZER,
                            .turn_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_news = PTHREAD_COND_INITIALIZER,
                            .progress_us = g_get_monotonic_time()};
}

void rn_replica_attach(rn_replica *replica, rn_records *records,
                       const ration_engine_options *options)
{
    replica->records = records;
    replica->log = options->log;
    replica->log_context = options->log_context;
}

void rn_replica_enter(rn_replica *replica)
{
    pthread_mutex_lock(&replica->turn_lock);
    pthread_mutex_lock(&replica->store_lock);
    pthread_mutex_unlock(&replica->turn_lock);
}

void rn_replica_leave(rn_replica *replica)
{
    pthread_mutex_unlock(&replica->store_lock);
}

/* From here to note_progress, for the holder of `store_lock`. */

void rn_replica_warn(rn_replica *replica, const char *format, ...)
{
    if (!replica->log || g_get_monotonic_time() < replica->quiet_until_us)
        return;
    replica->quiet_until_us = g_get_monotonic_time() + WARNING_GAP_US;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    replica->log(replica->log_context, true, line);
}

/* A copy knows when its records expire, so the store is given no time. */
static ration_status pull_page(rn_replica *replica, char **error)
{
    rn_records *records = replica->records;
    ration_status status =
        records->changes(records, replica->merge.type->collection, 0, &replica->page, error);
    if (status != RATION_OK)
        return status;
    if (!rn_merge_page(&replica->merge, &replica->page))
        rn_replica_warn(replica, "%s in %s is damaged, and is left out", replica->merge.type->noun,
                        records->name);
    if (!replica->merge.is_loading)
        replica->has_loaded = true;
    return RATION_OK;
}

/* A shared store may lose a change and be back at the version that this node has, so that the loss
 * would not show. So the node moves past that version at once, or forgets it. */
void rn_replica_note_change(rn_replica *replica)
{
    if (!replica->records->is_shared || replica->merge.is_loading)
        return;
    g_autofree char *error = NULL, *before = g_strdup(replica->page.version);
    if (pull_page(replica, &error) != RATION_OK || g_strcmp0(before, replica->page.version) == 0)
        rn_record_page_clear(&replica->page);
}

static ration_status put_back_some(rn_replica *replica, char **error)
{
    size_t count;
    ration_status status = rn_merge_put_back(&replica->merge, replica->records, &count, error);
    if (status == RATION_OK && count)
        rn_replica_note_change(replica);
    return status;
}

static bool is_caught_up(const rn_replica *replica)
{
    return replica->page.version && !replica->page.has_more;
}

ration_status rn_replica_catch_up(rn_replica *replica, bool *is_current, char **error)
{
    *is_current = !replica->records->is_shared;
    if (*is_current)
        return RATION_OK;
    replica->page.has_more = true; /* or a store at rest would answer from what it has heard */
    ration_status status = RATION_OK;
    for (int i = 0; i < MOST_PAGES_IN_A_TURN && status == RATION_OK && replica->page.has_more; i++)
        status = pull_page(replica, error);
    *is_current = is_caught_up(replica) && !rn_merge_owes(&replica->merge);
    return status;
}

/* Returns whether there is more to do. */
static bool take_step(rn_replica *replica, bool is_first, ration_status *status, char **error)
{
    rn_merge *merge = &replica->merge;
    bool puts_back = !is_first && is_caught_up(replica) && rn_merge_owes(merge);
    *status = puts_back ? put_back_some(replica, error) : pull_page(replica, error);
    return *status == RATION_OK &&
           (replica->page.has_more || rn_merge_owes(merge) || merge->type->tidy(merge->copy));
}

/* False if the thread is to end. */
static bool note_progress(rn_replica *replica)
{
    pthread_mutex_lock(&replica->lock);
    replica->progress_us = g_get_monotonic_time();
    bool goes_on = !replica->is_stopping;
    pthread_mutex_unlock(&replica->lock);
    return goes_on;
}

ration_status rn_replica_pull(rn_replica *replica, char **error)
{
    ration_status status;
    bool has_more, is_first = true;
    do {
        rn_replica_enter(replica);
        has_more = take_step(replica, is_first, &status, error);
        is_first = false;
        rn_replica_leave(replica);
    } while (has_more && note_progress(replica));
    return status;
}

/* With `lock` held. False once that monotonic time has come. */
static bool await_news(rn_replica *replica, int64_t until_us)
{
    struct timespec until = {until_us / RN_SECOND_US, until_us % RN_SECOND_US * 1000};
    pthread_cond_clockwait(&replica->has_news, &replica->lock, CLOCK_MONOTONIC, &until);
    return g_get_monotonic_time() < until_us;
}

static void *keep_pulling(void *context)
{
    rn_replica *replica = context;
    for (bool goes_on = true; goes_on;) {
        g_autofree char *error = NULL; /* the store logs its own failures */
        rn_replica_pull(replica, &error);
        int64_t next_us = g_get_monotonic_time() + POLL_US;
        pthread_mutex_lock(&replica->lock);
        replica->has_pulled = true;
        pthread_cond_broadcast(&replica->has_news);
        while (!replica->is_stopping && await_news(replica, next_us))
            continue;
        goes_on = !replica->is_stopping;
        pthread_mutex_unlock(&replica->lock);
    }
    return NULL;
}

void rn_replica_renew_patience(rn_replica *replica)
{
    note_progress(replica);
}

/* With `lock` held. */
static void await_first_pull(rn_replica *replica, int64_t most_us)
{
    int64_t began_us = g_get_monotonic_time();
    while (!replica->has_pulled && !replica->has_loaded) {
        int64_t patience_us = MIN(replica->progress_us + START_PATIENCE_US - began_us, most_us);
        if (g_get_monotonic_time() >= began_us + patience_us)
            return;
        await_news(replica, began_us + patience_us);
    }
}

ration_status rn_replica_start(rn_replica *replica, int64_t most_us, char **error)
{
    if (!replica->records->is_shared)
        return replica->has_loaded ? RATION_OK : rn_replica_pull(replica, error);
    pthread_mutex_lock(&replica->lock);
    int cause = replica->has_thread ? 0 : rn_thread_start(&replica->thread, keep_pulling, replica);
    replica->has_thread = !cause;
    if (cause)
        *error = g_strdup_printf("cannot start a thread for %s: %s",
                                 replica->merge.type->collection, g_strerror(cause));
    else
        await_first_pull(replica, most_us);
    pthread_mutex_unlock(&replica->lock);
    return cause ? RATION_ERROR_STORE : RATION_OK;
}

void rn_replica_stop(rn_replica *replica)
{
    if (!replica->has_thread)
        return;
    pthread_mutex_lock(&replica->lock);
    replica->is_stopping = true;
    pthread_cond_broadcast(&replica->has_news);
    pthread_mutex_unlock(&replica->lock);
    pthread_join(replica->thread, NULL);
    replica->has_thread = false;
}

void rn_replica_destroy(rn_replica *replica)
{
    rn_record_page_clear(&replica->page);
    rn_merge_destroy(&replica->merge);
}

/* The version and the epoch, on a line each. Without a version the next replica loads all again,
 * and without an epoch it also puts back what the store lacks. */
char *rn_replica_position(const rn_replica *replica)
{
    const rn_merge *merge = &replica->merge;
    if (!replica->page.version || merge->has_lost || rn_merge_owes(merge))
        return g_strdup("\n");
    return g_strconcat(merge->is_loading ? "" : replica->page.version, "\n", replica->page.epoch,
                       NULL);
}

void rn_replica_resume(rn_replica *replica, const char *position)
{
    size_t size = strcspn(position, "\n");
    replica->page = (rn_record_page){.version = g_strndup(position, size),
                                     .epoch = g_strdup(position + size + (position[size] != '\0')),
                                     .has_more = true};
    replica->has_loaded = true;
}

size_t rn_records_count(rn_records *records, const char *collection, int64_t now_us)
{
    g_auto(rn_record_page) page = {.has_more = true};
    g_autofree char *error = NULL;
    size_t count = 0;
    while (page.has_more &&
           records->changes(records, collection, now_us, &page, &error) == RATION_OK)
        count += page.records->len;
    return count;
}
