#include "policy/reader.h"

#define CHUNK_SIZE 16384

typedef struct owned_part {
    void *part;
    GDestroyNotify free_part;
} owned_part;

ration_policy *rn_policy_new(void)
{
    ration_policy *policy = g_new0(ration_policy, 1);
    atomic_init(&policy->holders, 1);
    policy->attributes = g_ptr_array_new();
    policy->trusted_proxies = g_array_new(FALSE, FALSE, sizeof(rn_network));
    policy->rules_by_name = rn_text_table_new(NULL);
    policy->parts = g_array_new(FALSE, FALSE, sizeof(owned_part));
    return policy;
}

ration_policy *rn_policy_hold(ration_policy *policy)
{
    atomic_fetch_add_explicit(&policy->holders, 1, memory_order_relaxed);
    return policy;
}

/* NOLINTNEXTLINE(misc-no-recursion): one call deep */
void ration_policy_free(ration_policy *policy)
{
    if (!policy || atomic_fetch_sub_explicit(&policy->holders, 1, memory_order_acq_rel) > 1)
        return;
    if (policy->unbound) {
        ration_policy_free(policy->unbound);
        g_free(policy->rows);
        g_free(policy);
        return;
    }
    /* Backwards, as a part may lie in an earlier one. */
    for (guint i = policy->parts->len; i-- > 0;) {
        owned_part owned = g_array_index(policy->parts, owned_part, i);
        owned.free_part(owned.part);
    }
    rn_sources_release(policy->sources);
    g_array_unref(policy->parts);
    g_hash_table_unref(policy->rules_by_name);
    g_array_unref(policy->trusted_proxies);
    g_ptr_array_unref(policy->attributes);
    g_free(policy);
}

void *rn_policy_own(ration_policy *policy, void *part, GDestroyNotify free_part)
{
    owned_part owned = {part, free_part};
    g_array_append_val(policy->parts, owned);
    return part;
}

/* Cuts one part after another from a chunk, so that a decision finds those of a rule together. */
static void *cut(ration_policy *policy, size_t size)
{
    size = ((MAX(size, 1) - 1) / sizeof(void *) + 1) * sizeof(void *);
    if (size > CHUNK_SIZE / 8)
        return rn_policy_own(policy, g_malloc0(size), g_free);
    if (size > policy->uncut_size) {
        policy->uncut = rn_policy_own(policy, g_malloc0(CHUNK_SIZE), g_free);
        policy->uncut_size = CHUNK_SIZE;
    }
    policy->uncut += size;
    policy->uncut_size -= size;
    return policy->uncut - size;
}

void *rn_policy_allocate(ration_policy *policy, size_t count, size_t size)
{
    return cut(policy, count * size);
}

char *rn_policy_keep(ration_policy *policy, ration_text text)
{
    return memcpy(cut(policy, text.size + 1), text.data, text.size);
}

const rn_rule *rn_policy_find_rule(const ration_policy *policy, ration_text name)
{
    return g_hash_table_lookup(policy->rules_by_name, &name);
}
