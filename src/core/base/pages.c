#include "core/base/pages.h"

#include "core/base/arithmetic.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define FIRST_CHUNK_BYTES ((size_t)4 << 10)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

typedef struct rn_page {
    union {
        char bytes[RN_PAGE_BYTES];
        struct {
            struct rn_page *next, **link; /* while it is free; `link` points at it */
        };
    };
    rn_page_owner owner; /* with no lock while it is free */
} rn_page;

typedef struct rn_page_chunk {
    struct rn_page_chunk *previous;
    size_t size;
    size_t count; /* of its pages that have been cut, and never 0 */
    _Alignas(16) rn_page pages[];
} chunk;

static void drop_chunk(rn_pages *pages)
{
    chunk *last = pages->last_chunk;
    pages->last_chunk = last->previous;
    free(last);
}

void rn_pages_destroy(rn_pages *pages)
{
    while (pages->last_chunk)
        drop_chunk(pages);
}

static rn_page *cut(rn_pages *pages)
{
    chunk *last = pages->last_chunk;
    if (!last || last->count == (last->size - sizeof *last) / sizeof(rn_page)) {
        size_t size = last ? RN_MIN(2 * last->size, HUGE_PAGE_BYTES) : FIRST_CHUNK_BYTES;
        last = aligned_alloc(size == HUGE_PAGE_BYTES ? size : RN_CACHE_LINE, size);
        if (!last)
            return NULL;
        if (size == HUGE_PAGE_BYTES)
            madvise(last, size, MADV_HUGEPAGE);
        *last = (chunk){.previous = pages->last_chunk, .size = size};
        pages->last_chunk = last;
    }
    pages->count++;
    return &last->pages[last->count++];
}

static rn_page *unlist(rn_pages *pages, rn_page *page)
{
    *page->link = page->next;
    if (page->next)
        page->next->link = page->link;
    pages->free_count--;
    return page;
}

void rn_pages_hand_over(void *page, rn_page_owner owner)
{
    ((rn_page *)page)->owner = owner;
    atomic_store_explicit(owner.address, page, memory_order_relaxed);
}

bool rn_pages_take(rn_pages *pages, rn_page_owner owner)
{
    rn_page *page = pages->free ? unlist(pages, pages->free) : cut(pages);
    if (page)
        rn_pages_hand_over(page, owner);
    return page != NULL;
}

void rn_pages_return(rn_pages *pages, void *page)
{
    rn_page *freed = page;
    freed->owner.lock = NULL;
    freed->next = pages->free;
    freed->link = &pages->free;
    if (freed->next)
        freed->next->link = &freed->next;
    pages->free = freed;
    pages->free_count++;
}

bool rn_pages_shrink(rn_pages *pages)
{
    if (!pages->free)
        return false;
    rn_page *last = &pages->last_chunk->pages[pages->last_chunk->count - 1];
    rn_page_owner owner = last->owner;
    if (!owner.lock) {
        unlist(pages, last);
    } else if (rn_try_lock(owner.lock)) {
        rn_pages_hand_over(memcpy(unlist(pages, pages->free), last, RN_PAGE_BYTES), owner);
        rn_unlock(owner.lock);
    } else {
        return false;
    }
    pages->count--;
    if (--pages->last_chunk->count == 0)
        drop_chunk(pages);
    return true;
}
