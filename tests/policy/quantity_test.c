#include "policy/fixtures.h"
#include "util/quantity/quantity.h"

#define BUCKET RATION_TOKEN_BUCKET
#define WINDOW RATION_FIXED_WINDOW

typedef struct limit_case {
    ration_algorithm algorithm;
    const char *written;
    const char *expected;
} limit_case;

static char *canonical(ration_algorithm algorithm, const char *written)
{
    rn_rate rate;
    char *problem = rn_parse_limit(ration_text_of(written), algorithm, &rate);
    if (problem)
        fail_msg("%s", problem);
    rn_rule rule = {
        .algorithm = algorithm, .period_us = rate.period_us, .calendar_unit = rate.calendar_unit};
    return rn_limit_text(&rule, &(rn_tier){.unlimited = rate.unlimited, .limit.count = rate.count});
}

TEST(limits_read_as_people_write_them)
{
    static const limit_case cases[] = {
        {BUCKET, "100/min", "100/min"},
        {BUCKET, " 100 per minute ", "100/min"},
        {BUCKET, "100 Requests Per HOUR", "100/h"},
        {BUCKET, "5/15m", "5/15min"},
        {BUCKET, "5 per 15 minutes", "5/15min"},
        {BUCKET, "10r/s", "10/s"},
        {BUCKET, "10 req / 60s", "10/min"},
        {BUCKET, "10k/day", "10000/day"},
        {BUCKET, "10K requests/1d", "10000/day"},
        {BUCKET, "2.5M/week", "2500000/7d"},
        {BUCKET, "10MiB/s", "10485760/s"},
        {BUCKET, "10mib/S", "10485760/s"},
        {BUCKET, "1.5 GB/h", "1500000000/h"},
        {BUCKET, "1_000/1h30m", "1000/90min"},
        {BUCKET, "0.5/s", "1/2s"},
        {BUCKET, ".125/s", "1/8s"},
        {BUCKET, "1.5/s", "3/2s"},
        {BUCKET, "2.0/0.5s", "2/500ms"},
        {BUCKET, "0/s", "0/s"},
        {BUCKET, "1/1.5ms", "1/1500us"},
        {BUCKET, "1000000000000000/MS", "1000000000000000/ms"},
        {BUCKET, "1/400d", "1/400d"},
        {BUCKET, "Unlimited", "unlimited"},
        {WINDOW, "1/d", "1/day"},
        {WINDOW, "1/1 day", "1/day"},
        {WINDOW, "1/24h", "1/24h"},
        {WINDOW, "1/1w", "1/week"},
        {WINDOW, "1/7d", "1/7d"},
        {WINDOW, "1/2 weeks", "1/14d"},
        {WINDOW, "1/1d1h", "1/25h"},
        {WINDOW, "10000/Month", "10000/month"},
        {WINDOW, "1.5k/1y", "1500/year"},
        {RATION_CONCURRENCY, "20", "20"},
        {RATION_CONCURRENCY, "unlimited", "unlimited"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *once = canonical(cases[i].algorithm, cases[i].written);
        assert_string_equal(once, cases[i].expected);
        g_autofree char *twice = canonical(cases[i].algorithm, once);
        assert_string_equal(twice, once);
    }
}

TEST(doubtful_limits_are_refused_with_the_cause)
{
    static const limit_case cases[] = {
        {BUCKET, "", "is not a limit"},
        {BUCKET, "100", "is not a limit"},
        {BUCKET, "1e3/s", "is not a limit"},
        {BUCKET, "1 000/s", "is not a limit"},
        {BUCKET, "1/s/s", "is not a limit"},
        {BUCKET, "1/1m1h", "is not a limit"},
        {BUCKET, "100/", "no unit of time"},
        {BUCKET, "100/60", "no unit of time"},
        {BUCKET, "100/mins.", "unknown unit \"mins.\""},
        {BUCKET, "100/M", "a minute or a month"},
        {BUCKET, "100/5M", "a minute or a month"},
        {BUCKET, "1,500/s", "a comma may mark"},
        {BUCKET, "1/1,5s", "a comma may mark"},
        {BUCKET, "1.500/s", "a point before three digits"},
        {BUCKET, "10m/s", "million or minute"},
        {BUCKET, "10Mb/s", "bits or bytes"},
        {BUCKET, "-1/s", "is negative"},
        {BUCKET, "1/-1s", "is negative"},
        {BUCKET, "1000000000000001/s", "too large"},
        {BUCKET, "18446744073709551617/s", "too large"},
        {BUCKET, "999999999999999999999999TiB/s", "too large"},
        {BUCKET, "340282366920938463463374607431768211457/s", "too many digits"},
        {BUCKET, "1/0s", "too short a period"},
        {BUCKET, "1/999us", "too short a period"},
        {BUCKET, "1/401d", "too long a period"},
        {BUCKET, "0.001/day", "too long a period"},
        {BUCKET, "1/999999999999999999999999w", "too long a period"},
        {BUCKET, "1/month", "only algorithm: fixed_window"},
        {RATION_SLIDING_LOG, "1/year", "only algorithm: fixed_window"},
        {WINDOW, "1/3 months", "no fixed length"},
        {WINDOW, "1/1mo1d", "no fixed length"},
        {WINDOW, "0.5/s", "only a bucket takes"},
        {RATION_CONCURRENCY, "20/s", "with no period"},
        {RATION_CONCURRENCY, "1.5", "whole number of slots"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        rn_rate rate;
        g_autofree char *problem =
            rn_parse_limit(ration_text_of(cases[i].written), cases[i].algorithm, &rate);
        assert_holds(problem, cases[i].written);
        assert_holds(problem, cases[i].expected);
    }
}

TEST(durations_are_exact)
{
    static const struct {
        const char *written;
        int64_t us;
        const char *shown;
    } cases[] = {
        {"0", 0, "0s"},
        {"1us", 1, "1us"},
        {"0.000001s", 1, "1us"},
        {"1.500s", 1500000, "1500ms"},
        {"0.1 Minutes", 6000000, "6s"},
        {"1h 30min", 5400000000, "90min"},
        {"1 week", 604800000000, "7d"},
        {"36525d", 3155760000000000, "36525d"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t us;
        assert_null(rn_parse_duration(ration_text_of(cases[i].written), &us));
        assert_int_equal(us, cases[i].us);
        g_autofree char *shown = rn_duration_text(us);
        assert_string_equal(shown, cases[i].shown);
    }
}

TEST(doubtful_durations_are_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"", "is not a duration"},   {"h", "is not a duration"}, {"30", "no unit of time"},
        {"1h30", "no unit of time"}, {"-1s", "is negative"},     {"5M", "a minute or a month"},
        {"1mo", "no fixed length"},  {"0.5us", "finer than"},    {"36526d", "too long"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t us;
        g_autofree char *problem = rn_parse_duration(ration_text_of(cases[i][0]), &us);
        assert_holds(problem, cases[i][1]);
    }
}

TEST(shares_are_percentages)
{
    uint32_t ppm;
    assert_null(rn_parse_share(ration_text_of("100 %"), &ppm));
    assert_int_equal(ppm, 1000000);
    assert_null(rn_parse_share(ration_text_of("99.9999%"), &ppm));
    assert_int_equal(ppm, 999999);
    static const char *const cases[][2] = {{"0.8", "like 80%"},
                                           {"0%", "out of range"},
                                           {"100.01%", "out of range"},
                                           {"1.00001%", "four decimals"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *problem = rn_parse_share(ration_text_of(cases[i][0]), &ppm);
        assert_holds(problem, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_read_as_people_write_them),
        cmocka_unit_test(doubtful_limits_are_refused_with_the_cause),
        cmocka_unit_test(durations_are_exact),
        cmocka_unit_test(doubtful_durations_are_refused_with_the_cause),
        cmocka_unit_test(shares_are_percentages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
