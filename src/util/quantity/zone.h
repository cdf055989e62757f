/* Finds time zones in the system's tzdata, or in the folder that TZDIR names. */
#ifndef RATION_UTIL_QUANTITY_ZONE_H
#define RATION_UTIL_QUANTITY_ZONE_H

#include <glib.h>

/* `name` is such as Europe/Tallinn or UTC, or an offset such as +05:30. NULL if unknown. */
GTimeZone *rn_zone_find(const char *name);

/* What to do about a name that is unknown, given what is installed. g_free it. */
char *rn_zone_advice(void);

#endif
