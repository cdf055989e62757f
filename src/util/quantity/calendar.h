/* Days, weeks, months and years in a time zone. */
#ifndef RATION_UTIL_QUANTITY_CALENDAR_H
#define RATION_UTIL_QUANTITY_CALENDAR_H

#include "util/quantity/quantity.h"

typedef ration_calendar rn_calendar;

/* `zone` is a name such as Europe/Tallinn or UTC, or an offset such as +05:30. NULL if unknown. */
rn_calendar *rn_calendar_new(const char *zone, rn_calendar_unit unit);
void rn_calendar_free(void *calendar);

/* RN_CALENDAR_NONE for NULL. */
rn_calendar_unit rn_calendar_unit_of(const rn_calendar *calendar);

/* The `calendar_window` of an rn_limit, in microseconds. With an anchor, windows start at its
 * time of day, whole units before and after its date. A day that a month lacks is its last. */
rn_window rn_calendar_window(const rn_limit *limit, int64_t now_us);

/* Reads RFC 3339, a date or Unix time, cut to the second. A date starts at midnight in the
 * calendar's zone, or with NULL in UTC. It allocates nothing. */
bool rn_calendar_read_time(const rn_calendar *calendar, ration_text text, int64_t *time_us);

#endif
