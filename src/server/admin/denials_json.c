#include "server/admin/denials_json.h"

#define DEFAULT_ITEMS 50
#define MAX_ITEMS 1000

typedef struct run_of_key {
    const denied_key *key;
    const denial_run *run;
} run_of_key;

static json_t *item_json(const admin_call *call, const key_identity *key, uint64_t count,
                         int64_t first_us, int64_t last_us)
{
    return json_pack("{s:s, s:s, s:s, s:b, s:b, s:o, s:o, s:o}", "rule", key->rule, "key",
                     key->label, "key_id", key->id, "direct", key->is_direct, "shadow",
                     key->is_shadow, "count", admin_count(count), "since",
                     admin_engine_time(call, first_us), "time", admin_engine_time(call, last_us));
}

static json_t *run_json(const admin_call *call, const denied_key *key, const denial_run *run)
{
    json_t *item = item_json(call, &key->identity, run->count, run->first_us, run->last_us);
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

char *denied_key_label(monitor *watching, const char *id)
{
    g_autoptr(GPtrArray) keys = denials_read(watching);
    for (guint i = 0; i < keys->len; i++) {
        const denied_key *key = keys->pdata[i];
        if (denied_key_is(key, id))
            return g_strdup(key->identity.label);
    }
    return NULL;
}

static json_t *top_json(const admin_call *call, const GPtrArray *keys, size_t limit)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(keys->len, limit); i++) {
        const denied_key *key = keys->pdata[i];
        if (key->count)
            json_array_append_new(list, item_json(call, &key->identity, key->count, key->first_us,
                                                  denied_key_run(key, 0)->last_us));
    }
    return list;
}

json_t *admin_get_denials(admin_call *call)
{
    size_t limit = admin_only_limit(call, DEFAULT_ITEMS, MAX_ITEMS);
    if (!limit)
        return NULL;
    g_autoptr(GPtrArray) keys = denials_read(call->admin->monitor);
    return json_pack("{s:o, s:o, s:o}", "time",
                     admin_engine_time(call, ration_engine_now_ns(call->admin->engine) / 1000),
                     "top", top_json(call, keys, limit), "recent",
                     recent_denials_json(call, keys, NULL, limit));
}
