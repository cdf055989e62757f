#include "server/heap.h"

#include <malloc.h>
#include <stdatomic.h>

enum {
    LARGE_SIZE = 4 << 20,
    KEPT_SIZE = 64 << 10,
    TIDYINGS_PER_TRIM = 10,

    /* A serving thread lets go of a replaced policy within a second, and the engine frees it within
     * the next. */
    TRIMS_AFTER_RELEASE = 4
};

static atomic_int trims_due;

/* Left alone, glibc raises both thresholds to the largest chunk ever freed, and the heap of each
 * thread then keeps up to 64 MiB at its end, which no trim reaches. */
void heap_configure(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGE_SIZE);
    mallopt(M_TRIM_THRESHOLD, KEPT_SIZE);
    mallopt(M_TOP_PAD, KEPT_SIZE);
}

void heap_note_release(void)
{
    malloc_trim(0);
    trims_due = TRIMS_AFTER_RELEASE;
}

/* Without a trim, one allocation in use keeps all that a burst has freed below it. */
void heap_tidy(void)
{
    static unsigned count;
    if (trims_due > 0)
        trims_due--;
    else if (++count % TIDYINGS_PER_TRIM != 0)
        return;
    malloc_trim(0);
}
