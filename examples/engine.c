/* A policy in process: each tenant has an SMS budget, and all of them share a larger one. A message
 * that either rule denies is charged to neither. */
#include <inttypes.h>
#include <ration/engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char policy_text[] =
    "rules:\n"
    "  - {name: tenant, key: [tenant], algorithm: sliding_log, limit: 10/day}\n"
    "  - {name: overall, algorithm: sliding_log, limit: 15/day}\n";

static void send_sms(ration_engine *engine, ration_decision *decision, const char *tenant,
                     uint64_t parts)
{
    ration_attribute attribute = {ration_text_of("tenant"), ration_text_of(tenant)};
    ration_request request = {.attributes = &attribute, .attribute_count = 1, .cost = parts};
    ration_engine_decide(engine, &request, decision);
    if (decision->allowed)
        printf("%s: sent, %" PRId64 " left\n", tenant, decision->remaining);
    else
        printf("%s: %s\n", tenant, ration_decision_message(decision));
}

int main(void)
{
    ration_policy *policy = NULL;
    ration_engine *engine = NULL;
    char *error = NULL;
    if (ration_policy_parse(policy_text, strlen(policy_text), NULL, &policy, &error) == RATION_OK)
        ration_engine_new(policy, NULL, &engine, &error);
    ration_policy_free(policy);
    if (!engine) {
        fprintf(stderr, "%s\n", error);
        free(error);
        return 1;
    }

    ration_decision *decision = ration_decision_new(engine); /* one for each thread */
    send_sms(engine, decision, "shop", 8);
    send_sms(engine, decision, "shop", 3);
    send_sms(engine, decision, "bank", 8);
    send_sms(engine, decision, "bank", 7);

    ration_decision_free(decision);
    ration_engine_free(engine);
    return 0;
}
