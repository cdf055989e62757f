#include "engine/tables/row_text.h"

#include "policy/tables.h"
#include "store/digest.h"

#include <inttypes.h>
#include <stdio.h>

#define BEFORE_KEY '/'
#define BEFORE_DIGEST '#'
#define LATEST_VERSION (INT64_MAX / 2)
#define LARGEST_COLUMNS (2 * (size_t)RATION_MAX_ROW_SIZE) /* with their heads, and to spare */

static const char hex_digits[] = "0123456789abcdef";

void rn_append_hex(GString *out, ration_text bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        g_string_append_c(out, hex_digits[(unsigned char)bytes.data[i] >> 4]);
        g_string_append_c(out, hex_digits[bytes.data[i] & 15]);
    }
}

bool rn_read_hex(ration_text digits, unsigned char *bytes)
{
    for (size_t i = 0; i < digits.size; i++) {
        const char *digit = memchr(hex_digits, digits.data[i], sizeof hex_digits - 1);
        if (!digit)
            return false;
        bytes[i / 2] = (unsigned char)((i % 2 ? bytes[i / 2] << 4 : 0) | (digit - hex_digits));
    }
    return true;
}

/* GLib's escaping stops at a NUL, which an address may hold. */
static void append_escaped(GString *out, ration_text text)
{
    bool is_utf8 = g_utf8_validate_len(text.data, text.size, NULL);
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte <= ' ' || byte == '%' || byte == '=' || (byte >= 0x7f && !is_utf8))
            rn_append_hex(g_string_append_c(out, '%'), (ration_text){text.data + i, 1});
        else
            g_string_append_c(out, (char)byte);
    }
}

static bool append_unescaped(GString *out, ration_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte == '%') {
            if (i + 2 >= text.size || !rn_read_hex((ration_text){text.data + i + 1, 2}, &byte))
                return false;
            i += 2;
        }
        g_string_append_c(out, (char)byte);
    }
    return true;
}

void rn_row_append_id(GString *out, const char *table, rn_row_key key)
{
    g_string_append(out, table);
    if (key.is_digest)
        rn_append_hex(g_string_append_c(out, BEFORE_DIGEST), key.bytes);
    else
        append_escaped(g_string_append_c(out, BEFORE_KEY), key.bytes);
}

void rn_row_append_text(GString *out, const rn_row *row)
{
    char version[sizeof "-9223372036854775808"];
    snprintf(version, sizeof version, "%" PRId64, row->version);
    g_string_append(out, version);
    ration_text columns = rn_row_columns(row);
    for (ration_attribute column; rn_columns_take(&columns, &column);) {
        append_escaped(g_string_append_c(out, ' '), column.name);
        append_escaped(g_string_append_c(out, '='), column.value);
    }
}

bool rn_row_read_id(const char *id, GString *room, const char **table, rn_row_key *key)
{
    ration_text name = {id, strcspn(id, (char[]){BEFORE_KEY, BEFORE_DIGEST, '\0'})};
    if (!rn_is_table_name(name) || !id[name.size])
        return false;
    g_string_append_c(g_string_append_len(g_string_truncate(room, 0), id, (gssize)name.size), '\0');
    size_t start = room->len;
    ration_text written = ration_text_of(id + name.size + 1);
    key->is_digest = id[name.size] == BEFORE_DIGEST;
    if (key->is_digest)
        g_string_set_size(room, start + sizeof(rn_digest));
    bool is_sound = key->is_digest ? written.size == 2 * sizeof(rn_digest) &&
                                         rn_read_hex(written, (unsigned char *)room->str + start)
                                   : append_unescaped(room, written);
    *table = room->str;
    key->bytes = (ration_text){room->str + start, room->len - start};
    return is_sound && key->bytes.size > 0 && key->bytes.size <= RATION_MAX_VALUE_SIZE;
}

bool rn_row_read_version(const char *text, int64_t *version)
{
    char *end;
    *version = g_ascii_strtoll(text, &end, 10);
    return g_ascii_isdigit(*text) && (!*end || *end == ' ') && *version <= LATEST_VERSION;
}

static bool read_column(ration_text word, GString *scratch, GString *room)
{
    ration_text name = rn_text_before(word, '=');
    if (name.size == word.size || !append_unescaped(g_string_truncate(scratch, 0), name))
        return false;
    size_t name_size = scratch->len;
    bool is_sound =
        append_unescaped(g_string_append_c(scratch, ' '), rn_text_after(word, name.size + 1)) &&
        name_size <= RN_MAX_COLUMN_NAME_SIZE && room->len + scratch->len < LARGEST_COLUMNS &&
        g_utf8_validate_len(scratch->str, scratch->len, NULL);
    ration_text both = {scratch->str, scratch->len};
    if (is_sound)
        rn_columns_append(
            room, (ration_attribute){{both.data, name_size}, rn_text_after(both, name_size + 1)});
    return is_sound;
}

bool rn_row_read_columns(const char *text, GString *room, ration_text *columns)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_string_truncate(room, 0);
    for (const char *space = strchr(text, ' '); space; space = strchr(space + 1, ' ')) {
        if (!read_column((ration_text){space + 1, strcspn(space + 1, " ")}, scratch, room))
            return false;
    }
    *columns = (ration_text){room->str, room->len};
    return true;
}
