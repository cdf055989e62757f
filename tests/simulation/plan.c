#include "simulation/plan.h"

#include "script/rig.h"
#include "simulation/machine.h"
#include "support/random.h"

#define MIDNIGHT_US (20000 * DAY_US)
#define PICK(seed, ...)                                                                            \
    ((const int64_t[]){                                                                            \
        __VA_ARGS__}[below(seed, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))])

static unsigned below(uint64_t *seed, size_t bound)
{
    return (unsigned)random_up_to(seed, bound - 1);
}

static planned_rule make_rule(uint64_t *seed, const char *name)
{
    planned_rule made = {name, .leases = one_in(seed, 4)};
    made.algorithm = made.leases ? PICK(seed, RATION_TOKEN_BUCKET, RATION_FIXED_WINDOW)
                                 : below(seed, RATION_CONCURRENCY + 1);
    made.count = made.leases ? 64 + below(seed, 100) : 3 + below(seed, 40);
    made.burst = rule_is_bucket(&made) && one_in(seed, 2) ? 2 * made.count : made.count;
    made.period_us = PICK(seed, 2 * SECOND_US, 5 * SECOND_US, 20 * SECOND_US, DAY_US);
    if (!made.leases && one_in(seed, 2))
        made.block_for_us = PICK(seed, SECOND_US, 6 * SECOND_US, DAY_US);
    if (one_in(seed, 6))
        made.on_store_error = PICK(seed, ON_ERROR_ALLOW, ON_ERROR_DENY);
    return made;
}

static void make_request(uint64_t *seed, const history_plan *self, planned_step *made)
{
    unsigned index = below(seed, RULE_COUNT);
    const planned_rule *rule = &self->rules[index];
    made->rules = 1U << index;
    made->user = one_in(seed, 4);
    made->cost = 1 + below(seed, one_in(seed, 2) ? 1 : rule->burst / 3);
    made->repeats = 1;
    made->op = one_in(seed, 2) ? RATION_CHECK
                               : PICK(seed, RATION_CHECK, RATION_PEEK, RATION_PEEK, RATION_CHARGE,
                                      RATION_CHARGE, RATION_REFUND, RATION_REFUND, RATION_RESET);
    if (made->op == RATION_RESET && one_in(seed, 2))
        made->op = RATION_PEEK;
    if (rule->algorithm == RATION_CONCURRENCY &&
        (made->op == RATION_CHARGE || made->op == RATION_REFUND))
        made->op = RATION_RELEASE;
    if (made->op != RATION_CHECK)
        return;
    if (one_in(seed, 6))
        made->rules = (1U << RULE_COUNT) - 1;
    if (one_in(seed, 3))
        made->repeats += below(seed, rule->leases ? 12 : 4);
}

/* Each history has its own odds for each action, so that some meet one kind of fault often. */
static void make_odds(uint64_t *seed, unsigned *odds)
{
    static const unsigned most[] = {
        [ASK] = 0,         [WAIT] = 30,      [SET_LINK] = 30,     [SET_ALL_LINKS] = 10,
        [FLUSH_REDIS] = 4, [SAVE_REDIS] = 4, [RESTART_REDIS] = 5, [KILL_NODE] = 3,
        [STOP_NODE] = 2,   [BAN] = 4,        [UNBAN] = 2};
    for (action each = ASK; each <= UNBAN; each++)
        odds[each] = below(seed, most[each] + 1);
    odds[ASK] = 100;
}

static planned_step make_step(uint64_t *seed, const history_plan *self, const unsigned *odds)
{
    unsigned sum = 0;
    for (action each = ASK; each <= UNBAN; each++)
        sum += odds[each];
    planned_step made = {.action = ASK};
    for (unsigned left = below(seed, sum); left >= odds[made.action]; made.action++)
        left -= odds[made.action];
    made.node = below(seed, self->node_count);
    made.pick = below(seed, 1000);
    made.fault = one_in(seed, 2) ? NO_FAULT : 1 + below(seed, CUTS_OFF);
    made.length_us = made.action == BAN
                         ? PICK(seed, 3 * SECOND_US, DAY_US)
                         : (10 + below(seed, PICK(seed, 50, 500, 2500, 5000))) * MS_US;
    if (made.action == ASK)
        make_request(seed, self, &made);
    return made;
}

void plan_make(history_plan *self, uint64_t seed)
{
    *self = (history_plan){.seed = seed};
    g_snprintf(self->name, sizeof self->name, "seed %" G_GUINT64_FORMAT, seed);
    seed = seed * UINT64_C(0x9E3779B97F4A7C15) ^ seed >> 7;
    self->start_us = MIDNIGHT_US - below(&seed, 20000) * MS_US;
    self->node_count = (unsigned)PICK(&seed, 1, 2, 2, 3, 3);
    self->rules[0] = make_rule(&seed, "a");
    self->rules[1] = make_rule(&seed, "b");
    unsigned odds[UNBAN + 1];
    make_odds(&seed, odds);
    self->step_count = 20 + below(&seed, MOST_STEPS - 20);
    for (unsigned i = 0; i < self->step_count; i++)
        self->steps[i] = make_step(&seed, self, odds);
}

static void write_rule(GString *out, const planned_rule *rule)
{
    static const char *const on_errors[] = {"local", "allow", "deny"};
    g_string_append_printf(out, "- {name: %s, key: user, algorithm: %s, limit: %u", rule->name,
                           ration_algorithm_name(rule->algorithm), rule->count);
    g_string_append(out, rule->algorithm == RATION_CONCURRENCY ? ", hold_for: " : "/");
    if (rule->period_us == DAY_US)
        g_string_append(out, "1d");
    else
        g_string_append_printf(out, "%ds", (int)(rule->period_us / SECOND_US));
    if (rule_is_bucket(rule))
        g_string_append_printf(out, ", burst: %u", rule->burst);
    if (rule->block_for_us)
        g_string_append_printf(out, ", block_for: %ds", (int)(rule->block_for_us / SECOND_US));
    g_string_append_printf(out, "%s, on_store_error: %s}\n", rule->leases ? ", sharing: lease" : "",
                           on_errors[rule->on_store_error]);
}

char *plan_policy(const planned_rule *rules)
{
    GString *out = g_string_new("rules:\n");
    for (unsigned i = 0; i < RULE_COUNT; i++)
        write_rule(out, &rules[i]);
    g_string_append(out, "- {name: gate, key: user, limit: 1/s, sharing: local}\n");
    return g_string_free(out, false);
}
