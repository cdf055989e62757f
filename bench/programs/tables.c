/* ration_engine_decide for --keys customers in random order, who each have a plan, a quota and a
 * billing day. With --call table those are rows, with secret their keys are digests, and with none
 * each request brings them. --work plan is a rule that reads the first, and all one that reads all.
 */
#include "options.h"
#include "timing.h"

#include <ration/engine.h>
#include <stdio.h>
#include <string.h>

#define KEY_PREFIX "cus_"
#define DIGITS 8
#define KEY_SIZE (sizeof KEY_PREFIX - 1 + DIGITS)
#define COLUMNS 3

#define ATTRIBUTES(account)                                                                        \
    "attributes:\n"                                                                                \
    "  account: " account "\n"                                                                     \
    "  plan: {table: customers, by: account}\n"                                                    \
    "  quota: {table: customers, by: account}\n"                                                   \
    "  renews: {table: customers, by: account}\n"

static const char *const call_names[] = {"none", "table", "secret", NULL};
static const char *const attributes_of_call[] = {"", ATTRIBUTES("{}"),
                                                 ATTRIBUTES("{secret: true}")};
static const char *const work_names[] = {"plan", "all", NULL};

static const struct {
    const char *rule;
    size_t column_count;
    uint64_t limits[2]; /* of even and odd customers */
} works[] = {
    {"limit: 1M/400d, tiers: [{match: {plan: pro}, limit: 2M/400d}]", 1, {1000000, 2000000}},
    {"algorithm: fixed_window, limit: 1/month, limit_from: quota, anchor: renews, "
     "tiers: [{match: {plan: pro}, limit: 2/month}]",
     COLUMNS,
     {500000, 750000}},
};

typedef struct subject {
    ration_engine *engine;
    ration_decision *decision;
    ration_attribute attributes[2][1 + COLUMNS]; /* the key is first */
    size_t attribute_count;
    char key[KEY_SIZE];
    uint64_t key_count;
    const uint64_t *limits;
} subject;

static void set_attributes(subject *self)
{
    static const char *const texts[][1 + COLUMNS] = {{"account", "plan", "quota", "renews"},
                                                     {"", "team", "500000", "2024-01-31"},
                                                     {"", "pro", "750000", "2025-06-15"}};
    for (size_t odd = 0; odd < 2; odd++) {
        for (size_t i = 0; i <= COLUMNS; i++)
            self->attributes[odd][i] =
                (ration_attribute){ration_text_of(texts[0][i]), ration_text_of(texts[1 + odd][i])};
        self->attributes[odd][0].value = (ration_text){self->key, KEY_SIZE};
    }
}

static const ration_attribute *turn_to(subject *self, uint32_t customer)
{
    const ration_attribute *attributes = self->attributes[customer % 2];
    for (size_t i = KEY_SIZE; i-- > KEY_SIZE - DIGITS; customer /= 10)
        self->key[i] = (char)('0' + customer % 10);
    return attributes;
}

/* Whether it was allowed, and under the customer's own limit. */
static bool decide(subject *self, uint32_t customer)
{
    ration_request request = {.attributes = turn_to(self, customer),
                              .attribute_count = self->attribute_count};
    bench_require_ok(ration_engine_decide(self->engine, &request, self->decision));
    return self->decision->allowed &&
           ration_decision_rule(self->decision, 0)->limit == self->limits[customer % 2];
}

static uint64_t run(void *state, uint64_t calls, uint64_t seed)
{
    subject *self = state;
    uint64_t allowed = 0;
    for (uint64_t i = 0; i < calls; i++)
        allowed += decide(self, bench_random_below(&seed, self->key_count));
    return allowed;
}

static ration_engine *new_engine(const char *attributes, const char *rule)
{
    char yaml[1024];
    snprintf(yaml, sizeof yaml, "%srules: [{name: quota, key: [account], %s}]", attributes, rule);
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

int main(int argc, char **argv)
{
    bench_job job = bench_job_parse(argc, argv);
    if (job.threads != 1)
        bench_fail("this program takes one thread");
    unsigned call = bench_choose(job.call, call_names), work = bench_choose(job.work, work_names);
    subject self = {.engine = new_engine(attributes_of_call[call], works[work].rule),
                    .attribute_count = 1 + (call ? 0 : works[work].column_count),
                    .key = KEY_PREFIX,
                    .key_count = job.keys,
                    .limits = works[work].limits};
    self.decision = ration_decision_new(self.engine);
    set_attributes(&self);
    for (uint32_t customer = 0; customer < job.keys; customer++) {
        const ration_attribute *attributes = turn_to(&self, customer);
        if (call)
            bench_require_ok(ration_engine_set_row(self.engine, "customers", attributes->value,
                                                   attributes + 1, COLUMNS, NULL, NULL));
        bench_require_allowed(decide(&self, customer), 1);
    }
    printf("%.2f\n", bench_time(&job, run, &self));
    ration_decision_free(self.decision);
    ration_engine_free(self.engine);
    return 0;
}
