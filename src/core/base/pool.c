#include "core/base/pool.h"

#include "core/base/arithmetic.h"

#include <stdlib.h>
#include <string.h>

#define MALLOC_OVERHEAD_BYTES 16
#define MIN_OWN_BYTES (RN_PAGE_BYTES + 512) /* an empty table and its first page */

/* For slabs that are partly used, whatever the cap. */
#define SPARE_BYTES ((size_t)1 << 20)

/* A block from malloc starts this far in, so its address tells it from one in a slab. */
#define LARGE_OFFSET (RN_SLAB_STEP / 2)

void rn_pool_init(rn_pool *pool, size_t cap_bytes)
{
    *pool = (rn_pool){.cap_bytes = cap_bytes};
}

void rn_pool_destroy(rn_pool *pool)
{
    rn_pages_destroy(&pool->pages);
    rn_slabs_destroy(&pool->slabs);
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

/* Whether what the pool holds, and `size` more, is past the cap by more than one part in `parts`.
 */
static bool is_past(const rn_pool *pool, size_t size, size_t parts, bool with_free)
{
    size_t page_count = pool->pages.count - (with_free ? 0 : pool->pages.free_count);
    size_t slab_count = pool->slabs.count - (with_free ? 0 : pool->slabs.empty_count);
    size_t held = page_count * RN_PAGE_BYTES + slab_count * RN_SLAB_BYTES + pool->large_bytes;
    return rn_excess(held + size, pool->cap_bytes) > pool->cap_bytes / parts + SPARE_BYTES;
}

/* Gives back about as much of what is free as `size` new bytes need. */
static void shed(rn_pool *pool, size_t size)
{
    for (size_t steps = size / RN_PAGE_BYTES + 4; steps > 0 && is_past(pool, size, 32, true);
         steps--) {
        if (!rn_slabs_shrink(&pool->slabs) && !rn_pages_shrink(&pool->pages))
            return;
    }
}

/* An account owns a 64th of the cap, or less where that would set aside more than an eighth in
 * all. It gets its part even if the rest is taken, as happens to a rule added during a flood.
 *
 * `growth` is what the bytes add to the pages, slabs and large blocks in use. Scattered blocks keep
 * whole slabs in use, which is refused past a sixth of the cap. */
static bool debit(rn_account *account, size_t size, size_t growth)
{
    rn_pool *pool = account->pool;
    size_t own_limit = pool->cap_bytes / RN_MAX(64, 8 * pool->account_count);
    own_limit = RN_MAX(own_limit, MIN_OWN_BYTES);
    size_t own = RN_MIN(size, (size_t)rn_excess(own_limit, account->own_bytes));
    size_t shared = size - own;
    if (shared && pool->shared_bytes + shared + own_limit * pool->account_count > pool->cap_bytes)
        return false;
    if (shared && growth && is_past(pool, growth, 6, false))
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

bool rn_take_page(rn_account *account, rn_page_owner owner)
{
    rn_pool *pool = account->pool;
    rn_lock(&pool->lock);
    bool is_taken = debit(account, RN_PAGE_BYTES, RN_PAGE_BYTES);
    if (is_taken && !pool->pages.free)
        shed(pool, RN_PAGE_BYTES);
    if (is_taken && !(is_taken = rn_pages_take(&pool->pages, owner)))
        credit(account, RN_PAGE_BYTES);
    rn_unlock(&pool->lock);
    return is_taken;
}

void rn_return_page(rn_account *account, void *page)
{
    rn_lock(&account->pool->lock);
    rn_pages_return(&account->pool->pages, page);
    credit(account, RN_PAGE_BYTES);
    rn_unlock(&account->pool->lock);
}

void rn_hand_over_page(rn_account *account, void *page, rn_page_owner owner)
{
    rn_lock(&account->pool->lock);
    rn_pages_hand_over(page, owner);
    rn_unlock(&account->pool->lock);
}

static void credit_large(rn_account *account, size_t size)
{
    rn_lock(&account->pool->lock);
    credit(account, size);
    account->pool->large_bytes -= size;
    rn_unlock(&account->pool->lock);
}

static char *take_large(rn_account *account, size_t size, bool is_lines)
{
    rn_pool *pool = account->pool;
    size_t counted = size + MALLOC_OVERHEAD_BYTES;
    rn_lock(&pool->lock);
    bool granted = debit(account, counted, counted);
    if (granted) {
        shed(pool, counted);
        pool->large_bytes += counted;
    }
    rn_unlock(&pool->lock);
    if (!granted)
        return NULL;
    char *memory = is_lines ? aligned_alloc(RN_CACHE_LINE, size) : malloc(LARGE_OFFSET + size);
    if (!memory)
        credit_large(account, counted);
    return memory;
}

void *rn_take_lines(rn_account *account, size_t size)
{
    return take_large(account, size, true);
}

void rn_return_lines(rn_account *account, void *memory, size_t size)
{
    free(memory);
    credit_large(account, size + MALLOC_OVERHEAD_BYTES);
}

static bool is_large(const void *memory)
{
    return (uintptr_t)memory % RN_SLAB_STEP == LARGE_OFFSET;
}

void *rn_take_bytes(rn_account *account, size_t size)
{
    if (size > RN_SLAB_MOST_BYTES) {
        char *large = take_large(account, size, false);
        return large ? large + LARGE_OFFSET : NULL;
    }
    rn_pool *pool = account->pool;
    void *block = NULL;
    rn_lock(&pool->lock);
    size_t growth = rn_slabs_have_room(&pool->slabs, size) ? 0 : RN_SLAB_BYTES;
    if (debit(account, size + MALLOC_OVERHEAD_BYTES, growth)) {
        if (growth && !pool->slabs.empty)
            shed(pool, growth);
        block = rn_slabs_take(&pool->slabs, size);
        if (!block)
            credit(account, size + MALLOC_OVERHEAD_BYTES);
    }
    rn_unlock(&pool->lock);
    return block;
}

void *rn_shrink_bytes(rn_account *account, void *memory, size_t size, size_t new_size)
{
    if (is_large(memory)) {
        char *shrunk = realloc((char *)memory - LARGE_OFFSET, LARGE_OFFSET + new_size);
        credit_large(account, size - new_size);
        return shrunk ? shrunk + LARGE_OFFSET : memory;
    }
    rn_pool *pool = account->pool;
    rn_lock(&pool->lock);
    void *shrunk = rn_slabs_take(&pool->slabs, new_size);
    if (shrunk) {
        memcpy(shrunk, memory, new_size);
        rn_slabs_return(&pool->slabs, memory);
    }
    credit(account, size - new_size);
    rn_unlock(&pool->lock);
    return shrunk ? shrunk : memory;
}

void rn_return_bytes(rn_account *account, void *memory, size_t size)
{
    if (is_large(memory)) {
        free((char *)memory - LARGE_OFFSET);
        credit_large(account, size + MALLOC_OVERHEAD_BYTES);
        return;
    }
    rn_lock(&account->pool->lock);
    rn_slabs_return(&account->pool->slabs, memory);
    credit(account, size + MALLOC_OVERHEAD_BYTES);
    rn_unlock(&account->pool->lock);
}
