#include "server/request/fields.h"

#include "server/request/http_date.h"
#include "util/quantity/quantity.h"
#include "util/text/append.h"

#include <math.h>

#define MAX_SECONDS 1e9
#define DURATION_FORMS "seconds, a duration such as 1min, or an HTTP date, for up to 31 days"

/* As JSON writes one that is not negative: 2, 2.0 or 2e3. */
static bool read_number(ration_text value, double most, double *number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "";
    if (value.size >= sizeof text || !g_ascii_isdigit(value.data[0]))
        return false;
    memcpy(text, value.data, value.size);
    size_t digit_count = 0;
    for (*number = 0; g_ascii_isdigit(text[digit_count]); digit_count++)
        *number = *number * 10 + (text[digit_count] - '0');
    char *end = text + digit_count;
    if (*end == '.' || *end == 'e' || *end == 'E')
        *number = g_ascii_strtod(text, &end);
    return end == text + value.size && *number <= most;
}

static int64_t to_microseconds(double seconds)
{
    int64_t half_microseconds = (int64_t)(seconds * 2 * (double)RN_SECOND_US);
    return (half_microseconds + 1) / 2;
}

static bool store_cost(request_reader *reader, ration_text value)
{
    double cost;
    if (!read_number(value, RATION_MAX_COUNT, &cost))
        return request_refuse_value(reader, request_field_find(ration_text_of("cost")));
    reader->request->cost = (uint64_t)cost;
    reader->request->exact_cost = true;
    return (double)reader->request->cost == cost ||
           problem_bad_input(reader->problem, "\"cost\" must be a whole number; " RN_SMALLER_UNIT);
}

static bool store_rule(request_reader *reader, ration_text name)
{
    request_list_add_rule(reader->list, name);
    return true;
}

static bool store_ticket(request_reader *reader, ration_text value)
{
    request_list_set_ticket(reader->list, value);
    return true;
}

static bool store_idempotency_key(request_reader *reader, ration_text value)
{
    if (value.size > RATION_MAX_VALUE_SIZE)
        return false;
    request_list_set_idempotency_key(reader->list, value);
    return true;
}

static bool store_latency(request_reader *reader, ration_text value)
{
    double seconds;
    if (!read_number(value, MAX_SECONDS, &seconds))
        return false;
    reader->request->latency_us = to_microseconds(seconds);
    return true;
}

static bool store_ok(request_reader *reader, ration_text value)
{
    reader->request->failed = rn_text_spells(value, "false");
    return reader->request->failed || rn_text_spells(value, "true");
}

/* A date is by the system clock, which is the one that its writer shares. */
static bool read_duration(ration_text value, int64_t *duration_us)
{
    double seconds;
    int64_t end_us;
    if (read_number(value, INFINITY, &seconds)) {
        *duration_us = to_microseconds(MIN(seconds, MAX_SECONDS));
        return true;
    }
    if (http_date_read(value, &end_us)) {
        int64_t now_us = g_get_real_time();
        *duration_us = MAX(end_us - now_us, 0);
        return true;
    }
    g_autofree char *mistake = rn_parse_duration(value, duration_us);
    return !mistake;
}

static bool store_duration(request_reader *reader, ration_text value)
{
    int64_t *duration_us = &reader->request->duration_us;
    const char *fault = NULL;
    value = rn_text_trim(value);
    if (!value.size || !read_duration(value, duration_us))
        fault = value.size && value.data[0] == '-' ? "negative" : "malformed";
    else if (*duration_us > RATION_MAX_PAUSE_US)
        fault = "too long";
    return !fault ||
           problem_bad_input(reader->problem, "the duration %s is %s; send " DURATION_FORMS,
                             rn_quote(value).text, fault);
}

static const request_field fields[] = {
    {"cost", FIELD_NUMBER, .expected = "a whole number from 0 to 10^15", .reserved = true,
     .explains = true, .store = store_cost},
    {"rules", FIELD_NAMES,
     .expected = "a list of one or more rule names; leave it out to use every rule",
     .reserved = true, .store = store_rule},
    {"ticket", FIELD_TEXT, .expected = "the text that a check returned", .reserved = true,
     .suits = rn_takes_ticket, .store = store_ticket},
    {"idempotency_key", FIELD_TEXT, .expected = "a text of 1 to 8192 bytes", .reserved = true,
     .store = store_idempotency_key},
    {"latency", FIELD_NUMBER, .expected = "a number of seconds from 0 to 10^9, such as 0.25",
     .suits = rn_takes_sample, .store = store_latency},
    {"ok", FIELD_BOOLEAN, .expected = "true or false", .suits = rn_takes_sample, .store = store_ok},
    {"duration", FIELD_NUMBER_OR_TEXT, .expected = DURATION_FORMS, .required = true,
     .explains = true, .suits = rn_takes_duration, .store = store_duration},
};

const request_field *request_field_find(ration_text name)
{
    /* Unrolled, the names' sizes are constants. Every attribute of a request passes here. */
#pragma GCC unroll 8
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (rn_text_is(name, fields[i].name))
            return &fields[i];
    }
    return NULL;
}

static bool fits(const request_field *field, ration_op op)
{
    return !field->suits || field->suits(op);
}

bool request_refuse_value(request_reader *reader, const request_field *field)
{
    return problem_bad_input(reader->problem, "\"%s\" must be %s", field->name, field->expected);
}

bool request_set_field(request_reader *reader, const request_field *field, ration_text value)
{
    if (!fits(field, reader->request->op))
        return problem_bad_input(reader->problem, "\"%s\" goes with %s, not with %s", field->name,
                                 rn_operation_names(field->suits, " or ").text,
                                 ration_op_name(reader->request->op));
    unsigned bit = 1U << (field - fields);
    if (reader->fields_seen & bit && field->type != FIELD_NAMES)
        return problem_bad_input(reader->problem, "\"%s\" is given twice; give it once",
                                 field->name);
    reader->fields_seen |= bit;
    if (value.size && field->explains)
        return field->store(reader, value);
    return (value.size && field->store(reader, value)) || request_refuse_value(reader, field);
}

bool request_add_attribute(request_reader *reader, ration_text name, ration_text value)
{
    if (reader->request->attribute_count == RATION_MAX_ATTRIBUTES)
        return problem_bad_input(reader->problem, "a request may have at most %d attributes",
                                 RATION_MAX_ATTRIBUTES);
    if (name.size > RATION_MAX_VALUE_SIZE || value.size > RATION_MAX_VALUE_SIZE)
        return problem_bad_input(reader->problem,
                                 "attribute %s is too long; a name or a value may have at "
                                 "most 8 KiB (%d bytes)",
                                 rn_quote(name).text, RATION_MAX_VALUE_SIZE);
    request_list_add_attribute(reader->list, name, value);
    return true;
}

bool request_add_pair(request_reader *reader, ration_text name, ration_text value)
{
    const request_field *field = request_field_find(name);
    if (!field || !(field->reserved || fits(field, reader->request->op)))
        return request_add_attribute(reader, name, value);
    if (field->type != FIELD_NAMES)
        return request_set_field(reader, field, value);
    bool is_read = true;
    while (is_read && value.data)
        is_read = request_set_field(reader, field, rn_text_trim(text_cut(&value, ',')));
    return is_read;
}

bool request_begin(request_reader *reader, ration_op op)
{
    if (reader->checks_only && !rn_may_deny(op))
        return problem_set(reader->problem, STATUS_FORBIDDEN,
                           "%s is served only on a loopback address or a Unix socket, or with "
                           "--token; this listener answers %s",
                           ration_op_name(op), rn_operation_names(rn_may_deny, " and ").text);
    reader->request = request_list_add(reader->list, op);
    reader->fields_seen = 0;
    return true;
}

bool request_end(request_reader *reader)
{
    ration_op op = reader->request->op;
#pragma GCC unroll 8
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (fields[i].required && fits(&fields[i], op) && !(reader->fields_seen & 1U << i))
            return problem_bad_input(reader->problem, "%s needs \"%s\": %s", ration_op_name(op),
                                     fields[i].name, fields[i].expected);
    }
    return true;
}
