#include "store/fair.h"

#include "core/memory/transaction.h"

#include <glib.h>
#include <string.h>

#define WORDS(type) (sizeof(type) / sizeof(uint64_t))
#define SECOND_US 1e6
#define LEAST_GRACE_US (5 * SECOND_US)
#define SLOT_GRACE_US (3 * SECOND_US)
#define LONGEST_US (400 * 86400 * SECOND_US)
#define LEAST_WAIT_US 1000
#define MOST_BURSTS 65536 /* by which the level rises in an era, so that it stays precise */

typedef struct group {
    double ends, weight;
} group;

typedef struct shares {
    struct {
        int64_t lapses_at, waiting_since;
        uint64_t tenant;
        double cost, slots;
    } turn;
    uint64_t era;
    double level, used;
    group groups[]; /* the latest first */
} shares;

static shares *shares_of(const rn_fairness *self)
{
    return (void *)self->key.words;
}

static size_t count_groups(const rn_fairness *self)
{
    return (self->key.count - WORDS(shares)) / WORDS(group);
}

static bool set_group_count(rn_fairness *self, size_t count)
{
    return rn_blob_set_count(&self->key, WORDS(shares) + count * WORDS(group));
}

/* For a bucket. */
static double time_of(const rn_fairness *self, double units)
{
    double rate = (double)MAX(self->limit->count, 1);
    return MIN(units * (double)self->limit->period / rate, LONGEST_US);
}

/* Within which a tenant that waits is expected to ask again. */
static double grace_of(const rn_fairness *self)
{
    return self->terms->slots ? SLOT_GRACE_US
                              : MAX(time_of(self, (double)self->limit->burst), LEAST_GRACE_US);
}

static double sum_weights(const rn_fairness *self)
{
    double weight = 0;
    for (size_t i = 0; i < count_groups(self); i++)
        weight += shares_of(self)->groups[i].weight;
    return weight;
}

static double debt_of(const rn_fairness *self)
{
    const shares *all = shares_of(self);
    return self->tenant.era == all->era ? MAX(self->tenant.ends - all->level, 0) : 0;
}

static uint64_t ask_slots(const rn_fairness *self, ration_op op, uint64_t cost,
                          const rn_hold_id *hold)
{
    rn_limit widest = {RN_MAX_USED, RN_MAX_USED, .hold_for = self->limit->hold_for};
    rn_part part = {self->terms->slots, self->own.fingerprint, &widest, .cost = cost};
    rn_transact(&(rn_transaction){op, .now = self->key.now_us, .hold = hold}, &(rn_part *){&part},
                1);
    return part.outcome.used;
}

/* ---- Opening ---- */

static bool open_key(rn_fairness *self, uint64_t fingerprint, int64_t now_us, bool adds)
{
    rn_blob_open(&self->key, self->terms->shares, fingerprint, now_us);
    if (self->key.count >= WORDS(shares))
        return true;
    if (!adds || !rn_blob_secure(&self->key, WORDS(shares))) {
        rn_blob_close(&self->key);
        return false;
    }
    *shares_of(self) = (shares){.era = (uint64_t)now_us + 1};
    rn_blob_keep_until(&self->key, now_us + 1);
    return true;
}

bool rn_fairness_open(rn_fairness *self, const rn_fair_terms *terms, const rn_limit *limit,
                      uint64_t fingerprint, int64_t now_us, bool adds)
{
    self->terms = terms;
    self->limit = limit;
    self->has_changed = false;
    uint64_t own_fingerprint = rn_tenant_hash(terms, fingerprint);
    rn_prefetch(terms->tenants, own_fingerprint);
    if (!open_key(self, fingerprint, now_us, adds || terms->slots))
        return false;
    rn_blob_open(&self->own, terms->tenants, own_fingerprint, now_us);
    self->tenant = (struct rn_tenant){0};
    if (self->own.count == WORDS(self->tenant)) {
        memcpy(&self->tenant, self->own.words, sizeof self->tenant);
    } else if (adds && rn_blob_secure(&self->own, WORDS(self->tenant))) {
        memset(self->own.words, 0, sizeof self->tenant);
        rn_blob_keep_until(&self->own, now_us + 1);
    } else if (adds) {
        rn_blob_close(&self->own);
        rn_blob_close(&self->key);
        return false;
    }
    return true;
}

/* Debts fall by what has drained, and add up to no more than the use. */
void rn_fairness_drain(rn_fairness *self, uint64_t used)
{
    shares *all = shares_of(self);
    size_t count = count_groups(self);
    double weight = 0, owed = 0;
    for (size_t i = 0; i < count; i++) {
        weight += all->groups[i].weight;
        owed += all->groups[i].weight * (all->groups[i].ends - all->level);
    }
    double drained = MAX(MAX(all->used - (double)used, 0), owed - (double)used);
    all->used = (double)used;
    for (; count && drained > 0; count--) {
        const group *next = &all->groups[count - 1];
        double until_next = weight * (next->ends - all->level);
        if (drained < until_next) {
            all->level += drained / weight;
            break;
        }
        drained -= until_next;
        all->level = next->ends;
        weight -= next->weight;
    }
    if (all->level > 0 &&
        (!count || !used || all->level > MOST_BURSTS * (double)MAX(self->limit->burst, 1))) {
        all->era = MAX((uint64_t)self->key.now_us + 1, all->era + 1);
        all->level = 0;
        count = 0;
    }
    if (count != count_groups(self))
        set_group_count(self, count);
}

/* ---- Judging ---- */

/* It comes back before the bucket is empty, as the others may leave. */
static double wait_for_share(const rn_fairness *self, const rn_outcome *peeked)
{
    double debt = debt_of(self);
    if (debt == 0)
        return 0;
    double burst = (double)self->limit->burst, used = (double)peeked->used;
    double weight = sum_weights(self);
    double room = self->terms->has_estimates ? MIN(burst, 14 * burst - 16 * used)
                                             : MIN(burst / 2, 1.5 * burst - 2 * used);
    double excess = debt * weight - MAX(room, 0);
    return excess > 0 ? MAX(time_of(self, MAX(MIN(excess, used / 2), 1)), LEAST_WAIT_US) : 0;
}

static bool comes_before_turn(const rn_fairness *self, double slots, int64_t since)
{
    const shares *all = shares_of(self);
    return self->key.now_us >= all->turn.lapses_at || all->turn.tenant == self->terms->tenant ||
           slots < all->turn.slots || (slots == all->turn.slots && since < all->turn.waiting_since);
}

/* It lasts until the tenant can be expected back, going by how long it was away. */
static void take_turn(rn_fairness *self, double slots, uint64_t cost, double wait)
{
    shares *all = shares_of(self);
    int64_t now_us = self->key.now_us;
    double away = (double)MAX(now_us - self->tenant.asked_at, 0);
    int64_t lapses_at = now_us + (int64_t)(MIN(wait, LONGEST_US) + 1.25 * away + SECOND_US);
    all->turn.lapses_at =
        all->turn.tenant == self->terms->tenant ? MAX(all->turn.lapses_at, lapses_at) : lapses_at;
    all->turn.waiting_since = self->tenant.waiting_since;
    all->turn.tenant = self->terms->tenant;
    all->turn.cost = (double)cost;
    all->turn.slots = slots;
}

int64_t rn_fairness_judge(rn_fairness *self, const rn_outcome *peeked, uint64_t cost, bool is_check)
{
    if (peeked->retry_after == RATION_NEVER || cost == 0)
        return 0;
    const shares *all = shares_of(self);
    bool has_slots = self->terms->slots != NULL;
    double wait = (double)peeked->retry_after;
    double for_share = has_slots ? 0 : wait_for_share(self, peeked);
    if (for_share > 0)
        return (int64_t)MAX(for_share, wait);

    int64_t now_us = self->key.now_us;
    int64_t since = self->tenant.waiting_since ? self->tenant.waiting_since : now_us + 1;
    bool is_contested = wait > 0 || now_us < all->turn.lapses_at;
    double slots = has_slots && is_contested
                       ? (double)ask_slots(self, RATION_REPORT, 0, NULL) / self->terms->weight
                       : 0;
    bool is_first = comes_before_turn(self, slots, since);
    double missing = is_first ? 0 : (double)cost + all->turn.cost - (double)peeked->remaining;
    if (wait == 0 && missing <= 0)
        return 0;
    if (has_slots)
        wait = wait > 0 ? MIN(wait, SECOND_US) : SECOND_US;
    else if (missing > 0)
        wait = MAX(MAX(wait, LEAST_WAIT_US),
                   time_of(self, MIN(missing, MAX((double)peeked->used, (double)cost))));
    if (!has_slots && missing > (double)peeked->used) /* so only the turn's end makes room */
        wait = MAX(wait, MIN((double)(all->turn.lapses_at - now_us), SECOND_US));
    if (is_check && is_first && self->tenant.waiting_since)
        take_turn(self, slots, cost, wait);
    if (is_check) {
        self->tenant.waiting_since = since;
        self->tenant.asked_at = now_us;
        self->has_changed = true;
    }
    return (int64_t)wait == peeked->retry_after ? 0 : (int64_t)wait;
}

/* ---- Closing ---- */

/* The place of the group that ends there, or else of the first that ends sooner. */
static size_t find_group(const rn_fairness *self, double ends)
{
    size_t index = 0;
    while (index < count_groups(self) && shares_of(self)->groups[index].ends > ends)
        index++;
    return index;
}

static void leave_group(rn_fairness *self)
{
    group *groups = shares_of(self)->groups;
    size_t count = count_groups(self), index = find_group(self, self->tenant.rounded);
    if (self->tenant.era != shares_of(self)->era || index == count ||
        groups[index].ends != self->tenant.rounded ||
        (groups[index].weight -= self->tenant.weight) > 0)
        return;
    memmove(groups + index, groups + index + 1, (count - index - 1) * sizeof(group));
    set_group_count(self, count - 1);
}

/* Without memory for another group, the tenant owes nothing. */
static bool join_group(rn_fairness *self, group joined)
{
    size_t count = count_groups(self), index = find_group(self, joined.ends);
    if (index < count && shares_of(self)->groups[index].ends == joined.ends) {
        shares_of(self)->groups[index].weight += joined.weight;
        return true;
    }
    if (!set_group_count(self, count + 1))
        return false;
    group *groups = shares_of(self)->groups;
    memmove(groups + index + 1, groups + index, (count - index) * sizeof(group));
    groups[index] = joined;
    return true;
}

/* To a multiple of a quarter of the greatest power of two within `debt`. */
static double round_up(double level, double debt)
{
    union {
        double number;
        uint64_t bits;
    } power = {debt};
    power.bits &= UINT64_C(0x7ff) << 52;
    double step = power.number / 4, steps = (double)(uint64_t)(level / step);
    return (steps + (steps < level / step)) * step;
}

static void move_debt(rn_fairness *self, double change)
{
    struct rn_tenant *tenant = &self->tenant;
    double weight = self->terms->weight, level = shares_of(self)->level;
    double debt = (debt_of(self) * tenant->weight + change) / weight;
    leave_group(self);
    self->has_changed = true;
    *tenant = (struct rn_tenant){
        tenant->waiting_since, tenant->asked_at, shares_of(self)->era, level + debt, 0, weight};
    if (tenant->ends > level)
        tenant->rounded = round_up(tenant->ends, debt);
    if (tenant->ends <= level || !join_group(self, (group){tenant->rounded, weight}))
        tenant->ends = tenant->rounded = 0;
}

static void keep_tenant(rn_fairness *self)
{
    double lasts = self->terms->slots ? 0 : 2 * time_of(self, debt_of(self) * sum_weights(self));
    if (self->tenant.waiting_since || lasts > 0)
        lasts += 2 * grace_of(self);
    if (self->own.count != WORDS(self->tenant))
        return;
    memcpy(self->own.words, &self->tenant, sizeof self->tenant);
    rn_blob_keep_until(&self->own, self->key.now_us + (int64_t)lasts);
}

/* A large call has kept the others waiting, so they get as long with no turn to leave room for. */
static void end_turn(rn_fairness *self, double cost)
{
    shares *all = shares_of(self);
    memset(&all->turn, 0, sizeof all->turn);
    if (!self->terms->slots && cost > (double)self->limit->burst / 4)
        all->turn.lapses_at = self->key.now_us + (int64_t)time_of(self, cost);
}

void rn_fairness_close(rn_fairness *self, const rn_fair_step *step)
{
    if (step->op == RATION_CHECK && (step->change || step->gives_up)) {
        self->has_changed |= self->tenant.waiting_since != 0;
        self->tenant.waiting_since = self->tenant.asked_at = 0;
        if (shares_of(self)->turn.tenant == self->terms->tenant)
            end_turn(self, (double)step->change);
    }
    if (self->terms->slots && (step->change > 0 || rn_takes_ticket(step->op)))
        ask_slots(self, step->op, (uint64_t)MAX(step->change, 0), step->hold);
    else if (!self->terms->slots && step->change && self->own.count)
        move_debt(self, (double)step->change);
    if (self->has_changed)
        keep_tenant(self);
    rn_blob_close(&self->own);

    shares *all = shares_of(self);
    all->used = (double)step->used;
    double lasts = count_groups(self) ? 2 * time_of(self, all->used) + SECOND_US : 0;
    int64_t until_us = self->key.now_us + (int64_t)lasts;
    until_us = MAX(until_us, all->turn.lapses_at);
    rn_blob_keep_until(&self->key, MAX(until_us, self->key.state->blob.until));
    rn_blob_close(&self->key);
}
