/* An engine's tables, from its start through its reloads. A shared store is not asked for them
 * until a policy or a caller wants some. Any thread may call, except where noted. */
#ifndef RATION_ENGINE_TABLES_TABLES_H
#define RATION_ENGINE_TABLES_TABLES_H

#include "engine/tables/catalog.h"
#include "engine/tables/row_text.h"

/* These three are for the owning thread. The last loads the tables. It waits for a shared store
 * while that keeps answering, but not for long. */
void rn_tables_init(rn_catalog *catalog, ration_policy *policy);
void rn_tables_attach(rn_catalog *catalog, rn_records *records,
                      const ration_engine_options *options);
ration_status rn_tables_open(rn_catalog *catalog, bool has_store_answered, char **error);

/* Gets the tables ready for a policy, before it is in force. It waits while the store answers. */
void rn_tables_follow(rn_catalog *catalog, ration_policy *policy);

/* For a caller who wants rows. Fails, with `error` to g_free, unless they load within seconds. */
ration_status rn_tables_await(rn_catalog *catalog, char **error);

static inline bool rn_tables_are_awaited(const rn_catalog *catalog, const ration_policy *policy)
{
    return policy->tables && !catalog->replica.has_loaded;
}

#endif
