/* The record of shares, by key. Any thread may call. */
#ifndef RATION_SERVER_MONITOR_SHARES_H
#define RATION_SERVER_MONITOR_SHARES_H

#include "server/monitor/monitor.h"
#include "server/monitor/share_record.h"

typedef struct tenant_share {
    uint64_t weight;
    use_counts counts;
    char name[RECORD_LABEL_SIZE];
} tenant_share;

typedef struct shared_key {
    size_t rule_index;
    int64_t since_us;
    use_counts counts; /* of all its tenants */
    GArray *tenants;   /* of tenant_share, most granted first and then most denied; never empty */
    char rule[RECORD_LABEL_SIZE];
    char id[RECORD_ID_SIZE];
    char label[RECORD_LABEL_SIZE];
} shared_key;

/* An array of shared_key to unref: by rule as the policy in force has them, then as tenants are. */
GPtrArray *shares_read(monitor *watching);

#endif
