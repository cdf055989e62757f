/* The saves of rules that are not durable, and what a start makes of a crash's leavings. */
#include "state/fixture.h"

#include <fcntl.h>
#include <signal.h>

#define RULE(terms) "rules: [{name: r, key: [user], " terms "}]"
#define DAILY RULE("limit: 5/day")
#define DURABLE RULE("limit: 500/day, durable: true")

TEST(the_files_own_thread_saves_and_then_rests)
{
    open_with(DAILY, on_file());
    check("user", 1);
    UNTIL(record_bytes() == 48);
    save();
    assert_int_equal(record_bytes(), 48);
    crash();
    open_file(DAILY);
    assert_int_equal(remaining("user", 1), 4);
    close_file();
}

TEST(a_save_holds_the_busy_keys_and_not_the_idle)
{
    open_file(DAILY);
    check_keys("user", 0, 15000, 1);
    save();
    int64_t before = record_bytes();
    assert_true(before >= INT64_C(15000) * 48);
    now_ns += RATION_SECOND;
    check_keys("user", 0, 10, 1);
    save();
    assert_int_equal(record_bytes() - before, 10 * 48);
    close_file();
}

TEST(a_save_holds_only_the_end_of_a_long_log)
{
    const char *yaml = RULE("algorithm: sliding_log, limit: 9000/day");
    open_file(yaml);
    for (int i = 0; i < 5000; i++, now_ns += RATION_SECOND)
        check("user", 1);
    save();
    int64_t before = record_bytes();
    check("user", 1);
    save();
    ask_into(decision, RATION_REFUND, "user", 1);
    ask_into(decision, RATION_REFUND, "user", 1);
    save();
    assert_in_range(record_bytes() - before, 1, 200);
    crash();
    open_file(yaml);
    assert_int_equal(remaining("user", 1), 9000 - 4999);
    close_file();
}

TEST(a_key_that_was_emptied_is_saved_before_it_is_swept)
{
    open_file(DAILY);
    check_keys("user", 0, 3000, 1);
    save();
    now_ns += RATION_SECOND;
    for (uint64_t user = 0; user < 3000; user++)
        ask_into(decision, RATION_REFUND, "user", user);
    check_keys("user", 3000, 9000, 1);
    ration_engine_tidy(engine);
    save();
    UNTIL((ration_engine_tidy(engine), usage().keys == 6000));
    crash();
    open_file(DAILY);
    for (uint64_t user = 0; user < 9000; user++)
        assert_int_equal(remaining("user", user), user < 3000 ? 5 : 4);
    close_file();
}

TEST(rules_that_a_reload_adds_are_saved)
{
    open_file("rules: [{name: gone, limit: 5/day}]");
    check("user", 1);
    reload(DAILY, NULL);
    check("user", 1);
    save();
    crash();
    open_file(DAILY);
    assert_int_equal(remaining("user", 1), 4);
    assert_int_equal(times_logged("set aside"), 0);
    close_file();
}

/* The file, its -wal and its -shm, as `kill -9` leaves them. */
static const char *const endings[] = {"", "-wal", "-shm"};
static GBytes *leavings[3];
static size_t commit_ends[20]; /* in the -wal */

static char *name_of(size_t index)
{
    return g_strconcat(path, endings[index], NULL);
}

static void make_leavings(void)
{
    open_file(DURABLE);
    for (size_t i = 0; i < G_N_ELEMENTS(commit_ends); i++) {
        check("user", 1);
        g_autofree char *log_path = name_of(1);
        GStatBuf status;
        assert_int_equal(g_stat(log_path, &status), 0);
        commit_ends[i] = (size_t)status.st_size;
    }
    for (size_t i = 0; i < 3; i++) {
        g_autofree char *name = name_of(i);
        char *bytes;
        size_t size;
        assert_true(g_file_get_contents(name, &bytes, &size, NULL));
        g_clear_pointer(&leavings[i], g_bytes_unref);
        leavings[i] = g_bytes_new_take(bytes, size);
    }
    close_file();
}

static void put_leavings(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = name_of(i);
        size_t size;
        const char *bytes = g_bytes_get_data(leavings[i], &size);
        assert_true(g_file_set_contents(name, bytes, (gssize)size, NULL));
    }
    g_string_truncate(log_text, 0);
}

static void damage_log(size_t offset, bool cuts)
{
    g_autofree char *name = name_of(1);
    int log = open(name, O_WRONLY | O_CLOEXEC);
    char flipped = (char)~((const char *)g_bytes_get_data(leavings[1], NULL))[offset];
    assert_true(cuts ? ftruncate(log, (off_t)offset) == 0
                     : pwrite(log, &flipped, 1, (off_t)offset) == 1);
    close(log);
}

static void expect_start(int64_t used, int warnings)
{
    open_file(DURABLE);
    assert_int_equal(remaining("user", 1), 500 - used);
    assert_int_equal(times_logged("-wal of the state file"), warnings);
    close_file();
}

TEST(damage_in_the_log_is_told_from_a_torn_write)
{
    make_leavings();
    for (size_t files = 2; files <= 3; files++) {
        put_leavings(files);
        expect_start(20, 0);
        put_leavings(files);
        damage_log(commit_ends[9] + 100, false);
        expect_start(10, 1);
        put_leavings(files);
        damage_log(17, false);
        expect_start(0, 1);
    }
    for (int cuts = 0; cuts < 2; cuts++) {
        /* Only the -shm knows that the last commit was complete. */
        for (size_t files = 2; files <= 3; files++) {
            put_leavings(files);
            damage_log(commit_ends[18] + 100, cuts);
            expect_start(19, files == 3);
        }
    }
}

static void start_on_a_full_disk(int64_t used)
{
    ration_policy *policy = parse(DURABLE);
    ration_engine_options options = on_file();
    limit_files_to(0);
    ration_status status = ration_engine_new(policy, &options, &engine, NULL);
    decision = status == RATION_OK ? ration_decision_new(engine) : NULL;
    ration_decision answer = decision ? *check("user", 1) : (ration_decision){0};
    limit_files_to(RLIM_INFINITY);
    ration_policy_free(policy);
    assert_int_equal(status, RATION_OK);
    assert_true(answer.allowed && answer.fell_back);
    assert_int_equal(answer.remaining, 500 - used - 1);

    UNTIL(!rn_state_file_health_of(state_file()).is_failing);
    rn_state_file_settle(state_file());
    crash(); /* which reads it as a backup does */
}

TEST(a_full_disk_at_the_start_serves_from_what_the_file_holds)
{
    make_leavings();
    start_on_a_full_disk(20); /* after a clean stop */
    start_on_a_full_disk(21); /* from a backup */
    expect_start(22, 0);
    put_leavings(3);
    start_on_a_full_disk(20);
    expect_start(21, 0);
}

int main(void)
{
    signal(SIGXFSZ, SIG_IGN);
    const struct CMUnitTest tests[] = {
        STATE_TEST(the_files_own_thread_saves_and_then_rests),
        STATE_TEST(a_save_holds_the_busy_keys_and_not_the_idle),
        STATE_TEST(a_save_holds_only_the_end_of_a_long_log),
        STATE_TEST(a_key_that_was_emptied_is_saved_before_it_is_swept),
        STATE_TEST(rules_that_a_reload_adds_are_saved),
        STATE_TEST(damage_in_the_log_is_told_from_a_torn_write),
        STATE_TEST(a_full_disk_at_the_start_serves_from_what_the_file_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
