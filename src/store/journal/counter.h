/* A counter as the state file knows it. */
#ifndef RATION_STORE_JOURNAL_COUNTER_H
#define RATION_STORE_JOURNAL_COUNTER_H

#include "store/claim.h"

#include <glib.h>

typedef struct rn_saved_counter {
    uint64_t id;
    char *name;
    char *algorithm;
    bool direct;
    rn_table *table;
    bool is_durable; /* each change is committed as it is made, so saves pass it over */

    /* Marks its rows. A rule that goes and comes back gets a new one, and so none of its past. */
    int64_t number;
} rn_saved_counter;

static inline void rn_saved_counter_clear(void *item)
{
    rn_saved_counter *counter = item;
    g_free(counter->name);
    g_free(counter->algorithm);
}

/* An array of them, which owns their texts. */
static inline GArray *rn_saved_counters_new(void)
{
    GArray *counters = g_array_new(FALSE, FALSE, sizeof(rn_saved_counter));
    g_array_set_clear_func(counters, rn_saved_counter_clear);
    return counters;
}

static inline void rn_saved_counters_add(GArray *saved, const rn_counter *counter, bool is_durable)
{
    rn_saved_counter added = {
        counter->id,        g_strdup(counter->name), g_strdup(counter->algorithm->name),
        counter->is_direct, .table = counter->table, .is_durable = is_durable};
    counter->table->is_saved = true;
    g_array_append_val(saved, added);
}

/* The first `durable_count` of them are durable. */
static inline GArray *rn_saved_counters_of(const GPtrArray *counters, size_t durable_count)
{
    GArray *saved = rn_saved_counters_new();
    for (guint i = 0; i < counters->len; i++)
        rn_saved_counters_add(saved, counters->pdata[i], i < durable_count);
    return saved;
}

static inline rn_saved_counter *rn_saved_counter_at(GArray *counters, size_t index)
{
    return &g_array_index(counters, rn_saved_counter, index);
}

/* The table for a counter of the file, or NULL if its rule is gone. */
typedef rn_table *(*rn_find_table_fn)(void *context, const rn_saved_counter *counter);

#endif
