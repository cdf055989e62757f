#include "policy/reader.h"
#include "util/quantity/calendar.h"
#include "util/quantity/quantity.h"
#include "util/quantity/zone.h"

#define LONGEST_NAME 255
#define DEFAULT_HOLD_FOR_US (60 * RN_SECOND_US)
#define DEFAULT_RESERVE_FOR_US (600 * RN_SECOND_US)

enum {
    NAME,
    MATCH,
    EXCEPT,
    KEY,
    ALGORITHM,
    LIMIT,
    BURST,
    COST,
    TIERS,
    MAX_DELAY,
    DEGRADE_AT,
    BLOCK_FOR,
    SHADOW,
    TIMEZONE,
    HOLD_FOR,
    ON_FULL,
    MESSAGE,
    ADAPTIVE,
    SHARING,
    ON_STORE_ERROR,
    DURABLE,
    LIMIT_FROM,
    BURST_FROM,
    ANCHOR,
    SOFT,
    HISTORY,
    NOTIFY_AT,
    RESERVE,
    FAIR_BY,
    WEIGHT,
    OF,
    FORGIVE_AFTER,
    FIELD_COUNT
};

static const rn_field fields[FIELD_COUNT] = {
    [NAME] = {.name = "name"},
    [MATCH] = {.name = "match"},
    [EXCEPT] = {.name = "except"},
    [KEY] = {.name = "key"},
    [ALGORITHM] = {.name = "algorithm"},
    [LIMIT] = {.name = "limit"},
    [BURST] = {.name = "burst"},
    [COST] = {.name = "cost"},
    [TIERS] = {.name = "tiers"},
    [MAX_DELAY] = {.name = "max_delay"},
    [DEGRADE_AT] = {.name = "degrade_at"},
    [BLOCK_FOR] = {.name = "block_for"},
    [SHADOW] = {.name = "shadow"},
    [TIMEZONE] = {.name = "timezone"},
    [HOLD_FOR] = {.name = "hold_for"},
    [ON_FULL] = {.name = "on_full"},
    [MESSAGE] = {.name = "message"},
    [ADAPTIVE] = {.name = "adaptive"},
    [SHARING] = {.name = "sharing"},
    [ON_STORE_ERROR] = {.name = "on_store_error"},
    [DURABLE] = {.name = "durable"},
    [LIMIT_FROM] = {.name = "limit_from"},
    [BURST_FROM] = {.name = "burst_from"},
    [ANCHOR] = {.name = "anchor"},
    [SOFT] = {.name = "soft"},
    [HISTORY] = {.name = "history"},
    [NOTIFY_AT] = {.name = "notify_at"},
    [RESERVE] = {.name = "reserve"},
    [FAIR_BY] = {.name = "fair_by"},
    [WEIGHT] = {.name = "weight"},
    [OF] = {.name = "of"},
    [FORGIVE_AFTER] = {.name = "forgive_after"},
};

static bool can_delay(ration_algorithm algorithm)
{
    return rn_algorithm_of(algorithm)->can_delay;
}

static bool can_lease(ration_algorithm algorithm)
{
    return rn_algorithm_of(algorithm)->can_lease;
}

static bool can_be_fair(ration_algorithm algorithm)
{
    return rn_algorithm_of(algorithm)->can_be_fair;
}

static bool counts_values(ration_algorithm algorithm)
{
    return rn_algorithm_of(algorithm)->counts_values;
}

/* For the fields that only some algorithms take. */
static const rn_algorithm_test field_suits[FIELD_COUNT] = {
    [BURST] = rn_is_bucket,           [MAX_DELAY] = can_delay,
    [TIMEZONE] = rn_follows_calendar, [RESERVE] = rn_is_rate,
    [FAIR_BY] = can_be_fair,          [OF] = counts_values,
    [BURST_FROM] = rn_is_bucket,      [ANCHOR] = rn_follows_calendar,
    [HISTORY] = rn_follows_calendar,  [NOTIFY_AT] = rn_follows_calendar,
};

const char *const rn_sharing_names[] = {"exact", "lease", "local", NULL};
const char *const rn_on_store_error_names[] = {"local", "allow", "deny", NULL};

const char *ration_algorithm_name(ration_algorithm algorithm)
{
    return rn_algorithm_of(algorithm) ? rn_algorithm_of(algorithm)->name : NULL;
}

bool rn_check_algorithm(rn_reader *reader, const rn_pair *pair, rn_algorithm_test suits,
                        ration_algorithm algorithm)
{
    if (suits(algorithm))
        return true;
    rn_mistake(reader->mistakes, pair->key.place,
               "%s does not go with %s; remove it, or use algorithm: %s", pair->key.text.data,
               ration_algorithm_name(algorithm), rn_algorithm_names(suits, " or ").text);
    return false;
}

static void read_name(rn_reader *reader, const rn_node *node, rn_rule *rule)
{
    rule->name = rn_read_string(reader, node, "name");
    if (!rule->name)
        return;
    ration_text name = ration_text_of(rule->name);
    const rn_rule *namesake = rn_policy_find_rule(reader->policy, name);
    if (name.size > LONGEST_NAME ||
        strspn(rule->name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.") < name.size) {
        rn_mistake(reader->mistakes, node->place,
                   "%s cannot be a rule's name; use up to %d ASCII letters, digits, _, - and .",
                   rn_quote(name).text, LONGEST_NAME);
    } else if (namesake) {
        rn_mistake(reader->mistakes, node->place,
                   "rule %zu is already named %s; give each rule a name of its own",
                   namesake->index + 1, rn_quote(name).text);
    } else {
        ration_text *kept = rn_policy_allocate(reader->policy, 1, sizeof *kept);
        *kept = name;
        g_hash_table_insert(reader->policy->rules_by_name, kept, rule);
    }
}

static void read_key(rn_reader *reader, const rn_pair *pair, rn_rule *rule)
{
    size_t count = 0;
    const rn_node *items = pair ? rn_node_items(&pair->value, &count) : NULL;
    if (count > RATION_MAX_ATTRIBUTES) {
        rn_mistake(reader->mistakes, pair->value.place,
                   "the key has %zu attributes; the most is %d", count, RATION_MAX_ATTRIBUTES);
        return;
    }
    rule->key = rn_policy_allocate(reader->policy, count, sizeof(const rn_attribute *));
    rule->key_names = rn_policy_allocate(reader->policy, count + 1, sizeof *rule->key_names);
    for (size_t i = 0; i < count; i++) {
        const rn_attribute *attribute = rn_read_attribute_name(reader, &items[i]);
        if (!attribute)
            continue;
        if (g_strv_contains((const char *const *)rule->key_names, attribute->name.data))
            rn_mistake(reader->mistakes, items[i].place, "%s is already in the key; list it once",
                       rn_quote(attribute->name).text);
        rule->key_names[rule->key_count] = (char *)attribute->name.data;
        rule->key[rule->key_count++] = attribute;
    }
}

bool rn_read_duration(rn_reader *reader, const rn_pair *pair, int64_t *duration_us)
{
    return pair &&
           rn_node_expect(&pair->value, RN_NODE_SCALAR, pair->key.text.data, reader->mistakes) &&
           rn_mistake_if(reader->mistakes, pair->value.place,
                         rn_parse_duration(pair->value.text, duration_us));
}

/* The parts of a limit that no tier can change. */
static rn_limit read_shared_limit(rn_reader *reader, const rn_pair *const *found,
                                  ration_algorithm algorithm)
{
    rn_limit limit = {.longest_wait = RN_LONGEST_WAIT_US};
    rn_read_duration(reader, found[MAX_DELAY], &limit.max_delay);
    if (rn_holds_slots(algorithm))
        limit.hold_for = DEFAULT_HOLD_FOR_US;
    if (rn_holds_slots(algorithm) && rn_read_duration(reader, found[HOLD_FOR], &limit.hold_for) &&
        limit.hold_for == 0)
        rn_mistake(reader->mistakes, found[HOLD_FOR]->value.place,
                   "a slot held for no time limits nothing; write a time, like 60s");
    const rn_node *share = found[DEGRADE_AT] ? &found[DEGRADE_AT]->value : NULL;
    if (share && rn_node_expect(share, RN_NODE_SCALAR, "degrade_at", reader->mistakes))
        rn_mistake_if(reader->mistakes, share->place,
                      rn_parse_share(share->text, &limit.degrade_ppm));
    return limit;
}

static void read_reserve(rn_reader *reader, const rn_pair *const *found, rn_rule *rule)
{
    bool reserves = false;
    if (found[RESERVE])
        rn_node_bool(&found[RESERVE]->value, "reserve", &reserves, reader->mistakes);
    const rn_pair *hold_for = rn_holds_slots(rule->algorithm) ? NULL : found[HOLD_FOR];
    if (reserves)
        rule->reserve_for_us = DEFAULT_RESERVE_FOR_US;
    if (hold_for && !reserves)
        rn_mistake(reader->mistakes, hold_for->key.place,
                   "hold_for does not go with %s%s; remove it, or use algorithm: concurrency",
                   ration_algorithm_name(rule->algorithm),
                   rn_is_rate(rule->algorithm) ? " unless it has reserve: true" : "");
    else if (rn_read_duration(reader, hold_for, &rule->reserve_for_us) && !rule->reserve_for_us)
        rn_mistake(reader->mistakes, hold_for->value.place,
                   "a ticket that is good for no time cannot be settled; write a time, like 10min");
}

/* An attribute within whose values one key is told apart. */
static const rn_attribute *read_within_key(rn_reader *reader, const rn_pair *pair,
                                           const rn_rule *rule)
{
    const rn_attribute *attribute = pair ? rn_read_attribute_name(reader, &pair->value) : NULL;
    if (attribute && rule->key_names &&
        g_strv_contains((const char *const *)rule->key_names, attribute->name.data))
        rn_mistake(reader->mistakes, pair->value.place,
                   "%s is in the key, so each key has only one value of it; take it out of the key",
                   rn_quote(attribute->name).text);
    return attribute;
}

static void read_calendar(rn_reader *reader, const rn_pair *written, bool has_period, rn_rule *rule)
{
    bool follows_calendar = rule->calendar_unit != RN_CALENDAR_NONE;
    if (written && has_period && !follows_calendar) {
        rn_mistake(reader->mistakes, written->key.place,
                   "timezone goes only with a limit per day, week, month or year, and this one is "
                   "aligned to the Unix epoch; write it like 100/day, or remove timezone");
        return;
    }
    if (!written && !follows_calendar)
        return;
    char *zone = written ? rn_read_string(reader, &written->value, "timezone")
                         : rn_policy_keep(reader->policy, ration_text_of("UTC"));
    rn_calendar *calendar = zone ? rn_calendar_new(zone, rule->calendar_unit) : NULL;
    if (calendar) {
        rn_policy_own(reader->policy, calendar, rn_calendar_free);
    } else if (zone && written) {
        g_autofree char *advice = rn_zone_advice();
        rn_mistake(reader->mistakes, written->value.place, "unknown time zone %s; %s",
                   rn_quote(written->value.text).text, advice);
    }
    if (!follows_calendar)
        return;
    rule->timezone = zone;
    for (size_t i = 0; i < rule->tier_count; i++) {
        rule->tiers[i].limit.calendar_window = rn_calendar_window;
        rule->tiers[i].limit.calendar = calendar;
    }
}

/* In place of an unknown algorithm, one that takes the limit, so that reading can go on. */
static ration_algorithm guess_algorithm(const rn_pair *limit)
{
    if (!limit || limit->value.kind != RN_NODE_SCALAR)
        return RATION_TOKEN_BUCKET;
    for (ration_algorithm algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        rn_rate rate;
        g_autofree char *problem = rn_parse_limit(limit->value.text, algorithm, &rate);
        if (!problem)
            return algorithm;
    }
    return RATION_TOKEN_BUCKET;
}

/* Drops from `found` the fields that do not go with the algorithm. */
static void read_algorithm(rn_reader *reader, const rn_pair **found, rn_rule *rule)
{
    rule->algorithm = RATION_TOKEN_BUCKET;
    bool is_known = !found[ALGORITHM] || rn_node_algorithm(&found[ALGORITHM]->value, NULL,
                                                           &rule->algorithm, reader->mistakes);
    if (!is_known)
        rule->algorithm = guess_algorithm(found[LIMIT]);
    if (!is_known)
        found[HOLD_FOR] = found[WEIGHT] = NULL;
    if (found[ALGORITHM] && counts_values(rule->algorithm) && !found[OF])
        rn_mistake(reader->mistakes, found[ALGORITHM]->value.place,
                   "distinct counts the values of an attribute; name it, like of: user");
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (found[field] && field_suits[field] &&
            (!is_known ||
             !rn_check_algorithm(reader, found[field], field_suits[field], rule->algorithm)))
            found[field] = NULL;
    }
}

static void read_counting(rn_reader *reader, const rn_pair **found, rn_rule *rule)
{
    read_algorithm(reader, found, rule);
    read_reserve(reader, found, rule);
    rule->fair_by = read_within_key(reader, found[FAIR_BY], rule);
    rule->of = read_within_key(reader, found[OF], rule);
    rn_terms own = {found[LIMIT], found[BURST], found[COST], found[SOFT], found[WEIGHT]};
    rn_limit shared = read_shared_limit(reader, found, rule->algorithm);
    bool has_period = rn_read_tiers(reader, own, found[TIERS], shared, rule);
    read_calendar(reader, found[TIMEZONE], has_period, rule);
    if (found[ADAPTIVE])
        rn_read_adaptive(reader, &found[ADAPTIVE]->value, rule);
    rn_read_plan(reader,
                 (rn_plan_fields){found[LIMIT_FROM], found[BURST_FROM], found[ANCHOR],
                                  found[HISTORY], found[NOTIFY_AT]},
                 rule);
    if (found[LIMIT_FROM] && !has_period && rn_has_period(rule->algorithm))
        rn_mistake(reader->mistakes, found[LIMIT_FROM]->key.place,
                   "limit_from needs a period to count in; give the rule or a tier a limit with "
                   "one, like 100/min");
}

static size_t count_soft_tiers(const rn_rule *rule)
{
    size_t count = 0;
    for (size_t i = 0; i < rule->tier_count; i++)
        count += rule->tiers[i].soft;
    return count;
}

static void read_denial(rn_reader *reader, const rn_pair *const *found, rn_rule *rule)
{
    static const char *const when_full[] = {"deny", "allow", NULL};
    size_t choice;
    if (found[ON_FULL] &&
        rn_node_choice(&found[ON_FULL]->value, "on_full", when_full, &choice, reader->mistakes))
        rule->allow_when_full = choice == 1;
    rn_read_blocks(reader, found[BLOCK_FOR], found[FORGIVE_AFTER], rule);
    if (rule->block_for_us && count_soft_tiers(rule) == rule->tier_count)
        rn_mistake(reader->mistakes, found[BLOCK_FOR]->key.place,
                   "a soft rule never denies, and so starts no block; remove block_for or soft");
    if (found[SHADOW])
        rn_node_bool(&found[SHADOW]->value, "shadow", &rule->shadow, reader->mistakes);
    if (found[MESSAGE])
        rule->message = rn_read_string(reader, &found[MESSAGE]->value, "message");
    if (rule->message)
        g_strchomp(rule->message);
}

static void check_fairness(rn_reader *reader, const rn_pair *const *found, const rn_rule *rule)
{
    const char *obstacle = rule->block_for_us ? "block_for, which closes the key to every tenant"
                           : rule->tiers[0].limit.max_delay
                               ? "max_delay, which queues calls as they come"
                           : count_soft_tiers(rule) ? "soft, which denies nobody"
                                                    : NULL;
    if (rule->fair_by && obstacle)
        rn_mistake(reader->mistakes, found[FAIR_BY]->key.place,
                   "fair_by does not go with %s; remove one of them", obstacle);
}

/* What keeps a rule from being leased, or NULL. */
static const char *obstacle_to_lease(const rn_rule *rule)
{
    if (!can_lease(rule->algorithm))
        return ration_algorithm_name(rule->algorithm);
    if (rule->block_for_us)
        return "block_for";
    if (rn_is_adaptive(rule))
        return "adaptive";
    if (rule->reserve_for_us || rule->fair_by)
        return rule->fair_by ? "fair_by" : "reserve";
    if (rn_has_ledger(rule))
        return rule->history ? "history" : "notify_at";
    return rule->tiers[0].limit.max_delay ? "max_delay" : NULL;
}

static void read_sharing(rn_reader *reader, const rn_pair *const *found, rn_rule *rule)
{
    size_t choice;
    if (found[DURABLE])
        rn_node_bool(&found[DURABLE]->value, "durable", &rule->durable, reader->mistakes);
    rule->sets_on_store_error = found[ON_STORE_ERROR] != NULL;
    if (found[ON_STORE_ERROR] && rn_node_choice(&found[ON_STORE_ERROR]->value, "on_store_error",
                                                rn_on_store_error_names, &choice, reader->mistakes))
        rule->on_store_error = (rn_on_store_error)choice;
    if (!found[SHARING] || !rn_node_choice(&found[SHARING]->value, "sharing", rn_sharing_names,
                                           &choice, reader->mistakes))
        return;
    rule->sharing = (rn_sharing)choice;
    if (rule->sharing == RN_SHARING_LEASE && obstacle_to_lease(rule))
        rn_mistake(reader->mistakes, found[SHARING]->value.place,
                   "a lease does not go with %s; use sharing: exact, or a %s without "
                   "block_for, max_delay, adaptive, history, notify_at, reserve and fair_by",
                   obstacle_to_lease(rule), rn_algorithm_names(can_lease, " or ").text);
    if (rule->sharing == RN_SHARING_LOCAL && found[ON_STORE_ERROR] && !rule->durable)
        rn_mistake(reader->mistakes, found[ON_STORE_ERROR]->key.place,
                   "a rule with sharing: local never asks Redis; remove on_store_error");
}

void rn_read_rule(rn_reader *reader, const rn_node *map, rn_rule *rule)
{
    const rn_pair *found[FIELD_COUNT];
    if (!rn_node_fields(map, "a rule", fields, FIELD_COUNT, found, reader->mistakes))
        return;
    if (found[NAME])
        read_name(reader, &found[NAME]->value, rule);
    else
        rn_mistake(reader->mistakes, map->place, "the rule has no name; add one, like name: api");
    if (!found[LIMIT])
        rn_mistake(reader->mistakes, map->place,
                   "the rule has no limit; add one, like limit: 100/min");
    if (found[MATCH])
        rule->match = rn_read_condition(reader, &found[MATCH]->value, "match");
    if (found[EXCEPT])
        rule->except = rn_read_condition(reader, &found[EXCEPT]->value, "except");
    read_key(reader, found[KEY], rule);
    read_counting(reader, found, rule);
    read_denial(reader, found, rule);
    check_fairness(reader, found, rule);
    read_sharing(reader, found, rule);
    rule->is_plain = !rn_is_adaptive(rule) && !rn_has_key_terms(rule) && !count_soft_tiers(rule) &&
                     !rn_has_ledger(rule) && !rn_has_annex(rule);
}
