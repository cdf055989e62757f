#include "store/redis/redis_records.h"

#include "store/redis/script/keys.h"
#include "util/text/text.h"

#include <semaphore.h>

#define PATIENCE_NS (2 * RATION_SECOND)
#define PUT_AT_ONCE 128 /* so that a call keeps Redis from decisions for about a millisecond */
#define LONGEST_LIFETIME_MS (RATION_MAX_WAIT / RATION_MILLISECOND)
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    STARTS_OVER = 1,
    HAS_MORE = 2,
    HAS_LOST = 4
};

/* The first byte of a record's text in a reply. */
enum {
    PUT_BACK = '0',
    REMOVAL = '-'
};

typedef struct redis_records {
    rn_records records; /* first, as callers hand back this pointer */
    rn_redis *redis;
    unsigned script;
    rn_mailbox *mailbox;
    char *prefix, *channel;
    _Atomic uint64_t news_count;
    atomic_bool is_resting;
} redis_records;

typedef struct records_call {
    rn_redis_call call; /* first, as the client hands back this pointer */
    rn_redis *redis;
    rn_records *records;
    GString *request, *reply;
    size_t argument_count;
    char *failure;
    sem_t finished;
} records_call;

typedef struct item {
    int64_t number;
    ration_text first, second;
} item;

static size_t write_call(rn_redis_call *call, int64_t now_us, int64_t deadline_us G_GNUC_UNUSED,
                         GString *out)
{
    const records_call *self = (records_call *)call;
    self->records->clock_offset_us = now_us - g_get_monotonic_time();
    g_string_append_len(out, self->request->str, (gssize)self->request->len);
    return self->argument_count;
}

static void finish_call(rn_redis_call *call, const rn_redis_reply *reply)
{
    records_call *self = (records_call *)call;
    self->failure = g_strdup(reply->failure);
    if (!reply->failure)
        g_string_append_len(self->reply, reply->text.data, (gssize)reply->text.size);
    sem_post(&self->finished);
}

static void send_call(void *context)
{
    records_call *self = context;
    rn_redis_run(self->redis, &self->call);
}

static void add_arguments(records_call *call, const char *const *arguments)
{
    for (; *arguments; arguments++, call->argument_count++)
        g_string_append_printf(call->request, "$%zu\r\n%s\r\n", strlen(*arguments), *arguments);
}

/* The script's reply; or NULL, with `error` made of `trouble` and the cause. */
static GString *ask(rn_records *records, const char *collection, const char *const *arguments,
                    const char *trouble, char **error)
{
    const redis_records *self = (redis_records *)records;
    g_autofree char *hash =
        g_strdup_printf("%s" RN_FORMAT_VERSION ":{%s}", self->prefix, collection);
    g_autofree char *log = g_strconcat(hash, ":changes", NULL);
    g_autofree char *epoch = g_strconcat(hash, ":epoch", NULL);
    g_autoptr(GString) request = g_string_new(NULL);
    g_autoptr(GString) reply = g_string_new(NULL);
    records_call call = {.call = {.script = self->script,
                                  .slot = rn_tag_slot(collection),
                                  .patience_ns = PATIENCE_NS,
                                  .is_chore = true,
                                  .write = write_call,
                                  .done = finish_call},
                         .redis = self->redis,
                         .records = records,
                         .request = request,
                         .reply = reply};
    add_arguments(&call, ARGUMENTS("3", hash, log, epoch, self->channel));
    add_arguments(&call, arguments);
    sem_init(&call.finished, 0, 0);
    rn_task task = {.run = send_call, .context = &call};
    rn_mailbox_post(self->mailbox, &task);
    while (sem_wait(&call.finished) != 0)
        continue;
    sem_destroy(&call.finished);
    if (strcmp(arguments[0], "changes") != 0) /* its own change may be published too late */
        rn_redis_records_note_news(records);
    *error = call.failure ? g_strdup_printf("%s: %s", trouble, call.failure) : NULL;
    g_free(call.failure);
    return *error ? NULL : g_steal_pointer(&reply);
}

static bool take_item(ration_text *reply, item *taken)
{
    union {
        uint64_t words[2];
        double number;
    } head;
    if (reply->size < sizeof head)
        return false;
    memcpy(&head, reply->data, sizeof head);
    head.words[0] = GUINT64_FROM_LE(head.words[0]);
    uint64_t sizes = GUINT64_FROM_LE(head.words[1]);
    ration_text texts = rn_text_after(*reply, sizeof head);
    size_t first_size = (uint32_t)sizes, second_size = sizes >> 32;
    if (first_size + second_size > texts.size || !(head.number >= 0))
        return false;
    int64_t longest = LONGEST_LIFETIME_MS;
    *taken = (item){(int64_t)MIN(head.number, (double)longest),
                    {texts.data, first_size},
                    {texts.data + first_size, second_size}};
    *reply = rn_text_after(texts, first_size + second_size);
    return true;
}

static rn_record *record_of(const item *found, int64_t now_us)
{
    bool is_there = found->number && found->second.size;
    rn_record *record =
        rn_record_new(found->first, is_there ? rn_text_after(found->second, 1) : (ration_text){0},
                      now_us + found->number * 1000);
    record->is_removal = is_there && found->second.data[0] == REMOVAL;
    record->is_put_back = record->is_removal || (is_there && found->second.data[0] == PUT_BACK);
    return record;
}

static ration_status refuse_reply(char **error)
{
    *error = g_strdup("Redis sent a reply that is not the script's");
    return RATION_ERROR_STORE;
}

static ration_status get(rn_records *records, const char *collection, const char *id,
                         int64_t now_us, rn_record **record, char **error)
{
    *record = NULL;
    g_autoptr(GString) reply =
        ask(records, collection, ARGUMENTS("get", id), "cannot read from Redis", error);
    item found;
    if (!reply)
        return RATION_ERROR_STORE;
    if (!take_item(&(ration_text){reply->str, reply->len}, &found))
        return refuse_reply(error);
    *record = record_of(&found, now_us);
    if (!(*record)->text || (*record)->is_removal)
        g_clear_pointer(record, g_free);
    return RATION_OK;
}

static ration_status change(rn_records *records, const char *collection,
                            const char *const *arguments, char **error)
{
    g_autofree char *trouble = g_strdup_printf(
        "Redis did not confirm the change, so list the %s before trying again", collection);
    g_autoptr(GString) reply = ask(records, collection, arguments, trouble, error);
    rn_redis_records_note_news(records);
    return reply ? RATION_OK : RATION_ERROR_STORE;
}

static char *lifetime_of(const rn_record *record, int64_t now_us)
{
    int64_t lifetime_ms = (MAX(record->expires_us, now_us) - now_us) / 1000 + 1;
    return g_strdup_printf("%" G_GINT64_FORMAT, MIN(lifetime_ms, LONGEST_LIFETIME_MS));
}

static ration_status put(rn_records *records, const char *collection, const rn_record *record,
                         int64_t now_us, char **error)
{
    g_autofree char *lifetime = lifetime_of(record, now_us);
    return change(records, collection, ARGUMENTS("put", record->id, lifetime, record->text), error);
}

static ration_status remove_record(rn_records *records, const char *collection, const char *id,
                                   int64_t now_us G_GNUC_UNUSED, char **error)
{
    return change(records, collection, ARGUMENTS("remove", id), error);
}

static ration_status put_all(rn_records *records, const char *collection,
                             const rn_record *const *each, size_t count, int64_t now_us,
                             char **error)
{
    ration_status status = RATION_OK;
    for (size_t first = 0; first < count && status == RATION_OK; first += PUT_AT_ONCE) {
        g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(words, g_strdup("put all"));
        for (size_t i = first; i < MIN(count, first + PUT_AT_ONCE); i++) {
            g_ptr_array_add(words, g_strdup(each[i]->id));
            g_ptr_array_add(words, each[i]->text ? lifetime_of(each[i], now_us) : g_strdup(""));
            g_ptr_array_add(words, g_strdup(each[i]->text ? each[i]->text : ""));
        }
        g_ptr_array_add(words, NULL);
        status = change(records, collection, (const char *const *)words->pdata, error);
    }
    return status;
}

static ration_status scrub(rn_records *records, const char *collection, char **error)
{
    return change(records, collection, ARGUMENTS("scrub"), error);
}

static ration_status put_back(rn_records *records, const char *collection, const rn_put_back *each,
                              size_t count, int64_t now_us, char **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup("put back"));
    for (; count > 0; count--, each++) {
        const rn_record *record = &each->record;
        g_ptr_array_add(words, g_strdup(record->id));
        g_ptr_array_add(words, lifetime_of(record, now_us));
        g_ptr_array_add(
            words, g_strdup_printf("%c%s", record->is_removal ? REMOVAL : PUT_BACK, record->text));
        g_ptr_array_add(words, g_strconcat(each->replaced ? "=" : "", each->replaced, NULL));
    }
    g_ptr_array_add(words, NULL);
    return change(records, collection, (const char *const *)words->pdata, error);
}

static ration_status changes(rn_records *records, const char *collection, int64_t now_us,
                             rn_record_page *page, char **error)
{
    const char *version = page->version ? page->version : "";
    const char *epoch = page->epoch ? page->epoch : "";
    const redis_records *self = (redis_records *)records;
    uint64_t news_count = self->news_count;
    bool is_current =
        self->is_resting && page->version && !page->has_more && page->news_count == news_count;
    g_autoptr(GString) reply = is_current
                                   ? g_string_new(NULL)
                                   : ask(records, collection, ARGUMENTS("changes", version, epoch),
                                         "cannot read from Redis", error);
    if (!reply)
        return RATION_ERROR_STORE;
    /* A full load ends at the version of its start, so what was news since then still is. */
    if (page->has_more)
        news_count = page->news_count;
    ration_text rest = {reply->str, reply->len};
    /* An empty reply says that nothing changed. */
    item head = {0, ration_text_of(version), ration_text_of(epoch)};
    take_item(&rest, &head);
    g_auto(rn_record_page) read = {.version = g_strndup(head.first.data, head.first.size),
                                   .epoch = g_strndup(head.second.data, head.second.size),
                                   .news_count = news_count,
                                   .records = g_ptr_array_new_with_free_func(g_free),
                                   .has_lost = head.number & HAS_LOST,
                                   .has_more = head.number & HAS_MORE,
                                   .starts_over = head.number & STARTS_OVER};
    for (item found; take_item(&rest, &found);)
        g_ptr_array_add(read.records, record_of(&found, now_us));
    if (rest.size)
        return refuse_reply(error);
    rn_record_page_replace(page, &read);
    return RATION_OK;
}

static void free_records(rn_records *records)
{
    g_free(((redis_records *)records)->prefix);
    g_free(((redis_records *)records)->channel);
    g_free(records);
}

rn_records *rn_redis_records_new(rn_redis *redis, unsigned script, rn_mailbox *mailbox,
                                 const char *prefix)
{
    redis_records *self = g_new(redis_records, 1);
    *self = (redis_records){{"Redis", true, get, put, remove_record, put_all, scrub, changes,
                             .free = free_records, .put_back = put_back},
                            redis,
                            script,
                            mailbox,
                            g_strdup(prefix),
                            .channel = g_strconcat(prefix, RN_NODES_NAME, NULL)};
    return &self->records;
}

void rn_redis_records_note_news(rn_records *records)
{
    ((redis_records *)records)->news_count++;
}

void rn_redis_records_set_resting(rn_records *records, bool is_resting)
{
    ((redis_records *)records)->is_resting = is_resting;
}
