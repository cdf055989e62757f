#include "engine/tables/row_name.h"

#include "engine/tables/row_text.h"
#include "policy/key_text.h"

#define MASK "..."
#define MASKED_SIZE (sizeof MASK - 1 + 2 * sizeof(rn_digest)) /* without the start */

rn_row_name rn_row_name_for(const rn_table_use *use, const rn_rows *rows)
{
    return use ? (rn_row_name){.by = use->by, .is_secret = use->is_secret}
               : (rn_row_name){.is_secret = rows && rn_rows_count_of(rows, true)};
}

void rn_row_name_clear(rn_row_name *name)
{
    rn_value_clear(&name->value);
}

static bool is_address(ration_text key)
{
    return (unsigned char)key.data[0] >= RN_IPV4;
}

static void append_plain(GString *out, ration_text key)
{
    if (g_utf8_validate_len(key.data, key.size, NULL))
        g_string_append_len(out, key.data, (gssize)key.size);
    else
        rn_value_append_text(out, &(rn_attribute){.kind = RN_ATTRIBUTE_IP, .ipv6_prefix = 128},
                             key);
}

static rn_row_key as_key(const rn_digest *digest)
{
    return (rn_row_key){{(const char *)digest->bytes, sizeof digest->bytes}, true};
}

static void set_start(rn_row_name *name, ration_text start)
{
    memcpy(name->start, start.data, start.size);
    name->start[start.size] = '\0';
}

static void set_plain(rn_row_name *name, ration_text plain)
{
    name->plain = plain;
    name->key = (rn_row_key){plain, false};
    if (!name->is_secret)
        return;
    name->digest = rn_digest_of(plain);
    name->key = as_key(&name->digest);
    g_autoptr(GString) whole = g_string_new(NULL);
    append_plain(whole, plain);
    set_start(name, rn_secret_prefix((ration_text){whole->str, whole->len}));
}

static bool read_masked(rn_row_name *name, ration_text written)
{
    if (written.size < MASKED_SIZE || written.size > MASKED_SIZE + RN_SECRET_PREFIX_BYTES)
        return false;
    ration_text start = {written.data, written.size - MASKED_SIZE};
    ration_text rest = rn_text_after(written, start.size);
    if (memcmp(rest.data, MASK, strlen(MASK)) != 0 ||
        !rn_read_hex(rn_text_after(rest, strlen(MASK)), name->digest.bytes))
        return false;
    name->plain = (ration_text){0};
    name->key = as_key(&name->digest);
    set_start(name, start);
    return true;
}

static const char *normalise(rn_row_name *name, ration_text *key)
{
    if (!name->by)
        return NULL;
    if (name->by->kind == RN_ATTRIBUTE_IP &&
        (memchr(key->data, '/', key->size) || memchr(key->data, ',', key->size)))
        return "a table takes single addresses; put a network in a rule's or tier's match";
    rn_value *value = &name->value;
    rn_value_set(value, name->by, *key);
    if (!value->text.size || value->text.size > RATION_MAX_VALUE_SIZE ||
        (!value->is_address && !g_utf8_validate_len(value->text.data, value->text.size, NULL)))
        return "as a value of the attribute that looks it up, the key is empty, too long or no "
               "text";
    *key = value->text;
    return NULL;
}

const char *rn_row_name_read(rn_row_name *name, ration_text written)
{
    if (!written.size || !written.data)
        return "the key is empty; give the value by which the row is looked up";
    if (written.size > RATION_MAX_VALUE_SIZE)
        return "the key is too long; the most is " G_STRINGIFY(RATION_MAX_VALUE_SIZE) " bytes";
    if (!g_utf8_validate_len(written.data, written.size, NULL))
        return "the key is not UTF-8, or holds a NUL character";
    if (read_masked(name, written))
        return NULL;
    const char *problem = normalise(name, &written);
    if (!problem)
        set_plain(name, written);
    return problem;
}

/* Keys only ever move towards their normal form and their digest, so nodes whose policies differ
 * cannot move one to and fro. A key that has no normal form is taken as it is. */
bool rn_row_name_move(rn_row_name *name, const rn_row *row)
{
    if (row->is_digest)
        return false;
    ration_text key = rn_row_key_of(row).bytes;
    if (!is_address(key))
        normalise(name, &key);
    set_plain(name, key);
    return !rn_row_has_key(row, name->key);
}

bool rn_row_name_other(rn_row_name *name, const rn_rows *rows, rn_row_key *other)
{
    if (!name->plain.size || !rn_rows_count_of(rows, !name->key.is_digest))
        return false;
    if (!name->key.is_digest)
        name->digest = rn_digest_of(name->plain);
    *other = name->key.is_digest ? (rn_row_key){name->plain, false} : as_key(&name->digest);
    return true;
}

void rn_row_name_begin_columns(const rn_row_name *name, GString *columns)
{
    g_string_truncate(columns, 0);
    if (name->key.is_digest && *name->start)
        rn_columns_append(columns,
                          (ration_attribute){ration_text_of(""), ration_text_of(name->start)});
}

static void append_key(GString *out, rn_row_key key, ration_text start)
{
    if (!key.is_digest) {
        append_plain(out, key.bytes);
        return;
    }
    g_string_append_len(out, start.data, (gssize)start.size);
    rn_append_hex(g_string_append(out, MASK), key.bytes);
}

void rn_row_name_append(GString *out, const rn_row_name *name)
{
    append_key(out, name->key, ration_text_of(name->start));
}

void rn_row_append_key(GString *out, rn_row_name *name, const rn_row *row)
{
    if (name->is_secret && rn_row_name_move(name, row))
        rn_row_name_append(out, name);
    else
        append_key(out, rn_row_key_of(row),
                   rn_columns_find(rn_row_columns(row), ration_text_of("")));
}

static const rn_row *read_plain(rn_rows *rows, ration_text key, GString *room)
{
    return rn_rows_count_of(rows, false) ? rn_rows_read(rows, (rn_row_key){key, false}, room)
                                         : NULL;
}

/* A row that moves is in its new place before it leaves the old. The third look finds one that has
 * moved from the second place to the first meanwhile. */
const rn_row *rn_rows_look_up(rn_rows *rows, ration_text key, GString *room)
{
    const rn_row *row = read_plain(rows, key, room);
    if (row || !rn_rows_count_of(rows, true))
        return row;
    rn_digest digest = rn_digest_of(key);
    row = rn_rows_read(rows, as_key(&digest), room);
    return row ? row : read_plain(rows, key, room);
}
