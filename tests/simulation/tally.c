#include "simulation/tally.h"

#include <glib.h>
#include <math.h>

void tally_clear(tally *self, const planned_rule *rule)
{
    self->rule = *rule;
    self->now_us = self->block_ends_us = self->count = 0;
}

void tally_copy(tally *self, const tally *other)
{
    memcpy(self, other, offsetof(tally, charges) + other->count * sizeof(charge));
}

charge charge_at(const planned_rule *rule, double units, int64_t made_us, unsigned ticket)
{
    int64_t window_ends_us = made_us - made_us % rule->period_us + rule->period_us;
    const int64_t ends_us[] = {[RATION_TOKEN_BUCKET] = INT64_MAX,
                               [RATION_LEAKY_BUCKET] = INT64_MAX,
                               [RATION_FIXED_WINDOW] = window_ends_us,
                               [RATION_SLIDING_LOG] = made_us + rule->period_us,
                               [RATION_SLIDING_WINDOW] = window_ends_us + rule->period_us,
                               [RATION_CONCURRENCY] = made_us + rule->period_us};
    return (charge){units, made_us, ends_us[rule->algorithm], .ticket = ticket};
}

static double weight_of(const tally *self, const charge *counted)
{
    if (self->rule.algorithm != RATION_SLIDING_WINDOW)
        return 1;
    return fmin((double)(counted->ends_us - self->now_us) / (double)self->rule.period_us, 1);
}

static void move_on(tally *self, int64_t now_us)
{
    double drained = 0;
    if (rule_is_bucket(&self->rule) && now_us > self->now_us)
        drained = (double)(now_us - self->now_us) * self->rule.count / (double)self->rule.period_us;
    self->now_us = MAX(self->now_us, now_us);
    unsigned kept = 0;
    for (charge *each = self->charges; each < self->charges + self->count; each++) {
        double taken = fmin(drained, each->units);
        drained -= taken;
        each->units -= taken;
        if (each->units > 0 && each->ends_us > self->now_us)
            self->charges[kept++] = *each;
    }
    self->count = kept;
}

double tally_use(tally *self, int64_t now_us)
{
    move_on(self, now_us);
    double use = 0;
    for (const charge *each = self->charges; each < self->charges + self->count; each++)
        use += each->units * weight_of(self, each);
    return use;
}

/* What is put back is older than all else that a bucket holds. */
void tally_add(tally *self, charge added, int64_t now_us)
{
    move_on(self, now_us);
    g_assert_true(self->count < MOST_CHARGES);
    charge *place = self->charges + self->count++;
    for (; place > self->charges && (place[-1].ends_us > added.ends_us ||
                                     (place[-1].ends_us == added.ends_us && added.is_put_back));
         place--)
        place[0] = place[-1];
    *place = added;
}

void tally_add_all(tally *self, tally *other, int64_t now_us)
{
    move_on(other, now_us);
    for (unsigned i = 0; i < other->count; i++)
        tally_add(self, other->charges[i], now_us);
    self->block_ends_us = MAX(self->block_ends_us, other->block_ends_us);
}

void tally_refund(tally *self, double units, int64_t now_us)
{
    move_on(self, now_us);
    for (unsigned i = self->count; i-- > 0 && units > 0;) {
        charge *each = &self->charges[i];
        double taken = fmin(units / weight_of(self, each), each->units);
        each->units -= taken;
        units -= taken * weight_of(self, each);
    }
}

void tally_release(tally *self, unsigned ticket)
{
    for (charge *each = self->charges; each < self->charges + self->count; each++)
        each->units = each->ticket == ticket ? 0 : each->units;
}

void tally_drop_made_by(tally *self, int64_t made_us)
{
    for (charge *each = self->charges; each < self->charges + self->count; each++)
        each->units = each->made_us <= made_us ? 0 : each->units;
}

void tally_mark_put_back(tally *self, bool is_put_back)
{
    for (charge *each = self->charges; each < self->charges + self->count; each++)
        each->is_put_back = is_put_back;
}

void tally_drop_put_back(tally *self)
{
    for (charge *each = self->charges; each < self->charges + self->count; each++)
        each->units = each->is_put_back ? 0 : each->units;
}

void tally_renew(tally *self, int64_t now_us)
{
    double before = tally_use(self, now_us);
    tally_release(self, 0);
    double units = ceil(before - tally_use(self, now_us));
    tally_add(self, charge_at(&self->rule, units, now_us, 0), now_us);
}

void tally_renew_slots(tally *self, int64_t now_us)
{
    tally_use(self, now_us);
    for (charge *each = self->charges; each < self->charges + self->count; each++) {
        if (each->ticket)
            *each = charge_at(&self->rule, each->units, now_us, each->ticket);
    }
}
