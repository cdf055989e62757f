#include "engine/binding.h"

#include "core/memory/transaction.h"

/* A smaller table is mostly in the cache. */
#define LEAST_ROWS_TO_OVERLAP 20000

typedef struct bound_table {
    rn_rows *rows;
    const rn_table *counter; /* of a rule that counts by the same key, or NULL */
    const rn_memory *memory;
} bound_table;

/* A customer's row and its counter are each a fetch from memory, and the rule cannot be chosen
 * until the first has come. Starting both at once is worth hashing the key twice. */
static ration_text find_columns(void *table, ration_text key, GString *room)
{
    const bound_table *self = table;
    if (self->counter && rn_rows_count_of(self->rows, false) >= LEAST_ROWS_TO_OVERLAP) {
        rn_rows_prefetch(self->rows, (rn_row_key){key, false});
        uint64_t fingerprint = rn_memory_fingerprint(self->memory, key.data, key.size);
        rn_prefetch_around(rn_prefetch(self->counter, fingerprint));
    }
    const rn_row *row = rn_rows_look_up(self->rows, key, room);
    return row ? rn_row_columns(row) : (ration_text){0};
}

static const rn_table *find_counter(const rn_generation *generation, const rn_attribute *key)
{
    const ration_policy *policy = generation->policy;
    for (const rn_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
        if (rule->key_count == 1 && rule->key[0] == key)
            return generation->counters[rule->index]->stored.table;
    }
    return NULL;
}

rn_generation *rn_bind_generation(ration_engine *engine, ration_policy *policy, GString *notes)
{
    bool sets_aside = engine->current && engine->stores[RN_LOCAL]->type->keep;
    if (!policy->tables)
        return rn_generation_new(engine->memory, engine->uncapped, sets_aside, policy,
                                 engine->current, notes);

    size_t count = policy->tables->len;
    rn_row_source *source =
        g_malloc(sizeof *source + count * (sizeof(void *) + sizeof(bound_table)));
    source->find = find_columns;
    ration_policy *bound = rn_policy_bind(policy, source);
    rn_generation *made = rn_generation_new(engine->memory, engine->uncapped, sets_aside, bound,
                                            engine->current, notes);
    bound_table *tables = (bound_table *)(source->tables + count);
    for (size_t i = 0; made && i < count; i++) {
        const rn_table_use *use = policy->tables->pdata[i];
        tables[i] = (bound_table){rn_catalog_open(&engine->tables, use->name)->rows,
                                  find_counter(made, use->by), engine->memory};
        source->tables[i] = &tables[i];
    }
    ration_policy_free(bound);
    return made;
}
