#include "tools/scenario/scenario.h"

#include "policy/policy.h"
#include "tools/scenario/expectation.h"
#include "tools/scenario/rows.h"
#include "tools/scenario/seconds.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>

#define MAX_REPEAT UINT64_C(100000000)

#define GOES_WITH_RELOAD 1U

enum {
    STEP_TIME,
    STEP_POLICY,
    STEP_TABLES,
    STEP_OP,
    STEP_ATTRIBUTES,
    STEP_COST,
    STEP_RULES,
    STEP_TICKET,
    STEP_IDEMPOTENCY_KEY,
    STEP_DURATION,
    STEP_LATENCY,
    STEP_OK,
    STEP_REPEAT,
    STEP_EXPECT,
    STEP_FIELD_COUNT
};

static const rn_field step_fields[STEP_FIELD_COUNT] = {
    [STEP_TIME] = {.name = "time", .flags = GOES_WITH_RELOAD},
    [STEP_POLICY] = {.name = "policy", .flags = GOES_WITH_RELOAD},
    [STEP_TABLES] = {.name = "tables", .flags = GOES_WITH_RELOAD},
    [STEP_OP] = {.name = "op"},
    [STEP_ATTRIBUTES] = {.name = "attributes"},
    [STEP_COST] = {.name = "cost"},
    [STEP_RULES] = {.name = "rules"},
    [STEP_TICKET] = {.name = "ticket"},
    [STEP_IDEMPOTENCY_KEY] = {.name = "idempotency_key"},
    [STEP_DURATION] = {.name = "duration"},
    [STEP_LATENCY] = {.name = "latency"},
    [STEP_OK] = {.name = "ok"},
    [STEP_REPEAT] = {.name = "repeat"},
    [STEP_EXPECT] = {.name = "expect"},
};

/* For the fields that only some operations take. */
static const rn_operation_test field_suits[STEP_FIELD_COUNT] = {
    [STEP_TICKET] = rn_takes_ticket,
    [STEP_DURATION] = rn_takes_duration,
    [STEP_LATENCY] = rn_takes_sample,
    [STEP_OK] = rn_takes_sample,
};

static ration_policy *read_policy(const rn_node *node, rn_mistakes *mistakes)
{
    if (node->kind == RN_NODE_MAP)
        return rn_policy_from_node(node, mistakes);
    if (node->kind == RN_NODE_LIST || rn_node_is_null(node)) {
        rn_mistake(mistakes, node->place,
                   "policy must be the path of a policy file, or a map such as {rules: [...]}");
        return NULL;
    }
    g_autofree char *path = rn_node_path(node);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        rn_mistake(mistakes, node->place,
                   "there is no policy file %s; give its path from this file's folder",
                   rn_quote(node->text).text);
        return NULL;
    }
    rn_document *document = rn_document_load(path, mistakes);
    if (!document)
        return NULL;
    ration_policy *policy = rn_policy_from_node(rn_document_root(document), mistakes);
    rn_document_free(document);
    return policy;
}

static bool read_op(const rn_node *node, ration_op *op, rn_mistakes *mistakes)
{
    const char *names[RN_OPERATION_COUNT + 1] = {0};
    for (size_t i = 0; i < RN_OPERATION_COUNT; i++)
        names[i] = rn_operations[i].name;
    size_t index;
    if (!rn_node_choice(node, "op", names, &index, mistakes))
        return false;
    *op = (ration_op)index;
    return true;
}

static void read_count(const rn_pair *pair, uint64_t least, uint64_t most, uint64_t *count,
                       rn_mistakes *mistakes)
{
    const rn_node *node = &pair->value;
    const char *what = pair->key.text.data;
    if (!rn_node_expect(node, RN_NODE_SCALAR, what, mistakes))
        return;
    g_autofree char *problem = rn_parse_count(node->text, count);
    if (problem || *count < least || *count > most)
        rn_mistake(mistakes, node->place,
                   "%s is %s; it must be a whole number from %" PRIu64 " to %" PRIu64, what,
                   rn_quote(node->text).text, least, most);
}

static void read_attributes(const rn_node *map, ration_request *request, rn_mistakes *mistakes)
{
    if (!rn_node_expect(map, RN_NODE_MAP, "attributes", mistakes))
        return;
    ration_attribute *attributes = g_new0(ration_attribute, map->count);
    for (size_t i = 0; i < map->count; i++) {
        const rn_pair *pair = &rn_map_pairs(map)[i];
        if (rn_node_expect(&pair->value, RN_NODE_SCALAR, "an attribute", mistakes))
            attributes[i] = (ration_attribute){pair->key.text, pair->value.text};
    }
    request->attributes = attributes;
    request->attribute_count = map->count;
}

static void read_rule_names(const rn_node *node, ration_request *request, rn_mistakes *mistakes)
{
    const rn_node *items = rn_node_items(node, &request->rule_count);
    if (request->rule_count == 0)
        rn_mistake(mistakes, node->place, "rules is empty; name a rule, or leave the field out");
    ration_text *names = g_new0(ration_text, request->rule_count);
    for (size_t i = 0; i < request->rule_count; i++) {
        if (rn_node_expect(&items[i], RN_NODE_SCALAR, "a rule's name", mistakes))
            names[i] = items[i].text;
    }
    request->rules = names;
}

static void read_request(const rn_pair **found, ration_request *request, rn_mistakes *mistakes)
{
    if (found[STEP_ATTRIBUTES])
        read_attributes(&found[STEP_ATTRIBUTES]->value, request, mistakes);
    if (found[STEP_COST]) {
        read_count(found[STEP_COST], 0, RATION_MAX_COUNT, &request->cost, mistakes);
        request->exact_cost = true;
    }
    if (found[STEP_RULES])
        read_rule_names(&found[STEP_RULES]->value, request, mistakes);
    if (found[STEP_DURATION])
        seconds_read_length(&found[STEP_DURATION]->value, "duration", &request->duration_us,
                            mistakes);
    if (found[STEP_LATENCY])
        seconds_read_length(&found[STEP_LATENCY]->value, "latency", &request->latency_us, mistakes);
    const rn_node *key = found[STEP_IDEMPOTENCY_KEY] ? &found[STEP_IDEMPOTENCY_KEY]->value : NULL;
    if (key && rn_node_expect(key, RN_NODE_SCALAR, "idempotency_key", mistakes))
        request->idempotency_key = key->text;
    bool ok;
    if (found[STEP_OK] && rn_node_bool(&found[STEP_OK]->value, "ok", &ok, mistakes))
        request->failed = !ok;
}

static void check_fields_go_together(const rn_pair **found, const scenario_step *step,
                                     rn_mistakes *mistakes)
{
    ration_op op = step->request.op;
    bool reloads = found[STEP_POLICY] || found[STEP_TABLES];
    for (size_t i = 0; i < STEP_FIELD_COUNT; i++) {
        const rn_field *field = &step_fields[i];
        if (found[i] && reloads && field->flags != GOES_WITH_RELOAD)
            rn_mistake(mistakes, found[i]->key.place,
                       "a step with %s; move %s to a step of its own",
                       found[STEP_POLICY] ? "a policy only reloads" : "tables only sets rows",
                       field->name);
        else if (found[i] && field_suits[i] && !field_suits[i](op))
            rn_mistake(mistakes, found[i]->key.place, "%s needs \"op: %s\"; add that, or remove it",
                       field->name, rn_operation_names(field_suits[i], " or ").text);
    }
    if (!reloads && rn_takes_duration(op) && !found[STEP_DURATION])
        rn_mistake(mistakes, step->place,
                   "a %s needs a duration; write one, like \"duration: 30s\"", ration_op_name(op));
    if (!reloads && rn_takes_ticket(op) && !found[STEP_TICKET])
        rn_mistake(mistakes, step->place,
                   "a %s needs a ticket; write \"ticket: 1\" for the file's first",
                   ration_op_name(op));
}

/* `step` comes with its defaults. */
static void read_step(const rn_node *node, scenario_step *step, rn_mistakes *mistakes)
{
    const rn_pair *found[STEP_FIELD_COUNT];
    if (!rn_node_fields(node, "a step", step_fields, STEP_FIELD_COUNT, found, mistakes))
        return;
    if (!found[STEP_OP] || read_op(&found[STEP_OP]->value, &step->request.op, mistakes))
        check_fields_go_together(found, step, mistakes);
    read_request(found, &step->request, mistakes);
    if (found[STEP_TIME])
        seconds_read_time(&found[STEP_TIME]->value, &step->time_us, mistakes);
    if (found[STEP_POLICY])
        step->policy = read_policy(&found[STEP_POLICY]->value, mistakes);
    if (found[STEP_TABLES])
        scenario_rows_check(step->tables = &found[STEP_TABLES]->value, mistakes);
    if (found[STEP_TICKET]) {
        read_count(found[STEP_TICKET], 1, RATION_MAX_COUNT, &step->ticket_number, mistakes);
        step->ticket_place = found[STEP_TICKET]->value.place;
    }
    if (found[STEP_REPEAT])
        read_count(found[STEP_REPEAT], 1, MAX_REPEAT, &step->repeat, mistakes);
    if (found[STEP_EXPECT])
        step->expectations = expectations_read(&found[STEP_EXPECT]->value, mistakes);
}

static void read_steps(const rn_node *list, scenario *file, rn_mistakes *mistakes)
{
    if (!list || rn_node_is_null(list) || (list->kind == RN_NODE_LIST && list->count == 0)) {
        rn_mistake(mistakes, list ? list->place : file->place,
                   "there are no steps; add \"steps: [{expect: {allowed: true}}]\" or the like");
        return;
    }
    if (!rn_node_expect(list, RN_NODE_LIST, "steps", mistakes))
        return;
    file->steps = g_new0(scenario_step, list->count);
    file->step_count = list->count;
    for (size_t i = 0; i < list->count; i++) {
        file->steps[i] = (scenario_step){
            .place = rn_list_items(list)[i].place,
            .time_us = i > 0 ? file->steps[i - 1].time_us : 0,
            .repeat = 1,
        };
        read_step(&rn_list_items(list)[i], &file->steps[i], mistakes);
    }
}

static void read_root(const rn_node *root, scenario *file, rn_mistakes *mistakes)
{
    static const rn_field fields[] = {{.name = "policy"}, {.name = "tables"}, {.name = "steps"}};
    const rn_node *policy = rn_node_get(root, "policy");
    const rn_node *steps = rn_node_get(root, "steps");
    file->place = root->place;
    if (!policy && !steps && rn_node_get(root, "rules")) {
        rn_mistake(mistakes, root->place,
                   "this is a policy, not a scenario; check it with \"ration lint\", or name it "
                   "as the policy of a file that has steps");
        return;
    }
    const rn_pair *found[G_N_ELEMENTS(fields)];
    if (!rn_node_fields(root, "a scenario", fields, G_N_ELEMENTS(fields), found, mistakes))
        return;
    if (policy)
        file->policy = read_policy(policy, mistakes);
    else
        rn_mistake(mistakes, root->place,
                   "there is no policy; add \"policy: FILE\", or the policy itself");
    if ((file->tables = rn_node_get(root, "tables")))
        scenario_rows_check(file->tables, mistakes);
    read_steps(steps, file, mistakes);
}

scenario *scenario_load(const char *path, rn_mistakes *mistakes)
{
    size_t earlier_count = rn_mistakes_count(mistakes);
    scenario *file = g_new0(scenario, 1);
    file->document = rn_document_load(path, mistakes);
    if (file->document)
        read_root(rn_document_root(file->document), file, mistakes);
    if (rn_mistakes_count(mistakes) == earlier_count)
        return file;
    scenario_free(file);
    return NULL;
}

void scenario_free(scenario *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->step_count; i++) {
        scenario_step *step = &file->steps[i];
        ration_policy_free(step->policy);
        g_free((void *)step->request.attributes);
        g_free((void *)step->request.rules);
        g_clear_pointer(&step->expectations, g_array_unref);
    }
    g_free(file->steps);
    ration_policy_free(file->policy);
    rn_document_free(file->document);
    g_free(file);
}
