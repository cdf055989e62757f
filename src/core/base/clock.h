/* The time of one handle: an injected clock, or the wall clock's time at the start plus the time
 * that has elapsed since, a suspend included. A later jump of the wall clock does not move it, and
 * is noted in `jumps` for those who need the calendar.
 *
 * Where the kernel itself trusts the cycle counter, a reading is that counter scaled from the last
 * anchor, which costs less than half of clock_gettime. An anchor serves for about a millisecond,
 * so the error, about a microsecond, never adds up. */
#ifndef RATION_CORE_BASE_CLOCK_H
#define RATION_CORE_BASE_CLOCK_H

#include "core/base/jumps.h"

#include <ration/ration.h>
#include <stdatomic.h>

/* Times are kept this far below overflow, so that adding two periods is safe. */
#define RN_LATEST_NS (INT64_MAX - 2 * RATION_MAX_PERIOD)

#define RN_MIN_JUMP_NS (10 * RATION_MILLISECOND) /* a smaller one is ignored */
#define RN_KEPT_STEPS 8

typedef struct rn_clock {
    ration_clock injected;

    /* The anchor. `version` is odd while it is being replaced. */
    _Atomic uint64_t version;
    _Atomic uint64_t anchor_cycles;
    _Atomic uint64_t span_cycles; /* how long it serves; 0 if not at all */
    _Atomic uint64_t ns_per_cycle_q32;
    _Atomic int64_t anchor_ns;

    _Atomic int64_t offset_ns; /* from CLOCK_BOOTTIME */
    _Atomic int64_t anchor_elapsed_ns;
    uint64_t cycles_before_anchor; /* for the thread that made `version` odd */
    bool counts_cycles;

    rn_jumps jumps; /* in nanoseconds, unless the owner sets another tick before any use */
    _Atomic uint64_t step_count;
    _Atomic int64_t steps_ns[RN_KEPT_STEPS]; /* the sizes of the latest jumps, as a ring */
} rn_clock;

void rn_clock_init(rn_clock *clock, const ration_clock *injected);
int64_t rn_clock_read(rn_clock *clock);

/* Moves a system clock for good, to go on from an earlier run's, whose last jump is given in ticks.
 * Only before any of its times has been kept. */
void rn_clock_resume(rn_clock *clock, int64_t length_ns, rn_jump jump, bool moves_windows);
void rn_clock_sleep(const rn_clock *clock, int64_t length_ns);

static inline uint64_t rn_cycles(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

#define RN_ACQUIRE(field) atomic_load_explicit(&(field), memory_order_acquire)

/* The time by the cycle counter alone. False if that takes rn_clock_read. */
static inline bool rn_clock_glance(rn_clock *clock, int64_t *now_ns)
{
    uint64_t version = RN_ACQUIRE(clock->version);
    uint64_t span_cycles = RN_ACQUIRE(clock->span_cycles);
    if (!span_cycles)
        return false;
    uint64_t cycles = rn_cycles() - RN_ACQUIRE(clock->anchor_cycles);
    uint64_t elapsed_ns = cycles * RN_ACQUIRE(clock->ns_per_cycle_q32) >> 32;
    *now_ns = RN_ACQUIRE(clock->anchor_ns) + (int64_t)elapsed_ns;
    return cycles < span_cycles && RN_ACQUIRE(clock->version) == (version & ~UINT64_C(1));
}

/* Nanoseconds since the Unix epoch, from 0 to RN_LATEST_NS. */
static inline int64_t rn_clock_now_ns(rn_clock *clock)
{
    int64_t now_ns = 0;
    return rn_clock_glance(clock, &now_ns) ? now_ns : rn_clock_read(clock);
}

#endif
