/* Counts, durations, shares and limits as people write them. All of it is exact.
 *
 * Each parser returns NULL, or a text for the caller to g_free that quotes the input and says
 * what is wrong and what would be right. */
#ifndef RATION_UTIL_QUANTITY_QUANTITY_H
#define RATION_UTIL_QUANTITY_QUANTITY_H

#include "core/algorithm/algorithm.h"
#include "util/text/text.h"

#define RN_MILLISECOND_US INT64_C(1000)
#define RN_SECOND_US (1000 * RN_MILLISECOND_US)
#define RN_DAY_US (86400 * RN_SECOND_US)
#define RN_LONGEST_WAIT_US (RATION_MAX_WAIT / 1000)

typedef enum rn_calendar_unit {
    RN_CALENDAR_NONE,
    RN_CALENDAR_DAY,
    RN_CALENDAR_WEEK,
    RN_CALENDAR_MONTH,
    RN_CALENDAR_YEAR,
    RN_CALENDAR_UNIT_COUNT
} rn_calendar_unit;

/* NULL for RN_CALENDAR_NONE. */
extern const char *const rn_calendar_unit_names[RN_CALENDAR_UNIT_COUNT];

static inline bool rn_varies_in_length(rn_calendar_unit unit)
{
    return unit == RN_CALENDAR_MONTH || unit == RN_CALENDAR_YEAR;
}

typedef struct rn_rate {
    bool unlimited;
    uint64_t count;
    int64_t period_us;              /* 0 for concurrency */
    rn_calendar_unit calendar_unit; /* fixed_window only */
} rn_rate;

/* A whole number up to RATION_MAX_COUNT: "20", "10k", "1.5MiB". */
char *rn_parse_count(ration_text text, uint64_t *count);

/* Whole microseconds from 0 to 100 years: "0", "250ms", "1.5s", "15 minutes", "1h30m". */
char *rn_parse_duration(ration_text text, int64_t *duration_us);

/* Above 0% and up to 100%, in parts per million. */
char *rn_parse_share(ration_text text, uint32_t *ppm);

/* A limit that suits the algorithm: "100/min", "5 per 15m", "0.5/s", "20", "unlimited". */
char *rn_parse_limit(ration_text text, ration_algorithm algorithm, rn_rate *rate);

/* A token bucket's, where the user cannot choose another algorithm. `form` is the complaint about a
 * text that is no limit at all, as in "is not a limit; write it like 10/s". */
char *rn_parse_bucket_limit(ration_text text, const char *form, rn_rate *rate);

/* A text that parses back to the same value, for the caller to g_free: "90s", "15min", "7d". */
char *rn_duration_text(int64_t duration_us);

/* The advice for a cost with a fraction. */
#define RN_SMALLER_UNIT "count in a smaller unit, such as cents, and raise the limit to match"

#endif
