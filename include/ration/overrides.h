/* libration-engine: overrides, which are other terms for one key of one rule, for a time.
 *
 * The conventions are those of ration/engine.h, which includes this file. Overrides are kept in
 * Redis, or else in the state file, or else for as long as the engine lives. Setting and removing
 * wait for that store, so a `done` callback must do neither.
 *
 * Networks An `ip` with a prefix, such as "198.51.100.0/24", names each key whose address lies in
 *          it. The key's other values are given as usual, or all as "*" for any. A key's own
 *          override comes first, then the longest prefix, and there given values before "*".
 * Direct   The name of a direct limit's counter stands for a rule, and the named values of its key
 *          for attributes. If a rule has that name and takes those attributes, they name its key.
 *          A limit may be in any period, and holds where it comes to a whole count in the direct
 *          limit's.
 * Errors   RATION_ERROR_REQUEST for a key, terms or a cursor that are wrong, and RATION_ERROR_STORE
 *          if the store did not confirm a change. `error` gets a sentence.
 * Structs  ration_override, ration_override_page and ration_block may grow at their end, so use
 * them through the library's pointers and make none. A call that fails gives NULL for them.
 */
#ifndef RATION_OVERRIDES_H
#define RATION_OVERRIDES_H

#include <ration/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RATION_MAX_OVERRIDES 1000000 /* that have not expired */
#define RATION_MAX_OVERRIDE_PAGE 1000
#define RATION_MAX_NOTE_SIZE 500 /* bytes */

typedef enum ration_override_kind {
    RATION_OVERRIDE_LIMIT = 0,  /* a higher or lower limit; use is kept */
    RATION_OVERRIDE_EXEMPT = 1, /* the rule does not apply to the key */
    RATION_OVERRIDE_BAN = 2     /* the rule denies the key */
} ration_override_kind;

/* Names a key by `rule` and `attributes`, or by `id` with or without the rule. */
typedef struct ration_override_key {
    const char *rule;
    const ration_attribute *attributes; /* a value for each part of the rule's key, and no others */
    size_t attribute_count;
    const char *id;    /* the same on every node and across restarts */
    const char *label; /* with `id`: the key as people saw it, such as "user=ann" */
    uint64_t key_hash; /* with `id`, for a block: that of a denial of the key by this engine */
    uint64_t reserved[4];
} ration_override_key;

typedef struct ration_override_terms {
    ration_override_kind kind;
    const char *limit;   /* "500/min", in the rule's own period; "unlimited" exempts */
    uint64_t burst;      /* for a bucket; default: it follows the limit */
    int64_t duration_us; /* required, or else `expires_us` */
    const char *note;    /* UTF-8 */
    bool only_checks;    /* the key and these terms, and sets nothing */
    int64_t expires_us;  /* by the engine's clock, such as that of an override to change */
    uint64_t reserved[3];
} ration_override_terms;

/* An override as it stood under the policy when it was asked for. Its texts are valid UTF-8. */
typedef struct ration_override {
    const char *id; /* its key's */
    const char *rule;
    const char *key; /* for people; never more of a secret than its start */
    ration_override_kind kind;
    bool in_force;     /* false if its rule is gone, or has another key or period now */
    const char *limit; /* NULL for the other kinds */
    uint64_t burst;    /* 0 if none was given */
    int64_t created_us;
    int64_t expires_us;
    const char *note;
    bool is_direct; /* `rule` is the name of a direct limit's counter */
    bool is_network;
} ration_override;

typedef struct ration_override_page {
    const ration_override *const *overrides; /* newest first */
    size_t count;
    size_t total;     /* on all pages */
    const char *next; /* the cursor of the next page, or NULL */
    int64_t now_us;   /* by the engine's clock */
} ration_override_page;

/* What keeps a key out whatever its limit, apart from a ban. */
typedef struct ration_block {
    const char *id, *rule, *key; /* as in ration_override */
    ration_reason reason;        /* RATION_REASON_BLOCKED or RATION_REASON_PAUSED */
    int64_t retry_after_us;
} ration_block;

/* In these three, `result` may be NULL. Else it gets the override, for ration_override_free. */

/* Replaces any override that the key has. It holds at once on this engine, and within a second on
 * others that share its Redis. RATION_ERROR_FULL if it would be one more than the most.
 * Attributes are refused if one is blank, if `ip` is no address or network, or if the rule's
 * conditions keep it from them. */
RATION_API ration_status ration_engine_set_override(ration_engine *engine,
                                                    const ration_override_key *key,
                                                    const ration_override_terms *terms,
                                                    ration_override **result, char **error);

/* RATION_ERROR_NOT_FOUND if the key has none. By its id, one whose rule is gone is found too. */
RATION_API ration_status ration_engine_get_override(ration_engine *engine,
                                                    const ration_override_key *key,
                                                    ration_override **result, char **error);
RATION_API ration_status ration_engine_remove_override(ration_engine *engine,
                                                       const ration_override_key *key,
                                                       ration_override **result, char **error);

/* Up to `limit` overrides, which is at most and by default RATION_MAX_OVERRIDE_PAGE. `cursor` is
 * NULL, or a page's `next`. An override that stays as it is meanwhile is on exactly one page. */
RATION_API ration_status ration_engine_list_overrides(ration_engine *engine, const char *cursor,
                                                      size_t limit, ration_override_page **page,
                                                      char **error);

/* A new limit ends neither a key's block nor its pause. These two give the one that it has, or
 * RATION_ERROR_NOT_FOUND; `result` may be NULL. The second then resets the key, which also forgets
 * its use. In memory, an id needs a label that holds all of the key, or a `key_hash`. */
RATION_API ration_status ration_engine_get_block(ration_engine *engine,
                                                 const ration_override_key *key,
                                                 ration_block **result, char **error);
RATION_API ration_status ration_engine_lift_block(ration_engine *engine,
                                                  const ration_override_key *key,
                                                  ration_block **result, char **error);

RATION_API void ration_block_free(ration_block *result);
RATION_API void ration_override_free(ration_override *result);
RATION_API void ration_override_page_free(ration_override_page *page); /* with its overrides */

/* "limit", "exempt" or "ban". Static. NULL for a value out of range. */
RATION_API const char *ration_override_kind_name(ration_override_kind kind);

#ifdef __cplusplus
}
#endif

#endif
