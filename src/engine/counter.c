#include "engine/counter.h"

#include "store/redis/lease/lease.h"

#include <inttypes.h>

static uint64_t id_of(const char *identity)
{
    rn_digest digest = rn_digest_of(ration_text_of(identity));
    uint64_t id;
    memcpy(&id, digest.bytes, sizeof id);
    return GUINT64_FROM_LE(id);
}

uint64_t rn_rule_id(const rn_rule *rule)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    g_string_printf(identity, "%s %s %" PRId64, rule->name, ration_algorithm_name(rule->algorithm),
                    rn_period_identity(rule));
    for (char **name = rule->key_names; *name; name++)
        g_string_append_printf(identity, " %s", *name);
    return id_of(identity->str);
}

/* No rule's name is empty, so no rule has such an identity. */
uint64_t rn_direct_id(const char *name, ration_algorithm algorithm)
{
    g_autofree char *identity = g_strdup_printf(" %s %s", ration_algorithm_name(algorithm), name);
    return id_of(identity);
}

rn_counter *rn_counter_new(rn_memory *store, uint64_t id, ration_algorithm algorithm)
{
    rn_table *table = rn_memory_add_table(store, rn_algorithm_of(algorithm));
    if (!table)
        return NULL;
    rn_counter *counter = g_new(rn_counter, 1);
    *counter = (rn_counter){.id = id, .table = table, .holders = 1};
    return counter;
}

bool rn_counter_add_leases(rn_counter *counter)
{
    if (!counter->leases)
        counter->leases = rn_memory_add_table(counter->table->memory, &rn_lease_slots);
    return counter->leases != NULL;
}

void rn_counter_release(rn_counter *counter)
{
    if (!counter || --counter->holders > 0)
        return;
    rn_memory_remove_table(counter->table);
    rn_memory_remove_table(counter->leases);
    g_free(counter->direct_rule.name);
    g_free(counter);
}

bool rn_counter_has_keys(const rn_counter *counter)
{
    rn_table *table = counter->table;
    rn_lock(&table->memory->tables_lock);
    size_t count = rn_table_count(table);
    rn_unlock(&table->memory->tables_lock);
    return count > 0;
}
