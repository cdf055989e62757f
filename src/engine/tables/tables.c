#include "engine/tables/tables.h"

#include "engine/tables/copy.h"
#include "engine/tables/review.h"

#define START_PATIENCE_US (20 * RN_SECOND_US) /* less than a process waits for its successor */
#define CALL_PATIENCE_US (3 * RN_SECOND_US)

static ration_policy *to_follow(ration_policy *policy)
{
    return policy->unbound ? policy->unbound : policy->tables ? policy : NULL;
}

void rn_tables_init(rn_catalog *catalog, ration_policy *policy)
{
    rn_catalog_init(catalog, &rn_table_copy_type);
    rn_catalog_set_policy(catalog, to_follow(policy));
}

/* A virtual clock is a test's, which must not leave rows in a shared store for ever. */
void rn_tables_attach(rn_catalog *catalog, rn_records *records,
                      const ration_engine_options *options)
{
    rn_replica_attach(&catalog->replica, records, options);
    catalog->is_shared = records->is_shared;
    catalog->lifetime_us =
        records->is_shared && options->clock.now_ns ? RN_DAY_US : RN_RECORD_FOREVER;
}

static bool ask_in_turn(rn_catalog *catalog, bool (*question)(rn_catalog *))
{
    rn_replica_enter(&catalog->replica);
    bool answer = question(catalog);
    rn_replica_leave(&catalog->replica);
    return answer;
}

/* In a shared store each step follows a look for other nodes' changes. */
static void review(rn_catalog *catalog)
{
    g_autofree char *error = NULL; /* the replica's thread tries again */
    if (!catalog->is_shared) {
        while (ask_in_turn(catalog, rn_review_some))
            continue;
    } else if (catalog->replica.has_loaded && ask_in_turn(catalog, rn_review_is_due)) {
        rn_replica_pull(&catalog->replica, &error);
    }
}

ration_status rn_tables_open(rn_catalog *catalog, bool has_store_answered, char **error)
{
    rn_replica *replica = &catalog->replica;
    if (catalog->is_shared && !catalog->policy && !replica->has_loaded)
        return RATION_OK;
    if (has_store_answered)
        rn_replica_renew_patience(replica);
    ration_status status = rn_replica_start(replica, START_PATIENCE_US, error);
    if (status == RATION_OK && !catalog->is_shared)
        review(catalog);
    return status;
}

static ration_status start(rn_replica *replica, int64_t most_us, char **error)
{
    if (replica->has_loaded)
        return RATION_OK;
    rn_replica_renew_patience(replica);
    return rn_replica_start(replica, most_us, error);
}

void rn_tables_follow(rn_catalog *catalog, ration_policy *policy)
{
    ration_policy *wanted = to_follow(policy);
    if (wanted == catalog->policy)
        return;
    rn_replica_enter(&catalog->replica);
    rn_catalog_set_policy(catalog, wanted);
    rn_replica_leave(&catalog->replica);
    g_autofree char *error = NULL; /* the tables are then awaited */
    if (wanted && start(&catalog->replica, INT64_MAX, &error) == RATION_OK)
        review(catalog);
}

ration_status rn_tables_await(rn_catalog *catalog, char **error)
{
    ration_status status = start(&catalog->replica, CALL_PATIENCE_US, error);
    if (status != RATION_OK || catalog->replica.has_loaded)
        return status;
    *error = g_strdup_printf("the tables have not yet loaded from %s; try again once they have",
                             catalog->replica.records->name);
    return RATION_ERROR_STORE;
}
