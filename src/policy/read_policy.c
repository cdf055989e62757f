#include "policy/index.h"
#include "policy/reader.h"
#include "util/quantity/quantity.h"

/* So few are tested as fast as they are looked up. */
#define FEW_TIERS 8

enum {
    VERSION,
    TRUSTED_PROXIES,
    REMEMBER_FOR,
    ATTRIBUTES,
    RULES,
    FIELD_COUNT
};

static const rn_field fields[FIELD_COUNT] = {
    [VERSION] = {.name = "version"},
    [TRUSTED_PROXIES] = {.name = "trusted_proxies"},
    [REMEMBER_FOR] = {.name = "remember_for"},
    [ATTRIBUTES] = {.name = "attributes"},
    [RULES] = {.name = "rules"},
};

bool rn_check_size(rn_reader *reader, const rn_node *node, const char *what)
{
    if (node->text.size > RATION_MAX_VALUE_SIZE)
        rn_mistake(reader->mistakes, node->place, "%s is too long; the most is %d bytes", what,
                   RATION_MAX_VALUE_SIZE);
    return node->text.size <= RATION_MAX_VALUE_SIZE;
}

char *rn_read_string(rn_reader *reader, const rn_node *node, const char *what)
{
    if (!rn_node_expect(node, RN_NODE_SCALAR, what, reader->mistakes) ||
        !rn_check_size(reader, node, what))
        return NULL;
    if (rn_text_trim(node->text).size == 0)
        rn_mistake(reader->mistakes, node->place, "%s is empty; write some text", what);
    else if (strlen(node->text.data) < node->text.size)
        rn_mistake(reader->mistakes, node->place, "%s holds a NUL character; remove it", what);
    else
        return rn_policy_keep(reader->policy, node->text);
    return NULL;
}

static void read_version(rn_reader *reader, const rn_node *node)
{
    if (rn_node_expect(node, RN_NODE_SCALAR, "version", reader->mistakes) &&
        !rn_text_is(node->text, "1") && !rn_text_is(node->text, "1.0"))
        rn_mistake(reader->mistakes, node->place,
                   "version %s is not one that this Ration reads; write version: 1",
                   rn_quote(node->text).text);
}

static void read_trusted_proxies(rn_reader *reader, const rn_pair *pair)
{
    const rn_node loopback[] = {{.text = ration_text_of("127.0.0.0/8")},
                                {.text = ration_text_of("::1")}};
    size_t count = G_N_ELEMENTS(loopback);
    const rn_node *items = pair ? rn_node_items(&pair->value, &count) : loopback;
    for (size_t i = 0; i < count; i++) {
        rn_network network;
        if (!rn_node_expect(&items[i], RN_NODE_SCALAR, "a trusted proxy", reader->mistakes))
            continue;
        if (rn_network_parse(items[i].text, &network))
            g_array_append_val(reader->policy->trusted_proxies, network);
        else
            rn_mistake(reader->mistakes, items[i].place, "%s " RN_NO_NETWORK,
                       rn_quote(items[i].text).text);
    }
    rn_networks_seal(reader->policy->trusted_proxies);
}

static void read_remember_for(rn_reader *reader, const rn_pair *pair)
{
    int64_t *length_us = &reader->policy->remember_for_us;
    *length_us = 3600 * RN_SECOND_US;
    if (pair && rn_node_expect(&pair->value, RN_NODE_SCALAR, "remember_for", reader->mistakes) &&
        rn_mistake_if(reader->mistakes, pair->value.place,
                      rn_parse_duration(pair->value.text, length_us)) &&
        (*length_us == 0 || *length_us > RATION_MAX_PERIOD / 1000))
        rn_mistake(reader->mistakes, pair->value.place,
                   "remember_for must be above 0 and at most 400 days; write it like 1h");
}

static void read_rules(rn_reader *reader, const rn_node *list)
{
    ration_policy *policy = reader->policy;
    if (!rn_node_expect(list, RN_NODE_LIST, "rules", reader->mistakes))
        return;
    if (list->count > RATION_MAX_RULES) {
        rn_refuse_rule_count(reader->mistakes, rn_list_items(list)[RATION_MAX_RULES].place);
        return;
    }
    policy->rules = rn_policy_allocate(policy, list->count, sizeof *policy->rules);
    policy->rule_count = list->count;
    for (size_t i = 0; i < list->count; i++) {
        policy->rules[i].index = i;
        rn_read_rule(reader, &rn_list_items(list)[i], &policy->rules[i]);
    }
}

static void read_policy(rn_reader *reader, const rn_node *map)
{
    const rn_pair *found[FIELD_COUNT];
    if (!rn_node_fields(map, "the policy", fields, FIELD_COUNT, found, reader->mistakes))
        return;
    if (found[VERSION])
        read_version(reader, &found[VERSION]->value);
    read_trusted_proxies(reader, found[TRUSTED_PROXIES]);
    read_remember_for(reader, found[REMEMBER_FOR]);
    if (found[ATTRIBUTES])
        rn_read_attributes(reader, &found[ATTRIBUTES]->value);
    if (found[RULES])
        read_rules(reader, &found[RULES]->value);
    else
        rn_mistake(reader->mistakes, map->place,
                   "the policy has no rules; add some, like rules: [{name: api, limit: 100/min}]");
}

static void index_tiers(ration_policy *policy, rn_rule *rule)
{
    size_t written = rule->tier_count - 1;
    if (written <= FEW_TIERS)
        return;
    const rn_condition **matches = g_new(const rn_condition *, written);
    for (size_t i = 0; i < written; i++)
        matches[i] = rule->tiers[i].match;
    rule->tier_indexes = rn_policy_allocate(policy, written / RATION_MAX_RULES + 1, sizeof(void *));
    for (size_t first = 0; first < written; first += RATION_MAX_RULES)
        rule->tier_indexes[first / RATION_MAX_RULES] = rn_policy_own(
            policy, rn_index_new(matches + first, MIN(written - first, RATION_MAX_RULES)),
            rn_index_free);
    g_free(matches);
}

static void index_rules(ration_policy *policy)
{
    const rn_condition **matches = g_new(const rn_condition *, policy->rule_count);
    for (size_t i = 0; i < policy->rule_count; i++) {
        matches[i] = policy->rules[i].match;
        index_tiers(policy, &policy->rules[i]);
    }
    policy->index = rn_policy_own(policy, rn_index_new(matches, policy->rule_count), rn_index_free);
    g_free(matches);
}

ration_policy *rn_policy_from_node(const rn_node *node, rn_mistakes *mistakes)
{
    size_t earlier_mistakes = rn_mistakes_count(mistakes);
    rn_reader reader = {
        .policy = rn_policy_new(),
        .mistakes = mistakes,
        .attributes_by_name = rn_text_table_new(NULL),
    };
    reader.policy->sources = rn_sources_hold(rn_mistakes_sources(mistakes));
    read_policy(&reader, node);
    g_hash_table_unref(reader.attributes_by_name);
    rn_value_clear(&reader.scratch);
    if (rn_mistakes_count(mistakes) > earlier_mistakes) {
        ration_policy_free(reader.policy);
        return NULL;
    }
    index_rules(reader.policy);
    return reader.policy;
}

/* Frees the document, which may be NULL, and the mistakes. */
static ration_status finish(rn_document *document, rn_mistakes *mistakes, ration_policy **policy,
                            char **errors)
{
    *policy = document ? rn_policy_from_node(rn_document_root(document), mistakes) : NULL;
    if (rn_mistakes_count(mistakes) > 0)
        g_clear_pointer(policy, ration_policy_free);
    if (errors)
        *errors = rn_mistakes_text(mistakes);
    rn_document_free(document);
    rn_mistakes_free(mistakes);
    return *policy ? RATION_OK : RATION_ERROR_POLICY;
}

static ration_status fail(ration_status status, ration_policy **policy, char **errors,
                          const char *cause)
{
    if (policy)
        *policy = NULL;
    if (errors)
        *errors = g_strconcat(cause, "\n", NULL);
    return status;
}

ration_status ration_policy_load(const char *path, ration_policy **policy, char **errors)
{
    if (!path || !policy)
        return fail(RATION_ERROR_ARGUMENT, policy, errors, "`path` and `policy` must not be NULL");
    rn_mistakes *mistakes = rn_mistakes_new();
    return finish(rn_document_load(path, mistakes), mistakes, policy, errors);
}

ration_policy *rn_policy_load(const char *path, char **errors, rn_sources **sources)
{
    rn_mistakes *mistakes = rn_mistakes_new();
    *sources = rn_sources_hold(rn_mistakes_sources(mistakes));
    ration_policy *policy;
    finish(rn_document_load(path, mistakes), mistakes, &policy, errors);
    return policy;
}

ration_status ration_policy_parse(const char *yaml, size_t size, const char *path,
                                  ration_policy **policy, char **errors)
{
    if ((!yaml && size > 0) || !policy)
        return fail(RATION_ERROR_ARGUMENT, policy, errors, "`yaml` and `policy` must not be NULL");
    rn_mistakes *mistakes = rn_mistakes_new();
    rn_document *document =
        rn_document_parse((ration_text){yaml, size}, path ? path : "policy", mistakes);
    return finish(document, mistakes, policy, errors);
}

ration_status ration_policy_from_limit(const char *limit, ration_policy **policy, char **errors)
{
    if (!limit || !policy)
        return fail(RATION_ERROR_ARGUMENT, policy, errors, "`limit` and `policy` must not be NULL");
    rn_rate rate;
    g_autofree char *problem = rn_parse_limit(ration_text_of(limit), RATION_TOKEN_BUCKET, &rate);
    g_autofree char *for_a_window =
        problem ? rn_parse_limit(ration_text_of(limit), RATION_FIXED_WINDOW, &rate) : NULL;
    if (problem && !for_a_window)
        return fail(RATION_ERROR_POLICY, policy, errors,
                    "a limit on its own is a token bucket, which cannot follow the calendar; write "
                    "it in days, like 1000/30d, or use a policy file with algorithm: fixed_window");
    if (problem)
        return fail(RATION_ERROR_POLICY, policy, errors, problem);
    g_autofree char *canonical =
        rn_limit_text(&(rn_rule){.period_us = rate.period_us},
                      &(rn_tier){.unlimited = rate.unlimited, .limit.count = rate.count});
    g_autofree char *yaml =
        g_strdup_printf("rules: [{name: default, key: [key], limit: %s}]", canonical);
    ration_status status = ration_policy_parse(yaml, strlen(yaml), NULL, policy, errors);
    if (status != RATION_OK)
        return status;
    (*policy)->is_from_limit = true;
    rn_attribute *key = g_ptr_array_index((*policy)->attributes, (*policy)->rules->key[0]->index);
    key->is_else_ip = true;
    return RATION_OK;
}
