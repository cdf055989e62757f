#include "core/algorithm/limit.h"
#include "util/quantity/scanner.h"
#include "util/text/names.h"

#include <inttypes.h>

#define LONGEST_PERIOD_US (RATION_MAX_PERIOD / 1000)

static char *parse_whole(ration_text text, const char *form, uint64_t *count)
{
    rn_scanner scanner = rn_scanner_of(text);
    rn_fraction number = rn_scan_count(&scanner, form);
    if (number.denominator != 1)
        rn_scan_fail(&scanner, "%s", form);
    *count = (uint64_t)number.numerator;
    return rn_scan_end(&scanner, form);
}

char *rn_parse_count(ration_text text, uint64_t *count)
{
    return parse_whole(text, "is not a whole number; write it like 20 or 10k", count);
}

char *rn_parse_duration(ration_text text, int64_t *duration_us)
{
    static const char form[] = "is not a duration; write it like 250ms, 30s, 15min or 1h30m";
    rn_scanner scanner = rn_scanner_of(text);
    *duration_us = 0;
    if (rn_text_is(scanner.rest, "0"))
        return NULL;
    if (scanner.rest.size == 0 || g_ascii_isalpha(scanner.rest.data[0]))
        rn_scan_fail(&scanner, form);
    rn_span span = rn_scan_span(&scanner, form);
    if (rn_varies_in_length(span.calendar_unit))
        rn_scan_fail(&scanner, "has no fixed length, as months and years differ; write days");
    if (span.length_us > RN_LONGEST_WAIT_US)
        rn_scan_fail(&scanner, "is too long; the most is 100 years, 36525d");
    *duration_us = span.length_us;
    return rn_scan_end(&scanner, form);
}

char *rn_parse_share(ration_text text, uint32_t *ppm)
{
    static const char form[] = "is not a share; write it like 80%";
    rn_scanner scanner = rn_scanner_of(text);
    rn_fraction share = rn_scan_number(&scanner, form);
    if (!rn_scan_word(&scanner, "%"))
        rn_scan_fail(&scanner, "%s", form);
    share.numerator *= RN_WHOLE_PPM / 100;
    if (share.numerator == 0 || share.numerator > share.denominator * RN_WHOLE_PPM)
        rn_scan_fail(&scanner, "is out of range; write a share above 0%% and up to 100%%");
    if (share.numerator % share.denominator != 0)
        rn_scan_fail(&scanner, "is too fine; write at most four decimals");
    *ppm = (uint32_t)(share.numerator / share.denominator);
    return rn_scan_end(&scanner, form);
}

static char *parse_rate(ration_text text, ration_algorithm algorithm, bool has_choice,
                        const char *form, rn_rate *rate)
{
    rn_scanner scanner = rn_scanner_of(text);
    rn_fraction count = rn_scan_count(&scanner, form);
    if (!rn_scan_word(&scanner, "/") && !rn_scan_word(&scanner, "per"))
        rn_scan_fail(&scanner, "%s", form);
    rn_span span = rn_scan_span(&scanner, form);

    if (count.denominator != 1 && !rn_is_bucket(algorithm))
        rn_scan_fail(&scanner,
                     "has a fractional count, which only a bucket takes; write a whole count over "
                     "a longer period, like 1/2s");
    if (rn_varies_in_length(span.calendar_unit) && !has_choice)
        rn_scan_fail(&scanner, "follows the calendar; write the period in days, like 30d");
    else if (rn_varies_in_length(span.calendar_unit) && !rn_follows_calendar(algorithm))
        rn_scan_fail(&scanner,
                     "follows the calendar, which only algorithm: %s does; "
                     "use that, or write the period in days, like 30d",
                     rn_algorithm_names(rn_follows_calendar, " or ").text);
    if (span.length_us < RN_MILLISECOND_US)
        rn_scan_fail(&scanner, "has too short a period; the least is 1ms");
    else if (count.denominator > (uint64_t)(LONGEST_PERIOD_US / span.length_us))
        rn_scan_fail(&scanner, "has too long a period; the most is 400 days");
    if (!scanner.problem) {
        rate->count = (uint64_t)count.numerator;
        rate->period_us = span.length_us * (int64_t)count.denominator;
        if (rn_follows_calendar(algorithm))
            rate->calendar_unit = span.calendar_unit;
    }
    return scanner.problem;
}

static bool parse_unlimited(ration_text text, rn_rate *rate)
{
    *rate = (rn_rate){.unlimited = rn_text_spells(rn_text_trim(text), "unlimited")};
    return rate->unlimited;
}

char *rn_parse_bucket_limit(ration_text text, const char *form, rn_rate *rate)
{
    return parse_unlimited(text, rate) ? NULL
                                       : parse_rate(text, RATION_TOKEN_BUCKET, false, form, rate);
}

char *rn_parse_limit(ration_text text, ration_algorithm algorithm, rn_rate *rate)
{
    static const char form[] = "is not a limit; write a count and a period, like 100/min or "
                               "5/15min, or unlimited";
    if (parse_unlimited(text, rate))
        return NULL;
    if (rn_has_period(algorithm))
        return parse_rate(text, algorithm, true, form, rate);
    return parse_whole(text,
                       "is not a limit for concurrency; write a whole number of slots with no "
                       "period, like 20, or unlimited",
                       &rate->count);
}

char *rn_duration_text(int64_t duration_us)
{
    static const struct {
        const char *word;
        int64_t length_us;
    } units[] = {
        {"d", RN_DAY_US},    {"h", 3600 * RN_SECOND_US}, {"min", 60 * RN_SECOND_US},
        {"s", RN_SECOND_US}, {"ms", RN_MILLISECOND_US},  {"us", 1},
    };
    if (duration_us == 0)
        return g_strdup("0s");
    size_t i = 0;
    while (duration_us % units[i].length_us != 0)
        i++;
    return g_strdup_printf("%" PRId64 "%s", duration_us / units[i].length_us, units[i].word);
}

const char *const rn_calendar_unit_names[] = {
    [RN_CALENDAR_DAY] = "day",
    [RN_CALENDAR_WEEK] = "week",
    [RN_CALENDAR_MONTH] = "month",
    [RN_CALENDAR_YEAR] = "year",
};
