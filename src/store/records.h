/* What a store keeps besides use: named collections of records, each a text under an id until it
 * expires. Any thread may call, and a call may block.
 *
 * A collection's name is a lower-case word of the program's choosing. It names a table of the state
 * file and a key in Redis, so it must not be one that those formats use for something else.
 *
 * A call that fails gives its kind as a status, and in `error` a sentence to g_free. Times are the
 * caller's, but a shared store lets records run out by its own clock. */
#ifndef RATION_STORE_RECORDS_H
#define RATION_STORE_RECORDS_H

#include <glib.h>
#include <ration/engine.h>

#define RN_RECORDS_PER_PAGE 256 /* about */
#define RN_PUT_BACK_AT_ONCE 128
#define RN_RECORD_FOREVER INT64_MAX /* as an expiry */

typedef struct rn_record {
    const char *id;
    const char *text; /* NULL if the id has no record any more */
    int64_t expires_us;

    /* It came by `put_back`, so a reader may know of a newer. Only such a record can be a removal,
     * which says that its text no longer holds, and is seen only among changes. */
    bool is_put_back, is_removal;
} rn_record;

typedef struct rn_put_back {
    rn_record record;
    const char *replaced; /* it is stored only over this text, or with NULL only where none is */
} rn_put_back;

/* One allocation, to g_free. */
rn_record *rn_record_new(ration_text id, ration_text text, int64_t expires_us);

/* A reader's place among the changes of one collection, and the page that took it there. Start from
 * zero. A record that expires is no change. One may be given more than once. */
typedef struct rn_record_page {
    char *version; /* means something only to the store, as do the next two */
    char *epoch;
    uint64_t news_count;
    GPtrArray *records; /* of rn_record, as they are now */
    bool has_more;

    /* The store cannot tell what changed since that version, so it gives all records again. Those
     * that are on no page from this one to the first without `has_more` are gone. */
    bool starts_over;
    bool has_lost; /* with that: unless the store has lost them, as it may have */
} rn_record_page;

void rn_record_page_clear(rn_record_page *page);
void rn_record_page_replace(rn_record_page *page, rn_record_page *next); /* empties `next` */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rn_record_page, rn_record_page_clear)

typedef struct rn_records rn_records;

struct rn_records {
    const char *name; /* of the store, for messages */
    bool is_shared;   /* other processes change it too */

    /* `record` gets one to g_free, or NULL. */
    ration_status (*get)(rn_records *records, const char *collection, const char *id,
                         int64_t now_us, rn_record **record, char **error);

    /* A change that fails may still have been made, if the store's answer was lost. To remove what
     * is not there is no error. */
    ration_status (*put)(rn_records *records, const char *collection, const rn_record *record,
                         int64_t now_us, char **error);
    ration_status (*remove)(rn_records *records, const char *collection, const char *id,
                            int64_t now_us, char **error);

    /* Puts each in order, or removes it if it has no text. After a failure, a shared store may have
     * made any of the changes. */
    ration_status (*put_all)(rn_records *records, const char *collection,
                             const rn_record *const *each, size_t count, int64_t now_us,
                             char **error);

    /* Erases the traces that replaced and removed records have left, as far as the store can. It
     * may take long, and readers may have to start over. */
    ration_status (*scrub)(rn_records *records, const char *collection, char **error);

    /* Replaces `page` by the next, or leaves it as it is and fails. */
    ration_status (*changes)(rn_records *records, const char *collection, int64_t now_us,
                             rn_record_page *page, char **error);

    void (*free)(rn_records *records);

    /* Only of a shared store. Takes up to RN_PUT_BACK_AT_ONCE, and fails as a change does. */
    ration_status (*put_back)(rn_records *records, const char *collection, const rn_put_back *each,
                              size_t count, int64_t now_us, char **error);

    bool is_in_memory; /* and ends with the process, so that a full copy needs it for nothing */

    /* A shared store's own Unix time, less g_get_monotonic_time. 0 until it has been reached. */
    _Atomic int64_t clock_offset_us;
};

#endif
