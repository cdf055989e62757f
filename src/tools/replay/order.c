#include "tools/replay/order.h"

#define PREFETCH_AHEAD 8

bool order_init(order *waiting, size_t capacity)
{
    *waiting = (order){.capacity = capacity,
                       .queue = g_try_new(held, capacity),
                       .heap = g_try_new(held, capacity)};
    return waiting->queue && waiting->heap;
}

static size_t queue_place(const order *waiting, size_t index)
{
    size_t place = waiting->queue_start + index;
    return place < waiting->capacity ? place : place - waiting->capacity;
}

void order_clear(order *waiting)
{
    for (size_t i = 0; i < waiting->queue_count; i++)
        g_free(waiting->queue[queue_place(waiting, i)].request);
    for (size_t i = 0; i < waiting->heap_count; i++)
        g_free(waiting->heap[i].request);
    g_free(waiting->queue);
    g_free(waiting->heap);
}

static bool is_before(const held *a, const held *b)
{
    return a->time_us != b->time_us ? a->time_us < b->time_us : a->arrival < b->arrival;
}

void order_add(order *waiting, entry *request)
{
    held item = {request->time_us, waiting->arrival_count++, request};
    if (item.time_us >= waiting->newest_us || waiting->queue_count == 0) {
        waiting->queue[queue_place(waiting, waiting->queue_count++)] = item;
        waiting->newest_us = item.time_us;
        return;
    }
    size_t place = waiting->heap_count++;
    for (; place && is_before(&item, &waiting->heap[(place - 1) / 2]); place = (place - 1) / 2)
        waiting->heap[place] = waiting->heap[(place - 1) / 2];
    waiting->heap[place] = item;
}

static entry *take_from_heap(order *waiting)
{
    held *heap = waiting->heap;
    entry *earliest = heap->request;
    size_t count = --waiting->heap_count;
    size_t place = 0;
    for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &heap[count]))
            break;
        heap[place] = heap[child];
    }
    heap[place] = heap[count];
    if (count)
        __builtin_prefetch(heap->request);
    return earliest;
}

static entry *take_from_queue(order *waiting)
{
    entry *earliest = waiting->queue[waiting->queue_start].request;
    if (waiting->queue_count > PREFETCH_AHEAD) {
        const entry *soon = waiting->queue[queue_place(waiting, PREFETCH_AHEAD)].request;
        __builtin_prefetch(soon);
        __builtin_prefetch(soon->values + 16);
    }
    waiting->queue_start = queue_place(waiting, 1);
    waiting->queue_count--;
    return earliest;
}

entry *order_take(order *waiting)
{
    if (waiting->queue_count == 0)
        return waiting->heap_count ? take_from_heap(waiting) : NULL;
    if (waiting->heap_count && is_before(waiting->heap, &waiting->queue[waiting->queue_start]))
        return take_from_heap(waiting);
    return take_from_queue(waiting);
}
