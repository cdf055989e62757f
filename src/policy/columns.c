#include "policy/columns.h"

void rn_columns_append(GString *columns, ration_attribute column)
{
    char head[RN_COLUMN_HEAD_SIZE] = {(char)column.name.size, (char)column.value.size,
                                      (char)(column.value.size >> 8)};
    g_string_append_len(columns, head, sizeof head);
    g_string_append_len(columns, column.name.data, (gssize)column.name.size);
    g_string_append_len(columns, column.value.data, (gssize)column.value.size);
}
