#include "server/monitor/shares.h"

#include "policy/policy.h"
#include "server/monitor/probe.h"

typedef struct gathering {
    const ration_policy *policy;
    uint64_t secrecy;
    int64_t now_us;
    GHashTable *by_id;
    GPtrArray *keys;
} gathering;

static void free_key(void *data)
{
    shared_key *key = data;
    g_array_unref(key->tenants);
    g_free(key);
}

static shared_key *find_key(gathering *self, const rn_rule *rule, const tenant_identity *identity)
{
    shared_key *key = g_hash_table_lookup(self->by_id, identity->key_id);
    if (key)
        return key;
    key = g_new(shared_key, 1);
    *key = (shared_key){.rule_index = rule->index,
                        .since_us = INT64_MAX,
                        .tenants = g_array_new(FALSE, FALSE, sizeof(tenant_share))};
    memcpy(key->rule, identity->rule, sizeof key->rule);
    memcpy(key->id, identity->key_id, sizeof key->id);
    memcpy(key->label, identity->key, sizeof key->label);
    g_hash_table_insert(self->by_id, key->id, key);
    g_ptr_array_add(self->keys, key);
    return key;
}

static void add(gathering *self, recorded_tenant *tenant, const tenant_identity *identity)
{
    const rn_rule *rule = rn_policy_find_rule(self->policy, ration_text_of(identity->rule));
    if (!rule || !rule->fair_by || tenant->use.slice_us != recent_use_slice_us(rule->period_us))
        return;
    recent_use_age(&tenant->use, self->now_us);
    tenant_share share = {tenant->weight, .counts = tenant->use.total};
    if (!share.counts.granted && !share.counts.allowed && !share.counts.denied)
        return;
    memcpy(share.name, identity->name, sizeof share.name);
    shared_key *key = find_key(self, rule, identity);
    g_array_append_val(key->tenants, share);
    key->since_us = MIN(key->since_us, recent_use_since_us(&tenant->use));
    key->counts.granted += share.counts.granted;
    key->counts.allowed += share.counts.allowed;
    key->counts.denied += share.counts.denied;
}

/* A label from before an attribute became secret must not be shown. */
static void gather_set(gathering *self, share_set *set, const tenant_identity *identities)
{
    recorded_tenant tenants[SHARE_WAYS];
    tenant_identity copies[SHARE_WAYS];
    size_t count = 0;
    rn_lock(&set->lock);
    for (size_t way = 0; way < SHARE_WAYS; way++) {
        if (set->tags[way] && identities[way].secrecy != self->secrecy)
            set->tags[way] = 0;
        if (!set->tags[way])
            continue;
        tenants[count] = set->tenants[way];
        copies[count++] = identities[way];
    }
    rn_unlock(&set->lock);
    for (size_t i = 0; i < count; i++)
        add(self, &tenants[i], &copies[i]);
}

static int busiest_first(const use_counts *a, const use_counts *b)
{
    if (a->granted != b->granted)
        return a->granted < b->granted ? 1 : -1;
    return (a->denied < b->denied) - (a->denied > b->denied);
}

static int tenant_order(const void *left, const void *right)
{
    const tenant_share *a = left, *b = right;
    int order = busiest_first(&a->counts, &b->counts);
    return order ? order : strcmp(a->name, b->name);
}

static int key_order(const void *left, const void *right)
{
    const shared_key *a = *(shared_key *const *)left;
    const shared_key *b = *(shared_key *const *)right;
    if (a->rule_index != b->rule_index)
        return a->rule_index < b->rule_index ? -1 : 1;
    int order = busiest_first(&a->counts, &b->counts);
    return order ? order : strcmp(a->label, b->label);
}

static bool has_fair_rule(const ration_policy *policy)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        if (policy->rules[i].fair_by)
            return true;
    }
    return false;
}

GPtrArray *shares_read(monitor *watching)
{
    ration_policy *policy = ration_engine_policy(watching->engine);
    gathering self = {policy, record_secrecy(policy), ration_engine_now_ns(watching->engine) / 1000,
                      g_hash_table_new(g_str_hash, g_str_equal),
                      g_ptr_array_new_with_free_func(free_key)};
    size_t set_count = has_fair_rule(policy) ? SHARE_SETS : 0;
    for (size_t set = 0; set < set_count; set++)
        gather_set(&self, &watching->shares.sets[set], watching->shares.identities[set]);
    g_hash_table_destroy(self.by_id);
    ration_policy_free(policy);
    for (guint i = 0; i < self.keys->len; i++)
        g_array_sort(((shared_key *)self.keys->pdata[i])->tenants, tenant_order);
    g_ptr_array_sort(self.keys, key_order);
    return self.keys;
}
