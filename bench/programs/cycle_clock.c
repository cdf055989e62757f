/* For bench/count to preload. Under valgrind a system call takes so long that Ration would seldom
 * trust the cycle counter, and would run other code than it does in use. */
#include <time.h>
#include <x86intrin.h>

#define SECOND_NS 1000000000

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    unsigned long long time_ns = __rdtsc() / 4;
    *time = (struct timespec){(time_t)(time_ns / SECOND_NS), (long)(time_ns % SECOND_NS)};
    return 0;
}
