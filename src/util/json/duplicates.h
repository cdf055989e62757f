/* Members of one object that have the same name. */
#ifndef RATION_UTIL_JSON_DUPLICATES_H
#define RATION_UTIL_JSON_DUPLICATES_H

#include "util/json/reader.h"

/* One of 64 bits. Names with different bits differ, which settles most objects as they are read. */
static inline uint64_t rn_json_name_bit(ration_text name)
{
    const unsigned char *bytes = (const unsigned char *)name.data;
    return UINT64_C(1) << (name.size * 11 + bytes[0] + bytes[name.size / 2] * (size_t)5) % 64;
}

/* Leaves each name in its first place, with its last value. Returns whether any was repeated. */
bool rn_json_merge_duplicates(rn_json *object);

#endif
