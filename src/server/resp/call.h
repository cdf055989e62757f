/* A command being served: what its handler may use, and how it replies. */
#ifndef RATION_SERVER_RESP_CALL_H
#define RATION_SERVER_RESP_CALL_H

#include "server/net/budget.h"
#include "server/resp/parser.h"
#include "server/resp/reply.h"
#include "server/resp/resp.h"
#include "util/quantity/calendar.h"

#define RESP_IDLE_TIMEOUT_S 86400 /* pools keep connections, and seldom check them */

/* The Redis whose handshake this is. Clients choose what to send by it. */
#define RESP_REDIS_VERSION "7.0.0"

/* How much of open transactions one thread's connections may hold, small ones aside. */
#define RESP_TRANSACTION_BUDGET ((size_t)16 * 1024 * 1024)
#define RESP_SMALL_TRANSACTION_SIZE 4096

#define RESP_KNOWN_LIMITS 16
#define RESP_MAX_SCOPE_SIZE 8

/* A limit that RATION.TAKE has read, which takes longer than to decide on it. */
typedef struct resp_known_limit {
    char text[32];
    size_t size;
    ration_algorithm algorithm;
    rn_rate rate;
} resp_known_limit;

struct resp_context {
    resp_settings settings;
    decider *decider;
    ration_direct_limit throttle; /* reused, as clearing one shows in profiles */
    ration_counter *take_counters[RN_ALGORITHM_COUNT]; /* for those of rates */
    rn_calendar *calendars[RN_CALENDAR_UNIT_COUNT];    /* NULL for RN_CALENDAR_NONE */
    resp_known_limit known_limits[RESP_KNOWN_LIMITS];
    size_t learnt_count;
    char scoped_key[RESP_MAX_SCOPE_SIZE + RATION_MAX_VALUE_SIZE];
    GString *scratch;
    net_budget bulky_transactions;
    resp_frame frame;
};

/* What MULTI has gathered. */
typedef struct resp_transaction {
    bool is_open;
    const char *abort_cause; /* if set, nothing is kept and nothing will run */
    GString *commands;       /* as arrays, or NULL */
    size_t command_count;
    size_t item_count; /* each key of a DEL is one */
    net_share bulk;
} resp_transaction;

/* What commands have made of a connection. */
typedef struct resp_client {
    int64_t id;
    char *name; /* or NULL */
    resp_version version;
    uint8_t database;
    bool authenticated;
    bool closing;
    resp_transaction transaction;
} resp_client;

typedef struct resp_call {
    resp_context *context;
    resp_client *client;
    const ration_text *arguments; /* without the command's name */
    size_t argument_count;
    ration_op op; /* of the command, if it has one */

    /* A handler either writes its reply to `out`, or adds requests and calls resp_defer. */
    GString *out;
    request_list *requests;
    size_t open_entry; /* for memo.c */
} resp_call;

static inline bool resp_is_word(const resp_call *call, size_t index, const char *word)
{
    return index < call->argument_count && rn_text_spells(call->arguments[index], word);
}

/* A key behind a prefix that keeps it apart from others, and starts with the database. It lasts
 * until the next. */
static inline ration_text resp_scoped_key(resp_call *call, const void *scope, size_t scope_size,
                                          ration_text key)
{
    char *scoped = memcpy(call->context->scoped_key, scope, scope_size);
    memcpy(scoped + scope_size, key.data, key.size);
    return (ration_text){scoped, scope_size + key.size};
}

/* A whole number with an optional sign, no further from 0 than RATION_MAX_COUNT. */
static inline bool resp_read_integer(ration_text text, int64_t *number)
{
    bool is_negative = text.size && text.data[0] == '-';
    size_t first = is_negative || (text.size && text.data[0] == '+');
    uint64_t magnitude = 0;
    for (size_t i = first; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        magnitude = magnitude * 10 + digit;
        if (digit > 9 || magnitude > RATION_MAX_COUNT)
            return false;
    }
    *number = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return text.size > first;
}

#endif
