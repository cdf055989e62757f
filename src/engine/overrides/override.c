#include "engine/overrides/override.h"

#include "core/base/arithmetic.h"

#include <sodium/utils.h>

const char *ration_override_kind_name(ration_override_kind kind)
{
    static const char *const names[] = {"limit", "exempt", "ban"};
    return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : NULL;
}

uint64_t rn_scope_of(const char *name, char **key_names)
{
    g_autofree char *key = g_strjoinv(" ", key_names);
    g_autofree char *identity = g_strconcat(name, " ", key, NULL);
    uint64_t scope;
    memcpy(&scope, rn_digest_of(ration_text_of(identity)).bytes, sizeof scope);
    return scope;
}

void rn_hash_text(crypto_generichash_state *hash, ration_text text)
{
    uint64_t size = GUINT64_TO_LE(text.size);
    crypto_generichash_update(hash, (const unsigned char *)&size, sizeof size);
    crypto_generichash_update(hash, (const unsigned char *)text.data, text.size);
}

rn_override *rn_override_new(const rn_override *figures, const char *const texts[RN_TEXT_COUNT])
{
    size_t size = sizeof *figures;
    for (size_t i = 0; i < RN_TEXT_COUNT; i++)
        size += strlen(texts[i]) + 1;
    rn_override *made = g_malloc(size);
    *made = *figures;
    made->size = (uint32_t)size;
    char *end = made->texts;
    for (size_t i = 0; i < RN_TEXT_COUNT; i++)
        end = g_stpcpy(end, texts[i]) + 1;
    return made;
}

const char *rn_override_text_of(const rn_override *override, rn_override_text which)
{
    const char *text = override->texts;
    for (unsigned i = 0; i < which; i++)
        text += strlen(text) + 1;
    return text;
}

bool rn_override_convert(rn_override_effect *effect, int64_t period_us)
{
    if (effect->kind != RATION_OVERRIDE_LIMIT)
        return true;
    rn_wide scaled = (rn_wide)effect->count * (uint64_t)period_us;
    if (period_us <= 0 || effect->period <= 0 || scaled % (uint64_t)effect->period != 0)
        return false;
    effect->count = (uint64_t)MIN(scaled / (uint64_t)effect->period, RATION_MAX_COUNT);
    effect->period = period_us;
    return true;
}

uint64_t rn_override_burst(const rn_override_effect *effect, const rn_limit *usual)
{
    if (effect->burst)
        return effect->burst;
    if (!usual)
        return effect->count;
    bool has_period = effect->period > 0 && usual->period > 0;
    rn_wide rate = (rn_wide)effect->count * (uint64_t)(has_period ? usual->period : 1);
    rn_wide usual_rate = (rn_wide)usual->count * (uint64_t)(has_period ? effect->period : 1);
    if (rate == usual_rate)
        return usual->burst;
    return rate > usual_rate ? MAX(effect->count, usual->burst) : MIN(effect->count, usual->burst);
}

rn_override_id_text rn_override_id_write(const rn_override_id *id)
{
    rn_override_id_text written;
    sodium_bin2hex(written.text, sizeof written.text, (const unsigned char *)id, sizeof *id);
    return written;
}

bool rn_override_id_read(ration_text text, rn_override_id *id)
{
    return text.size == 2 * sizeof *id && sodium_hex2bin((unsigned char *)id, sizeof *id, text.data,
                                                         text.size, NULL, NULL, NULL) == 0;
}

char *rn_override_write(const rn_override *override)
{
    const rn_override_effect *effect = &override->effect;
    g_autoptr(GVariant) stored = g_variant_ref_sink(g_variant_new(
        "(ssttxxxssss)", rn_override_id_write(&override->id).text,
        ration_override_kind_name(effect->kind), effect->count, effect->burst, effect->period,
        effect->created_us, effect->expires_us, rn_override_text_of(override, RN_TEXT_RULE),
        rn_override_text_of(override, RN_TEXT_KEY), rn_override_text_of(override, RN_TEXT_LIMIT),
        rn_override_text_of(override, RN_TEXT_NOTE)));
    return g_variant_print(stored, FALSE);
}

/* What follows reads just what g_variant_print writes, as g_variant_parse is too slow for a
 * million. Each function moves `at` past what it takes. */

static bool take(char **at, const char *expected)
{
    size_t size = strlen(expected);
    bool is_there = strncmp(*at, expected, size) == 0;
    *at += is_there ? size : 0;
    return is_there;
}

static bool take_number(char **at, int64_t *number)
{
    const char *start = *at;
    *number = g_ascii_strtoll(start, at, 10);
    return *at != start && take(at, ", ");
}

/* What follows a backslash. 0 if it is wrong. */
static gunichar take_escape(char **at)
{
    static const char letters[] = "abfnrtv\\'\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"";
    int digits = take(at, "u") ? 4 : take(at, "U") ? 8 : 0;
    if (digits == 0) {
        const char *letter = memchr(letters, **at, sizeof letters - 1);
        *at += letter != NULL;
        return letter ? (gunichar)meanings[letter - letters] : 0;
    }
    gunichar character = 0;
    for (; digits > 0 && g_ascii_isxdigit(**at); digits--)
        character = character << 4 | (gunichar)g_ascii_xdigit_value(*(*at)++);
    return digits == 0 && g_unichar_validate(character) ? character : 0;
}

/* Unescapes it in place. */
static bool take_string(char **at, const char **string, const char *after)
{
    char quote = **at;
    char *end = *at;
    *string = end;
    if (!take(at, "'") && !take(at, "\""))
        return false;
    while (**at && **at != quote) {
        if (**at != '\\') {
            *end++ = *(*at)++;
            continue;
        }
        ++*at;
        gunichar character = take_escape(at);
        if (!character)
            return false;
        end += g_unichar_to_utf8(character, end);
    }
    *end = '\0';
    return take(at, (char[]){quote, '\0'}) && take(at, after);
}

static bool read_kind(const char *name, ration_override_kind *kind)
{
    for (*kind = 0; ration_override_kind_name(*kind); ++*kind) {
        if (strcmp(name, ration_override_kind_name(*kind)) == 0)
            return true;
    }
    return false;
}

static bool has_sound_figures(const rn_override *override)
{
    const rn_override_effect *effect = &override->effect;
    return effect->count <= RATION_MAX_COUNT && effect->burst <= RATION_MAX_COUNT &&
           (effect->count > 0 || effect->burst == 0) && effect->created_us >= 0 &&
           effect->expires_us > effect->created_us &&
           effect->expires_us - effect->created_us <= RN_LONGEST_WAIT_US;
}

rn_override *rn_override_read(const char *text)
{
    g_autofree char *copy = g_strdup(text);
    char *at = copy;
    rn_override read = {0};
    rn_override_effect *effect = &read.effect;
    const char *id, *kind, *texts[RN_TEXT_COUNT];
    bool is_sound =
        g_utf8_validate(text, -1, NULL) && take(&at, "(") && take_string(&at, &id, ", ") &&
        take_string(&at, &kind, ", ") && take_number(&at, (int64_t *)&effect->count) &&
        take_number(&at, (int64_t *)&effect->burst) && take_number(&at, &effect->period) &&
        take_number(&at, &effect->created_us) && take_number(&at, &effect->expires_us);
    for (size_t i = 0; is_sound && i < RN_TEXT_COUNT; i++)
        is_sound = take_string(&at, &texts[i], i + 1 < RN_TEXT_COUNT ? ", " : ")");
    return is_sound && !*at && rn_override_id_read(ration_text_of(id), &read.id) &&
                   read_kind(kind, &effect->kind) && has_sound_figures(&read)
               ? rn_override_new(&read, texts)
               : NULL;
}
