/* An engine on the system's clocks, which the test sets through the linker's --wrap. */
#include "state/fixture.h"

#include <time.h>

#define HOUR_S INT64_C(3600)
#define DAY_S (24 * HOUR_S)
#define YEAR_S (365 * DAY_S)
#define START_S INT64_C(1799582400) /* noon on 10 January 2027 */
#define MONTH_LEFT_H (21 * 24 + 12)

static _Atomic int64_t origin_s, error_s, passed_s, boot;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
int __real_clock_gettime(clockid_t id, struct timespec *time);
int __wrap_clock_gettime(clockid_t id, struct timespec *time);
gboolean __wrap_g_file_get_contents(const char *name, char **text, gsize *size, GError **error);

int __wrap_clock_gettime(clockid_t id, struct timespec *time)
{
    int status = __real_clock_gettime(id, time);
    if (id == CLOCK_REALTIME)
        time->tv_sec += origin_s + passed_s + error_s;
    else if (id == CLOCK_BOOTTIME)
        time->tv_sec += passed_s + boot * 777777;
    return status;
}

/* The only file read so is the boot's id. */
gboolean __wrap_g_file_get_contents(const char *name G_GNUC_UNUSED, char **text,
                                    gsize *size G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    *text = g_strdup_printf("boot %d", (int)boot);
    return TRUE;
}
// NOLINTEND(bugprone-reserved-identifier)

static const char policy_text[] =
    "rules:\n"
    "- {name: banned, match: {banned: '*'}, limit: 1/s}\n"
    "- {name: month, match: {month: '*'}, key: [month], algorithm: fixed_window, limit: 2/month}\n"
    "- {name: bucket, match: {bucket: '*'}, limit: 1/10d}\n"
    "- {name: log, match: {log: '*'}, algorithm: sliding_log, limit: 1/10d}\n"
    "- {name: slot, match: {slot: '*'}, algorithm: concurrency, limit: 1, hold_for: 10d}\n"
    "- {name: block, match: {block: '*'}, limit: 1/h, block_for: 10d}\n";

static const char *const timed[] = {"banned", "bucket", "log", "slot", "block"};

static void open_engine(void)
{
    open_with(policy_text, (ration_engine_options){.state_path = path, .log = keep_line});
}

static void set_error(int64_t seconds)
{
    error_s = seconds;
    g_usleep(5000); /* for the clock's anchor to run out */
}

/* With no engine, whose thread could see one clock moved and not yet the other. */
static void stay_down(int64_t seconds, bool reboots)
{
    passed_s += seconds;
    boot += reboots;
}

static int64_t wait_h(const char *name, uint64_t key)
{
    int64_t wait_s = ask_into(decision, RATION_PEEK, name, key)->retry_after_us / G_USEC_PER_SEC;
    return (wait_s + HOUR_S / 2) / HOUR_S;
}

static void spend_month(uint64_t key)
{
    assert_true(check("month", key)->allowed && check("month", key)->allowed);
}

static void begin(int64_t first_error_s)
{
    g_remove(path);
    origin_s = START_S - g_get_real_time() / G_USEC_PER_SEC;
    passed_s = 0;
    error_s = first_error_s;
    open_engine();
    ration_override_terms ban = {RATION_OVERRIDE_BAN, .duration_us = 10 * DAY_S * G_USEC_PER_SEC};
    assert_int_equal(ration_engine_set_override(engine, &(ration_override_key){.rule = "banned"},
                                                &ban, NULL, NULL),
                     RATION_OK);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(timed); i++)
        check(timed[i / 2], 1);
    spend_month(1);
}

static void expect_passed_h(int64_t hours)
{
    for (size_t i = 0; i < G_N_ELEMENTS(timed); i++)
        assert_int_equal(wait_h(timed[i], 1), 240 - hours);
    assert_true(wait_h("month", 1) > 0);
}

static void end(bool crashes)
{
    if (!crashes) {
        close_file();
        return;
    }
    ration_engine_tidy(engine);
    save();
    save(); /* the second begins after the thread has seen the clock */
    crash();
}

static void expect_file_is_not_ahead(void)
{
    int64_t wall_us = g_get_real_time() + (origin_s + passed_s + error_s + 1) * G_USEC_PER_SEC;
    assert_true(run_sql("SELECT max(written_us) FROM journal") <= wall_us);
    assert_true(run_sql("SELECT written_us FROM store") <= wall_us);
    assert_true(run_sql("SELECT expires_us FROM overrides") <= wall_us + 10 * DAY_S * 1000000);
}

static const int64_t errors_s[] = {YEAR_S, -YEAR_S, 21 * DAY_S};

TEST(a_brief_jump_changes_nothing)
{
    for (size_t i = 0; i < G_N_ELEMENTS(errors_s); i++) {
        g_string_truncate(log_text, 0);
        begin(0);
        set_error(errors_s[i]);
        ration_engine_tidy(engine);
        expect_passed_h(0);
        assert_false(check("month", 1)->allowed);
        spend_month(2);
        set_error(0);
        expect_passed_h(0);
        close_file();
        assert_int_equal(times_logged("clock jumped forward"), 1);
        assert_int_equal(times_logged("clock jumped back"), 1);

        stay_down(2 * DAY_S, true);
        open_engine();
        assert_int_equal(wait_h("month", 1), MONTH_LEFT_H - 48);
        assert_int_equal(wait_h("month", 2), MONTH_LEFT_H - 48);
        close_file();
    }
}

/* The node ends while its clock is wrong, or after a correction of the clock that it started on. */
static void end_and_restart(int64_t wrong_s, bool starts_wrong, bool crashes, bool reboots)
{
    begin(starts_wrong ? wrong_s : 0);
    set_error(starts_wrong ? 0 : wrong_s);
    expect_passed_h(0);
    end(crashes);
    error_s = 0;
    if (!crashes)
        expect_file_is_not_ahead();
    for (int64_t restart = 1; restart <= 2; restart++) {
        stay_down(HOUR_S, reboots);
        open_engine();
        expect_passed_h(restart);
        assert_int_equal(wait_h("month", 1), MONTH_LEFT_H - restart);
        expect_file_is_not_ahead();
        end(crashes);
    }
}

TEST(no_end_during_a_jump_or_after_a_step_leaves_the_file_wrong)
{
    for (unsigned way = 0; way < 16; way++)
        end_and_restart(way & 1 ? YEAR_S : -YEAR_S, way & 2, way & 4, way & 8);
}

TEST(a_restart_while_the_clock_is_still_wrong_frees_nothing)
{
    begin(0);
    set_error(YEAR_S);
    end(true);
    open_engine();
    expect_passed_h(0);
    set_error(0);
    expect_passed_h(0);
    close_file();
    expect_file_is_not_ahead();
}

TEST(a_file_that_was_left_a_year_ahead_recovers)
{
    begin(YEAR_S);
    close_file();
    assert_int_equal(run_sql("SELECT count(*) FROM sqlite_master WHERE name = 'run'"), 0);
    error_s = 0;
    open_engine();
    assert_int_equal(times_logged("s behind the state file"), 1);
    expect_passed_h(0);
    assert_int_equal(wait_h("month", 1), MONTH_LEFT_H);
    expect_file_is_not_ahead();
    close_file();
}

TEST(a_start_on_a_clock_that_is_behind_frees_nothing_at_the_next)
{
    for (int reboots = 0; reboots < 2; reboots++) {
        begin(0);
        close_file();
        error_s = -50 * YEAR_S;
        open_engine();
        close_file();
        error_s = 0;
        stay_down(HOUR_S, reboots);
        open_engine();
        expect_passed_h(1);
        assert_int_equal(wait_h("month", 1), MONTH_LEFT_H - 1);
        close_file();
    }
}

TEST(a_step_over_a_windows_end_does_not_carry_its_use_through_the_next)
{
    begin(0);
    assert_true(check("month", 2)->allowed);
    close_file();
    stay_down((MONTH_LEFT_H - 2) * HOUR_S, false);
    open_engine();
    set_error(3 * HOUR_S);
    assert_true(check("month", 2)->allowed);
    assert_int_equal(wait_h("month", 2), 2);
    spend_month(3);
    assert_int_equal(wait_h("month", 3), 28 * 24 - 1);
    close_file();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STATE_TEST(a_brief_jump_changes_nothing),
        STATE_TEST(no_end_during_a_jump_or_after_a_step_leaves_the_file_wrong),
        STATE_TEST(a_restart_while_the_clock_is_still_wrong_frees_nothing),
        STATE_TEST(a_file_that_was_left_a_year_ahead_recovers),
        STATE_TEST(a_start_on_a_clock_that_is_behind_frees_nothing_at_the_next),
        STATE_TEST(a_step_over_a_windows_end_does_not_carry_its_use_through_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
