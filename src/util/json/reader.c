/* The values lie in one array, in the order of the text. It may move while it grows, so they know
 * each other by distance. A take_ function gives what follows the part that it read, or NULL. */
#include "util/json/reader.h"

#include "util/json/duplicates.h"
#include "util/json/scalars.h"

#define LEAST_VALUE_ROOM 64

typedef struct reading {
    rn_json_reader *reader;
    rn_json_rules left; /* of the depth and the containers */
    size_t value_count;
} reading;

static inline char *skip_space(char *at)
{
    while (G_UNLIKELY((unsigned char)*at <= ' ') &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static inline rn_json *add_value(reading *in)
{
    rn_json_reader *reader = in->reader;
    if (G_UNLIKELY(in->value_count == reader->value_room)) {
        reader->value_room = MAX(2 * reader->value_room, LEAST_VALUE_ROOM);
        reader->values = g_renew(rn_json, reader->values, reader->value_room);
    }
    rn_json *value = &reader->values[in->value_count++];
    *value = (rn_json){.name.data = "", .text.data = ""};
    return value;
}

static inline char *take_word(char *at, const char *word)
{
    return memcmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

static char *take_container(reading *in, char *at);

/* Into the latest value. */
// NOLINTNEXTLINE(misc-no-recursion): the rules bound the depth
__attribute__((always_inline)) static inline char *take_value(reading *in, char *at, rn_json *value)
{
    if (*at == '"') {
        value->type = RN_JSON_STRING;
        return rn_json_take_string(at, &value->text);
    }
    if (*at == '{' || *at == '[')
        return take_container(in, at);
    if (*at == 'n')
        return take_word(at, "null");
    if (*at != 't' && *at != 'f')
        return rn_json_take_number(at, value);
    value->type = RN_JSON_BOOLEAN;
    value->text = *at == 't' ? ration_text_of("true") : ration_text_of("false");
    return *at == 't' ? take_word(at, "true") : take_word(at, "false");
}

/* With its colon. */
static inline char *take_name(char *at, ration_text *name)
{
    char *end = *at == '"' ? rn_json_take_string(at, name) : NULL;
    if (!end)
        return NULL;
    bool had_escapes = name->data + name->size + 1 != end;
    if (G_UNLIKELY(had_escapes) && strlen(name->data) != name->size)
        return NULL;
    end = skip_space(end);
    return *end == ':' ? skip_space(end + 1) : NULL;
}

/* The one or more members or items of the latest value, up to where no comma follows. */
// NOLINTNEXTLINE(misc-no-recursion): the rules bound the depth
static inline char *take_parts(reading *in, char *at, bool has_names)
{
    size_t place = in->value_count - 1;
    uint64_t name_bits = 0, repeated_bits = 0;
    uint32_t count = 1;
    for (;; count++) {
        size_t part_place = in->value_count;
        rn_json *part = add_value(in);
        if (has_names) {
            if (!(at = take_name(at, &part->name)))
                return NULL;
            uint64_t bit = rn_json_name_bit(part->name);
            repeated_bits |= name_bits & bit;
            name_bits |= bit;
        }
        if (!(at = take_value(in, at, part)))
            return NULL;
        if (*(at = skip_space(at)) != ',')
            break;
        if (place == 0 && count == in->left.max_top_count)
            return NULL;
        at = skip_space(at + 1);
        in->reader->values[part_place].next = (uint32_t)(in->value_count - part_place);
    }
    rn_json *whole = &in->reader->values[place];
    whole->count = count;
    whole->first = 1;
    bool had_duplicates = repeated_bits && rn_json_merge_duplicates(whole);
    return had_duplicates && !in->left.allows_duplicates ? NULL : at;
}

// NOLINTNEXTLINE(misc-no-recursion): the rules bound the depth
static char *take_container(reading *in, char *at)
{
    if (in->left.max_depth == 0 || in->left.max_containers == 0)
        return NULL;
    in->left.max_depth--;
    in->left.max_containers--;
    bool is_object = *at == '{';
    char closer = is_object ? '}' : ']';
    in->reader->values[in->value_count - 1].type = is_object ? RN_JSON_OBJECT : RN_JSON_LIST;
    at = skip_space(at + 1);
    if (*at != closer)
        at = take_parts(in, at, is_object);
    in->left.max_depth++;
    return at && *at == closer ? at + 1 : NULL;
}

static char *padded_copy(rn_json_reader *reader, ration_text text)
{
    if (text.size + RN_JSON_PADDING > reader->copy_room) {
        reader->copy_room = MAX(text.size + RN_JSON_PADDING, 2 * reader->copy_room);
        g_free(reader->copy);
        reader->copy = g_malloc(reader->copy_room);
    }
    memset(reader->copy + text.size, 0, RN_JSON_PADDING);
    return memcpy(reader->copy, text.data, text.size);
}

const rn_json *rn_json_read(rn_json_reader *reader, ration_text text, const rn_json_rules *rules)
{
    if (text.size == 0 || text.size > UINT32_MAX)
        return NULL;
    reading in = {reader, *rules, 0};
    char *start = padded_copy(reader, text);
    char *end = take_value(&in, skip_space(start), add_value(&in));
    return end && skip_space(end) == start + text.size ? reader->values : NULL;
}

void rn_json_reader_clear(rn_json_reader *reader)
{
    g_free(reader->copy);
    g_free(reader->values);
    *reader = (rn_json_reader){0};
}
