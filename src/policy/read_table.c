#include "policy/columns.h"
#include "policy/reader.h"
#include "policy/tables.h"

static void free_list(void *list)
{
    g_ptr_array_unref(list);
}

static rn_table_use *use_table(ration_policy *policy, const char *name, const rn_attribute *by)
{
    rn_table_use *table = (rn_table_use *)rn_policy_find_table(policy, name);
    if (table)
        return table;
    if (!policy->tables)
        policy->tables = rn_policy_own(policy, g_ptr_array_new(), free_list);
    table = rn_policy_allocate(policy, 1, sizeof *table);
    *table = (rn_table_use){.name = name,
                            .index = policy->tables->len,
                            .by = by,
                            .readers = rn_policy_own(policy, g_ptr_array_new(), free_list)};
    g_ptr_array_add(policy->tables, table);
    return table;
}

static const char *read_name(rn_reader *reader, const rn_node *node)
{
    const char *name = rn_read_string(reader, node, "table");
    const GPtrArray *tables = reader->policy->tables;
    if (name && !rn_is_table_name(node->text))
        rn_mistake(reader->mistakes, node->place,
                   "%s is not the name of a table; write " RN_TABLE_NAME_FORM,
                   rn_quote(node->text).text);
    else if (name && tables && tables->len == RATION_MAX_TABLES &&
             !rn_policy_find_table(reader->policy, name))
        rn_mistake(reader->mistakes, node->place, "a policy may read at most %d tables",
                   RATION_MAX_TABLES);
    else
        return name;
    return NULL;
}

/* Its `data` is NULL after a mistake. */
static ration_text read_column(rn_reader *reader, const rn_node *table, const rn_node *column,
                               const rn_attribute *attribute)
{
    if (column && !rn_read_string(reader, column, "column"))
        return (ration_text){0};
    ration_text name = column ? rn_text_trim(column->text) : attribute->name;
    if (name.size <= RN_MAX_COLUMN_NAME_SIZE)
        return (ration_text){rn_policy_keep(reader->policy, name), name.size};
    rn_mistake(reader->mistakes, (column ? column : table)->place,
               "the column's name is too long; the most is %d bytes", RN_MAX_COLUMN_NAME_SIZE);
    return (ration_text){0};
}

static const rn_attribute *first_reader_by(const rn_table_use *table, const rn_attribute *by)
{
    const rn_attribute *const *reader = (const rn_attribute *const *)table->readers->pdata;
    while ((*reader)->by != by)
        reader++;
    return *reader;
}

void rn_read_table(rn_reader *reader, const rn_node *table, const rn_node *column,
                   rn_attribute *attribute)
{
    const char *name = read_name(reader, table);
    ration_text column_name = read_column(reader, table, column, attribute);
    if (!name || !column_name.data)
        return;
    rn_table_use *used = use_table(reader->policy, name, attribute->by);
    if (!rn_are_normalised_alike(used->by, attribute->by))
        rn_mistake(reader->mistakes, table->place,
                   "the table %s is also read by %s, whose values are compared in another way than "
                   "those of %s; treat both alike, or use two tables",
                   name, rn_quote(used->by->name).text, rn_quote(attribute->by->name).text);
    used->is_secret |= attribute->by->secret;
    g_ptr_array_add(used->readers, attribute);
    rn_column_use *use = rn_policy_allocate(reader->policy, 1, sizeof *use);
    *use = (rn_column_use){used, column_name, first_reader_by(used, attribute->by)};
    attribute->column = use;
}
