/* A lock for sections of nanoseconds to microseconds. Zeroed memory is unlocked. */
#ifndef RATION_CORE_BASE_SPINLOCK_H
#define RATION_CORE_BASE_SPINLOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#define RN_CACHE_LINE 64

typedef struct rn_spinlock {
    atomic_bool held;
} rn_spinlock;

/* A moment's wait for another core. */
static inline void rn_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

void rn_lock_contended(rn_spinlock *lock);

static inline bool rn_try_lock(rn_spinlock *lock)
{
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void rn_lock(rn_spinlock *lock)
{
    if (!rn_try_lock(lock))
        rn_lock_contended(lock);
}

static inline void rn_unlock(rn_spinlock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif
