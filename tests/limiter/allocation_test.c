/* Allocations, counted and made to fail through the linker's --wrap. */
#include "limiter/fixture.h"

#include <limits.h>

static long allocations;
static long first_failure = LONG_MAX;
static long last_failure;
static long failures;
static long failed_shrinks;
static long blocks_held;
static bool spared; /* allocations are neither numbered nor failed */

static bool must_fail(void)
{
    if (spared)
        return false;
    long number = allocations++;
    bool fails = number >= first_failure && number <= last_failure;
    failures += fails;
    return fails;
}

static void *hold(void *block)
{
    blocks_held += block != NULL;
    return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__wrap_aligned_alloc(size_t alignment, size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_realloc(void *block, size_t size);
void __real_free(void *block);
void __wrap_free(void *block);

void *__wrap_malloc(size_t size)
{
    return must_fail() ? NULL : hold(__real_malloc(size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return must_fail() ? NULL : hold(__real_aligned_alloc(alignment, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (!must_fail())
        return __real_realloc(block, size);
    failed_shrinks++;
    return NULL;
}

void __wrap_free(void *block)
{
    blocks_held -= block != NULL;
    __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier)

enum {
    KEYS = 130,
    LIMIT = 70,
    BUSY_KEY = 3 * KEYS
};

/* A limiter whose allocations fail, and a twin that is given only what the first one recorded. */
typedef struct pair {
    ration_limiter *tested;
    ration_limiter *twin;
} pair;

static void operate(const pair *both, ration_op op, uint64_t key, uint64_t cost)
{
    now_ns++;
    ration_item item = {&key, sizeof key, cost, .op = op};
    ration_result actual;
    long failures_before = failures;
    assert_int_equal(ration_limiter_batch(both->tested, &item, 1, &actual), RATION_OK);
    if (actual.reason == RATION_REASON_CAPACITY || actual.uncounted) {
        assert_true(failures > failures_before);
        assert_int_equal(actual.allowed, op == RATION_CHARGE);
        return;
    }
    ration_result expected;
    spared = true;
    ration_limiter_batch(both->twin, &item, 1, &expected);
    spared = false;
    assert_int_equal(actual.allowed, expected.allowed);
    assert_int_equal(actual.remaining, expected.remaining);
}

static void use_keys(const pair *both, uint64_t first, uint64_t count)
{
    for (uint64_t key = first; key < first + count; key++) {
        operate(both, RATION_CHECK, key, LIMIT / 2);
        operate(both, key % 2 ? RATION_CHECK : RATION_CHARGE, key, LIMIT / 2);
        operate(both, RATION_CHECK, key, 1);
    }
}

/* Splits segments, grows a long log, and then has a sweep drop keys and shrink that log. */
static void exercise(const pair *both)
{
    use_keys(both, 0, KEYS);
    now_ns = RATION_DAY * 3 / 4;
    for (int i = 0; i <= LIMIT; i++)
        operate(both, RATION_CHECK, BUSY_KEY, 1);
    operate(both, RATION_REFUND, BUSY_KEY, LIMIT - 2);
    now_ns = RATION_DAY * 3 / 2;
    use_keys(both, KEYS, (uint64_t)2 * KEYS);
    for (uint64_t key = 0; key <= BUSY_KEY; key++)
        operate(both, RATION_PEEK, key, 1);
}

/* Returns how many allocations failed. */
static long run_with_failures(ration_algorithm algorithm, long first, long last)
{
    ration_options options = {LIMIT, RATION_DAY, .algorithm = algorithm,
                              .clock = virtual_clock(&now_ns)};
    blocks_held = allocations = failures = 0;
    first_failure = first;
    last_failure = last;
    spared = true;
    pair both = {.twin = new_limiter(options)};
    spared = false;
    ration_status status = ration_limiter_new(&options, &both.tested);
    assert_int_equal(status, failures ? RATION_ERROR_MEMORY : RATION_OK);
    assert_int_equal(both.tested != NULL, status == RATION_OK);
    if (both.tested)
        exercise(&both);
    ration_limiter_free(both.tested);
    ration_limiter_free(both.twin);
    assert_int_equal(blocks_held, 0);
    first_failure = LONG_MAX;
    return failures;
}

TEST(the_nth_allocation_may_fail_alone_or_with_all_after_it)
{
    EACH_ALGORITHM (algorithm) {
        long number = 0;
        while (run_with_failures(algorithm, number, number) +
                   run_with_failures(algorithm, number, LONG_MAX) >
               0)
            number++;
        assert_true(number > 10);
    }
    assert_true(failed_shrinks > 0);
}

TEST(a_bucket_that_cannot_be_allocated_is_an_error)
{
    allocations = first_failure = last_failure = 0;
    ration_bucket *bucket = NULL;
    assert_int_equal(ration_bucket_new(&(ration_options){1, .period_ns = RATION_DAY}, &bucket),
                     RATION_ERROR_MEMORY);
    assert_null(bucket);
    first_failure = LONG_MAX;
}

TEST(the_steady_state_allocates_nothing)
{
    EACH_ALGORITHM (algorithm) {
        ration_limiter *limiter =
            new_limiter((ration_options){LIMIT, RATION_DAY, .algorithm = algorithm});
        for (int round = 0; round < 5; round++) {
            allocations = 0;
            now_ns += 2 * RATION_DAY;
            for (uint64_t step = 0; step < (uint64_t)KEYS * (LIMIT + 1); step++) {
                now_ns++;
                assert_int_equal(check(limiter, step % KEYS, 1).allowed, step / KEYS < LIMIT);
            }
            assert_int_equal(allocations > 0, round == 0);
        }
        ration_limiter_free(limiter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nth_allocation_may_fail_alone_or_with_all_after_it),
        cmocka_unit_test(a_bucket_that_cannot_be_allocated_is_an_error),
        cmocka_unit_test(the_steady_state_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
