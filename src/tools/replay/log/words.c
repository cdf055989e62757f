#include "tools/replay/log/words.h"

#include "policy/address.h"
#include "tools/replay/log/times.h"

static bool is_name_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '-' || byte == '.' || byte == '@';
}

static const char *end_of_value(const char *at, const char *end, bool is_quoted)
{
    if (is_quoted) {
        while (at < end && *at != '"')
            at += 1 + (*at == '\\' && at + 1 < end);
        return at;
    }
    while (at < end && *at != ' ' && *at != '\t')
        at += 1 + (*at == ',' && at + 1 < end);
    return at;
}

bool word_take(ration_text *rest, word *taken)
{
    const char *at = rest->data, *end = at + rest->size;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    if (at == end)
        return false;
    const char *sign = at;
    while (sign < end && is_name_byte(*sign))
        sign++;
    taken->name = (ration_text){at, sign < end && *sign == '=' ? (size_t)(sign - at) : 0};
    at = taken->name.size ? sign + 1 : at;
    taken->is_quoted = at < end && *at == '"';
    at += taken->is_quoted;
    const char *stop = end_of_value(at, end, taken->is_quoted);
    taken->value = (ration_text){at, (size_t)(stop - at)};
    stop += stop < end;
    *rest = (ration_text){stop, (size_t)(end - stop)};
    return true;
}

ration_text word_unescaped(ration_text value, fields *found)
{
    static const char letters[] = "\"\\bnrtv", bytes[] = "\"\\\b\n\r\t\v";
    char *text = fields_keep(found, value);
    size_t size = 0;
    for (const char *at = text; at < text + value.size; at++) {
        const char *letter = at[0] == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        if (letter) {
            text[size++] = bytes[letter - letters];
            at++;
        } else if (at[0] == '\\' && at[1] == 'x' && g_ascii_isxdigit(at[2]) &&
                   g_ascii_isxdigit(at[3])) {
            text[size++] = (char)(g_ascii_xdigit_value(at[2]) << 4 | g_ascii_xdigit_value(at[3]));
            at += 3;
        } else {
            text[size++] = *at;
        }
    }
    return (ration_text){text, size};
}

bool word_is_address(ration_text text)
{
    rn_address address;
    return rn_address_parse(text, &address);
}

bool word_is_bare_address(ration_text text)
{
    const char *dot = memchr(text.data, '.', text.size);
    const char *colon = memrchr(text.data, ':', text.size);
    return (dot || colon) && !(dot && colon && colon > dot) && word_is_address(text);
}

static const field_use *use_of(const vocabulary *words, ration_text name, fields *found)
{
    vocabulary_append_normal(g_string_truncate(found->name, 0), name);
    return g_hash_table_lookup(words->uses, found->name->str);
}

static void offer(const field_use *use, ration_text value, fields *found)
{
    if (memchr(value.data, '\\', value.size))
        value = word_unescaped(value, found);
    if (!times_set_aside(found, use, value))
        fields_offer_one(found, use, value);
}

bool words_read_logfmt(const vocabulary *words, ration_text line, fields *found)
{
    for (word next; word_take(&line, &next);) {
        if (next.name.size == 0)
            return false;
        for (const field_use *use = use_of(words, next.name, found); use; use = use->next)
            offer(use, next.value, found);
    }
    return fields_evidence(found, words) == EVIDENCE_STRONG;
}

/* ---- What follows Common or Combined format ---- */

/* The later, the likelier to be the duration. */
typedef enum figure {
    NO_FIGURE,
    WHOLE,
    FRACTIONAL,
    WITH_UNIT
} figure;

static figure figure_of_word(ration_text text)
{
    size_t size = 0, point_count = 0;
    for (; size < text.size && (g_ascii_isdigit(text.data[size]) || text.data[size] == '.'); size++)
        point_count += text.data[size] == '.';
    ration_text unit = rn_text_after(text, size);
    if (size == 0 || point_count > 1)
        return NO_FIGURE;
    if (unit.size == 0)
        return point_count ? FRACTIONAL : WHOLE;
    return rn_text_is(unit, "ms") || rn_text_is(unit, "s") || rn_text_is(unit, "us") ? WITH_UNIT
                                                                                     : NO_FIGURE;
}

/* The last hop is the one that a proxy wrote. In the header's usual place, even a dash is it, so
 * that some later address is not. */
static bool is_forwarded_for(const word *one, bool is_first)
{
    const char *comma = memrchr(one->value.data, ',', one->value.size);
    ration_text hop = rn_text_after(one->value, comma ? (size_t)(comma + 1 - one->value.data) : 0);
    if (is_first && one->is_quoted)
        return rn_text_is(hop, "-") || word_is_address(hop);
    return word_is_bare_address(hop);
}

/* How sure a word is to be X-Forwarded-For. A client can add words to a value that has no quotes,
 * but its proxy ends that value with a comma and the client's address. */
typedef enum claim {
    NO_CLAIM,
    BARE,
    BARE_LIST,
    QUOTED,
    QUOTED_AND_NAMED
} claim;

typedef struct forwarded {
    claim claim;
    const field_use *use;
    ration_text value;
} forwarded;

/* `use` is that of the word's name, if it names the header. */
static void weigh(const vocabulary *words, const word *one, const field_use *use, bool is_first,
                  forwarded *best)
{
    bool is_list = !one->is_quoted && memchr(one->value.data, ',', one->value.size);
    if (!use && (!words->unnamed_forwarded || (one->name.size && !is_list) ||
                 (best->claim && !is_list) || !is_forwarded_for(one, is_first)))
        return;
    claim made = is_list ? BARE_LIST : !one->is_quoted ? BARE : use ? QUOTED_AND_NAMED : QUOTED;
    if (made > best->claim || (made == BARE_LIST && best->claim == BARE_LIST))
        *best = (forwarded){made, use ? use : words->unnamed_forwarded, one->value};
}

/* What a server logs under these names is often what it rewrote the request to. */
static bool is_in_request_line(const vocabulary *words, size_t role)
{
    if (role < ROLE_ATTRIBUTES)
        return role == ROLE_TARGET || role == ROLE_QUERY;
    const rn_attribute *attribute = words->attributes->pdata[role - ROLE_ATTRIBUTES];
    return attribute->kind == RN_ATTRIBUTE_METHOD;
}

static void read_named(const vocabulary *words, const word *one, forwarded *best, fields *found)
{
    const field_use *as_header = NULL;
    for (const field_use *use = use_of(words, one->name, found); use; use = use->next) {
        if (use->role == ROLE_FORWARDED)
            as_header = use;
        else if (use->origin == NAMED_BY_FLAG || !is_in_request_line(words, use->role))
            offer(use, one->value, found);
    }
    weigh(words, one, as_header, false, best);
}

bool words_read_trailing(const vocabulary *words, ration_text rest, fields *found)
{
    forwarded header = {0};
    figure best = NO_FIGURE;
    ration_text duration = {0};
    word next;
    for (bool is_first = true; word_take(&rest, &next); is_first = false) {
        bool is_request_time = rn_text_is(next.name, "rt");
        if (next.name.size)
            read_named(words, &next, &header, found);
        if (next.name.size && !is_request_time)
            continue;
        figure kind = is_request_time ? WITH_UNIT : figure_of_word(next.value);
        if (kind > best) {
            best = kind;
            duration = next.value;
        } else if (kind == WHOLE && best == WHOLE) {
            duration.size = 0; /* several are more likely sizes, as in Apache's combinedio */
        } else if (!kind) {
            weigh(words, &next, NULL, is_first, &header);
        }
    }
    if (duration.size)
        fields_offer(found, words->unnamed_duration, duration);
    if (header.claim)
        offer(header.use, header.value, found);
    return header.claim != NO_CLAIM;
}
