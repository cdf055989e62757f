/* How far ration_engine_renew_usage has got. Start from zero. */
#ifndef RATION_ENGINE_RENEWAL_H
#define RATION_ENGINE_RENEWAL_H

#include <stddef.h>
#include <stdint.h>

typedef struct rn_renewal {
    uint64_t generation_number;
    size_t rule_index;
    char *cursor; /* to g_free */
} rn_renewal;

#endif
