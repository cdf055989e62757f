#include "server/monitor/share_record.h"

#include "policy/policy.h"

#define INTAKE_INTERVAL_US RN_SECOND_US
#define NO_WAY SHARE_WAYS

/* One request of a tenant. */
typedef struct visit {
    const ration_share *share;
    ration_rule_detail detail;
    use_counts counts;
    uint64_t tag;
    size_t set;
} visit;

void share_record_init(share_record *record)
{
    *record = (share_record){g_new0(share_set, SHARE_SETS),
                             g_malloc0(SHARE_SETS * sizeof *record->identities),
                             g_new0(estimate_set, ESTIMATE_SETS)};
}

void share_record_destroy(share_record *record)
{
    g_free(record->sets);
    g_free(record->identities);
    g_free(record->estimates);
}

static uint64_t size_of(const use_counts *counts)
{
    return counts->granted + counts->allowed + counts->denied;
}

static size_t find_idle_way(share_set *set, int64_t now_us)
{
    for (size_t way = 0; way < SHARE_WAYS; way++) {
        if (!set->tags[way])
            return way;
        recent_use_age(&set->tenants[way].use, now_us);
        if (size_of(&set->tenants[way].use.total) == 0)
            return way;
    }
    return NO_WAY;
}

/* Twice the ways that a rule would have with the newcomer, whose own rule wins a tie. */
static size_t crowding_of(const share_set *set, size_t rule_index, const visit *newcomer)
{
    size_t crowding = rule_index == newcomer->detail.rule_index ? 3 : 0;
    for (size_t way = 0; way < SHARE_WAYS; way++)
        crowding += set->tenants[way].rule_index == rule_index ? 2 : 0;
    return crowding;
}

static size_t choose_way(share_set *set, const visit *newcomer)
{
    size_t chosen = find_idle_way(set, newcomer->share->time_us);
    if (chosen != NO_WAY)
        return chosen;
    size_t most_crowding = 0;
    uint64_t least_size = 0;
    for (size_t way = 0; way < SHARE_WAYS; way++) {
        size_t crowding = crowding_of(set, set->tenants[way].rule_index, newcomer);
        uint64_t size = size_of(&set->tenants[way].use.total);
        if (crowding > most_crowding || (crowding == most_crowding && size < least_size)) {
            chosen = way;
            most_crowding = crowding;
            least_size = size;
        }
    }
    size_t own_rule = newcomer->detail.rule_index;
    bool goes_first = set->tenants[chosen].rule_index == own_rule
                          ? size_of(&newcomer->counts) > least_size
                          : crowding_of(set, own_rule, newcomer) < most_crowding;
    return goes_first || newcomer->share->time_us >= set->intake_at_us ? chosen : NO_WAY;
}

static int64_t slice_us_of(const visit *self)
{
    const ration_policy *policy = ration_decision_policy(self->share->decision);
    return recent_use_slice_us(policy->rules[self->detail.rule_index].period_us);
}

static void take_in(share_record *record, const visit *newcomer, size_t way)
{
    const ration_share *share = newcomer->share;
    share_set *set = &record->sets[newcomer->set];
    set->intake_at_us = share->time_us + INTAKE_INTERVAL_US;
    set->tags[way] = newcomer->tag;
    set->tenants[way].tenancy++;
    recent_use_start(&set->tenants[way].use, slice_us_of(newcomer), share->time_us);

    tenant_identity *identity = &record->identities[newcomer->set][way];
    identity->secrecy = record_secrecy(ration_decision_policy(share->decision));
    record_copy_label(identity->rule, ration_decision_rule(share->decision, share->index)->name);
    g_strlcpy(identity->key_id, ration_decision_key_id(share->decision, share->index),
              RECORD_ID_SIZE);
    record_copy_label(identity->key, ration_decision_key_label(share->decision, share->index));
    record_copy_label(identity->name, ration_decision_tenant_label(share->decision, share->index));
}

/* Takes the tenant in if it may. One whose rule has got another period starts afresh. */
static size_t find_way(share_record *record, const visit *self)
{
    share_set *set = &record->sets[self->set];
    size_t way = 0;
    while (way < SHARE_WAYS && set->tags[way] != self->tag)
        way++;
    if (way != NO_WAY && set->tenants[way].use.slice_us == slice_us_of(self))
        return way;
    if (way == NO_WAY && self->share->op != RATION_REFUND)
        way = choose_way(set, self);
    if (way != NO_WAY)
        take_in(record, self, way);
    return way;
}

static void count(share_record *record, const visit *self)
{
    const ration_share *share = self->share;
    share_set *set = &record->sets[self->set];
    estimate made = {.cost = self->detail.cost, .time_us = share->time_us};
    rn_lock(&set->lock);
    size_t way = find_way(record, self);
    if (way != NO_WAY) {
        recorded_tenant *tenant = &set->tenants[way];
        tenant->rule_index = self->detail.rule_index;
        tenant->weight = self->detail.weight;
        recent_use_age(&tenant->use, share->time_us);
        if (share->op == RATION_REFUND)
            recent_use_refund(&tenant->use, self->detail.cost);
        else
            recent_use_add(&tenant->use, share->time_us, self->counts);
        made.reservation = share->reservation;
        made.place = (uint32_t)(self->set * SHARE_WAYS + way);
        made.tenancy = tenant->tenancy;
    }
    rn_unlock(&set->lock);
    if (made.reservation)
        estimates_put(record->estimates, &made);
}

/* It corrects the very check that it settles, or else nothing. */
static void settle(share_record *record, uint64_t reservation, uint64_t cost)
{
    estimate found;
    if (!reservation || !estimates_take(record->estimates, reservation, &found))
        return;
    share_set *set = &record->sets[found.place / SHARE_WAYS];
    recorded_tenant *tenant = &set->tenants[found.place % SHARE_WAYS];
    rn_lock(&set->lock);
    if (tenant->tenancy == found.tenancy)
        recent_use_correct(&tenant->use, found.time_us, found.cost, cost);
    rn_unlock(&set->lock);
}

void share_record_add(void *context, const ration_share *share)
{
    visit self = {.share = share};
    ration_decision_detail(share->decision, share->index, &self.detail);
    if (share->op == RATION_SETTLE) {
        settle(context, share->reservation, self.detail.cost);
        return;
    }
    self.counts = share->denied ? (use_counts){.denied = 1}
                                : (use_counts){.granted = self.detail.cost,
                                               .allowed = share->op == RATION_CHECK};
    self.tag = self.detail.tenant_hash | 1;
    self.set = (self.tag >> 32) % SHARE_SETS;
    count(context, &self);
}
