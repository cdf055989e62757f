/* The YAML files: policies, scenarios (which have "steps") and Envoy's config (which has "domain").
 * What follows a NUL in the input is the contents of any file that the YAML names. */
#include "fuzz/chance.h"
#include "fuzz/files.h"
#include "policy/countries.h"
#include "server/envoy/config.h"
#include "server/request/limits_json.h"
#include "support/virtual_clock.h"
#include "tools/scenario/run.h"

#include <jansson.h>

#define MOST_REPEATS 3
#define MOST_TRIED_RULES 4

static const char *main_path;
static const char *named_path;

/* ---- The linker's --wrap sends each reading of a named file here, so no other file is read. */

__typeof__(rn_document_load) real_load __asm__("__real_rn_document_load"), confined_load
    __asm__("__wrap_rn_document_load");
__typeof__(rn_document_load_lookup) real_lookup __asm__("__real_rn_document_load_lookup"),
    confined_lookup __asm__("__wrap_rn_document_load_lookup");
__typeof__(rn_read_lookup_file) real_file __asm__("__real_rn_read_lookup_file"), confined_file
    __asm__("__wrap_rn_read_lookup_file");
__typeof__(rn_countries_load) real_countries __asm__("__real_rn_countries_load"), confined_countries
    __asm__("__wrap_rn_countries_load");

/* The first file to be loaded is the input itself. */
rn_document *confined_load(const char *path G_GNUC_UNUSED, rn_mistakes *mistakes)
{
    return real_load(main_path ? g_steal_pointer(&main_path) : named_path, mistakes);
}

static rn_node confined(const rn_node *name)
{
    rn_node other = *name;
    other.text = ration_text_of(named_path);
    return other;
}

rn_document *confined_lookup(const rn_node *name, rn_mistakes *mistakes)
{
    rn_node other = confined(name);
    return real_lookup(&other, mistakes);
}

GString *confined_file(const rn_node *name, rn_mistakes *mistakes)
{
    rn_node other = confined(name);
    return real_file(&other, mistakes);
}

rn_countries *confined_countries(const rn_node *name, rn_mistakes *mistakes)
{
    rn_node other = confined(name);
    return real_countries(&other, mistakes);
}

/* ---- Properties ---- */

/* Each line names its file and place. */
static void check_mistakes(char *errors)
{
    require(is_printable(errors, "\n") && g_str_has_suffix(errors, "\n"));
    for (ration_text rest = ration_text_of(errors); rest.size;) {
        ration_text line = take_until(&rest, '\n');
        require(take_until(&line, ':').size > 0);
        require(strtoul(take_until(&line, ':').data, NULL, 10) > 0);
        require(strtoul(take_until(&line, ':').data, NULL, 10) > 0);
        require(line.size > 1 && line.data[0] == ' ');
    }
    free(errors);
}

/* NULL for a policy with mistakes. */
static char *describe(ration_text yaml, ration_policy **policy)
{
    char *errors;
    ration_status status = ration_policy_parse(yaml.data, yaml.size, "p.yaml", policy, &errors);
    require(status == (errors ? RATION_ERROR_POLICY : RATION_OK) && !errors != !*policy);
    if (errors) {
        check_mistakes(errors);
        return NULL;
    }
    GString *json = g_string_new(NULL);
    limits_json_append(json, *policy, false);
    return g_string_free(json, FALSE);
}

static void check_as_saved_on_windows(ration_text yaml, const char *description)
{
    if (!g_utf8_validate(yaml.data, (gssize)yaml.size, NULL) || memchr(yaml.data, '\r', yaml.size))
        return;
    g_autoptr(GString) saved = g_string_new_len(yaml.data, (gssize)yaml.size);
    g_string_replace(saved, "\n", "\r\n", 0);
    if (!g_str_has_prefix(saved->str, "\ufeff"))
        g_string_prepend(saved, "\ufeff");
    ration_policy *policy;
    g_autofree char *again = describe((ration_text){saved->str, saved->len}, &policy);
    require(g_strcmp0(again, description) == 0);
    ration_policy_free(policy);
}

/* A request made of the rule's own patterns. */
static void try_rule(ration_engine *engine, const rn_rule *rule, ration_decision *decision)
{
    ration_attribute attributes[RATION_MAX_ATTRIBUTES];
    ration_request request = {.attributes = attributes};
    size_t count = rule->match ? MIN(rule->match->clause_count, RATION_MAX_ATTRIBUTES) : 0;
    for (size_t i = 0; i < count; i++) {
        const rn_clause *clause = &rule->match->clauses[i];
        attributes[request.attribute_count++] =
            (ration_attribute){clause->attribute->name, ration_text_of(clause->written[0])};
    }
    for (int i = 0; i < MOST_REPEATS; i++) {
        ration_engine_decide(engine, &request, decision);
        const char *message = ration_decision_message(decision);
        require(decision->allowed ? decision->retry_after_us == 0 : message != NULL);
        require(!message || g_utf8_validate(message, -1, NULL));
    }
}

static void try_policy(ration_policy *policy)
{
    virtual_ns now_ns = 20484 * RATION_DAY;
    ration_engine *engine;
    ration_engine_options options = {.clock = virtual_clock(&now_ns)};
    require(ration_engine_new(policy, &options, &engine, NULL) == RATION_OK);
    ration_decision *decision = ration_decision_new(engine);
    for (size_t i = 0; i < MIN(policy->rule_count, MOST_TRIED_RULES); i++)
        try_rule(engine, &policy->rules[i], decision);
    ration_decision_free(decision);
    ration_engine_free(engine);
}

static void check_policy(ration_text yaml)
{
    ration_policy *policy;
    g_autofree char *description = describe(yaml, &policy);
    if (!policy)
        return;
    json_t *json = json_loads(description, JSON_ALLOW_NUL, NULL);
    require(json_array_size(json_object_get(json, "rules")) == policy->rule_count && json);
    json_decref(json);
    check_as_saved_on_windows(yaml, description);
    try_policy(policy);
    ration_policy_free(policy);
}

static void check_failure(const scenario_failure *failure, void *unused G_GNUC_UNUSED)
{
    require(failure->place.line > 0 && strcmp(failure->expected, failure->actual) != 0);
}

static void check_scenario(void)
{
    rn_mistakes *mistakes = rn_mistakes_new();
    scenario *file = scenario_load(main_path, mistakes);
    require(!file == (rn_mistakes_count(mistakes) > 0));
    for (size_t i = 0; file && i < file->step_count; i++)
        file->steps[i].repeat = MIN(file->steps[i].repeat, MOST_REPEATS);
    if (file)
        scenario_run(file, NULL, &(scenario_listener){.on_failure = check_failure}, mistakes);
    if (rn_mistakes_count(mistakes))
        check_mistakes(rn_mistakes_text(mistakes));
    scenario_free(file);
    rn_mistakes_free(mistakes);
}

static void check_envoy_config(void)
{
    char *errors;
    envoy_config *config = envoy_config_load(folder_of_file(), NULL, &errors);
    require(!errors != !config);
    if (errors) {
        check_mistakes(errors);
        return;
    }
    const envoy_domain *domain = config->domains->pdata[0];
    require(envoy_config_domain(config, domain->name) == domain);
    for (guint i = 0; i < domain->limits->len; i++) {
        const envoy_limit *limit = domain->limits->pdata[i];
        require(is_printable(limit->label, "") && !strpbrk(limit->label, "\"\\"));
    }
    envoy_config_release(config);
}

static bool holds(ration_text text, const char *word)
{
    return memmem(text.data, text.size, word, strlen(word));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ration_text rest = {(const char *)data, size};
    ration_text yaml = take_until(&rest, '\0');
    chance_restart();
    named_path = file_holding(1, rest);
    main_path = file_holding(0, yaml);
    if (holds(yaml, "steps"))
        check_scenario();
    else if (holds(yaml, "domain"))
        check_envoy_config();
    else
        check_policy(yaml);
    return 0;
}
