/* A request, or a batch of them, as JSON. */
#include "server/request/fields.h"
#include "util/text/append.h"

#include <math.h>

bool request_looks_like_json(ration_text body)
{
    body = rn_text_trim(body);
    return body.size && (body.data[0] == '{' || body.data[0] == '[');
}

/* A string, number or boolean as a form would give it. It lasts until the next call. */
static ration_text as_text(request_reader *reader, const json_t *value)
{
    if (json_is_string(value))
        return (ration_text){json_string_value(value), json_string_length(value)};
    if (json_is_boolean(value))
        return ration_text_of(json_is_true(value) ? "true" : "false");
    if (json_is_real(value)) {
        char *room = g_string_set_size(reader->scratch, G_ASCII_DTOSTR_BUF_SIZE)->str;
        double real = json_real_value(value) + 0.0; /* -0 is 0 */
        g_ascii_formatd(room, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", real);
        if (real == floor(real) || g_ascii_strtod(room, NULL) != real)
            g_ascii_dtostr(room, G_ASCII_DTOSTR_BUF_SIZE, real);
        return ration_text_of(room);
    }
    json_int_t number = json_integer_value(value);
    g_string_assign(reader->scratch, number < 0 ? "-" : "");
    text_append_number(reader->scratch, number < 0 ? -(uint64_t)number : (uint64_t)number);
    return text_of_buffer(reader->scratch);
}

static bool read_attributes(request_reader *reader, json_t *attributes)
{
    if (!json_is_object(attributes))
        return problem_bad_input(reader->problem,
                                 "\"attributes\" must be an object, such as {\"user\": \"ann\"}");
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at)) {
        ration_text name = ration_text_of(json_object_iter_key(at));
        const json_t *value = json_object_iter_value(at);
        if (json_is_object(value) || json_is_array(value))
            return problem_bad_input(reader->problem,
                                     "attribute %s must be a string, a number, true, false or null",
                                     rn_quote(name).text);
        if (!json_is_null(value) && !request_add_attribute(reader, name, as_text(reader, value)))
            return false;
    }
    return true;
}

static bool read_names(request_reader *reader, const request_field *field, const json_t *names)
{
    if (!json_array_size(names))
        return request_refuse_value(reader, field);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        if (!json_is_string(name))
            return request_refuse_value(reader, field);
        if (!request_set_field(reader, field, as_text(reader, name)))
            return false;
    }
    return true;
}

static bool has_type(const json_t *value, field_type type)
{
    if (type == FIELD_BOOLEAN)
        return json_is_boolean(value);
    return (type != FIELD_TEXT && json_is_number(value)) ||
           (type != FIELD_NUMBER && json_is_string(value));
}

static bool read_field(request_reader *reader, ration_text name, json_t *value)
{
    if (rn_text_is(name, "attributes"))
        return read_attributes(reader, value);
    const request_field *field = request_field_find(name);
    if (!field)
        return problem_bad_input(reader->problem,
                                 "unknown field %s; a request looks like {\"attributes\": "
                                 "{\"user\": \"ann\"}, \"cost\": 1, \"rules\": [\"api\"]}",
                                 rn_quote(name).text);
    if (field->type == FIELD_NAMES)
        return read_names(reader, field, value);
    return has_type(value, field->type) ? request_set_field(reader, field, as_text(reader, value))
                                        : request_refuse_value(reader, field);
}

static bool read_object(request_reader *reader, json_t *object)
{
    if (!json_is_object(object))
        return problem_bad_input(
            reader->problem, "a request must be a JSON object; a list of them goes to /v1/batch");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        if (!read_field(reader, ration_text_of(json_object_iter_key(at)),
                        json_object_iter_value(at)))
            return false;
    }
    return true;
}

bool request_read_json(request_reader *reader, ration_text json)
{
    json_t *root = request_load_json(json, reader->problem);
    bool is_read = root && read_object(reader, root);
    json_decref(root);
    return is_read;
}

static bool begin_item(request_reader *reader, const json_t *op_name)
{
    if (!op_name)
        return request_begin(reader, RATION_CHECK);
    for (ration_op op = RATION_CHECK; json_is_string(op_name) && ration_op_name(op); op++) {
        if (rn_text_is(as_text(reader, op_name), ration_op_name(op)))
            return request_begin(reader, op);
    }
    return problem_bad_input(reader->problem, "\"op\" must be %s",
                             rn_operation_names(NULL, " or ").text);
}

static bool read_item(request_reader *reader, json_t *item)
{
    if (!begin_item(reader, json_object_get(item, "op")))
        return false;
    json_object_del(item, "op");
    return read_object(reader, item) && request_end(reader);
}

static void note_refusal(const request_problem *problem, size_t read_count, GString *refusals)
{
    size_t start = refusals->len;
    request_refusal refusal = {.read_count = read_count};
    text_append_bytes(refusals, &refusal, sizeof refusal);
    problem_append_json(refusals, problem->status, problem->detail);
    refusal.size = refusals->len - start - sizeof refusal;
    memcpy(refusals->str + start, &refusal, sizeof refusal);
}

static bool read_items(request_reader *reader, const json_t *items, GString *refusals)
{
    if (!json_is_array(items))
        return problem_bad_input(reader->problem, "a batch must be a JSON list of requests");
    size_t first = request_list_count(reader->list), read_count = 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        if (read_item(reader, json_array_get(items, i))) {
            read_count++;
        } else if (refusals) {
            request_list_truncate(reader->list, first + read_count);
            note_refusal(reader->problem, read_count, refusals);
        } else {
            request_problem cause = *reader->problem;
            return problem_set(reader->problem, cause.status, "item %zu of %zu: %s", i + 1,
                               json_array_size(items), cause.detail);
        }
    }
    return true;
}

bool request_read_batch(request_reader *reader, ration_text json, GString *refusals)
{
    json_t *root = request_load_json(json, reader->problem);
    bool is_read = root && read_items(reader, root, refusals);
    json_decref(root);
    return is_read;
}
