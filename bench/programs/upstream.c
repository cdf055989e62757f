/* ration_engine_decide on one bucket, for a random one of --keys tenants. --call plain is a check,
 * and fair is one under `fair_by`, where every tenant stays in debt. --call twice is two plain
 * checks, and settled is one that reserves, and the settlement of the one 16 before it. */
#include "options.h"
#include "timing.h"

#include <ration/engine.h>
#include <stdio.h>

#define COST UINT64_C(10000)
#define OPEN_TICKETS 16

enum {
    PLAIN,
    FAIR,
    TWICE,
    SETTLED
};

static const char *const call_names[] = {"plain", "fair", "twice", "settled", NULL};

typedef struct subject {
    ration_engine *engine;
    ration_decision *decision;
    unsigned call;
    uint64_t tenant_count, used;
    char tickets[OPEN_TICKETS][256];
} subject;

static ration_engine *new_engine(const bench_job *job, unsigned call)
{
    char yaml[160];
    snprintf(yaml, sizeof yaml, "rules: [{name: vendor, limit: 1/ms, burst: 2T%s}]",
             call == FAIR      ? ", fair_by: tenant"
             : call == SETTLED ? ", reserve: true"
                               : "");
    ration_engine_options options = {.redis_url = job->redis,
                                     .redis_timeout_us = job->redis ? 10000000 : 0};
    ration_policy *policy = NULL;
    ration_engine *engine = NULL;
    bench_require_ok(ration_policy_parse(yaml, strlen(yaml), NULL, &policy, NULL));
    bench_require_ok(ration_engine_new(policy, &options, &engine, NULL));
    ration_policy_free(policy);
    return engine;
}

static bool decide(subject *self, const ration_request *request)
{
    bench_require_ok(ration_engine_decide(self->engine, request, self->decision));
    return self->decision->allowed && !self->decision->fell_back;
}

static bool check(subject *self, uint64_t tenant)
{
    char name[] = "tenant_000000";
    for (char *digit = name + sizeof name - 2; tenant; tenant /= 10)
        *digit-- = (char)('0' + tenant % 10);
    ration_attribute attribute = {ration_text_of("tenant"), {name, sizeof name - 1}};
    self->used += COST;
    return decide(self,
                  &(ration_request){.attributes = &attribute, .attribute_count = 1, .cost = COST});
}

static bool settle_earlier(subject *self, char *kept)
{
    char earlier[sizeof self->tickets[0]];
    size_t size = strlen(kept);
    memcpy(earlier, kept, size + 1);
    memcpy(kept, self->decision->ticket, strlen(self->decision->ticket) + 1);
    self->used -= size ? COST / 2 : 0;
    return !size || decide(self, &(ration_request){RATION_SETTLE, .cost = COST / 2,
                                                   .ticket = {earlier, size}});
}

static uint64_t run(void *state, uint64_t calls, uint64_t seed)
{
    subject *self = state;
    uint64_t allowed = 0;
    for (uint64_t i = 0; i < calls; i++) {
        uint64_t tenant = bench_random_below(&seed, self->tenant_count);
        allowed += check(self, tenant) && (self->call != TWICE || check(self, tenant)) &&
                   (self->call != SETTLED || settle_earlier(self, self->tickets[i % OPEN_TICKETS]));
    }
    return allowed;
}

int main(int argc, char **argv)
{
    bench_job job = bench_job_parse(argc, argv);
    if (job.threads != 1 || job.keys > 1000000)
        bench_fail("this program takes one thread, and up to a million tenants");
    subject self = {.call = bench_choose(job.call, call_names), .tenant_count = job.keys};
    self.engine = new_engine(&job, self.call);
    self.decision = ration_decision_new(self.engine);
    for (uint64_t tenant = 0; self.call == FAIR && tenant < job.keys; tenant++)
        bench_require_allowed(check(&self, tenant), 1);
    printf("%.2f\n", bench_time(&job, run, &self));
    uint64_t used = ration_decision_rule(self.decision, 0)->used;
    if (used > self.used || used < self.used - self.used / 100)
        bench_fail("the bucket does not hold what was charged");
    ration_decision_free(self.decision);
    ration_engine_free(self.engine);
    return 0;
}
