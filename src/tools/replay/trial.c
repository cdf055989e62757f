#include "tools/replay/trial.h"

typedef struct run {
    const trial *plan;
    const rn_algorithm *algorithm;
    basis_terms *terms; /* for each of the study's bases */
    rn_limit *limits;   /* likewise, as the algorithm gets them */
    rn_state *states;
    rn_account account;
    uint8_t *fates;
    unsigned last_fates; /* a key with one of these is followed no further */
    uint64_t over;
} run;

/* As in the engine, a soft limit is one that nothing reaches, and a bucket keeps its rate. */
static rn_limit softened(rn_limit limit, const rn_algorithm *algorithm)
{
    limit.count = algorithm->is_bucket ? MAX(limit.count, 1) : RN_MAX_USED;
    limit.burst = RN_MAX_USED;
    limit.max_delay = 0;
    return limit;
}

static unsigned decide(run *self, const traced *request)
{
    const basis_terms *terms = &self->terms[request->basis_index];
    if (terms->is_unlimited)
        return 0;
    const rn_limit *limit = &self->limits[request->basis_index];
    rn_state *state = &self->states[request->key_index];
    rn_ask ask = {.op = RATION_CHECK,
                  .now = request->time_us,
                  .cost = terms->cost ? *terms->cost : request->cost};
    if (self->algorithm->reserve)
        self->algorithm->reserve(limit, state, ask.now, &self->account);
    rn_outcome outcome;
    self->algorithm->decide(limit, state, &ask, &outcome);

    unsigned fate = FATE_COUNTED | (terms->has_rules_count ? FATE_UNDER_RULE : 0);
    if (outcome.retry_after)
        return fate | FATE_DENIED;
    if (terms->is_soft)
        return fate | (outcome.used > terms->limit.burst ? FATE_PAST_SOFT : 0);
    return fate | (!outcome.delay ? 0 : self->algorithm->queues ? FATE_QUEUED : FATE_DELAYED);
}

static bool run_requests(void *context, const traced *requests, size_t count)
{
    run *self = context;
    const uint8_t *excused = self->plan->excused;
    for (const traced *request = requests; request < requests + count; request++) {
        uint8_t *fate = &self->fates[request->key_index];
        if (*fate & self->last_fates)
            continue;
        bool was_over = (*fate | (excused ? excused[request->key_index] : 0)) & FATE_OVER;
        *fate |= (uint8_t)decide(self, request);
        self->over += !was_over && *fate & FATE_OVER;
    }
    return self->over <= self->plan->most_over;
}

bool trial_run(const trial *plan, uint64_t count, uint64_t burst, bool is_thorough, uint8_t *fates)
{
    const study *look = plan->look;
    g_autofree basis_terms *terms = g_new(basis_terms, look->bases->len);
    g_autofree rn_limit *limits = g_new(rn_limit, look->bases->len);
    const rn_algorithm *algorithm = rn_algorithm_of(look->rule->algorithm);
    for (guint i = 0; i < look->bases->len; i++) {
        terms[i] = basis_under(look->bases->pdata[i], look->rule, count, burst);
        limits[i] = terms[i].is_soft ? softened(terms[i].limit, algorithm) : terms[i].limit;
    }
    g_autofree rn_state *states = g_new0(rn_state, look->keys->len);
    run self = {.plan = plan,
                .algorithm = algorithm,
                .terms = terms,
                .limits = limits,
                .states = states,
                .fates = memset(fates, 0, look->keys->len),
                .last_fates = is_thorough ? FATE_DENIED : FATE_OVER};
    rn_pool pool;
    rn_pool_init(&pool, SIZE_MAX / 4); /* a log that could not grow would deny early */
    rn_account_open(&self.account, &pool);

    trace_walk(&look->trace, run_requests, &self);

    for (size_t i = 0; self.algorithm->discard && i < look->keys->len; i++)
        self.algorithm->discard(&states[i], &self.account);
    rn_account_close(&self.account);
    rn_pool_destroy(&pool);
    return self.over <= plan->most_over;
}
