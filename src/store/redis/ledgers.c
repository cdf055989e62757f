/* A page takes two rounds of calls: one for the digests in some slots, and one for their values. A
 * cursor is a slot, a dash and the last digest that was read there. */
#include "store/redis/ledgers.h"

#include "store/redis/script/keys.h"

#include <semaphore.h>
#include <sodium/utils.h>

enum {
    PAGE = 256,
    SLOTS_AT_ONCE = 64,
    SLOT_COUNT = 16384,
    MARK_SIZE = 2
};

#define PATIENCE_NS (INT64_C(2) * RATION_SECOND)

typedef struct question {
    rn_redis_call call; /* first, as the client hands back this pointer */
    struct round *round;
    GString *request, *reply;
    size_t argument_count;
} question;

typedef struct round {
    const rn_ledger_reader *reader;
    question questions[SLOTS_AT_ONCE];
    size_t count, unanswered;
    char *failure;
    sem_t answered;
} round_of_calls;

static size_t write_question(rn_redis_call *call, int64_t now_us G_GNUC_UNUSED,
                             int64_t deadline_us G_GNUC_UNUSED, GString *out)
{
    const question *self = (question *)call;
    g_string_append_len(out, self->request->str, (gssize)self->request->len);
    return self->argument_count;
}

static void take_reply(rn_redis_call *call, const rn_redis_reply *reply)
{
    question *self = (question *)call;
    if (!reply->failure)
        g_string_append_len(self->reply, reply->text.data, (gssize)reply->text.size);
    else if (!self->round->failure)
        self->round->failure = g_strconcat("cannot read the usage: ", reply->failure, NULL);
    if (--self->round->unanswered == 0)
        sem_post(&self->round->answered);
}

static void add_argument(question *self, const void *bytes, size_t size)
{
    g_string_append_printf(self->request, "$%zu\r\n", size);
    g_string_append(g_string_append_len(self->request, bytes, (gssize)size), "\r\n");
    self->argument_count++;
}

static void add_number(question *self, size_t number)
{
    char text[24];
    add_argument(self, text, (size_t)g_snprintf(text, sizeof text, "%zu", number));
}

static question *add_question(round_of_calls *round, unsigned slot, size_t key_count)
{
    question *added = &round->questions[round->count++];
    *added = (question){{.script = round->reader->script,
                         .slot = slot,
                         .patience_ns = PATIENCE_NS,
                         .is_chore = true,
                         .write = write_question,
                         .done = take_reply},
                        round,
                        g_string_new(NULL),
                        .reply = g_string_new(NULL)};
    add_number(added, key_count);
    return added;
}

static void send_all(void *context)
{
    round_of_calls *round = context;
    for (size_t i = 0, count = round->count; i < count; i++)
        rn_redis_run(round->reader->redis, &round->questions[i].call);
}

/* False, with `error` set, if any call failed. */
static bool ask(round_of_calls *round, char **error)
{
    if (round->count == 0)
        return true;
    round->unanswered = round->count;
    sem_init(&round->answered, 0, 0);
    rn_task task = {.run = send_all, .context = round};
    rn_mailbox_post(round->reader->mailbox, &task);
    while (sem_wait(&round->answered) != 0)
        continue;
    sem_destroy(&round->answered);
    *error = round->failure;
    return !*error;
}

static void end_round(round_of_calls *round)
{
    for (size_t i = 0; i < round->count; i++) {
        g_string_free(round->questions[i].request, TRUE);
        g_string_free(round->questions[i].reply, TRUE);
    }
}

static void ask_for_values(round_of_calls *round, unsigned slot, uint64_t id,
                           const rn_digest *digests, size_t count)
{
    question *added = add_question(round, slot, count);
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        rn_append_key_name(g_string_assign(name, round->reader->prefix),
                           &(rn_key_id){digests[i], id});
        add_argument(added, name->str, name->len);
    }
}

static void take_value(const char *value, size_t size, GPtrArray *found)
{
    if (size < MARK_SIZE + sizeof(rn_ledger) || (size - MARK_SIZE) % sizeof(uint64_t) ||
        memcmp(value, "\xF5\x06", MARK_SIZE) != 0)
        return;
    size_t count = (size - MARK_SIZE) / sizeof(uint64_t);
    rn_ledger *ledger = g_memdup2(value + MARK_SIZE, size - MARK_SIZE);
    int64_t *head[] = {&ledger->at, &ledger->end, &ledger->used, &ledger->period_count,
                       &ledger->label_size};
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        *head[i] = GINT64_FROM_LE(*head[i]);
    if (!rn_ledger_of(ledger, count)) {
        g_free(ledger);
        return;
    }
    for (int64_t *word = (void *)ledger->periods; word < (int64_t *)rn_ledger_label(ledger).data;
         word++)
        *word = GINT64_FROM_LE(*word);
    g_ptr_array_add(found, ledger);
}

static bool read_values(round_of_calls *round, GPtrArray *found, char **error)
{
    bool is_read = ask(round, error);
    for (size_t i = 0; is_read && i < round->count; i++) {
        const GString *reply = round->questions[i].reply;
        for (size_t at = 0; at + sizeof(uint32_t) <= reply->len;) {
            uint32_t size;
            memcpy(&size, reply->str + at, sizeof size);
            at += sizeof size;
            size = (uint32_t)MIN(GUINT32_FROM_LE(size), reply->len - at);
            take_value(reply->str + at, size, found);
            at += size;
        }
    }
    end_round(round);
    return is_read;
}

typedef struct place {
    unsigned slot;
    rn_digest after;
    size_t after_size; /* 0 at the slot's start */
} place;

static bool read_cursor(const char *cursor, place *at)
{
    char *rest;
    guint64 slot = g_ascii_strtoull(cursor, &rest, 10);
    at->slot = (unsigned)slot;
    return slot < SLOT_COUNT && *rest == '-' &&
           sodium_hex2bin(at->after.bytes, sizeof at->after, rest + 1, strlen(rest + 1), NULL,
                          &at->after_size, NULL) == 0;
}

static char *cursor_text(const place *at)
{
    char hex[2 * sizeof at->after + 1];
    return g_strdup_printf("%u-%s", at->slot,
                           sodium_bin2hex(hex, sizeof hex, at->after.bytes, at->after_size));
}

/* Reads on from `at` in the next few slots, and moves it. */
static bool read_slots(const rn_ledger_reader *reader, const rn_ledger_query *query, place *at,
                       unsigned slot_count, GPtrArray *found, char **error)
{
    round_of_calls lists = {.reader = reader}, values = {.reader = reader};
    g_autoptr(GString) name = g_string_new(NULL);
    for (unsigned slot = at->slot; slot < MIN(at->slot + SLOTS_AT_ONCE, slot_count); slot++) {
        question *added = add_question(&lists, slot, 1);
        rn_append_index_name(g_string_assign(name, reader->prefix), slot, query->id,
                             query->only_due);
        add_argument(added, name->str, name->len);
        add_argument(added, at->after.bytes, slot == at->slot ? at->after_size : 0);
        add_number(added, PAGE);
    }
    bool is_read = ask(&lists, error);
    for (size_t i = 0, total = 0; is_read && i < lists.count && total < PAGE; i++) {
        const rn_digest *digests = (const void *)lists.questions[i].reply->str;
        size_t count = lists.questions[i].reply->len / sizeof *digests;
        if (count)
            ask_for_values(&values, at->slot, query->id, digests, count);
        total += count;
        *at = count < PAGE ? (place){.slot = at->slot + 1}
                           : (place){at->slot, digests[count - 1], sizeof *digests};
    }
    end_round(&lists);
    return is_read && read_values(&values, found, error);
}

ration_status rn_redis_read_ledgers(const rn_ledger_reader *reader, rn_ledger_query *query,
                                    GPtrArray *found, char **error)
{
    if (query->digest) {
        round_of_calls values = {.reader = reader};
        ask_for_values(&values, rn_digest_slot(query->digest), query->id, query->digest, 1);
        return read_values(&values, found, error) ? RATION_OK : RATION_ERROR_STORE;
    }
    place at = {0};
    if (query->cursor && !read_cursor(query->cursor, &at)) {
        *error = g_strdup(RN_NO_CURSOR);
        return RATION_ERROR_REQUEST;
    }
    /* A first call may come before the client knows whether Redis is sharded. */
    unsigned slot_count = 1;
    for (guint enough = found->len + PAGE; found->len < enough;) {
        slot_count = rn_redis_is_sharded(reader->redis) ? SLOT_COUNT : 1;
        if (at.slot >= slot_count)
            break;
        if (!read_slots(reader, query, &at, slot_count, found, error))
            return RATION_ERROR_STORE;
    }
    g_free(query->cursor);
    query->cursor = at.slot < slot_count ? cursor_text(&at) : NULL;
    return RATION_OK;
}
