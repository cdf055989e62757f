/* CL.THROTTLE and DEL, as in redis-cell 0.4. */
#include "server/resp/commands.h"

#include <inttypes.h>

#define MAX_COUNT ((int64_t)RATION_MAX_COUNT)

enum {
    MAX_BURST,
    COUNT,
    PERIOD,
    QUANTITY,
    PARAMETER_COUNT
};

static const struct {
    const char *name;
    int64_t least;
    int64_t most;
} parameters[PARAMETER_COUNT] = {
    [MAX_BURST] = {"max_burst", -1, MAX_COUNT - 1},
    [COUNT] = {"count", 1, MAX_COUNT},
    [PERIOD] = {"period", 1, RATION_MAX_PERIOD / RATION_SECOND},
    [QUANTITY] = {"quantity", -MAX_COUNT, MAX_COUNT},
};

static ration_direct_limit *set_terms(resp_call *call, int64_t size, int64_t count,
                                      int64_t period_s, int64_t cost)
{
    ration_direct_limit *terms = &call->context->throttle;
    terms->count = size ? (uint64_t)count : 0;
    terms->burst = (uint64_t)size;
    terms->period_us = period_s * RN_SECOND_US;
    terms->cost = (uint64_t)cost;
    return terms;
}

static inline void add_request(resp_call *call, ration_op op, ration_text key,
                               ration_direct_limit *terms)
{
    terms->key = resp_scoped_key(call, &call->client->database, sizeof call->client->database, key);
    request_list_add(call->requests, op);
    request_list_add_direct(call->requests, terms);
}

/* A rest of less than a millisecond is dropped, and any other makes one more second. */
static int64_t seconds(int64_t time_us)
{
    return (time_us + RN_SECOND_US - RN_MILLISECOND_US) / RN_SECOND_US;
}

/* Use is read from the rule, which has it under --shadow too. So is the size, which an override may
 * have changed; but without its store, a rule has only this node's share of that. */
static void write_throttled(const resp_deferred *reply, const decision_round *round, size_t first,
                            GString *out)
{
    ration_decision *decision = round_decision(round, first);
    if (resp_write_refusal(out, decision))
        return;
    const ration_rule_decision *rule = ration_decision_rule(decision, 0);
    int64_t size = MAX((int64_t)rule->burst, decision->fell_back ? reply->detail : 0);
    int64_t numbers[] = {!decision->allowed, size, rule->remaining,
                         decision->retry_after_us > 0 ? seconds(decision->retry_after_us) : -1,
                         seconds(rule->reset_after_us)};
    text_append(out, "*5\r\n");
    resp_write_integers(out, numbers, G_N_ELEMENTS(numbers));
}

void resp_throttle(resp_call *call)
{
    int64_t values[PARAMETER_COUNT] = {[QUANTITY] = 1};
#pragma GCC unroll 4
    for (size_t i = 0; i < PARAMETER_COUNT; i++) {
        if (1 + i >= call->argument_count)
            break;
        ration_text text = call->arguments[1 + i];
        if (!resp_read_integer(text, &values[i]) || values[i] < parameters[i].least ||
            values[i] > parameters[i].most) {
            resp_write_error(
                call->out, "ERR %s must be a whole number from %" PRId64 " to %" PRId64 ", not %s",
                parameters[i].name, parameters[i].least, parameters[i].most, rn_quote(text).text);
            return;
        }
    }
    int64_t size = values[MAX_BURST] + 1;
    int64_t quantity = values[QUANTITY];
    ration_direct_limit *terms =
        set_terms(call, size, values[COUNT], values[PERIOD], ABS(quantity));
    ration_op op = quantity > 0 ? RATION_CHECK : quantity ? RATION_REFUND : RATION_PEEK;
    add_request(call, op, call->arguments[0], terms);
    resp_defer(call, write_throttled, 1, size);
}

static void write_deleted(const resp_deferred *reply, const decision_round *round, size_t first,
                          GString *out)
{
    int64_t used_count = 0;
    for (size_t i = 0; i < reply->decision_count; i += 2) {
        ration_decision *peek = round_decision(round, first + i);
        if (resp_write_refusal(out, peek) ||
            resp_write_refusal(out, round_decision(round, first + i + 1)))
            return;
        used_count += ration_decision_rule(peek, 0)->reset_after_us > 0;
    }
    resp_write_integer(out, used_count);
}

/* A peek under any limit tells whether a bucket has drained, as it keeps the rate of its last use.
 */
void resp_del(resp_call *call)
{
    ration_direct_limit *terms = set_terms(call, 1, 1, 1, 0);
    for (size_t i = 0; i < call->argument_count; i++) {
        add_request(call, RATION_PEEK, call->arguments[i], terms);
        add_request(call, RATION_RESET, call->arguments[i], terms);
    }
    resp_defer(call, write_deleted, 2 * call->argument_count, 0);
}
