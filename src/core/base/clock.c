#include "core/base/clock.h"

#include "core/base/arithmetic.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ANCHOR_SPAN_CYCLES (UINT64_C(1) << 21)
#define MIN_ANCHOR_GAP_NS 250000                    /* shorter than the span on any processor */
#define MAX_SLOPE_GAP_NS (100 * RATION_MILLISECOND) /* a longer one may hold a suspend */
#define MAX_BRACKET_NS 50000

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

/* How far the wall clock is ahead of elapsed time. It errs low, and tries again if the thread was
 * held up between the readings. */
static int64_t measure_offset_ns(void)
{
    int64_t offset_ns = 0;
    int64_t narrowest_ns = INT64_MAX;
    for (int tries = 0; tries < 8 && narrowest_ns > MAX_BRACKET_NS; tries++) {
        int64_t before_ns = system_ns(CLOCK_BOOTTIME);
        int64_t wall_ns = system_ns(CLOCK_REALTIME);
        int64_t after_ns = system_ns(CLOCK_BOOTTIME);
        if (after_ns - before_ns < narrowest_ns) {
            narrowest_ns = after_ns - before_ns;
            offset_ns = wall_ns - after_ns;
        }
    }
    return offset_ns;
}

/* NTP slews both clocks alike, so they part only when the wall clock is set. */
static void watch_wall_clock(rn_clock *clock, int64_t now_ns)
{
    int64_t known_ns = clock->jumps.skew_ns;
    if (llabs(system_ns(CLOCK_REALTIME) - now_ns - known_ns) < RN_MIN_JUMP_NS)
        return;
    int64_t skew_ns = measure_offset_ns() - clock->offset_ns;
    if (llabs(skew_ns) < RN_MIN_JUMP_NS / 2)
        skew_ns = 0;
    if (llabs(skew_ns - known_ns) < RN_MIN_JUMP_NS)
        return;
    rn_jumps_set(&clock->jumps, now_ns, skew_ns, known_ns);
    clock->jumps.moves_windows = true;
    clock->steps_ns[clock->step_count % RN_KEPT_STEPS] = skew_ns - known_ns;
    clock->step_count++;
}

/* Every error here makes the clock late, never early: the anchor's cycle count is read after the
 * time, and the slope is taken over the widest bracket. */
static int64_t set_anchor(rn_clock *clock)
{
    uint64_t before = clock->counts_cycles ? rn_cycles() : 0;
    int64_t elapsed_ns = system_ns(CLOCK_BOOTTIME);
    uint64_t after = clock->counts_cycles ? rn_cycles() : 0;

    uint64_t widest = after - clock->cycles_before_anchor;
    uint64_t narrowest = before - clock->anchor_cycles;
    bool measured = before > clock->anchor_cycles && widest - narrowest < widest / 512 &&
                    elapsed_ns - clock->anchor_elapsed_ns < MAX_SLOPE_GAP_NS;
    if (measured) {
        rn_wide slope = ((rn_wide)(elapsed_ns - clock->anchor_elapsed_ns) << 32) / widest;
        measured = slope < (rn_wide)8 << 32; /* else the counter was reset */
        /* Less 500 ppm, the most that NTP slows the system's clocks. */
        RELEASE(clock->ns_per_cycle_q32, (uint64_t)(slope - slope / 2000));
    }

    int64_t now_ns = elapsed_ns + clock->offset_ns;
    watch_wall_clock(clock, now_ns);
    clock->cycles_before_anchor = before;
    RELEASE(clock->anchor_elapsed_ns, elapsed_ns);
    RELEASE(clock->anchor_cycles, after);
    RELEASE(clock->anchor_ns, now_ns);
    RELEASE(clock->span_cycles, measured ? ANCHOR_SPAN_CYCLES : 0);
    return now_ns;
}

void rn_clock_init(rn_clock *clock, const ration_clock *injected)
{
    *clock = (rn_clock){.injected = *injected, .anchor_cycles = UINT64_MAX, .jumps.tick_ns = 1};
    if (injected->now_ns)
        return;
    clock->counts_cycles = kernel_counts_cycles();
    clock->offset_ns = measure_offset_ns();
    set_anchor(clock);
}

int64_t rn_clock_read(rn_clock *clock)
{
    if (clock->injected.now_ns) {
        int64_t now_ns = clock->injected.now_ns(clock->injected.context);
        return RN_MIN(RN_MAX(now_ns, 0), RN_LATEST_NS);
    }
    uint64_t version = RN_ACQUIRE(clock->version) & ~UINT64_C(1);
    int64_t elapsed_ns = system_ns(CLOCK_BOOTTIME);
    if (elapsed_ns - RN_ACQUIRE(clock->anchor_elapsed_ns) < MIN_ANCHOR_GAP_NS ||
        !atomic_compare_exchange_strong(&clock->version, &version, version + 1))
        return elapsed_ns + RN_ACQUIRE(clock->offset_ns);
    int64_t now_ns = set_anchor(clock);
    RELEASE(clock->version, version + 2);
    return now_ns;
}

void rn_clock_resume(rn_clock *clock, int64_t length_ns, rn_jump jump, bool moves_windows)
{
    /* As the holder of the anchor, so that no reader takes the move for a jump. */
    uint64_t version;
    do {
        version = RN_ACQUIRE(clock->version) & ~UINT64_C(1);
    } while (!atomic_compare_exchange_weak(&clock->version, &version, version + 1));
    clock->offset_ns += length_ns;
    clock->anchor_ns += length_ns;
    int64_t tick_ns = clock->jumps.tick_ns;
    rn_jumps_set(&clock->jumps, jump.at * tick_ns, jump.skew * tick_ns,
                 jump.earlier_skew * tick_ns);
    clock->jumps.moves_windows = moves_windows;
    RELEASE(clock->version, version + 2);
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
