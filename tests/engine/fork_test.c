/* An engine in the child of the process that made it. */
#include "engine/fixture.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLICY "rules: [{name: r, limit: 5/day, durable: true}]"

static ration_meter *meter;

/* A child may not assert, so it counts what is wrong. */
static int use_in_child(void)
{
    alarm(60);
    ration_counter *counter = NULL;
    ration_policy *policy = ration_engine_policy(engine);
    int wrong = check("user", 1)->status != RATION_ERROR_FORK;
    wrong += decision->allowed || !strstr(ration_decision_message(decision), "fork");
    wrong += ration_engine_reload(engine, policy, NULL) != RATION_ERROR_FORK;
    wrong += ration_engine_counter(engine, "c", RATION_TOKEN_BUCKET, NULL, &counter) !=
             RATION_ERROR_FORK;
    ration_statistics *statistics = NULL;
    ration_meter_count(meter, &decision, 1);
    wrong += ration_engine_add_meter(engine, NULL, NULL, &meter) != RATION_ERROR_FORK;
    wrong += ration_engine_statistics(engine, &statistics) != RATION_ERROR_FORK;
    wrong += usage().keys != 0;
    ration_engine_tidy(engine);
    wrong += ration_engine_close(engine, NULL) != RATION_ERROR_FORK;
    stop();

    wrong += ration_engine_new(policy, NULL, &engine, NULL) != RATION_OK;
    decision = ration_decision_new(engine);
    return wrong + (check("user", 1)->remaining != 4);
}

static void fork_with(ration_engine_options options)
{
    start_with(POLICY, options);
    ration_reason reason = check("user", 1)->reason;
    assert_int_equal(ration_engine_add_meter(engine, NULL, NULL, &meter), RATION_OK);
    pid_t child = fork();
    if (child == 0)
        _exit(use_in_child());
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(check("user", 1)->status, RATION_OK);
    assert_int_equal(decision->reason, reason);
    stop();
}

TEST(a_child_gets_an_error_from_every_store_and_can_make_its_own_engine)
{
    char path[] = "/tmp/ration-fork-XXXXXX";
    close(mkstemp(path));
    fork_with((ration_engine_options){0});
    fork_with((ration_engine_options){.state_path = path});
    fork_with((ration_engine_options){.redis_url = "unix:///nonexistent/redis.sock"});
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_gets_an_error_from_every_store_and_can_make_its_own_engine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
