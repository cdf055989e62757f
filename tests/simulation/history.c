#include "simulation/history.h"

#include "script/rig.h"
#include "simulation/bans.h"
#include "simulation/ledger.h"
#include "simulation/machine.h"
#include "simulation/story.h"

#define REST_US (6 * SECOND_US) /* for an idle node to notice a loss, and the others to read */

enum {
    KEY_COUNT = RULE_COUNT * USER_COUNT,
    WIDE = 100000 /* a limit under which no use is an overdraft */
};

typedef struct running_node {
    ration_engine *engine;
    ration_decision *decision;
} running_node;

typedef struct watched_key {
    unsigned rule, user;
    char name[16];
    char *redis_name;
    ledger *ledger;
} watched_key;

typedef struct taken_ticket {
    char *text;
    planned_step taken;
} taken_ticket;

static const char *const users[USER_COUNT] = {"ann", "bob"};

static struct history {
    history_plan plan;
    ration_policy *policy;
    running_node nodes[LINK_COUNT];
    fault faults[MOST_NODES];
    watched_key keys[KEY_COUNT];
    watched_key *unnamed; /* whose name in Redis the next call shows */
    bool has_save;
    GArray *tickets;
    bans bans;
    history_counts *counts;
} history;

#define EACH_KEY(name)                                                                             \
    for (watched_key * (name) = history.keys; (name) < history.keys + KEY_COUNT; (name)++)

void history_note_call(unsigned node, const redisReply *call, bool is_heard)
{
    if (history.unnamed)
        g_steal_pointer(&history.unnamed)->redis_name = g_strdup(call->element[3]->str);
    if (node == AUDITOR)
        return;
    history.counts->lost_replies += !is_heard;
    EACH_KEY (each) {
        bool is_named = false;
        for (size_t i = 3; i < call->elements; i++)
            is_named |= g_strcmp0(call->element[i]->str, each->redis_name) == 0;
        if (!is_named)
            continue;
        story_tell("    Redis runs a call of node %u on %s%s", node, each->name,
                   is_heard ? "" : ", whose reply is lost");
        ledger_note_call(each->ledger, node, is_heard);
    }
}

/* ---- Nodes ---- */

static ration_policy *parse(const planned_rule *rules)
{
    g_autofree char *yaml = plan_policy(rules);
    ration_policy *policy;
    char *errors;
    if (ration_policy_parse(yaml, strlen(yaml), NULL, &policy, &errors) != RATION_OK)
        g_error("%s", errors);
    return policy;
}

static void start_node(unsigned index)
{
    running_node *started = &history.nodes[index];
    g_assert_true(ration_engine_new(history.policy,
                                    &(ration_engine_options){.redis_url = proxy_url(index)},
                                    &started->engine, NULL) == RATION_OK);
    started->decision = ration_decision_new(started->engine);
}

static void stop_node(unsigned index)
{
    ration_decision_free(history.nodes[index].decision);
    ration_engine_free(history.nodes[index].engine);
    proxy_hang_up(index);
}

/* To Redis and the other nodes, one that is cut off before it stops has been killed. */
static void restart_node(unsigned index, bool kills)
{
    story_tell("node %u is %s, and starts again", index, kills ? "killed" : "stopped");
    history.counts->deaths++;
    if (kills)
        proxy_set(index, CUTS_OFF);
    stop_node(index);
    EACH_KEY (each)
        ledger_note_death(each->ledger, index);
    bans_note_death(&history.bans, index);
    if (kills)
        proxy_set(index, history.faults[index]);
    start_node(index);
}

static unsigned count_nodes(unsigned index)
{
    ration_store_health health;
    ration_engine_store_health(history.nodes[index].engine, 1, &health);
    return health.node_count;
}

/* ---- Requests ---- */

static const ration_decision *decide(const planned_step *step, const char *ticket)
{
    ration_attribute user = {ration_text_of("user"), ration_text_of(users[step->user])};
    ration_text names[RULE_COUNT];
    ration_request asked = {step->op, .attributes = &user, .attribute_count = 1, .cost = step->cost,
                            .rules = names};
    for (unsigned i = 0; i < RULE_COUNT; i++) {
        if (step->rules >> i & 1)
            names[asked.rule_count++] = ration_text_of(history.plan.rules[i].name);
    }
    if (ticket)
        asked = (ration_request){RATION_RELEASE, .ticket = ration_text_of(ticket)};
    running_node *asker = &history.nodes[step->node];
    if (ration_engine_decide(asker->engine, &asked, asker->decision) != RATION_OK)
        g_error("%s", ration_decision_message(asker->decision));
    return asker->decision;
}

static bool holds_slots(const watched_key *key)
{
    return history.plan.rules[key->rule].algorithm == RATION_CONCURRENCY;
}

static bool takes_part(const watched_key *key, const planned_step *step)
{
    return step->rules >> key->rule & 1 && key->user == step->user &&
           (step->op != RATION_RELEASE || holds_slots(key));
}

static void note_answer(const watched_key *key, const planned_step *step,
                        const ration_decision *decision, size_t index)
{
    const ration_rule_decision *rule = ration_decision_rule(decision, index);
    ration_rule_detail detail;
    g_assert_true(ration_decision_detail(decision, index, &detail));
    answer given = {decision->allowed, detail.fell_back, rule->reason, rule->remaining,
                    count_nodes(step->node)};
    char alone[32] = "";
    if (given.fell_back)
        g_snprintf(alone, sizeof alone, ", as one of %u without Redis", given.node_count);
    story_tell("node %u: %s %u on %s: %s, %d left%s", step->node, ration_op_name(step->op),
               step->cost, key->name,
               given.reason       ? ration_reason_name(given.reason)
               : given.is_granted ? "ok"
                                  : "denied by the other rule",
               (int)given.remaining, alone);
    history.counts->fell_back += given.fell_back;
    history.counts->blocked += given.reason == RATION_REASON_BLOCKED;
    ledger_note_answer(key->ledger, given);
}

/* Tickets are numbered from 1. */
static void ask(const planned_step *step, unsigned number, const char *released)
{
    history.counts->requests++;
    EACH_KEY (each) {
        if (takes_part(each, step))
            ledger_note_request(each->ledger, (request){step->node, step->op, step->cost,
                                                        holds_slots(each) ? number : 0});
    }
    const ration_decision *decision = decide(step, released);
    size_t index = 0;
    EACH_KEY (each) {
        if (takes_part(each, step))
            note_answer(each, step, decision, index++);
    }
    if (decision->ticket && !released) {
        g_array_append_vals(history.tickets, &(taken_ticket){g_strdup(decision->ticket), *step}, 1);
        story_tell("    that is ticket %u", number);
    }
}

/* One of the latest, mostly through the node that took it. It may have been released before. */
static void release(const planned_step *planned)
{
    unsigned count = history.tickets->len;
    if (count == 0)
        return;
    unsigned number = count - planned->pick % MIN(count, 4);
    const taken_ticket *picked = &g_array_index(history.tickets, taken_ticket, number - 1);
    planned_step step = picked->taken;
    step.op = RATION_RELEASE;
    step.node = planned->pick % 5 ? step.node : planned->node;
    story_tell("ticket %u comes back", number);
    ask(&step, number, picked->text);
}

static const ration_decision *peek(unsigned node, const watched_key *key)
{
    return decide(&(planned_step){.node = node, .op = RATION_PEEK, 1U << key->rule, key->user, 1},
                  NULL);
}

/* ---- Faults ---- */

static void set_link(unsigned node, fault kind)
{
    static const char *const words[] = {[NO_FAULT] = "works",
                                        [STALLS_REQUESTS] = "stalls requests",
                                        [STALLS_REPLIES] = "stalls replies",
                                        [DROPS_A_REPLY] = "will drop a reply",
                                        [CUTS_OFF] = "is cut"};
    proxy_set(node, kind);
    history.faults[node] = kind;
    story_tell("the link of node %u %s", node, words[kind]);
}

/* The second database stands for the disk. */
static void save_redis(void)
{
    story_tell("Redis saves a snapshot");
    history.has_save = true;
    rig_command("EVAL %s 0",
                "redis.call('SELECT', 1) redis.call('FLUSHDB') redis.call('SELECT', 0) "
                "for _, key in ipairs(redis.call('KEYS', '*')) do "
                "redis.call('COPY', key, key, 'DB', 1) end");
    EACH_KEY (each)
        ledger_note_save(each->ledger);
}

/* A new server has another id than the one that ends the epoch key, as docs/redis-format.md says.
 */
static void load_save(void)
{
    rig_command("FLUSHDB");
    rig_command("SWAPDB 0 1");
    rig_command("EVAL %s 0", "for _, key in ipairs(redis.call('KEYS', '*}epoch')) do "
                             "redis.call('SETRANGE', key, 32, string.rep('f', 40)) end");
    rig_command("EVAL %s 0", "for _, key in ipairs(redis.call('KEYS', '*}:epoch')) do "
                             "redis.call('SETRANGE', key, 8, 'ffffffff') end");
}

static void lose_data(bool restarts)
{
    machine_run_for(1); /* an epoch is named by its microsecond, and no real restart fits in one */
    bool keeps_save = restarts && history.has_save;
    story_tell("Redis %s", keeps_save ? "restarts from its snapshot"
                           : restarts ? "restarts empty"
                                      : "is flushed");
    history.counts->losses++;
    history.has_save = false;
    if (keeps_save)
        load_save();
    else
        rig_command("FLUSHALL");
    if (restarts)
        rig_command("SCRIPT FLUSH");
    for (unsigned i = 0; restarts && i < history.plan.node_count; i++)
        proxy_hang_up(i);
    EACH_KEY (each)
        ledger_note_loss(each->ledger, keeps_save);
    bans_note_loss(&history.bans);
}

/* ---- The history ---- */

static void take_step(const planned_step *step)
{
    ration_engine *engine = history.nodes[step->node].engine;
    switch (step->action) {
    case ASK:
        if (step->op == RATION_RELEASE)
            release(step);
        for (unsigned i = 0; step->op != RATION_RELEASE && i < step->repeats; i++) {
            ask(step, history.tickets->len + 1, NULL);
            machine_run_for(0);
        }
        break;
    case WAIT:
        machine_run_for(step->length_us);
        break;
    case SET_LINK:
        set_link(step->node, step->fault);
        break;
    case SET_ALL_LINKS:
        for (unsigned i = 0; i < history.plan.node_count; i++)
            set_link(i, step->fault);
        break;
    case SAVE_REDIS:
        save_redis();
        break;
    case FLUSH_REDIS:
    case RESTART_REDIS:
        lose_data(step->action == RESTART_REDIS);
        break;
    case KILL_NODE:
    case STOP_NODE:
        restart_node(step->node, step->action == KILL_NODE);
        break;
    case BAN:
        bans_set(&history.bans, engine, step);
        break;
    case UNBAN:
        bans_remove(&history.bans, engine, step);
        break;
    }
}

static void check_bans(unsigned index, bool is_at_rest)
{
    const running_node *checked = &history.nodes[index];
    bans_check(&history.bans, index, checked->engine, checked->decision, is_at_rest);
}

static void begin(const history_plan *plan)
{
    history.policy = parse(plan->rules); /* the first draws random numbers, so it goes before */
    machine_reset(plan->start_us, plan->seed);
    rig_command("FLUSHALL");
    story_begin();
    g_autofree char *yaml = plan_policy(plan->rules);
    story_tell("%s, %.3f s before midnight, %u nodes with these %s", plan->name,
               (double)(DAY_US - plan->start_us % DAY_US) / SECOND_US, plan->node_count,
               g_strchomp(yaml));
    history.tickets = g_array_new(false, false, sizeof(taken_ticket));
    for (unsigned i = 0; i < plan->node_count; i++)
        start_node(i);
    EACH_KEY (each) {
        unsigned index = (unsigned)(each - history.keys);
        *each = (watched_key){index / USER_COUNT, .user = index % USER_COUNT};
        g_snprintf(each->name, sizeof each->name, "%s/%s", plan->rules[each->rule].name,
                   users[each->user]);
        each->ledger = ledger_new(&plan->rules[each->rule], each->name);
        history.unnamed = each;
        peek(0, each);
        g_assert_true(each->redis_name);
    }
    machine_run_for(SECOND_US); /* the nodes count each other */
}

/* With no request to prompt them, the nodes must bring Redis up to date. */
static void audit(void)
{
    for (unsigned i = 0; i < history.plan.node_count; i++)
        set_link(i, NO_FAULT);
    machine_run_for(REST_US);
    story_tell("a new node reads every key");
    start_node(AUDITOR);
    check_bans(AUDITOR, true);
    for (unsigned i = 0; i < history.plan.node_count; i++) {
        check_bans(i, true);
        EACH_KEY (each)
            ledger_note_rest(each->ledger, i);
    }
    EACH_KEY (each)
        ledger_audit_block(each->ledger, peek(AUDITOR, each)->reason == RATION_REASON_BLOCKED);

    planned_rule wide[RULE_COUNT];
    for (unsigned i = 0; i < RULE_COUNT; i++) {
        wide[i] = history.plan.rules[i];
        wide[i].burst = WIDE;
        wide[i].count = rule_is_bucket(&wide[i]) ? wide[i].count : WIDE;
        wide[i].block_for_us = 0;
    }
    ration_policy *policy = parse(wide);
    g_assert_true(ration_engine_reload(history.nodes[AUDITOR].engine, policy, NULL) == RATION_OK);
    ration_policy_free(policy);
    EACH_KEY (each)
        ledger_audit_use(each->ledger, WIDE - peek(AUDITOR, each)->remaining);
    stop_node(AUDITOR);
}

static void end(void)
{
    for (unsigned i = 0; i < history.plan.node_count; i++) {
        proxy_set(i, CUTS_OFF);
        stop_node(i);
        proxy_set(i, NO_FAULT);
    }
    while (proxy_serve())
        continue;
    EACH_KEY (each) {
        g_free(each->ledger);
        g_free(each->redis_name);
    }
    for (unsigned i = 0; i < history.tickets->len; i++)
        g_free(g_array_index(history.tickets, taken_ticket, i).text);
    g_array_unref(history.tickets);
    ration_policy_free(history.policy);
}

void history_run(const history_plan *plan, history_counts *counts)
{
    history = (struct history){*plan, .counts = counts};
    begin(plan);
    for (unsigned i = 0; i < history.plan.step_count && !story_has_failed(); i++) {
        take_step(&history.plan.steps[i]);
        machine_run_for(MS_US);
        for (unsigned node = 0; node < history.plan.node_count; node++)
            check_bans(node, false);
    }
    if (!story_has_failed())
        audit();
    end();
}
