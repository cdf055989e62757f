/* Four hashes at once, in the compiler's own vectors: NEON on Arm, and on x86-64 AVX2 or AVX-512,
 * which can rotate. Registers stay at 256 bits, as wider ones slow some processors' clocks. */
#include "core/base/siphash.h"

#define LANES 4

typedef uint64_t lanes __attribute__((vector_size(LANES * sizeof(uint64_t))));

#define EACH_LANE(of)                                                                              \
    {                                                                                              \
        of(0), of(1), of(2), of(3)                                                                 \
    }

RN_ALWAYS_INLINE void hash_four(const unsigned char *key, const rn_bytes *texts, uint64_t *hashes)
{
#define WHOLE_WORDS(i) (texts[i].size / 8)
#define LAST_WORD(i) rn_sip_last_word(texts[i].data, texts[i].size)
#define WORD(i) rn_sip_word((const unsigned char *)texts[i].data + 8 * done, 8)
#define WORD_IF_ANY(i) (done < WHOLE_WORDS(i) ? WORD(i) : 0)
    lanes v[] =
        RN_SIP_START((lanes){0} + rn_sip_word(key, 8), (lanes){0} + rn_sip_word(key + 8, 8));
    size_t fewest =
        RN_MIN(RN_MIN(WHOLE_WORDS(0), WHOLE_WORDS(1)), RN_MIN(WHOLE_WORDS(2), WHOLE_WORDS(3)));
    size_t most =
        RN_MAX(RN_MAX(WHOLE_WORDS(0), WHOLE_WORDS(1)), RN_MAX(WHOLE_WORDS(2), WHOLE_WORDS(3)));
    size_t done = 0;
    for (; done < fewest; done++) {
        lanes word = EACH_LANE(WORD);
        RN_SIP_TAKE(v, word);
    }
    /* A lane whose text has no more whole words waits for the others. */
    for (; done < most; done++) {
        lanes word = EACH_LANE(WORD_IF_ANY);
        lanes waits = (lanes)((lanes)EACH_LANE(WHOLE_WORDS) <= done);
        lanes before[] = {v[0], v[1], v[2], v[3]};
        RN_SIP_TAKE(v, word);
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            v[i] = (before[i] & waits) | (v[i] & ~waits);
    }
    lanes last = EACH_LANE(LAST_WORD);
    RN_SIP_TAKE(v, last);
    lanes result = RN_SIP_END(v);
    memcpy(hashes, &result, sizeof result);
}

static void hash_singly(const unsigned char *key, const rn_bytes *texts, size_t count,
                        uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++)
        hashes[i] = rn_siphash(key, texts[i].data, texts[i].size);
}

#define VECTOR_FORM(name)                                                                          \
    static void name(const unsigned char *key, const rn_bytes *texts, size_t count,                \
                     uint64_t *hashes)                                                             \
    {                                                                                              \
        size_t rest = count % LANES;                                                               \
        hash_singly(key, texts, rest, hashes);                                                     \
        for (size_t i = rest; i < count; i += LANES)                                               \
            hash_four(key, texts + i, hashes + i);                                                 \
    }

static bool always(void)
{
    return true;
}

// clang-format off
#if defined(__x86_64__)
__attribute__((target("avx512vl,bmi2"))) VECTOR_FORM(hash_in_avx512)
__attribute__((target("avx2,bmi2"))) VECTOR_FORM(hash_in_avx2)

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512vl") && has_avx2();
}
#elif defined(__aarch64__)
VECTOR_FORM(hash_in_neon)
#endif

const rn_siphash_form rn_siphash_forms[] = {
#if defined(__x86_64__)
    {"AVX-512", has_avx512, hash_in_avx512},
    {"AVX2", has_avx2, hash_in_avx2},
#elif defined(__aarch64__)
    {"NEON", always, hash_in_neon},
#endif
    {"scalar", always, hash_singly},
    {0},
};
// clang-format on

void rn_siphash_many(const unsigned char *key, const rn_bytes *texts, size_t count,
                     uint64_t *hashes)
{
    const rn_siphash_form *form = rn_siphash_forms;
    while (!form->runs_here())
        form++;
    form->hash(key, texts, count, hashes);
}
