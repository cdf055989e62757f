#include "server/envoy/unit.h"

#include "util/quantity/quantity.h"

const envoy_unit envoy_units[ENVOY_UNIT_COUNT] = {
    {"unknown", 0, RN_CALENDAR_NONE},
    {"second", RN_SECOND_US, RN_CALENDAR_NONE},
    {"minute", 60 * RN_SECOND_US, RN_CALENDAR_NONE},
    {"hour", 3600 * RN_SECOND_US, RN_CALENDAR_NONE},
    {"day", RN_DAY_US, RN_CALENDAR_NONE},
    {"month", 30 * RN_DAY_US, RN_CALENDAR_MONTH},
    {"year", 365 * RN_DAY_US, RN_CALENDAR_YEAR},
    {"week", 7 * RN_DAY_US, RN_CALENDAR_WEEK},
};

unsigned envoy_unit_named(ration_text name)
{
    unsigned unit = ENVOY_UNIT_COUNT - 1;
    while (unit && !rn_text_spells(name, envoy_units[unit].name))
        unit--;
    return unit;
}

unsigned envoy_unit_lasting(int64_t period_us)
{
    unsigned unit = ENVOY_UNIT_COUNT - 1;
    while (unit && envoy_units[unit].period_us != period_us)
        unit--;
    return unit;
}
