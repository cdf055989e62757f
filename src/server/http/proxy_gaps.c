#include "server/http/proxy_gaps.h"

#define REMEMBERED_S 600

static const struct {
    const char *missing, *result, *header;
} usual[] = {
    [RN_ATTRIBUTE_IP] = {"the client's address", "all such requests count as one client",
                         "X-Forwarded-For"},
    [RN_ATTRIBUTE_PATH] = {"a path", "rules that match a path do not apply",
                           "X-Forwarded-Uri or X-Original-URL"},
    [RN_ATTRIBUTE_METHOD] = {"a method", "rules that match a method do not apply",
                             "X-Forwarded-Method or X-Original-Method"},
    [RN_ATTRIBUTE_HOST] = {"a host", "rules that match a host do not apply", "X-Forwarded-Host"},
};

static int64_t now_s(void)
{
    return g_get_monotonic_time() / G_USEC_PER_SEC;
}

void proxy_gaps_note(proxy_gaps *gaps, rn_attribute_kind kind, const char *header)
{
    if (!gaps)
        return;
    struct proxy_gap *gap = &gaps->kinds[kind];
    int64_t until_s = now_s() + REMEMBERED_S, warned_until_s = gap->warned_until_s;
    if (gap->seen_until_s == until_s)
        return;
    gap->seen_until_s = until_s;
    if (until_s - REMEMBERED_S < warned_until_s ||
        !atomic_compare_exchange_strong(&gap->warned_until_s, &warned_until_s, until_s))
        return;
    g_autofree char *sentence =
        g_strdup_printf("a proxy asked without %s, so %s; have it send %s", usual[kind].missing,
                        usual[kind].result, header ? header : usual[kind].header);
    gap->sentence = g_intern_string(sentence);
    gaps->warn("%s", sentence);
}

const char *proxy_gaps_recent(const proxy_gaps *gaps, rn_attribute_kind kind)
{
    return now_s() < gaps->kinds[kind].seen_until_s ? gaps->kinds[kind].sentence : NULL;
}
