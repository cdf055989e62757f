/* What keys have used, by the rules that have a `history`, and the events of `notify_at`. Part of
 * engine.h, whose conventions hold. These calls may wait for Redis or the state file. Times are
 * microseconds since the Unix epoch, by the system clock. */
#ifndef RATION_USAGE_H
#define RATION_USAGE_H

#include <ration/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One window of one key. No two of a key overlap. */
typedef struct ration_period {
    int64_t start_us, end_us;
    uint64_t used; /* all that was granted and charged, less refunds; a reset takes nothing off */
    int64_t limit; /* at the last change, or RATION_UNLIMITED */

    /* What else an import needs. */
    uint64_t counted;       /* the part of `used` that holds against the limit just now */
    int64_t changed_us;     /* the time of the last change */
    int64_t first_start_us; /* before any anchor moved it */
    uint32_t reached_ppm;   /* the highest share that has made an event */
    uint32_t announced_ppm; /* the highest whose event has been confirmed */
    uint64_t reserved[2];
} ration_period;

typedef struct ration_key_usage {
    const char *id; /* names the key in any deployment, and holds no secret whole */

    /* The key, in the rule's order. Each text is terminated UTF-8. A secret shows as its start and
     * "...", and a value that is no UTF-8 or holds a control character is escaped. */
    const ration_attribute *attributes;
    size_t attribute_count;

    const ration_period *periods; /* oldest first */
    size_t period_count;
    uint64_t reserved[3];
} ration_key_usage;

typedef struct ration_usage_query {
    const char *rule;

    /* Only keys with these values. If they name a whole key, as a request would, it is found at
     * once. Otherwise they are compared with the values as shown. */
    const ration_attribute *attributes;
    size_t attribute_count;

    const char *cursor; /* NULL, or the `next` of the page before */
    uint64_t reserved[4];
} ration_usage_query;

typedef struct ration_usage_page {
    const ration_key_usage *keys; /* in no order; a page may be empty before the last */
    size_t count;
    const char *next; /* NULL on the last page */
    int64_t now_us;
} ration_usage_page;

/* A key that is there from the first page to the last is on exactly one. RATION_ERROR_NOT_FOUND for
 * an unknown rule, and RATION_ERROR_REQUEST for one without a history. */
RATION_API ration_status ration_engine_list_usage(ration_engine *engine,
                                                  const ration_usage_query *query,
                                                  ration_usage_page **page, char **error);
RATION_API void ration_usage_page_free(ration_usage_page *page);

/* Adds what another deployment listed to a rule of the same key. Only `id` and the periods are
 * read. All are checked before any is added, and with `only_checks` none is. To import the same
 * again changes nothing, so a call that failed in a store can be repeated. */
RATION_API ration_status ration_engine_import_usage(ration_engine *engine, const char *rule,
                                                    const ration_key_usage *keys, size_t count,
                                                    bool only_checks, char **error);

/* A key's stored totals follow a longer `history`, or an attribute that has become secret, from its
 * next request on. This brings the other keys in line, a page a call: after a start or a reload,
 * call it until `has_more` is false. One thread at a time may call it. */
RATION_API ration_status ration_engine_renew_usage(ration_engine *engine, bool *has_more,
                                                   char **error);

/* A key has reached a share of its limit. */
typedef struct ration_event {
    const char *id; /* the same on every node and after any restart: letters, digits, _ and - */
    const char *rule;
    const ration_attribute *attributes; /* as in ration_key_usage */
    size_t attribute_count;
    uint32_t share_ppm;   /* in parts per million */
    ration_period period; /* as it is now, which may be past that share */
} ration_event;

/* The next event, or NULL if none comes within the wait. One thread at a time may call this and the
 * next. An event is kept in its store until it is confirmed. Until then it is not given again by
 * this engine, but is by the next that starts, and may be by other nodes. A window's later events
 * follow when it is. With Redis an event comes a tenth of a second after its charge, by when one
 * that another rule denies has been taken back. After a failure, call again a little later. */
RATION_API ration_status ration_engine_take_event(ration_engine *engine, int64_t wait_us,
                                                  ration_event **event, char **error);
RATION_API ration_status ration_engine_confirm_event(ration_engine *engine,
                                                     const ration_event *event, char **error);
RATION_API void ration_event_free(ration_event *event);

#ifdef __cplusplus
}
#endif

#endif
