/* What store.h promises, held against every store. A new one goes in rig.c and in main. */
#include "store/rig.h"
#include "support/random.h"

/* Of those that count costs. */
#define EACH_ALGORITHM(name)                                                                       \
    for (ration_algorithm name = 0; (name) < RN_ALGORITHM_COUNT; (name)++)                         \
        if (!rn_algorithm_of(name)->counts_values)

enum {
    LIMIT = 600, /* ten a second */
    WARM = 20    /* checks after which a key has a lease, where there are leases */
};

static store_kind kind;
static bench rig;

static int open_rig(void **state G_GNUC_UNUSED)
{
    bench_open(&rig, kind);
    return 0;
}

static int close_rig(void **state G_GNUC_UNUSED)
{
    bench_close(&rig);
    return 0;
}

typedef struct charge {
    rn_claim claim;
    rn_hold_id hold;
} charge;

static rn_hold_id new_hold(void)
{
    static uint64_t count;
    return (rn_hold_id){{++count}};
}

static rn_claim claim(ration_algorithm algorithm, const char *key, uint64_t cost)
{
    rn_claim made = claim_of(&rig, algorithm, key, LIMIT);
    made.cost = cost;
    return made;
}

static charge run(rn_job job, rn_claim asked)
{
    charge made = {asked, new_hold()};
    job.hold = &made.hold;
    run_job(&rig, job, &made.claim, 1);
    return made;
}

static charge take(rn_claim asked)
{
    charge made = run((rn_job){.op = RATION_CHECK}, asked);
    assert_int_equal(made.claim.answer.reason, RATION_REASON_NONE);
    assert_int_equal(made.claim.receipt.cost, asked.cost);
    return made;
}

static void undo(charge made)
{
    run_job(&rig, (rn_job){.undoes = true, .hold = &made.hold}, &made.claim, 1);
}

static void warm_up(ration_algorithm algorithm)
{
    for (int i = 0; i < WARM; i++)
        take(claim(algorithm, "k", 1));
}

/* By what the store has passed on to its file, or to Redis. */
static uint64_t used(ration_algorithm algorithm, const char *key)
{
    bench_reopen(&rig);
    return LIMIT - run((rn_job){.op = RATION_PEEK}, claim(algorithm, key, 1))
                       .claim.answer.outcome.remaining;
}

/* Runs a check of several claims as the coordinator does: a denial undoes what has a receipt. */
static bool check_together(rn_job job, rn_claim *claims, size_t count, bool allowed)
{
    rn_hold_id hold = new_hold();
    job.hold = &hold;
    run_job(&rig, job, claims, count);
    bool has_receipts = false;
    for (size_t i = 0; i < count; i++) {
        has_receipts |= claims[i].receipt.cost > 0;
        if (!allowed && claims[i].receipt.cost)
            undo((charge){claims[i], hold});
    }
    return has_receipts;
}

TEST(a_check_is_charged_if_it_fits)
{
    EACH_ALGORITHM (algorithm) {
        warm_up(algorithm);
        assert_int_equal(used(algorithm, "k"), WARM);
        rn_claim denied = run((rn_job){0}, claim(algorithm, "k", LIMIT - WARM + 1)).claim;
        assert_int_equal(denied.answer.reason, RATION_REASON_LIMIT);
        assert_true(denied.answer.outcome.retry_after > 0 && denied.receipt.cost == 0);
        take(claim(algorithm, "k", LIMIT - WARM));
        assert_int_equal(used(algorithm, "k"), LIMIT);
        assert_int_equal(used(algorithm, "other"), 0);
    }
}

TEST(the_other_operations_change_use_as_they_say)
{
    EACH_ALGORITHM (algorithm) {
        charge first = take(claim(algorithm, "k", 7));
        take(claim(algorithm, "k", 2));
        if (rn_holds_slots(algorithm)) {
            run_job(&rig, (rn_job){.op = RATION_RELEASE, .hold = &first.hold}, &first.claim, 1);
        } else {
            assert_int_equal(
                run((rn_job){.op = RATION_CHARGE}, claim(algorithm, "k", 3)).claim.receipt.cost, 3);
            run((rn_job){.op = RATION_REFUND}, claim(algorithm, "k", 10));
        }
        assert_int_equal(used(algorithm, "k"), 2);
        run((rn_job){.op = RATION_RESET}, claim(algorithm, "k", 0));
        assert_int_equal(used(algorithm, "k"), 0);
    }
}

TEST(a_peek_a_veto_and_a_claim_that_peeks_charge_nothing)
{
    EACH_ALGORITHM (algorithm) {
        warm_up(algorithm);
        rn_claim peeking = claim(algorithm, "k", 1);
        peeking.options.peeks = true;
        charge asked[] = {run((rn_job){.op = RATION_PEEK}, claim(algorithm, "k", 1)),
                          run((rn_job){.vetoed = true}, claim(algorithm, "k", 1)),
                          run((rn_job){0}, peeking)};
        for (size_t i = 0; i < G_N_ELEMENTS(asked); i++)
            assert_false(asked[i].claim.answer.reason || asked[i].claim.receipt.cost);
        assert_int_equal(used(algorithm, "k"), WARM);
    }
}

TEST(a_denial_leaves_the_other_claims_uncharged_unless_it_is_a_shadows)
{
    take(claim(RATION_SLIDING_LOG, "k", LIMIT));
    warm_up(RATION_FIXED_WINDOW);
    for (int turn = 0; turn < 3; turn++) {
        rn_claim claims[] = {claim(RATION_FIXED_WINDOW, "k", 1), claim(RATION_SLIDING_LOG, "k", 1),
                             claim(RATION_CONCURRENCY, "k", 1)};
        claims[1].options.peeks = turn == 1;
        claims[1].options.shadow = turn == 2;
        check_together((rn_job){0}, claims, 3, turn == 2);
        assert_int_equal(claims[1].answer.reason, RATION_REASON_LIMIT);
        assert_int_equal(claims[2].receipt.cost, turn == 2);
    }
    assert_int_equal(used(RATION_FIXED_WINDOW, "k"), WARM + 1);
    assert_int_equal(used(RATION_CONCURRENCY, "k"), 1);
}

TEST(any_of_claims_deny_only_together)
{
    take(claim(RATION_LEAKY_BUCKET, "k", LIMIT));
    take(claim(RATION_SLIDING_LOG, "k", LIMIT - 1));
    for (int turn = 0; turn < 3; turn++) {
        rn_claim claims[] = {claim(RATION_LEAKY_BUCKET, "k", 1), claim(RATION_SLIDING_LOG, "k", 1),
                             claim(RATION_SLIDING_WINDOW, "k", 1)};
        claims[0].options.any_of = claims[1].options.any_of = true;
        bool is_charged = check_together((rn_job){.has_all_any_of = turn < 2}, claims, 3, true);
        assert_int_equal(is_charged, turn != 1);
        assert_int_equal(claims[1].receipt.cost, turn == 0);
    }
    assert_int_equal(used(RATION_SLIDING_WINDOW, "k"), 2);
}

TEST(an_undo_leaves_the_charges_before_and_after_it)
{
    EACH_ALGORITHM (algorithm) {
        warm_up(algorithm);
        charge middle = take(claim(algorithm, "k", 3));
        take(claim(algorithm, "k", 2));
        undo(middle);
        assert_int_equal(used(algorithm, "k"), WARM + 2);
    }
}

TEST(an_undo_across_a_windows_edge_frees_nothing_of_the_next)
{
    set_time_us(MINUTE_US - 100000);
    warm_up(RATION_FIXED_WINDOW);
    charge old = take(claim(RATION_FIXED_WINDOW, "k", 3));
    set_time_us(MINUTE_US + 100000);
    warm_up(RATION_FIXED_WINDOW);
    undo(old);
    assert_int_equal(used(RATION_FIXED_WINDOW, "k"), WARM);
}

TEST(a_sliding_window_undoes_in_the_window_that_was_charged)
{
    set_time_us(MINUTE_US - 1);
    take(claim(RATION_SLIDING_WINDOW, "k", 20));
    charge old = take(claim(RATION_SLIDING_WINDOW, "k", 40));
    set_time_us(MINUTE_US);
    take(claim(RATION_SLIDING_WINDOW, "k", 30));
    undo(old);
    set_time_us(MINUTE_US + MINUTE_US / 2);
    assert_int_equal(used(RATION_SLIDING_WINDOW, "k"), 20 / 2 + 30);
}

TEST(a_log_undoes_the_entry_that_was_charged)
{
    charge first = take(claim(RATION_SLIDING_LOG, "k", 1));
    set_time_us(SECOND_US);
    charge second = take(claim(RATION_SLIDING_LOG, "k", 2));
    take(claim(RATION_SLIDING_LOG, "k", 4));
    set_time_us(2 * SECOND_US);
    take(claim(RATION_SLIDING_LOG, "k", 8));
    undo(second);
    undo(first);
    set_time_us(MINUTE_US);
    assert_int_equal(used(RATION_SLIDING_LOG, "k"), 12);
    set_time_us(MINUTE_US + SECOND_US);
    assert_int_equal(used(RATION_SLIDING_LOG, "k"), 8);
}

/* Had the first never been charged, the second would stand whole. */
TEST(a_bucket_undoes_only_what_has_not_drained)
{
    charge first = take(claim(RATION_TOKEN_BUCKET, "k", 30));
    set_time_us(2 * SECOND_US);
    take(claim(RATION_TOKEN_BUCKET, "k", 50));
    undo(first);
    assert_int_equal(used(RATION_TOKEN_BUCKET, "k"), 50);
}

TEST(a_charge_that_no_longer_counts_frees_nothing)
{
    EACH_ALGORITHM (algorithm) {
        set_time_us(10 * MINUTE_US * algorithm);
        warm_up(algorithm);
        charge old = take(claim(algorithm, "k", 3));
        set_time_us(10 * MINUTE_US * algorithm + 2 * MINUTE_US);
        take(claim(algorithm, "k", 40));
        undo(old);
        assert_int_equal(used(algorithm, "k"), 40);
    }
}

TEST(a_charge_from_before_a_reset_frees_nothing)
{
    EACH_ALGORITHM (algorithm) {
        set_time_us(10 * MINUTE_US * algorithm);
        warm_up(algorithm);
        charge old = take(claim(algorithm, "k", 3));
        set_time_us(10 * MINUTE_US * algorithm + 1);
        run((rn_job){.op = RATION_RESET}, claim(algorithm, "k", 0));
        take(claim(algorithm, "k", 40));
        undo(old);
        assert_int_equal(used(algorithm, "k"), 40);
    }
}

static rn_claim blocking(ration_algorithm algorithm, uint64_t cost)
{
    rn_claim made = claim(algorithm, "k", cost);
    made.options.block_for = 60 * MINUTE_US;
    made.options.may_lease = false;
    return made;
}

static ration_reason reason_of(rn_job job, ration_algorithm algorithm)
{
    return run(job, blocking(algorithm, 1)).claim.answer.reason;
}

TEST(a_denial_starts_a_block_unless_it_is_told_not_to)
{
    EACH_ALGORITHM (algorithm) {
        take(blocking(algorithm, LIMIT));
        assert_int_equal(reason_of((rn_job){.starts_no_block = true}, algorithm),
                         RATION_REASON_LIMIT);
        assert_int_equal(reason_of((rn_job){.vetoed = true}, algorithm), RATION_REASON_LIMIT);
        bench_reopen(&rig);
        assert_int_equal(reason_of((rn_job){.op = RATION_PEEK}, algorithm), RATION_REASON_BLOCKED);
    }
}

TEST(an_undo_ends_the_block_that_its_charge_caused)
{
    EACH_ALGORITHM (algorithm) {
        take(blocking(algorithm, LIMIT - 1));
        charge last = take(blocking(algorithm, 1));
        assert_int_equal(reason_of((rn_job){0}, algorithm), RATION_REASON_LIMIT);
        undo(last);
        bench_reopen(&rig);
        assert_int_equal(reason_of((rn_job){0}, algorithm), RATION_REASON_NONE);
    }
}

TEST(an_undo_leaves_a_block_that_would_have_started_without_its_charge)
{
    charge first = take(blocking(RATION_FIXED_WINDOW, 1));
    run((rn_job){.op = RATION_CHARGE}, blocking(RATION_FIXED_WINDOW, LIMIT));
    assert_int_equal(reason_of((rn_job){0}, RATION_FIXED_WINDOW), RATION_REASON_LIMIT);
    undo(first);
    assert_int_equal(reason_of((rn_job){0}, RATION_FIXED_WINDOW), RATION_REASON_BLOCKED);
}

static rn_claim overdrawing(ration_algorithm algorithm, uint64_t cost, rn_overdraft overdraft)
{
    rn_claim made = claim(algorithm, "k", cost);
    made.options.overdraft = overdraft;
    return made;
}

/* Finds use above the limit by how much of a refund it swallows. */
static uint64_t used_with_overdraft(ration_algorithm algorithm)
{
    bench_reopen(&rig);
    run((rn_job){.op = RATION_REFUND}, claim(algorithm, "k", LIMIT));
    return LIMIT + used(algorithm, "k");
}

TEST(a_denied_claim_overdraws_by_at_most_one_further_limit)
{
    EACH_ALGORITHM (algorithm) {
        if (rn_holds_slots(algorithm))
            continue;
        warm_up(algorithm);
        bench_reopen(&rig);
        take(overdrawing(algorithm, 500 - WARM, RN_OVERDRAFT_IF_IT_DENIES));
        static const uint64_t charged[] = {300, 300, 100, 0};
        for (size_t i = 0; i < G_N_ELEMENTS(charged); i++) {
            rn_claim made =
                run((rn_job){0}, overdrawing(algorithm, 300, RN_OVERDRAFT_IF_IT_DENIES)).claim;
            rn_answer next =
                run((rn_job){.op = RATION_PEEK}, claim(algorithm, "k", 300)).claim.answer;
            assert_int_equal(made.answer.reason, RATION_REASON_LIMIT);
            assert_true(made.answer.overdrew);
            assert_int_equal(made.receipt.cost, charged[i]);
            assert_int_equal(made.answer.outcome.remaining, 0);
            assert_int_equal(made.answer.outcome.retry_after, next.outcome.retry_after);
        }
        assert_int_equal(used_with_overdraft(algorithm), 2 * LIMIT);
    }
}

TEST(a_cost_that_can_never_fit_overdraws_a_new_key_until_the_use_comes_back)
{
    EACH_ALGORITHM (algorithm) {
        if (rn_holds_slots(algorithm))
            continue;
        int64_t start_us = 10 * MINUTE_US * algorithm;
        set_time_us(start_us);
        rn_claim made =
            run((rn_job){0}, overdrawing(algorithm, RATION_MAX_COUNT, RN_OVERDRAFT_IF_IT_DENIES))
                .claim;
        assert_int_equal(made.answer.outcome.retry_after, RATION_NEVER);
        assert_int_equal(made.receipt.cost, 2 * LIMIT);
        set_time_us(start_us + MINUTE_US - 1);
        assert_int_equal(used(algorithm, "k"), LIMIT);
        set_time_us(start_us + (rn_algorithm_of(algorithm)->scales_use ? 2 : 1) * MINUTE_US);
        assert_int_equal(used(algorithm, "k"), 0);
    }
}

TEST(a_claim_with_room_overdraws_only_for_any_denial)
{
    take(claim(RATION_FIXED_WINDOW, "k", LIMIT));
    rn_claim claims[] = {claim(RATION_FIXED_WINDOW, "k", 1),
                         overdrawing(RATION_TOKEN_BUCKET, 5, RN_OVERDRAFT_IF_IT_DENIES),
                         overdrawing(RATION_SLIDING_LOG, 7, RN_OVERDRAFT_IF_ANY_DENIES)};
    run_job(&rig, (rn_job){.hold = &(rn_hold_id){{0}}}, claims, 3);
    assert_true(!claims[2].answer.reason && !claims[2].answer.outcome.retry_after);
    assert_int_equal(claims[2].answer.outcome.remaining, LIMIT - 7);
    run((rn_job){.vetoed = true}, overdrawing(RATION_SLIDING_LOG, 2, RN_OVERDRAFT_IF_ANY_DENIES));
    assert_int_equal(used(RATION_TOKEN_BUCKET, "k"), 0);
    assert_int_equal(used(RATION_SLIDING_LOG, "k"), 9);
}

TEST(a_peek_and_a_job_that_holds_overdrafts_back_overdraw_nothing)
{
    EACH_ALGORITHM (algorithm) {
        if (rn_holds_slots(algorithm))
            continue;
        rn_claim asked = overdrawing(algorithm, LIMIT + 1, RN_OVERDRAFT_IF_ANY_DENIES);
        assert_false(run((rn_job){.op = RATION_PEEK}, asked).claim.answer.overdrew);
        assert_false(run((rn_job){.holds_overdrafts_back = true}, asked).claim.answer.overdrew);
        assert_int_equal(used(algorithm, "k"), 0);
    }
}

TEST(a_store_puts_off_only_what_it_must)
{
    warm_up(RATION_FIXED_WINDOW);
    int put_off = 0;
    for (int i = 0; i < 5; i++) {
        rn_claim asked = claim(RATION_FIXED_WINDOW, "k", 1);
        put_off += run_job(&rig, (rn_job){.hold = &(rn_hold_id){{0}}}, &asked, 1);
    }
    if (kind == LEASES)
        assert_in_range(put_off, 0, 4);
    else
        assert_int_equal(put_off, kind == MEMORY ? 0 : 5);
    ration_store_health health = {.is_up = !rig.store->type->check_health};
    if (rig.store->type->check_health)
        rig.store->type->check_health(rig.store, &health);
    assert_true(health.is_up);
}

/* The twin tests compare all else that the script does. */
TEST(redis_undoes_as_memory_does)
{
    bench twins[2];
    bench_open(&twins[0], MEMORY);
    bench_open(&twins[1], REDIS);
    uint64_t seed = 1;
    int64_t now_us = 0;
    EACH_ALGORITHM (algorithm) {
        charge pending[2] = {0};
        for (int step = 0; step < 600; step++) {
            set_time_us(now_us += (int64_t)random_size(&seed, 0, MINUTE_US / 2));
            bool undoes = pending[0].claim.receipt.cost && one_in(&seed, 3);
            uint64_t cost = 1 + random_up_to(&seed, 200);
            rn_hold_id hold = new_hold();
            rn_answer answers[2];
            for (size_t i = 0; i < 2; i++) {
                charge made =
                    undoes ? pending[i] : (charge){claim_of(&twins[i], algorithm, "k", 997), hold};
                made.claim.cost = undoes ? made.claim.cost : cost;
                run_job(&twins[i], (rn_job){.undoes = undoes, .hold = &made.hold}, &made.claim, 1);
                answers[i] = made.claim.answer;
                if (undoes || !pending[i].claim.receipt.cost)
                    pending[i] = undoes ? (charge){0} : made;
            }
            assert_int_equal(answers[0].reason, answers[1].reason);
            assert_int_equal(answers[0].outcome.remaining, answers[1].outcome.remaining);
            assert_int_equal(answers[0].outcome.reset_after, answers[1].outcome.reset_after);
        }
    }
    bench_close(&twins[0]);
    bench_close(&twins[1]);
}

#define ON_A_STORE(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void)
{
    static const char *const names[] = {
        [MEMORY] = "memory", [JOURNAL] = "journal", [REDIS] = "Redis", [LEASES] = "leases"};
    const struct CMUnitTest tests[] = {
        ON_A_STORE(a_check_is_charged_if_it_fits),
        ON_A_STORE(the_other_operations_change_use_as_they_say),
        ON_A_STORE(a_peek_a_veto_and_a_claim_that_peeks_charge_nothing),
        ON_A_STORE(a_denial_leaves_the_other_claims_uncharged_unless_it_is_a_shadows),
        ON_A_STORE(any_of_claims_deny_only_together),
        ON_A_STORE(an_undo_leaves_the_charges_before_and_after_it),
        ON_A_STORE(an_undo_across_a_windows_edge_frees_nothing_of_the_next),
        ON_A_STORE(a_sliding_window_undoes_in_the_window_that_was_charged),
        ON_A_STORE(a_log_undoes_the_entry_that_was_charged),
        ON_A_STORE(a_bucket_undoes_only_what_has_not_drained),
        ON_A_STORE(a_charge_that_no_longer_counts_frees_nothing),
        ON_A_STORE(a_charge_from_before_a_reset_frees_nothing),
        ON_A_STORE(a_denial_starts_a_block_unless_it_is_told_not_to),
        ON_A_STORE(an_undo_ends_the_block_that_its_charge_caused),
        ON_A_STORE(an_undo_leaves_a_block_that_would_have_started_without_its_charge),
        ON_A_STORE(a_denied_claim_overdraws_by_at_most_one_further_limit),
        ON_A_STORE(a_cost_that_can_never_fit_overdraws_a_new_key_until_the_use_comes_back),
        ON_A_STORE(a_claim_with_room_overdraws_only_for_any_denial),
        ON_A_STORE(a_peek_and_a_job_that_holds_overdrafts_back_overdraw_nothing),
        ON_A_STORE(a_store_puts_off_only_what_it_must),
    };
    const struct CMUnitTest twin_tests[] = {cmocka_unit_test(redis_undoes_as_memory_does)};
    rig_start(NULL);
    int failed = cmocka_run_group_tests(twin_tests, NULL, NULL);
    for (kind = 0; kind < G_N_ELEMENTS(names); kind++)
        failed += cmocka_run_group_tests_name(names[kind], tests, NULL, NULL);
    rig_stop(NULL);
    return failed;
}
