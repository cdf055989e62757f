/* What the text and the page share: reading the results, their tables and their phrases. */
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

static inline const char *text_in(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* A list in the results, as a table. */
typedef struct view_table {
    const json_t *rows;
    const struct view_column *columns[8]; /* the first names the row, and the rest are counts */
    size_t column_count;
    char title[64];
    const char *legend; /* or NULL */
} view_table;

typedef struct view_column {
    const char *field;
    const char *heading;
} view_column;

/* Of the results or of a rule in them. A table may have no rows. */
view_table view_worst_keys(const json_t *part);
view_table view_busiest(const json_t *part);
view_table view_comparison(const json_t *rule);
view_table view_worst_tenants(const json_t *rule);
view_table view_rules(const json_t *results);

/* Whether one rule decided every request by `ip`, and so has the overall counts and keys. */
bool view_rule_says_it_all(const json_t *results);

/* These return text to g_free. */
char *view_cell(const view_table *table, size_t row, size_t column);
char *view_terms(const json_t *rule);         /* "30/min, burst 30, token_bucket, by ip" */
char *view_sources(const json_t *results);    /* "access.log (combined)" */
char *view_span(const json_t *results);       /* "2027-03-01 10:00:00 to 10:05:00 UTC (5 min)" */
char *view_promise(const json_t *suggestion); /* "Leaves 99% of clients untouched: ..." */

/* "2027-03-01 10:00:00", from a time in the results. */
figure view_time(const char *time);

/* "1 min", from a number of seconds in the results. */
figure view_length(const json_t *seconds);

#endif
