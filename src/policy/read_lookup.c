/* The mistakes do not quote an entry, which is as likely as not a secret. */
#include "policy/columns.h"
#include "policy/reader.h"
#include "policy/sheet.h"

static void add_entry(rn_reader *reader, const rn_pair *pair, rn_attribute *attribute)
{
    if (!rn_node_expect(&pair->value, RN_NODE_SCALAR, "a lookup's entry", reader->mistakes) ||
        !rn_check_size(reader, &pair->key, "a lookup's key") ||
        !rn_check_size(reader, &pair->value, "a lookup's entry"))
        return;
    if (attribute->by->kind == RN_ATTRIBUTE_IP && strpbrk(pair->key.text.data, "/,"))
        rn_mistake(reader->mistakes, pair->key.place,
                   "a lookup takes single addresses; put a network in a rule's or tier's match");
    rn_value_set(&reader->scratch, attribute->by, pair->key.text);
    rn_definition earlier, added = {rn_text_trim(pair->value.text), pair->key.place.line};
    if (!rn_dictionary_add(attribute->lookup, reader->scratch.text, added, &earlier) &&
        !rn_text_equal(earlier.value, added.value))
        rn_mistake(reader->mistakes, pair->key.place,
                   "as a value of %s, this key is the same as the one on line %u; keep one",
                   rn_quote(attribute->by->name).text, earlier.line);
}

static void make_room(rn_reader *reader, size_t count, rn_attribute *attribute)
{
    attribute->lookup = rn_policy_own(reader->policy, rn_dictionary_new(count), rn_dictionary_free);
}

static void read_map(rn_reader *reader, const rn_node *map, rn_attribute *attribute)
{
    if (!rn_node_expect(map, RN_NODE_MAP, "a lookup", reader->mistakes))
        return;
    make_room(reader, map->count, attribute);
    rn_walk walk = rn_node_walk(map);
    for (rn_pair pair; rn_walk_next(&walk, &pair.key) && rn_walk_next(&walk, &pair.value);)
        add_entry(reader, &pair, attribute);
}

/* A row whose cell is empty has no entry. Returns the sheet's complaint. */
static char *read_rows(rn_reader *reader, rn_sheet *sheet, const char *column,
                       rn_attribute *attribute)
{
    size_t count = 0;
    while (rn_csv_next(&sheet->reader))
        count++;
    rn_sheet_rewind(sheet);
    make_room(reader, count, attribute);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(RATION_MAX_VALUE_SIZE);
    ration_attribute cells[RATION_MAX_COLUMNS];
    ration_row_change row;
    char *problem;
    while (!(problem = rn_sheet_next(sheet, &row, cells, texts)) && row.key.data) {
        rn_place place = {sheet->name, sheet->reader.line, 1};
        for (size_t i = 0; i < row.column_count; i++) {
            if (!rn_is_same_column(cells[i].name, ration_text_of(column)))
                continue;
            if (!row.key.size)
                rn_mistake(reader->mistakes, place, "the key is empty; fill it in");
            add_entry(reader, &(rn_pair){{place, .text = row.key}, {place, .text = cells[i].value}},
                      attribute);
        }
        g_string_chunk_clear(texts);
    }
    return problem;
}

static void read_csv(rn_reader *reader, const rn_node *name, const rn_node *column,
                     rn_attribute *attribute)
{
    const char *wanted = column ? rn_read_string(reader, column, "column") : attribute->name.data;
    g_autoptr(GString) bytes = wanted ? rn_read_lookup_file(name, reader->mistakes) : NULL;
    if (!bytes)
        return;
    g_autofree char *path = rn_node_path(name);
    g_auto(rn_sheet) sheet = {.needs_headings = column};
    ration_table table = {.by = attribute->by->name.data,
                          .columns = (const char *const[]){wanted, NULL}};
    g_autoptr(GString) shown = g_string_new(NULL);
    rn_append_escaped(shown, ration_text_of(path));
    g_autofree char *problem =
        rn_sheet_take(&sheet, shown->str, (ration_text){bytes->str, bytes->len});
    if (problem || (problem = rn_sheet_read_header(&sheet, &table)) ||
        (problem = read_rows(reader, &sheet, wanted, attribute)))
        rn_mistake(reader->mistakes, name->place, "%s", problem);
}

bool rn_names_csv(const rn_node *lookup)
{
    const char *extension = lookup->kind == RN_NODE_SCALAR ? strrchr(lookup->text.data, '.') : NULL;
    return extension && (g_ascii_strcasecmp(extension, ".csv") == 0 ||
                         g_ascii_strcasecmp(extension, ".tsv") == 0);
}

void rn_read_lookup(rn_reader *reader, const rn_node *node, const rn_node *column,
                    rn_attribute *attribute)
{
    if (node->kind != RN_NODE_SCALAR) {
        read_map(reader, node, attribute);
    } else if (!rn_read_string(reader, node, "lookup")) {
        return;
    } else if (rn_names_csv(node)) {
        read_csv(reader, node, column, attribute);
    } else {
        rn_document *document = rn_document_load_lookup(node, reader->mistakes);
        if (document)
            read_map(reader, rn_document_root(document), attribute);
        rn_document_free(document);
    }
}
