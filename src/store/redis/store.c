#include "store/redis/store.h"

typedef struct redis_store {
    rn_store store;
    rn_remote *remote;
    bool sends_time;
    rn_redis_hooks hooks;
} redis_store;

/* A job's room is this, and then a pointer to each of its claims. */
typedef struct job_room {
    rn_remote_job job;
    rn_script_claim claims[];
} job_room;

typedef struct batch_room {
    redis_store *store;
    rn_task start;
    size_t unanswered;
} batch_room;

rn_remote *rn_redis_store_remote(rn_store *store)
{
    return ((redis_store *)store)->remote;
}

rn_script_claim *rn_redis_store_sent(const rn_job *job, size_t index)
{
    return &((job_room *)job->room)->claims[index];
}

void rn_redis_store_hook(rn_store *store, rn_redis_hooks hooks)
{
    ((redis_store *)store)->hooks = hooks;
}

static size_t divide(rn_store *store, rn_claim **claims, size_t count)
{
    bool is_sharded = rn_remote_is_sharded(rn_redis_store_remote(store));
    for (size_t i = 0; i < count; i++)
        claims[i]->group = is_sharded ? rn_digest_slot(rn_claim_digest(claims[i])) : 0;
    return rn_sort_by_group(claims, count);
}

#define STOOD_IN_MARK UINT64_MAX

static void word_claim(const rn_job *job, rn_claim *claim, rn_script_claim *sent)
{
    static const rn_script_standby standbys[] = {[RN_ON_ERROR_LOCAL] = RN_STANDBY_DECIDES,
                                                 [RN_ON_ERROR_ALLOW] = RN_STANDBY_ALLOWS,
                                                 [RN_ON_ERROR_DENY] = RN_STANDBY_RECORDS};
    *sent = (rn_script_claim){
        .rule_id = claim->counter->id,
        .digest = *rn_claim_digest(claim),
        .ledger = claim->options.ledger,
        .memo = claim->options.memo,
        .annex = claim->options.annex,
        .algorithm = claim->options.memo ? RATION_FIXED_WINDOW : claim->counter->algorithm->id,
        .limit = &claim->limit,
        .cost = claim->cost,
        .block_for = claim->options.block_for,
        .shadow = rn_job_is_shadow(job, claim),
        .any_of = claim->options.any_of,
        .peeks = claim->options.peeks,
        .overdraft = job->op == RATION_CHECK && !job->undoes ? rn_job_overdraft(job, claim)
                                                             : RN_NO_OVERDRAFT,
        .standby = standbys[claim->options.on_store_error],
        .stood_in = job->undoes && claim->receipt_mark == STOOD_IN_MARK};
    if (job->undoes)
        rn_script_claim_undo(sent, &claim->receipt);
}

/* On the caller's thread, which so takes the hashing off the one thread that talks to Redis. */
static bool word_job(rn_store *store, rn_job *job)
{
    job_room *room = job->room;
    rn_script_claim **pointers = (void *)(room->claims + job->count);
    for (size_t i = 1; i < job->count; i++) {
        rn_claim *claim = job->claims[i];
        if (claim->options.memo) {
            job->claims[i] = job->claims[0];
            job->claims[0] = claim;
        }
    }
    for (size_t i = 0; i < job->count; i++)
        word_claim(job, job->claims[i], pointers[i] = &room->claims[i]);
    room->job.script = (rn_script_job){.op = job->undoes ? RATION_REFUND : job->op,
                                       .vetoed = job->vetoed,
                                       .starts_no_block = job->starts_no_block,
                                       .undo = job->undoes,
                                       .now = ((redis_store *)store)->sends_time ? job->now_us : -1,
                                       .hold = *job->hold,
                                       .claims = pointers,
                                       .claim_count = job->count};
    return false;
}

static void read_answers(const redis_store *self, rn_job *job)
{
    job->must_divide = ((job_room *)job->room)->job.must_divide;
    for (size_t i = 0; job->must_divide && i < job->count; i++)
        rn_redis_store_sent(job, i)->failed = true;
    if (self->hooks.after)
        self->hooks.after(self->hooks.context, job);
    for (size_t i = 0; !job->must_divide && i < job->count; i++) {
        const rn_script_claim *sent = rn_redis_store_sent(job, i);
        rn_claim *claim = job->claims[i];
        claim->answer = (rn_answer){sent->outcome,
                                    sent->reason,
                                    false,
                                    sent->overdrew && !sent->failed,
                                    sent->failed     ? RN_UNANSWERED
                                    : sent->stood_in ? RN_STOOD_IN
                                                     : RN_NO_FAILURE,
                                    sent->refill_us};
        rn_claim_set_receipt(claim, sent->charged && !sent->failed, sent->charged_at,
                             sent->stood_in ? STOOD_IN_MARK : 0);
        if (claim->answer.overdrew)
            claim->receipt.cost = sent->overdrawn;
    }
}

static void count_answer(void *context)
{
    rn_batch *batch = context;
    batch_room *room = (void *)batch->room;
    if (--room->unanswered > 0)
        return;
    for (rn_job *job = batch->jobs; job; job = job->next)
        read_answers(room->store, job);
    batch->done(batch->context);
}

static void send_jobs(void *context)
{
    rn_batch *batch = context;
    batch_room *room = (void *)batch->room;
    const redis_store *self = room->store;
    for (rn_job *job = batch->jobs; job; job = job->next) {
        if (self->hooks.before)
            self->hooks.before(self->hooks.context, job);
        rn_remote_job *sent = &((job_room *)job->room)->job;
        sent->is_late = sent->must_divide = false;
        sent->can_divide = true;
        sent->done = count_answer;
        sent->context = batch;
        room->unanswered++;
        rn_remote_run(self->remote, sent);
    }
}

static void finish(rn_store *store, rn_batch *batch)
{
    G_STATIC_ASSERT(sizeof(batch_room) <= sizeof batch->room);
    redis_store *self = (redis_store *)store;
    batch_room *room = (void *)batch->room;
    *room = (batch_room){self, .start = {.run = send_jobs, .context = batch}};
    rn_remote_post(self->remote, &room->start);
}

static ration_status read_ledgers(rn_store *store, rn_ledger_query *query, GPtrArray *found,
                                  char **error)
{
    return rn_redis_read_ledgers(rn_remote_ledgers(rn_redis_store_remote(store)), query, found,
                                 error);
}

static void check_health(rn_store *store, ration_store_health *health)
{
    const rn_remote *remote = rn_redis_store_remote(store);
    health->is_up = rn_remote_is_up(remote);
    health->was_refused = rn_remote_was_turned_down(remote);
    health->has_older_nodes = rn_remote_sees_older_nodes(remote);
    health->node_count = rn_remote_node_count(remote);
}

static void assume_nodes(rn_store *store, unsigned count)
{
    rn_remote_assume_nodes(rn_redis_store_remote(store), count);
}

static bool is_caught_up(rn_store *store)
{
    return rn_remote_is_caught_up(rn_redis_store_remote(store));
}

static char *close_store(rn_store *store, const GPtrArray *counters G_GNUC_UNUSED,
                         int64_t now_us G_GNUC_UNUSED)
{
    rn_remote_free(rn_redis_store_remote(store));
    g_free(store);
    return NULL;
}

rn_store *rn_redis_store_new(rn_remote *remote, bool sends_time)
{
    static const rn_store_type type = {
        "redis",
        .divide = divide,
        .apply = word_job,
        .undo = word_job,
        .finish = finish,
        .read_ledgers = read_ledgers,
        .check_health = check_health,
        .assume_nodes = assume_nodes,
        .is_caught_up = is_caught_up,
        .close = close_store,
    };
    redis_store *self = g_new(redis_store, 1);
    *self = (redis_store){{&type, sizeof(job_room) + sizeof(rn_script_claim) + sizeof(void *),
                           rn_remote_records(remote)},
                          remote,
                          .sends_time = sends_time};
    return &self->store;
}
