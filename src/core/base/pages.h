/* Table pages. They all have one size and are cut from chunks that grow to a huge page, so a lookup
 * rarely misses the TLB. Each knows its owner, which lets the last one move into any free place:
 * free pages go back to the system however scattered they are. The caller holds the pool's lock. */
#ifndef RATION_CORE_BASE_PAGES_H
#define RATION_CORE_BASE_PAGES_H

#include "core/base/spinlock.h"

#include <stddef.h>

#define RN_PAGE_BYTES 2560

/* Whoever uses the page holds `lock`, and finds the page through `*address`. */
typedef struct rn_page_owner {
    rn_spinlock *lock;
    void *_Atomic *address;
} rn_page_owner;

/* Starts from zero. */
typedef struct rn_pages {
    struct rn_page_chunk *last_chunk;
    struct rn_page *free;
    size_t count; /* that have been cut */
    size_t free_count;
} rn_pages;

void rn_pages_destroy(rn_pages *pages);

/* Sets the owner's address. False if the system has no memory. */
bool rn_pages_take(rn_pages *pages, rn_page_owner owner);
void rn_pages_return(rn_pages *pages, void *page);
void rn_pages_hand_over(void *page, rn_page_owner owner);

/* Does away with one free page. False if there is none, or the page that must move is in use. */
bool rn_pages_shrink(rn_pages *pages);

#endif
