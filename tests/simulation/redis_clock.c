/* Preloaded into redis-server, so that TIME and expiry follow the simulation's clock. That is a
 * count of microseconds in the file that RATION_CLOCK_FILE names. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static _Atomic int64_t *now_us;

__attribute__((constructor)) static void map_clock(void)
{
    const char *path = getenv("RATION_CLOCK_FILE");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        abort();
    now_us = mmap(NULL, sizeof *now_us, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int gettimeofday(struct timeval *time, void *zone)
{
    (void)zone;
    int64_t us = now_us ? *now_us : 0;
    *time = (struct timeval){us / 1000000, us % 1000000};
    return 0;
}
