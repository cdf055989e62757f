#include "engine/tables/draft.h"

#include "policy/columns.h"
#include "policy/key_terms.h"

rn_drafter rn_drafter_for(const ration_policy *policy, const rn_table_use *use)
{
    rn_drafter drafter = {policy, use, .holds_cost = use ? g_new(bool, use->readers->len) : NULL};
    for (guint i = 0; use && i < use->readers->len; i++)
        drafter.holds_cost[i] = rn_holds_a_cost(policy, use->readers->pdata[i]);
    return drafter;
}

void rn_drafter_clear(rn_drafter *drafter)
{
    g_free(drafter->holds_cost);
    rn_value_clear(&drafter->value);
}

static char *check_cost(const rn_attribute *reader, ration_text value)
{
    g_autofree char *digits = g_strndup(value.data, value.size);
    if (g_ascii_string_to_unsigned(digits, 10, 0, RATION_MAX_COUNT, NULL, NULL))
        return NULL;
    return g_strdup_printf("%s is no cost; write a whole number from 0 to 10^15, in digits alone",
                           reader->secret ? "the value" : rn_quote(value).text);
}

/* Respells the column's name if the policy reads it. */
static char *check_use(rn_drafter *drafter, ration_attribute *column)
{
    for (guint i = 0; drafter->use && i < drafter->use->readers->len; i++) {
        const rn_attribute *reader = drafter->use->readers->pdata[i];
        if (!rn_is_same_column(reader->column->name, column->name))
            continue;
        column->name = reader->column->name;
        rn_value_set(&drafter->value, reader, column->value);
        ration_text value = drafter->value.text;
        g_autofree char *problem = drafter->holds_cost[i] ? check_cost(reader, value) : NULL;
        problem = problem ? problem : rn_check_value(drafter->policy, reader, value);
        if (problem)
            return g_strdup_printf("in the column %s, %s", rn_quote(column->name).text, problem);
    }
    return NULL;
}

static bool is_text(ration_text text)
{
    return !text.size || (text.data && g_utf8_validate_len(text.data, text.size, NULL));
}

static char *check_form(const ration_attribute *columns, size_t index)
{
    if (!is_text(columns[index].name))
        return g_strdup("the name of a column is not UTF-8, or holds a NUL character");
    ration_text name = rn_text_trim(columns[index].name);
    if (!name.size || name.size > RN_MAX_COLUMN_NAME_SIZE)
        return g_strdup_printf("a column needs a name of 1 to %d bytes", RN_MAX_COLUMN_NAME_SIZE);
    for (size_t i = 0; i < index; i++) {
        if (rn_is_same_column(rn_text_trim(columns[i].name), name))
            return g_strdup_printf("the column %s is repeated; give it once", rn_quote(name).text);
    }
    if (!is_text(columns[index].value))
        return g_strdup_printf("the column %s is not UTF-8, or holds a NUL character",
                               rn_quote(name).text);
    return NULL;
}

char *rn_draft_columns(rn_drafter *drafter, const ration_attribute *columns, size_t count,
                       GString *packed)
{
    if (count > RATION_MAX_COLUMNS)
        return g_strdup_printf("the row has %zu columns; the most is %d", count,
                               RATION_MAX_COLUMNS);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        char *problem = check_form(columns, i);
        if (problem)
            return problem;
        ration_attribute column = {rn_text_trim(columns[i].name), rn_text_trim(columns[i].value)};
        if (!column.value.size)
            continue;
        if ((size += column.name.size + column.value.size) > RATION_MAX_ROW_SIZE)
            return g_strdup_printf("the row is too long at the column %s; its names and values may "
                                   "have %d bytes in all",
                                   rn_quote(column.name).text, RATION_MAX_ROW_SIZE);
        if ((problem = check_use(drafter, &column)))
            return problem;
        rn_columns_append(packed, column);
    }
    return NULL;
}
