#include "engine/local.h"

#include <stdlib.h>

static int by_serial(const void *left, const void *right)
{
    uint64_t a = (*(rn_claim *const *)left)->table->serial;
    uint64_t b = (*(rn_claim *const *)right)->table->serial;
    return (a > b) - (a < b);
}

static bool is_rising(rn_claim *const *claims, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (by_serial(&claims[i - 1], &claims[i]) >= 0)
            return false;
    }
    return true;
}

static bool run_each(rn_transaction transaction, rn_claim *const *claims, size_t count)
{
    bool allowed = !transaction.vetoed;
    for (size_t i = 0; i < count; i++)
        allowed &= rn_transact(&transaction, &claims[i], 1);
    return allowed;
}

/* Direct limits may name several keys of one table, which no transaction can lock at once. So they
 * are tried first and then charged in turn, and refunded if another thread got in between. */
static bool check_in_turn(rn_transaction transaction, rn_claim *const *claims, size_t count)
{
    rn_transaction other = {.op = RATION_PEEK, .now = transaction.now};
    transaction.vetoed |= !run_each(other, claims, count);
    size_t charged = 0;
    while (charged < count && rn_transact(&transaction, &claims[charged], 1))
        charged++;
    if (charged == count)
        return true;

    other.op = RATION_REFUND;
    for (size_t i = 0; i < charged; i++) {
        if (!claims[i]->reason && !claims[i]->uncounted)
            rn_transact(&other, &claims[i], 1);
    }
    transaction.vetoed = true;
    return run_each(transaction, claims + charged + 1, count - charged - 1);
}

/* This leaves the claim's working state unset, which a durable rule needs after a failed commit. */
static bool check_alone(rn_part *part, int64_t now_us)
{
    rn_claim *claim = &part->claim;
    if (claim->block_for || part->rule->durable ||
        !rn_check_known(claim->table, claim->fingerprint, claim->limit, now_us, claim->cost,
                        &claim->outcome))
        return false;
    claim->reason = rn_reason_of(&claim->outcome);
    claim->uncounted = false;
    return true;
}

bool rn_run_locally(rn_decision *decision, ration_op op)
{
    rn_claim **claims = decision->lock_order;
    size_t count = 0;
    rn_part *last = NULL;
    for (size_t i = 0; i < decision->part_count; i++) {
        if (RN_LOCAL_SOURCES & 1U << decision->parts[i].source) {
            last = &decision->parts[i];
            claims[count++] = &last->claim;
        }
    }
    bool vetoed = op == RATION_CHECK && decision->vetoed;
    if (count == 1 && op == RATION_CHECK && !vetoed && check_alone(last, decision->now_us))
        return claims[0]->shadow || !claims[0]->reason;

    rn_transaction transaction = {op, vetoed, decision->now_us, &decision->hold};
    /* Policy order is lock order, unless a reload has moved or added rules. */
    if (!is_rising(claims, count)) {
        qsort(claims, count, sizeof(void *), by_serial);
        if (!is_rising(claims, count))
            return (op == RATION_CHECK ? check_in_turn : run_each)(transaction, claims, count);
    }
    return rn_transact(&transaction, claims, count);
}
