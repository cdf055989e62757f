#include "server/request/decider.h"

#define TIDY_INTERVAL_MS 1000
#define TIDYINGS_PER_RENEWAL 10

/* A round is large once its buffers have grown past this. */
#define SMALL_ROOM_SIZE 4096

/* A large round is held as it is only if it uses at least one part in this many. */
#define MOST_ROOM_PER_USE 4

#define PIECE_SIZE ((size_t)1 << 20)
#define PIECE_US 5000
#define LIGHT_PIECE_SIZE (PIECE_SIZE / 4) /* after more than this, others go first */
#define PENDING_BUDGET ((size_t)32 << 20) /* for the pieces under way */
#define LEFT_BUDGET ((size_t)16 << 20)    /* for undecided requests whose clients have gone */
#define SIZE_PER_TRIM ((size_t)16 << 20)  /* of pieces, each of which may have grown some spares */
#define SMALL_DECISION_SIZE ((size_t)16384) /* a trim leaves these */

struct decider {
    ration_engine *engine;
    decider_observer *observer; /* or NULL */
    void *observer_context;
    rn_mailbox completions;
    uv_timer_t tidier;
    GPtrArray *large_rounds; /* spare, and taken first, so that small ones need not grow */
    GPtrArray *small_rounds;
    GPtrArray *spare_decisions;
    GQueue turns; /* rounds whose next piece waits for room in PENDING_BUDGET */
    size_t pending_size, left_size, untrimmed_size;
    size_t undecided_count; /* of the requests of submitted rounds */
    size_t pending_count;
    size_t held_count;
    size_t job_count;
    unsigned tidying_count;
    bool used; /* since the last tidying */
};

static void *pop(GPtrArray *stack)
{
    return stack->len ? g_ptr_array_steal_index_fast(stack, stack->len - 1) : NULL;
}

/* Moves the last `count` as if by popping and pushing each, so a piece that uses few decisions uses
 * the same ones as the piece before. Calls into GLib for each would show in a pipeline's profile.
 */
static void move_last(GPtrArray *from, GPtrArray *to, size_t count)
{
    if (count == 0)
        return;
    g_ptr_array_set_size(to, (gint)(to->len + count));
    void **source = from->pdata + from->len;
    from->len -= (guint)count;
    for (void **end = to->pdata + to->len, **target = end - count; target < end;)
        *target++ = *--source;
}

static void free_holder(uv_handle_t *hold)
{
    g_free(hold->data);
}

static void free_round(void *data)
{
    decision_round *round = data;
    request_list_destroy(&round->requests);
    g_string_free(round->memo, TRUE);
    g_ptr_array_unref(round->decisions);
    if (uv_is_closing((uv_handle_t *)&round->hold))
        g_free(round);
    else
        uv_close((uv_handle_t *)&round->hold, free_holder);
}

static void free_decision(void *decision)
{
    ration_decision_free(decision);
}

/* A spare decision would keep a replaced policy alive, and a burst leaves many behind. A busy
 * thread drops its spares too, now and then, or each would in time be as large as any ever was. */
static void tidy(uv_timer_t *tidier)
{
    decider *self = tidier->data;
    if (!self->used || ++self->tidying_count % TIDYINGS_PER_RENEWAL == 0) {
        g_ptr_array_set_size(self->large_rounds, 0);
        g_ptr_array_set_size(self->small_rounds, 0);
        g_ptr_array_set_size(self->spare_decisions, 0);
    }
    for (guint i = 0; i < self->spare_decisions->len; i++)
        ration_decision_clear(g_ptr_array_index(self->spare_decisions, i));
    self->used = false;
}

decider *decider_new(ration_engine *engine, uv_loop_t *loop)
{
    decider *self = g_new0(decider, 1);
    self->engine = engine;
    self->large_rounds = g_ptr_array_new_with_free_func(free_round);
    self->small_rounds = g_ptr_array_new_with_free_func(free_round);
    self->spare_decisions = g_ptr_array_new_with_free_func(free_decision);
    rn_mailbox_init(&self->completions, loop);
    uv_unref((uv_handle_t *)&self->completions.wakeup);
    uv_timer_init(loop, &self->tidier);
    self->tidier.data = self;
    uv_timer_start(&self->tidier, tidy, TIDY_INTERVAL_MS, TIDY_INTERVAL_MS);
    uv_unref((uv_handle_t *)&self->tidier);
    return self;
}

void decider_observe(decider *self, decider_observer *observer, void *context)
{
    self->observer = observer;
    self->observer_context = context;
}

void decider_free(decider *self)
{
    g_ptr_array_unref(self->large_rounds);
    g_ptr_array_unref(self->small_rounds);
    g_ptr_array_unref(self->spare_decisions);
    g_free(self);
}

void decider_begin_job(decider *self)
{
    self->job_count++;
}

void decider_end_job(decider *self)
{
    self->job_count--;
}

bool decider_is_busy(const decider *self)
{
    return self->pending_count || self->undecided_count || self->job_count;
}

static int64_t read_clock_ns(const decider *self)
{
    return self->observer ? ration_engine_now_ns(self->engine) : 0;
}

static void show(const decision_round *round, int64_t store_ns)
{
    const decider *self = round->owner;
    size_t count = round->piece.count;
    if (self->observer)
        self->observer(self->observer_context,
                       (ration_decision *const *)round->decisions->pdata + round->decisions->len -
                           count,
                       count, MAX(read_clock_ns(self) - round->submitted_ns, 0), store_ns);
}

static void take_turns(decider *self);

static void complete(void *context)
{
    decision_round *round = context;
    decider *self = round->owner;
    if (!round->is_inline)
        show(round, MAX(round->answered_ns - round->submitted_ns, 0));
    round->pending = false;
    self->pending_size -= round->piece.bytes;
    if (--self->pending_count == 0)
        uv_unref((uv_handle_t *)&self->completions.wakeup);
    if (round->link.resume)
        round->link.resume(round->link.connection);
    else
        round_end(round);
    take_turns(self);
}

/* Runs on a thread of the engine. */
static void on_done(void *context)
{
    decision_round *round = context;
    round->answered_ns = read_clock_ns(round->owner);
    rn_mailbox_post(&round->owner->completions, &round->completion);
}

static decision_round *take_small_round(decider *self)
{
    decision_round *round = pop(self->small_rounds);
    if (round)
        return round;
    round = g_new0(decision_round, 1);
    request_list_init(&round->requests);
    round->memo = g_string_new(NULL);
    round->owner = self;
    round->decisions = g_ptr_array_new();
    round->completion = (rn_task){.run = complete, .context = round};
    uv_timer_init(self->tidier.loop, &round->hold);
    round->hold.data = round->turn.data = round;
    return round;
}

decision_round *round_begin(decider *self)
{
    self->used = true;
    return self->large_rounds->len ? pop(self->large_rounds) : take_small_round(self);
}

static void make_pending(decision_round *round)
{
    round->pending = true;
    if (round->owner->pending_count++ == 0)
        uv_ref((uv_handle_t *)&round->owner->completions.wakeup);
}

static void send_piece(decision_round *round)
{
    decider *self = round->owner;
    size_t from = round->decided_count;
    size_t count = request_list_count(&round->requests) - from;
    while (self->spare_decisions->len < count)
        g_ptr_array_insert(self->spare_decisions, 0, ration_decision_new(self->engine));
    move_last(self->spare_decisions, round->decisions, count);
    round->piece.most_bytes = PIECE_SIZE;
    round->piece.most_us = PIECE_US;
    round->is_inline =
        ration_engine_submit_piece(
            self->engine, &g_array_index(round->requests.requests, ration_request, from),
            round->directs ? round->directs + from : NULL,
            round->overdrafts ? round->overdrafts + from : NULL,
            (ration_decision *const *)round->decisions->pdata + from - round->first, count,
            &round->piece, on_done, round) != RATION_PENDING;
    move_last(round->decisions, self->spare_decisions, count - round->piece.count);
    round->decided_count += round->piece.count;
    self->undecided_count -= round->piece.count;
    self->untrimmed_size += round->piece.bytes;

    if (round->is_inline) {
        show(round, -1);
        if (!round->pending && round->piece.count == count &&
            round->piece.bytes <= LIGHT_PIECE_SIZE)
            return;
        rn_mailbox_post(&self->completions, &round->completion);
    }
    if (!round->pending)
        make_pending(round);
    self->pending_size += round->piece.bytes;
}

static void take_turns(decider *self)
{
    while (self->turns.head && self->pending_size < PENDING_BUDGET)
        send_piece(g_queue_pop_head_link(&self->turns)->data);
}

static void send_in_turn(decision_round *round)
{
    decider *self = round->owner;
    round->submitted_ns = read_clock_ns(self);
    if (!self->turns.head && self->pending_size < PENDING_BUDGET) {
        send_piece(round);
        return;
    }
    if (!round->pending)
        make_pending(round);
    g_queue_push_tail_link(&self->turns, &round->turn);
}

void round_submit(decision_round *round, net_link link)
{
    if (!request_list_count(&round->requests))
        return;
    round->link = link;
    round->owner->undecided_count += request_list_count(&round->requests);
    request_list_seal(&round->requests);
    round->directs = request_list_seal_directs(&round->requests);
    round->overdrafts = request_list_seal_overdrafts(&round->requests);
    round->owner->untrimmed_size += round->requests.bytes->len;
    send_in_turn(round);
}

/* Without a trim, each spare could grow as large as the largest request makes it. */
static void give_back(decision_round *round, size_t count)
{
    decider *self = round->owner;
    move_last(round->decisions, self->spare_decisions, count);
    if (self->untrimmed_size < SIZE_PER_TRIM)
        return;
    self->untrimmed_size = 0;
    for (guint i = 0; i < self->spare_decisions->len; i++)
        ration_decision_trim(g_ptr_array_index(self->spare_decisions, i), SMALL_DECISION_SIZE);
}

void round_go_on(decision_round *round, size_t index)
{
    void **decisions = round->decisions->pdata;
    size_t dropped_count = index - round->first;
    for (size_t i = 0; i < round->decided_count - index; i++) {
        void *dropped = decisions[i];
        decisions[i] = decisions[i + dropped_count];
        decisions[i + dropped_count] = dropped;
    }
    give_back(round, dropped_count);
    round->first = index;
    round->owner->used = true;
    make_pending(round);
    send_in_turn(round);
}

static size_t used_size(const decision_round *round)
{
    return request_list_size(&round->requests) + round->memo->len;
}

static size_t room_size(const decision_round *round)
{
    return round->requests.peak_size + round->memo->allocated_len;
}

size_t round_size(const decision_round *round)
{
    size_t size = used_size(round);
    for (guint i = 0; i < round->decisions->len; i++)
        size += ration_decision_size(g_ptr_array_index(round->decisions, i));
    return size;
}

size_t round_peak_size(const decision_round *round)
{
    return used_size(round) + round->piece.bytes;
}

static void keep_as_spare(decision_round *round)
{
    decider *self = round->owner;
    request_list_truncate(&round->requests, 0);
    g_string_truncate(round->memo, 0);
    round->first = round->decided_count = round->left_size = round->piece.bytes = 0;
    g_ptr_array_add(room_size(round) > SMALL_ROOM_SIZE ? self->large_rounds : self->small_rounds,
                    round);
}

/* Trades the buffers that earlier requests have grown for those of a small spare. Of its own
 * requests, a decided round needs only the operations. */
static void give_up_room(decision_round *round)
{
    decision_round *spare = take_small_round(round->owner);
    for (guint i = 0; i < round->decisions->len; i++) {
        request_list_add(&spare->requests, round_op(round, i));
        g_ptr_array_add(spare->decisions, round_decision(round, i));
    }
    g_string_append_len(spare->memo, round->memo->str, (gssize)round->memo->len);
    decision_round grown = *round;
    round->requests = spare->requests;
    round->memo = spare->memo;
    round->decisions = spare->decisions;
    spare->requests = grown.requests;
    spare->memo = grown.memo;
    spare->decisions = grown.decisions;
    g_ptr_array_set_size(spare->decisions, 0);
    keep_as_spare(spare);
}

static void release(decision_round *round)
{
    uv_timer_stop(&round->hold);
    round->pending = false;
    round->owner->held_count--;
}

static void on_held(uv_timer_t *hold)
{
    decision_round *round = hold->data;
    release(round);
    round->link.resume(round->link.connection);
}

bool round_hold(decision_round *round, int64_t delay_us)
{
    if (round->owner->held_count == DECIDER_MAX_HELD)
        return false;
    if (round->decisions->len == request_list_count(&round->requests) &&
        room_size(round) > MAX(SMALL_ROOM_SIZE, MOST_ROOM_PER_USE * used_size(round)))
        give_up_room(round);
    round->owner->held_count++;
    round->pending = true;
    /* The loop's time is cut to whole milliseconds, hence one more. */
    uv_update_time(round->hold.loop);
    uv_timer_start(&round->hold, on_held, (uint64_t)(delay_us + 999) / 1000 + 1, 0);
    return true;
}

/* A client need not wait for the replies to a batch of charges. */
static bool may_finish_alone(decision_round *round)
{
    decider *self = round->owner;
    if (!round->left_size && self->left_size < LEFT_BUDGET) {
        round->left_size = room_size(round);
        self->left_size += round->left_size;
    }
    return round->left_size > 0;
}

void round_end(decision_round *round)
{
    round->link = (net_link){0};
    if (uv_is_active((uv_handle_t *)&round->hold))
        release(round);
    if (round->pending)
        return;
    if (round->decided_count && !round_is_decided(round) && may_finish_alone(round)) {
        round_go_on(round, round->decided_count);
        return;
    }
    if (round->decided_count)
        round->owner->undecided_count -=
            request_list_count(&round->requests) - round->decided_count;
    round->owner->left_size -= round->left_size;
    give_back(round, round->decisions->len);
    keep_as_spare(round);
}
