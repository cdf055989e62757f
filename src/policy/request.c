#include "policy/request.h"

#include "core/base/arithmetic.h"
#include "policy/columns.h"
#include "policy/countries.h"
#include "policy/hops.h"
#include "policy/tables.h"
#include "util/text/names.h"

#include <inttypes.h>

/* Longer names are told apart by their hashes, as comparing each pair could read them all. */
#define SHORT_NAME_SIZE 64

bool rn_refuse(char error[RN_ERROR_SIZE], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(error, RN_ERROR_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

static bool is_null(ration_text text)
{
    return text.size > 0 && !text.data;
}

static bool check_attribute(const ration_attribute *attribute, char *error)
{
    ration_text name = attribute->name;
    if (name.size == 0)
        return rn_refuse(error, "an attribute has an empty name; give each a name");
    if (is_null(name) || is_null(attribute->value))
        return rn_refuse(error, "an attribute's text is NULL but has a size; point it at the text");
    if (name.size > RATION_MAX_VALUE_SIZE)
        return rn_refuse(error, "the attribute name %s is too long; the most is %d bytes",
                         rn_quote(name).text, RATION_MAX_VALUE_SIZE);
    if (attribute->value.size > RATION_MAX_VALUE_SIZE)
        return rn_refuse(error, "the value of the attribute %s is too long; the most is %d bytes",
                         rn_quote(name).text, RATION_MAX_VALUE_SIZE);
    if (rn_is_reserved_name(name))
        return rn_refuse(error, "%s is reserved and cannot be an attribute; choose another name",
                         rn_quote(name).text);
    return true;
}

RN_ALWAYS_INLINE bool check_attributes(const ration_attribute *attributes, size_t count,
                                       char *error)
{
    guint hashes[RATION_MAX_ATTRIBUTES];
    for (size_t i = 0; i < count; i++) {
        if (!check_attribute(&attributes[i], error))
            return false;
        ration_text name = attributes[i].name;
        hashes[i] = name.size > SHORT_NAME_SIZE ? rn_text_hash(name) : 0;
        for (size_t j = 0; j < i; j++) {
            if (hashes[j] == hashes[i] && rn_text_equal(attributes[j].name, name))
                return rn_refuse(error, "the attribute %s is repeated; send it once",
                                 rn_quote(name).text);
        }
    }
    return true;
}

RN_NEVER_INLINE bool check_operation(const ration_request *request, char *error)
{
    const rn_operation *operation = rn_operation_of(request->op);
    if (!operation)
        return rn_refuse(error, "unknown operation %d; use %s", (int)request->op,
                         rn_operation_names(NULL, " or ").text);
    if (request->cost > RATION_MAX_COUNT)
        return rn_refuse(error, "the cost %" PRIu64 " is too large; the most is 10^15",
                         request->cost);
    if (request->latency_us < 0)
        return rn_refuse(error, "the latency is negative; send how long the request took");
    if (operation->needs_rules && request->rule_count == 0)
        return rn_refuse(error, "%s needs rules; name the rules whose key it should %s",
                         operation->name, operation->takes_duration ? "pause" : "forget");
    if (operation->takes_duration &&
        (request->duration_us < 0 || request->duration_us > RATION_MAX_PAUSE_US))
        return rn_refuse(error, "the duration is %s; a pause lasts from 0 seconds to 31 days",
                         request->duration_us < 0 ? "negative" : "too long");
    if (operation->takes_ticket && (request->ticket.size == 0 || !request->ticket.data))
        return rn_refuse(error, "%s needs a ticket; send the one that the check returned",
                         operation->name);
    if (!operation->takes_ticket && request->ticket.size > 0)
        return rn_refuse(error, "a ticket goes only with %s; leave it out",
                         rn_operation_names(rn_takes_ticket, " or ").text);
    return true;
}

bool rn_request_check(const ration_request *request, char error[RN_ERROR_SIZE])
{
    bool is_plain = request->op == RATION_CHECK && request->cost <= RATION_MAX_COUNT &&
                    !request->latency_us && !request->ticket.size;
    if (!is_plain && !check_operation(request, error))
        return false;
    if (request->attribute_count > RATION_MAX_ATTRIBUTES)
        return rn_refuse(error, "the request has %zu attributes; the most is %d",
                         request->attribute_count, RATION_MAX_ATTRIBUTES);
    if ((request->attribute_count > 0 && !request->attributes) ||
        (request->rule_count > 0 && !request->rules))
        return rn_refuse(error, "a list is NULL but has a count; point it at the items");
    if (request->idempotency_key.size &&
        (!request->idempotency_key.data || request->idempotency_key.size > RATION_MAX_VALUE_SIZE))
        return rn_refuse(error, "the idempotency key is too long, or NULL; the most is %d bytes",
                         RATION_MAX_VALUE_SIZE);
    if (!check_attributes(request->attributes, request->attribute_count, error))
        return false;
    for (size_t i = 0; i < request->rule_count; i++) {
        if (is_null(request->rules[i]))
            return rn_refuse(error, "a rule's name is NULL but has a size; point it at the text");
    }
    return true;
}

void rn_values_begin(rn_values *values, const ration_policy *policy, const ration_request *request)
{
    size_t needed = policy->attributes->len;
    if (needed > values->cache_size) {
        values->cache = g_renew(rn_cached_value, values->cache, needed);
        memset(values->cache + values->cache_size, 0,
               (needed - values->cache_size) * sizeof(rn_cached_value));
        values->cache_size = needed;
    }
    values->request = request;
    values->rows = policy->rows;
    values->request_number++;
    values->way = 0;
    values->reading_size = 0;
}

void rn_values_clear(rn_values *values)
{
    for (size_t i = 0; i < values->cache_size; i++) {
        rn_value_clear(&values->cache[i].value);
        if (values->cache[i].row_room)
            g_string_free(values->cache[i].row_room, TRUE);
    }
    g_free(values->cache);
}

size_t rn_values_room(const rn_values *values)
{
    size_t room = values->cache_size * sizeof(rn_cached_value);
    for (size_t i = 0; i < values->cache_size; i++) {
        room += rn_value_room(&values->cache[i].value);
        room += values->cache[i].row_room ? values->cache[i].row_room->allocated_len : 0;
    }
    return room;
}

static inline const ration_text *find_given(const ration_request *request,
                                            const rn_attribute *attribute)
{
    for (size_t i = 0; i < request->attribute_count; i++) {
        if (rn_text_equal(request->attributes[i].name, attribute->name))
            return &request->attributes[i].value;
    }
    return NULL;
}

static bool gives_source_of(const ration_request *request, const rn_attribute *attribute)
{
    for (const rn_attribute *source = attribute->by; source; source = source->by) {
        if (find_given(request, source))
            return true;
    }
    return false;
}

const ration_text *rn_values_stand_in(const rn_values *values, const rn_attribute *attribute)
{
    if (!values->takes_derived || !attribute->by || gives_source_of(values->request, attribute))
        return NULL;
    return find_given(values->request, attribute);
}

static ration_text find_column(rn_values *values, const rn_column_use *column, ration_text key)
{
    const rn_row_source *rows = values->rows;
    rn_cached_value *holder = &values->cache[column->row_holder->index];
    if (!rows || !key.size)
        return (ration_text){0};
    if (holder->row_request_number != values->request_number) {
        if (!holder->row_room)
            holder->row_room = g_string_new(NULL);
        holder->columns = rows->find(rows->tables[column->table->index], key, holder->row_room);
        holder->row_request_number = values->request_number;
    }
    return rn_columns_find(holder->columns, column->name);
}

static inline ration_text find_entry(rn_values *values, const rn_attribute *attribute,
                                     ration_text key)
{
    if (attribute->column)
        return find_column(values, attribute->column, key);
    rn_definition found;
    if (rn_dictionary_find(attribute->lookup, key, &found) ||
        (attribute->by->kind == RN_ATTRIBUTE_METHOD &&
         rn_dictionary_find(attribute->lookup, rn_method_for_key(key), &found)))
        return found.value;
    return (ration_text){0};
}

ration_text rn_values_derive(rn_values *values, const rn_attribute *attribute)
{
    const rn_value *by = &values->cache[attribute->by->index].value;
    if (!attribute->countries)
        return find_entry(values, attribute, by->text);
    return by->is_address ? rn_country_of(attribute->countries, &by->address) : (ration_text){0};
}

static inline void cache_value(rn_values *values, const rn_attribute *attribute, ration_text input)
{
    rn_cached_value *cached = &values->cache[attribute->index];
    cached->request_number = values->request_number;
    rn_value_set(&cached->value, attribute, input);
    if (cached->value.text.size == 0 && attribute->default_value.size > 0)
        rn_value_set(&cached->value, attribute, attribute->default_value);
    if (G_UNLIKELY(cached->value.reading_count))
        values->reading_size += cached->value.readings->room->len;
}

RN_NEVER_INLINE const ration_text *find_in_way(const rn_values *values,
                                               const rn_attribute *attribute)
{
    const ration_request *request = values->request;
    for (size_t i = 0;
         values->way & rn_doubt_about(attribute->name) && i < request->attribute_count; i++) {
        ration_text name = request->attributes[i].name;
        if (name.data[0] == RN_TWIN_MARK && rn_text_equal(rn_text_after(name, 1), attribute->name))
            return &request->attributes[i].value;
    }
    return find_given(request, attribute);
}

RN_NEVER_INLINE ration_text key_of_ip(rn_values *values, const rn_attribute *key)
{
    const rn_attribute ip = {.name = ration_text_of("ip")};
    const ration_text *given = find_given(values->request, &ip);
    if (!given || !given->size)
        return (ration_text){0};
    ration_text client = rn_client_of_value(*given, key->trusted_proxies);
    if (client.size != given->size && rn_address_parse(*given, &(rn_address){0}))
        client = *given; /* its zone only looks like a list */
    return rn_address_key(rn_text_trim(client), &values->address_key);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most RN_MAX_LOOKUP_CHAIN calls deep */
RN_NEVER_INLINE void work_out_derived(rn_values *values, const rn_attribute *attribute)
{
    if (values->cache[attribute->by->index].request_number != values->request_number)
        rn_values_work_out(values, attribute->by);
    const ration_text *stand_in = rn_values_stand_in(values, attribute);
    cache_value(values, attribute, stand_in ? *stand_in : rn_values_derive(values, attribute));
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
void rn_values_work_out(rn_values *values, const rn_attribute *attribute)
{
    if (attribute->by) {
        work_out_derived(values, attribute);
        return;
    }
    const ration_text *given = G_UNLIKELY(values->way) ? find_in_way(values, attribute)
                                                       : find_given(values->request, attribute);
    if (given && given->size)
        cache_value(values, attribute, *given);
    else
        cache_value(values, attribute,
                    attribute->is_else_ip ? key_of_ip(values, attribute) : (ration_text){0});
}

bool rn_values_are_given(const rn_values *values, const rn_attribute *attribute)
{
    return attribute->by ? gives_source_of(values->request, attribute)
                         : find_given(values->request, attribute) != NULL;
}

bool rn_values_name_key_part(rn_values *values, const rn_attribute *attribute)
{
    const ration_text *given = find_given(values->request, attribute);
    if (!given)
        return gives_source_of(values->request, attribute);
    if (attribute->kind == RN_ATTRIBUTE_IP && !gives_source_of(values->request, attribute) &&
        given->size > 0 && memchr(given->data, ':', given->size))
        cache_value(values, attribute, rn_text_before(*given, '/'));
    return true;
}
