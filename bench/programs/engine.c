/* The engine: --call one-rule or three-rules, or either with -batch after it. */
#include "keyed.h"
#include "options.h"

#include <inttypes.h>
#include <ration/engine.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct scenario {
    const char *more_rules; /* after the rule that has the job's limit */
    size_t attribute_count;
    size_t keyed_rules;
    size_t unkeyed_rules;
    bool in_batches;
} scenario;

#define TWO_MORE                                                                                   \
    "- {name: monthly, match: {path: /api/*}, key: [user],\n"                                      \
    "   algorithm: fixed_window, limit: 10000/month}\n"                                            \
    "- {name: everyone, match: {method: GET}, limit: 1000000000/day}\n"

static const char *const scenario_names[] = {"one-rule", "one-rule-batch", "three-rules",
                                             "three-rules-batch", NULL};
static const scenario scenarios[] = {
    {"", .attribute_count = 1, .keyed_rules = 1},
    {"", .attribute_count = 1, .keyed_rules = 1, .in_batches = true},
    {TWO_MORE, .attribute_count = 3, .keyed_rules = 2, .unkeyed_rules = 1},
    {TWO_MORE, .attribute_count = 3, .keyed_rules = 2, .unkeyed_rules = 1, .in_batches = true},
};

typedef struct subject {
    const scenario *scenario;
    ration_engine *engine;
    ration_decision *decisions[BENCH_BATCH];
    ration_attribute attributes[BENCH_BATCH][3];
    ration_request requests[BENCH_BATCH];
} subject;

static ration_engine *new_engine(const bench_job *job, const char *more_rules)
{
    char yaml[1024];
    snprintf(yaml, sizeof yaml,
             "rules:\n- {name: user, key: [user], algorithm: %s, limit: %" PRIu64 "/%" PRIu64
             "s}\n%s",
             job->algorithm, job->count, job->period_s, more_rules);
    ration_policy *policy = NULL;
    ration_engine *engine = NULL;
    char *error = NULL;
    ration_engine_options options = {.memory_bytes = BENCH_MEMORY_BYTES};
    if (ration_policy_parse(yaml, strlen(yaml), NULL, &policy, &error) != RATION_OK ||
        ration_engine_new(policy, &options, &engine, &error) != RATION_OK)
        bench_fail("%s", error ? error : "cannot make an engine");
    ration_policy_free(policy);
    return engine;
}

static void *open_subject(const bench_job *job)
{
    if (job->threads != 1 || job->burst)
        bench_fail("this program takes neither --threads nor --burst");
    subject *self = calloc(1, sizeof *self);
    if (!self)
        bench_fail("out of memory");
    self->scenario = &scenarios[bench_choose(job->call, scenario_names)];
    self->engine = new_engine(job, self->scenario->more_rules);
    for (size_t i = 0; i < BENCH_BATCH; i++) {
        ration_attribute *attributes = self->attributes[i];
        attributes[0].name = ration_text_of("user");
        attributes[1] = (ration_attribute){ration_text_of("path"), ration_text_of("/api/orders")};
        attributes[2] = (ration_attribute){ration_text_of("method"), ration_text_of("GET")};
        self->requests[i].attributes = attributes;
        self->requests[i].attribute_count = self->scenario->attribute_count;
        self->decisions[i] = ration_decision_new(self->engine);
    }
    return self;
}

static void close_subject(void *state)
{
    subject *self = state;
    for (size_t i = 0; i < BENCH_BATCH; i++)
        ration_decision_free(self->decisions[i]);
    ration_engine_free(self->engine);
    free(self);
}

static const ration_decision *whole(const subject *self, const ration_decision *decision)
{
    bench_require_ok(decision->status);
    if (decision->rule_count != self->scenario->keyed_rules + self->scenario->unkeyed_rules)
        bench_fail("%zu rules applied, not all", decision->rule_count);
    return decision;
}

static const ration_decision *decide(subject *self, ration_op op, const bench_key *key)
{
    self->requests->op = op;
    self->attributes[0][0].value = (ration_text){key->text, BENCH_KEY_SIZE};
    ration_engine_decide(self->engine, self->requests, *self->decisions);
    return whole(self, *self->decisions);
}

static size_t check_batch(subject *self, const bench_key *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        self->attributes[i][0].value = (ration_text){keys[i].text, BENCH_KEY_SIZE};
    bench_require_ok(
        ration_engine_submit(self->engine, self->requests, self->decisions, count, NULL, NULL));
    size_t allowed = 0;
    for (size_t i = 0; i < count; i++)
        allowed += whole(self, self->decisions[i])->allowed;
    return allowed;
}

static size_t check(void *state, const bench_key *keys, size_t count)
{
    subject *self = state;
    size_t allowed = 0;
    for (size_t i = 0; self->scenario->in_batches && i < count; i += BENCH_BATCH)
        allowed += check_batch(self, keys + i, count - i < BENCH_BATCH ? count - i : BENCH_BATCH);
    for (size_t i = 0; !self->scenario->in_batches && i < count; i++)
        allowed += decide(self, RATION_CHECK, &keys[i])->allowed;
    return allowed;
}

static bool is_live(void *state, const bench_key *key)
{
    return ration_decision_rule(decide(state, RATION_PEEK, key), 0)->reset_after_us > 0;
}

static size_t keys_held(void *state)
{
    const subject *self = state;
    ration_usage usage;
    ration_engine_usage(self->engine, &usage);
    return usage.keys / self->scenario->keyed_rules;
}

int main(int argc, char **argv)
{
    bench_job job = bench_job_parse(argc, argv);
    bench_store store = {.open = open_subject,
                         .close = close_subject,
                         .check = check,
                         .is_live = is_live,
                         .keys_held = keys_held};
    bench_keyed(&job, &store);
    return 0;
}
