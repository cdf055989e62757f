/* Texts that may hold any bytes: comparing them, keying tables by them and showing them safely. */
#ifndef RATION_UTIL_TEXT_TEXT_H
#define RATION_UTIL_TEXT_TEXT_H

#include <glib.h>
#include <ration/engine.h>

#define RN_QUOTE_SIZE 128

/* Returned by value, so that rn_quote(text).text can be passed straight to a printf. */
typedef struct rn_quoted {
    char text[RN_QUOTE_SIZE];
} rn_quoted;

/* In double quotes, on one line, valid UTF-8, with anything unprintable escaped, and cut short. */
rn_quoted rn_quote(ration_text text);

/* How much of a secret may be shown: a few bytes from its start, and never all of it. The start of
 * a bearer token comes after its scheme. */
#define RN_SECRET_PREFIX_BYTES 4 /* at most */
ration_text rn_secret_prefix(ration_text secret);

/* Shown as that start, "..." and a digest, which is the same on every node and tells two secrets
 * apart. A short secret gets few hex digits, as more would be enough to work it out. */
#define RN_LEAST_MASK_DIGITS 2
#define RN_MOST_MASK_DIGITS 6
typedef struct rn_mask {
    ration_text start;
    char digest[RN_MOST_MASK_DIGITS + 1];
} rn_mask;

rn_mask rn_mask_of(ration_text secret);

/* Whether a text has that form, as when it was copied from where it is shown. */
bool rn_is_mask(ration_text text);

/* Appends all of `text`, escaped as by rn_quote. */
void rn_append_escaped(GString *out, ration_text text);

/* Without the ASCII white space at either end. */
ration_text rn_text_trim(ration_text text);

/* A table whose keys are `ration_text *`, which it does not own. The hash is seeded but not
 * cryptographic, so fill it from files only. Looking up a client's text is safe and allocates
 * nothing. */
GHashTable *rn_text_table_new(GDestroyNotify free_value);

/* The hash of those tables. It stays the same once the first has been made. */
guint rn_text_hash(ration_text text);
uint64_t rn_text_wide_hash(ration_text text);

/* Comes before the first hash. Making a table does it. */
void rn_text_hash_seed(void);

/* Most are names of a few bytes, for which two overlapping words cost less than a call. */
static inline bool rn_text_equal(ration_text a, ration_text b)
{
    size_t size = a.size;
    if (size != b.size)
        return false;
    if (!__builtin_constant_p(b.size) && size >= 4 && size <= 8)
        return !memcmp(a.data, b.data, 4) && !memcmp(a.data + size - 4, b.data + size - 4, 4);
    return size == 0 || (a.data[0] == b.data[0] && memcmp(a.data, b.data, size) == 0);
}

static inline bool rn_text_is(ration_text text, const char *word)
{
    return rn_text_equal(text, ration_text_of(word));
}

/* As rn_text_is, in any ASCII letter case. */
static inline bool rn_text_spells(ration_text text, const char *word)
{
    return text.size == strlen(word) &&
           (rn_text_is(text, word) || g_ascii_strncasecmp(text.data, word, text.size) == 0);
}

static inline bool rn_is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* What follows the first `count` bytes. */
static inline ration_text rn_text_after(ration_text text, size_t count)
{
    return (ration_text){text.data + count, text.size - count};
}

/* What precedes the first `byte`, or all of the text. */
static inline ration_text rn_text_before(ration_text text, char byte)
{
    const char *found = memchr(text.data, byte, text.size);
    return (ration_text){text.data, found ? (size_t)(found - text.data) : text.size};
}

#endif
