#include "core/base/spinlock.h"

#include <sched.h>
#include <time.h>

enum {
    SPINS = 256,
    YIELDS = 64
};

/* A holder that keeps the lock past the spins has lost its core. Yielding gives it back, unless
 * the waiter has a real-time priority, which only sleeping sets aside. */
static void back_off(unsigned attempt)
{
    if (attempt >= SPINS + YIELDS) {
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    } else if (attempt >= SPINS) {
        sched_yield();
    } else {
        rn_relax();
    }
}

void rn_lock_contended(rn_spinlock *lock)
{
    unsigned attempt = 0;
    do {
        while (atomic_load_explicit(&lock->held, memory_order_relaxed))
            back_off(attempt++);
    } while (!rn_try_lock(lock));
}
