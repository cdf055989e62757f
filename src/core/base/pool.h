/* The memory of one store, under a cap. Each table draws through an account, which has a small
 * part of the cap to itself and competes for the rest. Any thread may call.
 *
 * The cap is on the bytes in use. What is free is kept for reuse, but goes back to the system
 * before the pool would hold much more than the cap. */
#ifndef RATION_CORE_BASE_POOL_H
#define RATION_CORE_BASE_POOL_H

#include "core/base/pages.h"
#include "core/base/slabs.h"

typedef struct rn_pool {
    rn_spinlock lock;
    size_t cap_bytes;
    size_t used_bytes;
    size_t shared_bytes; /* used beyond the accounts' own parts */
    size_t account_count;
    size_t large_bytes; /* from malloc */
    rn_pages pages;
    rn_slabs slabs;
} rn_pool;

typedef struct rn_account {
    rn_pool *pool;
    bool gives_way; /* what it returns serves the others first */
    size_t own_bytes;
    size_t shared_bytes;
} rn_account;

void rn_pool_init(rn_pool *pool, size_t cap_bytes);
void rn_pool_destroy(rn_pool *pool);
size_t rn_pool_used_bytes(rn_pool *pool);

void rn_account_open(rn_account *account, rn_pool *pool);
void rn_account_close(rn_account *account);

/* The takers fail when the cap or the system says no. Nothing is zeroed. */

/* These three are for the holder of the owner's lock. The page may move whenever that is free. */
bool rn_take_page(rn_account *account, rn_page_owner owner);
void rn_return_page(rn_account *account, void *page);
void rn_hand_over_page(rn_account *account, void *page, rn_page_owner owner);

/* Aligned to 16 bytes up to RN_SLAB_MOST_BYTES, and to 8 above. */
void *rn_take_bytes(rn_account *account, size_t size);
void rn_return_bytes(rn_account *account, void *memory, size_t size);

void *rn_take_lines(rn_account *account, size_t size); /* a multiple of RN_CACHE_LINE, aligned */
void rn_return_lines(rn_account *account, void *memory, size_t size);

/* Returns the end of an allocation from rn_take_bytes. It may move the rest, and cannot fail. */
void *rn_shrink_bytes(rn_account *account, void *memory, size_t size, size_t new_size);

#endif
