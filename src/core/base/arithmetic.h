/* Exact arithmetic. A count times a period needs up to 106 bits. */
#ifndef RATION_CORE_BASE_ARITHMETIC_H
#define RATION_CORE_BASE_ARITHMETIC_H

#include <stdint.h>

typedef unsigned __int128 rn_wide;

/* For the steps of a decision that profiles showed the compiler to leave as calls. */
#define RN_ALWAYS_INLINE static inline __attribute__((always_inline))

/* For a rare way round, which would otherwise take registers from the common one. */
#define RN_NEVER_INLINE static __attribute__((noinline))

#define RN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RN_MAX(a, b) ((a) > (b) ? (a) : (b))

/* a - b, or 0 if b is greater. */
static inline rn_wide rn_excess(rn_wide a, rn_wide b)
{
    return a > b ? a - b : 0;
}

/* Nearly every dividend fits one word, where division is one instruction and not a call. */
static inline rn_wide rn_divide(rn_wide dividend, uint64_t divisor)
{
    return dividend >> 64 ? dividend / divisor : (uint64_t)dividend / divisor;
}

/* A divisor that serves many times. With its inverse a division is two multiplications, which on
 * most processors is several times as fast. */
typedef struct rn_divisor {
    uint64_t value;   /* above 0 */
    uint64_t inverse; /* or 0, for one that serves once */
} rn_divisor;

static inline rn_divisor rn_divisor_of(uint64_t value)
{
    return (rn_divisor){value, UINT64_MAX / value};
}

/* The estimate is never too high, and at most 1 too low. */
RN_ALWAYS_INLINE uint64_t rn_quotient(uint64_t dividend, rn_divisor divisor)
{
    if (!divisor.inverse)
        return dividend / divisor.value;
    uint64_t low = (uint64_t)((rn_wide)dividend * divisor.inverse >> 64);
    return low + (dividend - low * divisor.value >= divisor.value);
}

static inline rn_wide rn_divide_up(rn_wide dividend, uint64_t divisor)
{
    return rn_divide(dividend + (divisor - 1), divisor);
}

#endif
