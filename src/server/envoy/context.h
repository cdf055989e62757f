/* What planning a request and answering it share. */
#ifndef RATION_SERVER_ENVOY_CONTEXT_H
#define RATION_SERVER_ENVOY_CONTEXT_H

#include "server/envoy/arena.h"
#include "server/envoy/match.h"
#include "server/envoy/service.h"

#define ENVOY_MAX_DESCRIPTORS 256
#define ENVOY_MAX_HEADERS 6 /* as many as rate_headers_append writes */

/* A call makes one request to the engine for each group that its descriptors use, in this order. */
typedef enum envoy_group {
    GROUP_REFUND,
    GROUP_CHECK,
    GROUP_COUNT
} envoy_group;

typedef enum envoy_match_kind {
    ITEM_UNMATCHED,
    ITEM_UNLIMITED,
    ITEM_COUNTED,
    ITEM_MERGED /* into an earlier item with the same key */
} envoy_match_kind;

/* What became of one descriptor. It points to nothing of the config, which may be replaced. */
typedef struct envoy_item {
    envoy_match_kind kind;
    envoy_group group;
    unsigned rule; /* its place in the group's decision */
    unsigned unit;
    bool overdraws;
    size_t key_at, name_at;     /* in the plan's texts; the name is terminated */
    ration_direct_limit direct; /* without its key's `data` */
} envoy_item;

/* As bytes, a plan is this, then its items unless it is native, then its texts. */
typedef struct envoy_plan_head {
    size_t descriptor_count;
    bool is_native; /* one request to the policy */
    unsigned rule_counts[GROUP_COUNT];
} envoy_plan_head;

typedef struct envoy_status_parts {
    Rls__Status status;
    Rls__Limit limit;
    Rls__Duration until_reset;
} envoy_status_parts;

struct envoy_context {
    envoy_settings settings;
    decider *decider;
    envoy_config *config; /* held; the service's, as of the last request */
    envoy_arena arena;

    envoy_plan_head head;
    envoy_item items[ENVOY_MAX_DESCRIPTORS];
    const envoy_limit *limits[ENVOY_MAX_DESCRIPTORS];
    GString *texts;
    GString *plan;

    Rls__Response response;
    envoy_status_parts status_parts[ENVOY_MAX_DESCRIPTORS];
    Rls__Status *statuses[ENVOY_MAX_DESCRIPTORS];
    Rls__Header header_parts[ENVOY_MAX_HEADERS];
    Rls__Header *headers[ENVOY_MAX_HEADERS];
    GString *header_lines;
};

/* The config in force, or NULL. It lasts until the next call. */
const envoy_config *envoy_context_config(envoy_context *context);

/* NULL for a unit that lines up with the epoch. It lasts as long as the service. */
ration_calendar *envoy_calendar(const envoy_service *service, unsigned unit);

#endif
