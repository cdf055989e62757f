/* Envoy's units of time. */
#ifndef RATION_SERVER_ENVOY_UNIT_H
#define RATION_SERVER_ENVOY_UNIT_H

#include "policy/policy.h"

#define ENVOY_UNIT_COUNT 8

typedef struct envoy_unit {
    const char *name;
    int64_t period_us;
    rn_calendar_unit calendar_unit; /* where windows do not line up with the epoch */
} envoy_unit;

/* By their numbers on the wire. Number 0 is no unit. */
extern const envoy_unit envoy_units[ENVOY_UNIT_COUNT];

/* These give 0 if there is none. The name may be in any letter case. */
unsigned envoy_unit_named(ration_text name);
unsigned envoy_unit_lasting(int64_t period_us);

#endif
