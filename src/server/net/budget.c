#include "server/net/budget.h"

void net_budget_set(net_budget *budget, net_share *share, size_t size)
{
    if (size && !share->size)
        g_queue_push_tail_link(&budget->shares, &share->link);
    else if (!size && share->size)
        g_queue_unlink(&budget->shares, &share->link);
    budget->size += size - share->size;
    share->size = size;
}

void *net_budget_overdrawer(const net_budget *budget, size_t most)
{
    return budget->size > most && budget->shares.length > 1 ? budget->shares.head->data : NULL;
}
