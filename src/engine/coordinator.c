/* A store decides one job all or nothing, and most decisions are one job. A check whose claims lie
 * in two stores, or in several groups of one, is split. No lock spans its jobs, so each is charged
 * in turn, and the receipts are undone if another denies. That never admits too much, and briefly
 * too little. A decision goes through those of these states that it needs:
 *
 *   Claiming          A memo that is not in one job with all the other claims is entered first, as
 *                     pending. If it is there already, the others only measure.
 *   Looking locally   A split check asks memory without charging, so that a denial there costs the
 *                     shared store no charge.
 *   Looking shared    The same, if a rule that blocks might otherwise be charged for a request that
 *                     another group denies: a neighbour could be denied for that charge.
 *                     Likewise for one that counts values, as a renewal is not undone.
 *   Applying shared   A split check starts no block here, as the use that denies it may be that of
 *                     a neighbour which is about to be undone.
 *   Applying locally  Last, so that it is seldom undone.
 *   Undoing           Takes back the receipts of a denied check, or of a charge that not every rule
 *                     could record, in each store.
 *   Starting blocks   Asks again for the blocks that were held back, now that its neighbours'
 *                     charges are undone. Should a block still start on the charge of some other
 *                     submission, undoing that charge ends it.
 *   Overdrawing       Likewise for the overdrafts of a split check, or of any that follows one in
 *                     its submission. After the blocks, which must not start on the check's own
 *                     overdraft. Any other check overdraws as it is applied.
 *   Confirming        Ends a memo's being pending, or tells it of a delay. One whose operation was
 *                     denied has been undone like any receipt.
 *   Awaiting          Claims again, for a check that met a pending memo: the first may yet be
 *                     denied. It is last, so that it never holds up that first.
 *
 * A store may put a job off. The decisions of a submission then go through each state together and
 * in order, so a store sees them in the order given, and gets one batch for all of them. Whichever
 * thread has the answers carries on; only one at a time has the submission. */
#include "engine/coordinator.h"

#include "core/algorithm/vote.h"
#include "engine/extras.h"
#include "engine/fallback.h"
#include "engine/ticket.h"

#include <semaphore.h>

#define BIT(state) (1U << (state))
#define MOST_CLAIMS 100

typedef enum action {
    LOOK,
    APPLY,
    UNDO,
    START_BLOCKS,
    OVERDRAW,
    CLAIM,
    CONFIRM
} action;

static const struct {
    rn_place place;
    action action;
} states[RN_STATE_COUNT] = {
    [RN_CLAIMING] = {RN_SHARED, CLAIM},
    [RN_LOOKING_LOCALLY] = {RN_LOCAL, LOOK},
    [RN_LOOKING_SHARED] = {RN_SHARED, LOOK},
    [RN_APPLYING_SHARED] = {RN_SHARED, APPLY},
    [RN_APPLYING_LOCALLY] = {RN_LOCAL, APPLY},
    [RN_UNDOING_LOCALLY] = {RN_LOCAL, UNDO},
    [RN_UNDOING_SHARED] = {RN_SHARED, UNDO},
    [RN_STARTING_BLOCKS] = {RN_SHARED, START_BLOCKS},
    [RN_OVERDRAWING_LOCALLY] = {RN_LOCAL, OVERDRAW},
    [RN_OVERDRAWING_SHARED] = {RN_SHARED, OVERDRAW},
    [RN_CONFIRMING_LOCALLY] = {RN_LOCAL, CONFIRM},
    [RN_CONFIRMING_SHARED] = {RN_SHARED, CONFIRM},
    [RN_AWAITING] = {RN_SHARED, CLAIM},
};

static const rn_state_name applying[] = {
    [RN_LOCAL] = RN_APPLYING_LOCALLY, [RN_SHARED] = RN_APPLYING_SHARED};
static const rn_state_name undoing[] = {
    [RN_LOCAL] = RN_UNDOING_LOCALLY, [RN_SHARED] = RN_UNDOING_SHARED};
static const rn_state_name overdrawing[] = {
    [RN_LOCAL] = RN_OVERDRAWING_LOCALLY, [RN_SHARED] = RN_OVERDRAWING_SHARED};

static bool asks_again(action what)
{
    return what == UNDO || what == START_BLOCKS || what == OVERDRAW;
}

/* ---- One state of one decision ---- */

static size_t room_per_claim(const ration_engine *engine)
{
    const rn_store *shared = engine->stores[RN_SHARED];
    return MAX(engine->stores[RN_LOCAL]->room_per_claim, shared ? shared->room_per_claim : 0);
}

size_t rn_progress_size(const ration_engine *engine)
{
    return sizeof(rn_job) + sizeof(void *) + room_per_claim(engine);
}

void rn_progress_reserve(rn_progress *progress, const ration_engine *engine, size_t count)
{
    progress->jobs = g_realloc_n(progress->jobs, count, rn_progress_size(engine));
    progress->claims = (void *)(progress->jobs + count);
    progress->rooms = (void *)(progress->claims + count);
}

static bool is_denied(const rn_decision *decision)
{
    rn_vote vote = {0};
    RN_EACH_ITEM (item, decision)
        rn_vote_add(&vote, item->claim.options.shadow, item->claim.options.any_of,
                    item->is_open ? RATION_REASON_NONE : item->claim.answer.reason);
    return !rn_vote_allows(vote);
}

static bool must_undo(const rn_decision *decision, const rn_item *item)
{
    return item->claim.receipt.cost && !item->claim.answer.overdrew &&
           !item->claim.answer.outcome.was_held &&
           (decision->progress.is_denied || item->claim.answer.reason);
}

static bool held_back_block(const rn_item *item)
{
    const rn_claim *claim = &item->claim;
    return claim->options.block_for && item->place == RN_SHARED &&
           claim->answer.reason == RATION_REASON_LIMIT &&
           claim->answer.outcome.retry_after != RATION_NEVER;
}

static bool must_overdraw(const rn_decision *decision, const rn_item *item)
{
    const rn_claim *claim = &item->claim;
    return claim->options.overdraft && !item->is_open && !claim->answer.overdrew &&
           rn_overdraws(claim->options.overdraft, claim->answer.reason,
                        !decision->progress.is_denied);
}

static inline bool takes_part(const rn_decision *decision, const rn_item *item, action what)
{
    if (what == UNDO)
        return must_undo(decision, item);
    if (what == START_BLOCKS)
        return held_back_block(item);
    if (what == OVERDRAW)
        return must_overdraw(decision, item);
    if (what == CLAIM || what == CONFIRM)
        return item == decision->memo_item;
    return item->is_open && (what == APPLY || !decision->progress.is_denied);
}

/* Lists the claims that a state is about, sorted into groups. Returns how many groups there are. */
RN_ALWAYS_INLINE size_t gather(rn_decision *decision, rn_state_name state, size_t *count)
{
    action what = states[state].action;
    rn_claim **claims = decision->progress.claims;
    *count = 0;
    RN_EACH_ITEM (item, decision) {
        item->is_asked = item->place == states[state].place && takes_part(decision, item, what);
        if (!item->is_asked)
            continue;
        claims[(*count)++] = &item->claim;
        if (asks_again(what))
            item->earlier = item->claim.answer;
    }
    rn_store *store = decision->engine->stores[states[state].place];
    return *count > 1 ? store->type->divide(store, claims, *count) : *count;
}

static bool has_all_any_of(const rn_decision *decision, rn_claim *const *claims, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += claims[i]->options.any_of && !claims[i]->options.shadow;
    return found == decision->any_of_count;
}

/* Runs the gathered claims from `first` on as one job. NULL, or the job if it is put off. */
RN_ALWAYS_INLINE rn_job *run_job(rn_decision *decision, rn_state_name state, size_t first,
                                 size_t count)
{
    rn_progress *progress = &decision->progress;
    action what = states[state].action;
    rn_store *store = decision->engine->stores[states[state].place];
    rn_job *job = &progress->jobs[first];
    *job =
        (rn_job){.op = decision->op,
                 .undoes = what == UNDO,
                 .vetoed = decision->op == RATION_CHECK && what != UNDO && what != CONFIRM &&
                           ((what != APPLY && what != CLAIM) || progress->is_denied),
                 .starts_no_block = (state == RN_APPLYING_SHARED && progress->holds_blocks_back) ||
                                    what == OVERDRAW,
                 .holds_overdrafts_back = what != OVERDRAW && progress->holds_overdrafts_back,
                 .has_all_any_of = decision->any_of_count &&
                                   has_all_any_of(decision, progress->claims + first, count),
                 .now_us = decision->now_us,
                 .hold = &decision->hold,
                 .holders = &decision->generation->users,
                 .claims = progress->claims + first,
                 .count = count,
                 .room = progress->rooms + first * store->room_per_claim};
    return (what == UNDO ? store->type->undo : store->type->apply)(store, job) ? NULL : job;
}

static void start_state(rn_decision *decision, rn_state_name state)
{
    rn_claim **claims = decision->progress.claims;
    rn_job **end = &decision->progress.put_off;
    size_t count = 0;
    size_t group_count = gather(decision, state, &count);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && (group_count == 1 || claims[next]->group == claims[first]->group))
            next++;
        if ((*end = run_job(decision, state, first, next - first)))
            end = &(*end)->next;
    }
}

/* A denial stands, as only a refund could have lifted it. All else is asked again. */
static void end_looking(rn_decision *decision)
{
    rn_progress *progress = &decision->progress;
    progress->is_denied = is_denied(decision);
    RN_EACH_ITEM (item, decision) {
        if (item->is_asked && item->claim.answer.failure != RN_UNANSWERED &&
            !item->claim.answer.reason && !progress->is_denied)
            item->is_open = true;
    }
}

/* A charge that no store has or will get is refused whole, so that the caller can send it again. */
static bool is_unrecorded(const rn_decision *decision)
{
    RN_EACH_ITEM (item, decision) {
        const rn_claim *claim = &item->claim;
        bool may_go = claim->answer.failure ? claim->options.on_store_error == RN_ON_ERROR_ALLOW
                                            : claim->options.allow_when_full;
        if (!item->is_open && claim->answer.uncounted && !claim->options.shadow && !may_go)
            return true;
    }
    return false;
}

/* The limit itself may have room, and a store that is down records it only by standing in. */
static void insist_on_overdraft(rn_claim *claim)
{
    claim->options.overdraft = RN_OVERDRAFT_IF_ANY_DENIES;
    claim->options.on_store_error = RN_ON_ERROR_LOCAL;
}

static void end_applying(rn_decision *decision)
{
    rn_progress *progress = &decision->progress;
    progress->is_denied =
        decision->op == RATION_CHARGE ? is_unrecorded(decision) : is_denied(decision);
    RN_EACH_ITEM (item, decision) {
        if (decision->op == RATION_CHARGE && progress->is_denied)
            item->claim.options.block_for =
                0; /* its block may be older than the charge, so stays */
        if (must_undo(decision, item))
            progress->states |= BIT(undoing[item->place]);
        if (progress->holds_blocks_back && item->is_asked && held_back_block(item))
            progress->states |= BIT(RN_STARTING_BLOCKS);
        if (!must_overdraw(decision, item))
            continue;
        progress->states |= BIT(overdrawing[item->place]);
        if (item->claim.answer.failure == RN_UNANSWERED ||
            item->claim.answer.reason == RATION_REASON_STORE)
            insist_on_overdraft(&item->claim);
    }
}

/* Asking again only corrects figures. A claim that finds room now was not charged, so its denial
 * stands unless another claim denies the check. */
static void end_asking_again(rn_decision *decision, action what)
{
    RN_EACH_ITEM (item, decision) {
        if (item->is_asked &&
            (item->claim.answer.failure == RN_UNANSWERED || (what == UNDO && item->earlier.reason)))
            item->claim.answer = item->earlier;
    }
    bool would_pass = what == START_BLOCKS && !is_denied(decision);
    RN_EACH_ITEM (item, decision) {
        if (item->is_asked && would_pass && !item->claim.answer.reason)
            item->claim.answer = item->earlier;
    }
}

/* The verdict stands, and only an overdraft changes the figures. */
static void end_overdrawing(rn_decision *decision)
{
    RN_EACH_ITEM (item, decision) {
        rn_answer *answer = &item->claim.answer;
        if (!item->is_asked)
            continue;
        if (answer->failure == RN_UNANSWERED || !answer->overdrew ||
            item->earlier.reason == RATION_REASON_STORE) {
            *answer = item->earlier;
        } else if (answer->reason != item->earlier.reason) {
            answer->reason = item->earlier.reason;
            answer->outcome.retry_after = item->earlier.outcome.retry_after;
        }
    }
}

static void end_claiming(rn_decision *decision)
{
    rn_progress *progress = &decision->progress;
    const rn_memo *memo = &decision->memo;
    decision->memo_item->fell_back |= decision->memo_item->claim.answer.failure != RN_NO_FAILURE;
    progress->states = progress->states_after_claim;
    if (memo->is_pending && memo->op == RATION_CHECK && ++progress->claim_count < MOST_CLAIMS) {
        progress->states = BIT(RN_AWAITING);
    } else if (memo->is_repeat) {
        decision->op = rn_repeated_op(memo->op);
        progress->states &= BIT(RN_APPLYING_SHARED) | BIT(RN_APPLYING_LOCALLY);
    }
}

static void end_state(rn_decision *decision, rn_state_name state)
{
    action what = states[state].action;
    decision->progress.states &= ~BIT(state);
    if (what == CLAIM)
        end_claiming(decision);
    if (what == CLAIM || what == CONFIRM)
        return;
    if (what == OVERDRAW) {
        end_overdrawing(decision);
        return;
    }
    if (asks_again(what)) {
        end_asking_again(decision, what);
        return;
    }
    RN_EACH_ITEM (item, decision) {
        if (!item->is_asked)
            continue;
        item->is_open = false;
        if (item->claim.answer.failure)
            rn_fall_back(decision, item);
    }
    if (what == LOOK)
        end_looking(decision);
    else if (!decision->memo_item || !decision->memo.is_repeat)
        end_applying(decision);
}

/* ---- One decision ---- */

/* What a second try would do for these is only what the first did not. */
static bool is_lost(const rn_decision *decision)
{
    bool can_repeat = rn_can_expire(decision->op) || rn_takes_duration(decision->op);
    RN_EACH_ITEM (item, decision) {
        if (can_repeat && item->claim.answer.uncounted && !item->claim.options.shadow)
            return true;
    }
    return false;
}

static void complete(rn_decision *decision)
{
    if (decision->has_extras)
        rn_extras_sum_up(decision);
    else
        rn_decision_sum_up(decision);
    if (decision->op == RATION_CHARGE && decision->progress.is_denied)
        rn_decision_fail(
            decision, RATION_ERROR_MEMORY,
            "there is no memory to record the charge, so nothing was charged; send it again");
    if (G_UNLIKELY(decision->op != RATION_CHECK) && is_lost(decision))
        rn_decision_fail(decision, RATION_ERROR_MEMORY,
                         "there is no memory to record all of it; send it again");
    if (decision->has_ticket && decision->answer.allowed)
        rn_ticket_write(decision);
}

static rn_state_name state_of(const rn_decision *decision)
{
    return (rn_state_name)__builtin_ctz(decision->progress.states);
}

/* A look is worth nothing if it overtakes a refund, and only serves to spare a charge. */
static void plan_split(rn_decision *decision, bool may_look)
{
    rn_progress *progress = &decision->progress;
    size_t count = 0;
    size_t local_groups = gather(decision, RN_APPLYING_LOCALLY, &count);
    size_t shared_groups = gather(decision, RN_APPLYING_SHARED, &count);
    progress->is_split = local_groups + shared_groups > 1;
    progress->holds_blocks_back |= progress->is_split;
    progress->holds_overdrafts_back |= progress->is_split;
    if (!progress->is_split || !may_look)
        return;
    if (local_groups)
        progress->states |= BIT(RN_LOOKING_LOCALLY);
    for (size_t i = 0; shared_groups > 1 && i < count; i++) {
        if (progress->claims[i]->options.block_for ||
            progress->claims[i]->counter->algorithm->counts_values)
            progress->states |= BIT(RN_LOOKING_SHARED);
    }
}

/* Takes the memo out of the other claims' jobs, unless all are one. */
static bool needs_claim(rn_decision *decision)
{
    size_t count = 0;
    if (!decision->memo_item || !decision->memo_item->is_open ||
        decision->memo.action == RN_MEMO_SPEND ||
        gather(decision, RN_APPLYING_LOCALLY, &count) +
                gather(decision, RN_APPLYING_SHARED, &count) <
            2)
        return false;
    decision->memo.action = RN_MEMO_CLAIM;
    decision->memo_item->is_open = false;
    return true;
}

static void claim_first(rn_progress *progress)
{
    progress->states_after_claim = progress->states;
    progress->states = BIT(RN_CLAIMING);
    progress->claim_count = 0;
}

/* For a decision that has ended its states. False if it has none more. */
static bool plan_confirming(rn_decision *decision)
{
    rn_memo *memo = &decision->memo;
    const rn_item *memo_item = decision->memo_item;
    if (!memo_item || memo->action > RN_MEMO_CLAIM || !memo_item->claim.receipt.cost ||
        decision->progress.is_denied)
        return false;
    memo->delay_us = 0;
    RN_EACH_ITEM (item, decision) {
        if (!item->claim.options.shadow && !item->is_soft)
            memo->delay_us = MAX(memo->delay_us, item->claim.answer.outcome.delay);
    }
    if (!memo->delay_us && memo->action == RN_MEMO_ENTER)
        return false;
    memo->action = RN_MEMO_CONFIRM;
    decision->progress.states =
        BIT(memo_item->place == RN_LOCAL ? RN_CONFIRMING_LOCALLY : RN_CONFIRMING_SHARED);
    return true;
}

/* Ends what states it can. False if it must wait: for its store, or for an earlier decision. */
static bool advance(rn_decision *decision, const rn_waiting *waiting)
{
    rn_progress *progress = &decision->progress;
    while (progress->states || plan_confirming(decision)) {
        rn_state_name state = state_of(decision);
        if (progress->put_off || (waiting && !(waiting->open_states & BIT(state))))
            return false;
        start_state(decision, state);
        if (!progress->put_off)
            end_state(decision, state);
    }
    complete(decision);
    return true;
}

/* ---- The decisions that wait ---- */

static void clear_list(rn_waiting *waiting)
{
    waiting->first = NULL;
    waiting->end = &waiting->first;
    waiting->open_states = BIT(RN_STATE_COUNT) - 1;
}

static void add_to_list(rn_waiting *waiting, rn_decision *decision)
{
    *waiting->end = decision;
    waiting->end = &decision->progress.next;
    decision->progress.next = NULL;
    if (waiting->open_states & BIT(state_of(decision))) {
        waiting->state = state_of(decision);
        waiting->open_states = BIT(waiting->state + 1) - 1;
    }
}

static void resume(void *context);

static void send_batch(rn_waiting *waiting)
{
    rn_store *store = waiting->first->engine->stores[states[waiting->state].place];
    rn_job **end = &waiting->batch.jobs;
    for (rn_decision *decision = waiting->first; decision; decision = decision->progress.next) {
        if (state_of(decision) != waiting->state)
            continue;
        for (*end = decision->progress.put_off; *end;)
            end = &(*end)->next;
    }
    waiting->batch.done = resume;
    waiting->batch.context = waiting;
    store->type->finish(store, &waiting->batch);
}

/* Has the present state start again, for the claims that the store did not answer. */
static void divide_again(rn_decision *decision, const rn_job *job)
{
    rn_progress *progress = &decision->progress;
    if (state_of(decision) != RN_APPLYING_SHARED)
        return;
    RN_EACH_ITEM (item, decision)
        item->is_open &= !item->is_asked;
    RN_EACH_ITEM (item, decision) {
        for (size_t i = 0; i < job->count; i++)
            item->is_open |= job->claims[i] == &item->claim;
    }
    progress->is_denied = is_denied(decision);
    progress->is_split = decision->op == RATION_CHECK && decision->item_count > 1;
    if (needs_claim(decision))
        claim_first(progress);
}

static void resume(void *context)
{
    rn_waiting *waiting = context;
    rn_state_name answered = waiting->state;
    rn_decision *next = waiting->first;
    clear_list(waiting);
    for (rn_decision *decision; (decision = next);) {
        next = decision->progress.next;
        const rn_job *job =
            state_of(decision) == answered ? g_steal_pointer(&decision->progress.put_off) : NULL;
        if (job && job->must_divide)
            divide_again(decision, job);
        else if (job)
            end_state(decision, answered);
        if (!advance(decision, waiting))
            add_to_list(waiting, decision);
    }
    if (waiting->first)
        send_batch(waiting);
    else
        waiting->done(waiting->context);
}

/* An undo ends any block that began after its charge, even one that was due without it. So a check
 * that follows a split one on the same key holds its block back too. */
static uint64_t blocking_keys(const rn_decision *decision)
{
    uint64_t keys = 0;
    RN_EACH_ITEM (item, decision) {
        if (item->claim.options.block_for && item->place == RN_SHARED)
            keys |= UINT64_C(1) << (rn_claim_hash(&item->claim) >> 8) % 64;
    }
    return keys;
}

static void wait_with(rn_decision *decision, rn_waiting **waiting)
{
    rn_progress *progress = &decision->progress;
    if (!*waiting) {
        *waiting = &progress->waiting;
        (*waiting)->gives_back = (*waiting)->has_split = false;
        (*waiting)->split_keys = 0;
        clear_list(*waiting);
    }
    (*waiting)->gives_back |= rn_operation_of(decision->op)->gives_back;
    (*waiting)->has_split |= progress->is_split;
    (*waiting)->split_keys |= progress->is_split ? blocking_keys(decision) : 0;
    add_to_list(*waiting, decision);
}

RN_NEVER_INLINE void go_through_states(rn_decision *decision, rn_waiting **waiting)
{
    rn_progress *progress = &decision->progress;
    progress->states = 0;
    progress->holds_blocks_back =
        *waiting && (*waiting)->split_keys && (*waiting)->split_keys & blocking_keys(decision);
    progress->holds_overdrafts_back = *waiting && (*waiting)->has_split;
    progress->put_off = NULL;
    RN_EACH_ITEM (item, decision) {
        if (item->is_open)
            progress->states |= BIT(applying[item->place]);
        else
            progress->is_denied = is_denied(decision);
    }
    bool claims = needs_claim(decision);
    if (decision->op == RATION_CHECK && decision->item_count > 1)
        plan_split(decision, !*waiting || !(*waiting)->gives_back);
    if (claims)
        claim_first(progress);
    if (!advance(decision, *waiting))
        wait_with(decision, waiting);
}

/* Most decisions are one job, which its store answers at once and which leaves nothing to undo.
 * False, having done nothing, for a decision that is not one job in that place. */
RN_ALWAYS_INLINE bool run_as_one_job(rn_decision *decision, rn_place place, size_t count,
                                     rn_waiting **waiting)
{
    rn_progress *progress = &decision->progress;
    for (size_t i = 0; i < count; i++) {
        rn_item *item = &decision->items[i];
        if (!item->is_open || item->place != place)
            return false;
        progress->claims[i] = &item->claim;
    }
    rn_store *store = decision->engine->stores[place];
    if (count > 1 && store->type->divide(store, progress->claims, count) != 1)
        return false;
    progress->put_off = run_job(decision, applying[place], 0, count);
    if (!progress->put_off) {
        progress->states = 0;
        if (!decision->memo_item)
            complete(decision);
        else if (!advance(decision, NULL))
            wait_with(decision, waiting);
        return true;
    }
    RN_EACH_ITEM (item, decision)
        item->is_asked = true;
    progress->states = BIT(applying[place]);
    wait_with(decision, waiting);
    return true;
}

void rn_coordinate(rn_decision *decision, rn_waiting **waiting)
{
    rn_progress *progress = &decision->progress;
    progress->is_split = progress->is_denied = false;
    progress->holds_blocks_back = progress->holds_overdrafts_back = false;
    size_t count = decision->item_count;
    bool is_plain = !*waiting && !decision->any_of_count && decision->op != RATION_CHARGE;
    if (is_plain && count == 1 &&
        (run_as_one_job(decision, RN_LOCAL, 1, waiting) ||
         run_as_one_job(decision, RN_SHARED, 1, waiting)))
        return;
    if (!is_plain || count < 2 || !run_as_one_job(decision, RN_LOCAL, count, waiting))
        go_through_states(decision, waiting);
}

static void wake(void *semaphore)
{
    sem_post(semaphore);
}

ration_status rn_coordinate_rest(rn_waiting *waiting, ration_done_fn done, void *context)
{
    sem_t completed;
    if (!done)
        sem_init(&completed, 0, 0);
    waiting->done = done ? done : wake;
    waiting->context = done ? context : &completed;
    send_batch(waiting);
    if (done)
        return RATION_PENDING;
    while (sem_wait(&completed) != 0)
        continue;
    sem_destroy(&completed);
    return RATION_OK;
}
