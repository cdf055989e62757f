/* The ways in which a person is named: by credentials, an email address or a phone number. */
#include "policy/spelling.h"

#include <unistr.h>

#define BEARER "Bearer"
#define GMAIL "@gmail.com"

/* Schemes ignore case, and stored counters are under the usual spelling. Any other stays as it is.
 */
static const char *const schemes[] = {BEARER, "Basic",  "Token", "ApiKey", "Api-Key",
                                      "Bot",  "Digest", "DPoP",  "JWT",    "Negotiate",
                                      "NTLM", "OAuth",  "SSWS",  NULL};

static const char *usual_spelling(ration_text scheme)
{
    const char *const *known = schemes;
    while (*known && !rn_text_spells(scheme, *known))
        known++;
    return *known;
}

void rn_spelling_credentials(rn_value *value)
{
    ration_text whole = rn_text_trim(value->text), scheme = {whole.data, 0};
    while (scheme.size < whole.size && !g_ascii_isspace(whole.data[scheme.size]))
        scheme.size++;
    ration_text token = rn_text_trim(rn_text_after(whole, scheme.size));
    const char *usual = usual_spelling(scheme);
    if (!token.size && (usual || !scheme.size)) {
        value->text.size = 0;
        return;
    }
    if (!token.size) {
        token = scheme;
        scheme = ration_text_of(usual = BEARER);
    }
    size_t size = scheme.size + 1 + token.size;
    char *room = rn_spelling_room(value, size);
    memcpy(room, usual ? usual : scheme.data, scheme.size);
    room[scheme.size] = ' ';
    memcpy(room + scheme.size + 1, token.data, token.size);
    value->text = (ration_text){room, size};
}

void rn_spelling_email(rn_value *value)
{
    const char *at = memrchr(value->text.data, '@', value->text.size);
    if (!at)
        return;
    ration_text name = {value->text.data, (size_t)(at - value->text.data)};
    ration_text domain = rn_text_after(value->text, name.size);
    domain.size -= domain.data[domain.size - 1] == '.';
    bool is_gmail = rn_text_is(domain, GMAIL) || rn_text_is(domain, "@googlemail.com");
    if (is_gmail)
        domain = ration_text_of(GMAIL);
    char *room = rn_spelling_room(value, value->text.size), *end = room;
    for (size_t i = 0; i < name.size && (i == 0 || name.data[i] != '+'); i++) {
        if (name.data[i] != '.' || !is_gmail)
            *end++ = name.data[i];
    }
    end = mempcpy(end, domain.data, domain.size);
    value->text = (ration_text){room, (size_t)(end - room)};
}

/* A number that was copied from a page often has marks of direction around it. */
static bool only_groups_digits(gunichar character)
{
    const gunichar minus_sign = 0x2212;
    GUnicodeType type = g_unichar_type(character);
    return character == '.' || character == '/' || character == minus_sign ||
           g_unichar_isspace(character) || type == G_UNICODE_DASH_PUNCTUATION ||
           type == G_UNICODE_OPEN_PUNCTUATION || type == G_UNICODE_CLOSE_PUNCTUATION ||
           type == G_UNICODE_FORMAT;
}

void rn_spelling_phone(rn_value *value)
{
    ration_text rest = value->text;
    char *room = rn_spelling_room(value, rest.size), *end = room;
    while (rest.size) {
        ucs4_t character;
        size_t size = (size_t)u8_mbtouc(&character, (const uint8_t *)rest.data, rest.size);
        /* In +44 (0)20, the 0 is dialled only in place of the country. */
        if (end > room && *room == '+' && rest.size >= 3 && memcmp(rest.data, "(0)", 3) == 0)
            size = 3;
        else if (!only_groups_digits(character))
            end = mempcpy(end, rest.data, size);
        if (end == room + 2 && memcmp(room, "00", 2) == 0) {
            *room = '+';
            end--;
        }
        rest = rn_text_after(rest, size);
    }
    value->text = (ration_text){room, (size_t)(end - room)};
}
