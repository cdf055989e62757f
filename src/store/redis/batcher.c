/* A call leaves when it is full, or when no other is under way. Otherwise it gathers jobs until a
 * reply comes, for a millisecond at most. So a lone request never waits, and under load Redis pays
 * the cost of a call once for many decisions. */
#include "store/redis/batcher.h"

enum {
    FULL_CLAIMS = 128, /* Redis runs nothing else for the half millisecond that these take */
    GATHER_MS = 1,
    MOST_SPARE = 256
};

typedef struct rn_batch {
    rn_redis_call call; /* first, as the client hands back this pointer */
    rn_batcher *owner;
    GList link;
    size_t claim_count;
    size_t job_count;
    rn_script_job *jobs[FULL_CLAIMS]; /* each is the start of an rn_remote_job */
} batch;

static void send_batch(batch *full)
{
    rn_batcher *batcher = full->owner;
    batcher->open[full->call.slot] = NULL;
    g_queue_unlink(&batcher->waiting, &full->link);
    batcher->in_flight++;
    rn_redis_run(batcher->redis, &full->call);
}

static void send_waiting(uv_timer_t *timer)
{
    rn_batcher *batcher = timer->data;
    while (batcher->waiting.head)
        send_batch(batcher->waiting.head->data);
}

static size_t write_jobs(rn_redis_call *call, int64_t now_us, int64_t deadline_us, GString *out)
{
    const batch *sent = (batch *)call;
    return rn_script_write(sent->owner->writer, sent->jobs, sent->job_count, now_us, deadline_us,
                           out);
}

/* False if there are no answers. The client has said why, if the fault was in reaching Redis. */
static bool read_answers(const batch *sent, const rn_redis_reply *reply)
{
    const char *failure =
        reply->failure ? NULL : rn_script_read(reply->text, sent->jobs, sent->job_count);
    if (failure)
        sent->owner->warn(sent->owner->context, failure);
    return !reply->failure && !failure;
}

static void finish_job(rn_batcher *batcher, rn_remote_job *job, bool answered)
{
    for (size_t i = 0; i < job->script.claim_count; i++) {
        rn_script_claim *claim = job->script.claims[i];
        if (answered && claim->failed)
            batcher->warn(batcher->context,
                          "a key in Redis holds a value that is damaged or not Ration's, so "
                          "on_store_error decides for it; reset the key, or use another prefix");
        claim->failed |= !answered;
    }
    job->done(job->context);
}

static void finish_batch(rn_redis_call *call, const rn_redis_reply *reply)
{
    batch *sent = (batch *)call;
    rn_batcher *batcher = sent->owner;
    bool answered = read_answers(sent, reply);
    for (size_t i = 0; i < sent->job_count; i++)
        finish_job(batcher, (rn_remote_job *)sent->jobs[i], answered);

    if (batcher->spare.length < MOST_SPARE)
        g_queue_push_head_link(&batcher->spare, &sent->link);
    else
        g_free(sent);
    batcher->in_flight--;
    if (batcher->waiting.length)
        uv_timer_start(&batcher->timer, send_waiting, 0, 0);
    else if (batcher->in_flight == 0)
        batcher->idle(batcher->context);
}

static batch *open_batch(rn_batcher *batcher, unsigned group)
{
    GList *spare = g_queue_pop_head_link(&batcher->spare);
    batch *opened = spare ? spare->data : g_new(batch, 1);
    opened->call = (rn_redis_call){.script = RN_DECIDE_SCRIPT,
                                   .slot = group,
                                   .deadline_ns = UINT64_MAX,
                                   .write = write_jobs,
                                   .done = finish_batch};
    opened->owner = batcher;
    opened->link = (GList){.data = opened};
    opened->claim_count = opened->job_count = 0;
    g_queue_push_tail_link(&batcher->waiting, &opened->link);
    if (!uv_is_active((uv_handle_t *)&batcher->timer))
        uv_timer_start(&batcher->timer, send_waiting, batcher->in_flight ? GATHER_MS : 0, 0);
    return batcher->open[group] = opened;
}

void rn_batcher_init(rn_batcher *batcher, uv_loop_t *loop)
{
    uv_timer_init(loop, &batcher->timer);
    batcher->timer.data = batcher;
}

void rn_batcher_add(rn_batcher *batcher, unsigned group, rn_remote_job *job)
{
    batch *open = batcher->open[group] ? batcher->open[group] : open_batch(batcher, group);
    open->jobs[open->job_count++] = &job->script;
    open->claim_count += job->script.claim_count;
    open->call.deadline_ns = MIN(open->call.deadline_ns, job->deadline_ns);
    if (open->claim_count >= FULL_CLAIMS)
        send_batch(open);
}

void rn_batcher_close(rn_batcher *batcher)
{
    uv_close((uv_handle_t *)&batcher->timer, NULL);
    for (GList *spare; (spare = g_queue_pop_head_link(&batcher->spare));)
        g_free(spare->data);
}
