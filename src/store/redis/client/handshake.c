#include "store/redis/client/handshake.h"

#include <glib.h>

enum {
    DRIFT_US = 500 /* the most that NTP slews a clock in the second between two readings */
};

const char *rn_hello_field(const redisReply *hello, const char *name)
{
    for (size_t i = 0; rn_reply_item(hello, i); i += 2)
        if (g_str_equal(rn_reply_text(rn_reply_item(hello, i)), name))
            return rn_reply_text(rn_reply_item(hello, i + 1));
    return "";
}

char *rn_eviction_policy(const redisReply *info)
{
    static const char field[] = "\nmaxmemory_policy:";
    const char *text = rn_reply_text(info);
    const char *found = strstr(text, field);
    if (!found || strstr(text, "\nmaxmemory:0\r"))
        return NULL;
    const char *policy = found + strlen(field);
    return g_str_has_prefix(policy, "noeviction") ? NULL : g_strndup(policy, strcspn(policy, "\r"));
}

/* The server read its clock between question and answer, which bounds the offset. An estimate
 * within the bounds is kept, so that one slow round trip does not spoil it. */
bool rn_server_clock_adjust(rn_server_clock *clock, const redisReply *time, int64_t answered_us)
{
    int64_t seconds = rn_reply_number(rn_reply_item(time, 0));
    int64_t microseconds = rn_reply_number(rn_reply_item(time, 1));
    if (seconds < 0 || seconds > G_MAXINT64 / 4 / G_USEC_PER_SEC || microseconds < 0 ||
        microseconds >= G_USEC_PER_SEC)
        return false;
    int64_t server_us = seconds * G_USEC_PER_SEC + microseconds;
    int64_t least_us = server_us - answered_us;
    int64_t most_us = server_us - clock->asked_us;
    int64_t kept_us = clock->offset_us + DRIFT_US;
    *clock = (rn_server_clock){.offset_us = kept_us < least_us ? most_us : MIN(kept_us, most_us)};
    return true;
}
