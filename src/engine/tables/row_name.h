/* From a key as an operator writes it to the key of its row, and back.
 *
 * A row may be kept under its key or under that key's digest. Which is right depends on a policy
 * that can change, and that may differ between nodes for a while, so both are always looked for. */
#ifndef RATION_ENGINE_TABLES_ROW_NAME_H
#define RATION_ENGINE_TABLES_ROW_NAME_H

#include "engine/tables/rows.h"
#include "policy/tables.h"
#include "policy/value.h"
#include "store/digest.h"

/* Start with the first two, and zero. Reuse it; its keys last until then, and while the text that
 * it has read does. */
typedef struct rn_row_name {
    const rn_attribute *by; /* NULL to take keys as they are */
    bool is_secret;

    rn_row_key key;    /* under which the row belongs */
    ration_text plain; /* the normalised key; empty if only the digest was given */
    char start[RN_SECRET_PREFIX_BYTES + 1]; /* of the key, if `key` is a digest */
    rn_digest digest;
    rn_value value;
} rn_row_name;

/* For a table that the policy may not read. That one is secret if it has been. */
rn_row_name rn_row_name_for(const rn_table_use *use, const rn_rows *rows);
void rn_row_name_clear(rn_row_name *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rn_row_name, rn_row_name_clear)

/* NULL, or a static sentence on what is wrong with the key. */
const char *rn_row_name_read(rn_row_name *name, ration_text written);

/* Names the place where a stored row or removal belongs. False if it is there. */
bool rn_row_name_move(rn_row_name *name, const rn_row *row);

/* The row's other possible key. False if that is not known, or no row could have it. */
bool rn_row_name_other(rn_row_name *name, const rn_rows *rows, rn_row_key *other);

/* Starts the columns of the named row. */
void rn_row_name_begin_columns(const rn_row_name *name, GString *columns);

/* These append a key as it may be shown, in valid UTF-8. The second may use `name` to read. */
void rn_row_name_append(GString *out, const rn_row_name *name);
void rn_row_append_key(GString *out, rn_row_name *name, const rn_row *row);

/* rn_rows_read under either form of a normalised key. */
const rn_row *rn_rows_look_up(rn_rows *rows, ration_text key, GString *room);

#endif
