#include "policy/fixtures.h"
#include "util/quantity/calendar.h"
#include "util/quantity/quantity.h"

static int64_t microseconds(const char *time)
{
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(time, NULL);
    return g_date_time_to_unix(parsed) * RN_SECOND_US;
}

static int64_t window_end(rn_calendar *calendar, int64_t now_us)
{
    return rn_calendar_window(&(rn_limit){.calendar = calendar}, now_us).end;
}

TEST(windows_run_from_one_local_midnight_to_another)
{
    static const struct {
        const char *zone;
        rn_calendar_unit unit;
        const char *start;
        const char *end;
    } cases[] = {
        {"UTC", RN_CALENDAR_DAY, "1970-01-01T00:00:00Z", "1970-01-02T00:00:00Z"},
        {"utc", RN_CALENDAR_WEEK, "1969-12-29T00:00:00Z", "1970-01-05T00:00:00Z"},
        {"America/New_York", RN_CALENDAR_YEAR, "1969-01-01T05:00:00Z", "1970-01-01T05:00:00Z"},
        {"UTC", RN_CALENDAR_MONTH, "2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"},
        {"UTC", RN_CALENDAR_MONTH, "2100-02-01T00:00:00Z", "2100-03-01T00:00:00Z"},
        {"UTC", RN_CALENDAR_YEAR, "2028-01-01T00:00:00Z", "2029-01-01T00:00:00Z"},
        {"+05:30", RN_CALENDAR_MONTH, "2026-11-30T18:30:00Z", "2026-12-31T18:30:00Z"},
        {"Pacific/Kiritimati", RN_CALENDAR_WEEK, "2026-12-27T10:00:00Z", "2027-01-03T10:00:00Z"},
        /* Days of 23 and 25 hours, also past the last change that a zone's file lists. */
        {"Europe/Warsaw", RN_CALENDAR_DAY, "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z"},
        {"Europe/Warsaw", RN_CALENDAR_DAY, "2026-10-24T22:00:00Z", "2026-10-25T23:00:00Z"},
        {"Europe/Warsaw", RN_CALENDAR_DAY, "2100-03-27T23:00:00Z", "2100-03-28T22:00:00Z"},
        {"Australia/Sydney", RN_CALENDAR_MONTH, "2100-03-31T13:00:00Z", "2100-04-30T14:00:00Z"},
        /* Midnight twice, midnight skipped, and the hour before midnight twice. */
        {"America/Havana", RN_CALENDAR_DAY, "2020-11-01T04:00:00Z", "2020-11-02T05:00:00Z"},
        {"America/Havana", RN_CALENDAR_MONTH, "2020-11-01T04:00:00Z", "2020-12-01T05:00:00Z"},
        {"America/Havana", RN_CALENDAR_DAY, "2020-03-08T05:00:00Z", "2020-03-09T04:00:00Z"},
        {"America/Sao_Paulo", RN_CALENDAR_DAY, "2018-02-17T02:00:00Z", "2018-02-18T03:00:00Z"},
        /* Clocks went back from 00:01 to 23:01, and Samoa left out a whole day. */
        {"America/St_Johns", RN_CALENDAR_DAY, "2006-10-29T02:30:00Z", "2006-10-30T03:30:00Z"},
        {"Pacific/Apia", RN_CALENDAR_DAY, "2011-12-30T10:00:00Z", "2011-12-31T10:00:00Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        rn_calendar *calendar = rn_calendar_new(cases[i].zone, cases[i].unit);
        assert_non_null(calendar);
        int64_t start = microseconds(cases[i].start);
        int64_t end = microseconds(cases[i].end);
        /* Going in and out of the window tries each time with and without the cache. */
        for (int64_t now = start; now < end; now += 1800 * RN_SECOND_US) {
            assert_int_equal(window_end(calendar, start - 1), start);
            assert_int_equal(window_end(calendar, now), end);
            assert_int_equal(window_end(calendar, end - 1), end);
        }
        assert_true(window_end(calendar, end) > end);
        rn_calendar_free(calendar);
    }
}

TEST(anchored_windows_keep_the_anchors_day_and_time_on_the_local_clock)
{
    static const struct {
        const char *zone;
        rn_calendar_unit unit;
        const char *anchor, *start, *end;
    } cases[] = {
        {"UTC", RN_CALENDAR_MONTH, "2027-01-31", "2027-01-31T00:00:00Z", "2027-02-28T00:00:00Z"},
        {"UTC", RN_CALENDAR_MONTH, "2027-01-31", "2027-02-28T00:00:00Z", "2027-03-31T00:00:00Z"},
        {"UTC", RN_CALENDAR_MONTH, "2027-01-30", "2028-02-29T00:00:00Z", "2028-03-30T00:00:00Z"},
        {"UTC", RN_CALENDAR_MONTH, "2030-05-31", "2026-11-30T00:00:00Z", "2026-12-31T00:00:00Z"},
        {"UTC", RN_CALENDAR_YEAR, "2024-02-29", "2027-02-28T00:00:00Z", "2028-02-29T00:00:00Z"},
        {"UTC", RN_CALENDAR_WEEK, "1801386000", "2027-01-03T09:00:00Z", "2027-01-10T09:00:00Z"},
        {"Asia/Tokyo", RN_CALENDAR_MONTH, "2027-01-31T23:30:00.9Z", "2027-02-28T23:30:00Z",
         "2027-03-31T23:30:00Z"},
        {"Europe/Berlin", RN_CALENDAR_MONTH, "2027-01-15", "2027-03-14T23:00:00Z",
         "2027-04-14T22:00:00Z"},
        /* The clocks skip half past two, and show it twice. */
        {"Europe/Berlin", RN_CALENDAR_DAY, "2027-01-01T02:30:00+01:00", "2027-03-28T01:00:00Z",
         "2027-03-29T00:30:00Z"},
        {"Europe/Berlin", RN_CALENDAR_DAY, "2027-01-01T02:30:00+01:00", "2027-10-31T00:30:00Z",
         "2027-11-01T01:30:00Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        rn_limit limit = {.has_anchor = true,
                          .calendar = rn_calendar_new(cases[i].zone, cases[i].unit)};
        assert_true(
            rn_calendar_read_time(limit.calendar, ration_text_of(cases[i].anchor), &limit.anchor));
        int64_t start = microseconds(cases[i].start);
        int64_t end = microseconds(cases[i].end);
        for (int64_t now = start; now < end; now += 1800 * RN_SECOND_US) {
            assert_int_equal(rn_calendar_window(&limit, now).start, start);
            assert_int_equal(rn_calendar_window(&limit, now).end, end);
        }
        assert_int_equal(rn_calendar_window(&limit, start - 1).end, start);
        assert_int_equal(rn_calendar_window(&limit, end).start, end);
        rn_calendar_free(limit.calendar);
    }
}

TEST(a_time_is_whole_or_refused)
{
    static const char *const texts[] = {
        "",          "15",         "20270131", "2027-02-30",           "31/01/2027",
        "2027-1-31", "1969-12-31", "tomorrow", "2027-01-31T25:00:00Z", "-1801386000"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (rn_calendar_read_time(NULL, ration_text_of(texts[i]), &(int64_t){0}))
            fail_msg("%s was accepted", texts[i]);
    }
}

TEST(the_whole_range_of_a_nanosecond_clock_has_windows)
{
    rn_calendar *calendar = rn_calendar_new("UTC", RN_CALENDAR_YEAR);
    assert_int_equal(window_end(calendar, INT64_MAX / 1000), microseconds("2263-01-01T00:00:00Z"));
    assert_int_equal(window_end(calendar, INT64_MIN / 1000), microseconds("1678-01-01T00:00:00Z"));
    rn_calendar_free(calendar);
}

TEST(only_names_and_offsets_are_zones)
{
    static const char *const zones[] = {"",       "Mars/Olympus",   "Europe", "Foo",      "UTC+3",
                                        "+25:00", "/etc/localtime", "../UTC", "zone.tab", "PST"};
    for (size_t i = 0; i < G_N_ELEMENTS(zones); i++) {
        if (rn_calendar_new(zones[i], RN_CALENDAR_DAY))
            fail_msg("%s was accepted", zones[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_run_from_one_local_midnight_to_another),
        cmocka_unit_test(anchored_windows_keep_the_anchors_day_and_time_on_the_local_clock),
        cmocka_unit_test(a_time_is_whole_or_refused),
        cmocka_unit_test(the_whole_range_of_a_nanosecond_clock_has_windows),
        cmocka_unit_test(only_names_and_offsets_are_zones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
