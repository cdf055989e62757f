/* The busiest tenants of the rules with `fair_by`, in fixed room. All threads write to one record,
 * as a check and its settlement may come to any two. Its pages stay untouched without such a rule.
 *
 * A tenant's hash picks a set. In a full set only one tenant can give way: the smallest of the rule
 * that has most of the set, as units of different rules cannot be compared. It gives way to one of
 * a rule that has less of the set, or to one whose single request is larger than all of its own.
 * Else it does so at most once a second, which gives each newcomer time to outgrow a flood. */
#ifndef RATION_SERVER_MONITOR_SHARE_RECORD_H
#define RATION_SERVER_MONITOR_SHARE_RECORD_H

#include "server/monitor/estimates.h"
#include "server/monitor/recent_use.h"
#include "server/monitor/record.h"

#define SHARE_SETS 256
#define SHARE_WAYS 8

/* A tenant as people see it. */
typedef struct tenant_identity {
    uint64_t secrecy; /* under which the labels were written: see record_secrecy */
    char rule[RECORD_LABEL_SIZE];
    char key_id[RECORD_ID_SIZE];
    char key[RECORD_LABEL_SIZE];
    char name[RECORD_LABEL_SIZE];
} tenant_identity;

typedef struct recorded_tenant {
    size_t rule_index;
    uint64_t weight;  /* in its last request */
    uint32_t tenancy; /* differs from that of those who had its place before */
    recent_use use;
} recorded_tenant;

typedef struct share_set {
    rn_spinlock lock;
    int64_t intake_at_us;
    uint64_t tags[SHARE_WAYS]; /* 0 where there is no tenant */
    recorded_tenant tenants[SHARE_WAYS];
} share_set;

typedef struct share_record {
    share_set *sets;
    tenant_identity (*identities)[SHARE_WAYS]; /* under the lock of their set */
    estimate_set *estimates;
} share_record;

void share_record_init(share_record *record);
void share_record_destroy(share_record *record);

/* A ration_share_fn whose context is a record. */
void share_record_add(void *context, const ration_share *share);

#endif
