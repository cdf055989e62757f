#include "simulation/ledger.h"

#include "script/rig.h"
#include "simulation/machine.h"
#include "simulation/story.h"
#include "simulation/tally.h"

#include <math.h>

#define ROUNDING 1e-3 /* of a time to the microsecond, in units */
#define NOW machine_now_us()

/* What Redis told a node last. */
typedef struct memory {
    tally least;
    double most;
    int64_t told_us, most_ends_us;
} memory;

/* What a node has done since then. */
typedef struct arrears {
    tally least, most;
    double most_refunded, least_refunded;
    int64_t refund_ends_us;
    int64_t reset_us;      /* the last, or 0 */
    memory known_at_reset; /* only `most` */
    request released[MOST_STEPS];
    unsigned released_count;
} arrears;

typedef struct view {
    memory told;
    arrears owed;
    bool is_stale; /* Redis has lost its data since it told */
    tally share;
    unsigned share_count; /* of nodes; 0 before the share starts, and UINT_MAX if it changed */
    double spent_from_lease;
} view;

struct ledger {
    planned_rule rule;
    char name[16];
    tally least, most; /* in Redis */
    int64_t called_us;
    bool has_given_back, has_lost;

    /* Since Redis last lost its data. */
    tally put_back; /* the least that the greatest total was */
    double given_back;
    int64_t kept_until_us; /* the time of the snapshot that it started from, or 0 */
    bool is_untouched;
    bool may_merge_totals; /* a node that remembered nothing used that snapshot first */

    struct {
        tally least, most;
        int64_t at_us;
        double given_back; /* since */
    } save;

    view views[MOST_NODES];

    request asked;
    int64_t asked_us; /* 0 between requests */
    bool is_heard;
};

static double lease_size(const ledger *self)
{
    return self->rule.leases ? floor(self->rule.burst / 32.0) : 0;
}

static bool fades(const ledger *self)
{
    return rule_is_bucket(&self->rule) || self->rule.algorithm == RATION_SLIDING_WINDOW;
}

/* Units are charged when they are leased, so they may drain or be refunded before they are spent.
 * Totals that are put back are compared in whole units. */
static double slack(const ledger *self)
{
    bool may_go_early = rule_is_bucket(&self->rule) || self->has_given_back;
    return ROUNDING + (self->has_lost && fades(self)) +
           (may_go_early ? MOST_NODES * lease_size(self) : 0);
}

static void add_now(tally *to, double units, unsigned ticket)
{
    tally_add(to, charge_at(&to->rule, units, NOW, ticket), NOW);
}

/* A node remembers one total and when the last of it ends, or how a bucket drains. */
static double most_remembered(const ledger *self, const memory *told)
{
    if (!rule_is_bucket(&self->rule))
        return NOW < told->most_ends_us ? told->most : 0;
    double drained =
        (double)(NOW - told->told_us) * self->rule.count / (double)self->rule.period_us;
    return told->most > drained ? told->most - drained + 2 : 0;
}

/* ---- What happens in Redis ---- */

static void give_back(ledger *self, double units)
{
    self->given_back += fmax(units, 0);
    self->save.given_back += fmax(units, 0);
}

static void lower_least(ledger *self, double units)
{
    tally_refund(&self->least, units, NOW);
    give_back(self, units);
}

/* A sliding window refunds only what was charged in the current window. */
static void lower_most(ledger *self, double units)
{
    if (self->rule.algorithm != RATION_SLIDING_WINDOW)
        tally_refund(&self->most, units, NOW);
}

static void reset_least(ledger *self)
{
    tally_clear(&self->least, &self->rule);
    give_back(self, INFINITY);
}

/* Its ticket may be put back again before it is sent again, and then it frees other slots. */
static void release_unheard(ledger *self, unsigned cost)
{
    if (tally_use(&self->put_back, NOW) > 0)
        lower_least(self, cost);
}

/* The greatest total counts once, beside what has been charged since the loss. */
static void put_back(ledger *self, memory *told)
{
    tally_renew(&self->most, NOW);
    tally_renew_slots(&self->most, NOW);
    double there = self->may_merge_totals ? 0 : tally_use(&self->put_back, NOW);
    add_now(&self->most, most_remembered(self, told) - there, 0);
    if (told->told_us <= self->kept_until_us)
        return;
    if (tally_use(&told->least, NOW) > tally_use(&self->put_back, NOW))
        tally_copy(&self->put_back, &told->least);
    if (isinf(self->given_back))
        return;

    static tally remembered, with_it;
    self->least.block_ends_us = MAX(self->least.block_ends_us, told->least.block_ends_us);
    tally_use(&self->least, NOW);
    tally_copy(&with_it, &self->least);
    if (self->may_merge_totals)
        tally_mark_put_back(&with_it, true);
    tally_drop_put_back(&with_it);
    tally_copy(&remembered, &told->least);
    tally_refund(&remembered, self->given_back, NOW);
    tally_mark_put_back(&remembered, true);
    tally_add_all(&with_it, &remembered, NOW);
    if (tally_use(&with_it, NOW) >= tally_use(&self->least, NOW))
        tally_copy(&self->least, &with_it);
}

/* It takes off what its node knew of, or everything if the key has not changed since. */
static void reset_late(ledger *self, const arrears *owed)
{
    double before = tally_use(&self->least, NOW);
    tally_drop_made_by(&self->least, owed->reset_us);
    double dropped = before - tally_use(&self->least, NOW);
    lower_least(self, most_remembered(self, &owed->known_at_reset) - dropped);
    give_back(self, INFINITY);
    if (self->least.block_ends_us <= owed->reset_us + self->rule.block_for_us)
        self->least.block_ends_us = 0;
    if (self->called_us < owed->reset_us && NOW < owed->reset_us + self->rule.period_us)
        tally_clear(&self->most, &self->rule);
    tally_renew(&self->most, NOW);
}

/* Late units count at least as long as they would have, and at most as if charged now. */
static void write_arrears(ledger *self, arrears *owed, bool is_heard)
{
    if (owed->reset_us)
        reset_late(self, owed);
    lower_least(self, owed->most_refunded);
    if (is_heard)
        tally_add_all(&self->least, &owed->least, NOW);
    if (is_heard && NOW < owed->refund_ends_us)
        lower_most(self, owed->least_refunded);
    tally_use(&owed->most, NOW);
    for (const charge *each = owed->most.charges; each < owed->most.charges + owed->most.count;
         each++)
        add_now(&self->most, each->units, each->ticket);
    for (unsigned i = 0; i < owed->released_count; i++) {
        tally_release(&self->most, owed->released[i].ticket);
        give_back(self, owed->released[i].cost);
        if (!is_heard)
            release_unheard(self, owed->released[i].cost);
    }
}

/* A request whose reply is lost may have done anything that it asked for. */
static void run_unheard(ledger *self)
{
    if (self->asked.op == RATION_CHECK || self->asked.op == RATION_CHARGE)
        add_now(&self->most, self->asked.cost, 0);
    else if (self->asked.op == RATION_REFUND)
        lower_least(self, self->asked.cost);
    else if (self->asked.op == RATION_RESET)
        reset_least(self);
    else if (self->asked.op == RATION_RELEASE)
        release_unheard(self, self->asked.cost);
}

static void clear_arrears(const ledger *self, arrears *owed)
{
    tally_clear(&owed->least, &self->rule);
    tally_clear(&owed->most, &self->rule);
    owed->most.rule.count = 0; /* it does not drain */
    owed->most_refunded = owed->least_refunded = owed->known_at_reset.most = 0;
    owed->reset_us = owed->refund_ends_us = owed->released_count = 0;
}

static void tell(ledger *self, view *node)
{
    node->told.most = ceil(tally_use(&self->most, NOW));
    node->told.told_us = NOW;
    node->told.most_ends_us =
        self->most.count ? self->most.charges[self->most.count - 1].ends_us : 0;
    tally_copy(&node->told.least, &self->least);
    tally_mark_put_back(&node->told.least, false);
    clear_arrears(self, &node->owed);
    node->is_stale = false;
    node->share_count = 0;
    node->spent_from_lease = 0;
}

static void catch_up(ledger *self, view *node, bool is_heard)
{
    self->may_merge_totals |=
        self->is_untouched && (!node->is_stale || tally_use(&node->told.least, NOW) <= slack(self));
    self->is_untouched = false;
    if (node->is_stale)
        put_back(self, &node->told);
    write_arrears(self, &node->owed, is_heard);
    self->called_us = NOW;
}

void ledger_note_call(ledger *self, unsigned node, bool is_heard)
{
    catch_up(self, &self->views[node], is_heard);
    add_now(&self->most, lease_size(self), 0);
    bool is_asking = self->asked_us && self->asked.node == node;
    self->is_heard |= is_asking && is_heard;
    if (is_heard)
        tell(self, &self->views[node]);
    else if (is_asking)
        run_unheard(self);
}

void ledger_note_rest(ledger *self, unsigned node)
{
    catch_up(self, &self->views[node], true);
}

void ledger_note_save(ledger *self)
{
    tally_copy(&self->save.least, &self->least);
    tally_copy(&self->save.most, &self->most);
    tally_mark_put_back(&self->save.least, true);
    self->save.at_us = NOW;
    self->save.given_back = 0;
}

void ledger_note_loss(ledger *self, bool keeps_save)
{
    if (!keeps_save) {
        tally_clear(&self->save.least, &self->rule);
        tally_clear(&self->save.most, &self->rule);
        self->save.at_us = 0;
    }
    tally_copy(&self->least, &self->save.least);
    tally_copy(&self->most, &self->save.most);
    tally_copy(&self->put_back, &self->save.least);
    self->kept_until_us = self->save.at_us;
    self->is_untouched = keeps_save;
    self->may_merge_totals = false;
    /* Only totals are compared, so units that were given back may stand in for later ones. */
    bool may_stand_in =
        self->rule.algorithm == RATION_CONCURRENCY || self->rule.algorithm == RATION_SLIDING_WINDOW;
    self->given_back = keeps_save && may_stand_in ? self->save.given_back : 0;
    self->has_lost = true;
    for (view *node = self->views; node < self->views + MOST_NODES; node++)
        node->is_stale = true;
}

void ledger_note_death(ledger *self, unsigned node)
{
    view *dead = &self->views[node];
    tell(self, dead);
    tally_clear(&dead->told.least, &self->rule);
    dead->told.most = 0;
}

/* ---- Answers ---- */

void ledger_audit_use(ledger *self, int64_t use)
{
    double least = tally_use(&self->least, NOW);
    double most = ceil(tally_use(&self->most, NOW) + (fades(self) ? ROUNDING : 0));
    story_expect((double)use >= least - slack(self), "use is missing: %s has %d of at least %.2f",
                 self->name, (int)use, least);
    story_expect((double)use <= most, "use counts twice or stays: %s has %d of at most %.0f",
                 self->name, (int)use, most);
}

static void expect_block(const ledger *self, int64_t ends_us, bool is_blocked)
{
    story_expect(is_blocked || ends_us <= NOW, "a block ended early: that of %s, by %.3f s",
                 self->name, (double)(ends_us - NOW) / SECOND_US);
}

void ledger_audit_block(ledger *self, bool is_blocked)
{
    expect_block(self, self->least.block_ends_us, is_blocked);
}

static bool may_deny(const ledger *self)
{
    return self->asked.op == RATION_CHECK || self->asked.op == RATION_PEEK;
}

static bool charges(const ledger *self, const answer *given)
{
    return self->asked.op == RATION_CHARGE || (self->asked.op == RATION_CHECK && given->is_granted);
}

/* The request, as early as it can have been decided. */
static void apply_least(const ledger *self, const answer *given, tally *to)
{
    const request *asked = &self->asked;
    if (charges(self, given))
        tally_add(to, charge_at(&self->rule, asked->cost, self->asked_us, asked->ticket), NOW);
    else if (asked->op == RATION_REFUND)
        tally_refund(to, asked->cost, NOW);
    else if (asked->op == RATION_RESET)
        tally_clear(to, &to->rule);
    else if (asked->op == RATION_CHECK && given->reason == RATION_REASON_LIMIT &&
             asked->cost <= self->rule.burst && self->rule.block_for_us)
        to->block_ends_us = self->asked_us + self->rule.block_for_us;
}

static void expect_room(const ledger *self, const answer *given, tally *used, double size)
{
    if (!may_deny(self) || given->reason)
        return;
    double room = size - tally_use(used, NOW);
    story_expect(self->asked.cost <= room + slack(self),
                 "too much is granted: %s has room for %.2f on node %u", self->name, room,
                 self->asked.node);
}

static void note_redis_answer(ledger *self, view *node, const answer *given)
{
    const request *asked = &self->asked;
    bool is_overdrawn = tally_use(&self->least, NOW) > self->rule.burst + slack(self);
    if (!is_overdrawn || asked->cost > lease_size(self)) /* or else it may come from a lease */
        expect_room(self, given, &self->least, self->rule.burst);
    if (may_deny(self))
        ledger_audit_block(self, given->reason == RATION_REASON_BLOCKED);
    apply_least(self, given, &self->least);
    if (charges(self, given)) {
        add_now(&self->most, asked->cost, asked->ticket);
    } else if (asked->op == RATION_REFUND) {
        lower_most(self, asked->cost);
        give_back(self, asked->cost);
    } else if (asked->op == RATION_RELEASE) {
        tally_release(&self->most, asked->ticket);
    } else if (asked->op == RATION_RESET) {
        reset_least(self);
        tally_clear(&self->most, &self->rule);
    }
    tell(self, node);
    if (given->remaining > 0 && !self->rule.leases)
        ledger_audit_use(self, self->rule.burst - given->remaining);
}

/* What a check that another rule denied had taken goes back to the lease, which may be full. */
static void note_lease_answer(ledger *self, view *node, const answer *given)
{
    story_expect(self->rule.leases && may_deny(self), "Redis was not asked about %s", self->name);
    if (!charges(self, given))
        return;
    node->spent_from_lease += self->asked.cost;
    story_expect(node->spent_from_lease <= 2 * lease_size(self) &&
                     self->asked_us <= node->told.told_us + SECOND_US,
                 "too much is granted: %s has no such lease", self->name);
    apply_least(self, given, &node->told.least);
    if (!node->is_stale)
        apply_least(self, given, &self->least);
}

/* The node's part of what it was told is in use, under its part of the limit. */
static void start_share(const ledger *self, view *node, unsigned node_count)
{
    if (node->share_count) {
        if (node->share_count != node_count && tally_use(&node->owed.least, NOW) == 0)
            node->share_count = UINT_MAX; /* it may have started again */
        return;
    }
    node->share_count = node_count;
    tally_use(&node->told.least, NOW);
    tally_copy(&node->share, &node->told.least);
    node->share.rule.count = (self->rule.count + node_count - 1) / node_count;
    for (unsigned i = 0; i < node->share.count; i++)
        node->share.charges[i].units /= node_count;
}

static void owe_refund(const ledger *self, arrears *owed)
{
    owed->most_refunded += self->asked.cost;
    if (owed->most.count) /* it may just cancel a charge */
        return;
    owed->least_refunded += self->asked.cost;
    if (!owed->refund_ends_us)
        owed->refund_ends_us = MIN(charge_at(&self->rule, 0, self->asked_us, 0).ends_us,
                                   self->asked_us + self->rule.period_us);
}

static void owe_reset(const ledger *self, view *node)
{
    arrears *owed = &node->owed;
    owed->reset_us = NOW;
    owed->least_refunded = 0;
    owed->known_at_reset.most = node->told.most;
    owed->known_at_reset.told_us = node->told.told_us;
    owed->known_at_reset.most_ends_us = node->told.most_ends_us;
    tally_clear(&node->told.least, &self->rule);
}

static void note_own_answer(ledger *self, view *node, const answer *given)
{
    const request *asked = &self->asked;
    arrears *owed = &node->owed;
    start_share(self, node, given->node_count);
    if (may_deny(self))
        expect_block(self, node->share.block_ends_us, given->reason != RATION_REASON_NONE);
    if (may_deny(self) && self->rule.on_store_error == ON_ERROR_DENY)
        story_expect(given->reason, "too much is granted: %s must deny without Redis", self->name);
    if (self->rule.on_store_error == ON_ERROR_LOCAL && node->share_count != UINT_MAX)
        expect_room(self, given, &node->share,
                    (self->rule.burst + node->share_count - 1.0) / node->share_count);

    apply_least(self, given, &node->share);
    apply_least(self, given, &owed->least);
    if (charges(self, given)) {
        charge late = charge_at(&self->rule, asked->cost, NOW, asked->ticket);
        if (self->rule.algorithm == RATION_SLIDING_LOG) /* it may join a later one */
            late.ends_us += self->rule.period_us / 64;
        tally_add(&owed->most, late, NOW);
    } else if (asked->op == RATION_REFUND) {
        owe_refund(self, owed);
    } else if (asked->op == RATION_RELEASE) {
        owed->released[owed->released_count++] = *asked;
    } else if (asked->op == RATION_RESET) {
        owe_reset(self, node);
    }
}

/* From now on nobody need count its slots, and the node may grant them again in full. */
static void note_release(ledger *self)
{
    unsigned ticket = self->asked.ticket;
    double before = tally_use(&self->least, NOW);
    tally_release(&self->least, ticket);
    double unfreed = self->asked.cost - (before - tally_use(&self->least, NOW));
    if (unfreed > 0 && tally_use(&self->put_back, NOW) > 0)
        tally_refund(&self->least, unfreed, NOW); /* from another node's total */
    tally_release(&self->put_back, ticket);
    tally_release(&self->save.least, ticket);
    give_back(self, self->asked.cost);
    for (view *node = self->views; node < self->views + MOST_NODES; node++) {
        tally_release(&node->told.least, ticket);
        tally_release(&node->owed.least, ticket);
        tally_release(&node->share, ticket);
    }
}

void ledger_note_request(ledger *self, request asked)
{
    self->asked = asked;
    self->asked_us = NOW;
    self->is_heard = false;
    self->has_given_back |= asked.op == RATION_REFUND || asked.op == RATION_RESET;
}

void ledger_note_answer(ledger *self, answer given)
{
    view *node = &self->views[self->asked.node];
    if (self->asked.op == RATION_RELEASE && given.fell_back) {
        start_share(self, node, given.node_count);
        tally_refund(&node->share, self->asked.cost, NOW);
    }
    if (self->asked.op == RATION_RELEASE)
        note_release(self);
    if (given.fell_back)
        note_own_answer(self, node, &given);
    else if (self->is_heard)
        note_redis_answer(self, node, &given);
    else
        note_lease_answer(self, node, &given);
    self->asked_us = 0;
}

ledger *ledger_new(const planned_rule *rule, const char *name)
{
    ledger *self = g_new0(ledger, 1);
    self->rule = *rule;
    g_strlcpy(self->name, name, sizeof self->name);
    ledger_note_loss(self, false);
    self->has_lost = false;
    for (unsigned node = 0; node < MOST_NODES; node++)
        ledger_note_death(self, node);
    return self;
}
