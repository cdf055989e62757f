/* Explaining a request, through the shared library. */
#include "engine/fixture.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char policy[] =
    "attributes: {token: {secret: true}, plan: {lookup: {'1': pro}, by: user}}\n"
    "rules:\n"
    "  - {name: api, key: [user], limit: 1/h, tiers: [{match: {plan: pro}, limit: 2/h}]}\n"
    "  - {name: login, match: {action: login}, key: [token], limit: 1/h}";

static ration_explanation *explain(const char *user)
{
    const ration_attribute attributes[] = {
        {ration_text_of("user"), ration_text_of(user)},
        {ration_text_of("token"), ration_text_of("sk_live_0123456789")},
        {ration_text_of("tokn"), ration_text_of("sk_live_0123456789")}};
    ration_request request = {.attributes = attributes, .attribute_count = 3};
    ration_explanation *explanation;
    assert_int_equal(ration_engine_explain(engine, &request, &explanation, NULL), RATION_OK);
    return explanation;
}

TEST(it_gives_every_rule_with_its_reasons_and_charges_nothing)
{
    start(policy);
    for (int used = 0; used <= 2; used++) {
        ration_explanation *explanation = explain("1");
        const ration_finding *api = explanation->findings[0], *login = explanation->findings[1];
        assert_null(explanation->findings[2]);
        assert_int_equal(explanation->decision->allowed, used < 2);
        assert_string_equal(ration_finding_kind_name(api->kind), used < 2 ? "allows" : "denies");
        assert_true(api->used == used && api->size == 2 && api->cost == 1 && api->tier == 1);
        assert_string_equal(api->limit, "2/h");
        assert_string_equal(api->why[1], "tier 1: plan is \"pro\", which matches pro");
        assert_true(login->kind == RATION_FINDING_UNMATCHED && !login->decision);
        assert_string_equal(login->why[0], "action is missing, and must match login");
        ration_explanation_free(explanation);
        assert_int_equal(check("user", 1)->allowed, used < 2);
    }
    stop();
}

TEST(it_says_whether_a_key_is_whole_and_shows_no_secret)
{
    start(policy);
    const char *const users[] = {"ann", "wait...", "ann plan=pro", "\"ann\""};
    for (size_t i = 0; i < 4; i++) {
        ration_explanation *explanation = explain(users[i]);
        assert_int_equal(explanation->findings[0]->key_is_whole, i < 2);
        assert_false(explanation->findings[1]->key_is_whole);
        assert_string_equal(explanation->findings[1]->key, "token=sk_l...");
        for (const ration_explained_attribute *const *each = explanation->attributes; *each; each++)
            assert_false((*each)->value && strstr((*each)->value, "sk_live"));
        ration_explanation_free(explanation);
    }
    stop();
}

TEST(its_key_id_sets_an_override_and_it_outlives_a_reload)
{
    start(policy);
    ration_explanation *before = explain("ann");
    ration_override_terms ban = {.kind = RATION_OVERRIDE_BAN, .duration_us = 1000000};
    ration_override_key key = {.id = before->findings[0]->key_id};
    assert_int_equal(ration_engine_set_override(engine, &key, &ban, NULL, NULL), RATION_OK);
    ration_explanation *after = explain("ann");
    reload("rules: []", NULL);
    ration_engine_tidy(engine);
    const ration_finding *api = after->findings[0];
    assert_string_equal(api->name, "api");
    assert_true(api->kind == RATION_FINDING_DENIES && api->used == -1);
    assert_int_equal(api->override->kind, RATION_OVERRIDE_BAN);
    ration_explanation_free(before);
    ration_explanation_free(after);
    stop();
}

TEST(a_wrong_call_and_an_inherited_engine_are_errors)
{
    start(policy);
    ration_request request = {.cost = RATION_MAX_COUNT + 1};
    ration_explanation *explanation;
    char *error;
    assert_int_equal(ration_engine_explain(engine, &request, &explanation, &error),
                     RATION_ERROR_REQUEST);
    assert_true(!explanation && strstr(error, "too large"));
    free(error);
    assert_int_equal(ration_engine_explain(NULL, &request, &explanation, NULL),
                     RATION_ERROR_ARGUMENT);
    assert_int_equal(ration_engine_explain(engine, NULL, NULL, NULL), RATION_ERROR_ARGUMENT);
    const ration_direct wrong = {.count = 1};
    assert_int_equal(ration_engine_explain_direct(engine, &wrong, &explanation, NULL),
                     RATION_ERROR_REQUEST);
    pid_t child = fork();
    if (child == 0)
        _exit(ration_engine_explain(engine, &request, &explanation, NULL) != RATION_ERROR_FORK ||
              ration_engine_explain_direct(engine, &wrong, &explanation, NULL) !=
                  RATION_ERROR_FORK);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_every_rule_with_its_reasons_and_charges_nothing),
        cmocka_unit_test(it_says_whether_a_key_is_whole_and_shows_no_secret),
        cmocka_unit_test(its_key_id_sets_an_override_and_it_outlives_a_reload),
        cmocka_unit_test(a_wrong_call_and_an_inherited_engine_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
