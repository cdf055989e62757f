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

/* The `window_end` of an rn_limit, in microseconds. */
int64_t rn_calendar_window_end(void *calendar, int64_t now_us);

#endif
