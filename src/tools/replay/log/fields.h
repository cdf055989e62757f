/* What fills the vocabulary's roles in one line. */
#ifndef RATION_TOOLS_REPLAY_LOG_FIELDS_H
#define RATION_TOOLS_REPLAY_LOG_FIELDS_H

#include "tools/replay/log/vocabulary.h"
#include "util/json/reader.h"

typedef struct fields {
    ration_text *values; /* use fields_get */
    uint8_t *ranks;
    size_t count;
    GStringChunk *texts; /* values that are not in the line as they stand */
    bool has_texts;
    rn_json_reader json;     /* holds the values of a JSON line */
    uint8_t small_time_rank; /* of a time that times_set_aside has put */
    GString *name, *scratch; /* working room */
} fields;

#define FIELD_MISSING UINT8_MAX

void fields_init(fields *line, const vocabulary *words);
void fields_clear(fields *line);

/* Empties the roles for another line. */
void fields_reset(fields *line);

/* A copy that may be changed, and lasts until the next reset. */
char *fields_keep(fields *line, ration_text text);

/* The best that the filled roles give. */
evidence fields_evidence(const fields *line, const vocabulary *words);

/* Puts the value only in those roles of `use` that no field with a place of its own fills. */
void fields_offer_one(fields *line, const field_use *use, ration_text value);
void fields_offer(fields *line, const field_use *use, ration_text value);

static inline void fields_put_one(fields *line, const field_use *use, ration_text value)
{
    bool is_missing = value.size == 0 || (value.size == 1 && value.data[0] == '-');
    if (use->rank < line->ranks[use->role] && (!is_missing || use->dash_is_zero)) {
        line->ranks[use->role] = use->rank;
        line->values[use->role] = is_missing ? ration_text_of("0") : value;
    }
}

/* For `use` and those that follow it. */
static inline void fields_put(fields *line, const field_use *use, ration_text value)
{
    for (; use; use = use->next)
        fields_put_one(line, use, value);
}

static inline ration_text fields_get(const fields *line, size_t role)
{
    return line->ranks[role] == FIELD_MISSING ? ration_text_of("") : line->values[role];
}

#endif
