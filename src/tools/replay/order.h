/* Holds requests back and gives them out by time; those of one time keep their order. Most arrive
 * in order and only pass through a queue. The late ones wait in a heap. */
#ifndef RATION_TOOLS_REPLAY_ORDER_H
#define RATION_TOOLS_REPLAY_ORDER_H

#include "tools/replay/log/entry.h"

typedef struct held {
    int64_t time_us;
    uint64_t arrival;
    entry *request;
} held;

typedef struct order {
    size_t capacity;
    uint64_t arrival_count;
    held *queue; /* a ring */
    size_t queue_start;
    size_t queue_count;
    int64_t newest_us; /* in the queue */
    held *heap;
    size_t heap_count;
} order;

/* False if there is no memory for that many. Clear it either way. */
bool order_init(order *waiting, size_t capacity);
void order_clear(order *waiting);

static inline bool order_is_full(const order *waiting)
{
    return waiting->queue_count + waiting->heap_count == waiting->capacity;
}

/* Takes over the request. It must not be full. */
void order_add(order *waiting, entry *request);

/* Hands over the earliest request; NULL if there is none. */
entry *order_take(order *waiting);

#endif
