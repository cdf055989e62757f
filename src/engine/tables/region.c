#include "engine/tables/region.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)
#define LEAST_MAPPED_SIZE ((size_t)64 << 10)

rn_region rn_region_new(size_t size)
{
    if (size < LEAST_MAPPED_SIZE) {
        char *block = g_malloc0(size);
        return (rn_region){block, block + size, block, 0};
    }
    /* What is never touched takes no memory, so there is no need to cut off the ends. */
    size_t mapped_size = size + HUGE_PAGE_SIZE;
    char *block =
        mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        g_error("out of memory");
    char *start = block + -(uintptr_t)block % HUGE_PAGE_SIZE;
    madvise(block, mapped_size, MADV_NOHUGEPAGE);
    madvise(start, size - size % HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    return (rn_region){start, start + size, block, mapped_size};
}

void rn_region_free(const rn_region *region)
{
    if (region->mapped_size)
        munmap(region->block, region->mapped_size);
    else
        g_free(region->block);
}
