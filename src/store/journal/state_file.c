#include "store/journal/state_file.h"

#include "store/journal/load.h"
#include "util/io/thread.h"

#include <string.h>
#include <time.h>

#define RETRY_US (G_USEC_PER_SEC / 2)
#define SAVE_INTERVAL_US G_USEC_PER_SEC /* which leaves a save as long again to reach the disk */
#define RELAPSE_US (INT64_C(60) * G_USEC_PER_SEC)

typedef struct waiting_write {
    rn_statements_fn *run;
    void *context;
    char *error;
    bool is_done;
} waiting_write;

/* What the next commit is to hold. */
typedef struct group {
    GQueue commits;
    GQueue writes;
    GArray *counters; /* NULL if they stay */
    GArray *added;    /* or NULL */
} group;

struct rn_state_file {
    rn_journal journal; /* these six are the thread's own */
    GArray *changes;
    bool has_warned;       /* the log's last word is that commits fail */
    int64_t wary_until_us; /* a failure before this time is a relapse */
    bool has_relapsed;
    int64_t save_due_us; /* monotonic */
    rn_clock *clock;
    rn_shift_text_fn *shift_override;
    atomic_uint *node_count;
    void (*log)(void *context, bool is_warning, const char *line);
    void *log_context;
    pthread_t thread;
    pthread_mutex_t database_lock; /* lets others read between commits */

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t has_work;
    pthread_cond_t has_committed;
    group next;
    int64_t now_us;
    bool is_settled;
    bool is_closing;
    rn_state_file_health health;
};

static bool write_group(rn_state_file *file, const group *taken)
{
    rn_journal *journal = &file->journal;
    if (taken->counters)
        rn_journal_track(journal, taken->counters);
    if (taken->added)
        rn_journal_add(journal, taken->added);
    g_array_set_size(file->changes, 0);
    for (const GList *link = taken->commits.head; link; link = link->next) {
        const rn_commit *commit = link->data;
        commit->gather(commit->context, file->changes);
    }
    rn_journal_begin(journal);
    if (taken->counters)
        RN_EXECUTE(&journal->database, "DELETE FROM overrides WHERE expires_us <= ?", "i",
                   journal->now_us);
    for (const GList *link = taken->writes.head; link; link = link->next) {
        const waiting_write *write = link->data;
        write->run(&journal->database, write->context);
    }
    return rn_journal_commit(journal, file->changes);
}

static void log_turn(const rn_state_file *file)
{
    const rn_database *database = &file->journal.database;
    g_autofree char *line =
        database->error
            ? g_strdup_printf("%s; on_store_error decides for durable rules", database->error)
            : g_strdup_printf("the state file %s is being written again", database->path);
    if (file->log)
        file->log(file->log_context, database->error != NULL, line);
}

static bool is_recovery_due(const rn_state_file *file)
{
    return file->has_warned && (!file->has_relapsed || file->journal.now_us >= file->wary_until_us);
}

/* On a full disk every other commit may fit, so after a relapse the good news has to last. */
static void log_health(rn_state_file *file, bool is_on_disk)
{
    int64_t now_us = file->journal.now_us;
    bool turns = is_on_disk ? is_recovery_due(file) : !file->has_warned;
    if (turns) {
        log_turn(file);
        file->has_warned = !is_on_disk;
        file->has_relapsed = now_us < file->wary_until_us;
    }
    if (!is_on_disk)
        file->wary_until_us = now_us + RELAPSE_US;
}

static void publish(rn_state_file *file, group *taken, bool is_on_disk)
{
    pthread_mutex_lock(&file->lock);
    file->health.is_failing = !is_on_disk;
    file->health.commits++;
    file->health.failed_commits += !is_on_disk;
    file->is_settled =
        !file->next.counters && (!is_on_disk || rn_journal_is_complete(&file->journal));
    for (waiting_write *write; (write = g_queue_pop_head(&taken->writes));) {
        write->error = g_strdup(file->journal.database.error);
        write->is_done = true;
    }
    pthread_cond_broadcast(&file->has_committed);
    pthread_mutex_unlock(&file->lock);
}

static void commit_group(rn_state_file *file, group *taken)
{
    pthread_mutex_lock(&file->database_lock);
    bool is_on_disk = write_group(file, taken);
    if (is_on_disk)
        rn_database_widen(&file->journal.database);
    pthread_mutex_unlock(&file->database_lock);
    log_health(file, is_on_disk);
    publish(file, taken, is_on_disk);
    for (GList *link; (link = g_queue_pop_head_link(&taken->commits));) {
        const rn_commit *commit = link->data;
        commit->done(commit->context, is_on_disk);
    }
}

/* Brings the journal's time, and what it knows of this run, up to date. */
static void look_around(rn_state_file *file)
{
    rn_journal *journal = &file->journal;
    if (file->clock) {
        journal->now_us = RN_MAX(journal->now_us, rn_clock_now_ns(file->clock) / 1000);
        journal->counters_changed |= rn_timeline_note(&journal->run, file->clock);
    }
    unsigned node_count = file->node_count ? *file->node_count : 0;
    journal->counters_changed |= node_count != journal->run.node_count;
    journal->run.node_count = node_count;
}

/* With the lock held, which it lets go meanwhile. */
static void start_save_if_due(rn_state_file *file)
{
    int64_t monotonic_us = g_get_monotonic_time();
    if (monotonic_us < file->save_due_us || file->journal.save.running)
        return;
    file->save_due_us = monotonic_us + SAVE_INTERVAL_US;
    pthread_mutex_unlock(&file->lock);
    rn_journal_start_save(&file->journal);
    pthread_mutex_lock(&file->lock);
}

/* With the lock held. False when the thread is to end. */
static bool wait_for_work(rn_state_file *file)
{
    const group *next = &file->next;
    int64_t retry_us = g_get_monotonic_time() + RETRY_US;
    for (;;) {
        start_save_if_due(file);
        file->journal.now_us = RN_MAX(file->journal.now_us, file->now_us);
        look_around(file);
        if (next->commits.head || next->writes.head || next->counters || next->added)
            return true;
        if (file->is_closing)
            return false;
        bool is_failing = file->health.is_failing;
        if (is_failing ? g_get_monotonic_time() >= retry_us
                       : rn_journal_has_work(&file->journal) || is_recovery_due(file))
            return true;
        int64_t until_us = is_failing ? retry_us : file->save_due_us;
        struct timespec until = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};
        pthread_cond_clockwait(&file->has_work, &file->lock, CLOCK_MONOTONIC, &until);
    }
}

static void *run_commits(void *context)
{
    rn_state_file *file = context;
    pthread_mutex_lock(&file->lock);
    while (wait_for_work(file)) {
        group taken = file->next;
        file->next = (group){0};
        pthread_mutex_unlock(&file->lock);
        commit_group(file, &taken);
        pthread_mutex_lock(&file->lock);
    }
    pthread_mutex_unlock(&file->lock);
    return NULL;
}

static bool start_thread(rn_state_file *file)
{
    int cause = rn_thread_start(&file->thread, run_commits, file);
    return !cause ||
           rn_database_fail(&file->journal.database, "gets no thread: %s", strerror(cause));
}

static void G_GNUC_PRINTF(2, 3) warn(const rn_state_file *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (file->log)
        file->log(file->log_context, true, line);
}

static bool load(rn_state_file *file, const rn_state_file_options *options)
{
    rn_database *database = &file->journal.database;
    bool is_open = rn_database_open(database, options->path, options->store);
    if (database->has_lost_commits)
        warn(file,
             "the -wal of the state file %s is damaged; the commits from there on are lost, and "
             "with them the latest use and overrides",
             options->path);
    if (!is_open)
        return false;
    rn_run last = rn_run_read(database);
    if (file->node_count && !*file->node_count)
        *file->node_count = (unsigned)last.node_count;
    int64_t now_us = options->now_us;
    int64_t skew_us = 0;
    if (file->clock) {
        skew_us = rn_timeline_resume(database, &last, file->clock, file->shift_override);
        now_us = rn_clock_now_ns(file->clock) / 1000;
    }
    if (!rn_load(&file->journal, options->store, now_us, options->find, options->find_context) ||
        !rn_database_accept(database))
        return false;
    if (ABS(skew_us) >= G_USEC_PER_SEC)
        warn(file,
             "the system clock is %" G_GINT64_FORMAT " s %s the state file %s; use, blocks and "
             "overrides keep the time that they had left, and new windows follow the clock",
             ABS(skew_us) / G_USEC_PER_SEC, skew_us < 0 ? "behind" : "ahead of", options->path);
    return true;
}

/* Returns the error that the file ends with. */
static char *destroy(rn_state_file *file)
{
    char *error = g_steal_pointer(&file->journal.database.error);
    rn_database_close(&file->journal.database);
    rn_journal_destroy(&file->journal);
    g_array_unref(file->changes);
    pthread_cond_destroy(&file->has_committed);
    pthread_cond_destroy(&file->has_work);
    pthread_mutex_destroy(&file->lock);
    pthread_mutex_destroy(&file->database_lock);
    g_free(file);
    return error;
}

rn_state_file *rn_state_file_open(const rn_state_file_options *options, char **error)
{
    rn_state_file *file = g_new0(rn_state_file, 1);
    rn_journal_init(&file->journal);
    file->changes = g_array_new(FALSE, FALSE, sizeof(rn_change));
    file->clock = options->clock;
    file->shift_override = options->shift_override;
    file->node_count = options->node_count;
    file->log = options->log;
    file->log_context = options->log_context;
    pthread_mutex_init(&file->lock, NULL);
    pthread_mutex_init(&file->database_lock, NULL);
    pthread_cond_init(&file->has_work, NULL);
    pthread_cond_init(&file->has_committed, NULL);

    if (load(file, options)) {
        file->save_due_us = g_get_monotonic_time() + SAVE_INTERVAL_US;
        look_around(file);
        /* Before any decision, so that a disk which takes nothing is known from the start. */
        commit_group(file, &(group){.counters = options->counters});
        if (start_thread(file))
            return file;
    } else {
        g_array_unref(options->counters);
    }
    *error = destroy(file);
    return NULL;
}

static void wake_and_unlock(rn_state_file *file, int64_t now_us)
{
    file->now_us = RN_MAX(file->now_us, now_us);
    pthread_cond_signal(&file->has_work);
    pthread_mutex_unlock(&file->lock);
}

char *rn_state_file_close(rn_state_file *file, GArray *counters, int64_t now_us)
{
    pthread_mutex_lock(&file->lock);
    file->is_closing = true;
    wake_and_unlock(file, now_us);
    pthread_join(file->thread, NULL);
    rn_journal_track(&file->journal, counters);
    if (rn_journal_replace_all(&file->journal))
        rn_timeline_leave(&file->journal.database, &file->journal.run, file->shift_override);
    return destroy(file);
}

void rn_state_file_commit(rn_state_file *file, rn_commit *commit)
{
    commit->link = (GList){.data = commit};
    pthread_mutex_lock(&file->lock);
    g_queue_push_tail_link(&file->next.commits, &commit->link);
    wake_and_unlock(file, commit->now_us);
}

void rn_state_file_add(rn_state_file *file, const rn_counter *counter)
{
    pthread_mutex_lock(&file->lock);
    if (!file->next.added)
        file->next.added = rn_saved_counters_new();
    rn_saved_counters_add(file->next.added, counter, false);
    pthread_mutex_unlock(&file->lock);
}

void rn_state_file_track(rn_state_file *file, GArray *counters)
{
    pthread_mutex_lock(&file->lock);
    g_clear_pointer(&file->next.counters, g_array_unref);
    g_clear_pointer(&file->next.added, g_array_unref);
    file->next.counters = counters;
    file->is_settled = false;
    wake_and_unlock(file, 0);
}

void rn_state_file_settle(rn_state_file *file)
{
    pthread_mutex_lock(&file->lock);
    while (!file->is_settled)
        pthread_cond_wait(&file->has_committed, &file->lock);
    pthread_mutex_unlock(&file->lock);
}

char *rn_state_file_read(rn_state_file *file, rn_statements_fn *run, void *context)
{
    pthread_mutex_lock(&file->database_lock);
    rn_database database = file->journal.database;
    database.error = NULL; /* a file that cannot be written can still be read */
    run(&database, context);
    pthread_mutex_unlock(&file->database_lock);
    return database.error;
}

char *rn_state_file_write(rn_state_file *file, rn_statements_fn *run, void *context)
{
    waiting_write write = {.run = run, .context = context};
    pthread_mutex_lock(&file->lock);
    g_queue_push_tail(&file->next.writes, &write);
    pthread_cond_signal(&file->has_work);
    while (!write.is_done)
        pthread_cond_wait(&file->has_committed, &file->lock);
    pthread_mutex_unlock(&file->lock);
    return write.error;
}

static void start_save(rn_database *database G_GNUC_UNUSED, void *journal)
{
    rn_journal_start_save(journal);
}

void rn_state_file_save(rn_state_file *file)
{
    g_free(rn_state_file_write(file, start_save, &file->journal));
}

void rn_state_file_save_after(rn_state_file *file, int64_t wait_us)
{
    pthread_mutex_lock(&file->lock);
    file->save_due_us = g_get_monotonic_time() + wait_us;
    pthread_mutex_unlock(&file->lock);
}

void rn_state_file_tidy(rn_state_file *file, int64_t now_us)
{
    pthread_mutex_lock(&file->lock);
    wake_and_unlock(file, now_us);
}

rn_state_file_health rn_state_file_health_of(rn_state_file *file)
{
    pthread_mutex_lock(&file->lock);
    rn_state_file_health health = file->health;
    pthread_mutex_unlock(&file->lock);
    return health;
}
