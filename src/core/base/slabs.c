#include "core/base/slabs.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define REGION_SLABS 64

/* It lies in the place of its first slab. */
typedef struct rn_region {
    struct rn_region *next, *next_with_room;
    uint64_t unused; /* a bit for each slab that takes no memory */
} region;

typedef struct rn_slab {
    struct rn_slab *next, **link; /* while it has room; `link` points at it */
    region *region;
    uint16_t block_size, used_count;
    uint16_t free_at; /* the offset of a free block, which holds that of the next; or 0 */
    uint16_t uncut_at;
} slab;

_Static_assert(sizeof(slab) % RN_SLAB_STEP == 0, "blocks follow it");

void rn_slabs_destroy(rn_slabs *slabs)
{
    while (slabs->regions) {
        region *freed = slabs->regions;
        slabs->regions = freed->next;
        free(freed);
    }
}

static size_t class_of(size_t size)
{
    return (size - 1) / RN_SLAB_STEP;
}

bool rn_slabs_have_room(const rn_slabs *slabs, size_t size)
{
    return slabs->with_room[class_of(size)] != NULL;
}

static void list(slab **head, slab *added)
{
    added->next = *head;
    added->link = head;
    if (added->next)
        added->next->link = &added->next;
    *head = added;
}

static slab *unlist(slab *removed)
{
    *removed->link = removed->next;
    if (removed->next)
        removed->next->link = removed->link;
    return removed;
}

static slab *empty_slab(rn_slabs *slabs)
{
    if (slabs->empty) {
        slabs->empty_count--;
        return unlist(slabs->empty);
    }
    region *from = slabs->regions_with_room;
    if (!from) {
        from = aligned_alloc(RN_SLAB_BYTES, REGION_SLABS * RN_SLAB_BYTES);
        if (!from)
            return NULL;
        *from = (region){.next = slabs->regions, .unused = ~UINT64_C(1)};
        slabs->regions = slabs->regions_with_room = from;
    }
    slab *taken = (slab *)((char *)from + (size_t)__builtin_ctzll(from->unused) * RN_SLAB_BYTES);
    from->unused &= from->unused - 1;
    if (!from->unused)
        slabs->regions_with_room = from->next_with_room;
    taken->region = from;
    slabs->count++;
    return taken;
}

static bool is_full(const slab *each)
{
    return !each->free_at && (size_t)each->uncut_at + each->block_size > RN_SLAB_BYTES;
}

void *rn_slabs_take(rn_slabs *slabs, size_t size)
{
    slab **head = &slabs->with_room[class_of(size)];
    slab *from = *head;
    if (!from) {
        from = empty_slab(slabs);
        if (!from)
            return NULL;
        *from = (slab){.region = from->region,
                       .block_size = (uint16_t)((class_of(size) + 1) * RN_SLAB_STEP),
                       .uncut_at = sizeof *from};
        list(head, from);
    }
    void *block = (char *)from + (from->free_at ? from->free_at : from->uncut_at);
    if (from->free_at)
        from->free_at = *(uint16_t *)block;
    else
        from->uncut_at += from->block_size;
    from->used_count++;
    if (is_full(from))
        unlist(from);
    return block;
}

void rn_slabs_return(rn_slabs *slabs, void *block)
{
    size_t offset = (uintptr_t)block % RN_SLAB_BYTES;
    slab *to = (slab *)((char *)block - offset);
    if (is_full(to))
        list(&slabs->with_room[class_of(to->block_size)], to);
    *(uint16_t *)block = to->free_at;
    to->free_at = (uint16_t)offset;
    if (--to->used_count == 0) {
        list(&slabs->empty, unlist(to));
        slabs->empty_count++;
    }
}

bool rn_slabs_shrink(rn_slabs *slabs)
{
    if (!slabs->empty)
        return false;
    slab *freed = empty_slab(slabs);
    region *to = freed->region;
    if (!to->unused) {
        to->next_with_room = slabs->regions_with_room;
        slabs->regions_with_room = to;
    }
    to->unused |= UINT64_C(1) << (size_t)((char *)freed - (char *)to) / RN_SLAB_BYTES;
    slabs->count--;
    /* Where the system's pages are larger, it would round this up over the neighbours. */
    if (getpagesize() == RN_SLAB_BYTES)
        madvise(freed, RN_SLAB_BYTES, MADV_DONTNEED);
    return true;
}
