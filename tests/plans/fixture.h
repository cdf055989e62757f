/* An engine on a virtual clock, in memory, with a state file or on a real Redis. */
#ifndef RATION_TESTS_PLANS_FIXTURE_H
#define RATION_TESTS_PLANS_FIXTURE_H

#include "engine/fixture.h"
#include "script/rig.h"

#include <glib/gstdio.h>

typedef enum home {
    MEMORY,
    STATE_FILE,
    REDIS,
    HOME_COUNT
} home;

static home kept_in;
static char *state_path;
static size_t memory_bytes;

static inline int64_t time_of(const char *text)
{
    g_autofree char *whole = g_strconcat(text, strlen(text) == 10 ? "T00:00:00Z" : "", NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, NULL);
    assert_non_null(time);
    return g_date_time_to_unix(time) * SECOND_US;
}

static inline void go_to(const char *time)
{
    now_ns = time_of(time) * 1000;
}

static inline void open_engine(ration_policy *policy, const void *snapshot, size_t size)
{
    g_autofree char *url =
        g_strconcat("unix://", rig_command("CONFIG GET unixsocket")->element[1]->str, NULL);
    ration_engine_options options = {memory_bytes, .clock = virtual_clock(&now_ns),
                                     .redis_url = kept_in == REDIS ? url : NULL,
                                     .redis_timeout_us = 30 * SECOND_US, .state_path = state_path};
    char *error = NULL;
    if (ration_engine_take_over(policy, &options, snapshot, size, &engine, &error) != RATION_OK)
        fail_msg("%s", error);
    ration_policy_free(policy);
    decision = ration_decision_new(engine);
}

static inline char *new_file(void)
{
    char *path = NULL;
    g_close(g_file_open_tmp("ration-plans-XXXXXX", &path, NULL), NULL);
    return path;
}

static inline void begin(home where, const char *yaml)
{
    kept_in = where;
    state_path = where == STATE_FILE ? new_file() : NULL;
    rig_command("FLUSHALL");
    open_engine(parse(yaml), NULL, 0);
}

static inline void end(void)
{
    stop();
    rig_assert_all_expire();
    if (state_path)
        g_remove(state_path);
    g_clear_pointer(&state_path, g_free);
}

/* Another engine goes on: from the files as a crash would leave them, from Redis, or from memory
 * as after an upgrade. */
static inline void crash(void)
{
    ration_policy *policy = ration_engine_policy(engine);
    g_autofree void *snapshot = NULL;
    size_t size = 0;
    char *copy = state_path ? new_file() : NULL;
    for (const char *const *suffix = (const char *[]){"", "-wal", NULL}; copy && *suffix;
         suffix++) {
        g_autofree char *from = g_strconcat(state_path, *suffix, NULL);
        g_autofree char *to = g_strconcat(copy, *suffix, NULL);
        g_autofree char *bytes = NULL;
        gsize length = 0;
        assert_true(g_file_get_contents(from, &bytes, &length, NULL));
        assert_true(g_file_set_contents(to, bytes, (gssize)length, NULL));
    }
    if (kept_in == MEMORY)
        assert_int_equal(ration_engine_hand_over(engine, &snapshot, &size, NULL), RATION_OK);
    stop();
    if (state_path)
        g_remove(state_path);
    g_free(state_path);
    state_path = copy;
    open_engine(policy, snapshot, size);
}

/* `pairs` is like "account=a plan=pro". `key` may be NULL. */
static inline ration_decision *ask_for(ration_op op, const char *pairs, uint64_t cost,
                                       const char *key)
{
    g_auto(GStrv) words = g_strsplit_set(pairs, " =", -1);
    ration_attribute attributes[8];
    ration_text rule = ration_text_of("monthly");
    ration_request request = {op,
                              .attributes = attributes,
                              .cost = cost,
                              .rules = &rule,
                              .rule_count = op == RATION_RESET,
                              .idempotency_key = ration_text_of(key ? key : "")};
    for (char **word = words; *word; word += 2)
        attributes[request.attribute_count++] =
            (ration_attribute){ration_text_of(word[0]), ration_text_of(word[1])};
    if (ration_engine_decide(engine, &request, decision) != RATION_OK)
        fail_msg("%s", ration_decision_message(decision));
    assert_false(decision->fell_back);
    return decision;
}

static inline ration_decision *spend(const char *pairs, uint64_t cost)
{
    return ask_for(RATION_CHECK, pairs, cost, NULL);
}

#endif
