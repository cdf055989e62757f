/* The engine's fixture, with a state file in a folder of its own and a log that can be searched. */
#ifndef RATION_TESTS_STATE_FIXTURE_H
#define RATION_TESTS_STATE_FIXTURE_H

#include "engine/engine.h"
#include "engine/fixture.h"
#include "store/journal/store.h"

#include <glib/gstdio.h>
#include <sqlite3.h>
#include <sys/resource.h>

#define STATE_TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

/* Polls, as the file's thread works in the background. */
#define UNTIL(condition)                                                                           \
    for (int tries = 0; !(condition); g_usleep(2000))                                              \
    assert_true(tries++ < 10000)

static char *folder;
static char *path;
static GString *log_text;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static inline rn_state_file *state_file(void)
{
    return rn_journal_store_file(engine->stores[RN_LOCAL]);
}

static inline int make_folder(void **state G_GNUC_UNUSED)
{
    folder = g_dir_make_tmp("ration-state-XXXXXX", NULL);
    path = g_build_filename(folder, "state.db", NULL);
    log_text = g_string_new(NULL);
    now_ns = 0;
    return 0;
}

static inline int remove_folder(void **state G_GNUC_UNUSED)
{
    GDir *listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *item = g_build_filename(folder, name, NULL);
        g_remove(item);
    }
    g_dir_close(listing);
    int result = g_rmdir(folder);
    g_free(folder);
    g_free(path);
    g_string_free(log_text, TRUE);
    return result;
}

static inline void keep_line(void *context G_GNUC_UNUSED, bool is_warning, const char *line)
{
    pthread_mutex_lock(&log_lock);
    g_string_append_printf(log_text, "%s: %s\n", is_warning ? "warning" : "info", line);
    pthread_mutex_unlock(&log_lock);
}

static inline int times_logged(const char *text)
{
    int count = 0;
    pthread_mutex_lock(&log_lock);
    for (const char *rest = log_text->str; (rest = strstr(rest, text)); rest++)
        count++;
    pthread_mutex_unlock(&log_lock);
    return count;
}

static inline ration_engine_options on_file(void)
{
    return (ration_engine_options){
        .clock = virtual_clock(&now_ns), .state_path = path, .log = keep_line};
}

static inline void open_with(const char *yaml, ration_engine_options options)
{
    ration_policy *policy = parse(yaml);
    char *error = NULL;
    if (ration_engine_new(policy, &options, &engine, &error) != RATION_OK)
        fail_msg("%s", error);
    ration_policy_free(policy);
    decision = ration_decision_new(engine);
}

/* It saves only when told to, however long the test takes. */
static inline void open_file(const char *yaml)
{
    open_with(yaml, on_file());
    rn_state_file_save_after(state_file(), RATION_HOUR / 1000);
}

static inline void close_file(void)
{
    ration_decision_free(decision);
    assert_int_equal(ration_engine_close(engine, NULL), RATION_OK);
}

/* Runs statements as another program would, and returns the last one's number. */
static inline int64_t run_sql(const char *sql)
{
    sqlite3 *database;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    sqlite3_busy_timeout(database, 20000);
    char **cells;
    int rows;
    int columns;
    if (sqlite3_get_table(database, sql, &cells, &rows, &columns, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(database));
    int64_t number = rows && cells[columns] ? g_ascii_strtoll(cells[columns], NULL, 10) : 0;
    sqlite3_free_table(cells);
    sqlite3_close(database);
    return number;
}

static inline int64_t record_bytes(void)
{
    return run_sql("SELECT sum(length(records)) FROM journal");
}

static inline void limit_files_to(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    setrlimit(RLIMIT_FSIZE, &limit);
}

static inline void save(void)
{
    rn_state_file_save(state_file());
}

/* Ends the engine, and leaves the file with only what had been committed. */
static inline void crash(void)
{
    g_autofree char *copy = g_strconcat(path, ".copy", NULL);
    g_autofree char *sql = g_strdup_printf("PRAGMA synchronous = OFF; VACUUM INTO '%s'", copy);
    run_sql(sql);
    stop();
    assert_int_equal(g_rename(copy, path), 0);
}

static inline int64_t remaining(const char *name, uint64_t number)
{
    return ask_into(decision, RATION_PEEK, name, number)->remaining;
}

/* Checks the keys from `first` up to `end` in batches, each key `repeats` times in a row. */
static inline size_t check_keys(const char *name, size_t first, size_t end, size_t repeats)
{
    enum {
        BATCH = 500
    };
    static char values[BATCH][24];
    static ration_attribute attributes[BATCH];
    static ration_request requests[BATCH];
    ration_decision *answers[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        answers[i] = ration_decision_new(engine);
    size_t allowed = 0;
    for (size_t next = first * repeats; next < end * repeats;) {
        size_t count = MIN(BATCH, end * repeats - next);
        for (size_t i = 0; i < count; i++) {
            snprintf(values[i], sizeof values[i], "%zu", next++ / repeats);
            attributes[i] = (ration_attribute){ration_text_of(name), ration_text_of(values[i])};
            requests[i] = (ration_request){.attributes = &attributes[i], .attribute_count = 1};
        }
        ration_engine_submit(engine, requests, answers, count, NULL, NULL);
        for (size_t i = 0; i < count; i++)
            allowed += answers[i]->allowed;
    }
    for (size_t i = 0; i < BATCH; i++)
        ration_decision_free(answers[i]);
    return allowed;
}

/* Stores an override on the policy's first rule. Returns NULL, or why it could not. */
static inline char *ban_somebody(void)
{
    ration_policy *policy = ration_engine_policy(engine);
    rn_override_id_text id =
        rn_override_id_write(&(rn_override_id){.scope = rn_override_scope(policy->rules)});
    ration_policy_free(policy);
    ration_override_terms terms = {RATION_OVERRIDE_BAN, .duration_us = RATION_MAX_WAIT / 1000};
    char *error;
    ration_engine_set_override(engine, &(ration_override_key){.id = id.text}, &terms, NULL, &error);
    return error;
}

#endif
