/* What a rule read of a request that it denied, besides the key, so that it can be explained. */
#ifndef RATION_SERVER_MONITOR_DENIED_REQUEST_H
#define RATION_SERVER_MONITOR_DENIED_REQUEST_H

#include <ration/engine.h>

#define DENIED_ATTRIBUTES_SIZE 496

typedef struct denied_request {
    uint64_t cost;
    uint32_t tier;                           /* from 1; 0 for the rule's own terms */
    uint32_t size;                           /* of what follows, which is in use */
    char attributes[DENIED_ATTRIBUTES_SIZE]; /* as many as fit */
} denied_request;

typedef struct denied_attribute {
    const char *name, *value; /* for people */
    bool is_whole;
} denied_attribute;

/* While the request lasts. It allocates nothing. */
void denied_request_write(denied_request *self, const ration_denial *denial,
                          const ration_rule_detail *detail);

/* Start `at` from 0. False after the last. */
bool denied_request_next(const denied_request *self, size_t *at, denied_attribute *attribute);

#endif
