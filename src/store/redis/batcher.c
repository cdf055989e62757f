/* A call leaves when it is full, or when no other is under way. Otherwise it gathers jobs until a
 * reply comes, for a millisecond at most. So a lone request never waits, and under load Redis pays
 * the cost of a call once for many decisions. Behind a long queue it gathers until that is shorter,
 * which bounds the calls however many slots a Cluster's jobs fall in. */
#include "store/redis/batcher.h"

enum {
    FULL_CLAIMS = 128, /* Redis runs nothing else for the half millisecond that these take */
    CALL_US = 20,
    CLAIM_US = 10,
    GATHER_MS = 1,
    MOST_IN_FLIGHT = 2048, /* apart from full calls */
    MOST_SPARE = 256,
    PROBE_AGAIN_MS = 500,
    PROBE_MS = 5,
    PROBES = 32 /* in that time */
};

typedef struct rn_gathering {
    rn_redis_call call; /* first, as the client hands back this pointer */
    rn_batcher *owner;
    GList link;
    uint32_t epoch;            /* of its group when its jobs passed the watcher */
    uint16_t connection_count; /* when it was written */
    bool is_by_slot;
    size_t claim_count;
    size_t job_count;
    rn_script_job *jobs[FULL_CLAIMS]; /* each is the start of an rn_remote_job */
} batch;

static void add_job(batch *open, rn_remote_job *job)
{
    open->jobs[open->job_count++] = &job->script;
    open->claim_count += MAX(job->script.claim_count, 1);
    open->call.can_split |= job->is_late != ((rn_remote_job *)open->jobs[0])->is_late;
}

static void send_batch(batch *full)
{
    rn_batcher *batcher = full->owner;
    batcher->open[full->call.slot] = NULL;
    g_queue_unlink(&batcher->waiting, &full->link);
    batcher->in_flight++;
    full->call.work_us = CALL_US + CLAIM_US * (unsigned)full->claim_count;
    rn_redis_run(batcher->redis, &full->call);
}

static void send_waiting(uv_timer_t *timer)
{
    rn_batcher *batcher = timer->data;
    while (batcher->waiting.head && batcher->in_flight < MOST_IN_FLIGHT)
        send_batch(batcher->waiting.head->data);
}

static size_t write_jobs(rn_redis_call *call, int64_t now_us, int64_t deadline_us, GString *out)
{
    batch *sent = (batch *)call;
    sent->connection_count = sent->owner->connection_count;
    rn_script_writer_expect(sent->owner->writer, call->slot, sent->epoch,
                            sent->owner->verified[call->slot] != sent->connection_count);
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

static void note_trouble(rn_batcher *batcher, unsigned group)
{
    batcher->trouble_count++;
    batcher->had_trouble[group] = true;
}

static void finish_job(rn_batcher *batcher, rn_remote_job *job, bool answered)
{
    batcher->late_count -= job->is_late;
    for (size_t i = 0; i < job->script.claim_count; i++) {
        rn_script_claim *claim = job->script.claims[i];
        if (answered && claim->failed)
            batcher->warn(batcher->context,
                          "a key in Redis holds a value that is damaged or not Ration's, so "
                          "on_store_error decides for it; reset the key, or use another prefix");
        claim->failed |= !answered;
        if (claim->failed || job->is_late)
            note_trouble(batcher, job->group);
    }
    if (batcher->watcher.after)
        batcher->watcher.after(batcher->watcher.context, job);
    job->done(job->context);
}

static void note_epoch(rn_batcher *batcher, unsigned group, uint32_t epoch)
{
    bool is_lost = batcher->epochs[group] && batcher->epochs[group] != epoch;
    batcher->epochs[group] = epoch;
    if (!is_lost || !batcher->watcher.lost)
        return;
    batcher->warn(batcher->context,
                  "Redis has been emptied, restarted or replaced, so this node puts back what it "
                  "remembers and Redis lacks");
    note_trouble(batcher, group);
    batcher->watcher.lost(batcher->watcher.context);
    rn_batcher_probe(batcher);
}

static void probe_after(rn_batcher *batcher, uint64_t wait_ms);

static bool spans_slots(const rn_script_job *job, unsigned slot)
{
    for (size_t i = 0; i < job->claim_count; i++)
        if (rn_digest_slot(&job->claims[i]->digest) != slot)
            return true;
    return false;
}

/* For a call that was refused for its slots. A submission from before that was known goes back
 * whole, so that it keeps its order. False if nothing would change. */
static bool regroup(const batch *sent)
{
    bool has_cause = !sent->is_by_slot;
    for (size_t i = 0; i < sent->job_count; i++)
        has_cause |= spans_slots(sent->jobs[i], sent->call.slot);
    for (size_t i = 0; has_cause && i < sent->job_count; i++) {
        rn_remote_job *job = (rn_remote_job *)sent->jobs[i];
        if (job->script.claim_count)
            job->group = rn_digest_slot(&job->script.claims[0]->digest);
        job->must_divide =
            job->can_divide && (!sent->is_by_slot || spans_slots(&job->script, job->group));
        if (job->must_divide)
            job->done(job->context);
        else
            rn_batcher_add(sent->owner, job);
    }
    return has_cause;
}

static void take_answers(const batch *sent, const rn_redis_reply *reply)
{
    const rn_redis_call *call = &sent->call;
    rn_batcher *batcher = sent->owner;
    if (reply->spans_slots)
        batcher->warn(batcher->context, "Redis refuses keys with one hash tag in one call, so "
                                        "on_store_error decides; have it shard by {...}");
    uint32_t epoch = reply->failure ? 0 : rn_script_epoch_of(reply->text, sent->epoch);
    bool is_refused = epoch && sent->epoch && epoch != sent->epoch;
    if (epoch) {
        batcher->verified[call->slot] = sent->connection_count;
        note_epoch(batcher, call->slot, epoch);
    }
    /* A Cluster's node takes no calls for a while after it starts. One that is down is asked when
     * it is back. */
    if (!epoch && sent->job_count == 0 && rn_redis_can_reach(batcher->redis, call->slot))
        probe_after(batcher, PROBE_AGAIN_MS);
    bool answered = !is_refused && read_answers(sent, reply);
    for (size_t i = 0; i < sent->job_count; i++) {
        rn_remote_job *job = (rn_remote_job *)sent->jobs[i];
        job->epoch = epoch;
        if (is_refused ? !job->is_late : answered && job->script.is_put_off)
            rn_batcher_add(batcher, job);
        else
            finish_job(batcher, job, answered);
    }
}

static batch *open_batch(rn_batcher *batcher, unsigned group);

/* A late write may name a key that does not exist yet, which Redis refuses until the slot has
 * moved. The decisions behind it need not wait for that, as they allow for what is owed. */
static void split(const batch *sent)
{
    rn_batcher *batcher = sent->owner;
    if (batcher->open[sent->call.slot])
        send_batch(batcher->open[sent->call.slot]);
    for (int is_late = 1; is_late >= 0; is_late--) {
        batch *part = open_batch(batcher, sent->call.slot);
        part->epoch = sent->epoch;
        for (size_t i = 0; i < sent->job_count; i++) {
            if (((rn_remote_job *)sent->jobs[i])->is_late == is_late)
                add_job(part, (rn_remote_job *)sent->jobs[i]);
        }
        send_batch(part);
    }
}

static void finish_batch(rn_redis_call *call, const rn_redis_reply *reply)
{
    batch *sent = (batch *)call;
    rn_batcher *batcher = sent->owner;
    if (reply->is_moving)
        split(sent);
    else if (!reply->spans_slots || !regroup(sent))
        take_answers(sent, reply);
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
    opened->call = (rn_redis_call){
        .script = RN_DECIDE_SCRIPT, .slot = group, .write = write_jobs, .done = finish_batch};
    opened->owner = batcher;
    opened->is_by_slot = rn_redis_is_sharded(batcher->redis);
    opened->epoch = batcher->epochs[group];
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
    uv_timer_init(loop, &batcher->prober);
    batcher->timer.data = batcher->prober.data = batcher;
}

void rn_batcher_add(rn_batcher *batcher, rn_remote_job *job)
{
    unsigned group = job->group;
    if (batcher->watcher.before)
        batcher->watcher.before(batcher->watcher.context, job);
    if (batcher->open[group] && batcher->open[group]->epoch != batcher->epochs[group])
        send_batch(batcher->open[group]);
    batch *open = batcher->open[group] ? batcher->open[group] : open_batch(batcher, group);
    add_job(open, job);
    open->call.is_followed = open->claim_count >= FULL_CLAIMS; /* perhaps by the same caller's */
    if (open->call.is_followed)
        send_batch(open);
}

static void send_probes(uv_timer_t *prober)
{
    rn_batcher *batcher = prober->data;
    for (unsigned sent = 0; sent < PROBES && batcher->probes_left > 0; batcher->probes_left--) {
        unsigned group = batcher->probe_from++ % RN_SLOT_COUNT;
        if (!batcher->epochs[group] || batcher->open[group])
            continue;
        open_batch(batcher, group);
        sent++;
    }
    if (batcher->probes_left == 0)
        uv_timer_stop(prober);
}

static void probe_after(rn_batcher *batcher, uint64_t wait_ms)
{
    batcher->probes_left = RN_SLOT_COUNT;
    if (!batcher->is_stopping && !uv_is_active((uv_handle_t *)&batcher->prober))
        uv_timer_start(&batcher->prober, send_probes, wait_ms, PROBE_MS);
}

void rn_batcher_probe(rn_batcher *batcher)
{
    probe_after(batcher, 0);
}

void rn_batcher_note_connection(rn_batcher *batcher)
{
    batcher->connection_count++;
    rn_batcher_probe(batcher);
}

void rn_batcher_stop(rn_batcher *batcher)
{
    batcher->is_stopping = true;
    uv_timer_stop(&batcher->prober);
    if (batcher->watcher.stop)
        batcher->watcher.stop(batcher->watcher.context);
}

void rn_batcher_close(rn_batcher *batcher)
{
    uv_close((uv_handle_t *)&batcher->timer, NULL);
    uv_close((uv_handle_t *)&batcher->prober, NULL);
    for (GList *spare; (spare = g_queue_pop_head_link(&batcher->spare));)
        g_free(spare->data);
}
