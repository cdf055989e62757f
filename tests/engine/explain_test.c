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
        assert_string_equal(explanation->findings[1]->key, "token=sk_l...7ca9e5");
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

static void act(ration_op op, const char *user, uint64_t cost)
{
    ration_attribute attribute = {ration_text_of("user"), ration_text_of(user)};
    ration_text rule = ration_text_of("r");
    ration_request request = {.op = op,
                              .attributes = &attribute,
                              .attribute_count = 1,
                              .cost = cost,
                              .rules = &rule,
                              .rule_count = 1,
                              .duration_us = op == RATION_PAUSE ? 30000000 : 0};
    assert_int_equal(ration_engine_decide(engine, &request, decision), RATION_OK);
}

/* The first rule's sentences after the one on its match, each ended by a newline. */
static void assert_why(const char *user, const char *expected)
{
    ration_explanation *explanation = explain(user);
    char text[1024] = "";
    for (const char *const *sentence = explanation->findings[0]->why + 1; *sentence; sentence++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s\n", *sentence);
    ration_explanation_free(explanation);
    assert_string_equal(text, expected);
}

TEST(a_pause_is_told_with_its_own_end_and_not_the_requests_wait)
{
    start("rules: [{name: r, limit: 1/min, burst: 5}]");
    act(RATION_PAUSE, "ann", 0);
    now_ns = 10 * RATION_SECOND;
    assert_why("ann", "the key is paused until 1970-01-01T00:00:30Z, and then starts with no "
                      "tokens; a reset lifts the pause\n");
    now_ns = 30 * RATION_SECOND;
    assert_why("ann", "");

    reload("rules: [{name: r, algorithm: sliding_log, limit: 1/h}]", NULL);
    act(RATION_CHECK, "ann", 1);
    act(RATION_PAUSE, "ann", 0);
    assert_why("ann", "the key is paused until 1970-01-01T00:01:00Z; a reset lifts the pause\n");
    act(RATION_CHARGE, "ann", 1);
    assert_why("ann", "the key is paused until 1970-01-01T01:00:30Z at the latest; a reset lifts "
                      "the pause\n");
    stop();
}

TEST(a_denial_for_a_share_is_told_from_one_for_the_limit)
{
    start("rules: [{name: r, limit: 100/h, fair_by: user, weight: 3, reserve: true}]");
#define TERMS(user)                                                                                \
    "reserve: a check is charged an estimate, which its ticket can settle within 10min\n"          \
    "fair_by: user is \"" user "\", with weight 3\n"
    act(RATION_CHECK, "ann", 90);
    assert_why("ann", TERMS("ann") "denied for its share: what is left is kept for other tenants, "
                                   "and the wait is an estimate\n");
    assert_why("bob", TERMS("bob"));
    act(RATION_CHECK, "bob", 10);
    assert_why("cy", TERMS("cy") "too little is left for any tenant to make this request, and the "
                                 "wait is an estimate\n");
    stop();
}

TEST(a_value_is_told_as_counted_or_not_and_a_block_as_growing)
{
    start("rules: [{name: r, algorithm: distinct, of: user, limit: 1/h, block_for: [1min, 1d]}]");
#define BLOCKS "block_for: a key's blocks last 1min, then 1d each, until it has had none for 1d\n"
    assert_why("ann", "of: user is \"ann\", which is not counted yet\n" BLOCKS);
    act(RATION_CHECK, "ann", 1);
    assert_why("ann", "of: user is \"ann\", which is already counted\n" BLOCKS);
    assert_why("bob", "of: user is \"bob\", which is not counted yet\n" BLOCKS
                      "a check now would start a block, so its wait may be longer than this one\n");
    act(RATION_CHECK, "bob", 1);
    assert_why("", "of: user is missing, and all such requests are one value, which is not counted "
                   "yet\n" BLOCKS);
    stop();
}

TEST(secret_tenants_weights_and_values_show_only_their_start)
{
    start("attributes: {token: {secret: true}, user: {secret: true}}\n"
          "rules: [{name: r, limit: 9/s, fair_by: token, weight: user}]");
    assert_why("7", "fair_by: token is \"sk_l...7ca9e5\"\nweight: user is \"...c9\"\n");
    assert_why(
        "", "fair_by: token is \"sk_l...7ca9e5\"\nweight: user is missing, so the weight is 1\n");
    reload("attributes: {token: {secret: true}}\n"
           "rules: [{name: r, limit: 9/s, algorithm: distinct, of: token}]",
           NULL);
    assert_why("ann", "of: token is \"sk_l...7ca9e5\", which is not counted yet\n");
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_every_rule_with_its_reasons_and_charges_nothing),
        cmocka_unit_test(it_says_whether_a_key_is_whole_and_shows_no_secret),
        cmocka_unit_test(its_key_id_sets_an_override_and_it_outlives_a_reload),
        cmocka_unit_test(a_wrong_call_and_an_inherited_engine_are_errors),
        cmocka_unit_test(a_pause_is_told_with_its_own_end_and_not_the_requests_wait),
        cmocka_unit_test(a_denial_for_a_share_is_told_from_one_for_the_limit),
        cmocka_unit_test(a_value_is_told_as_counted_or_not_and_a_block_as_growing),
        cmocka_unit_test(secret_tenants_weights_and_values_show_only_their_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
