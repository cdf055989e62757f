/* What every target shares. A target aborts when a property does not hold. */
#ifndef RATION_TESTS_FUZZ_FUZZ_H
#define RATION_TESTS_FUZZ_FUZZ_H

#include "util/text/text.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))

static inline _Noreturn void fuzz_fail(const char *file, int line, const char *property)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}

/* Fit for a log or a terminal: valid UTF-8, and no control character other than those allowed. */
static inline bool is_printable(const char *text, const char *allowed)
{
    for (const char *next = text; *next; next++) {
        if (g_ascii_iscntrl(*next) && !strchr(allowed, *next))
            return false;
    }
    return text[0] && g_utf8_validate(text, -1, NULL);
}

/* Zero if there is none. */
static inline uint8_t take_byte(ration_text *rest)
{
    uint8_t byte = rest->size ? (uint8_t)rest->data[0] : 0;
    *rest = rn_text_after(*rest, MIN(rest->size, 1));
    return byte;
}

/* Takes what precedes the first `byte`, or all of the text, and drops that byte. */
static inline ration_text take_until(ration_text *rest, char byte)
{
    ration_text taken = rn_text_before(*rest, byte);
    *rest = rn_text_after(*rest, MIN(taken.size + 1, rest->size));
    return taken;
}

/* A block of just that size, for the caller to free(), so that a read past either end is caught. */
static inline char *exact_copy(ration_text text)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): glibc gives a block of no bytes. */
    char *copy = malloc(text.size);
    require(copy);
    return memcpy(copy, text.data, text.size);
}

/* Choices that follow from the input alone, so that a finding repeats. */
static inline uint64_t seed_of(ration_text input)
{
    uint64_t seed = input.size;
    for (size_t i = 0; i < input.size; i++)
        seed = seed * 1000003 + (unsigned char)input.data[i];
    return seed;
}

#endif
