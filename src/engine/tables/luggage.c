/* With a shared store the first text is the replica's "position", so that the next engine loads
 * only what has changed since. Each of the others is lines of a mark, a record's id, a space and
 * its text. The mark is "+", or "-" for a removal. */
#include "engine/tables/luggage.h"

#include "engine/tables/copy.h"
#include "engine/tables/row_text.h"

#define POSITION_ID "position"
#define PIECE_SIZE (1 << 20) /* about */

typedef struct packing {
    rn_luggage_fn *add;
    void *context;
    GString *lines;
    unsigned piece_count;
} packing;

static void end_piece(packing *self)
{
    g_autofree char *id = g_strdup_printf("rows %u", ++self->piece_count);
    if (self->lines->len)
        self->add(self->context, id, self->lines->str);
    g_string_truncate(self->lines, 0);
}

static void pack_table(packing *self, const rn_named_rows *table)
{
    g_autoptr(GString) room = g_string_new(NULL);
    uint64_t place = 0;
    for (bool has_more = true; has_more;) {
        has_more = rn_rows_walk(table->rows, &place, room);
        RN_EACH_ROW (row, room->str, room->len) {
            g_string_append_c(self->lines, row->is_removal ? '-' : '+');
            rn_row_append_id(self->lines, table->name, rn_row_key_of(row));
            rn_row_append_text(g_string_append_c(self->lines, ' '), row);
            g_string_append_c(self->lines, '\n');
        }
        if (!has_more || self->lines->len >= PIECE_SIZE)
            end_piece(self);
    }
}

void rn_tables_pack(rn_catalog *catalog, rn_luggage_fn *add, void *context)
{
    if (!catalog->replica.has_loaded)
        return;
    if (catalog->is_shared) {
        g_autofree char *position = rn_replica_position(&catalog->replica);
        add(context, POSITION_ID, position);
    }
    g_autoptr(GString) lines = g_string_new(NULL);
    packing self = {add, context, lines, 0};
    const rn_named_rows *table;
    for (size_t i = 0; (table = rn_catalog_at(catalog, i)); i++)
        pack_table(&self, table);
}

static bool unpack_line(rn_catalog *catalog, char *line)
{
    char *space = strchr(line, ' ');
    if (!space || (*line != '+' && *line != '-'))
        return false;
    *space = '\0';
    rn_record record = {line + 1, space + 1, RN_RECORD_FOREVER, .is_removal = *line == '-'};
    return rn_table_copy_type.take(catalog, &record);
}

bool rn_tables_unpack(rn_catalog *catalog, const char *id, const char *text)
{
    rn_replica *replica = &catalog->replica;
    if (strcmp(id, POSITION_ID) == 0) {
        if (catalog->is_shared)
            rn_replica_resume(replica, text);
        return true;
    }
    if (catalog->is_shared && !replica->has_loaded) {
        rn_replica_warn(replica, "the tables of the snapshot do not apply, as %s keeps tables",
                        replica->records->name);
        return true;
    }
    replica->has_loaded = true;
    g_autofree char *lines = g_strdup(text);
    char *rest;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!unpack_line(catalog, line))
            return false;
    }
    return true;
}
