/* Threads that race are admitted exactly up to the limit. */
#include "limiter/fixture.h"
#include "support/threads.h"

enum {
    LIMIT = 20000,
    KEYS = 20000
};

typedef struct contest {
    ration_bucket *bucket;
    ration_limiter *limiter;
    atomic_ulong admitted;
} contest;

static void drain_bucket(void *context, unsigned index)
{
    contest *shared = context;
    for (int i = 0; i < LIMIT; i++) {
        ration_result result = {0};
        if (index % 2)
            result.allowed = ration_bucket_allow(shared->bucket, 1);
        else
            ration_bucket_check(shared->bucket, 1, &result);
        shared->admitted += result.allowed;
    }
}

/* On the system's clock. With the longer period, the state outgrows one word during the race. */
TEST(on_one_bucket)
{
    const int64_t periods_ns[] = {RATION_DAY, RATION_MAX_PERIOD};
    for (size_t i = 0; i < 2; i++) {
        contest shared = {0};
        ration_options options = {.count = 1, .period_ns = periods_ns[i], .burst = LIMIT};
        assert_int_equal(ration_bucket_new(&options, &shared.bucket), RATION_OK);
        race(drain_bucket, &shared);
        assert_int_equal(shared.admitted, LIMIT);
        ration_bucket_free(shared.bucket);
    }
}

/* Only the system's clock has the short way, once it has run for a while. A peek never takes it. */
TEST(a_check_on_the_system_clock_agrees_with_the_peeks_around_it)
{
    ration_bucket *bucket = NULL;
    ration_options options = {.count = 7, .period_ns = RATION_DAY, .burst = 3 * LIMIT + 1};
    assert_int_equal(ration_bucket_new(&options, &bucket), RATION_OK);
    for (uint64_t i = 0; i < 4 * LIMIT; i++) {
        ration_result before, result, after;
        ration_bucket_peek(bucket, 3, &before);
        ration_bucket_check(bucket, 3, &result);
        ration_bucket_peek(bucket, 3, &after);
        assert_int_equal(result.allowed, i < LIMIT);
        assert_int_equal(result.remaining, i < LIMIT ? 3 * (LIMIT - 1 - i) + 1 : 1);
        /* The clock may read a little late, and so seem to step back. */
        assert_true(result.reset_after_ns >= after.reset_after_ns - RATION_MILLISECOND);
        int64_t added_ns = result.allowed ? 3 * RATION_DAY / 7 : 0;
        assert_true(result.reset_after_ns <= before.reset_after_ns + added_ns + RATION_MILLISECOND);
        assert_int_equal(result.retry_after_ns > 0, !result.allowed);
        assert_true(result.allowed || result.reset_after_ns - result.retry_after_ns -
                                              (int64_t)((3 * LIMIT - 2) * RATION_DAY / 7) + 1ULL <=
                                          2);
    }
    ration_bucket_free(bucket);
}

static void drain_key(void *context, unsigned index)
{
    (void)index;
    contest *shared = context;
    for (int i = 0; i < LIMIT; i++) {
        now_ns++;
        shared->admitted += check(shared->limiter, 1, 1).allowed;
    }
}

TEST(on_one_key)
{
    EACH_ALGORITHM (algorithm) {
        contest shared = {.limiter = new_limiter((ration_options){
                              .count = LIMIT, .period_ns = RATION_DAY, .algorithm = algorithm})};
        race(drain_key, &shared);
        assert_int_equal(shared.admitted, LIMIT);
        ration_limiter_free(shared.limiter);
    }
}

static void visit_keys(void *context, unsigned index)
{
    contest *shared = context;
    for (uint64_t i = 0; i < KEYS; i++)
        shared->admitted += check(shared->limiter, index % 2 ? i : KEYS - 1 - i, 1).allowed;
}

TEST(on_many_keys_while_the_table_grows_and_is_swept)
{
    EACH_ALGORITHM (algorithm) {
        contest shared = {.limiter = new_limiter((ration_options){.count = RACERS - 1,
                                                                  .period_ns = RATION_DAY,
                                                                  .algorithm = algorithm})};
        for (uint64_t key = KEYS; key < KEYS + KEYS / 4; key++)
            check(shared.limiter, key, 1);
        now_ns += 2 * RATION_DAY;
        race(visit_keys, &shared);
        assert_int_equal(shared.admitted, (RACERS - 1) * KEYS);
        ration_limiter_free(shared.limiter);
    }
}

TEST(at_the_cap_no_key_is_admitted_twice)
{
    contest shared = {.limiter = new_limiter((ration_options){
                          .count = 1, .period_ns = RATION_DAY, .memory_bytes = 512 << 10})};
    race(visit_keys, &shared);
    assert_in_range(shared.admitted, KEYS / 4, KEYS - 1);
    assert_int_equal(shared.admitted, usage_of(shared.limiter).keys);
    ration_limiter_free(shared.limiter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_one_bucket),
        cmocka_unit_test(a_check_on_the_system_clock_agrees_with_the_peeks_around_it),
        cmocka_unit_test(on_one_key),
        cmocka_unit_test(on_many_keys_while_the_table_grows_and_is_swept),
        cmocka_unit_test(at_the_cap_no_key_is_admitted_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
