/* RATION.TAKE: a check against a limit that the command brings. */
#include "server/resp/commands.h"
#include "util/text/names.h"

enum {
    ALGORITHM,
    BURST,
    COST,
    FALLBACK,
    OPTION_COUNT
};

static const char *const option_names[OPTION_COUNT] = {"ALGORITHM", "BURST", "COST", "FALLBACK"};

/* An option that is not given keeps NULL data. */
static bool find_options(resp_call *call, ration_text options[OPTION_COUNT])
{
    for (size_t i = 2; i < call->argument_count; i += 2) {
        size_t option = 0;
        while (option < OPTION_COUNT && !resp_is_word(call, i, option_names[option]))
            option++;
        if (option == OPTION_COUNT || options[option].data || i + 1 == call->argument_count) {
            resp_refuse_usage(call);
            return false;
        }
        options[option] = call->arguments[i + 1];
    }
    return true;
}

static bool read_algorithm(GString *out, ration_text name, ration_algorithm *algorithm)
{
    for (*algorithm = 0; *algorithm < RN_ALGORITHM_COUNT; ++*algorithm) {
        if (rn_text_spells(name, ration_algorithm_name(*algorithm)))
            return rn_is_rate(*algorithm) ||
                   resp_write_error(out,
                                    "ERR %s needs a rule in the policy; write one, and use "
                                    "RATION.CHECK and RATION.RELEASE",
                                    ration_algorithm_name(*algorithm));
    }
    return resp_write_error(out, "ERR unknown algorithm %s; use %s", rn_quote(name).text,
                            rn_algorithm_names(rn_is_rate, " or ").text);
}

/* Takes over what a parser of quantity.h returned. */
static bool is_parsed(GString *out, const char *what, char *problem)
{
    if (!problem)
        return true;
    resp_write_error(out, "ERR %s %s", what, problem);
    g_free(problem);
    return false;
}

static bool read_limit(resp_call *call, ration_text text, ration_algorithm algorithm, rn_rate *rate)
{
    resp_context *context = call->context;
    for (size_t i = 0; i < MIN(context->learnt_count, RESP_KNOWN_LIMITS); i++) {
        const resp_known_limit *known = &context->known_limits[i];
        if (known->algorithm == algorithm &&
            rn_text_equal(text, (ration_text){known->text, known->size})) {
            *rate = known->rate;
            return true;
        }
    }
    if (!is_parsed(call->out, "the limit", rn_parse_limit(text, algorithm, rate)))
        return false;
    resp_known_limit learnt = {.size = text.size, .algorithm = algorithm, .rate = *rate};
    if (text.size <= sizeof learnt.text) {
        memcpy(learnt.text, text.data, text.size);
        context->known_limits[context->learnt_count++ % RESP_KNOWN_LIMITS] = learnt;
    }
    return true;
}

/* Plain digits, the usual case, take the short way. */
static bool read_count(GString *out, const char *what, ration_text text, uint64_t *count)
{
    int64_t number;
    if (!resp_read_integer(text, &number) || !g_ascii_isdigit(text.data[0]))
        return is_parsed(out, what, rn_parse_count(text, count));
    *count = (uint64_t)number;
    return true;
}

static bool read_burst(GString *out, ration_text text, ration_algorithm algorithm,
                       ration_direct_limit *limit)
{
    if (!rn_is_bucket(algorithm))
        return resp_write_error(out, "ERR BURST goes only with %s",
                                rn_algorithm_names(rn_is_bucket, " and ").text);
    if (!limit->count)
        return resp_write_error(out, "ERR a limit that is 0 or unlimited takes no BURST");
    return read_count(out, "BURST", text, &limit->burst) &&
           (limit->burst ||
            resp_write_error(out, "ERR a BURST of 0 would let nothing through; write 1 or more"));
}

/* Use under one period means nothing under another, so the period is part of the key. */
static ration_text scoped_key(resp_call *call, const rn_rate *rate)
{
    uint64_t scope = GUINT64_TO_BE((uint64_t)call->client->database << 56 |
                                   (uint64_t)rate->calendar_unit << 48 | (uint64_t)rate->period_us);
    return resp_scoped_key(call, &scope, sizeof scope, call->arguments[0]);
}

static bool read_terms(resp_call *call, const ration_text *options, rn_rate *rate,
                       ration_direct_limit *direct)
{
    ration_algorithm algorithm = RATION_TOKEN_BUCKET;
    GString *out = call->out;
    if ((options[ALGORITHM].data && !read_algorithm(out, options[ALGORITHM], &algorithm)) ||
        !read_limit(call, call->arguments[1], algorithm, rate))
        return false;

    *direct = (ration_direct_limit){.counter = call->context->take_counters[algorithm],
                                    .key = scoped_key(call, rate),
                                    .count = rate->count,
                                    .period_us = rate->period_us,
                                    .calendar = call->context->calendars[rate->calendar_unit],
                                    .cost = 1,
                                    .exact_cost = true,
                                    .unlimited = rate->unlimited};
    return (!options[BURST].data || read_burst(out, options[BURST], algorithm, direct)) &&
           (!options[COST].data || read_count(out, "COST", options[COST], &direct->cost));
}

static bool read_fallback(GString *out, ration_text word, bool *is_error)
{
    *is_error = word.data && rn_text_spells(word, "error");
    return !word.data || *is_error || rn_text_spells(word, "answer") ||
           resp_write_error(out, "ERR unknown FALLBACK %s; use answer or error",
                            rn_quote(word).text);
}

static void write_unless_fallen_back(const resp_deferred *reply, const decision_round *round,
                                     size_t first, GString *out)
{
    ration_decision *decision = round_decision(round, first);
    if (decision->fell_back || decision->uncounted)
        resp_write_error(out, "FELLBACK the server cannot count, for want of Redis or of memory");
    else if (!resp_write_refusal(out, decision))
        resp_write_decision(out, reply->version, decision);
}

void resp_take(resp_call *call)
{
    rn_rate rate;
    ration_direct_limit direct;
    ration_text options[OPTION_COUNT] = {0};
    bool fallback_is_error;
    if (!find_options(call, options) || !read_terms(call, options, &rate, &direct) ||
        !read_fallback(call->out, options[FALLBACK], &fallback_is_error))
        return;
    direct.needs_store = fallback_is_error;
    request_list_add(call->requests, RATION_CHECK);
    request_list_add_direct(call->requests, &direct);
    if (fallback_is_error)
        resp_defer(call, write_unless_fallen_back, 1, 0);
    else
        resp_defer_decision(call);
}
