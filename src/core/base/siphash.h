/* SipHash-2-4, whose values state files hold. A call into libsodium takes half as long again for a
 * short text, and cannot hash several at once. */
#ifndef RATION_CORE_BASE_SIPHASH_H
#define RATION_CORE_BASE_SIPHASH_H

#include "core/base/arithmetic.h"

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define RN_SIPHASH_KEY_SIZE 16

typedef struct rn_bytes {
    const void *data; /* may be NULL if there are none */
    size_t size;
} rn_bytes;

/* Gives each text the hash of rn_siphash, several at once where the processor can. */
void rn_siphash_many(const unsigned char *key, const rn_bytes *texts, size_t count,
                     uint64_t *hashes);

/* The forms of that, fastest first, up to one with no name. */
typedef struct rn_siphash_form {
    const char *name;
    bool (*runs_here)(void);
    __typeof__(rn_siphash_many) *hash;
} rn_siphash_form;

extern const rn_siphash_form rn_siphash_forms[];

/* The steps are macros so that `v` may be four words, or four vectors of them. */
#define RN_SIP_TURN(x, bits) ((x) << (bits) | (x) >> (64 - (bits)))
#define RN_SIP_MIX(a, b, bits) ((a) += (b), (b) = RN_SIP_TURN(b, bits) ^ (a))
#define RN_SIP_ROUND(v)                                                                            \
    (RN_SIP_MIX((v)[0], (v)[1], 13), RN_SIP_MIX((v)[2], (v)[3], 16),                               \
     (v)[0] = RN_SIP_TURN((v)[0], 32), RN_SIP_MIX((v)[0], (v)[3], 21),                             \
     RN_SIP_MIX((v)[2], (v)[1], 17), (v)[2] = RN_SIP_TURN((v)[2], 32))
#define RN_SIP_START(k0, k1)                                                                       \
    {                                                                                              \
        (k0) ^ 0x736f6d6570736575, (k1) ^ 0x646f72616e646f6d, (k0) ^ 0x6c7967656e657261,           \
            (k1) ^ 0x7465646279746573                                                              \
    }
#define RN_SIP_TAKE(v, word) ((v)[3] ^= (word), RN_SIP_ROUND(v), RN_SIP_ROUND(v), (v)[0] ^= (word))
#define RN_SIP_END(v)                                                                              \
    ((v)[2] ^= 0xff, RN_SIP_ROUND(v), RN_SIP_ROUND(v), RN_SIP_ROUND(v), RN_SIP_ROUND(v),           \
     (v)[0] ^ (v)[1] ^ (v)[2] ^ (v)[3])

RN_ALWAYS_INLINE uint64_t rn_sip_word(const unsigned char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return le64toh(word);
}

/* The bytes after the whole words, and the size. Reads overlap, and never leave the text. */
RN_ALWAYS_INLINE uint64_t rn_sip_last_word(const unsigned char *text, size_t size)
{
    uint64_t word = 0;
    if (size >= 8)
        word = rn_sip_word(text + size - 8, 8) >> 8 >> (56 - size % 8 * 8);
    else if (size >= 4)
        word = rn_sip_word(text, 4) | rn_sip_word(text + size - 4, 4) << (size - 4) * 8;
    else if (size)
        word = text[0] | text[size / 2] << size / 2 * 8 | text[size - 1] << (size - 1) * 8;
    return word | (uint64_t)size << 56;
}

RN_ALWAYS_INLINE uint64_t rn_siphash(const unsigned char *key, const void *data, size_t size)
{
    const unsigned char *text = data;
    uint64_t v[] = RN_SIP_START(rn_sip_word(key, 8), rn_sip_word(key + 8, 8));
    uint64_t last = rn_sip_last_word(text, size);
    for (size_t done = 0; done + 8 <= size; done += 8) {
        uint64_t word = rn_sip_word(text + done, 8);
        RN_SIP_TAKE(v, word);
    }
    RN_SIP_TAKE(v, last);
    return RN_SIP_END(v);
}

#endif
