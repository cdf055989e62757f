#include "core/base/clock.h"

#include "core/base/arithmetic.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ANCHOR_SPAN_CYCLES (UINT64_C(1) << 21)
#define MIN_ANCHOR_GAP_NS 250000 /* shorter than the span on any processor */

#define RELEASE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

static int64_t system_ns(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return time.tv_sec * RATION_SECOND + time.tv_nsec;
}

static bool kernel_counts_cycles(void)
{
    char name[4];
    int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                    O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool counts = read(file, name, sizeof name) == sizeof name && !memcmp(name, "tsc\n", 4);
    close(file);
    return counts;
}

/* Every error here makes the clock late, never early: the wall clock is read before the monotonic
 * one, the anchor's cycle count after it, and the slope is taken over the widest bracket. */
static int64_t set_anchor(rn_clock *clock)
{
    int64_t wall_ns = system_ns(CLOCK_REALTIME);
    uint64_t before = clock->counts_cycles ? rn_cycles() : 0;
    int64_t monotonic_ns = system_ns(CLOCK_MONOTONIC);
    uint64_t after = clock->counts_cycles ? rn_cycles() : 0;

    uint64_t widest = after - clock->cycles_before_anchor;
    uint64_t narrowest = before - clock->anchor_cycles;
    bool measured = before > clock->anchor_cycles && widest - narrowest < widest / 512;
    if (measured) {
        rn_wide slope = ((rn_wide)(monotonic_ns - clock->anchor_monotonic_ns) << 32) / widest;
        measured = slope < (rn_wide)8 << 32; /* else the counter was reset, as by a suspend */
        /* Less 500 ppm, the most that NTP slows the monotonic clock. */
        RELEASE(clock->ns_per_cycle_q32, (uint64_t)(slope - slope / 2000));
    }

    int64_t offset_ns = RN_MAX(clock->offset_ns, wall_ns - monotonic_ns);
    clock->cycles_before_anchor = before;
    RELEASE(clock->offset_ns, offset_ns);
    RELEASE(clock->anchor_monotonic_ns, monotonic_ns);
    RELEASE(clock->anchor_cycles, after);
    RELEASE(clock->anchor_ns, monotonic_ns + offset_ns);
    RELEASE(clock->span_cycles, measured ? ANCHOR_SPAN_CYCLES : 0);
    return monotonic_ns + offset_ns;
}

void rn_clock_init(rn_clock *clock, const ration_clock *injected)
{
    *clock = (rn_clock){.injected = *injected, .anchor_cycles = UINT64_MAX};
    if (injected->now_ns)
        return;
    clock->counts_cycles = kernel_counts_cycles();
    clock->offset_ns = -system_ns(CLOCK_MONOTONIC);
    set_anchor(clock);
}

int64_t rn_clock_read(rn_clock *clock)
{
    if (clock->injected.now_ns) {
        int64_t now_ns = clock->injected.now_ns(clock->injected.context);
        return RN_MIN(RN_MAX(now_ns, 0), RN_LATEST_NS);
    }
    uint64_t version = RN_ACQUIRE(clock->version) & ~UINT64_C(1);
    int64_t monotonic_ns = system_ns(CLOCK_MONOTONIC);
    if (monotonic_ns - RN_ACQUIRE(clock->anchor_monotonic_ns) < MIN_ANCHOR_GAP_NS ||
        !atomic_compare_exchange_strong(&clock->version, &version, version + 1))
        return monotonic_ns + RN_ACQUIRE(clock->offset_ns);
    int64_t now_ns = set_anchor(clock);
    RELEASE(clock->version, version + 2);
    return now_ns;
}

void rn_clock_advance(rn_clock *clock, int64_t length_ns)
{
    clock->offset_ns += length_ns;
    clock->anchor_ns += length_ns;
}

void rn_clock_sleep(const rn_clock *clock, int64_t length_ns)
{
    if (clock->injected.sleep_ns) {
        clock->injected.sleep_ns(clock->injected.context, length_ns);
        return;
    }
    int64_t until_ns = system_ns(CLOCK_MONOTONIC) + length_ns;
    struct timespec until = {until_ns / RATION_SECOND, until_ns % RATION_SECOND};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
