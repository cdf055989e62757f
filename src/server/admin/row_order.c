#include "server/admin/row_order.h"

#include "server/request/json_input.h"

#include <math.h>

#define LARGEST_EXACT_REAL 9007199254740992.0

/* False for a value that has no one spelling as text. */
static bool read_text(row_order *order, const json_t *value, ration_text *text)
{
    double number = json_number_value(value);
    char digits[sizeof "-9223372036854775808"];
    if (json_is_string(value)) {
        *text = (ration_text){json_string_value(value), json_string_length(value)};
    } else if (json_is_boolean(value) || json_is_null(value)) {
        *text = ration_text_of(json_is_null(value) ? "" : json_is_true(value) ? "true" : "false");
    } else if (json_is_integer(value) ||
               (json_is_real(value) && fabs(number) < LARGEST_EXACT_REAL &&
                (double)(json_int_t)number == number)) {
        g_snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT,
                   json_is_integer(value) ? json_integer_value(value) : (json_int_t)number);
        *text = ration_text_of(g_string_chunk_insert(order->numbers, digits));
    } else {
        return false;
    }
    return true;
}

/* These two return NULL, or a sentence to g_free. */

static char *read_columns(row_order *order, json_t *object, ration_row_change *change)
{
    if (!json_is_object(object))
        return g_strdup("the columns must be a JSON object, like {\"plan\": \"pro\"}");
    ration_attribute *columns = g_new(ration_attribute, json_object_size(object));
    change->columns = columns;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        ration_attribute *column = &columns[change->column_count++];
        column->name = ration_text_of(name);
        if (!read_text(order, value, &column->value))
            return g_strdup_printf("the column %s must be text or a whole number; put it in quotes",
                                   rn_quote(column->name).text);
    }
    return NULL;
}

static char *read_row(row_order *order, const json_t *row, ration_row_change *change)
{
    const json_t *key = json_object_get(row, "key");
    json_t *columns = json_object_get(row, "columns");
    if (!key || !columns || json_object_size(row) != 2)
        return g_strdup("give a \"key\" and its \"columns\", or null for them to remove the row, "
                        "and nothing else");
    if (json_is_boolean(key) || !read_text(order, key, &change->key))
        return g_strdup("the key must be text or a whole number");
    change->removes = json_is_null(columns);
    return change->removes ? NULL : read_columns(order, columns, change);
}

static bool load(admin_call *call, row_order *order)
{
    request_problem problem;
    order->numbers = g_string_chunk_new(256);
    if (call->query.size)
        problem_bad_input(&problem, "a change takes no query; put all of it in the JSON body");
    else
        order->body = request_load_json(call->body, &problem);
    if (!order->body)
        admin_refuse(call, problem.status, "%s", problem.detail);
    return order->body != NULL;
}

bool row_order_read_one(admin_call *call, ration_text key, row_order *order)
{
    if (!load(call, order))
        return false;
    order->changes = g_new0(ration_row_change, order->count = 1);
    order->changes->key = key;
    g_autofree char *problem = read_columns(order, order->body, order->changes);
    if (problem)
        admin_refuse(call, STATUS_BAD_REQUEST, "%s", problem);
    return !problem;
}

bool row_order_read_many(admin_call *call, row_order *order)
{
    if (!load(call, order))
        return false;
    json_t *rows = NULL;
    int is_trial = false;
    if (json_unpack(order->body, "{s:o, s?b !}", "rows", &rows, "dry_run", &is_trial) != 0 ||
        !json_is_array(rows)) {
        admin_refuse(call, STATUS_BAD_REQUEST,
                     "give only \"rows\", as a list of objects with a \"key\" and \"columns\", and "
                     "perhaps \"dry_run\": true");
        return false;
    }
    order->is_trial = is_trial;
    order->count = json_array_size(rows);
    order->changes = g_new0(ration_row_change, order->count);
    for (size_t i = 0; i < order->count; i++) {
        g_autofree char *problem = read_row(order, json_array_get(rows, i), &order->changes[i]);
        if (problem) {
            admin_refuse_part(call, "row", i, problem);
            return false;
        }
    }
    return true;
}

void row_order_clear(row_order *order)
{
    for (size_t i = 0; i < order->count; i++)
        g_free((void *)order->changes[i].columns);
    g_free(order->changes);
    json_decref(order->body);
    if (order->numbers)
        g_string_chunk_free(order->numbers);
}
