/* With COUNTS_ALLOCATIONS, counts the allocations of every library in the process, by standing in
 * for glibc's. A sanitizer brings its own, so leave it undefined under one. */
#ifndef RATION_TESTS_ALLOCATIONS_H
#define RATION_TESTS_ALLOCATIONS_H

#include <malloc.h>
#include <ration/ration.h>
#include <stdlib.h>

static long allocations __attribute__((unused));

#ifdef COUNTS_ALLOCATIONS
// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

RATION_API void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

RATION_API void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

RATION_API void *realloc(void *block, size_t size)
{
    allocations++;
    return __libc_realloc(block, size);
}

RATION_API void *aligned_alloc(size_t alignment, size_t size)
{
    allocations++;
    return __libc_memalign(alignment, size);
}
#endif

#endif
