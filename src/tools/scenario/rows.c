#include "tools/scenario/rows.h"

#include "server/rows/preload.h"

static void check_row(const rn_node *row, rn_mistakes *mistakes)
{
    if (rn_node_is_null(row) || !rn_node_expect(row, RN_NODE_MAP, "a row", mistakes))
        return;
    for (size_t i = 0; i < row->count; i++) {
        const rn_node *value = &rn_map_pairs(row)[i].value;
        if (!rn_node_is_null(value))
            rn_node_expect(value, RN_NODE_SCALAR, "a column", mistakes);
    }
}

void scenario_rows_check(const rn_node *tables, rn_mistakes *mistakes)
{
    if (!rn_node_expect(tables, RN_NODE_MAP, "tables", mistakes))
        return;
    for (size_t i = 0; i < tables->count; i++) {
        const rn_node *rows = &rn_map_pairs(tables)[i].value;
        if (rows->kind == RN_NODE_LIST || rn_node_is_null(rows))
            rn_mistake(
                mistakes, rows->place,
                "a table must be the path of a CSV file, or a map such as {acme: {plan: pro}}");
        for (size_t j = 0; rows->kind == RN_NODE_MAP && j < rows->count; j++)
            check_row(&rn_map_pairs(rows)[j].value, mistakes);
    }
}

static ration_status apply_row(const char *table, const rn_pair *row, ration_engine *engine,
                               rn_mistakes *mistakes)
{
    bool removes = rn_node_is_null(&row->value);
    size_t count = removes ? 0 : row->value.count;
    g_autofree ration_attribute *columns = g_new(ration_attribute, count);
    for (size_t i = 0; i < count; i++) {
        const rn_pair *column = &rn_map_pairs(&row->value)[i];
        columns[i] = (ration_attribute){column->key.text, rn_node_is_null(&column->value)
                                                              ? (ration_text){0}
                                                              : column->value.text};
    }
    ration_row_change change = {row->key.text, columns, count, .removes = removes};
    g_autofree char *error = NULL;
    ration_status status = ration_engine_change_rows(engine, table, &change, 1, NULL, &error);
    if (status != RATION_OK)
        rn_mistake(mistakes, row->key.place, "%s", error);
    return status;
}

static void apply_file(const rn_pair *table, ration_engine *engine, rn_mistakes *mistakes)
{
    g_autofree char *path = rn_node_path(&table->value);
    g_autofree char *problem = preload_table(engine, table->key.text.data, path, NULL);
    if (problem)
        rn_mistake(mistakes, table->value.place, "%s", problem);
}

bool scenario_rows_apply(const rn_node *tables, ration_engine *engine, rn_mistakes *mistakes)
{
    for (size_t i = 0; i < tables->count; i++) {
        const rn_pair *table = &rn_map_pairs(tables)[i];
        if (table->value.kind == RN_NODE_SCALAR)
            apply_file(table, engine, mistakes);
        for (size_t j = 0; table->value.kind == RN_NODE_MAP && j < table->value.count; j++) {
            const rn_pair *row = &rn_map_pairs(&table->value)[j];
            if (apply_row(table->key.text.data, row, engine, mistakes) == RATION_ERROR_STORE)
                return false;
        }
    }
    return true;
}
