/* Both directions go by protobuf-c's tables of fields. No message holds its own type, so the
 * recursion is as deep as rls.proto and no deeper. */
#include "server/envoy/proto_json.h"

#include "server/request/input.h"
#include "server/request/json_output.h"

/* NOLINTBEGIN(misc-no-recursion) */

typedef struct reader {
    envoy_arena *arena;
    request_problem *problem;
} reader;

static void *member(const void *message, unsigned offset)
{
    return (char *)message + offset;
}

/* A field goes by its own name, or by that in lowerCamelCase. */
static bool is_name_of(const char *given, const char *name)
{
    if (strcmp(given, name) == 0)
        return true;
    for (; *name; name++, given++) {
        if (*given != (*name == '_' ? g_ascii_toupper(*++name) : *name))
            return false;
    }
    return !*given;
}

static void *take(const reader *self, size_t size)
{
    void *memory = envoy_arena_take(self->arena, size);
    if (!memory)
        problem_set(self->problem, STATUS_CONTENT_TOO_LARGE, "the request has too many parts");
    return memory;
}

static bool refuse(const reader *self, const char *name, const char *expected)
{
    return problem_bad_input(self->problem, "%s must be %s", name, expected);
}

static bool read_whole(json_t *value, uint64_t most, uint64_t *number)
{
    if (json_is_string(value))
        return strlen(json_string_value(value)) == json_string_length(value) &&
               g_ascii_string_to_unsigned(json_string_value(value), 10, 0, most, number, NULL);
    double real = json_number_value(value);
    if (!json_is_number(value) || real < 0 || real >= (double)UINT64_MAX)
        return false;
    *number = (uint64_t)real;
    return (double)*number == real && *number <= most;
}

static bool read_bytes(const reader *self, json_t *value, ProtobufCBinaryData *bytes)
{
    bytes->len = json_string_length(value);
    bytes->data = take(self, bytes->len);
    return bytes->data && memcpy(bytes->data, json_string_value(value), bytes->len);
}

static bool read_enum(const ProtobufCEnumDescriptor *type, json_t *value, uint32_t *number)
{
    for (const ProtobufCEnumValue *item = type->values; item < type->values + type->n_values;
         item++) {
        *number = (uint32_t)item->value;
        if (json_is_integer(value) ? json_integer_value(value) == item->value
                                   : g_strcmp0(json_string_value(value), item->name) == 0)
            return true;
    }
    return false;
}

static void *read_message(const reader *self, const ProtobufCMessageDescriptor *type,
                          const char *name, json_t *value);

static bool read_value(const reader *self, const ProtobufCFieldDescriptor *field, json_t *value,
                       void *place)
{
    uint64_t number;
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return json_is_string(value) ? read_bytes(self, value, place)
                                     : refuse(self, field->name, "a string");
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)place = json_is_true(value);
        return json_is_boolean(value) || refuse(self, field->name, "true or false");
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(field->descriptor, value, place) ||
               refuse(self, field->name, "SECOND, MINUTE, HOUR, DAY, WEEK, MONTH or YEAR");
    case PROTOBUF_C_TYPE_UINT32:
        if (!read_whole(value, UINT32_MAX, &number))
            return refuse(self, field->name, "a whole number from 0 to 4294967295");
        *(uint32_t *)place = (uint32_t)number;
        return true;
    default:
        *(void **)place = read_message(self, field->descriptor, field->name, value);
        return *(void **)place;
    }
}

static bool read_field(const reader *self, const ProtobufCFieldDescriptor *field, json_t *value,
                       void *message)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return read_value(self, field, value, member(message, field->offset));
    if (!json_is_array(value))
        return refuse(self, field->name, "a list of objects");
    size_t count = json_array_size(value);
    void **items = take(self, count * sizeof *items);
    *(void ***)member(message, field->offset) = items;
    *(size_t *)member(message, field->quantifier_offset) = count;
    for (size_t i = 0; items && i < count; i++) {
        if (!read_value(self, field, json_array_get(value, i), &items[i]))
            return false;
    }
    return items;
}

static bool read_fields(const reader *self, json_t *object, const char *name,
                        ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        const ProtobufCFieldDescriptor *field = type->fields;
        while (field < type->fields + type->n_fields && !is_name_of(key, field->name))
            field++;
        if (field == type->fields + type->n_fields)
            return problem_bad_input(self->problem, "%s is not a field of %s",
                                     rn_quote(ration_text_of(key)).text, name);
        if (!json_is_null(value) && !read_field(self, field, value, message))
            return false;
    }
    return true;
}

static void *read_message(const reader *self, const ProtobufCMessageDescriptor *type,
                          const char *name, json_t *value)
{
    void *message = take(self, type->sizeof_message);
    if (!message)
        return NULL;
    protobuf_c_message_init(type, message);
    bool is_read;
    if (type == &rls__count__descriptor)
        is_read = read_whole(value, UINT64_MAX, &((Rls__Count *)message)->value) ||
                  refuse(self, name, "a whole number from 0 up");
    else if (json_is_object(value))
        is_read = read_fields(self, value, name, message);
    else
        is_read = problem_bad_input(self->problem, "an object is expected for %s", name);
    return is_read ? message : NULL;
}

Rls__Request *proto_json_read(ration_text json, envoy_arena *arena, request_problem *problem)
{
    json_t *root = request_load_json(json, problem);
    if (!root)
        return NULL;
    envoy_arena_reset(arena);
    Rls__Request *request =
        read_message(&(reader){arena, problem}, &rls__request__descriptor, "the request", root);
    json_decref(root);
    return request;
}

/* ---- Writing. A field that has its default is left out. ---- */

static void append_message(GString *out, const ProtobufCMessage *message);

static void append_base64(GString *out, const ProtobufCBinaryData *bytes)
{
    size_t start = out->len;
    g_string_set_size(out, start + (bytes->len / 3 + 2) * 4);
    int state = 0;
    int saved = 0;
    size_t end = start + g_base64_encode_step(bytes->data, bytes->len, FALSE, out->str + start,
                                              &state, &saved);
    g_string_truncate(out, end + g_base64_encode_close(FALSE, out->str + end, &state, &saved));
}

static void append_value(GString *out, const ProtobufCFieldDescriptor *field, const void *place)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        text_append_json(out, *(char *const *)place);
        break;
    case PROTOBUF_C_TYPE_BYTES:
        text_append(out, "\"");
        append_base64(out, place);
        text_append(out, "\"");
        break;
    case PROTOBUF_C_TYPE_ENUM:
        text_append_json(
            out, protobuf_c_enum_descriptor_get_value(field->descriptor, *(int *)place)->name);
        break;
    case PROTOBUF_C_TYPE_UINT32:
        text_append_number(out, *(uint32_t *)place);
        break;
    default:
        append_message(out, *(ProtobufCMessage *const *)place);
    }
}

static bool is_set(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const void *place = member(message, field->offset);
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(size_t *)member(message, field->quantifier_offset);
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        return **(char *const *)place;
    case PROTOBUF_C_TYPE_BYTES:
        return ((const ProtobufCBinaryData *)place)->len;
    case PROTOBUF_C_TYPE_MESSAGE:
        return *(void *const *)place;
    default:
        return *(uint32_t *)place;
    }
}

static void append_field(GString *out, const ProtobufCMessage *message,
                         const ProtobufCFieldDescriptor *field)
{
    text_append(out, "\"");
    for (const char *name = field->name; *name; name++)
        g_string_append_c(out, *name == '_' ? g_ascii_toupper(*++name) : *name);
    text_append(out, "\":");
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        append_value(out, field, member(message, field->offset));
        return;
    }
    void **items = *(void ***)member(message, field->offset);
    for (size_t i = 0; i < *(size_t *)member(message, field->quantifier_offset); i++) {
        text_append(out, i ? "," : "[");
        append_value(out, field, &items[i]);
    }
    text_append(out, "]");
}

static void append_message(GString *out, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &rls__duration__descriptor) {
        text_append(out, "\"");
        text_append_number(out, ((const Rls__Duration *)message)->seconds);
        text_append(out, "s\"");
        return;
    }
    text_append(out, "{");
    size_t written = 0;
    for (unsigned i = 0; i < type->n_fields; i++) {
        if (!is_set(message, &type->fields[i]))
            continue;
        text_append(out, written++ ? "," : "");
        append_field(out, message, &type->fields[i]);
    }
    text_append(out, "}");
}

/* NOLINTEND(misc-no-recursion) */

void proto_json_append(GString *out, const Rls__Response *response)
{
    append_message(out, &response->base);
}
