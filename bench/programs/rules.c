/* ration_engine_decide under --keys rules, of which one applies to each request.
 * --call path or method-and-path is what the rules match on. --work spread draws each request's
 * rule at random; --work few draws it from ten that lie evenly over the policy. */
#include "options.h"
#include "timing.h"

#include <inttypes.h>
#include <ration/engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FEW_RULES 10
#define DIGITS 5

static const char *const match_names[] = {"path", "method-and-path", NULL};
static const char *const work_names[] = {"few", "spread", NULL};

typedef struct subject {
    ration_engine *engine;
    ration_decision *decision;
    uint32_t busy_count; /* of the rules that get requests */
    uint32_t stride;
} subject;

static ration_engine *new_engine(const bench_job *job)
{
    const char *shared = bench_choose(job->call, match_names) ? "method: GET, " : "";
    char *yaml = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&yaml, &size);
    if (!out)
        bench_fail("out of memory");
    fputs("rules:\n", out);
    for (uint64_t i = 0; i < job->keys; i++)
        fprintf(out,
                "- {name: r%0*" PRIu64 ", match: {%spath: /api/%0*" PRIu64 "}, key: [user], "
                "limit: %" PRIu64 "/%" PRIu64 "s}\n",
                DIGITS, i, shared, DIGITS, i, job->count, job->period_s);
    fclose(out);

    ration_policy *policy = NULL;
    ration_engine *engine = NULL;
    char *error = NULL;
    ration_engine_options options = {.memory_bytes = BENCH_MEMORY_BYTES};
    if (ration_policy_parse(yaml, size, NULL, &policy, &error) != RATION_OK ||
        ration_engine_new(policy, &options, &engine, &error) != RATION_OK)
        bench_fail("%s", error ? error : "cannot make an engine");
    ration_policy_free(policy);
    free(yaml);
    return engine;
}

static void decide(const subject *self, uint32_t rule, char digits[DIGITS])
{
    char path[] = "/api/00000";
    for (size_t i = DIGITS; i-- > 0; rule /= 10)
        digits[i] = path[strlen("/api/") + i] = (char)('0' + rule % 10);
    ration_attribute attributes[] = {{ration_text_of("method"), ration_text_of("GET")},
                                     {ration_text_of("path"), {path, sizeof path - 1}},
                                     {ration_text_of("user"), ration_text_of("ann")}};
    ration_request request = {.attributes = attributes, .attribute_count = 3};
    bench_require_ok(ration_engine_decide(self->engine, &request, self->decision));
}

/* Also gives each rule its key. */
static void check_each_rule(const subject *self, uint64_t count)
{
    for (uint32_t rule = 0; rule < count; rule++) {
        char name[1 + DIGITS + 1] = "r";
        decide(self, rule, name + 1);
        if (self->decision->rule_count != 1 ||
            strcmp(ration_decision_rule(self->decision, 0)->name, name) != 0)
            bench_fail("the request for %s was not decided by that rule alone", name);
    }
}

static uint64_t run(void *state, uint64_t calls, uint64_t seed)
{
    const subject *self = state;
    uint64_t allowed = 0;
    for (uint64_t i = 0; i < calls; i++) {
        char digits[DIGITS];
        decide(self, bench_random_below(&seed, self->busy_count) * self->stride, digits);
        allowed += self->decision->allowed && self->decision->rule_count == 1;
    }
    return allowed;
}

int main(int argc, char **argv)
{
    bench_job job = bench_job_parse(argc, argv);
    if (job.threads != 1 || job.keys < FEW_RULES)
        bench_fail("this program takes one thread, and at least %d rules as --keys", FEW_RULES);
    subject self = {.engine = new_engine(&job)};
    self.decision = ration_decision_new(self.engine);
    self.busy_count = bench_choose(job.work, work_names) ? (uint32_t)job.keys : FEW_RULES;
    self.stride = (uint32_t)job.keys / self.busy_count;
    check_each_rule(&self, job.keys);
    printf("%.2f\n", bench_time(&job, run, &self));
    ration_decision_free(self.decision);
    ration_engine_free(self.engine);
    return 0;
}
