#include "tools/replay/log/columns.h"

#include "tools/replay/log/carriers.h"
#include "tools/replay/log/times.h"

typedef struct column {
    const field_use *use;
    bool has_spaces; /* for which IIS writes a plus. In a path a plus is more likely to be one. */
    bool is_message;
} column;

struct columns {
    const char *format_name;
    bool is_cloudfront; /* which writes %20 for a space, and %25 for a client's own % */
    GArray *items;
};

static columns *columns_new(const char *format_name)
{
    columns *all = g_new0(columns, 1);
    all->format_name = format_name;
    all->items = g_array_new(FALSE, FALSE, sizeof(column));
    return all;
}

static const field_use *add_column(columns *all, const vocabulary *words, ration_text name)
{
    column one = {.use = vocabulary_find(words, name), .is_message = carriers_name_message(name)};
    one.has_spaces = rn_text_spells(name, "cs(User-Agent)") ||
                     field_has_role(one.use, ROLE_FORWARDED) ||
                     field_has_role(one.use, ROLE_COOKIES);
    g_array_append_val(all->items, one);
    return one.use;
}

columns *columns_from_directive(const vocabulary *words, ration_text line)
{
    static const char directive[] = "#Fields:";
    g_autofree char *copy = g_strndup(line.data, line.size);
    if (!g_str_has_prefix(copy, directive))
        return NULL;
    columns *all = columns_new("w3c");
    g_auto(GStrv) names = g_strsplit_set(copy + strlen(directive), " \t", -1);
    for (char **name = names; *name; name++) {
        if (**name)
            add_column(all, words, ration_text_of(*name));
        all->is_cloudfront |= g_str_has_prefix(*name, "x-edge-");
    }
    if (all->is_cloudfront)
        all->format_name = "cloudfront";
    return all;
}

columns *columns_from_headings(const vocabulary *words, const GArray *cells)
{
    columns *all = columns_new("csv");
    bool has_time = false, has_data = false;
    for (guint i = 0; i < cells->len; i++) {
        ration_text name = g_array_index(cells, ration_text, i);
        const field_use *use = add_column(all, words, name);
        has_time |= field_has_role(use, ROLE_TIME) || field_has_role(use, ROLE_DATE);
        has_data |= times_read(name, &(timestamp){0}) || (name.size && *name.data == '{');
    }
    if (cells->len < 2 || !has_time || has_data)
        g_clear_pointer(&all, columns_free);
    return all;
}

void columns_free(columns *all)
{
    if (!all)
        return;
    g_array_unref(all->items);
    g_free(all);
}

const char *columns_format_name(const columns *all)
{
    return all->format_name;
}

size_t columns_count(const columns *all)
{
    return all->items->len;
}

/* ---- W3C ---- */

/* The size of the quoted value at the start, in which "" is a quote. 0 if there is none. */
static size_t quoted_size(ration_text rest, char separator)
{
    if (rest.size == 0 || *rest.data != '"')
        return 0;
    for (size_t i = 1; i < rest.size; i++) {
        if (rest.data[i] != '"')
            continue;
        if (++i == rest.size || rest.data[i] == separator)
            return i;
        if (rest.data[i] != '"')
            break;
    }
    return 0;
}

static ration_text unquoted(ration_text value, fields *found)
{
    char *text = fields_keep(found, value);
    size_t size = 0;
    for (size_t i = 1; i + 1 < value.size; i += 1 + (value.data[i] == '"'))
        text[size++] = value.data[i];
    return (ration_text){text, size};
}

static ration_text decoded(const columns *all, const column *one, ration_text value, fields *found)
{
    if (!all->is_cloudfront && one->has_spaces)
        value.data = g_strdelimit(fields_keep(found, value), "+", ' ');
    if (!all->is_cloudfront || !memchr(value.data, '%', value.size))
        return value;
    g_autofree char *plain = g_uri_unescape_string(fields_keep(found, value), NULL);
    return plain ? ration_text_of(fields_keep(found, ration_text_of(plain))) : value;
}

static bool read_values(const columns *all, ration_text rest, bool has_quotes, fields *found)
{
    char separator = memchr(rest.data, '\t', rest.size) ? '\t' : ' ';
    for (guint i = 0; i < all->items->len; i++) {
        const column *one = &g_array_index(all->items, column, i);
        if (rest.size == 0)
            return false;
        size_t size = has_quotes ? quoted_size(rest, separator) : 0;
        ration_text value = size ? (ration_text){rest.data, size} : rn_text_before(rest, separator);
        if (one->use)
            fields_put(found, one->use,
                       size ? unquoted(value, found) : decoded(all, one, value, found));
        rest = rn_text_after(rest, MIN(value.size + 1, rest.size));
    }
    return rest.size == 0;
}

/* IIS leaves a client's own quotes as they are, where they only seem to enclose a value. */
bool columns_read_w3c(const columns *all, ration_text line, fields *found)
{
    if (read_values(all, line, true, found))
        return true;
    fields_reset(found);
    return read_values(all, line, false, found);
}

/* ---- CSV ---- */

bool columns_read_cells(const columns *all, const GArray *cells, fields *found,
                        ration_text *message)
{
    fields_reset(found);
    *message = ration_text_of("");
    for (guint i = 0; i < cells->len; i++) {
        ration_text cell = g_array_index(cells, ration_text, i);
        if (cell.size == 0)
            continue;
        if (i >= all->items->len)
            return false;
        const column *one = &g_array_index(all->items, column, i);
        for (const field_use *use = one->use; use; use = use->next) {
            if (!times_set_aside(found, use, cell))
                fields_put_one(found, use, cell);
        }
        if (one->is_message && message->size == 0)
            *message = cell;
    }
    return true;
}
