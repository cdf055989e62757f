/* What the text and the page share: reading the results, and their tables. */
#ifndef RATION_TOOLS_REPLAY_VIEW_H
#define RATION_TOOLS_REPLAY_VIEW_H

#include "util/figures/figures.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

static inline uint64_t count_in(const json_t *object, const char *name)
{
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

static inline bool is_set_in(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

static inline const char *text_in(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* A list in the results, as a table. */
typedef struct view_table {
    const json_t *rows;
    const json_t *top_row;                /* one more, above those; or NULL */
    const json_t *own_row;                /* the one with the rule's own figures, or NULL */
    const struct view_column *columns[8]; /* the first names the row, and the rest are counts */
    size_t column_count;
    char title[64];
    char legend[256]; /* or empty */
} view_table;

typedef struct view_column {
    const char *field;
    const char *heading;
} view_column;

static inline size_t view_row_count(const view_table *table)
{
    return json_array_size(table->rows) + (table->top_row != NULL);
}

static inline const json_t *view_row(const view_table *table, size_t row)
{
    return table->top_row && row == 0 ? table->top_row
                                      : json_array_get(table->rows, row - (table->top_row != NULL));
}

/* Of the results or of a rule in them. A table may have no rows. */
view_table view_worst_keys(const json_t *part);
view_table view_busiest(const json_t *part);
view_table view_comparison(const json_t *rule);
view_table view_worst_tenants(const json_t *rule);
view_table view_rules(const json_t *results);
view_table view_timeline(const json_t *results);

/* What a part's `clients` are: "client" if they are addresses, else "key". */
const char *view_noun(const json_t *part);

/* False for a log without addresses, and for a rule with one counter. */
bool view_counts_clients(const json_t *part);

/* Whether one rule decided every request by `ip`, and so has the overall counts and keys. */
bool view_rule_says_it_all(const json_t *results);

/* Text to g_free. */
char *view_cell(const view_table *table, size_t row, size_t column);

/* "2027-03-01 10:00:00", from a time in the results. */
figure view_time(const char *time);

/* "1 min", from a number of seconds in the results. */
figure view_length(const json_t *seconds);

#endif
