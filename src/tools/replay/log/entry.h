/* One request of a log, cut down to its time and the attributes that the policy wants. */
#ifndef RATION_TOOLS_REPLAY_LOG_ENTRY_H
#define RATION_TOOLS_REPLAY_LOG_ENTRY_H

#include "tools/replay/log/fields.h"

typedef struct entry {
    int64_t time_us;
    uint64_t line_number;
    uint32_t log_index;
    uint32_t capacity;
    char values[]; /* for each attribute of the vocabulary: a uint32_t size, then the bytes */
} entry;

/* What the lines so far have shown. */
typedef struct sightings {
    bool *has_attribute;      /* for each of the vocabulary's */
    bool *has_mapping;        /* for each of its mappings */
    uint64_t untrusted_count; /* of X-Forwarded-For headers that were not believed */
} sightings;

/* Works the attributes out from the fields, which it overwrites. It reuses `spare`, which may be
 * NULL, and leaves the time and place to the caller. Free the result with g_free. */
entry *entry_pack(entry *spare, const vocabulary *words, fields *found, sightings *seen);

/* Fills in those attributes that have a value, which point into the entry, and counts them. */
size_t entry_unpack(const entry *request, const vocabulary *words, ration_attribute *attributes);

/* Empty if the log gives none. */
ration_text entry_ip(const entry *request);

#endif
