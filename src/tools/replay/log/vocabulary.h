/* What a replay wants from a line, and the names under which logs write it. Every format hands its
 * fields over by name, and they fill roles. */
#ifndef RATION_TOOLS_REPLAY_LOG_VOCABULARY_H
#define RATION_TOOLS_REPLAY_LOG_VOCABULARY_H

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
    ROLE_TRAILING,  /* whatever a site has added to Common or Combined format */
    ROLE_ATTRIBUTES /* then one for each of the vocabulary's attributes */
};

#define FIELD_RANK_OF_PAIR 0 /* arg_NAME or cookie_NAME, for an attribute that comes from there */
#define FIELD_RANK_LAST 126
#define FIELD_RANK_NONE UINT8_MAX

typedef enum name_origin {
    NAMED_BY_CUSTOM, /* as servers and libraries name it */
    NAMED_BY_HEADER,
    NAMED_BY_POLICY,
    NAMED_BY_FLAG
} name_origin;

/* One place to which a field goes. Where several fields could fill a role, the lowest rank does. */
typedef struct field_use {
    size_t role;
    uint8_t rank;
    bool dash_is_zero; /* otherwise "-" stands for a missing value */
    name_origin origin;
    char *spelling; /* of the name, before it was made normal; of a header, without a prefix */
    struct field_use *next;
} field_use;

/* How well a filled role shows that a line is a request, and not some other message. */
typedef enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_WEAK, /* log shippers use these names too, for the machine and the file */
    EVIDENCE_STRONG
} evidence;

/* A --field. */
typedef struct mapping {
    const char *text; /* NAME=PATH */
    size_t role;
} mapping;

typedef struct vocabulary {
    GPtrArray *attributes; /* the rn_attribute that a log should supply; `ip` is always the first */
    const GArray *trusted_proxies;
    GHashTable *uses;   /* by the normal form of a field's name */
    GArray *mappings;   /* a role that has one goes by no other name */
    evidence *evidence; /* by role */
    const field_use *unnamed_duration, *unnamed_forwarded; /* for values told by their looks */
} vocabulary;

/* `mappings` are "NAME=PATH" and end with NULL, or are NULL. They and the policy must outlive the
 * vocabulary, which is made even if there is a `mistake`, to g_free. */
vocabulary *vocabulary_new(const ration_policy *policy, const char *const *mappings,
                           char **mistake);
void vocabulary_free(vocabulary *words);

/* NULL if nothing wants the field. Names ignore letter case and punctuation. */
const field_use *vocabulary_find(const vocabulary *words, ration_text name);

/* The rank of a logged request header for this use, or FIELD_RANK_NONE. A client can send headers
 * of any name, so here punctuation counts. A name with _ for -, as some loggers write it, comes
 * last. */
uint8_t vocabulary_header_rank(const field_use *use, ration_text header);

/* Appends the form under which `uses` has a name. A name may be appended in parts. */
void vocabulary_append_normal(GString *out, ration_text name);

/* Of `use` and those that follow it. */
static inline bool field_has_role(const field_use *use, size_t role)
{
    while (use && use->role != role)
        use = use->next;
    return use != NULL;
}

#endif
