#include "tools/replay/log/pattern.h"

#include "tools/replay/log/words.h"

/* What a field must look like. It is what tells formats apart that have the same punctuation. */
typedef enum shape {
    ANY,
    WORD,
    BARE_WORD,   /* with no quotes */
    NUMBER,      /* or a dash */
    HOST,        /* a name, perhaps with a port; not the start of a list, nor a carrier's prefix */
    PEER,        /* a name, an address or a list, and not a dash */
    IDENTITY,    /* a word, and not an address */
    USER,        /* it may have spaces, but not the " - " of a Common line that has slipped */
    LOCAL_TIME,  /* it has one space of its own */
    ZONED_TIME,  /* a time of day, a space and a zone */
    LIST,        /* a space after a comma does not end it */
    ADDRESSES,   /* a list, an address that has no port, or a dash */
    NO_AGENT,    /* anything but the end of a Combined line, whole or cut off */
    WITH_PORT,   /* it ends in a port, even after an IPv6 address with no brackets */
    AFTER_PREFIX /* the same, as the last of any number of words */
} shape;

static const struct {
    const char *name;
    shape shape;
} shapes[] = {
    {"word", WORD},
    {"host", HOST},
    {"status", NUMBER},
    {"body_bytes_sent", NUMBER},
    {"bytes_sent", NUMBER},
    {"request_length", NUMBER},
    {"remote_addr", PEER},
    {"remote_ident", IDENTITY},
    {"remote_user", USER},
    {"time_local", LOCAL_TIME},
    {"time_and_zone", ZONED_TIME},
    {"http_x_forwarded_for", LIST},
    {"proxy_add_x_forwarded_for", LIST},
    {"upstream_addr", LIST},
    {"upstream_status", LIST},
    {"upstream_response_length", LIST},
    {"upstream_response_time", LIST},
    {"forwarded_addresses", ADDRESSES},
    {"fields_after_common", NO_AGENT},
    {"time_spent", BARE_WORD},
    {"client_and_port", WITH_PORT},
    {"prefixed_client", AFTER_PREFIX},
};

/* A field and the text that ends it. With no such text it takes the rest of the line. */
typedef struct step {
    const field_use *use;
    shape shape;
    escaping escapes;
    bool is_quoted;     /* it ends at the first quote that is not escaped */
    bool leaves_ending; /* the ending is the start of the next field */
    ration_text ending;
} step;

struct pattern {
    char *text;
    ration_text opening;
    GArray *steps;
};

/* ---- Compiling ---- */

static bool is_name_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

static bool starts_field(const char *at)
{
    return at[0] == '$' && (is_name_byte(at[1]) || (at[1] == '{' && strchr(at, '}')));
}

static ration_text take_literal(const char **at)
{
    const char *start = *at;
    while (**at && !starts_field(*at))
        ++*at;
    return (ration_text){start, (size_t)(*at - start)};
}

static char *take_name(const char **at)
{
    bool is_braced = (*at)[1] == '{';
    const char *start = *at + 1 + is_braced;
    const char *end = start;
    while (is_braced ? *end != '}' : is_name_byte(*end))
        end++;
    *at = end + is_braced;
    return g_strndup(start, (size_t)(end - start));
}

static step make_step(const char *name, ration_text ending, escaping escapes,
                      const vocabulary *words)
{
    step made = {
        .use = vocabulary_find(words, ration_text_of(name)), .escapes = escapes, .ending = ending};
    made.is_quoted = escapes == ESCAPE_BACKSLASH && ending.size && ending.data[0] == '"';
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (*name == *shapes[i].name && strcmp(name, shapes[i].name) == 0)
            made.shape = shapes[i].shape;
    }
    if (field_has_role(made.use, ROLE_TRAILING))
        made.escapes = ESCAPE_NONE;
    return made;
}

/* Of two fields that touch, a path starts at its slash, as in $host$request_uri. Otherwise the
 * first takes both, as in $uri$is_args$args. */
static void add_step(GArray *steps, step next)
{
    step *last = steps->len ? &g_array_index(steps, step, steps->len - 1) : NULL;
    if (last && last->ending.size == 0 && !field_has_role(next.use, ROLE_TARGET)) {
        last->ending = next.ending;
        last->is_quoted = next.is_quoted;
        return;
    }
    if (last && last->ending.size == 0) {
        last->ending = ration_text_of("/");
        last->leaves_ending = true;
    }
    g_array_append_val(steps, next);
}

pattern *pattern_new(const char *text, escaping escapes, const vocabulary *words)
{
    pattern *form = g_new0(pattern, 1);
    form->text = g_strstrip(g_strdup(text));
    form->steps = g_array_new(FALSE, FALSE, sizeof(step));
    const char *at = form->text;
    form->opening = take_literal(&at);
    while (*at) {
        g_autofree char *name = take_name(&at);
        add_step(form->steps, make_step(name, take_literal(&at), escapes, words));
    }
    return form;
}

void pattern_free(pattern *form)
{
    if (!form)
        return;
    g_array_free(form->steps, TRUE);
    g_free(form->text);
    g_free(form);
}

bool pattern_fills(const pattern *form, size_t role)
{
    for (guint i = 0; i < form->steps->len; i++) {
        if (field_has_role(g_array_index(form->steps, step, i).use, role))
            return true;
    }
    return false;
}

/* ---- Reading ---- */

/* Endings are a byte or three, for which a call to memcmp costs more than the work. */
static inline bool starts_with(const char *at, const char *end, ration_text text)
{
    if ((size_t)(end - at) < text.size)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (at[i] != text.data[i])
            return false;
    }
    return true;
}

static inline bool belongs_to_value(const step *field, const char *start, const char *at)
{
    if (field->is_quoted) {
        const char *first = at;
        while (first > start && first[-1] == '\\')
            first--;
        return (at - first) % 2;
    }
    if (field->shape == LOCAL_TIME)
        return *at == ' ' && at - start == (ptrdiff_t)strlen("01/Mar/2027:10:00:00");
    if (field->shape == ZONED_TIME)
        return !memchr(start, ' ', (size_t)(at - start));
    return *at == ' ' && at > start && at[-1] == ',' &&
           (field->shape == LIST || field->shape == PEER || field->shape == ADDRESSES);
}

static inline const char *find_ending(const step *field, const char *start, const char *end)
{
    if (field->ending.size == 0)
        return end;
    /* Many fields are a dash, for which a call to memchr costs more than the work. */
    if (start < end && *start == '-' && *field->ending.data != '-' &&
        starts_with(start + 1, end, field->ending))
        return start + 1;
    for (const char *at = start; (at = memchr(at, field->ending.data[0], (size_t)(end - at)));
         at++) {
        if (belongs_to_value(field, start, at))
            continue;
        if (starts_with(at, end, field->ending))
            return at;
        if (field->is_quoted)
            break;
    }
    return NULL;
}

static inline bool is_dash(ration_text text)
{
    return text.size == 1 && text.data[0] == '-';
}

static inline bool is_word(ration_text text)
{
    return !memchr(text.data, ' ', text.size);
}

/* HAProxy puts a plus before a count that is not final. */
static inline bool is_number(ration_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned)(text.data[i] - '0') > 9 && (i || (*text.data != '-' && *text.data != '+')))
            return false;
    }
    return text.size > 0;
}

/* Whether the colon is not that of a prefix, as in "access.log:203.0.113.7" or "nginx:". */
static bool has_own_colon(ration_text text, const char *colon)
{
    ration_text before = {text.data, (size_t)(colon - text.data)};
    ration_text after = rn_text_after(text, before.size + 1);
    if (is_number(after) || rn_text_is(before, "unix") || *text.data == '[')
        return true;
    bool is_group = before.size <= strlen("2001");
    for (size_t i = 0; is_group && i < before.size; i++)
        is_group = g_ascii_isxdigit(before.data[i]);
    return is_group && memchr(after.data, ':', after.size);
}

static inline bool has_no_prefix(ration_text text)
{
    const char *colon = memchr(text.data, ':', text.size);
    return !colon || has_own_colon(text, colon);
}

/* It has spaces only after its commas. */
static bool is_list(ration_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == ' ' && (i == 0 || text.data[i - 1] != ','))
            return false;
    }
    ration_text first = rn_text_before(text, ',');
    return first.size < text.size && has_no_prefix(first);
}

static inline bool is_peer(ration_text text)
{
    if (text.size == 0 || is_dash(text) || *text.data == '(' || *text.data == '"')
        return false;
    return is_word(text) ? has_no_prefix(text) : is_list(text);
}

static bool is_host(ration_text text)
{
    static const bool is_foreign[256] = {
        [' '] = true, [','] = true, ['/'] = true, ['='] = true, ['"'] = true};
    for (size_t i = 0; i < text.size; i++) {
        if (is_foreign[(unsigned char)text.data[i]])
            return false;
    }
    return has_no_prefix(text);
}

static bool ends_like_combined(ration_text text)
{
    size_t quote_count = 0;
    for (size_t i = 0; i < text.size; i++)
        quote_count += text.data[i] == '"';
    return quote_count % 2 || (quote_count && *text.data == '"' &&
                               memmem(text.data, text.size, "\" \"", strlen("\" \"")));
}

static bool drop_port(ration_text *text)
{
    const char *colon = memrchr(text->data, ':', text->size);
    if (colon)
        text->size = (size_t)(colon - text->data);
    return colon && is_word(*text);
}

static inline bool take_shape(shape wanted, ration_text *value)
{
    const char *space;
    switch (wanted) {
    case WORD:
        return is_word(*value);
    case BARE_WORD:
        return is_word(*value) && (value->size == 0 || *value->data != '"');
    case NUMBER:
        return is_number(*value);
    case HOST:
        return is_host(*value);
    case PEER:
        return is_peer(*value);
    case IDENTITY:
        return is_dash(*value) || (is_word(*value) && !word_is_address(*value));
    case USER:
        return is_dash(*value) ||
               (!memmem(value->data, value->size, " - ", strlen(" - ")) &&
                !starts_with(value->data, value->data + value->size, ration_text_of("- ")));
    case ADDRESSES:
        return is_dash(*value) || is_list(*value) || word_is_bare_address(*value);
    case NO_AGENT:
        return !ends_like_combined(*value);
    case AFTER_PREFIX:
        if ((space = memrchr(value->data, ' ', value->size)))
            *value = rn_text_after(*value, (size_t)(space + 1 - value->data));
        return drop_port(value);
    case WITH_PORT:
        return drop_port(value);
    default:
        return true;
    }
}

static inline ration_text decoded(const step *field, ration_text value, fields *found)
{
    if (field->escapes == ESCAPE_BACKSLASH && memchr(value.data, '\\', value.size))
        return word_unescaped(value, found);
    return value;
}

bool pattern_read(const pattern *form, ration_text line, fields *found)
{
    const char *end = line.data + line.size;
    if (!starts_with(line.data, end, form->opening))
        return false;
    const char *at = line.data + form->opening.size;
    const step *field = (const step *)form->steps->data;
    for (guint left = form->steps->len; left > 0; left--, field++) {
        const char *stop = find_ending(field, at, end);
        if (!stop)
            return false;
        ration_text value = {at, (size_t)(stop - at)};
        if (field->shape != ANY && !take_shape(field->shape, &value))
            return false;
        if (field->use)
            fields_put(found, field->use, decoded(field, value, found));
        at = stop + (field->leaves_ending ? 0 : field->ending.size);
    }
    return at == end;
}
