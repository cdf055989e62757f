#include "engine/tables/shown.h"

static ration_text place_text(char **at, ration_text text)
{
    ration_text placed = {memcpy(*at, text.data, text.size), text.size};
    (*at)[text.size] = '\0';
    *at += text.size + 1;
    return placed;
}

ration_row *rn_row_show(const rn_row *row, rn_row_name *name)
{
    g_autoptr(GString) key = g_string_new(NULL);
    rn_row_append_key(key, name, row);
    size_t count = 0;
    ration_attribute column;
    for (ration_text rest = rn_row_columns(row); rn_columns_take(&rest, &column);)
        count += column.name.size > 0;

    /* A packed column's head has room for its two terminators. */
    ration_row *shown =
        g_malloc(sizeof *shown + count * sizeof column + key->len + 1 + rn_row_columns(row).size);
    ration_attribute *columns = (ration_attribute *)(shown + 1);
    char *texts = (char *)(columns + count);
    *shown =
        (ration_row){place_text(&texts, (ration_text){key->str, key->len}).data, columns, count};
    for (ration_text rest = rn_row_columns(row); rn_columns_take(&rest, &column);) {
        if (!column.name.size)
            continue;
        columns->name = place_text(&texts, column.name);
        (columns++)->value = place_text(&texts, column.value);
    }
    return shown;
}

ration_row *rn_row_get(rn_rows *rows, rn_row_name *name)
{
    g_autoptr(GString) room = g_string_new(NULL);
    const rn_row *row = name->plain.size ? rn_rows_look_up(rows, name->plain, room)
                                         : rn_rows_read(rows, name->key, room);
    return row ? rn_row_show(row, name) : NULL;
}

typedef struct searcher {
    rn_row_name *name;
    char *folded;
    ration_row *named; /* the row whose whole key the text is, or NULL */
    GString *text;
} searcher;

static bool fits(searcher *self, const rn_row *row)
{
    if (!*self->folded)
        return true;
    rn_row_append_key(g_string_truncate(self->text, 0), self->name, row);
    if (self->named && strcmp(self->named->key, self->text->str) == 0)
        return true;
    /* Most short texts are somewhere in some digest. */
    if (row->is_digest || self->name->is_secret)
        g_string_truncate(self->text, self->text->len - 2 * sizeof(rn_digest));
    ration_attribute column;
    for (ration_text rest = rn_row_columns(row); rn_columns_take(&rest, &column);)
        g_string_append_len(g_string_append_c(self->text, '\n'), column.value.data,
                            (gssize)column.value.size);
    if (g_str_is_ascii(self->text->str))
        return strstr(g_string_ascii_down(self->text)->str, self->folded) != NULL;
    g_autofree char *folded = g_utf8_casefold(self->text->str, -1);
    return strstr(folded, self->folded) != NULL;
}

typedef struct found_row {
    uint64_t place;
    ration_row *row;
} found_row;

static int compare_places(const void *left, const void *right)
{
    uint64_t a = ((const found_row *)left)->place, b = ((const found_row *)right)->place;
    return (a > b) - (a < b);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp((*(const ration_row *const *)left)->key,
                  (*(const ration_row *const *)right)->key);
}

/* Whole buckets, until they have more rows than are wanted. */
static GArray *gather(rn_rows *rows, searcher *self, rn_row_search search)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(found_row));
    g_autoptr(GString) room = g_string_new(NULL);
    uint64_t walked = search.from;
    for (bool has_more = true; has_more && found->len <= search.limit;) {
        has_more = rn_rows_walk(rows, &walked, room);
        RN_EACH_ROW (row, room->str, room->len) {
            uint64_t place = rn_place_of_key(rn_row_key_of(row));
            if (!row->is_removal && place >= search.from && fits(self, row))
                g_array_append_vals(found, &(found_row){place, rn_row_show(row, self->name)}, 1);
        }
    }
    g_array_sort(found, compare_places);
    return found;
}

GPtrArray *rn_rows_list(rn_rows *rows, rn_row_name *name, rn_row_search search, uint64_t *next)
{
    g_autofree char *folded = g_utf8_casefold(search.text, -1);
    g_autofree ration_row *named =
        rn_row_name_read(name, ration_text_of(search.text)) ? NULL : rn_row_get(rows, name);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) found = gather(rows, &(searcher){name, folded, named, text}, search);
    GPtrArray *listed = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(listed, g_array_index(found, found_row, i).row);
    *next = found->len > search.limit ? g_array_index(found, found_row, search.limit).place : 0;
    g_ptr_array_set_size(listed, (int)MIN(listed->len, search.limit));
    g_ptr_array_sort(listed, compare_keys);
    return listed;
}
