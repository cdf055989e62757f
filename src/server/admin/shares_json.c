#include "server/admin/shares_json.h"

#include "server/monitor/shares.h"

#define DEFAULT_ITEMS 20
#define MAX_ITEMS ((size_t)SHARE_SETS * SHARE_WAYS)

static json_t *with_counts(json_t *object, const use_counts *counts)
{
    json_object_set_new(object, "granted", admin_count(counts->granted));
    json_object_set_new(object, "allowed", admin_count(counts->allowed));
    json_object_set_new(object, "denied", admin_count(counts->denied));
    return object;
}

static json_t *tenants_json(const GArray *tenants, size_t limit)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(tenants->len, limit); i++) {
        const tenant_share *tenant = &g_array_index(tenants, tenant_share, i);
        json_t *item =
            json_pack("{s:s, s:o}", "tenant", tenant->name, "weight", admin_count(tenant->weight));
        json_array_append_new(list, with_counts(item, &tenant->counts));
    }
    return list;
}

static json_t *key_json(const admin_call *call, const shared_key *key, size_t limit)
{
    json_t *item = json_pack("{s:s, s:s, s:s, s:o, s:o}", "rule", key->rule, "key", key->label,
                             "key_id", key->id, "since", admin_engine_time(call, key->since_us),
                             "tenant_count", admin_count(key->tenants->len));
    json_object_set_new(with_counts(item, &key->counts), "tenants",
                        tenants_json(key->tenants, limit));
    return item;
}

json_t *admin_get_shares(admin_call *call)
{
    size_t limit = admin_only_limit(call, DEFAULT_ITEMS, MAX_ITEMS);
    if (!limit)
        return NULL;
    g_autoptr(GPtrArray) keys = shares_read(call->admin->monitor);
    json_t *list = json_array();
    for (guint i = 0, first_of_rule = 0; i < keys->len; i++) {
        const shared_key *key = keys->pdata[i];
        if (key->rule_index != ((const shared_key *)keys->pdata[first_of_rule])->rule_index)
            first_of_rule = i;
        if (i - first_of_rule < limit)
            json_array_append_new(list, key_json(call, key, limit));
    }
    return json_pack("{s:o, s:o, s:o}", "time",
                     admin_engine_time(call, ration_engine_now_ns(call->admin->engine) / 1000),
                     "key_count", admin_count(keys->len), "keys", list);
}
