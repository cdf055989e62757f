/* Arguments, errors and batches. */
#include "limiter/fixture.h"
#include "support/random.h"

#include <string.h>

TEST(wrong_options_are_named)
{
    static const struct {
        ration_options options;
        ration_status status;
        const char *word;
    } cases[] = {
        {{.count = 1}, RATION_ERROR_PERIOD, "period"},
        {{.count = 1, .period_ns = 60}, RATION_ERROR_PERIOD, "nanoseconds"},
        {{.count = 1, .period_ns = RATION_MAX_PERIOD + 1}, RATION_ERROR_PERIOD, "400 days"},
        {{.count = RATION_MAX_COUNT + 1, .period_ns = RATION_DAY}, RATION_ERROR_COUNT, "count"},
        {{1, RATION_DAY, .burst = RATION_MAX_COUNT + 1}, RATION_ERROR_BURST, "burst"},
        {{0, RATION_DAY, .burst = 1}, RATION_ERROR_BURST, "burst"},
        {{1, RATION_DAY, 2, .algorithm = RATION_FIXED_WINDOW}, RATION_ERROR_BURST, "bucket"},
        {{1, RATION_DAY, .algorithm = RATION_CONCURRENCY}, RATION_ERROR_ALGORITHM, "concurrency"},
        {{1, RATION_DAY, .memory_bytes = 256}, RATION_ERROR_MEMORY_CAP, "64 KiB"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ration_limiter *limiter = (ration_limiter *)cases;
        assert_int_equal(ration_limiter_new(&cases[i].options, &limiter), cases[i].status);
        assert_null(limiter);
        assert_non_null(strstr(ration_status_text(cases[i].status), cases[i].word));
    }
    ration_bucket *bucket = NULL;
    ration_options window = {1, RATION_DAY, .algorithm = RATION_FIXED_WINDOW};
    assert_int_equal(ration_bucket_new(&window, &bucket), RATION_ERROR_ALGORITHM);
    assert_int_equal(ration_bucket_new(NULL, &bucket), RATION_ERROR_ARGUMENT);
}

TEST(a_wrong_call_is_not_allowed_and_changes_nothing)
{
    ration_limiter *limiter = new_limiter((ration_options){.count = 5, .period_ns = RATION_DAY});
    uint64_t key = 1;
    ration_result result = {.allowed = true};
    assert_int_equal(ration_limiter_charge(limiter, &key, sizeof key, UINT64_MAX, &result),
                     RATION_ERROR_COST);
    assert_false(result.allowed);
    assert_int_equal(ration_limiter_check(limiter, NULL, 1, 1, NULL), RATION_ERROR_ARGUMENT);
    assert_int_equal(ration_limiter_check(NULL, "", 0, 1, NULL), RATION_ERROR_ARGUMENT);

    ration_item items[] = {{.key = &key, .key_size = sizeof key}, {.op = RATION_RELEASE}};
    ration_result results[2] = {{.allowed = true}, {.allowed = true}};
    assert_int_equal(ration_limiter_batch(limiter, items, 2, results), RATION_ERROR_ARGUMENT);
    assert_false(results[0].allowed || results[1].allowed);
    assert_int_equal(peek(limiter, key).remaining, 5);
    ration_limiter_free(limiter);
}

TEST(a_key_is_its_bytes_and_its_length)
{
    ration_limiter *limiter = new_limiter((ration_options){.count = 1, .period_ns = RATION_DAY});
    ration_result result;
    for (int round = 0; round < 2; round++) {
        for (size_t size = 0; size < 4; size++) {
            ration_limiter_check(limiter, "\0\0\0", size, 1, &result);
            assert_int_equal(result.allowed, round == 0);
        }
    }
    assert_int_equal(ration_limiter_check(limiter, NULL, 0, 1, &result), RATION_OK);
    assert_false(result.allowed);
    ration_limiter_free(limiter);
}

TEST(options_of_a_later_version_are_refused)
{
    ration_options options = {.count = 1, .period_ns = RATION_DAY, .reserved[7] = 1};
    ration_bucket *bucket = NULL;
    ration_limiter *limiter = NULL;
    assert_int_equal(ration_bucket_new(&options, &bucket), RATION_ERROR_ARGUMENT);
    assert_int_equal(ration_limiter_new(&options, &limiter), RATION_ERROR_ARGUMENT);
}

TEST(a_bucket_of_zero_denies_everything)
{
    ration_bucket *bucket = NULL;
    assert_int_equal(ration_bucket_new(&(ration_options){.period_ns = RATION_DAY}, &bucket), 0);
    ration_result result;
    ration_bucket_wait(bucket, 0, INT64_MAX, &result);
    assert_int_equal(result.retry_after_ns, RATION_NEVER);
    assert_false(result.allowed || ration_bucket_allow(bucket, 0));
    ration_bucket_free(bucket);
}

TEST(a_batch_answers_like_single_calls)
{
    enum {
        MOST = 100
    };
    static ration_status (*const calls[])(ration_limiter *, const void *, size_t, uint64_t,
                                          ration_result *) = {
        ration_limiter_check, ration_limiter_peek, ration_limiter_charge, ration_limiter_refund};
    EACH_ALGORITHM (algorithm) {
        ration_options options = {.count = 5, .period_ns = RATION_SECOND, .algorithm = algorithm};
        ration_limiter *batched = new_limiter(options);
        ration_limiter *single = new_limiter(options);
        uint64_t seed = 3;
        for (size_t count = 0; count <= MOST; count++) {
            now_ns += 70 * RATION_MILLISECOND;
            uint64_t keys[MOST];
            ration_item items[MOST];
            ration_result results[MOST];
            for (size_t i = 0; i < count; i++) {
                keys[i] = random_size(&seed, 0, 500);
                items[i] = (ration_item){&keys[i], sizeof keys[i], random_up_to(&seed, 3),
                                         .op = (ration_op)random_size(&seed, 0, RATION_REFUND)};
            }
            assert_int_equal(ration_limiter_batch(batched, items, count, results), RATION_OK);
            for (size_t i = 0; i < count; i++) {
                ration_result result;
                uint64_t cost = items[i].cost ? items[i].cost : 1;
                calls[items[i].op](single, &keys[i], sizeof keys[i], cost, &result);
                assert_int_equal(results[i].remaining, result.remaining);
                assert_int_equal(results[i].retry_after_ns, result.retry_after_ns);
                assert_int_equal(results[i].reset_after_ns, result.reset_after_ns);
            }
        }
        ration_limiter_free(batched);
        ration_limiter_free(single);
    }
}

TEST(injected_times_out_of_range_do_not_overflow)
{
    EACH_ALGORITHM (algorithm) {
        ration_limiter *limiter = new_limiter(
            (ration_options){.count = 1, .period_ns = RATION_MAX_PERIOD, .algorithm = algorithm});
        static const int64_t times_ns[] = {INT64_MIN, INT64_MAX};
        for (size_t i = 0; i < 2; i++) {
            now_ns = times_ns[i];
            assert_true(check(limiter, 1, 1).allowed);
            assert_in_range(check(limiter, 1, 1).retry_after_ns, 1, 2 * RATION_MAX_PERIOD);
        }
        ration_limiter_free(limiter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_options_are_named),
        cmocka_unit_test(a_wrong_call_is_not_allowed_and_changes_nothing),
        cmocka_unit_test(a_key_is_its_bytes_and_its_length),
        cmocka_unit_test(options_of_a_later_version_are_refused),
        cmocka_unit_test(a_bucket_of_zero_denies_everything),
        cmocka_unit_test(a_batch_answers_like_single_calls),
        cmocka_unit_test(injected_times_out_of_range_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
