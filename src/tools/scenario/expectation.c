#include "tools/scenario/expectation.h"

#include "server/request/json_output.h"
#include "tools/scenario/events.h"
#include "tools/scenario/seconds.h"
#include "util/quantity/quantity.h"

#include <stddef.h>

/* How a field is written in a scenario. */
typedef enum value_type {
    TYPE_BOOL,
    TYPE_COUNT,
    TYPE_SECONDS,
    TYPE_TEXT,
    TYPE_REASON,
    TYPE_NAMES,
    TYPE_RULES,
    TYPE_EVENTS
} value_type;

/* Where its actual value comes from. */
typedef enum value_source {
    FROM_DECISION,
    FROM_RULE,
    FROM_MESSAGE,
    FROM_TICKET,
    FROM_DENYING_RULES,
    FROM_DENYING_SHADOW_RULES,
    FROM_RULE_COUNT,
    FROM_EVENTS
} value_source;

typedef struct answer_field {
    const char *name;
    value_type type;
    bool nullable;
    value_source source;
    size_t offset;
} answer_field;

#define DECISION(member) FROM_DECISION, offsetof(ration_decision, member)
#define RULE(member) FROM_RULE, offsetof(ration_rule_decision, member)

static const answer_field answer_fields[] = {
    {"allowed", TYPE_BOOL, false, DECISION(allowed)},
    {"remaining", TYPE_COUNT, true, DECISION(remaining)},
    {"retry_after", TYPE_SECONDS, true, DECISION(retry_after_us)},
    {"reset_after", TYPE_SECONDS, false, DECISION(reset_after_us)},
    {"delay", TYPE_SECONDS, false, DECISION(delay_us)},
    {"degraded", TYPE_BOOL, false, DECISION(degraded)},
    {"repeated", TYPE_BOOL, false, DECISION(repeated)},
    {"denied_by", TYPE_NAMES, false, FROM_DENYING_RULES, 0},
    {"shadow_denied_by", TYPE_NAMES, false, FROM_DENYING_SHADOW_RULES, 0},
    {"rules", TYPE_RULES, false, FROM_RULE_COUNT, 0},
    {"reason", TYPE_REASON, true, DECISION(reason)},
    {"message", TYPE_TEXT, true, FROM_MESSAGE, 0},
    {"ticket", TYPE_COUNT, true, FROM_TICKET, 0},
    {"events", TYPE_EVENTS, false, FROM_EVENTS, 0},
    {0},
};

static const answer_field rule_fields[] = {
    {"name", TYPE_TEXT, false, RULE(name)},
    {"limit", TYPE_COUNT, false, RULE(limit)},
    {"used", TYPE_COUNT, false, RULE(used)},
    {"remaining", TYPE_COUNT, false, RULE(remaining)},
    {"retry_after", TYPE_SECONDS, true, RULE(retry_after_us)},
    {"reset_after", TYPE_SECONDS, false, RULE(reset_after_us)},
    {0},
};

/* ---- Values as JSON. Equal values give equal text. ---- */

static void append_text(GString *out, const char *text)
{
    if (text)
        text_append_json(out, text);
    else
        text_append(out, "null");
}

/* A negative number is RATION_NEVER or RATION_UNLIMITED. */
static void append_number(GString *out, value_type type, int64_t number)
{
    if (number < 0)
        text_append(out, "null");
    else if (type == TYPE_SECONDS)
        text_append_seconds(out, number);
    else
        text_append_number(out, (uint64_t)number);
}

/* `list` holds an opening bracket and the names so far. */
static void append_name(GString *list, const char *name)
{
    text_append(list, list->len > 1 ? ", " : "");
    append_text(list, name);
}

/* ---- Expected values ---- */

static void read_reason(const rn_node *node, GString *out, rn_mistakes *mistakes)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (ration_reason reason = RATION_REASON_LIMIT; ration_reason_name(reason); reason++)
        g_strv_builder_add(builder, ration_reason_name(reason));
    g_auto(GStrv) names = g_strv_builder_end(builder);
    size_t index;
    if (rn_node_choice(node, "reason", (const char *const *)names, &index, mistakes))
        append_text(out, names[index]);
}

static void read_names(const rn_node *node, const char *what, GString *out, rn_mistakes *mistakes)
{
    if (rn_node_is_null(node)) {
        rn_mistake(mistakes, node->place, "%s has no value; list rule names, or write []", what);
        return;
    }
    size_t count;
    const rn_node *names = rn_node_items(node, &count);
    text_append(out, "[");
    for (size_t i = 0; i < count; i++) {
        if (rn_node_expect(&names[i], RN_NODE_SCALAR, "a rule's name", mistakes))
            append_name(out, names[i].text.data);
    }
    text_append(out, "]");
}

static void read_value(const rn_node *node, const answer_field *field, GString *out,
                       rn_mistakes *mistakes)
{
    bool truth;
    uint64_t count;
    int64_t length_us;
    switch (field->type) {
    case TYPE_BOOL:
        if (rn_node_bool(node, field->name, &truth, mistakes))
            text_append(out, truth ? "true" : "false");
        break;
    case TYPE_COUNT:
        if (rn_node_expect(node, RN_NODE_SCALAR, field->name, mistakes) &&
            rn_mistake_if(mistakes, node->place, rn_parse_count(node->text, &count)))
            text_append_number(out, count);
        break;
    case TYPE_SECONDS:
        if (seconds_read_length(node, field->name, &length_us, mistakes))
            text_append_seconds(out, length_us);
        break;
    case TYPE_TEXT:
        if (rn_node_expect(node, RN_NODE_SCALAR, field->name, mistakes))
            append_text(out, node->text.data);
        break;
    case TYPE_REASON:
        read_reason(node, out, mistakes);
        break;
    case TYPE_NAMES:
        read_names(node, field->name, out, mistakes);
        break;
    case TYPE_RULES:
        if (rn_node_expect(node, RN_NODE_LIST, field->name, mistakes))
            text_append_number(out, node->count);
        break;
    case TYPE_EVENTS:
        scenario_events_read(node, out, mistakes);
        break;
    }
}

static const answer_field *find_field(const rn_node *key, const answer_field *fields,
                                      rn_mistakes *mistakes)
{
    const char *names[G_N_ELEMENTS(answer_fields)] = {0}; /* the longer table */
    for (size_t i = 0; fields[i].name; i++)
        names[i] = fields[i].name;
    size_t index;
    return rn_node_choice(key, "answer field", names, &index, mistakes) ? &fields[index] : NULL;
}

static char *expectation_name(const answer_field *field, size_t rule_index)
{
    if (field->source == FROM_RULE)
        return g_strdup_printf("rules[%zu].%s", rule_index, field->name);
    return g_strdup(field->source == FROM_RULE_COUNT ? "rules.length" : field->name);
}

static void read_map(const rn_node *map, const char *what, const answer_field *fields,
                     size_t rule_index, GArray *items, rn_mistakes *mistakes)
{
    if (!rn_node_expect(map, RN_NODE_MAP, what, mistakes))
        return;
    for (const rn_pair *pair = rn_map_pairs(map); pair < rn_map_pairs(map) + map->count; pair++) {
        const answer_field *field = find_field(&pair->key, fields, mistakes);
        if (!field)
            continue;
        GString *expected = g_string_new(NULL);
        if (field->nullable && rn_node_is_null(&pair->value))
            text_append(expected, "null");
        else
            read_value(&pair->value, field, expected, mistakes);
        expectation item = {pair->key.place, expectation_name(field, rule_index),
                            g_string_free(expected, FALSE), field, rule_index};
        g_array_append_val(items, item);
    }
}

static void expectation_clear(void *pointer)
{
    expectation *item = pointer;
    g_free(item->name);
    g_free(item->expected);
}

GArray *expectations_read(const rn_node *map, rn_mistakes *mistakes)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(expectation));
    g_array_set_clear_func(items, expectation_clear);
    read_map(map, "expect", answer_fields, 0, items, mistakes);
    const rn_node *rules = rn_node_get(map, "rules");
    for (size_t i = 0; rules && rules->kind == RN_NODE_LIST && i < rules->count; i++)
        read_map(&rn_list_items(rules)[i], "an item of the expected rules", rule_fields, i, items,
                 mistakes);
    return items;
}

/* ---- Actual values ---- */

static void append_member(GString *out, const answer_field *field, const void *owner)
{
    const void *member = (const char *)owner + field->offset;
    if (field->type == TYPE_BOOL)
        text_append(out, *(const bool *)member ? "true" : "false");
    else if (field->type == TYPE_TEXT)
        append_text(out, *(const char *const *)member);
    else if (field->type == TYPE_REASON)
        append_text(out, ration_reason_name(*(const ration_reason *)member));
    else
        append_number(out, field->type, *(const int64_t *)member);
}

static void append_denying_rules(GString *out, const ration_decision *decision, bool shadow)
{
    text_append(out, "[");
    for (size_t i = 0; i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        if (!rule->allowed && rule->shadow == shadow)
            append_name(out, rule->name);
    }
    text_append(out, "]");
}

bool expectation_holds(const expectation *item, ration_decision *decision, size_t ticket_number,
                       const char *events, GString *actual)
{
    g_string_truncate(actual, 0);
    switch (item->field->source) {
    case FROM_DECISION:
        append_member(actual, item->field, decision);
        break;
    case FROM_RULE:
        if (item->rule_index >= decision->rule_count)
            return true; /* the list's length fails for it */
        append_member(actual, item->field, ration_decision_rule(decision, item->rule_index));
        break;
    case FROM_MESSAGE:
        append_text(actual, ration_decision_message(decision));
        break;
    case FROM_TICKET:
        append_number(actual, TYPE_COUNT, decision->ticket ? (int64_t)ticket_number : -1);
        break;
    case FROM_DENYING_RULES:
    case FROM_DENYING_SHADOW_RULES:
        append_denying_rules(actual, decision, item->field->source == FROM_DENYING_SHADOW_RULES);
        break;
    case FROM_RULE_COUNT:
        text_append_number(actual, decision->rule_count);
        break;
    case FROM_EVENTS:
        text_append(actual, events ? events : item->expected);
        break;
    }
    return strcmp(actual->str, item->expected) == 0;
}
