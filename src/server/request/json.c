/* A request, or a batch of them, as JSON. */
#include "server/request/fields.h"
#include "util/text/append.h"

#include <math.h>

bool request_looks_like_json(ration_text body)
{
    body = rn_text_trim(body);
    return body.size && (body.data[0] == '{' || body.data[0] == '[');
}

static ration_text real_as_text(request_reader *reader, const rn_json *value)
{
    char *room = g_string_set_size(reader->scratch, G_ASCII_DTOSTR_BUF_SIZE)->str;
    double real = rn_json_number(value) + 0.0; /* -0 is 0 */
    g_ascii_formatd(room, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", real);
    if (real == floor(real) || g_ascii_strtod(room, NULL) != real)
        g_ascii_dtostr(room, G_ASCII_DTOSTR_BUF_SIZE, real);
    return ration_text_of(room);
}

/* A string, number or boolean as a form would give it. It lasts until the next call. */
static inline ration_text as_text(request_reader *reader, const rn_json *value)
{
    return value->type == RN_JSON_REAL ? real_as_text(reader, value) : value->text;
}

static bool read_attributes(request_reader *reader, const rn_json *attributes)
{
    if (attributes->type != RN_JSON_OBJECT)
        return problem_bad_input(reader->problem,
                                 "\"attributes\" must be an object, such as {\"user\": \"ann\"}");
    for (const rn_json *one = rn_json_first(attributes); one; one = rn_json_next(one)) {
        if (one->type == RN_JSON_OBJECT || one->type == RN_JSON_LIST)
            return problem_bad_input(reader->problem,
                                     "attribute %s must be a string, a number, true, false or null",
                                     rn_quote(one->name).text);
        if (one->type != RN_JSON_NULL &&
            !request_add_attribute(reader, one->name, as_text(reader, one)))
            return false;
    }
    return true;
}

static bool read_names(request_reader *reader, const request_field *field, const rn_json *names)
{
    if (!rn_json_items(names))
        return request_refuse_value(reader, field);
    for (const rn_json *name = rn_json_items(names); name; name = rn_json_next(name)) {
        if (name->type != RN_JSON_STRING)
            return request_refuse_value(reader, field);
        if (!request_set_field(reader, field, name->text))
            return false;
    }
    return true;
}

static bool has_type(const rn_json *value, field_type type)
{
    if (type == FIELD_BOOLEAN)
        return value->type == RN_JSON_BOOLEAN;
    bool is_number = value->type == RN_JSON_INTEGER || value->type == RN_JSON_REAL;
    return (type != FIELD_TEXT && is_number) ||
           (type != FIELD_NUMBER && value->type == RN_JSON_STRING);
}

static bool read_field(request_reader *reader, ration_text name, const rn_json *value)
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

/* `op_name` is NULL, or a member that has been read. */
static bool read_object(request_reader *reader, const rn_json *object, const rn_json *op_name)
{
    if (object->type != RN_JSON_OBJECT)
        return problem_bad_input(
            reader->problem, "a request must be a JSON object; a list of them goes to /v1/batch");
    for (const rn_json *member = rn_json_first(object); member; member = rn_json_next(member)) {
        if (member != op_name && !read_field(reader, member->name, member))
            return false;
    }
    return true;
}

bool request_read_json(request_reader *reader, ration_text json)
{
    const rn_json *root = request_begin_json(json, reader->problem);
    bool is_read = root && read_object(reader, root, NULL);
    request_end_json();
    return is_read;
}

static bool begin_item(request_reader *reader, const rn_json *op_name)
{
    if (!op_name)
        return request_begin(reader, RATION_CHECK);
    for (ration_op op = RATION_CHECK; op_name->type == RN_JSON_STRING && ration_op_name(op); op++) {
        if (rn_text_is(op_name->text, ration_op_name(op)))
            return request_begin(reader, op);
    }
    return problem_bad_input(reader->problem, "\"op\" must be %s",
                             rn_operation_names(NULL, " or ").text);
}

static bool read_item(request_reader *reader, const rn_json *item)
{
    const rn_json *op_name = rn_json_get(item, "op");
    return begin_item(reader, op_name) && read_object(reader, item, op_name) && request_end(reader);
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

static bool read_items(request_reader *reader, const rn_json *items, GString *refusals)
{
    if (items->type != RN_JSON_LIST)
        return problem_bad_input(reader->problem, "a batch must be a JSON list of requests");
    size_t first = request_list_count(reader->list), read_count = 0;
    for (const rn_json *item = rn_json_first(items); item; item = rn_json_next(item)) {
        if (read_item(reader, item)) {
            read_count++;
        } else if (refusals) {
            request_list_truncate(reader->list, first + read_count);
            note_refusal(reader->problem, read_count, refusals);
        } else {
            request_problem cause = *reader->problem;
            return problem_set(reader->problem, cause.status, "item %zu of %zu: %s", read_count + 1,
                               (size_t)items->count, cause.detail);
        }
    }
    return true;
}

bool request_read_batch(request_reader *reader, ration_text json, GString *refusals)
{
    const rn_json *root = request_begin_json(json, reader->problem);
    bool is_read = root && read_items(reader, root, refusals);
    request_end_json();
    return is_read;
}
