/* What a replay wants from a line, and the names under which logs write it. Every format hands its
 * fields over by name, and they fill roles. */
#ifndef RATION_TOOLS_REPLAY_LOG_FIELDS_H
#define RATION_TOOLS_REPLAY_LOG_FIELDS_H

#include "policy/policy.h"

enum {
    ROLE_TIME,
    ROLE_DATE, /* where the time is only the time of day */
    ROLE_PEER,
    ROLE_FORWARDED,
    ROLE_REQUEST, /* the request line */
    ROLE_TARGET,  /* the path, perhaps with a query or as a whole URL */
    ROLE_QUERY,
    ROLE_COOKIES,
    ROLE_ATTRIBUTES /* then one for each of the vocabulary's attributes */
};

/* One place to which a field goes. Where several fields could fill a role, the lowest rank does. */
typedef struct field_use {
    size_t role;
    uint8_t rank;
    bool dash_is_zero; /* otherwise "-" stands for a missing value */
    struct field_use *next;
} field_use;

typedef struct vocabulary {
    GPtrArray *attributes; /* the rn_attribute that a log should supply; `ip` is always the first */
    const GArray *trusted_proxies;
    GHashTable *uses; /* by the normal form of a field's name */
} vocabulary;

/* The policy must outlive it. */
vocabulary *vocabulary_new(const ration_policy *policy);
void vocabulary_free(vocabulary *words);

/* NULL if nothing wants the field. Names ignore letter case and the kind of punctuation. */
const field_use *vocabulary_find(const vocabulary *words, const char *name);

/* Appends the form under which `uses` has a name. A name may be appended in parts. */
void vocabulary_append_normal(GString *out, const char *name);

/* What fills the roles in one line. */
typedef struct fields {
    ration_text *values; /* use fields_get */
    uint8_t *ranks;
    size_t count;
    GStringChunk *texts; /* values that are not in the line as they stand */
    bool has_texts;
    GString *name, *scratch; /* working room */
} fields;

#define FIELD_MISSING UINT8_MAX
#define FIELD_RANK_OF_PAIR 0 /* arg_NAME or cookie_NAME, for an attribute that comes from there */

void fields_init(fields *line, const vocabulary *words);
void fields_clear(fields *line);

/* Empties the roles for another line. */
void fields_reset(fields *line);

/* A copy that may be changed, and lasts until the next reset. */
char *fields_keep(fields *line, ration_text text);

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
