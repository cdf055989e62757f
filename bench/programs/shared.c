/* Checks with --redis or without: --call exact or lease for one token bucket rule, or mixed for
 * that bucket, a monthly window and a sliding one, all exact and all by user.
 *
 * --work live   Nanoseconds per check of a random key, one at a time.
 * --work crowd  The same, with many checks waiting at once.
 * --work count  Checks each key once, and prints the units then in use over all keys and rules. */
#include "options.h"
#include "timing.h"

#include <inttypes.h>
#include <ration/engine.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CROWD = 3200, /* as many as the peer has under way: 50 connections with 64 each */
    KEY_ROOM = 32,
    REDIS_TIMEOUT_US = 10000000
};

typedef enum work {
    LIVE,
    CROWDED,
    COUNT
} work;

typedef struct subject {
    const bench_job *job;
    ration_engine *engine;
    char (*key_texts)[KEY_ROOM];
    ration_attribute *keys;
    size_t rule_count;
    size_t at_once;
    ration_request requests[CROWD];
    ration_decision *decisions[CROWD];
} subject;

static bool is_mixed(const bench_job *job)
{
    return strcmp(job->call, "mixed") == 0;
}

static ration_engine *new_engine(const bench_job *job)
{
    char yaml[512];
    int size = snprintf(yaml, sizeof yaml,
                        "rules:\n- {name: user, key: [user], limit: %" PRIu64 "/%" PRIu64
                        "s, burst: %" PRIu64 ", sharing: %s}\n",
                        job->count, job->period_s, job->burst, is_mixed(job) ? "exact" : job->call);
    if (is_mixed(job))
        snprintf(
            yaml + size, sizeof yaml - (size_t)size,
            "- {name: monthly, key: [user], algorithm: fixed_window, limit: %" PRIu64 "/month}\n"
            "- {name: daily, key: [user], algorithm: sliding_window, limit: %" PRIu64 "/day}\n",
            job->burst, job->burst);
    ration_policy *policy = NULL;
    ration_engine *engine = NULL;
    char *error = NULL;
    ration_engine_options options = {.redis_url = job->redis, .redis_timeout_us = REDIS_TIMEOUT_US};
    if (ration_policy_parse(yaml, strlen(yaml), NULL, &policy, &error) != RATION_OK ||
        ration_engine_new(policy, &options, &engine, &error) != RATION_OK)
        bench_fail("%s", error ? error : "cannot make an engine");
    ration_policy_free(policy);
    return engine;
}

static void open_subject(subject *self)
{
    self->engine = new_engine(self->job);
    self->key_texts = calloc(self->job->keys, sizeof *self->key_texts);
    self->keys = calloc(self->job->keys, sizeof *self->keys);
    if (!self->key_texts || !self->keys)
        bench_fail("out of memory");
    for (uint64_t i = 0; i < self->job->keys; i++) {
        snprintf(self->key_texts[i], KEY_ROOM, "user:%08" PRIu64, i);
        self->keys[i] =
            (ration_attribute){ration_text_of("user"), ration_text_of(self->key_texts[i])};
    }
    for (size_t i = 0; i < CROWD; i++) {
        self->requests[i].attribute_count = 1;
        self->decisions[i] = ration_decision_new(self->engine);
    }
}

static void close_subject(subject *self)
{
    for (size_t i = 0; i < CROWD; i++)
        ration_decision_free(self->decisions[i]);
    ration_engine_free(self->engine);
    free(self->keys);
    free(self->key_texts);
}

/* Returns how many were allowed by the store itself, and not by on_store_error. */
static uint64_t decide(subject *self, size_t count)
{
    bench_require_ok(count == 1
                         ? ration_engine_decide(self->engine, self->requests, self->decisions[0])
                         : ration_engine_submit(self->engine, self->requests, self->decisions,
                                                count, NULL, NULL));
    uint64_t allowed = 0;
    for (size_t i = 0; i < count; i++)
        allowed += self->decisions[i]->allowed && !self->decisions[i]->fell_back &&
                   self->decisions[i]->rule_count == self->rule_count;
    return allowed;
}

static size_t next_count(const subject *self, uint64_t left)
{
    return left < self->at_once ? left : self->at_once;
}

static uint64_t check_random_keys(void *state, uint64_t calls, uint64_t seed)
{
    subject *self = state;
    uint64_t allowed = 0;
    for (uint64_t done = 0; done < calls; done += self->at_once) {
        size_t count = next_count(self, calls - done);
        for (size_t i = 0; i < count; i++)
            self->requests[i].attributes = &self->keys[bench_random_below(&seed, self->job->keys)];
        allowed += decide(self, count);
    }
    return allowed;
}

static uint64_t count_use(subject *self)
{
    uint64_t used = 0;
    for (uint64_t done = 0; done < self->job->keys; done += self->at_once) {
        size_t count = next_count(self, self->job->keys - done);
        for (size_t i = 0; i < count; i++)
            self->requests[i].attributes = &self->keys[done + i];
        bench_require_allowed(decide(self, count), count);
        for (size_t i = 0; i < count; i++) {
            for (size_t rule = 0; rule < self->rule_count; rule++)
                used += ration_decision_rule(self->decisions[i], rule)->used;
        }
    }
    return used;
}

int main(int argc, char **argv)
{
    static const char *const works[] = {
        [LIVE] = "live", [CROWDED] = "crowd", [COUNT] = "count", NULL};
    bench_job job = bench_job_parse(argc, argv);
    if (job.threads != 1)
        bench_fail("this program does not take --threads");
    work chosen = bench_choose(job.work, works);
    subject self = {
        .job = &job, .rule_count = is_mixed(&job) ? 3 : 1, .at_once = chosen == LIVE ? 1 : CROWD};
    open_subject(&self);
    if (chosen == COUNT)
        printf("%" PRIu64 "\n", count_use(&self));
    else
        printf("%.2f\n", bench_time(&job, check_random_keys, &self));
    close_subject(&self);
    return 0;
}
