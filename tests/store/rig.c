#include "store/rig.h"

#include "store/journal/store.h"
#include "store/memory/store.h"
#include "store/redis/lease/store.h"
#include "store/redis/store.h"
#include "support/virtual_clock.h"

#include <glib/gstdio.h>
#include <semaphore.h>

static virtual_ns now_ns;
static rn_clock clock_of_leases;
static atomic_size_t holders;

void set_time_us(int64_t time_us)
{
    now_ns = time_us * 1000;
}

static rn_table *find_table(void *context, const rn_saved_counter *saved)
{
    return ((bench *)context)->counters[saved->id].table;
}

static rn_store *open_journal(bench *self)
{
    rn_state_file_options options = {.path = self->path,
                                     .store = self->memory,
                                     .now_us = now_ns / 1000,
                                     .counters = rn_saved_counters_of(self->counter_list, SIZE_MAX),
                                     .find = find_table,
                                     .find_context = self};
    char *error = NULL;
    rn_state_file *file = rn_state_file_open(&options, &error);
    assert_non_null(file);
    return rn_journal_store_new(rn_memory_store_new(NULL), file, self->counter_list, SIZE_MAX);
}

static rn_store *open_redis(void)
{
    g_autofree char *url =
        g_strconcat("unix://", rig_command("CONFIG GET unixsocket")->element[1]->str, NULL);
    char *error = NULL;
    rn_remote *remote = rn_remote_new(
        &(ration_engine_options){.redis_url = url, .redis_timeout_us = 30 * SECOND_US}, &error);
    assert_non_null(remote);
    return rn_redis_store_new(remote, true);
}

static void open_store(bench *self)
{
    assert_int_equal(rn_memory_new(0, &self->memory), RATION_OK);
    self->counter_list = g_ptr_array_new();
    for (size_t i = 0; i < RN_ALGORITHM_COUNT; i++) {
        self->counters[i] =
            (rn_counter){i, "counter", rn_algorithms[i],
                         .table = rn_memory_add_table(self->memory, rn_algorithms[i])};
        g_ptr_array_add(self->counter_list, &self->counters[i]);
    }
    if (self->kind == MEMORY || self->kind == JOURNAL) {
        self->store = self->kind == MEMORY ? rn_memory_store_new(NULL) : open_journal(self);
        return;
    }
    self->store = open_redis();
    if (self->kind == LEASES) {
        ration_clock injected = virtual_clock(&now_ns);
        rn_clock_init(&clock_of_leases, &injected);
        self->store = rn_lease_store_new(self->store, self->memory, &clock_of_leases);
    }
}

static void close_store(bench *self)
{
    assert_null(self->store->type->close(self->store, self->counter_list, now_ns / 1000));
    assert_int_equal(holders, 0);
    for (size_t i = 0; i < RN_ALGORITHM_COUNT; i++)
        rn_memory_remove_table(self->counters[i].table);
    rn_memory_free(self->memory);
    g_ptr_array_unref(self->counter_list);
}

void bench_open(bench *self, store_kind kind)
{
    now_ns = 0;
    *self = (bench){.kind = kind};
    if (kind == JOURNAL)
        g_close(g_file_open_tmp("ration-store-XXXXXX", &self->path, NULL), NULL);
    rig_command("FLUSHALL");
    open_store(self);
}

void bench_close(bench *self)
{
    close_store(self);
    rig_assert_all_expire();
    if (self->path)
        g_remove(self->path);
    g_free(self->path);
}

/* A clean stop saves everything afresh, so the file is taken as a crash would leave it. */
static void crash_journal(bench *self)
{
    rn_state_file_settle(rn_journal_store_file(self->store));
    char *copy = NULL;
    g_close(g_file_open_tmp("ration-store-XXXXXX", &copy, NULL), NULL);
    g_autofree char *log = g_strconcat(self->path, "-wal", NULL);
    g_autofree char *copied_log = g_strconcat(copy, "-wal", NULL);
    const char *names[][2] = {{self->path, copy}, {log, copied_log}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *bytes = NULL;
        gsize size = 0;
        assert_true(g_file_get_contents(names[i][0], &bytes, &size, NULL));
        assert_true(g_file_set_contents(names[i][1], bytes, (gssize)size, NULL));
    }
    close_store(self);
    g_remove(self->path);
    g_free(self->path);
    self->path = copy;
}

void bench_reopen(bench *self)
{
    if (self->kind == MEMORY || self->kind == REDIS)
        return;
    (self->kind == JOURNAL ? crash_journal : close_store)(self);
    open_store(self);
}

rn_claim claim_of(bench *self, ration_algorithm algorithm, const char *key, uint64_t count)
{
    bool holds = rn_holds_slots(algorithm);
    return (rn_claim){
        .counter = &self->counters[algorithm],
        .key = ration_text_of(key),
        .fingerprint = rn_memory_fingerprint(self->memory, key, strlen(key)),
        .limit = {.count = count,
                  .burst = count,
                  .period = holds ? 0 : MINUTE_US,
                  .hold_for = holds ? MINUTE_US : 0,
                  .longest_wait = RATION_MAX_WAIT / 1000},
        .cost = 1,
        .options = {.durable = true, .may_lease = rn_algorithms[algorithm]->can_lease}};
}

static void wake(void *semaphore)
{
    sem_post(semaphore);
}

bool run_job(bench *self, rn_job job, rn_claim *claims, size_t count)
{
    const rn_store_type *type = self->store->type;
    rn_claim *pointers[MOST_CLAIMS];
    for (size_t i = 0; i < count; i++)
        pointers[i] = &claims[i];
    assert_int_equal(type->divide(self->store, pointers, count), 1);
    g_autofree void *room = g_malloc(count * self->store->room_per_claim);
    job.now_us = now_ns / 1000;
    job.holders = &holders;
    job.claims = pointers;
    job.count = count;
    job.room = room;
    if ((job.undoes ? type->undo : type->apply)(self->store, &job))
        return false;

    sem_t finished;
    sem_init(&finished, 0, 0);
    rn_batch batch = {&job, wake, .context = &finished};
    type->finish(self->store, &batch);
    while (sem_wait(&finished) != 0)
        continue;
    sem_destroy(&finished);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(claims[i].answer.failure, RN_NO_FAILURE);
    return true;
}
