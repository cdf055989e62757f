/* What closes a key, whatever its use: a block, which a denial starts, and a pause. */
#ifndef RATION_CORE_ALGORITHM_BLOCK_H
#define RATION_CORE_ALGORITHM_BLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define RN_MOST_BLOCK_LENGTHS 16
#define RN_MOST_BLOCKS_COUNTED 127

/* Each new block of a key takes the next length, and the last repeats. */
typedef struct rn_growth {
    int64_t forgive_after;
    unsigned count;
    int64_t lengths[RN_MOST_BLOCK_LENGTHS];
} rn_growth;

typedef struct rn_pause {
    int64_t end;
    int64_t refill; /* how long a bucket, empty at that end, takes to fill; it matters until then */
} rn_pause;

/* All but the end of the block. Zeroed memory is a key that was never closed. */
typedef struct rn_block {
    int64_t forgiven_at; /* until then `count` holds */
    int64_t pause_end;
    uint64_t refill : 56;
    uint64_t count : 7;        /* of the key's growing blocks */
    uint64_t replaces_key : 1; /* it took the key's cell, and so lasts as long as its use would */
} rn_block;

static inline rn_pause rn_pause_of(const rn_block *block)
{
    return (rn_pause){block->pause_end, (int64_t)block->refill};
}

/* Of two pauses, the one that ends later holds. */
static inline void rn_block_add_pause(rn_block *block, rn_pause pause)
{
    if (pause.end <= block->pause_end)
        return;
    block->pause_end = pause.end;
    block->refill = (uint64_t)pause.refill & ((UINT64_C(1) << 56) - 1);
}

/* Counts a block that starts now, and returns its length. */
static inline int64_t rn_block_grow(rn_block *block, const rn_growth *growth, int64_t now)
{
    unsigned count = now < block->forgiven_at ? (unsigned)block->count : 0U;
    int64_t length =
        growth
            ->lengths[(count < growth->count ? count : growth->count - 1) % RN_MOST_BLOCK_LENGTHS];
    block->count = (count < RN_MOST_BLOCKS_COUNTED ? count + 1 : count) & RN_MOST_BLOCKS_COUNTED;
    block->forgiven_at = now + length + growth->forgive_after;
    return length;
}

/* For a block that should not have started. */
static inline void rn_block_shrink(rn_block *block)
{
    unsigned count = (unsigned)block->count;
    block->count = (count ? count - 1 : 0U) & RN_MOST_BLOCKS_COUNTED;
    if (count == 1)
        block->forgiven_at = 0;
}

static inline int64_t rn_block_kept_until(const rn_block *block, int64_t end)
{
    int64_t refilled_at = block->pause_end + (int64_t)block->refill;
    end = end > block->forgiven_at ? end : block->forgiven_at;
    return end > refilled_at ? end : refilled_at;
}

#endif
