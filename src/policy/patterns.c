#include "policy/patterns.h"

#include "policy/path.h"
#include "policy/reader.h"
#include "policy/route.h"

/* Up to here, comparing with each text is as fast as hashing. */
#define FEW_TEXTS 4

static void append(GArray **array, const void *item, size_t size)
{
    if (!*array)
        *array = g_array_new(FALSE, FALSE, (guint)size);
    g_array_append_vals(*array, item, 1);
}

static void add_text(rn_patterns *patterns, ration_text text, bool has_wildcards)
{
    if (has_wildcards) {
        bool is_route = memchr(text.data, RN_PLACEHOLDER, text.size);
        append(is_route ? &patterns->routes : &patterns->globs, &text, sizeof text);
    } else if (rn_exact_count(patterns) == 0) {
        patterns->only = text;
    } else {
        if (patterns->only.data)
            append(&patterns->exact, &patterns->only, sizeof text);
        append(&patterns->exact, &text, sizeof text);
        patterns->only = (ration_text){0};
    }
}

static bool is_wildcard(char byte)
{
    return byte == '*' || byte == RN_PLACEHOLDER;
}

static size_t count_wildcards(ration_text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += is_wildcard(text.data[i]);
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
    if (attribute->kind == RN_ATTRIBUTE_EMAIL && holds_any(pattern, "*") && holds_any(pattern, "+"))
        return "has a +tag, which addresses lose under format: email; leave it out";
    if (attribute->kind == RN_ATTRIBUTE_IP && holds_any(pattern, ",="))
        return RN_NO_NETWORK;
    if ((is_host || attribute->kind == RN_ATTRIBUTE_METHOD ||
         attribute->kind == RN_ATTRIBUTE_EMAIL) &&
        holds_any(rn_text_trim(pattern), ", |"))
        return "is one pattern, which nothing would match; write several as a list, like [a, b]";
    if (attribute->kind != RN_ATTRIBUTE_PATH || pattern.size == 0)
        return NULL;
    ration_text scheme = rn_text_before(pattern, '/');
    if (rn_text_spells(scheme, "http:") || rn_text_spells(scheme, "https:"))
        return "is a URL; write the path alone, like /api/*, and match host apart";
    if (memmem(pattern.data, pattern.size, " /", 2))
        return "is one pattern, which nothing would match; write several paths as a list, like "
               "[/a, /b], and match method apart";
    return NULL;
}

/* What every step of adding one pattern needs. */
typedef struct adding {
    rn_patterns *patterns;
    const rn_attribute *attribute;
    ration_text kept; /* the pattern, if the policy has it already */
    rn_value *scratch;
    ration_policy *policy;
} adding;

static ration_text keep(const adding *self, ration_text text)
{
    if (self->kept.data && rn_text_equal(self->kept, text))
        return self->kept;
    return (ration_text){rn_policy_keep(self->policy, text), text.size};
}

/* Each reading of the pattern is one, so that it holds for `except` too. */
static const char *add_readings(const adding *self, ration_text pattern)
{
    rn_value_set(self->scratch, self->attribute, pattern);
    size_t written = count_wildcards(pattern);
    for (size_t i = 0; i < rn_reading_count(self->scratch); i++) {
        ration_text text = keep(self, rn_reading(self->scratch, i));
        size_t count = written ? count_wildcards(text) : 0;
        if (count > written)
            return "holds an encoded * beside a wildcard; write * for both";
        add_text(self->patterns, text, count > 0);
        if (self->attribute->kind == RN_ATTRIBUTE_PATH && count && text.size > 2 &&
            rn_text_is(rn_text_after(text, text.size - 2), "/*"))
            add_text(self->patterns, (ration_text){text.data, text.size - 2}, count > 1);
        if (self->attribute->kind == RN_ATTRIBUTE_METHOD && rn_text_is(text, "get"))
            add_text(self->patterns, ration_text_of("head"), false);
    }
    return NULL;
}

/* An oddity beside a wildcard is what the pattern looks for: `*;debug` is not `*`. */
static const char *add_path(const adding *self, ration_text pattern)
{
    g_autoptr(GString) route = g_string_sized_new(pattern.size);
    const char *problem = rn_route_compile(pattern, route);
    if (problem)
        return problem;
    ration_text whole = {route->str, route->len}, tail = whole;
    while (tail.size && !is_wildcard(tail.data[0]))
        tail = rn_text_after(tail, 1);
    if (tail.size)
        self->scratch->literal = rn_path_oddities(tail) | RN_PATH_EARLY_PARAMETERS |
                                 (rn_path_oddities(whole) & RN_PATH_PARAMETERS);
    problem = add_readings(self, whole);
    /* As Django writes routes. Only a program can send a path without its slash. */
    if (!problem && whole.size && !strchr("/*", whole.data[0]))
        problem =
            add_readings(self, (ration_text){g_string_prepend_c(route, '/')->str, whole.size + 1});
    self->scratch->literal = 0;
    return problem;
}

static const char *add_address(const adding *self, ration_text pattern)
{
    rn_network network;
    if (holds_any(pattern, "/")) {
        if (!rn_network_parse(pattern, &network))
            return RN_NO_NETWORK;
        append(&self->patterns->networks, &network, sizeof network);
        return NULL;
    }
    rn_value_set(self->scratch, self->attribute, pattern);
    ration_text text = self->scratch->text;
    if (!self->scratch->is_address && holds_any(pattern, "*")) {
        g_autofree char *lower = g_ascii_strdown(text.data, (gssize)text.size);
        add_text(self->patterns, keep(self, ration_text_of(lower)), true);
    } else if (self->scratch->is_address || !is_mistyped_address(pattern)) {
        add_text(self->patterns, keep(self, text), false);
    } else {
        return RN_NO_NETWORK;
    }
    return NULL;
}

/* A word with a star may be a bare token, as in sk_live_*, or a scheme, as in Basic*. */
static const char *add_credentials(const adding *self, ration_text pattern)
{
    ration_text start = rn_text_before(pattern, '*'), word = rn_text_trim(start);
    rn_value_set(self->scratch, self->attribute, start);
    bool is_scheme = word.size && !self->scratch->text.size;
    if (start.size == pattern.size)
        return is_scheme ? "is a scheme without a token; add a space and *"
                         : add_readings(self, pattern);
    if (is_scheme) {
        g_autofree char *spaced =
            g_strdup_printf("%.*s %.*s", (int)word.size, word.data,
                            (int)(pattern.size - start.size), pattern.data + start.size);
        return add_readings(self, ration_text_of(spaced));
    }
    adding as_text = *self;
    as_text.attribute = &(rn_attribute){.fold = self->attribute->fold};
    const char *problem = add_readings(&as_text, pattern);
    return problem || !word.size ? problem : add_readings(self, pattern);
}

const char *rn_patterns_add(rn_patterns *patterns, const rn_attribute *attribute,
                            ration_text pattern, bool is_kept, rn_value *scratch,
                            ration_policy *policy)
{
    const char *wrong_form = find_wrong_form(attribute, pattern);
    if (wrong_form)
        return wrong_form;
    const adding self = {patterns, attribute, is_kept ? pattern : (ration_text){0}, scratch,
                         policy};
    switch (attribute->kind) {
    case RN_ATTRIBUTE_IP:
        return add_address(&self, pattern);
    case RN_ATTRIBUTE_PATH:
        return add_path(&self, pattern);
    case RN_ATTRIBUTE_CREDENTIALS:
        return add_credentials(&self, pattern);
    default:
        return add_readings(&self, pattern);
    }
}

static void clear_patterns(void *patterns)
{
    rn_patterns *freed = patterns;
    g_clear_pointer(&freed->exact_set, g_hash_table_unref);
    g_clear_pointer(&freed->exact, g_array_unref);
    g_clear_pointer(&freed->globs, g_array_unref);
    g_clear_pointer(&freed->routes, g_array_unref);
    g_clear_pointer(&freed->networks, g_array_unref);
}

void rn_patterns_seal(rn_patterns *patterns, ration_policy *policy)
{
    if (patterns->exact || patterns->globs || patterns->routes || patterns->networks)
        rn_policy_own(policy, patterns, clear_patterns);
    if (patterns->networks)
        rn_networks_seal(patterns->networks);
    if (patterns->exact && patterns->exact->len > FEW_TEXTS) {
        patterns->exact_set = rn_text_table_new(NULL);
        for (guint i = 0; i < patterns->exact->len; i++)
            g_hash_table_add(patterns->exact_set, &g_array_index(patterns->exact, ration_text, i));
    }
}
