/* State files hold these hashes, so every form must give libsodium's. */
#include "core/base/siphash.h"
#include "support/random.h"
#include "support/test.h"

#include <sodium.h>
#include <stdlib.h>

#define LONGEST 300 /* past the size's one byte */
#define MOST_TEXTS 11

static unsigned char key[RN_SIPHASH_KEY_SIZE];

/* In a block of its own size, so that the sanitizers see any read past it. */
static rn_bytes new_text(size_t size)
{
    unsigned char *bytes = size ? malloc(size) : NULL;
    if (size)
        randombytes_buf_deterministic(
            bytes, size, (unsigned char[randombytes_SEEDBYTES]){(unsigned char)size, key[0]});
    return (rn_bytes){bytes, size};
}

static void check(const rn_bytes *texts, size_t count)
{
    uint64_t expected[MOST_TEXTS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        crypto_shorthash_siphash24((unsigned char *)&expected[i],
                                   texts[i].size ? texts[i].data : "", texts[i].size, key);
        assert_int_equal(rn_siphash(key, texts[i].data, texts[i].size), expected[i]);
    }
    for (const rn_siphash_form *form = rn_siphash_forms; form->name; form++) {
        if (!form->runs_here())
            continue;
        uint64_t hashes[MOST_TEXTS + 1] = {0};
        form->hash(key, texts, count, hashes);
        assert_memory_equal(hashes, expected, sizeof hashes);
    }
}

static void every_form_agrees_at_every_size(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t size = 0; size <= LONGEST; size++) {
        for (size_t count = 0; count <= MOST_TEXTS; count++) {
            rn_bytes texts[MOST_TEXTS];
            for (size_t i = 0; i < sizeof key; i++)
                key[i] = (unsigned char)random_up_to(&seed, 255);
            for (size_t i = 0; i < count; i++, key[0]++)
                texts[i] = new_text(count % 2 && one_in(&seed, 2) ? random_up_to(&seed, 40) : size);
            check(texts, count);
            for (size_t i = 0; i < count; i++)
                free((void *)texts[i].data);
        }
    }
}

static void an_inverse_gives_the_exact_quotient(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 100000; round++) {
        uint64_t divisor = random_size(&seed, 1, UINT64_MAX);
        uint64_t any = random_up_to(&seed, UINT64_MAX - 1);
        uint64_t multiple = any - any % divisor;
        const uint64_t dividends[] = {0, any, multiple, multiple - 1, divisor, UINT64_MAX};
        for (size_t i = 0; i < sizeof dividends / sizeof *dividends; i++)
            assert_int_equal(rn_quotient(dividends[i], rn_divisor_of(divisor)),
                             dividends[i] / divisor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_agrees_at_every_size),
        cmocka_unit_test(an_inverse_gives_the_exact_quotient),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
