#include "engine/counter.h"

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
uint64_t rn_direct_id(const char *name, const rn_algorithm *algorithm)
{
    g_autofree char *identity = g_strdup_printf(" %s %s", algorithm->name, name);
    return id_of(identity);
}

ration_counter *rn_counter_new(rn_memory *memory, uint64_t id, const char *name,
                               const rn_algorithm *algorithm)
{
    rn_table *table = rn_memory_add_table(memory, algorithm);
    if (!table)
        return NULL;
    ration_counter *counter = g_new(ration_counter, 1);
    *counter = (ration_counter){
        {id, g_strdup(name), algorithm, .table = table}, .tally_id = id, .holders = 1};
    return counter;
}

bool rn_counter_add_ledgers(ration_counter *counter, rn_memory *memory)
{
    if (!counter->ledgers)
        counter->ledgers = rn_counter_new(memory, rn_ledgers_id(counter->stored.id),
                                          counter->stored.name, &rn_ledgers);
    return counter->ledgers != NULL;
}

const rn_algorithm *rn_side_kind(rn_side side)
{
    static const rn_algorithm *const kinds[] = {[RN_BOOKS] = &rn_books,
                                                [RN_RESERVATIONS] = &rn_reservations,
                                                [RN_SHARES] = &rn_shares,
                                                [RN_TENANTS] = &rn_tenants,
                                                [RN_TENANT_SLOTS] = &rn_tenant_slots};
    return kinds[side];
}

bool rn_counter_add_sides(ration_counter *counter, const rn_rule *rule, rn_memory *memory)
{
    for (rn_side side = 0; side < RN_SIDE_COUNT; side++) {
        bool is_needed = side < RN_SHARES ? rule->reserve_for_us > 0
                                          : rule->fair_by && (side != RN_TENANT_SLOTS ||
                                                              rn_holds_slots(rule->algorithm));
        if (is_needed && !counter->sides[side] &&
            !(counter->sides[side] = rn_counter_new(memory, rn_side_id(counter->stored.id, side),
                                                    counter->stored.name, rn_side_kind(side))))
            return false;
    }
    return true;
}

void rn_counter_list(void *counter, void *counters)
{
    ration_counter *own = counter;
    g_ptr_array_add(counters, own);
    if (own->ledgers)
        g_ptr_array_add(counters, own->ledgers);
    for (rn_side side = 0; side < RN_SIDE_COUNT; side++) {
        if (own->sides[side])
            g_ptr_array_add(counters, own->sides[side]);
    }
}

void rn_counter_release(void *counter)
{
    if (!counter || --((ration_counter *)counter)->holders > 0)
        return;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    rn_counter_list(counter, all);
    for (guint i = 0; i < all->len; i++) {
        ration_counter *released = all->pdata[i];
        rn_memory_remove_table(released->stored.table);
        g_free(released->stored.name);
        g_free(released);
    }
}
