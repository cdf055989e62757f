/* The memory of one store, under a cap. Each table draws through an account, which has a small
 * part of the cap to itself and competes for the rest. Any thread may call.
 *
 * Table pages all have one size and are cut from chunks that grow to a huge page: there is no
 * fragmentation, and a lookup rarely misses the TLB. Chunks are kept until the pool goes. */
#ifndef RATION_CORE_BASE_POOL_H
#define RATION_CORE_BASE_POOL_H

#include "core/base/spinlock.h"

#include <stddef.h>

#define RN_PAGE_BYTES 2560

typedef struct rn_pool {
    rn_spinlock lock;
    size_t cap_bytes;
    size_t used_bytes;
    size_t shared_bytes; /* used beyond the accounts' own parts */
    size_t account_count;
    struct rn_link *chunks;
    struct rn_link *free_pages;
    char *uncut;
    size_t uncut_bytes;
    size_t chunk_bytes;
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

/* The takers return NULL when the cap or the system says no. Nothing is zeroed. */
void *rn_take_page(rn_account *account);
void rn_return_page(rn_account *account, void *page);
void *rn_take_bytes(rn_account *account, size_t size);
void *rn_take_lines(rn_account *account, size_t size); /* a multiple of RN_CACHE_LINE, aligned */
void rn_return_bytes(rn_account *account, void *memory, size_t size);

/* Returns the end of an allocation from rn_take_bytes. It may move the rest, and cannot fail. */
void *rn_shrink_bytes(rn_account *account, void *memory, size_t size, size_t new_size);

#endif
