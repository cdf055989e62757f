#include "store/redis/client/reader.h"

#include <glib.h>

enum {
    LONGEST_REPLY = 16 << 20
};

struct rn_redis_reader {
    redisReader *hiredis;
    redisReplyObjectFunctions usual, ours;
    redisReply *latest;
    size_t unfinished_size; /* fed since the latest reply */
    redisReply bulk;
    GString *bulk_text;
};

static void *make_string(const redisReadTask *task, char *data, size_t size)
{
    rn_redis_reader *reader = task->privdata;
    if (task->parent || task->type != REDIS_REPLY_STRING)
        return reader->usual.createString(task, data, size);
    g_string_append_len(g_string_truncate(reader->bulk_text, 0), data, (gssize)size);
    reader->bulk =
        (redisReply){.type = REDIS_REPLY_STRING, .str = reader->bulk_text->str, .len = size};
    return &reader->bulk;
}

static void drop_latest(rn_redis_reader *reader)
{
    if (reader->latest != &reader->bulk)
        freeReplyObject(reader->latest);
    reader->latest = NULL;
}

rn_redis_reader *rn_redis_reader_new(void)
{
    rn_redis_reader *reader = g_new0(rn_redis_reader, 1);
    reader->hiredis = redisReaderCreate();
    if (!reader->hiredis)
        g_error("no memory for a reader of Redis's replies");
    reader->usual = reader->ours = *reader->hiredis->fn;
    reader->ours.createString = make_string;
    reader->hiredis->fn = &reader->ours;
    reader->hiredis->privdata = reader;
    reader->hiredis->maxbuf = 0; /* keeps its buffer */
    reader->bulk_text = g_string_new(NULL);
    return reader;
}

void rn_redis_reader_free(rn_redis_reader *reader)
{
    drop_latest(reader);
    redisReaderFree(reader->hiredis);
    g_string_free(reader->bulk_text, true);
    g_free(reader);
}

void rn_redis_reader_feed(rn_redis_reader *reader, const char *data, size_t size)
{
    reader->unfinished_size += size;
    redisReaderFeed(reader->hiredis, data, size); /* a failure shows in the next reply */
}

const redisReply *rn_redis_reader_next(rn_redis_reader *reader, const char **failure)
{
    drop_latest(reader);
    void *reply = NULL;
    if (redisReaderGetReply(reader->hiredis, &reply) != REDIS_OK)
        *failure = "it does not speak the Redis protocol";
    else if (reply)
        reader->unfinished_size = 0;
    else if (reader->unfinished_size > LONGEST_REPLY)
        *failure = "it sent a reply of more than 16 MiB";
    return reader->latest = reply;
}

const redisReply *rn_reply_item(const redisReply *array, size_t index)
{
    bool is_there = array && array->type == REDIS_REPLY_ARRAY && index < array->elements;
    return is_there ? array->element[index] : NULL;
}

const char *rn_reply_text(const redisReply *reply)
{
    return reply && reply->str ? reply->str : "";
}

long long rn_reply_number(const redisReply *reply)
{
    if (reply && reply->type == REDIS_REPLY_INTEGER)
        return reply->integer;
    gint64 number = -1;
    g_ascii_string_to_signed(rn_reply_text(reply), 10, 0, G_MAXINT64, &number, NULL);
    return number;
}

bool rn_reply_has_code(const redisReply *reply, const char *code)
{
    return reply->type == REDIS_REPLY_ERROR && strcspn(reply->str, " ") == strlen(code) &&
           g_str_has_prefix(reply->str, code);
}
