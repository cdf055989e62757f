/* The columns of a table's row, packed into one text. Each is a byte for the size of its name, two
 * for that of its value, the name and the value. */
#ifndef RATION_POLICY_COLUMNS_H
#define RATION_POLICY_COLUMNS_H

#include "util/text/text.h"

#define RN_MAX_COLUMN_NAME_SIZE 128
#define RN_COLUMN_HEAD_SIZE 3

/* The name has at most RN_MAX_COLUMN_NAME_SIZE bytes, and the value less than 64 KiB. */
void rn_columns_append(GString *columns, ration_attribute column);

/* Takes the first off `columns`. False if there is none. */
static inline bool rn_columns_take(ration_text *columns, ration_attribute *column)
{
    if (!columns->size)
        return false;
    const unsigned char *head = (const unsigned char *)columns->data;
    column->name = (ration_text){columns->data + RN_COLUMN_HEAD_SIZE, head[0]};
    column->value = (ration_text){column->name.data + head[0], head[1] | (size_t)head[2] << 8};
    *columns = rn_text_after(*columns, RN_COLUMN_HEAD_SIZE + head[0] + column->value.size);
    return true;
}

static inline char rn_column_letter(char byte)
{
    if (byte == ' ' || byte == '-')
        return '_';
    return (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
}

/* A spreadsheet's "Period Start" is the column period_start. */
static inline bool rn_is_same_column(ration_text a, ration_text b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++) {
        if (a.data[i] != b.data[i] && rn_column_letter(a.data[i]) != rn_column_letter(b.data[i]))
            return false;
    }
    return true;
}

/* Empty if there is no such column. */
static inline ration_text rn_columns_find(ration_text columns, ration_text name)
{
    for (ration_attribute column; rn_columns_take(&columns, &column);) {
        if (rn_is_same_column(column.name, name))
            return column.value;
    }
    return (ration_text){0};
}

#endif
