/* ration_engine_decide for a random one of --keys customers, under a monthly quota.
 * --call tiers gives each customer a tier of its own, with a limit of its own. --call plain and
 * once have no tiers, and the second gives each check a new idempotency key. */
#include "options.h"
#include "timing.h"

#include <inttypes.h>
#include <ration/engine.h>
#include <stdio.h>
#include <stdlib.h>

#define LEAST_LIMIT UINT64_C(1000000000)
#define DIGITS 12

enum {
    TIERS,
    PLAIN,
    ONCE
};

static const char *const call_names[] = {"tiers", "plain", "once", NULL};

typedef struct subject {
    ration_engine *engine;
    ration_decision *decision;
    unsigned call;
    uint64_t customer_count, order_count;
} subject;

static ration_engine *new_engine(const bench_job *job, uint64_t tier_count)
{
    char *yaml = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&yaml, &size);
    if (!out)
        bench_fail("out of memory");
    fprintf(out,
            "rules:\n- name: monthly\n  key: [account]\n  algorithm: fixed_window\n"
            "  limit: %" PRIu64 "/month\n%s",
            LEAST_LIMIT, tier_count ? "  tiers:\n" : "");
    for (uint64_t i = 0; i < tier_count; i++)
        fprintf(out, "  - {match: {account: cus_%0*" PRIu64 "}, limit: %" PRIu64 "/month}\n",
                DIGITS, i, LEAST_LIMIT + i);
    fclose(out);

    ration_policy *policy = NULL;
    ration_engine *engine = NULL;
    char *error = NULL;
    ration_engine_options options = {.memory_bytes = BENCH_MEMORY_BYTES,
                                     .redis_url = job->redis,
                                     .redis_timeout_us = job->redis ? 10000000 : 0};
    if (ration_policy_parse(yaml, size, NULL, &policy, &error) != RATION_OK ||
        ration_engine_new(policy, &options, &engine, &error) != RATION_OK)
        bench_fail("%s", error ? error : "cannot make an engine");
    ration_policy_free(policy);
    free(yaml);
    return engine;
}

static ration_text numbered(char *text, size_t size, uint64_t number)
{
    for (size_t i = 1; i <= DIGITS; i++, number /= 10)
        text[size - i] = (char)('0' + number % 10);
    return (ration_text){text, size};
}

/* Whether it was allowed under the customer's limit, and was a repeat or not as expected. */
static bool decide(const subject *self, uint64_t customer, uint64_t order, bool is_repeat)
{
    char account[] = "cus_000000000000", key[] = "order_000000000000";
    ration_attribute attribute = {ration_text_of("account"),
                                  numbered(account, sizeof account - 1, customer)};
    ration_request request = {.attributes = &attribute, .attribute_count = 1};
    if (self->call == ONCE)
        request.idempotency_key = numbered(key, sizeof key - 1, order);
    const ration_decision *answer = self->decision;
    bench_require_ok(ration_engine_decide(self->engine, &request, self->decision));
    return answer->allowed && !answer->fell_back && answer->repeated == is_repeat &&
           ration_decision_rule(answer, 0)->limit == LEAST_LIMIT + (self->call == TIERS) * customer;
}

static uint64_t run(void *state, uint64_t calls, uint64_t seed)
{
    subject *self = state;
    uint64_t allowed = 0;
    for (uint64_t i = 0; i < calls; i++)
        allowed += decide(self, bench_random_below(&seed, self->customer_count),
                          ++self->order_count, false);
    return allowed;
}

int main(int argc, char **argv)
{
    bench_job job = bench_job_parse(argc, argv);
    if (job.threads != 1)
        bench_fail("this program takes one thread");
    subject self = {.call = bench_choose(job.call, call_names), .customer_count = job.keys};
    self.engine = new_engine(&job, self.call == TIERS ? job.keys : 0);
    self.decision = ration_decision_new(self.engine);
    if (!decide(&self, 0, 0, false))
        bench_fail("the first check was not allowed");
    printf("%.2f\n", bench_time(&job, run, &self));
    if (!decide(&self, 0, 0, self.call == ONCE))
        bench_fail("the first check's key was not remembered");
    ration_decision_free(self.decision);
    ration_engine_free(self.engine);
    return 0;
}
