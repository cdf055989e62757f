#include "policy/patterns.h"

#include "policy/reader.h"

#include <arpa/inet.h>

/* Up to here, comparing with each text is as fast as hashing. */
#define FEW_TEXTS 4

static void append(GArray **array, const void *item, size_t size)
{
    if (!*array)
        *array = g_array_new(FALSE, FALSE, (guint)size);
    g_array_append_vals(*array, item, 1);
}

static void add_text(rn_patterns *patterns, ration_text text, bool is_glob)
{
    if (is_glob) {
        append(&patterns->globs, &text, sizeof text);
    } else if (rn_exact_count(patterns) == 0) {
        patterns->only = text;
    } else {
        if (patterns->only.data)
            append(&patterns->exact, &patterns->only, sizeof text);
        append(&patterns->exact, &text, sizeof text);
        patterns->only = (ration_text){0};
    }
}

static size_t count_stars(ration_text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '*';
    return count;
}

/* Such a text would never match, and nobody would know. */
static bool is_mistyped_address(ration_text text)
{
    size_t digits_and_dots = 0;
    for (size_t i = 0; i < text.size; i++)
        digits_and_dots += g_ascii_isdigit(text.data[i]) || strchr(".,- ", text.data[i]);
    bool starts_with_digit = text.size > 0 && g_ascii_isdigit(text.data[0]);
    return (starts_with_digit && digits_and_dots == text.size) ||
           rn_text_before(text, ':').size < text.size;
}

static bool holds_any(ration_text text, const char *characters)
{
    for (; *characters; characters++) {
        if (memchr(text.data, *characters, text.size))
            return true;
    }
    return false;
}

/* A list in one text, a URL or a regular expression would never match either. */
static const char *find_wrong_form(const rn_attribute *attribute, ration_text pattern)
{
    bool is_host = attribute->kind == RN_ATTRIBUTE_HOST;
    if (is_host && holds_any(pattern, "/"))
        return "is not a host; write the name alone, like api.example.org";
    if ((is_host || attribute->kind == RN_ATTRIBUTE_METHOD) &&
        holds_any(rn_text_trim(pattern), ", |"))
        return "is one pattern, which nothing would match; write several as a list, like [a, b]";
    if (attribute->kind != RN_ATTRIBUTE_PATH || pattern.size == 0)
        return NULL;
    if (pattern.data[0] == '^')
        return "looks like a regular expression; write the path with * for any text, like /api/*";
    ration_text scheme = rn_text_before(pattern, '/');
    if (rn_text_spells(scheme, "http:") || rn_text_spells(scheme, "https:"))
        return "is a URL; write the path alone, like /api/*, and match host apart";
    if (memmem(pattern.data, pattern.size, " /", 2))
        return "is one pattern, which nothing would match; write several paths as a list, like "
               "[/a, /b], and match method apart";
    return NULL;
}

const char *rn_patterns_add(rn_patterns *patterns, const rn_attribute *attribute,
                            ration_text pattern, bool is_kept, rn_value *scratch,
                            ration_policy *policy)
{
    const char *wrong_form = find_wrong_form(attribute, pattern);
    if (wrong_form)
        return wrong_form;
    bool is_ip = attribute->kind == RN_ATTRIBUTE_IP;
    if (is_ip && memchr(pattern.data, '/', pattern.size)) {
        rn_network network;
        if (!rn_network_parse(pattern, &network))
            return RN_NO_NETWORK;
        append(&patterns->networks, &network, sizeof network);
        return NULL;
    }
    rn_value_set(scratch, attribute, pattern);
    size_t written_stars = count_stars(pattern);
    size_t stars = written_stars > 0 && !scratch->is_address ? count_stars(scratch->text) : 0;
    if (stars > written_stars)
        return "holds an encoded * beside a wildcard; write * for both";
    if (is_ip && !scratch->is_address && stars == 0 && is_mistyped_address(pattern))
        return RN_NO_NETWORK;

    ration_text text = scratch->text;
    bool needs_lowering = is_ip && stars > 0;
    if (is_kept && !needs_lowering && rn_text_equal(text, pattern)) {
        text = pattern;
    } else {
        char *kept = rn_policy_keep(policy, text);
        text.data = kept;
        for (size_t i = 0; needs_lowering && i < text.size; i++)
            kept[i] = g_ascii_tolower(kept[i]);
    }
    add_text(patterns, text, stars > 0);
    if (attribute->kind == RN_ATTRIBUTE_PATH && stars > 0 && text.size > 2 &&
        rn_text_is(rn_text_after(text, text.size - 2), "/*")) {
        ration_text folder = {text.data, text.size - 2};
        add_text(patterns, folder, stars > 1);
    }
    return NULL;
}

static void clear_patterns(void *patterns)
{
    rn_patterns *freed = patterns;
    g_clear_pointer(&freed->exact_set, g_hash_table_unref);
    g_clear_pointer(&freed->exact, g_array_unref);
    g_clear_pointer(&freed->globs, g_array_unref);
    g_clear_pointer(&freed->networks, g_array_unref);
}

void rn_patterns_seal(rn_patterns *patterns, ration_policy *policy)
{
    if (patterns->exact || patterns->globs || patterns->networks)
        rn_policy_own(policy, patterns, clear_patterns);
    if (patterns->networks)
        rn_networks_seal(patterns->networks);
    if (patterns->exact && patterns->exact->len > FEW_TEXTS) {
        patterns->exact_set = rn_text_table_new(NULL);
        for (guint i = 0; i < patterns->exact->len; i++)
            g_hash_table_add(patterns->exact_set, &g_array_index(patterns->exact, ration_text, i));
    }
}

/* Takes each piece between stars at its first place, which never needs to be taken back. */
static bool glob_fits(ration_text glob, ration_text text)
{
    ration_text piece = rn_text_before(glob, '*');
    if (text.size < piece.size || memcmp(text.data, piece.data, piece.size) != 0)
        return false;
    for (text = rn_text_after(text, piece.size);;) {
        glob = rn_text_after(glob, piece.size + 1);
        if (glob.size == 0)
            return true;
        piece = rn_text_before(glob, '*');
        if (piece.size == glob.size)
            return text.size >= piece.size &&
                   rn_text_equal(rn_text_after(text, text.size - piece.size), piece);
        const char *found = memmem(text.data, text.size, piece.data, piece.size);
        if (!found)
            return false;
        text = rn_text_after(text, (size_t)(found - text.data) + piece.size);
    }
}

static bool some_glob_fits(const GArray *globs, const rn_value *value, ration_text text)
{
    char written[INET6_ADDRSTRLEN];
    for (guint i = 0; i < globs->len; i++) {
        ration_text glob = g_array_index(globs, ration_text, i);
        if (glob.size == 1)
            return true;
        if (value->is_address && text.data != written) {
            const uint8_t *bytes = value->address.bytes;
            inet_ntop(bytes[0] == RN_IPV4 ? AF_INET : AF_INET6, bytes + 1, written, sizeof written);
            text = ration_text_of(written);
        }
        if (glob_fits(glob, text))
            return true;
    }
    return false;
}

static bool is_listed(const rn_patterns *patterns, ration_text text)
{
    if (patterns->only.data)
        return rn_text_equal(patterns->only, text);
    if (patterns->exact_set)
        return g_hash_table_contains(patterns->exact_set, &text);
    for (guint i = 0; i < patterns->exact->len; i++) {
        if (rn_text_equal(g_array_index(patterns->exact, ration_text, i), text))
            return true;
    }
    return false;
}

bool rn_patterns_fit(const rn_patterns *patterns, const rn_value *value, ration_text text)
{
    if ((patterns->only.data || patterns->exact) && is_listed(patterns, text))
        return true;
    if (patterns->networks && value->is_address &&
        rn_networks_contain(patterns->networks, &value->address))
        return true;
    return patterns->globs && text.size > 0 && some_glob_fits(patterns->globs, value, text);
}
