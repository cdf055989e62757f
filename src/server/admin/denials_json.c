#include "server/admin/denials_json.h"

#define DEFAULT_ITEMS 50
#define MAX_ITEMS 1000

typedef struct run_of_key {
    const denied_key *key;
    const denial_run *run;
} run_of_key;

static json_t *request_json(const denied_request *request)
{
    json_t *attributes = json_array();
    denied_attribute each;
    for (size_t at = 0; denied_request_next(request, &at, &each);)
        json_array_append_new(attributes, json_pack("{s:s, s:s, s:b}", "name", each.name, "value",
                                                    each.value, "is_whole", each.is_whole));
    return json_pack("{s:o, s:o, s:o}", "tier",
                     request->tier ? admin_count(request->tier) : json_null(), "cost",
                     admin_count(request->cost), "attributes", attributes);
}

static json_t *item_json(const admin_call *call, const denied_key *denied, uint64_t count,
                         int64_t first_us, int64_t last_us)
{
    const key_identity *key = &denied->identity;
    return json_pack("{s:s, s:s, s:s, s:b, s:b, s:o, s:o, s:o, s:o}", "rule", key->rule, "key",
                     key->label, "key_id", key->id, "direct", key->is_direct, "shadow",
                     key->is_shadow, "count", admin_count(count), "since",
                     admin_engine_time(call, first_us), "time", admin_engine_time(call, last_us),
                     "request", request_json(&denied->request));
}

static json_t *run_json(const admin_call *call, const denied_key *key, const denial_run *run)
{
    json_t *item = item_json(call, key, run->count, run->first_us, run->last_us);
    json_object_set_new(item, "reason", json_string(ration_reason_name(run->reason)));
    json_object_set_new(item, "retry_after", admin_wait(run->retry_after_us));
    return item;
}

static int newest_first(const void *left, const void *right)
{
    int64_t a = ((const run_of_key *)left)->run->last_us;
    int64_t b = ((const run_of_key *)right)->run->last_us;
    return (a < b) - (a > b);
}

static bool denied_key_is(const denied_key *key, const char *id)
{
    return g_ascii_strcasecmp(key->identity.id, id) == 0;
}

json_t *recent_denials_json(const admin_call *call, const GPtrArray *keys, const char *id,
                            size_t limit)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(run_of_key));
    for (guint i = 0; i < keys->len; i++) {
        const denied_key *key = keys->pdata[i];
        for (guint j = 0; (!id || denied_key_is(key, id)) && j < key->runs->len; j++)
            g_array_append_vals(runs, &(run_of_key){key, denied_key_run(key, j)}, 1);
    }
    g_array_sort(runs, newest_first);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(runs->len, limit); i++) {
        const run_of_key *item = &g_array_index(runs, run_of_key, i);
        json_array_append_new(list, run_json(call, item->key, item->run));
    }
    return list;
}

bool denied_key_recall(admin_call *call, ration_override_key *key)
{
    g_autoptr(GPtrArray) keys = denials_read(call->admin->monitor);
    const denied_key *last = NULL;
    for (guint i = 0; i < keys->len; i++) {
        const denied_key *each = keys->pdata[i];
        if (denied_key_is(each, key->id) && (!last || each->last_us > last->last_us))
            last = each;
    }
    if (last) {
        key->label = g_string_chunk_insert(call->texts, last->identity.label);
        key->key_hash = last->identity.hash;
    }
    return last != NULL;
}

static json_t *top_json(const admin_call *call, const GPtrArray *keys, size_t limit)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(keys->len, limit); i++) {
        const denied_key *key = keys->pdata[i];
        if (key->count)
            json_array_append_new(list,
                                  item_json(call, key, key->count, key->first_us, key->last_us));
    }
    return list;
}

json_t *admin_get_denials(admin_call *call)
{
    size_t limit = admin_only_limit(call, DEFAULT_ITEMS, MAX_ITEMS);
    if (!limit)
        return NULL;
    g_autoptr(GPtrArray) keys = denials_read(call->admin->monitor);
    size_t top_count = 0, recent_count = 0;
    for (guint i = 0; i < keys->len; i++) {
        const denied_key *key = keys->pdata[i];
        top_count += key->count > 0;
        recent_count += key->runs->len;
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "time",
                     admin_engine_time(call, ration_engine_now_ns(call->admin->engine) / 1000),
                     "top", top_json(call, keys, limit), "recent",
                     recent_denials_json(call, keys, NULL, limit), "top_count",
                     admin_count(top_count), "recent_count", admin_count(recent_count));
}
