/* What makes an engine give the same answers on every run. */
#ifndef RATION_TESTS_FUZZ_CHANCE_H
#define RATION_TESTS_FUZZ_CHANCE_H

#include "support/random.h"

#include <sodium.h>

static uint64_t chance_seed;

static inline uint32_t chance_number(void)
{
    return (uint32_t)random_up_to(&chance_seed, UINT32_MAX);
}

static inline void chance_fill(void *const bytes, const size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)chance_number();
}

/* Hash keys and tickets start again from the same values. */
static inline void chance_restart(void)
{
    static randombytes_implementation seeded = {.random = chance_number, .buf = chance_fill};
    randombytes_set_implementation(&seeded);
    if (sodium_init() < 0)
        abort();
    chance_seed = 1;
}

#endif
