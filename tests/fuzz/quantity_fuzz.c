/* Counts, durations, shares and limits. The input is one text, given to each parser. */
#include "fuzz/fuzz.h"
#include "policy/policy.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>

/* Frees the problem. */
static bool is_accepted(char *problem)
{
    if (!problem)
        return true;
    require(is_printable(problem, ""));
    g_free(problem);
    return false;
}

static void check_count(ration_text text)
{
    uint64_t count;
    if (!is_accepted(rn_parse_count(text, &count)))
        return;
    require(count <= RATION_MAX_COUNT);
    text = rn_text_trim(text);
    g_autofree char *written = g_strndup(text.data, text.size);
    guint64 plain;
    if (g_ascii_string_to_unsigned(written, 10, 0, G_MAXUINT64, &plain, NULL))
        require(count == plain);

    g_autofree char *limit = g_strconcat(written, "/s", NULL);
    rn_rate rate;
    require(is_accepted(rn_parse_limit(ration_text_of(limit), RATION_SLIDING_LOG, &rate)));
    require(rate.count == count && rate.period_us == RN_SECOND_US);
}

static void check_duration(ration_text text)
{
    int64_t duration_us;
    if (!is_accepted(rn_parse_duration(text, &duration_us)))
        return;
    require(duration_us >= 0 && duration_us <= RN_LONGEST_WAIT_US);
    g_autofree char *printed = rn_duration_text(duration_us);
    int64_t again_us;
    require(is_accepted(rn_parse_duration(ration_text_of(printed), &again_us)));
    require(again_us == duration_us);
}

static void check_share(ration_text text)
{
    uint32_t ppm;
    if (!is_accepted(rn_parse_share(text, &ppm)))
        return;
    require(ppm > 0 && ppm <= RN_WHOLE_PPM);
    g_autofree char *printed =
        g_strdup_printf("%" PRIu32 ".%04" PRIu32 "%%", ppm / 10000, ppm % 10000);
    uint32_t again;
    require(is_accepted(rn_parse_share(ration_text_of(printed), &again)) && again == ppm);
}

static void check_limit(ration_text text, ration_algorithm algorithm)
{
    rn_rate rate;
    if (!is_accepted(rn_parse_limit(text, algorithm, &rate)))
        return;
    require(rate.count <= RATION_MAX_COUNT);
    if (rate.unlimited || algorithm == RATION_CONCURRENCY)
        require(rate.period_us == 0);
    else
        require(rate.period_us >= RN_MILLISECOND_US && rate.period_us <= RATION_MAX_PERIOD / 1000);

    rn_rule rule = {
        .algorithm = algorithm, .period_us = rate.period_us, .calendar_unit = rate.calendar_unit};
    rn_tier tier = {.unlimited = rate.unlimited, .limit.count = rate.count};
    g_autofree char *printed = rn_limit_text(&rule, &tier);
    rn_rate again;
    require(is_accepted(rn_parse_limit(ration_text_of(printed), algorithm, &again)));
    require(again.unlimited == rate.unlimited && again.count == rate.count);
    require(again.period_us == rate.period_us && again.calendar_unit == rate.calendar_unit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ration_text text = {(const char *)data, size};
    check_count(text);
    check_duration(text);
    check_share(text);
    check_limit(text, RATION_TOKEN_BUCKET);
    check_limit(text, RATION_FIXED_WINDOW);
    check_limit(text, RATION_SLIDING_LOG);
    check_limit(text, RATION_CONCURRENCY);
    return 0;
}
