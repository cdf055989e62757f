#include "core/base/pool.h"

#include "core/base/arithmetic.h"

#include <stdlib.h>
#include <sys/mman.h>

#define FIRST_CHUNK_BYTES ((size_t)4 << 10)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define MALLOC_OVERHEAD_BYTES 16
#define MIN_OWN_BYTES (RN_PAGE_BYTES + 512) /* an empty table and its first page */

typedef struct rn_link {
    struct rn_link *next;
} rn_link;

static void push(rn_link **list, void *memory)
{
    rn_link *link = memory;
    link->next = *list;
    *list = link;
}

void rn_pool_init(rn_pool *pool, size_t cap_bytes)
{
    *pool = (rn_pool){.cap_bytes = cap_bytes, .chunk_bytes = FIRST_CHUNK_BYTES};
}

void rn_pool_destroy(rn_pool *pool)
{
    while (pool->chunks) {
        rn_link *chunk = pool->chunks;
        pool->chunks = chunk->next;
        free(chunk);
    }
}

size_t rn_pool_used_bytes(rn_pool *pool)
{
    rn_lock(&pool->lock);
    size_t used_bytes = pool->used_bytes;
    rn_unlock(&pool->lock);
    return used_bytes;
}

void rn_account_open(rn_account *account, rn_pool *pool)
{
    *account = (rn_account){.pool = pool};
    rn_lock(&pool->lock);
    pool->account_count++;
    rn_unlock(&pool->lock);
}

void rn_account_close(rn_account *account)
{
    rn_lock(&account->pool->lock);
    account->pool->account_count--;
    rn_unlock(&account->pool->lock);
}

/* An account owns a 64th of the cap, or less where that would set aside more than an eighth in
 * all. It gets its part even if the rest is taken, as happens to a rule added during a flood. */
static bool debit(rn_account *account, size_t size)
{
    rn_pool *pool = account->pool;
    size_t own_limit = pool->cap_bytes / RN_MAX(64, 8 * pool->account_count);
    own_limit = RN_MAX(own_limit, MIN_OWN_BYTES);
    size_t own = RN_MIN(size, (size_t)rn_excess(own_limit, account->own_bytes));
    size_t shared = size - own;
    if (shared && pool->shared_bytes + shared + own_limit * pool->account_count > pool->cap_bytes)
        return false;
    account->own_bytes += own;
    account->shared_bytes += shared;
    pool->shared_bytes += shared;
    pool->used_bytes += size;
    return true;
}

/* The own part is freed first, so that what a table keeps after a flood does not fill it. */
static void credit(rn_account *account, size_t size)
{
    size_t shared = account->gives_way ? RN_MIN(size, account->shared_bytes)
                                       : (size_t)rn_excess(size, account->own_bytes);
    account->own_bytes -= size - shared;
    account->shared_bytes -= shared;
    account->pool->shared_bytes -= shared;
    account->pool->used_bytes -= size;
}

static bool add_chunk(rn_pool *pool)
{
    size_t size = pool->chunk_bytes;
    char *chunk = aligned_alloc(size == HUGE_PAGE_BYTES ? size : RN_CACHE_LINE, size);
    if (!chunk)
        return false;
    if (size == HUGE_PAGE_BYTES)
        madvise(chunk, size, MADV_HUGEPAGE);
    push(&pool->chunks, chunk);
    pool->uncut = chunk + RN_CACHE_LINE;
    pool->uncut_bytes = size - RN_CACHE_LINE;
    pool->chunk_bytes = RN_MIN(2 * size, HUGE_PAGE_BYTES);
    return true;
}

static void *next_page(rn_pool *pool)
{
    rn_link *page = pool->free_pages;
    if (page) {
        pool->free_pages = page->next;
        return page;
    }
    if (pool->uncut_bytes < RN_PAGE_BYTES && !add_chunk(pool))
        return NULL;
    pool->uncut += RN_PAGE_BYTES;
    pool->uncut_bytes -= RN_PAGE_BYTES;
    return pool->uncut - RN_PAGE_BYTES;
}

void *rn_take_page(rn_account *account)
{
    void *page = NULL;
    rn_lock(&account->pool->lock);
    if (debit(account, RN_PAGE_BYTES)) {
        page = next_page(account->pool);
        if (!page)
            credit(account, RN_PAGE_BYTES);
    }
    rn_unlock(&account->pool->lock);
    return page;
}

void rn_return_page(rn_account *account, void *page)
{
    rn_lock(&account->pool->lock);
    push(&account->pool->free_pages, page);
    credit(account, RN_PAGE_BYTES);
    rn_unlock(&account->pool->lock);
}

static void *take_aligned(rn_account *account, size_t alignment, size_t size)
{
    rn_lock(&account->pool->lock);
    bool granted = debit(account, size + MALLOC_OVERHEAD_BYTES);
    rn_unlock(&account->pool->lock);
    if (!granted)
        return NULL;
    void *memory = aligned_alloc(alignment, size);
    if (!memory)
        rn_return_bytes(account, NULL, size);
    return memory;
}

void *rn_take_bytes(rn_account *account, size_t size)
{
    return take_aligned(account, sizeof(void *), size);
}

void *rn_take_lines(rn_account *account, size_t size)
{
    return take_aligned(account, RN_CACHE_LINE, size);
}

void *rn_shrink_bytes(rn_account *account, void *memory, size_t size, size_t new_size)
{
    void *shrunk = realloc(memory, new_size);
    rn_lock(&account->pool->lock);
    credit(account, size - new_size);
    rn_unlock(&account->pool->lock);
    return shrunk ? shrunk : memory;
}

void rn_return_bytes(rn_account *account, void *memory, size_t size)
{
    free(memory);
    rn_lock(&account->pool->lock);
    credit(account, size + MALLOC_OVERHEAD_BYTES);
    rn_unlock(&account->pool->lock);
}
