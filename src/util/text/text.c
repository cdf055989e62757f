#include "util/text/text.h"

#include <sodium.h>

#define LONGEST_ESCAPE sizeof "\\U0010ffff"
#define QUOTED_BYTES 64

/* Writes the first character of `text` as it may be shown, and returns how many bytes it took. */
static size_t escape_first(ration_text text, char shown[LONGEST_ESCAPE])
{
    static const char special[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    const char *found = memchr(special, text.data[0], sizeof special - 1);
    if (found) {
        g_snprintf(shown, LONGEST_ESCAPE, "\\%c", letters[found - special]);
        return 1;
    }
    gunichar character = g_utf8_get_char_validated(text.data, (gssize)text.size);
    if (!g_unichar_validate(character)) {
        g_snprintf(shown, LONGEST_ESCAPE, "\\x%02x", (unsigned char)text.data[0]);
        return 1;
    }
    int size = g_unichar_to_utf8(character, shown);
    shown[size] = '\0';
    if (!g_unichar_isprint(character) || (character != ' ' && g_unichar_isspace(character))) {
        if (character < 0x80)
            g_snprintf(shown, LONGEST_ESCAPE, "\\x%02x", character);
        else if (character < 0x10000)
            g_snprintf(shown, LONGEST_ESCAPE, "\\u%04x", character);
        else
            g_snprintf(shown, LONGEST_ESCAPE, "\\U%08x", character);
    }
    return (size_t)size;
}

rn_quoted rn_quote(ration_text text)
{
    rn_quoted quoted = {"\""};
    size_t size = 1;
    while (text.size > 0 && size <= QUOTED_BYTES) {
        text = rn_text_after(text, escape_first(text, quoted.text + size));
        size += strlen(quoted.text + size);
    }
    g_strlcpy(quoted.text + size, text.size > 0 ? "...\"" : "\"", sizeof quoted.text - size);
    return quoted;
}

void rn_append_escaped(GString *out, ration_text text)
{
    while (text.size > 0) {
        char shown[LONGEST_ESCAPE];
        text = rn_text_after(text, escape_first(text, shown));
        g_string_append(out, shown);
    }
}

static ration_text without_scheme(ration_text secret)
{
    ration_text scheme = {secret.data, MIN(secret.size, strlen("Bearer "))};
    return rn_text_spells(scheme, "Bearer ") ? rn_text_after(secret, scheme.size) : secret;
}

ration_text rn_secret_prefix(ration_text secret)
{
    secret = without_scheme(secret);
    size_t size = MIN(secret.size / 4, RN_SECRET_PREFIX_BYTES);
    while (size > 0 && ((unsigned char)secret.data[size] & 0xc0) == 0x80)
        size--;
    return (ration_text){secret.data, size};
}

rn_mask rn_mask_of(ration_text secret)
{
    static const unsigned char key[crypto_shorthash_KEYBYTES];
    rn_mask mask = {.start = rn_secret_prefix(secret)};
    secret = without_scheme(secret);
    unsigned char hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const unsigned char *)secret.data, secret.size, key);
    sodium_bin2hex(mask.digest, sizeof mask.digest, hash, RN_MOST_MASK_DIGITS / 2);
    mask.digest[CLAMP(secret.size / 3, RN_LEAST_MASK_DIGITS, RN_MOST_MASK_DIGITS)] = '\0';
    return mask;
}

bool rn_is_mask(ration_text text)
{
    text = without_scheme(text);
    size_t end = text.size;
    while (end && text.size - end < RN_MOST_MASK_DIGITS && g_ascii_isxdigit(text.data[end - 1]))
        end--;
    return end >= 3 && end <= RN_SECRET_PREFIX_BYTES + 3 &&
           memcmp(text.data + end - 3, "...", 3) == 0;
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

ration_text rn_text_trim(ration_text text)
{
    while (text.size > 0 && is_space(text.data[0]))
        text = rn_text_after(text, 1);
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

static uint64_t mix(uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)word * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Set before the first table is made. A lookup's keys may be names that customers chose. */
static uint64_t hash_seed;

static inline uint64_t hash_of(ration_text text)
{
    uint64_t hash = mix(hash_seed ^ text.size);
    uint64_t word;
    for (; text.size >= sizeof word; text = rn_text_after(text, sizeof word)) {
        memcpy(&word, text.data, sizeof word);
        hash = mix(hash ^ word);
    }
    word = 0;
    for (size_t i = 0; i < text.size; i++)
        word = word << 8 | (unsigned char)text.data[i];
    return mix(hash ^ word);
}

guint rn_text_hash(ration_text text)
{
    uint64_t hash = hash_of(text);
    return (guint)(hash ^ hash >> 32);
}

/* Once more, so that the last bytes of the text reach every bit. */
uint64_t rn_text_wide_hash(ration_text text)
{
    return mix(hash_of(text));
}

static guint hash_text(gconstpointer key)
{
    return rn_text_hash(*(const ration_text *)key);
}

static gboolean equal_texts(gconstpointer a, gconstpointer b)
{
    return rn_text_equal(*(const ration_text *)a, *(const ration_text *)b);
}

void rn_text_hash_seed(void)
{
    static gsize is_seeded;
    if (g_once_init_enter(&is_seeded)) {
        hash_seed = (uint64_t)g_random_int() << 32 | g_random_int();
        g_once_init_leave(&is_seeded, true);
    }
}

GHashTable *rn_text_table_new(GDestroyNotify free_value)
{
    rn_text_hash_seed();
    return g_hash_table_new_full(hash_text, equal_texts, NULL, free_value);
}
