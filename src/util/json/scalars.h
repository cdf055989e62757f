/* The reader's strings and numbers. Each function takes the start of one in the reader's copy, and
 * gives what follows it, or NULL if it is malformed. The copy ends in RN_JSON_PADDING NULs, at
 * which every loop stops, so none counts bytes. */
#ifndef RATION_UTIL_JSON_SCALARS_H
#define RATION_UTIL_JSON_SCALARS_H

#include "util/json/reader.h"

#define RN_JSON_PADDING 8

char *rn_json_take_number(char *at, rn_json *value);

/* Goes on from `at`, the first byte of the string that is not plain. Escapes are decoded in place.
 */
char *rn_json_finish_string(char *at, ration_text *text);

/* The first quote, backslash, control character or byte beyond ASCII, sought eight at a time. A
 * borrow may flag a byte wrongly, but only after one that is flagged rightly. */
static inline char *rn_json_skip_plain(char *at)
{
    const uint64_t each = UINT64_MAX / 255;
    for (;; at += sizeof(uint64_t)) {
        uint64_t bytes;
        memcpy(&bytes, at, sizeof bytes);
        bytes = GUINT64_FROM_LE(bytes);
        uint64_t quotes_and_controls = (bytes ^ (each * (' ' ^ '"'))) - each * (' ' + 1);
        uint64_t backslashes = (bytes ^ (each * '\\')) - each;
        uint64_t flags = (quotes_and_controls | backslashes | bytes) & (each * 0x80);
        if (flags)
            return at + (unsigned)__builtin_ctzll(flags) / 8;
    }
}

static inline char *rn_json_take_string(char *quote, ration_text *text)
{
    char *start = quote + 1, *stop = rn_json_skip_plain(start);
    *text = (ration_text){start, (size_t)(stop - start)};
    if (G_UNLIKELY(*stop != '"'))
        return rn_json_finish_string(stop, text);
    *stop = '\0';
    return stop + 1;
}

#endif
